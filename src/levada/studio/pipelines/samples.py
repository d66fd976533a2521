"""The first rows of each source, kept in scratch files until the source's own files change."""

from __future__ import annotations

import glob
import hmac
import os
import re
import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import suppress

from levada.connectors.base import Source
from levada.connectors.files.listing import local_path
from levada.connectors.memory.snapshot import SnapshotTable
from levada.connectors.tables import Reading, Table, table_of
from levada.engines.embedded.engine import EmbeddedEngine
from levada.plan import build
from levada.plan.nodes import Scan
from levada.runner.scratch import Scratch

FIRST_SOURCE_ROWS = 20_000
OTHER_SOURCE_ROWS = 200_000
"""More than of the first source, so that most of what is joined or looked up is there whole."""
_MOST_KEPT = 64
_SALT = os.urandom(16)


class Sample(SnapshotTable):
    is_partial = False
    is_cheap_to_reread = True


def _files(pattern: str) -> Iterator[str]:
    for path in [pattern] if os.path.exists(pattern) else glob.glob(re.sub(r"\{.*", "*", pattern)):
        yield path
        for folder, _, names in os.walk(path):
            yield from (os.path.join(folder, name) for name in names)


def _state_of(source: Source) -> Hashable:
    found = []
    for path in (each for pattern in source.path for each in _files(local_path(pattern))):
        with suppress(OSError):
            status = os.stat(path)
            found.append((path, status.st_ino, status.st_size, status.st_mtime_ns))
    return hash(frozenset(found))


def identity(source: Source) -> str:
    """It changes with any setting, so that an address is never reached while it is being typed."""
    stated = (source.tag, source.path, source.schema, source.options.given, source.ordinal, source.file_column)
    return hmac.new(_SALT, repr(stated).encode(errors="replace"), "sha256").hexdigest()


class Samples:
    def __init__(self) -> None:
        self._folder = Scratch()
        self._kept: OrderedDict[Hashable, Sample] = OrderedDict()
        self._lock = threading.Lock()

    @staticmethod
    def key(source: Source, reading: Reading, rows: int) -> Hashable:
        care = (reading.exact_types, reading.by_record, reading.as_written)
        return identity(source), bool(source.rejects), care, rows, _state_of(source)

    def get(self, key: Hashable) -> Sample | None:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            return self._kept.get(key)

    def take(self, key: Hashable, scan: Scan, rows: int, engine: EmbeddedEngine) -> Sample:
        whole: Table = table_of(scan)
        sample = Sample(os.path.join(self._folder(), f"{os.urandom(8).hex()}.parquet"), scan.columns, self._folder)
        weakref.finalize(sample, _remove, sample.files[0])
        engine.expect([first := build.limit(scan, rows)])
        sample.is_partial = engine.copy(first, sample) == rows
        sample.label, sample.stands_for = whole.label, whole.stands_for or whole
        with self._lock:
            self._kept[key] = sample
            while len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return sample

    def forget(self) -> None:
        with self._lock:
            self._kept.clear()


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)
