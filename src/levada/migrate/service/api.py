"""The HTTP interface, apart from any web server. The caller has been authenticated already."""

from __future__ import annotations

import hashlib
import io
import re
import time
import uuid
from collections.abc import Callable, Mapping
from typing import IO, Annotated

import msgspec
from msgspec import Meta, Struct, structs

from levada.migrate.readers.limits import Broken
from levada.migrate.readers.markup import refuse_doctype
from levada.migrate.readers.recognition import NOT_AN_EXPORT, head_of, kind_of
from levada.migrate.service import limits
from levada.migrate.service.leases import log, reason_of
from levada.migrate.service.status import status_of
from levada.migrate.service.stores import (
    ID,
    READ,
    REPORT,
    UPLOAD,
    Message,
    Stores,
    Target,
    Task,
    artefacts_key,
    export_key,
)

_HEAD_BYTES = 64 * 1024
_SUFFIXES = {"zip": "zip", "dsx": "dsx", "dsexport": "xml", "isx": "xml", "json": "json"}


class Request(Struct):
    method: str
    path: str
    query: Mapping[str, str]
    body: IO[bytes]
    origin: str
    """The scheme and host by which the client reached the service."""


class Response(Struct):
    status: int
    json: object = None
    headers: dict[str, str] = {}
    stream: IO[bytes] | None = None


class Accepted(Struct):
    id: str


class Refused(Struct):
    error: str


class UploadRequest(Struct, forbid_unknown_fields=True):
    size: Annotated[int, Meta(gt=0, description=f"In bytes, at most {limits.UPLOAD_BYTES}.")]
    sha256: Annotated[str, Meta(pattern="^[0-9a-fA-F]{64}$", max_length=64)]


class Upload(Target):
    """The export goes to `url`: as the body of a PUT, or as the part `file` of a POSTed form, after the fields."""

    id: str


class HttpError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        self.response = Response(status, Refused(reason))


