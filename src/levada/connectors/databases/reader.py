"""What a vendor provides for reading."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import Any

from levada.connectors.databases.columns import Relation, SourceColumn, exactly
from levada.portable.databases.address import DatabaseAddress
from levada.portable.databases.session import DatabaseSession
from levada.portable.refusal import RefusalError
from levada.sql.types import DataType

_FIRST_ROWS, _MOST_ROWS, _BATCH_BYTES = 256, 32_768, 16 * 2**20
_OBJECT_BYTES = 50
"""What a Python value takes, apart from its content."""
Batches = Generator[list[Any], None, None]


class StoredTypeError(RefusalError):
    """The driver met a value of another kind than the column was taken to hold."""


def in_batches(
    fetch: Callable[[int], Sequence[Any]], positions: Sequence[int], as_arrow: Callable[[Any], Any]
) -> Batches:
    """`fetch` gives so many Python rows. The size of each batch tells how many rows the next can have."""
    count = _FIRST_ROWS
    while rows := fetch(count):
        values = list(zip(*rows, strict=True))
        arrays = [as_arrow(values[at]) for at in positions]
        row_bytes = sum(each.nbytes for each in arrays) // len(rows) + _OBJECT_BYTES * len(values)
        count = max(min(_BATCH_BYTES // row_bytes, _MOST_ROWS), 1)
        yield arrays


class DatabaseReader:
    """Each call makes a connection of its own."""

    has_loose_types = False
    """A column's values may be of any kind, whatever it is declared as."""

    def __init__(self, address: DatabaseAddress, relation: Relation, opening: Sequence[str]) -> None:
        self.address, self.dialect, self.relation, self.opening = address, address.dialect, relation, opening
        self.failure = DatabaseSession(address).failure

    def describe(self, exact: bool) -> list[SourceColumn]:
        """If `exact`, from every row where a sample could mislead."""
        raise NotImplementedError

    def read(self, columns: Sequence[SourceColumn], wanted: Sequence[int], condition: str) -> Batches:
        """Batches, as a list of what `convert` takes for each wanted column. The condition uses `reference`."""
        raise NotImplementedError

    def sample(self, columns: Sequence[SourceColumn], wanted: Sequence[int]) -> Batches:
        """First rows that `describe` came across, for the columns of which it learnt nothing."""
        yield from ()

    def convert(self, values: Any, column: SourceColumn, kind: DataType) -> Any:
        return exactly(values, kind)

    def reference(self, columns: Sequence[SourceColumn], at: int) -> str:
        return self.dialect.quoted(columns[at].name) if self.relation.table else f"c{at}"

    def select_list(self, columns: Sequence[SourceColumn], wanted: Sequence[int]) -> str:
        return ", ".join(columns[at].select.replace("{}", self.reference(columns, at)) for at in wanted)

    def as_written(
        self, columns: Sequence[SourceColumn], wanted: Sequence[int], condition: str
    ) -> tuple[str, list[int]]:
        """A query, and where the wanted columns are in it. The user's own is left alone: as a subquery, it could
        lose its order or be refused."""
        if self.relation.query:
            return self.relation.query, list(wanted)
        sql = f"SELECT {self.select_list(columns, wanted)} FROM {self.relation.table}"
        return sql + f" WHERE {condition}" * bool(condition), list(range(len(wanted)))
