"""The folder that the Studio works in."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from levada.errors import LevadaError


class OutsideError(LevadaError):
    """A path leads out of the project's folder."""


class Project:
    def __init__(self, root: str | os.PathLike[str], model: str = "") -> None:
        self.root, self.model = Path(os.path.realpath(root)), model
        self.closing = ExitStack()
        """What ends with the server."""

    def holds(self, path: str | os.PathLike[str]) -> bool:
        """Whether it is inside the folder, once links are followed."""
        try:
            return Path(os.path.realpath(self.root / path)).is_relative_to(self.root)
        except ValueError:
            return False

    def resolve(self, path: str | os.PathLike[str]) -> Path:
        if not self.holds(path):
            raise OutsideError(f"{path} is outside the project's folder", hint="Start the Studio in a folder above it.")
        return Path(os.path.realpath(self.root / path))

    def files_under(self, paths: list[str]) -> Iterator[str]:
        """The files among these absolute paths and in their folders. Raises if a path or a link leads outside."""
        # Resolving is slow, so a plain file is judged by its folder.
        pending = [(each, os.path.islink(each), os.path.isdir(each)) for each in paths]
        for place in {path if is_link or is_folder else os.path.dirname(path) for path, is_link, is_folder in pending}:
            self.resolve(place)
        seen: set[str] = set()
        while pending:
            path, is_link, is_folder = pending.pop()
            path = str(self.resolve(self.relative(path))) if is_link else path
            if not is_folder:
                yield path
            elif path not in seen:
                seen.add(path)
                with suppress(OSError), os.scandir(path) as entries:
                    pending += [(each.path, each.is_symlink(), each.is_dir()) for each in entries]

    def relative(self, path: str | os.PathLike[str]) -> str:
        return Path(os.path.relpath(self.root / path, self.root)).as_posix()
