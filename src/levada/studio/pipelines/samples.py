"""The first rows of each source, kept in scratch files until the source's own files change."""

from __future__ import annotations

import hmac
import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable
from contextlib import suppress

from msgspec import Struct

from levada.connectors.base import Source
from levada.connectors.memory.snapshot import SnapshotTable
from levada.connectors.tables import Reading, Table, table_of
from levada.engines.embedded.engine import EmbeddedEngine
from levada.errors import LevadaError
from levada.plan import build
from levada.plan.nodes import Scan
from levada.runner.scratch import Scratch
from levada.sql.settings import Settings
from levada.studio.looking import files_of
from levada.studio.project import Project

FIRST_SOURCE_ROWS = 20_000
OTHER_SOURCE_ROWS = 200_000
"""More than of the first source, so that most of what is joined or looked up is there whole."""
_BYTES_A_ROW = 800
"""A sample of wider rows has fewer of them."""
_BYTES_A_CELL, _FEWEST_ROWS = 4, 2000
_MOST_KEPT = 64
_SALT = os.urandom(16)


class Sample(SnapshotTable):
    is_partial = False
    is_cheap_to_reread = True

    def copy_statement(self, query: str) -> str:
        """Uncompressed, so that the file's size tells how wide the rows are."""
        return super().copy_statement(query).removesuffix(")") + ", COMPRESSION uncompressed)"


def _state_of(path: str) -> tuple[str, int, int, int] | None:
    with suppress(OSError):
        status = os.stat(path)
        return path, status.st_ino, status.st_mtime_ns, status.st_size
    return None


class Key(Struct, frozen=True):
    """All that a sample depends on."""

    reading: Hashable
    rows: int
    files: int
    """A digest of their names, sizes and times."""
    size: int
    """Their bytes together."""

    @classmethod
    def of(cls, project: Project, source: Source, reading: Reading, settings: Settings, rows: int) -> Key:
        files: list[tuple[str, int, int, int]] = []
        for pattern in source.path:
            # It may name a table, or a place that the user has agreed to read outside the project.
            with suppress(LevadaError):
                files += filter(None, map(_state_of, files_of(project, pattern)))
        care = (reading.exact_types, reading.by_record, reading.as_written, settings.time_zone, settings.ansi)
        return cls(
            (identity(source), bool(source.rejects), care), rows, hash(frozenset(files)), sum(e[-1] for e in files)
        )


def identity(source: Source) -> str:
    """It changes with any setting, so that an address is never reached while it is being typed."""
    stated = (source.tag, source.path, source.schema, source.options.given, source.ordinal, source.file_column)
    return hmac.new(_SALT, repr(stated).encode(errors="replace"), "sha256").hexdigest()


class Samples:
    def __init__(self) -> None:
        self._folder = Scratch()
        self._kept: OrderedDict[Key, Table] = OrderedDict()
        self._lock = threading.Lock()
        self._turns: weakref.WeakValueDictionary[Key, threading.Lock] = weakref.WeakValueDictionary()

    def turn_at(self, key: Key) -> threading.Lock:
        """A page asks for its check and its rows together. The later waits, and finds the source opened."""
        with self._lock:
            return self._turns.setdefault(key, threading.Lock())

    def get(self, key: Key) -> Table | None:
        """A `Sample`, or else a table that was opened for a check and is good only for its columns."""
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            return self._kept.get(key)

    def keep(self, key: Key, table: Table) -> None:
        with self._lock:
            if not isinstance(self._kept.get(key), Sample):
                self._kept[key] = table
            while len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)

    def take(self, key: Key, scan: Scan, engine: EmbeddedEngine) -> Sample:
        budget = key.rows * _BYTES_A_ROW
        may_be_wide = key.size > budget and key.rows > _FEWEST_ROWS
        sample = self._first_rows(scan, _FEWEST_ROWS if may_be_wide else key.rows, engine)
        if may_be_wide and sample.is_partial:
            width = os.path.getsize(sample.files[0]) // _FEWEST_ROWS + _BYTES_A_CELL * len(scan.columns)
            if (rows := min(budget // max(width, 1), key.rows)) > 2 * _FEWEST_ROWS:
                sample = self._first_rows(scan, rows, engine)
        self.keep(key, sample)
        return sample

    def _first_rows(self, scan: Scan, rows: int, engine: EmbeddedEngine) -> Sample:
        whole = table_of(scan)
        sample = Sample(os.path.join(self._folder(), f"{os.urandom(8).hex()}.parquet"), scan.columns, self._folder)
        weakref.finalize(sample, _remove, sample.files[0])
        engine.expect([first := build.limit(scan, rows)])
        sample.is_partial = engine.copy(first, sample) == rows
        sample.label, sample.stands_for = whole.label, whole.stands_for or whole
        return sample

    def forget(self) -> None:
        with self._lock:
            self._kept.clear()


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)
