"""Walks files, folders and archives, and hands each export to its reader."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import IO

from levada.migrate.readers import limits
from levada.migrate.readers.cloud import asset_in, attachment_names, parse_json, read_asset
from levada.migrate.readers.dsexport import read_dsexport
from levada.migrate.readers.dsx import read_dsx
from levada.migrate.readers.encoding import Text, decode
from levada.migrate.readers.isx import read_member
from levada.migrate.readers.limits import Broken
from levada.migrate.readers.markup import refuse_doctype
from levada.migrate.readers.recognition import NOT_AN_EXPORT, Kind, head_of, is_named_as_export, kind_of
from levada.migrate.readers.records import Item, stem, unreadable

Opener = Callable[[], IO[bytes]]

_PROJECT_FOLDERS = ("data_intg_flow", "data_intg_subflow", "orchestration_flow", "assets/.METADATA")
_NEVER_DESIGNS = (".bin", ".tbd")
# `zipfile` reports a damaged archive in all of these ways.
_DAMAGED_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError, OverflowError)


def exports_under(folder: str) -> Iterator[str]:
    unlisted: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=unlisted.append):
        folders[:] = sorted(each for each in folders if not _is_clutter(each))
        if any(os.path.isdir(os.path.join(parent, each)) for each in _PROJECT_FOLDERS):
            folders.clear()
            yield parent
        else:
            paths = (os.path.join(parent, each) for each in sorted(files) if not _is_clutter(each))
            yield from filter(_is_export, filter(os.path.isfile, paths))
    yield from (error.filename for error in unlisted)


def _is_clutter(path: str) -> bool:
    return any(part in (".git", "__MACOSX") or part.startswith("._") for part in path.split("/"))


def _is_export(path: str) -> bool:
    if is_named_as_export(path, in_archive=False):
        return True
    try:
        with open(path, "rb") as stream:
            head = head_of(stream)
            kind = kind_of(head)
            if kind == "json" and '"primary_pipeline"' not in head:
                return asset_in(parse_json(_whole(stream))) is not None
            if kind == "zip":
                return _holds_export(stream, head)
            return kind is not None
    except Broken:
        return '"pipelines"' in head or '"parameter_set"' in head
    except OSError:
        return True  # It may be one, and reading it says why it cannot be opened.


def _holds_export(stream: IO[bytes], head: str) -> bool:
    try:
        with zipfile.ZipFile(stream) as archive:
            return any(
                is_named_as_export(each.filename, in_archive=True) or kind_of(head_of(_open_member(archive, each)))
                for each in archive.infolist()[: limits.MAX_MEMBERS]
            )
    except (Broken, OSError, *_DAMAGED_ARCHIVE):
        return any(each in head for each in ("IS-MANIFEST", "data_intg_flow/", ".dsx", ".isx", ".pjb"))


def read_path(path: str, *, library_only: bool) -> Iterator[Item]:
    reading = _Reading(library_only)
    try:
        if os.path.isdir(path):
            yield from reading.members(project_files(path), 0)
        elif os.path.isfile(path):
            reading.allowance = max(limits.MAX_JOB_BYTES, os.path.getsize(path) * limits.MAX_EXPANSION)
            yield from reading.file(path, partial(_open_file, path), 0, is_required=True)
        else:
            yield unreadable(path, "it is not a plain file" if os.path.exists(path) else "there is no such file")
    except OSError as error:
        yield unreadable(path, f"it cannot be read: {error.strerror}")


def _open_file(path: str) -> IO[bytes]:
    return open(path, "rb")


def project_files(folder: str) -> list[tuple[str, Opener]]:
    def refuse(error: OSError) -> None:
        raise error

    paths = (os.path.join(parent, each) for parent, _, files in os.walk(folder, onerror=refuse) for each in files)
    wanted = (path for path in paths if os.path.isfile(path) and not _is_clutter(os.path.relpath(path, folder)))
    return [(path, partial(_open_file, path)) for path in sorted(wanted)]


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise Broken("it is protected by a password; unpack the archive first")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Broken("it is compressed by a method other than deflate; unpack the archive first")
    if member.header_offset < 0:
        raise Broken("the archive is damaged")
    return archive.open(member)


def _whole(stream: IO[bytes]) -> str:
    parts: list[bytes] = []
    while part := stream.read(limits.MEGABYTE):
        parts.append(part)
        if len(parts) * limits.MEGABYTE > limits.MAX_JOB_BYTES:
            raise limits.too_large("it")
    return decode(b"".join(parts))


class _Reading:
    def __init__(self, library_only: bool) -> None:
        self.library_only = library_only
        self.allowance = limits.MAX_JOB_BYTES
        self.names: dict[str, str] = {}
        self.recognised = 0

    def file(self, source: str, opener: Opener, depth: int, *, is_required: bool) -> Iterator[Item]:
        before = self.recognised
        try:
            with opener() as stream:
                head = head_of(stream)
                if kind := kind_of(head):
                    yield from self._read(kind, head, stream, source, depth)
            if is_required and self.recognised == before:
                raise Broken(NOT_AN_EXPORT if head else "the file is empty")
            return
        except Broken as error:
            reason = str(error)
        except _DAMAGED_ARCHIVE:
            reason = "the archive is damaged or cut off"
        except OSError as error:
            reason = f"it cannot be read: {error.strerror}"
        self.recognised += 1
        yield unreadable(source, reason, self.names.get(stem(source), ""))

    def members(self, members: list[tuple[str, Opener]], depth: int) -> Iterator[Item]:
        for source, opener in members:
            if ".METADATA" in source:
                try:
                    with opener() as stream:
                        self.names.update(attachment_names(parse_json(_whole(stream))))
                except (Broken, OSError, *_DAMAGED_ARCHIVE):
                    continue  # The flow is then known by its file's name.
        for source, opener in members:
            in_flow_folder = os.path.basename(os.path.dirname(source.replace("!", "/"))) in _PROJECT_FOLDERS
            is_required = is_named_as_export(source, in_archive=True) or (in_flow_folder and source.endswith(".json"))
            yield from self.file(source, opener, depth, is_required=is_required)

    def _read(self, kind: Kind, head: str, stream: IO[bytes], source: str, depth: int) -> Iterator[Item]:
        if kind == "zip":
            yield from self._archive(stream, source, depth + 1)
            return
        if kind == "json":
            yield from self._cloud(_whole(stream), source)
            return
        self.recognised += 1
        if kind != "isx":
            refuse_doctype(head)
            read = read_dsx if kind == "dsx" else read_dsexport
            with closing(Text(stream)) as text:
                yield from read(text, source, library_only=self.library_only)
        elif not (self.library_only and "DSJobDefSDO" in head[:2000]):
            yield read_member(_whole(stream), source)

    def _cloud(self, content: str, source: str) -> Iterator[Item]:
        if self.library_only and '"primary_pipeline"' in content and '"subpipeline"' not in content:
            return
        if item := read_asset(parse_json(content), self.names.get(stem(source)) or stem(source), source):
            self.recognised += 1
            yield item

    def _archive(self, stream: IO[bytes], source: str, depth: int) -> Iterator[Item]:
        if depth > limits.MAX_ARCHIVE_DEPTH:
            raise Broken(f"archives are nested deeper than the limit of {limits.MAX_ARCHIVE_DEPTH}")
        with tempfile.SpooledTemporaryFile(limits.MAX_JOB_BYTES) as copy:
            if depth > 1:  # Seeking in a compressed member would unpack it again each time.
                shutil.copyfileobj(stream, copy)
            with zipfile.ZipFile(copy if depth > 1 else stream) as archive:
                if len(archive.infolist()) > limits.MAX_MEMBERS:
                    raise Broken(f"the archive has more members than the limit of {limits.MAX_MEMBERS:,}")
                self.recognised += "META-INF/IS-MANIFEST.MF" in archive.NameToInfo
                members = [each for each in archive.infolist() if _may_be_design(each.filename)]
                self.allowance -= sum(each.file_size for each in members)
                if self.allowance < 0:
                    raise Broken(f"the archive unpacks to more than the limit of {limits.MAX_EXPANSION} times its size")
                opened: list[tuple[str, Opener]] = [
                    (f"{source}!{each.filename}", partial(_open_member, archive, each)) for each in members
                ]
                yield from self.members(opened, depth)


def _may_be_design(name: str) -> bool:
    return not name.endswith(("/", *_NEVER_DESIGNS)) and not _is_clutter(name)
