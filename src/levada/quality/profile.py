"""What a table's columns hold: counts, extremes and frequent values, on either engine."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Struct

from levada.plan import build
from levada.plan.nodes import Node
from levada.quality import measures
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Column, Expr, Modifiers, literal
from levada.sql.registry import call

SAMPLE_ROWS = 2000
MOST_VALUES = 50
_LONGEST_TEXT = 200
_COLUMNS_AT_ONCE = 25
"""The time that a query takes to plan, and the memory of its distinct counts, grow faster than its width."""


class Evaluator(Protocol):
    def expect(self, roots: Sequence[Node], kept: Sequence[Node] = ()) -> None: ...

    def rows(self, node: Node) -> list[tuple[Any, ...]]: ...


class ColumnProfile(Struct, kw_only=True):
    """Counts are exact. Values are text, cut at 200 characters. What does not apply to the type is None."""

    name: str
    type: str
    nulls: int = 0
    distinct: int | None = None
    min: str | None = None
    max: str | None = None
    mean: float | None = None
    blanks: int | None = None
    """Texts that are empty or all spaces."""
    min_length: int | None = None
    max_length: int | None = None
    values: list[tuple[str, int]] = []
    """If there are at most 50, each with its count, the most frequent first."""
    sample: list[str] = []
    """Those of the first 2,000 rows that are not null."""


class Profile(Struct, kw_only=True):
    rows: int
    columns: list[ColumnProfile]


def profile(rows: Node, engine: Evaluator) -> Profile:
    """One pass measures some columns, and a second counts the values of those that have few. `rows` stays kept."""
    count, columns = 0, []
    for start in range(0, len(rows.columns) or 1, _COLUMNS_AT_ONCE):
        some = rows.columns[start : start + _COLUMNS_AT_ONCE]
        found = [ColumnProfile(name=each.name, type=str(each.type)) for each in some]
        measured = [(at, name, each) for at, column in enumerate(some) for name, each in _measures(column).items()]
        aggregates = [measures.row_count(), *(each for _, _, each in measured)]
        totals = build.aggregate(rows, [], [build.named(each, f"m{at}") for at, each in enumerate(aggregates)])
        engine.expect([totals], kept=[rows])
        count, *figures = engine.rows(totals)[0]
        for (at, name, _), figure in zip(measured, figures, strict=True):
            setattr(found[at], name, None if isinstance(figure, float) and not math.isfinite(figure) else figure)
        _add_values(rows, some, found, engine)
        columns += found
    return Profile(rows=count, columns=columns)


def _is_plain(kind: types.DataType) -> bool:
    return kind.is_numeric or kind.is_datetime or kind in (types.STRING, types.BOOLEAN)


def _text(value: Expr) -> Expr:
    return call("left", value, literal(_LONGEST_TEXT)) if value.type == types.STRING else cast(value, types.STRING)


def _measures(column: Column) -> dict[str, Expr]:
    found: dict[str, Expr] = {"nulls": measures.count_where(call("isnull", column))}
    if _is_plain(column.type):
        found["distinct"] = call("count", column, modifiers=Modifiers(distinct=True))
        found |= {name: _text(call(name, column)) for name in ("min", "max")}
    if column.type.is_numeric:
        found["mean"] = call("avg", cast(column, types.DOUBLE))
    if column.type == types.STRING:
        found["blanks"] = measures.count_where(call("=", call("trim", column), literal("")))
        found |= {f"{name}_length": call(name, call("length", column)) for name in ("min", "max")}
    return found


def _add_values(rows: Node, values: Sequence[Column], columns: Sequence[ColumnProfile], engine: Evaluator) -> None:
    filled = [at for at, each in enumerate(columns) if each.distinct]
    if not filled:
        return
    first = build.limit(rows, SAMPLE_ROWS)
    sample = build.project(first, [build.named(_text(values[at]), f"c{at}") for at in filled])
    few = [_counted(rows, values[at], at) for at in filled if (columns[at].distinct or 0) <= MOST_VALUES]
    counted = [build.set_operation("union", few)] if len(few) > 1 else few
    engine.expect([sample, *counted], kept=[rows])
    for at, texts in zip(filled, zip(*engine.rows(sample), strict=True), strict=True):
        columns[at].sample = [each for each in texts if each is not None]
    found = [row for each in counted for row in engine.rows(each) if row[1] is not None]
    for at, value, count in sorted(found, key=lambda row: (-row[2], row[1])):
        columns[at].values.append((value, count))


def _counted(rows: Node, column: Column, at: int) -> Node:
    grouped = build.aggregate(rows, [column], [build.named(measures.row_count(), "_count")])
    value, count = grouped.columns
    return build.project(grouped, [build.named(literal(at), "position"), build.named(_text(value), "value"), count])
