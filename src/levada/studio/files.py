"""Lists, reads and saves the project's files."""

from __future__ import annotations

import os
import shutil
import threading
from collections import Counter
from pathlib import Path

from msgspec import Struct

from levada.errors import LevadaError
from levada.studio import listing
from levada.studio.project import Project
from levada.studio.requests import Named
from levada.studio.routing import Area, as_json
from levada.studio.texts import StoredText, version_of

area = Area("files")
MOST_BYTES = 8 * 2**20
_saving = threading.Lock()


class Edit(Named, kw_only=True):
    text: str
    version: str | None = None
    """Of the file that was edited; none for a new file."""


class Opened(Struct):
    path: str
    kind: str
    text: str
    version: str
    encoding: str


@area.get("list")
def list_files(project: Project) -> object:
    found = listing.entries_of(project)
    return {
        "name": project.root.name,
        "model": project.model,
        "files": found,
        "is_cut_short": listing.MOST_FILES in Counter(each.kind for each in found).values(),
    }


@area.get("read")
def read(project: Project, asked: Named) -> Opened:
    path = project.resolve(asked.path)
    if (data := _bytes_of(path)) is None:
        raise LevadaError(f"there is no file {asked.path}")
    stored = StoredText(data)
    return Opened(asked.path, _kind_of(path), stored.text, version_of(data), stored.encoding)


@area.get("version")
def version(project: Project, asked: Named) -> object:
    data = _bytes_of(project.resolve(asked.path))
    return {"version": None if data is None else version_of(data)}


@area.post("save")
def save(project: Project, asked: Edit) -> object:
    path = project.resolve(asked.path)
    if any(each.startswith(".") for each in path.relative_to(project.root).parts):
        raise LevadaError("the Studio does not write hidden files or folders")
    with _saving:
        old = _bytes_of(path)
        if (None if old is None else version_of(old)) != asked.version:
            reason = "exists already" if asked.version is None else "has changed on disk"
            return as_json({"error": f"{asked.path} {reason}"}, 409)
        new = StoredText(old or b"").edited(asked.text)
        if len(new) > MOST_BYTES:
            raise _too_large()
        if new != old and not _replaced(path, old, new):
            return as_json({"error": f"{asked.path} has changed on disk"}, 409)
    return {"version": version_of(new), "kind": _kind_of(path)}


def _kind_of(path: Path) -> str:
    about = path.stat()
    return listing.kind_of(str(path), about.st_size, about.st_mtime_ns) or "text"


def _too_large() -> LevadaError:
    return LevadaError(f"the Studio edits files of up to {MOST_BYTES // 2**20} MB")


def _bytes_of(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file():
        raise LevadaError(f"{path.name} is not a file")
    if path.stat().st_size > MOST_BYTES:
        raise _too_large()
    return path.read_bytes()


def _replaced(path: Path, old: bytes | None, new: bytes) -> bool:
    if old is not None and not os.access(path, os.W_OK):
        raise LevadaError(f"{path.name} is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".levada-{os.urandom(6).hex()}")
    try:
        with open(staged, "xb") as file:
            if old is not None:
                shutil.copymode(path, staged)
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
        # Waiting for the disk leaves another program time to write.
        if is_unchanged := _bytes_of(path) == old:
            staged.replace(path)
        return is_unchanged
    finally:
        staged.unlink(missing_ok=True)
