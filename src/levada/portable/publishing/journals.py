"""The record of a commit's moves, from which they can be undone.

It lies in the first target's work folder, and each target's has a pointer to it. Paths in it are relative, so a copied
or moved project recovers in its new place. One of version 2 names a ledger in object storage, and the moment of commit
is recorded there.
"""

from __future__ import annotations

import contextlib
import json
import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from levada.portable.publishing.datasets import SUCCESS
from levada.portable.publishing.files import Files
from levada.portable.refusal import RefusalError

JOURNAL_VERSION = 2
_JOURNAL, _POINTER = "journal.json", "pointer.json"
Move = tuple[str, str, str]
"""Its kind, source and target. The kinds are `move`, `exchange`, and `linked` for one that a hard link has made."""


def work_folder(target: str) -> str:
    parent, _, name = target.rpartition("/")
    return f"{parent}/.{name}.levada"


def renames_by_copying(path: str) -> bool:
    """A kill can then leave a file under both of its names, and a folder under neither."""
    return path.partition("://")[0] in ("s3", "s3a", "s3n", "gs", "wasb", "wasbs", "abfs", "abfss")


def _file_system(path: str) -> list[str]:
    return path.split("/")[:3] if "://" in path else []


def _relative(path: str, start: str) -> str:
    if _file_system(path) != _file_system(start):
        return path
    return posixpath.relpath("/" + path, "/" + start)


def _absolute(path: str, start: str) -> str:
    if "://" in path or path.startswith("/"):
        return path
    while path == ".." or path.startswith("../"):
        start, path = start.rpartition("/")[0], path[3:]
    return start if path in ("", ".") else f"{start}/{path}"


class Journal(NamedTuple):
    files: Files
    home: str
    run: str
    targets: Sequence[str]
    moves: Sequence[Move]
    decided_by: str | None

    def write(self) -> None:
        files, home = self.files, self.home
        for kind, source, _ in self.moves:
            if kind == "exchange":
                # This tells recovery on which side the new data is.
                files.write(f"{source}/{SUCCESS}", self.run)
        for folder in map(work_folder, self.targets):
            files.write(f"{folder}/{_POINTER}", json.dumps({"run": self.run, "home": _relative(home, folder)}))
        stored = {
            **({"version": JOURNAL_VERSION, "decided_by": self.decided_by} if self.decided_by else {"version": 1}),
            "run": self.run,
            "targets": [_relative(each, home) for each in self.targets],
            "moves": [[kind, _relative(source, home), _relative(target, home)] for kind, source, target in self.moves],
        }
        files.write(f"{home}/{_JOURNAL}", json.dumps(stored))

    def remove(self) -> None:
        self.files.remove(f"{self.home}/{_JOURNAL}")

    def undo(self) -> None:
        old = {source for _, source, _ in self.moves}
        # A target that was deleted since must not come back in part, such as its state without its rows.
        gone = tuple(f"{each}/" for each in self.targets if not (self.files.exists(each) or renames_by_copying(each)))
        for kind, source, moved in reversed(self.moves):
            if not (source.startswith(gone) or moved.startswith(gone)):
                self._undo(kind, source, moved, moved in old)
        with contextlib.suppress(OSError):
            for each in self.targets:
                self.files.prune(each)

    def _undo(self, kind: str, source: str, target: str, was_there: bool) -> None:
        """Does nothing to a move that was not made or was undone already, so recovery can be killed too."""
        files = self.files
        if kind != "exchange":
            if files.exists(target) and files.exists(_owner(source, target)):
                if not files.exists(source):
                    files.move(target, source)
                elif renames_by_copying(target) and not (was_there and not files.exists(_set_aside(source))):
                    files.remove(target)
        elif files.exists(source) and files.read(f"{source}/{SUCCESS}") != self.run:
            (files.exchange if files.exists(target) else files.move)(source, target)


def unfinished_journal(files: Files, target: str) -> Journal | None:
    folder = work_folder(target)
    pointer = json.loads(files.read(f"{folder}/{_POINTER}") or "null")
    if pointer is None:
        return None
    home = _absolute(pointer["home"], folder)
    stored = json.loads(files.read(f"{home}/{_JOURNAL}") or "null")
    if stored is None or stored["run"] != pointer["run"]:
        return None
    if stored["version"] > JOURNAL_VERSION:
        raise RefusalError(f"a newer Levada was interrupted while writing {target}", "Run that version again.")
    targets = [_absolute(each, home) for each in stored["targets"]]
    moves = [(kind, _absolute(source, home), _absolute(moved, home)) for kind, source, moved in stored["moves"]]
    return Journal(files, home, stored["run"], targets, moves, stored.get("decided_by"))


def _set_aside(new: str) -> str:
    """Where the file that `new` replaces is kept."""
    return ".levada/old/".join(new.rsplit(".levada/new/", 1))


def _owner(source: str, target: str) -> str:
    """The pointer in the work folder of a move. Without it, the staged side of the move is gone for good."""
    folder = (source if ".levada/new" in source else target).rpartition(".levada/")[0]
    return f"{folder}.levada/{_POINTER}"
