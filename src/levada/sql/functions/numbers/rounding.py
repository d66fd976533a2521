"""Rounding to a number of places."""

from __future__ import annotations

from levada.errors import UnsupportedError
from levada.sql.binding.coercion import as_decimal, cast, expect, expect_number
from levada.sql.database import constant, is_constant
from levada.sql.expressions import Call, Expr, Literal, literal
from levada.sql.forms import let, native, stored_as
from levada.sql.functions.casting._number_text import shortest_digits
from levada.sql.functions.casting._numbers import narrowed, number_cast, rescaled
from levada.sql.functions.numbers._decimals import scaled, unscaled
from levada.sql.functions.numbers._integers import HUGEINT
from levada.sql.registry import ArgumentError, function, with_defaults
from levada.sql.settings import settings
from levada.sql.types import BIGINT, DOUBLE, FLOAT, INT, MAX_PRECISION, STRING, DataType, DecimalType

# What each function adds to a truncated quotient, given the remainder and half of the divisor.
_CARRIES = {
    "round": "if(abs({rest}) >= {half}, sign({rest}), 0)",
    "bround": "if(abs({rest}) + abs({quotient} % 2) > {half}, sign({rest}), 0)",
    "ceil": "if({rest} > 0, 1, 0)",
    "floor": "if({rest} < 0, -1, 0)",
}
_FLOATING_AS_DECIMAL: dict[DataType, DataType] = {FLOAT: DecimalType(14, 7), DOUBLE: DecimalType(30, 15)}
_EXACT_POWERS = 22
"""The largest power of ten that is a double."""


def _places(argument: Expr) -> int | None:
    if not is_constant(argument):
        raise ArgumentError("the number of places must be a constant")
    places: int | None = constant(expect(argument, INT))
    return places


def _rounded_digits(name: str, value: Expr, places: int) -> Expr:
    """The digits of a rounded decimal or integer, to `places` or to the units, whichever is finer."""
    own = as_decimal(value.type)
    dropped = own.scale - places
    if dropped > MAX_PRECISION:
        raise UnsupportedError(f"the embedded engine cannot {name} {value.type} to {places} places")
    storage = BIGINT if max(own.precision, dropped) < 18 else HUGEINT
    carry = _CARRIES[name].format(rest="$0 % $1", quotient="$0 // $1", half="$2")
    constants = (Literal(storage, each) for each in (10**dropped, 10**dropped // 2, 10 ** max(-places, 0)))
    return native(f"($0 // $1 + {carry}) * $3", storage, unscaled(value, storage), *constants)


def _round_decimal(name: str, value: Expr, places: int | None) -> Expr:
    own = as_decimal(value.type)
    scale = min(max(places or 0, 0), own.scale)
    result = DecimalType(min(max(own.whole_digits + scale, -(places or 0)) + 1, MAX_PRECISION), scale)
    if places is None:
        return Literal(result, None)
    if places >= own.scale or (name == "round" and places >= 0):
        return rescaled(value, result)
    if name == "bround" and places >= 0:
        return stored_as(native(f"round_even($0, {places})", own, value), result)
    if name in ("ceil", "floor") and places == 0:
        return stored_as(native(f"{name}($0)", own, value), result)
    return scaled(_rounded_digits(name, value, places), result)


def _round_double(name: str, value: Expr, places: int) -> Expr:
    """Spark rounds the digits that it would print, so the double nearest to a tie counts as that tie."""
    if abs(places) > _EXACT_POWERS:
        raise UnsupportedError(f"the embedded engine cannot {name} a double to {places} places")
    grow, shrink = (f"{symbol} 1e{abs(places)}" for symbol in ("*/" if places >= 0 else "/*"))
    tie = f"($1 + 0.5e0) {shrink}"
    goes_up = f"abs($0) >= {tie}" if name == "round" else f"abs($0) > {tie} OR abs($0) = {tie} AND $1 % 2 = 1"
    # From 15 digits on, two ties can share a double. Beyond 17 there is no digit to drop.
    digits = stored_as(shortest_digits(value), DecimalType(MAX_PRECISION, max(places + 3, 0)))
    through_text = stored_as(stored_as(_round_decimal(name, digits, places), STRING), DOUBLE)
    template = (
        f"CASE WHEN $1 < 1e14 THEN sign($0) * ($1 + CAST({goes_up} AS DOUBLE)) {shrink} + 0e0"
        " WHEN $1 < 1e17 THEN $2 ELSE $0 END"
    )
    return native(template, DOUBLE, value, native(f"floor(abs($0) {grow})", DOUBLE, value), through_text)


def _to_nearest(name: str) -> None:
    @function(name, label=with_defaults("0", after=1))
    def define(value: Expr, scale: Expr | None = None) -> Expr:
        value, places = expect_number(value), _places(scale or literal(0))
        if isinstance(value.type, DecimalType):
            return _round_decimal(name, value, places)
        if places is None:
            return Literal(value.type, None)
        if value.type.is_integral:
            return value if places >= 0 else narrowed(_rounded_digits(name, value, places), value.type)
        return number_cast(let(stored_as(value, DOUBLE), lambda each: _round_double(name, each, places)), value.type)


def _towards(name: str, *aliases: str) -> None:
    def label(call: Call, names: list[str]) -> str:
        shown = call.name.upper() if len(names) == 1 and call.name == name else call.name
        return f"{shown}({', '.join(names)})"

    @function(name, *aliases, label=label)
    def define(value: Expr, scale: Expr | None = None) -> Expr:
        if scale is not None:
            if scale.type != INT or (places := _places(scale)) is None:
                raise ArgumentError("the number of places must be an int")
            return _round_decimal(name, to_decimal(value), places)
        if isinstance(value.type, DecimalType):
            return _round_decimal(name, value, 0) if value.type.scale else value
        if value.type.is_integral:
            return stored_as(value, BIGINT)
        whole = native(f"{name}($0)", DOUBLE, expect(value, DOUBLE))
        # In ANSI mode DuckDB's cast fails just where Spark does.
        exact = native("CAST(if(isnan($0), 0, $0) AS BIGINT)", BIGINT, whole)
        return exact if settings().ansi else number_cast(whole, BIGINT)


def to_decimal(value: Expr) -> Expr:
    """For a parameter that takes any decimal."""
    if value.type.is_exact:
        return cast(value, as_decimal(value.type))
    return expect(value, _FLOATING_AS_DECIMAL.get(value.type, DecimalType(MAX_PRECISION, 18)))


_to_nearest("round")
_to_nearest("bround")
_towards("ceil", "ceiling")
_towards("floor")


@function("rint")
def rint(value: Expr) -> Expr:
    template = "CASE WHEN abs($0 - trunc($0)) = 0.5e0 THEN 2 * round($0 / 2) ELSE round($0) END"
    return native(template, DOUBLE, expect(value, DOUBLE))
