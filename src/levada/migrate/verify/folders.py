"""What `levada convert` left in a folder."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from levada.errors import LevadaError, Location
from levada.migrate.translation.ends import ENDS_FILE, KeptEnd

DOCUMENT = "pipeline.yaml"
_T = TypeVar("_T")


class Listed(Struct):
    """A job of report.json."""

    name: str
    folder: str | None = None
    status: str = ""


class _Report(Struct):
    jobs: list[Listed]


def jobs_in(folder: Path) -> list[Listed]:
    """The one job that the folder holds, or all those of a conversion."""
    if (folder / DOCUMENT).is_file():
        return [Listed(folder.resolve().name, "")]
    if (report := folder / "report.json").is_file():
        found = _decoded(report, _Report).jobs
    else:
        found = [Listed(each.parent.name, each.parent.name) for each in sorted(folder.glob(f"*/{DOCUMENT}"))]
    if not found:
        raise LevadaError(f"there is no converted job in {folder}", hint="Name the --out folder of levada convert.")
    return found


def ends_in(folder: Path) -> list[KeptEnd]:
    if not (path := folder / ENDS_FILE).is_file():
        raise LevadaError(f"{path} is missing, which holds the record formats", hint="Convert the job again.")
    return _decoded(path, list[KeptEnd])


def _decoded(path: Path, kind: type[_T]) -> _T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise LevadaError(f"this file is damaged: {error}", Location(str(path)), "Convert the job again.") from None
