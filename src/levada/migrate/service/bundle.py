"""The zip that the client sends: the exports, what the user called them, and the options of the conversion."""

from __future__ import annotations

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct, field

from levada.errors import LevadaError
from levada.migrate.databases.configuration import TableConfiguration
from levada.migrate.readers import read_export
from levada.migrate.readers.files import project_files
from levada.migrate.readers.limits import MAX_MEMBERS
from levada.migrate.service import limits
from levada.migrate.service.assisting import Wishes
from levada.migrate.service.packing import packed
from levada.migrate.translation.beside import SQL_SUFFIXES, path_beside, plain_file_start

_MANIFEST = "levada-request.json"
_SCHEMA_START = re.compile(rb"(?i)(?:\xef\xbb\xbf)?(?:\s|//[^\n]*+)*+record\s*+[({]")
DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, msgspec.DecodeError, ValueError)


class Order(Struct, kw_only=True):
    exports: dict[str, str]
    """The path that reports give for each file or project folder, by its place in the zip or, once opened, on disk."""
    named: list[str]
    jobs: list[str] = []
    tables: TableConfiguration | None = None
    beside: dict[str, bytes] = {}
    wishes: Wishes = field(default_factory=Wishes)


def write_bundle(
    stream: IO[bytes],
    exports: list[str],
    named: list[str],
    jobs: list[str],
    tables: TableConfiguration | None,
    wishes: Wishes,
) -> None:
    places = {f"{at}/{_text(os.path.basename(os.path.abspath(each)))}": each for at, each in enumerate(exports)}
    readable_in = cache(_readable_in)  # Thousands of exports may share a folder.
    order = Order(
        exports={place: _text(each) for place, each in places.items()},
        named=list(map(_text, named)),
        jobs=jobs,
        tables=tables,
        wishes=wishes,
        beside={_text(path): content for each in exports for path, content in _named_beside(each, readable_in)},
    )
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, msgspec.json.encode(order))
        for place, export in places.items():
            if os.path.isdir(export):
                for path, _ in project_files(export):
                    archive.write(path, f"{place}/{_text(os.path.relpath(path, export))}")
            elif os.path.isfile(export):
                archive.write(export, place)
            else:
                raise LevadaError(f"{export} is not a plain file")


def _text(path: str) -> str:
    return path.encode(errors="replace").decode()


def _named_beside(export: str, readable_in: Callable[[str], list[str]]) -> Iterator[tuple[str, bytes]]:
    """The SQL and schema files beside it that it names. Nothing else in its folder leaves the machine."""
    folder = path_beside(export if os.path.isfile(export) else os.path.join(export, ""), "")
    unnamed = set(readable_in(folder))
    for item in read_export(export) if unnamed else ():
        texts = packed(item).getvalue()
        # A job may make the name from a parameter, as in #Table#.sql.
        defaults = {each.default for each in getattr(item, "parameters", ())}
        for name in [each for each in unnamed if os.fsencode(each) in texts or Path(each).stem in defaults]:
            unnamed.remove(name)
            if (content := plain_file_start(folder + name, limits.BESIDE_BYTES)) is not None:
                yield folder + name, content


def _readable_in(folder: str) -> list[str]:
    return [
        name
        for name in os.listdir(folder or ".")
        if name.lower().endswith(SQL_SUFFIXES) or _SCHEMA_START.match(plain_file_start(folder + name, 8192) or b"")
    ]


def opened(received: Path, name: str) -> Order:
    """Unpacks a bundle beside itself. Anything else is an export, converted as if it were a file of that name."""
    try:
        with zipfile.ZipFile(received) as archive:
            is_bundle = _MANIFEST in archive.NameToInfo
    except (*DAMAGED_ZIP, OSError):
        is_bundle = False
    folder = received.with_name("exports")
    folder.mkdir()
    if not is_bundle:
        return Order(exports={str(received.rename(folder / name)): name}, named=[name])
    try:
        with zipfile.ZipFile(received) as archive:
            return _unpacked(archive, folder)
    except (*DAMAGED_ZIP, FileExistsError, NotADirectoryError, IsADirectoryError):
        raise LevadaError("the zip is damaged, or was not made by levada convert") from None


def _unpacked(archive: zipfile.ZipFile, folder: Path) -> Order:
    members = archive.infolist()
    if len(members) > MAX_MEMBERS or sum(each.file_size for each in members) > limits.UNPACKED_BYTES:
        raise LevadaError(f"the exports are over the limit of {limits.UNPACKED_BYTES:,} bytes or {MAX_MEMBERS:,} files")
    if archive.getinfo(_MANIFEST).file_size > 2 * limits.BESIDE_BYTES:
        raise LevadaError(f"the files beside the exports are over the limit of {limits.BESIDE_BYTES:,} bytes")
    with archive.open(_MANIFEST) as manifest:
        order = msgspec.json.decode(manifest.read(2 * limits.BESIDE_BYTES), type=Order)
    for each in members:
        (path := _within(folder, each.filename)).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(each) as source, path.open("xb") as target:
            shutil.copyfileobj(source, target)
    order.exports = {str(_within(folder, place)): source for place, source in order.exports.items()}
    return order


def _within(folder: Path, name: str) -> Path:
    if folder.resolve() not in (folder / name).resolve().parents:
        raise ValueError(name)
    return folder / name
