"""`levada convert --remote`: sends the exports, waits, and writes what a local conversion would have."""

from __future__ import annotations

import http.client
import os
import re
import shutil
import tempfile
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from time import sleep
from typing import IO, Any, TypeVar
from urllib.parse import quote, urljoin

import msgspec
from msgspec import structs

from levada.document.files import read_text
from levada.errors import LevadaError
from levada.migrate.databases.configuration import read_tables
from levada.migrate.estate import Conversion, PathName, exports_named, write_conversion
from levada.migrate.gaps import OVERRIDES_FILE
from levada.migrate.reports.entries import JobReport
from levada.migrate.reports.estate import Report
from levada.migrate.service import limits
from levada.migrate.service.api import Accepted, Upload, UploadRequest, measured
from levada.migrate.service.assisting import TextFile, Wishes
from levada.migrate.service.bundle import DAMAGED_ZIP, write_bundle
from levada.migrate.service.connection import Connection, send
from levada.migrate.service.status import ConversionStatus

Answer = TypeVar("Answer")
_BINARY = {"Content-Type": "application/octet-stream"}
_FIRST_POLL, _LAST_POLL, _POLL_GROWTH = 0.025, 3.0, 1.04
"""The end is noticed within a twenty-fifth of the time that has passed."""


class RemoteConversion(Conversion, kw_only=True):
    failure: str = ""
    """Why the service's model was not asked about some gaps."""


def convert_remotely(
    paths: list[str],
    out: PathName,
    url: str,
    *,
    tables: PathName | None = None,
    jobs: list[str] | None = None,
    overrides: PathName | None = None,
    template: PathName | None = None,
    aws_region: str = "",
    progress: Callable[[ConversionStatus], None] = lambda status: None,
) -> RemoteConversion:
    service, exports = Connection(url, aws_region), exports_named(paths)
    configuration = read_tables(os.fspath(tables)) if tables else None
    overrides = overrides or next(filter(os.path.isfile, [os.path.join(out, OVERRIDES_FILE)]), None)
    wishes = Wishes(_text_file(overrides), _text_file(template), is_whole_estate=not jobs)
    wishes.assistant()  # A mistake in them is told before anything is sent.
    try:
        with tempfile.TemporaryFile() as bundle, tempfile.TemporaryFile() as artefacts:
            write_bundle(bundle, exports, paths, jobs or [], configuration, wishes)
            path = _started(service, bundle, os.path.basename(os.path.abspath(paths[0])))
            try:
                status = _ended(service, path, progress)
            except KeyboardInterrupt:
                with suppress(LevadaError):
                    service.call("DELETE", path).close()
                raise
            failure = "\n".join(each.error for each in status.errors if each.job is None)
            if not status.artefacts:
                raise LevadaError(failure)
            _download(service, f"{path}/artefacts", artefacts)
            written = structs.asdict(_unpacked(artefacts, out, keep_earlier=bool(jobs)))
            written["warnings"] = status.warnings
            return RemoteConversion(**written, failure=failure)
    except (OSError, http.client.HTTPException) as error:
        if name := getattr(error, "filename", None):
            raise LevadaError(f"cannot read {name}: {getattr(error, 'strerror', '')}") from None
        raise LevadaError(f"the transfer broke off: {error}") from None


def _text_file(path: PathName | None) -> TextFile | None:
    return TextFile(os.fspath(path), read_text(os.fspath(path))) if path else None


def _decoded(response: Any, kind: type[Answer]) -> Answer:
    with response:
        try:
            return msgspec.json.decode(response.read(16 * limits.MEGABYTE), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise LevadaError("the answer is not that of a Levada conversion service") from None


def _started(service: Connection, bundle: IO[bytes], name: str) -> str:
    size, digest = measured(bundle)
    start = "/conversions?name=" + quote(re.sub(r"[^\w.-]", "_", name)[:48], safe="")
    if size <= limits.AWS_BODY_BYTES:
        response = service.call("POST", start, bundle.read(), _BINARY)
    else:
        wish = msgspec.json.encode(UploadRequest(size, digest))
        upload = _decoded(service.call("POST", "/uploads", wish, {"Content-Type": "application/json"}), Upload)
        _upload(service, upload, bundle, size)
        response = service.call("POST", f"{start}&upload={quote(upload.id, safe='')}", b"", _BINARY)
    return f"/conversions/{quote(_decoded(response, Accepted).id, safe='')}"


def _upload(service: Connection, upload: Upload, bundle: IO[bytes], size: int) -> None:
    if upload.method == "PUT":
        path = f"/uploads/{quote(upload.id, safe='')}"
        service.call("PUT", path, bundle, _BINARY | {"Content-Length": str(size)}).close()
        return
    boundary = uuid.uuid4().hex
    part = f'--{boundary}\r\nContent-Disposition: form-data; name="'
    fields = "".join(f'{part}{name}"\r\n\r\n{value}\r\n' for name, value in upload.fields.items())
    before, after = f'{fields}{part}file"; filename="export"\r\n\r\n'.encode(), f"\r\n--{boundary}--\r\n".encode()
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    headers["Content-Length"] = str(len(before) + size + len(after))
    content = iter(lambda: bundle.read(limits.MEGABYTE), b"")
    send("POST", upload.url, chain([before], content, [after]), headers).close()


def _ended(service: Connection, path: str, progress: Callable[[ConversionStatus], None]) -> ConversionStatus:
    pause = _FIRST_POLL
    while True:
        status = _decoded(service.call("GET", f"{path}?start={limits.JOBS}"), ConversionStatus)
        progress(status)
        if status.state in ("done", "failed"):
            return status
        sleep(pause := min(pause * _POLL_GROWTH, _LAST_POLL))


def _download(service: Connection, path: str, file: IO[bytes]) -> None:
    if (response := service.call("GET", path)).status != 200:
        response.close()
        response = send("GET", urljoin(service.base + path, response.headers.get("Location", "")))
    with response:
        shutil.copyfileobj(response, file)


def _unpacked(file: IO[bytes], out: PathName, *, keep_earlier: bool) -> Conversion:
    """Only the files that the report lists are written, each under a plain name in its job's folder."""

    def reports() -> Iterator[JobReport]:
        for job in report.jobs:
            yield JobReport(job, {name: archive.read(f"{job.folder}/{name}") for name in job.files})

    try:
        with zipfile.ZipFile(file) as archive:
            if sum(each.file_size for each in archive.infolist()) > limits.UNPACKED_BYTES:
                raise LevadaError(f"the artefacts unpack to more than the limit of {limits.UNPACKED_BYTES:,} bytes")
            report = msgspec.json.decode(archive.read("report.json"), type=Report)
            names = (name for job in report.jobs for name in (job.folder, *job.files))
            if not (report.jobs and all(re.fullmatch(r"\w[\w.-]{0,200}", each, re.ASCII) for each in names)):
                raise LevadaError("the artefacts name a file outside the output folder, or no job; nothing was written")
            return write_conversion(reports(), out, keep_earlier=keep_earlier)
    except DAMAGED_ZIP:
        raise LevadaError("the artefacts that the service sent are damaged or cut off") from None
