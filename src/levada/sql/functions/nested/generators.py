"""Functions that make rows. Each gives an array of structs: a row for each element, a column for each field."""

from __future__ import annotations

from collections.abc import Callable

from levada.sql.binding.coercion import cast
from levada.sql.database import constant, is_constant
from levada.sql.expressions import Expr, literal
from levada.sql.forms import native
from levada.sql.functions.nested._containers import array_of, element_type, entries_of, fields_of, mapped, struct_of
from levada.sql.registry import ArgumentError, function
from levada.sql.types import INT, NULL, MapType, StructType


def explode(values: Expr) -> Expr:
    if isinstance(values.type, MapType):
        return entries_of(values)
    return mapped(values, lambda each: struct_of([("col", each)]))


def posexplode(values: Expr) -> Expr:
    is_map = isinstance(values.type, MapType)

    def row(each: Expr, position: Expr) -> Expr:
        columns = zip(("key", "value"), fields_of(each), strict=True) if is_map else [("col", each)]
        return struct_of([("pos", native("CAST($0 - 1 AS INTEGER)", INT, position)), *columns])

    return mapped(entries_of(values) if is_map else values, row, numbered=True)


def inline(rows: Expr) -> Expr:
    if not isinstance(element_type(rows), StructType):
        raise ArgumentError("an array of structs is needed")
    return rows


def or_null_row(rows: Expr) -> Expr:
    """One row of nulls in place of no rows."""
    return native("CASE WHEN len($0) > 0 THEN $0 ELSE [NULL] END", rows.type, rows)


def _define_with_outer(generate: Callable[[Expr], Expr]) -> None:
    def outer(values: Expr) -> Expr:
        return or_null_row(generate(values))

    function(generate.__name__, kind="generator")(generate)
    function(f"{generate.__name__}_outer", kind="generator")(outer)


for _generate in (explode, posexplode, inline):
    _define_with_outer(_generate)


@function("stack", kind="generator")
def stack(count: Expr, first: Expr, *others: Expr) -> Expr:
    if count.type != INT or not is_constant(count) or (height := constant(count) or 0) < 1:
        raise ArgumentError("the number of rows must be a constant int above 0")
    values = [first, *others]
    width = -(-len(values) // height)
    values += [literal(None)] * (width * height - len(values))
    columns = []
    for at in range(width):
        given = {each.type for each in values[at::width]} - {NULL} or {NULL}
        if len(given) > 1:
            raise ArgumentError(f"the values of column {at + 1} must all have one type")
        columns.append([(f"col{at}", cast(each, *given)) for each in values[at::width]])
    rows = [struct_of(row) for row in zip(*columns, strict=True)]
    return array_of(rows[0].type, rows)
