"""Spreads a stream of rows over a table's data files, in bounded memory."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from levada.connectors.lakehouse.snapshots import DataFile, Draft, Key, OpenFile

_ROW_GROUP_BYTES = 16 * 2**20
_BUFFERED_BYTES = 96 * 2**20
_FILE_BYTES = 128 * 2**20
_MOST_OPEN_FILES = 64


class FileWriter:
    """Rows wait by partition until they fill a row group, which another thread encodes while more arrive."""

    def __init__(self, draft: Draft, opened: list[OpenFile]) -> None:
        self._draft, self._opened = draft, opened
        self._waiting: dict[Key, list[Any]] = {}
        self._sizes: dict[Key, int] = {}
        self._unsplit: list[Any] = []
        self._unsplit_bytes = 0
        self._files: dict[Key, OpenFile] = {}
        self._pool = ThreadPoolExecutor(1)
        self._running: Future[None] | None = None
        self.written: list[DataFile] = []

    def __enter__(self) -> FileWriter:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._pool:
            if failure is None:
                self._split()
                for key in list(self._waiting):
                    self._flush(key)
                self._wait()
                self.written += [each.close() for each in self._files.values()]

    def write(self, table: Any) -> None:
        if table.num_rows:
            self._unsplit.append(table)
            self._unsplit_bytes += table.nbytes
        if self._unsplit_bytes >= _ROW_GROUP_BYTES:
            self._split()

    def _split(self) -> None:
        if not self._unsplit:
            return
        table, self._unsplit, self._unsplit_bytes = pa.concat_tables(self._unsplit), [], 0
        for key, rows in self._by_partition(table):
            self._waiting.setdefault(key, []).append(rows)
            self._sizes[key] = self._sizes.get(key, 0) + rows.nbytes
            if self._sizes[key] >= _ROW_GROUP_BYTES:
                self._flush(key)
        excess = sum(self._sizes.values()) - _BUFFERED_BYTES
        for key in sorted(self._sizes, key=self._sizes.__getitem__, reverse=True):
            if excess <= 0:
                break
            excess -= self._sizes[key]
            self._flush(key)

    def _by_partition(self, table: Any) -> list[tuple[Key, Any]]:
        if not (values := self._draft.partition_values(table)):
            return [(self._draft.key(()), table)]
        # Arrow's own grouping, like its `to_numpy`, would first import pandas.
        codes = np.zeros(table.num_rows, np.int64)
        for each in values:
            whole = each if isinstance(each, pa.Array) else each.combine_chunks()
            encoded = whole.dictionary_encode(null_encoding="encode")
            codes = np.unique(codes * len(encoded.dictionary) + np.from_dlpack(encoded.indices), return_inverse=True)[1]
        order = np.argsort(codes, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
        table = table.combine_chunks()
        return [
            (self._draft.key([each[int(rows[0])].as_py() for each in values]), table.take(_as_arrow(rows)))
            for rows in groups
        ]

    def _flush(self, key: Key) -> None:
        del self._sizes[key]
        self._wait()
        self._running = self._pool.submit(self._store, key, pa.concat_tables(self._waiting.pop(key)))

    def _wait(self) -> None:
        if self._running:
            self._running.result()

    def _store(self, key: Key, rows: Any) -> None:
        if (file := self._files.pop(key, None)) is None:
            if len(self._files) >= _MOST_OPEN_FILES:
                self.written.append(self._files.pop(next(iter(self._files))).close())
            self._opened.append(file := self._draft.open(key))
        if file.write(rows) < _FILE_BYTES:
            self._files[key] = file
        else:
            self.written.append(file.close())


def _as_arrow(numbers: Any) -> Any:
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, pa.py_buffer(numbers)])