class Api:
    def __init__(self, stores: Stores, body_bytes: int, retention_days: float) -> None:
        self._stores, self._body_bytes, self._retention_days = stores, body_bytes, retention_days
        self._routes: dict[str, dict[str, Callable[..., Response]]] = {
            "/conversions": {"POST": self._start},
            f"/conversions/({ID})": {"GET": self._status, "DELETE": self._delete},
            f"/conversions/({ID})/artefacts": {"GET": self._artefacts},
            "/uploads": {"POST": self._promise},
            f"/uploads/({ID})": {"PUT": self._receive},
            r"/openapi\.json": {"GET": self._description},
        }

    def handle(self, request: Request) -> Response:
        for pattern, methods in self._routes.items():
            if found := re.fullmatch(pattern, request.path.removesuffix("/")):
                if request.method not in methods:
                    allowed = ", ".join(methods)
                    return Response(405, Refused(f"this path takes {allowed}"), {"Allow": allowed})
                try:
                    return methods[request.method](request, *found.groups())
                except HttpError as error:
                    return error.response
        return Response(404, Refused("there is nothing at this path; /openapi.json lists the routes"))

    def most_bytes(self, path: str) -> int:
        """The largest body worth receiving."""
        if found := re.fullmatch(f"/uploads/({ID})", path):
            return promised.size if (promised := self._stores.task(found[1], UPLOAD)) else self._body_bytes
        return self._body_bytes

    def _start(self, request: Request) -> Response:
        name = request.query.get("name", "")
        if not re.fullmatch(r"[^/\\!\x00-\x1f\x7f]*", name) or len(name.encode()) > 200 or name in (".", ".."):
            raise HttpError(400, '"name" must be the name of a file, of at most 200 bytes, without its folder')
        task = self._uploaded(request.query["upload"]) if "upload" in request.query else self._in_body(request.body)
        now = time.time()
        expires = int(now + self._retention_days * limits.DAY)
        self._stores.states.create(structs.replace(task, name=name or task.name, created=now, expires=expires))
        try:
            self._stores.queue.send([Message(task.conversion, READ)])
        except Exception:
            if "upload" not in request.query:  # The client never learns this id, so it could not delete the export.
                self._stores.forget(task.conversion)
            raise
        return Response(202, Accepted(task.conversion), {"Location": f"/conversions/{task.conversion}"})

    def _in_body(self, body: IO[bytes]) -> Task:
        size, digest = measured(body)
        if size > self._body_bytes:
            raise HttpError(413, f"a body may have {self._body_bytes:,} bytes; send a larger export through /uploads")
        name = _recognised(body)
        task = Task(conversion=str(uuid.uuid4()), key=READ, expires=0, name=name, size=size, sha256=digest)
        self._stores.blobs.put(export_key(task.conversion), body)
        return task

    def _uploaded(self, upload: str) -> Task:
        promised = self._promised(upload)
        if started := self._stores.task(upload, READ):
            return started
        if (size := self._stores.blobs.size(export_key(upload))) is None:
            raise HttpError(409, "the export has not been uploaded yet")
        try:
            if size != promised.size:
                raise HttpError(400, f"the upload has {size:,} bytes, and {promised.size:,} were announced")
            with self._stores.blobs.open(export_key(upload)) as stream:
                return structs.replace(promised, key=READ, name=_recognised(io.BytesIO(stream.read(_HEAD_BYTES))))
        except HttpError:
            self._stores.blobs.delete(f"exports/{upload}")
            raise

    def _promise(self, request: Request) -> Response:
        try:
            wish = msgspec.json.decode(request.body.read(1024), type=UploadRequest)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise HttpError(400, f'the body must be {{"size": BYTES, "sha256": HEX}}: {error}') from None
        if wish.size > limits.UPLOAD_BYTES:
            raise HttpError(413, f"an upload may have {limits.UPLOAD_BYTES:,} bytes")
        upload, expires = str(uuid.uuid4()), int(time.time() + limits.DAY)
        promised = Task(conversion=upload, key=UPLOAD, expires=expires, size=wish.size, sha256=wish.sha256.lower())
        self._stores.states.create(promised)
        target = self._stores.blobs.upload_target(export_key(upload), wish.size)
        target = target or Target("PUT", f"{request.origin}/uploads/{upload}", {})
        return Response(201, Upload(target.method, target.url, target.fields, upload))

    def _receive(self, request: Request, upload: str) -> Response:
        promised = self._promised(upload)
        if measured(request.body) != (promised.size, promised.sha256):
            raise HttpError(400, "the body does not have the size and SHA-256 that were announced")
        if not self._stores.task(upload, READ):
            self._stores.blobs.put(export_key(upload), request.body)
        return Response(204)

    def _promised(self, upload: str) -> Task:
        if not (re.fullmatch(ID, upload) and (promised := self._stores.task(upload, UPLOAD))):
            raise HttpError(404, "there is no such upload, or it has expired")
        return promised

    def _conversion(self, conversion: str) -> Task:
        if not (read := self._stores.task(conversion, READ)):
            raise HttpError(404, "there is no such conversion, or it has expired")
        return read

    def _status(self, request: Request, conversion: str) -> Response:
        if not re.fullmatch("[0-9]{1,9}", start := request.query.get("start", "0")):
            raise HttpError(400, '"start" must be a whole number')
        return Response(200, status_of(self._stores, self._conversion(conversion), int(start)))

    def _artefacts(self, request: Request, conversion: str) -> Response:
        read, report = self._conversion(conversion), self._stores.task(conversion, REPORT)
        if not report or report.state != "done":
            has_failed = any(each and each.state == "failed" for each in (read, report))
            raise HttpError(
                409, f"the conversion {'failed' if has_failed else 'has not ended'}, so it has no artefacts"
            )
        key, name = artefacts_key(report), f"conversion-{conversion[:8]}.zip"
        if url := self._stores.blobs.download_url(key, name):
            return Response(303, headers={"Location": url})
        headers = {"Content-Type": "application/zip", "Content-Disposition": f'attachment; filename="{name}"'}
        headers["Content-Length"] = str(self._stores.blobs.size(key))
        return Response(200, headers=headers, stream=self._stores.blobs.open(key))

    def _delete(self, request: Request, conversion: str) -> Response:
        self._stores.forget(conversion)
        return Response(204)

    def _description(self, request: Request) -> Response:
        from levada.migrate.service.openapi import description

        return Response(200, description(request.origin))


def unavailable(error: Exception) -> Response:
    log.warning("a request was not served: %s", reason_of(error))
    return Response(503, Refused(f"{reason_of(error)}; try again"), {"Retry-After": "2"})


def measured(stream: IO[bytes]) -> tuple[int, str]:
    """The size and SHA-256 of all of it. It is left at its start."""
    digest = hashlib.sha256()
    stream.seek(0)
    while part := stream.read(limits.MEGABYTE):
        digest.update(part)
    size = stream.tell()
    stream.seek(0)
    return size, digest.hexdigest()


def _recognised(export: IO[bytes]) -> str:
    """A name for it. Only its start is looked at."""
    if not (head := head_of(export)):
        raise HttpError(400, "the body is empty; it must be the export")
    if head.startswith("--") and "form-data" in head[:300]:
        raise HttpError(400, "the body is a form; send the export itself, as curl does with --data-binary @FILE")
    if not (kind := kind_of(head)):
        raise HttpError(400, NOT_AN_EXPORT)
    try:
        if kind in ("dsexport", "isx"):
            refuse_doctype(head)
    except Broken as error:
        raise HttpError(400, str(error)) from None
    return f"export.{_SUFFIXES[kind]}"
