"""Numbers rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from levada.connectors.base import Source
from levada.errors import LevadaError
from levada.plan import build
from levada.plan.lowering import Context, Step, step
from levada.plan.nodes import Node
from levada.spec import Sql, Text
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import TRUE, Column, Expr, SortKey, literal
from levada.sql.registry import call
from levada.steps import parts


def numbered(
    rows: Node, order: Sequence[SortKey], start: int, after: tuple[Node, Column] | None, function: str = "row_number"
) -> tuple[Node, Expr]:
    """A bigint that counts from `start`, or from past the greatest value of `after` if that is higher."""
    rows, place = parts.added(rows, "place", parts.over(function, order=order))
    before: Expr = literal(start - 1, types.BIGINT)
    if after:
        earlier, key = after
        # A file with a header alone has only text columns.
        if not (key.type.is_exact or key.type in (types.STRING, types.NULL)):
            raise LevadaError(f'column "{key.name}" is {key.type}, so keys cannot continue from it')
        item = build.named(call("max", cast(key, types.BIGINT)), parts.free_name("_greatest", rows))
        rows = build.join(rows, build.aggregate(earlier, [], [item]), "inner", TRUE, broadcast="right")
        before = call("greatest", item.columns[0], before)
    return rows, call("+", before, place)


@step("surrogate_key")
class SurrogateKey(Step, kw_only=True):
    """Add a first column of bigint keys with no gaps, in a stated order."""

    column: Annotated[Text, "The new column's name."]
    order_by: Annotated[list[Sql], parts.ORDER_HELP]
    start: Annotated[int, "The first key."] = 1
    after: Annotated[Source | Text | None, "A source or data set whose greatest key the new ones follow."] = None
    after_column: Annotated[Text | None, "The key's name in `after`, if it is not `column`."] = None
    share_ties: Annotated[bool, "Give one key to the rows that agree in all of `order_by`."] = False

    def validate(self) -> None:
        if not self.order_by:
            raise self.refuse('"order_by" is empty', "Without an order, each run would give other keys.")
        if self.after_column and not self.after:
            raise self.refuse('"after_column" needs "after"')

    def lower(self, rows: Node, context: Context) -> Node:
        parts.check_new_names([self.column], rows.columns, "Choose another name, or drop that column first.")
        after = None
        if self.after:
            earlier = context.source(self.after)
            after = earlier, context.sql.column(self.after_column or self.column, earlier)
        ordered, order = parts.sort_keys(self.order_by, rows, context)
        counted, key = numbered(ordered, order, self.start, after, "dense_rank" if self.share_ties else "row_number")
        return build.project(counted, [build.named(key, str(self.column)), *rows.columns])
