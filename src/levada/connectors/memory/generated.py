"""Sources that make their own rows, from plan nodes alone."""

from __future__ import annotations

from typing import Annotated, Any

from levada.connectors.base import SOURCES, Options, Source
from levada.connectors.tables import Reading
from levada.errors import LevadaError, located
from levada.plan.nodes import Node, Range, Values
from levada.spec import Path, Text, place_of
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.constants import constant_of
from levada.sql.expressions import Column, Expr, literal

MAX_VALUES = 100_000


class _Generated(Source, kw_only=True):
    path: Annotated[list[Path], "Not used: nothing is read."] = []

    def validate(self) -> None:
        for key in self.given.keys() & {"path", "rejects", "optional"}:
            raise self.refuse(f'{self.tag} reads no files, so "{key}" has no meaning')


class RangeOptions(Options, kw_only=True):
    count: Annotated[int, "How many rows."]
    start: Annotated[int, "The first value."] = 0
    step: Annotated[int, "What each row adds."] = 1
    column: Annotated[Text, "The column's name."] = Text("id")

    def validate(self) -> None:
        if self.count < 0 or not self.step or not self.column:
            raise self.refuse('"count" is 0 or more, "step" is not 0, and "column" is not empty')
        if abs(self.start + self.count * self.step) >= 2**63:
            raise self.refuse("the last value does not fit a bigint")


@SOURCES.member("range")
class RangeSource(_Generated, kw_only=True):
    """One bigint column that counts. Later steps compute other columns from it."""

    options: Annotated[RangeOptions, "What to count."]

    def validate(self) -> None:
        super().validate()
        if self.schema:
            raise self.refuse('range always gives one bigint column, so "schema" has no meaning')

    def lower(self, reading: Reading) -> Node:
        start, step = self.options.start, self.options.step
        column = Column(types.BIGINT, str(self.options.column))
        return Range(columns=(column,), start=start, stop=start + self.options.count * step, step=step)


class RowsOptions(Options, kw_only=True):
    values: Annotated[list[list[Any]], "The rows, each a list in the order of the `schema`."]


@SOURCES.member("rows")
class RowsSource(_Generated, kw_only=True):
    """A small table that is written out in the document."""

    options: Annotated[RowsOptions, "The rows."]

    def validate(self) -> None:
        super().validate()
        if not self.declared():
            raise self.refuse('rows needs a "schema"')
        if sum(map(len, self.options.values)) > MAX_VALUES:
            raise self.refuse(f"rows takes {MAX_VALUES:,} values at most", "Put a larger table in a file.")

    def lower(self, reading: Reading) -> Node:
        columns = tuple(Column(each.type, each.name) for each in self.declared())
        for number, row in enumerate(self.options.values, start=1):
            if len(row) != len(columns):
                raise LevadaError(f"row {number} has {len(row)} value(s) for {len(columns)} column(s)")
        return Values(columns=columns, rows=tuple(tuple(map(_typed, row, columns)) for row in self.options.values))


def _typed(value: Any, column: Column) -> Expr:
    with located(place_of(value)):
        constant = literal(None, column.type) if value is None else constant_of(value)
        if column.type.is_integral and constant.type.is_numeric and value is not None and value % 1:
            raise LevadaError(f'column "{column.name}": {value} is not a valid {column.type}')
        return cast(constant, column.type)
