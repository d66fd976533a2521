"""The names that Spark gives to expressions that have no alias."""

from __future__ import annotations

from decimal import Decimal
from functools import reduce

from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.database import constant
from levada.sql.expressions import (
    Call,
    Column,
    Expr,
    Frame,
    Lambda,
    Literal,
    Modifiers,
    SortKey,
    Subquery,
    Variable,
    Window,
    literal,
)
from levada.sql.registry import lookup

INFIX = ("+", "-", "*", "/", "%", "div", "&", "|", "^", "=", "<", "<=", ">", ">=", "<=>", "and", "or")
_RANKED_BY_ROWS = ("row_number", "rank", "dense_rank", "percent_rank", "ntile")


def field_name(value: Expr) -> str | None:
    """The field's name, if `value` picks one from a struct."""
    match value:
        case Call(name=".", arguments=(_, Literal(value=str(name)))):
            return name
    return None


def generated_name(value: Expr) -> str:
    inner = value
    while isinstance(inner, Call) and inner.name in ("cast", "try_cast"):
        inner = inner.arguments[0]
    return inner.name if isinstance(inner, Column) else _label(value)


def _label(value: Expr) -> str:
    match value:
        case Column():
            return value.name
        case Literal():
            return _literal_label(value)
        case Variable():
            return "namedlambdavariable()"
        case Lambda():
            return f"lambdafunction({', '.join(map(_label, (value.body, *value.parameters)))})"
        case Call():
            return _call_label(value, [_label(each) for each in value.arguments]) + _clauses_label(value)
        case Subquery(kind="in"):
            return f"({', '.join(map(_label, value.operands))} IN (listquery({_listed(value.outer_columns)})))"
        case Subquery():
            return f"{'exists' if value.kind == 'exists' else 'scalarsubquery'}({_listed(value.outer_columns)})"
    raise AssertionError(value)


def _listed(values: tuple[Expr, ...]) -> str:
    return ", ".join(map(_label, values))


def _literal_label(value: Literal) -> str:
    match value.value:
        case None:
            return "NULL"
        case bool(flag):
            return str(flag).lower()
        case bytes(data):
            return f"X'{data.hex().upper()}'"
        case Decimal() as number:
            return format(number, "f")
    if value.type == types.STRING or value.type.is_integral:
        return str(value.value)
    text = str(constant(cast(value, types.STRING)))
    return f"{str(value.type).upper()} '{text}'" if value.type.is_datetime else text


def _call_label(value: Call, names: list[str]) -> str:
    if value.modifiers and value.modifiers.distinct:
        names[0] = f"DISTINCT {names[0]}"
    if label := lookup(value.name).label:
        return label(value, names)
    if value.name in INFIX and len(names) > 1:
        symbol = value.name.upper() if value.name in ("and", "or") else value.name
        return reduce(lambda left, right: f"({left} {symbol} {right})", names)
    return f"{value.name}({', '.join(names)})"


def _clauses_label(value: Call) -> str:
    given = value.modifiers or Modifiers()
    text = f" WITHIN GROUP (ORDER BY {_within_group(value.name, given.order)})" if given.order else ""
    text += f" FILTER (WHERE {_label(given.filter)})" if given.filter else ""
    return text + (f" OVER ({_window_label(value, given.window)})" if given.window else "")


def _within_group(name: str, keys: tuple[SortKey, ...]) -> str:
    if name in ("listagg", "string_agg"):
        return _order_label(keys)
    # Spark's name for a mode states the opposite direction.
    return _label(keys[0].value) + " DESC" * (keys[0].descending != (name == "mode"))


def _order_label(keys: tuple[SortKey, ...]) -> str:
    return ", ".join(
        f"{_label(key.value)} {'DESC' if key.descending else 'ASC'} NULLS {'FIRST' if key.nulls_first else 'LAST'}"
        for key in keys
    )


def _window_label(value: Call, window: Window) -> str:
    partition = f"PARTITION BY {_listed(window.partition)} " if window.partition else ""
    order = f"ORDER BY {_order_label(window.order)} " if window.order else ""
    if value.name in ("lag", "lead"):
        distance = int(constant((*value.arguments, literal(1))[1]))
        bound = f"{-distance if value.name == 'lag' else distance} FOLLOWING"
        return f"{partition}{order}ROWS BETWEEN {bound} AND {bound}"
    by_range = order and value.name not in _RANKED_BY_ROWS
    frame = window.frame or Frame("range" if by_range else "rows", None, literal(0) if order else None)
    start, end = _bound_label(frame.start, "PRECEDING"), _bound_label(frame.end, "FOLLOWING")
    return f"{partition}{order}{frame.unit.upper()} BETWEEN {start} AND {end}"


def _bound_label(offset: Expr | None, open_side: str) -> str:
    if offset is None:
        return f"UNBOUNDED {open_side}"
    distance = constant(offset)
    side = "PRECEDING" if distance < 0 else "FOLLOWING"
    return f"{_label(Literal(offset.type, abs(distance)))} {side}" if distance else "CURRENT ROW"
