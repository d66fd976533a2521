"""The clauses around an aggregate or window call: OVER, FILTER, WITHIN GROUP and IGNORE NULLS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec import structs
from sqlglot import exp

from levada.errors import LevadaError, UnsupportedError, suggestion
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.binding.scope import Scope
from levada.sql.binding.sorting import check_sortable
from levada.sql.database import constant, is_constant
from levada.sql.expressions import Call, Expr, Frame, Literal, Modifiers, SortKey, Window, literal
from levada.sql.settings import settings
from levada.sql.types import DataType, IntervalType

CLAUSES = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
Bind = Callable[[exp.Expr], Expr]

_MICROSECONDS_PER_DAY = 86_400_000_000
_TAKE_AN_ORDER = ("listagg", "string_agg", "mode", "percentile_cont", "percentile_disc")
_TAKE_A_NULL_RULE = (
    *("first", "first_value", "last", "last_value", "any_value", "nth_value", "lag", "lead"),
    *("collect_list", "array_agg", "collect_set", "collect_union"),
)


def sort_key(node: exp.Expr, value: Expr) -> SortKey:
    """`value`, in the direction that `node` states."""
    return SortKey(check_sortable(value), bool(node.args.get("desc")), bool(node.args.get("nulls_first", True)))


def sort_keys(order: exp.Expr | None, bind: Bind) -> tuple[SortKey, ...]:
    return tuple(sort_key(key, bind(key.this)) for key in (order.expressions if order else []))


def modified_call(node: exp.Expr, bind: Bind, function: Callable[[exp.Expr, Modifiers], Expr], scope: Scope) -> Expr:
    modifiers = Modifiers()
    while isinstance(node, CLAUSES):
        match node:
            case exp.Window():
                modifiers = structs.replace(modifiers, window=_window(node, bind, scope))
            case exp.Filter():
                modifiers = structs.replace(modifiers, filter=bind(node.expression.this))
            case exp.WithinGroup():
                modifiers = structs.replace(modifiers, order=sort_keys(node.expression, bind))
            case exp.IgnoreNulls():
                modifiers = structs.replace(modifiers, ignore_nulls=True)
            case exp.RespectNulls():
                modifiers = structs.replace(modifiers, respect_nulls=True)
        node = node.this
    result = function(node, modifiers)
    if isinstance(result, Call):
        _check(result, result.modifiers or modifiers)
    return result


def _check(value: Call, given: Modifiers) -> None:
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


def _window(node: exp.Expr, bind: Bind, scope: Scope) -> Window:
    seen = set()
    while name := node.alias.lower():
        if any(node.args.get(key) for key in ("partition_by", "order", "spec")):
            raise LevadaError(f'the named window "{name}" cannot be extended')
        if name not in scope.windows or name in seen:
            raise LevadaError(f'there is no window "{name}"', hint=suggestion(name, scope.windows))
        seen.add(name)
        node = scope.windows[name]
    partition = tuple(map(bind, node.args.get("partition_by") or ()))
    order = sort_keys(node.args.get("order"), bind)
    spec = node.args.get("spec")
    return Window(partition, order, _frame(spec, order, bind) if spec else None)


def _frame(spec: exp.Expr, order: tuple[SortKey, ...], bind: Bind) -> Frame:
    unit = str(spec.args["kind"]).lower()
    if unit not in ("rows", "range") or spec.args.get("exclude"):
        raise LevadaError("a window frame is of ROWS or RANGE, and has no EXCLUDE")
    bounds: list[Literal | None] = []
    for end, open_side in (("start", "preceding"), ("end", "following")):
        bound, side = spec.args.get(end) or "CURRENT ROW", str(spec.args.get(f"{end}_side")).lower()
        if isinstance(bound, exp.Expr):
            distance = bind(bound)
            offset = _row_offset(distance) if unit == "rows" else _range_offset(distance, order)
            number = _number(offset)
            bounds.append(Literal(offset.type, -number if side == "preceding" else number))
        elif bound.upper() == "CURRENT ROW":
            bounds.append(literal(0))
        elif side == open_side:
            bounds.append(None)
        else:
            raise LevadaError(f"a window frame cannot {end} at UNBOUNDED {side.upper()}")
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
    in_days = kind.in_months or abs(_number(distance)) >= _MICROSECONDS_PER_DAY
    if key == types.TIMESTAMP and in_days and not settings().is_utc:
        raise UnsupportedError("the embedded engine has RANGE frames of days or months over timestamps only in UTC")
    return distance


def _takes_interval(key: DataType, offset: IntervalType) -> bool:
    return key.is_datetime and (key != types.DATE or offset.in_months or offset.end == "day")
