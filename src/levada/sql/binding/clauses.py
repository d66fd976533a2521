"""The clauses around an aggregate or window call: OVER, FILTER, WITHIN GROUP and IGNORE NULLS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from levada.errors import LevadaError, UnsupportedError, suggestion
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.binding.scope import Scope
from levada.sql.binding.sorting import check_sortable
from levada.sql.database import constant, is_constant
from levada.sql.expressions import Call, Expr, Frame, Literal, Modifiers, SortKey, Window, literal
from levada.sql.settings import settings
from levada.sql.syntax import trees
from levada.sql.syntax.intervals import UNIT_SIZES
from levada.sql.types import DataType, IntervalType

Bind = Callable[[trees.Tree], Expr]

_TAKE_AN_ORDER = ("listagg", "string_agg", "mode", "percentile_cont", "percentile_disc")
_TAKE_A_NULL_RULE = (
    *("first", "first_value", "last", "last_value", "any_value", "nth_value", "lag", "lead"),
    *("collect_list", "array_agg", "collect_set", "collect_union"),
)


def _sort_keys(order: tuple[trees.Ordered, ...], bind: Bind) -> tuple[SortKey, ...]:
    return tuple(SortKey(check_sortable(bind(key.value)), key.descending, key.nulls_first) for key in order)


def modifiers_of(node: trees.Function, bind: Bind, scope: Scope) -> Modifiers | None:
    if not (node.distinct or node.order or node.filter or node.nulls or node.window):
        return None
    return Modifiers(
        distinct=node.distinct,
        ignore_nulls=node.nulls == "IGNORE",
        respect_nulls=node.nulls == "RESPECT",
        filter=bind(node.filter) if node.filter else None,
        order=_sort_keys(node.order, bind),
        window=_window(node.window, bind, scope) if node.window else None,
    )


def check_modifiers(value: Call) -> None:
    if (given := value.modifiers) is None:
        return
    faults = {
        "DISTINCT in a window": given.distinct and given.window,
        "WITHIN GROUP": given.order and value.name not in _TAKE_AN_ORDER,
        "IGNORE NULLS": given.ignore_nulls and value.name not in _TAKE_A_NULL_RULE,
        "FILTER": given.filter and value.kind == "window",
        "a FILTER that is not true or false": given.filter and given.filter.type != types.BOOLEAN,
    }
    for clause, present in faults.items():
        if present:
            raise LevadaError(f"{value.name} cannot have {clause}")


def _window(node: trees.Window, bind: Bind, scope: Scope) -> Window:
    seen = set()
    while name := node.name.lower():
        if name not in scope.windows or name in seen:
            raise LevadaError(f'there is no window "{name}"', hint=suggestion(name, scope.windows))
        seen.add(name)
        node = scope.windows[name]
    partition, order = tuple(map(bind, node.partition)), _sort_keys(node.order, bind)
    return Window(partition, order, _frame(node, order, bind) if node.unit else None)


def _frame(node: trees.Window, order: tuple[SortKey, ...], bind: Bind) -> Frame:
    unit = node.unit.lower()
    bounds: list[Literal | None] = []
    for bound, end, open_side in zip(node.bounds, ("start", "end"), ("PRECEDING", "FOLLOWING"), strict=True):
        if bound.distance:
            distance = bind(bound.distance)
            offset = _row_offset(distance) if unit == "rows" else _range_offset(distance, order)
            number = _number(offset)
            bounds.append(Literal(offset.type, -number if bound.side == "PRECEDING" else number))
        elif bound.side == "CURRENT":
            bounds.append(literal(0))
        elif bound.side == open_side:
            bounds.append(None)
        else:
            raise LevadaError(f"a window frame cannot {end} at UNBOUNDED {bound.side}")
    start, stop = bounds
    if unit == "range" and not order and (start or stop):
        raise LevadaError("a RANGE frame needs an ORDER BY")
    if start and stop and _number(start) > _number(stop):
        raise LevadaError("this window frame starts after it ends")
    return Frame("rows" if unit == "rows" else "range", start, stop)


def _number(offset: Expr) -> Any:
    number = constant(offset) if is_constant(offset) else None
    if number is None:
        raise LevadaError("the bound of a window frame must be a constant that is not null")
    return number


def _row_offset(distance: Expr) -> Expr:
    if distance.type != types.INT:
        raise LevadaError(f"the bound of a ROWS frame must be an int, not {distance.type}")
    return distance


def _range_offset(distance: Expr, order: tuple[SortKey, ...]) -> Expr:
    if len(order) != 1:
        raise LevadaError("a RANGE frame with an offset needs exactly one ORDER BY key")
    key, kind = order[0].value.type, distance.type
    if key.is_numeric and (kind.is_numeric or kind == types.STRING):
        return cast(distance, key)
    if key == types.DATE and kind == types.INT:
        return distance
    if not (isinstance(kind, IntervalType) and _takes_interval(key, kind)):
        error = UnsupportedError if kind == types.CALENDAR_INTERVAL or isinstance(key, IntervalType) else LevadaError
        raise error(f"a RANGE frame over {key} cannot have an offset of type {kind}")
    in_days = kind.in_months or abs(_number(distance)) >= UNIT_SIZES["day"]
    if key == types.TIMESTAMP and in_days and not settings().is_utc:
        raise UnsupportedError("the embedded engine has RANGE frames of days or months over timestamps only in UTC")
    return distance


def _takes_interval(key: DataType, offset: IntervalType) -> bool:
    return key.is_datetime and (key != types.DATE or offset.in_months or offset.end == "day")
