"""CAST, TRY_CAST and the functions named after types. The target type arrives as a null of that type."""

from __future__ import annotations

import re
from decimal import Decimal

from levada.sql import types
from levada.sql.expressions import Call, Expr, Literal
from levada.sql.forms import fail, fail_if_ansi, let, native, stored_as
from levada.sql.functions.casting._nested import nested_cast
from levada.sql.functions.casting._number_text import read_text, spell
from levada.sql.functions.casting._numbers import number_cast
from levada.sql.functions.casting._temporal import temporal_cast
from levada.sql.functions.numbers._integers import BITS, bounds, unsigned
from levada.sql.registry import ArgumentError, function
from levada.sql.settings import settings, trying
from levada.sql.types import BINARY, BOOLEAN, DOUBLE, STRING, DataType, DecimalType


def _label(call: Call, names: list[str]) -> str:
    return f"{call.name.upper()}({names[0]} AS {str(call.type).upper()})"


@function("cast", label=_label)
def cast(value: Expr, target: Expr) -> Expr:
    source, to = value.type, target.type
    if source == to:
        return value
    if source == types.NULL:
        return Literal(to, None) if isinstance(value, Literal) else stored_as(value, to)
    if source.is_nested:
        return nested_cast(value, to)
    if to.is_nested or to == types.NULL:
        raise ArgumentError(f"{source} cannot be cast to {to}")
    if source.is_temporal or to.is_temporal:
        return temporal_cast(value, to)
    if BINARY in (source, to):
        return _binary_cast(value, to)
    return (_folded(value, to) if isinstance(value, Literal) else None) or _simple_cast(value, to)


@function("try_cast", label=_label)
def try_cast(value: Expr, target: Expr) -> Expr:
    with trying():
        return cast(value, target)


def _simple_cast(value: Expr, to: DataType) -> Expr:
    if to == STRING:
        return spell(value)
    if value.type == STRING:
        return let(value, lambda text: _from_text(text, to))
    if to == BOOLEAN:
        return native("$0 <> 0", BOOLEAN, value)
    return number_cast(stored_as(value, types.TINYINT) if value.type == BOOLEAN else value, to)


def _from_text(text: Expr, to: DataType) -> Expr:
    if settings().mode != "ansi":
        return read_text(text, to)
    failure = fail_if_ansi("cannot read '", text, f"' as {to}")
    return native("coalesce($1, CASE WHEN $0 IS NOT NULL THEN $2 END)", to, text, read_text(text, to), failure)


def _binary_cast(value: Expr, to: DataType) -> Expr:
    if value.type == STRING:
        return native("encode($0)", BINARY, value)
    if to == STRING:
        failure = fail("only Spark can hold bytes that are not UTF-8 as text: ", native("hex($0)", STRING, value))
        template = "coalesce(TRY(decode($0)), CASE WHEN $0 IS NOT NULL THEN $1 END)"
        return native(template, STRING, value, failure)
    if value.type.is_integral and settings().mode == "legacy":
        return native(f"unhex(lpad(hex($0), {BITS[value.type] // 4}, '0'))", BINARY, unsigned(value, value.type))
    raise ArgumentError(f"{value.type} cannot be cast to {to}")


def _folded(constant: Literal, to: DataType) -> Literal | None:
    """The cast of a constant, where it loses nothing and so is the same in every mode."""
    value = constant.value
    if value is None:
        return Literal(to, None)
    if to == STRING:
        return Literal(to, str(value).lower()) if isinstance(value, int) else None
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,38}" + ("" if to.is_integral else r"(\.[0-9]+)?"), value):
        value = Decimal(value)
    if not isinstance(value, int | Decimal):
        return None
    if to == DOUBLE:
        return Literal(to, float(value))
    if to.is_integral and value == int(value) and bounds(to)[0] <= value <= bounds(to)[1]:
        return Literal(to, int(value))
    if isinstance(to, DecimalType) and to.holds(value):
        return Literal(to, Decimal(f"{Decimal(value or 0):.{to.scale}f}"))
    return None


def _named_after(name: str, target: DataType) -> None:
    @function(name, label=lambda call, names: names[0])
    def convert(value: Expr) -> Expr:
        return cast(value, Literal(target, None))


for _target in (*types.INTEGRALS, types.FLOAT, DOUBLE, BOOLEAN, STRING, BINARY, types.DATE, types.TIMESTAMP):
    _named_after(str(_target), _target)
_named_after("decimal", DecimalType(10, 0))
