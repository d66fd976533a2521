"""Steps that choose and order rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, ClassVar

from levada.errors import LevadaError, located
from levada.plan import build
from levada.plan.lowering import Context, Step, step
from levada.plan.nodes import Node
from levada.spec import Sql, Text
from levada.sql.expressions import Column, Expr, SortKey
from levada.sql.types import holds_map


def comparable(columns: Sequence[Column], purpose: str) -> Sequence[Column]:
    for each in columns:
        if holds_map(each.type):
            raise LevadaError(f'maps cannot be compared, so column "{each.name}" cannot be used {purpose}')
    return columns


@step("filter")
class Filter(Step, kw_only=True):
    """Keep the rows for which a condition is true. Null counts as false."""

    condition: Annotated[Sql, "A Spark SQL condition."]

    def lower(self, rows: Node, context: Context) -> Node:
        with located(self.condition.location):
            return build.filter_rows(rows, context.sql.condition(self.condition, rows), self.condition)


@step("drop_duplicates")
class DropDuplicates(Step, kw_only=True):
    """Keep one row per key; nulls equal each other. After a `sort` it is the first, and otherwise any."""

    retired: ClassVar = {"column": 'Did you mean "columns"?'}

    columns: Annotated[list[Text], "The key. By default, all columns."] = []

    def lower(self, rows: Node, context: Context) -> Node:
        keys = [context.sql.column(name, rows) for name in self.columns] or rows.columns
        return build.deduplicate(rows, comparable(keys, "to find duplicates"))


@step("distinct")
class Distinct(Step, kw_only=True):
    """Remove the rows that repeat in every column."""

    def lower(self, rows: Node, context: Context) -> Node:
        return build.deduplicate(rows, comparable(rows.columns, "to find duplicates"))


@step("sort")
class Sort(Step, kw_only=True):
    """Order the rows. Nulls come first ascending and last descending, and text compares by its bytes."""

    columns: Annotated[list[Text], "The names to sort by."]
    ascending: Annotated[bool | list[bool], "One direction for all, or one per column."] = True

    def validate(self) -> None:
        if not self.columns:
            raise self.refuse("sort needs at least one column")
        if isinstance(self.ascending, list) and len(self.ascending) > len(self.columns):
            raise self.refuse('"ascending" has more entries than "columns"')

    def lower(self, rows: Node, context: Context) -> Node:
        stated = self.ascending if isinstance(self.ascending, list) else [self.ascending] * len(self.columns)
        values: list[Expr] = [context.sql.reference(name, rows) for name in self.columns]
        comparable([each for each in values if isinstance(each, Column)], "to sort")
        directions = [*stated, *[True] * len(values)]
        return build.sort(rows, [SortKey(each, not up, up) for each, up in zip(values, directions, strict=False)])
