"""The cells of a pivot, for the step and the SQL clause."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from levada.errors import LevadaError
from levada.plan import build
from levada.plan.nodes import Item, Node, Pivot, Spread
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.binding.evaluation_order import filtering_first, risky_arguments
from levada.sql.expressions import TRUE, Call, Column, Expr, Modifiers, has_aggregate, substitute
from levada.sql.registry import call

_NULL_FOR_NO_ROWS = frozenset(("sum", "avg", "mean", "min", "max", "first", "first_value", "last", "last_value"))


def pivoted(
    rows: Node,
    keys: Sequence[Column],
    column: Column,
    values: Sequence[tuple[str, Expr]],
    aggregates: Sequence[Item],
    pivot: Pivot | None = None,
) -> Node:
    """The keys, then a column for each labelled value and each aggregate, named as Spark names it."""
    # Spark leaves a cell with no rows null only when all the results are numbers or booleans.
    # Otherwise it aggregates nulls there, so that a count is 0 and a list is empty.
    sparse = all(each.value.type.is_numeric or each.value.type == types.BOOLEAN for each in aggregates)
    items = []
    for label, value in values:
        matches = call("<=>", column, cast(value, column.type))
        for each in aggregates:
            if not has_aggregate(each.value):
                raise LevadaError(f'a pivot needs aggregates, and "{each.columns[0].name}" is not one')
            cell = _restricted(each.value, matches, skip_nulls=not sparse)
            if sparse and not _is_null_for_no_rows(each.value):
                cell = call("case", call("bool_or", matches), cell)
            items.append(build.named(cell, label if len(aggregates) == 1 else f"{label}_{each.columns[0].name}"))
    spread = None
    if sparse or all(_is_null_for_no_rows(each.value) and not _is_risky(each.value) for each in aggregates):
        whole = tuple(each.value if sparse else _restricted(each.value, TRUE, skip_nulls=True) for each in aggregates)
        spread = Spread(column, tuple(cast(value, column.type) for _, value in values), whole)
    return build.aggregate(rows, keys, items, pivot=pivot, spread=spread)


def _is_null_for_no_rows(value: Expr) -> bool:
    return isinstance(value, Call) and value.name in _NULL_FOR_NO_ROWS


def _is_risky(value: Expr) -> bool:
    return isinstance(value, Call) and bool(risky_arguments(value))


def _restricted(value: Expr, test: Expr, skip_nulls: bool) -> Expr:
    def restrict(part: Expr) -> Expr | None:
        if not (isinstance(part, Call) and part.is_aggregate):
            return None
        given = part.modifiers or Modifiers()
        modifiers = structs.replace(
            given,
            filter=call("and", given.filter, test) if given.filter else test,
            ignore_nulls=given.ignore_nulls or (skip_nulls and part.name.startswith(("first", "last"))),
        )
        cell = call(part.name, *part.arguments, modifiers=modifiers)
        # For numbers and booleans, Spark aggregates the rows of every value before it picks the listed ones.
        return filtering_first(cell) if skip_nulls or given.filter else cell

    return substitute(value, restrict)
