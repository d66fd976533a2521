"""An output's rows on their way into a database, as Arrow batches."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from levada.connectors.databases import encoding
from levada.connectors.databases.driver import DriverSession
from levada.connectors.systems import Outgoing
from levada.portable.databases.changes import STAGED_ROW, staged_name
from levada.portable.databases.loading import LoadedRows, marked_positions
from levada.portable.databases.session import DatabaseSession

_ROWS_PER_BATCH = 65_536
_Send = Callable[[Iterable[tuple[int, Any]]], None]
"""Takes batches, each with the number of its first row."""


class ArrowRows(LoadedRows):
    def __init__(self, rows: Outgoing, rejects: bool) -> None:
        self.columns = [(each.name, str(each.type)) for each in rows.columns]
        self.reasons, self._rows, self._rejects = {}, rows, rejects
        self._files: list[str] | None = None

    def keep(self) -> int:
        """Compute the rows now, so that they can be read later, and more than once."""
        self._files, count = self._rows.parquet()
        return count

    def _kept(self) -> Iterator[Any]:
        from levada.connectors.parquet_batches import batches_of, open_parquet

        for path in self._files or ():
            with open_parquet(path) as parquet:
                yield from batches_of(parquet)

    def _send(self, session: DatabaseSession, send: _Send) -> int:
        count = 0

        def numbered(batches: Iterable[Any]) -> Iterator[tuple[int, Any]]:
            nonlocal count
            for batch in encoding.sliced(batches, _ROWS_PER_BATCH):
                count += batch.num_rows
                yield count - batch.num_rows, encoding.mapped(batch, encoding.in_utc)

        def attempt(first: int, batch: Any, low: int, high: int) -> None:
            send([(low, batch.slice(low - first, high - low))])

        if self._rejects:
            self.keep()
            for first, batch in numbered(self._kept()):
                session.halve(partial(attempt, first, batch), first, first + batch.num_rows, self.reasons.__setitem__)
        elif self._files is not None:
            send(numbered(self._kept()))
        else:
            self._rows.stream(lambda reader: send(numbered(reader)))
        return count

    def insert(self, session: DatabaseSession, table: str, names: Sequence[str], types: Sequence[str]) -> int:
        assert isinstance(session, DriverSession)
        return self._send(
            session,
            lambda batches: session.insert(table, names, (session.storable(each, types) for _, each in batches)),
        )

    def stage(self, session: DatabaseSession, staging: str, positions: Sequence[int], types: Sequence[str]) -> int:
        assert isinstance(session, DriverSession)
        names = [STAGED_ROW, *map(staged_name, positions)]

        def staged(first: int, batch: Any) -> Any:
            values = session.storable(batch.select(list(positions)), types)
            return pa.RecordBatch.from_arrays([pa.arange(first, first + batch.num_rows), *values.columns], names)

        return self._send(session, lambda batches: session.insert(staging, names, (staged(*each) for each in batches)))

    def run(self, session: DatabaseSession, statements: Sequence[str], staged: Callable[[], str]) -> int:
        assert isinstance(session, DriverSession)
        bound = [(sql, marked_positions(names, self.columns)) for sql, names in map(session.bound, statements)]

        def send(batches: Iterable[tuple[int, Any]]) -> None:
            for _, batch in batches:
                chosen = [(sql, session.storable(batch.select(used), [""] * len(used))) for sql, used in bound]
                # A row's later statements must run before the next row's first, which may depend on them.
                step = batch.num_rows if len(bound) == 1 else 1
                for start in range(0, batch.num_rows, step):
                    any(session.run_for_each(sql, values.slice(start, step)) for sql, values in chosen)

        return self._send(session, send)

    def rejected(self, folder: str) -> list[str]:
        from pyarrow.parquet import write_table

        paths, first = [], 0
        pending = sorted(self.reasons, reverse=True)
        for batch in self._kept() if pending else ():
            numbers = []
            while pending and pending[-1] < first + batch.num_rows:
                numbers.append(pending.pop())
            if numbers:
                rows = pa.table(batch.take([each - first for each in numbers]))
                paths.append(os.path.join(folder, f"rejected-{os.urandom(8).hex()}.parquet"))
                write_table(rows.append_column("reason", pa.array([self.reasons[e] for e in numbers])), paths[-1])
            first += batch.num_rows
        return paths
