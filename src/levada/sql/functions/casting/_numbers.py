"""Casts from one kind of number to another."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from levada.sql.binding.coercion import as_decimal
from levada.sql.expressions import Expr, Literal
from levada.sql.forms import fail_if_ansi, let, native, stored_as, when, when_all
from levada.sql.functions.casting._number_text import scientific_as, shortest_digits
from levada.sql.functions.numbers._integers import BITS, HUGEINT, bounds, wrapped
from levada.sql.settings import settings
from levada.sql.types import BIGINT, BOOLEAN, DOUBLE, FLOAT, INT, MAX_PRECISION, STRING, DataType, DecimalType

BIGINT_DIGITS = 18
DOUBLE_DIGITS = 15
_ONE = Literal(DecimalType(1, 0), Decimal(1))


def number_cast(value: Expr, target: DataType) -> Expr:
    source = value.type
    if source == target:
        return value
    if target.is_floating:
        return _to_floating(value, target)
    if isinstance(target, DecimalType):
        return _floating_to_decimal(value, target) if source.is_floating else _to_decimal(value, target)
    if source.is_floating:
        return let(stored_as(value, DOUBLE), lambda double: _floating_to_integer(double, target))
    if isinstance(source, DecimalType):
        whole = BIGINT if source.whole_digits <= BIGINT_DIGITS else HUGEINT
        value = native(f"CAST(trunc($0) AS {whole.storage})", whole, value)
    elif BITS[source] < BITS[target]:
        return stored_as(value, target)
    return narrowed(value, target)


def narrowed(value: Expr, target: DataType) -> Expr:
    """An integer as a narrower one, which overflows as the mode says."""
    if value.type == target:
        return value
    return wrapped(value, target) if settings().mode == "legacy" else _if_it_fits(value, target)


def _too_large(value: Expr, target: DataType) -> Expr:
    return fail_if_ansi(value, f" does not fit in {target}")


def _if_it_fits(value: Expr, target: DataType) -> Expr:
    if settings().mode != "ansi":
        return native(f"TRY_CAST($0 AS {target.storage})", target, value)
    template = f"coalesce(TRY_CAST($0 AS {target.storage}), CASE WHEN $0 IS NOT NULL THEN $1 END)"
    return let(value, lambda given: native(template, target, given, _too_large(given, target)))


def _to_floating(value: Expr, target: DataType) -> Expr:
    source = value.type
    if source == DOUBLE:
        return native("coalesce(TRY_CAST($0 AS FLOAT), CAST($0 * CAST('inf' AS DOUBLE) AS FLOAT))", FLOAT, value)
    if not isinstance(source, DecimalType):
        return stored_as(value, target)

    # DuckDB rounds twice when the digits do not fit the target; its reader of text rounds once.
    def through_text(long: Expr) -> Expr:
        return stored_as(stored_as(long, STRING), target)

    if target == FLOAT:
        return through_text(value)
    return when_short(value, DOUBLE_DIGITS, lambda short: stored_as(short, DOUBLE), through_text)


def _to_decimal(value: Expr, target: DecimalType) -> Expr:
    source = as_decimal(value.type)
    if source.whole_digits + (source.scale > target.scale) <= target.whole_digits:
        return rescaled(value, target)
    if source.scale > target.scale:
        value = rescaled(value, DecimalType(source.whole_digits + 1 + target.scale, target.scale))
    return _if_it_fits(value, target)


def rescaled(value: Expr, target: DecimalType) -> Expr:
    """An exact number, rounded half up, as a decimal that it must fit."""
    if as_decimal(value.type).scale <= target.scale:
        return stored_as(value, target)
    # DuckDB's round is faster than the rounding in its cast.
    rounded = partial(native, f"CAST(round($0, {target.scale}) AS {target.storage})", target)
    return when_short(
        value, BIGINT_DIGITS, rounded, lambda long: let(long, lambda it: wide_quotient(it, _ONE, target, rounded(it)))
    )


def wide_quotient(left: Expr, right: Expr, result: DecimalType, otherwise: Expr) -> Expr:
    """Rounded half up, by DuckDB's quickest division of 128 bits, where the operands leave room for that.

    It rounds half to even, so the dividend grows by too little to matter anywhere but at a tie.
    """
    divisor = as_decimal(right.type)
    fine = DecimalType(MAX_PRECISION, max(as_decimal(left.type).scale, result.scale + divisor.scale) + 1)
    room = fine.whole_digits - 1  # One digit is left for a value that rounds up.
    if room < 1:
        return otherwise
    nudge = Literal(fine, Decimal(1).scaleb(-fine.scale))
    template = f"CAST(decimal_division($0 + if($1 < 0, -$2, $2), $3, {result.scale}) AS {result.storage})"
    tests = is_below(left, room), is_below(right, MAX_PRECISION - 2 - divisor.scale)
    return when_all(tests, native(template, result, stored_as(left, fine), left, nudge, right), otherwise)


def is_below(value: Expr, digits: int) -> Expr:
    """Whether the value has at most this many digits before the point."""
    own = as_decimal(value.type)
    if isinstance(value, Literal) and isinstance(value.value, Decimal):
        return Literal(BOOLEAN, value.value.copy_abs() < Decimal(1).scaleb(digits))
    if own.whole_digits <= digits or own.scale + digits < 0:
        return Literal(BOOLEAN, own.whole_digits <= digits)
    return native("abs($0) < $1", BOOLEAN, value, Literal(own, Decimal(1).scaleb(digits)))


def when_short(value: Expr, digits: int, short: Callable[[Expr], Expr], long: Callable[[Expr], Expr]) -> Expr:
    """`short` of a decimal narrowed to this many digits if it has no more, and otherwise `long` of it.

    Most values are far shorter than their type allows, and DuckDB divides 128-bit numbers slowly.
    """
    own = as_decimal(value.type)
    if own.precision <= digits:
        return short(value)
    if own.scale > digits:
        return long(value)
    narrow = DecimalType(digits, own.scale)
    return let(
        value,
        lambda each: when(is_below(each, narrow.whole_digits), short(stored_as(each, narrow)), long(each)),
    )


def _floating_to_decimal(value: Expr, target: DecimalType) -> Expr:
    """Spark rounds the digits that it would print, which matters only near a tie or beyond 15 digits."""

    def convert(double: Expr) -> Expr:
        scaled = native(f"$0 * 1e{target.scale}", DOUBLE, double)
        is_clear = native("abs($0 - round($0)) < 0.5e0 - abs($0) * 1e-15", DOUBLE, scaled)
        template = (
            f"CASE WHEN isfinite($0) THEN coalesce(CASE WHEN $1 THEN TRY_CAST($0 AS {target.storage})"
            " ELSE $2 END, $3) END"
        )
        printed = scientific_as(shortest_digits(double), target)
        return native(template, target, double, is_clear, printed, _too_large(double, target))

    return let(stored_as(value, DOUBLE), convert)


def saturated(whole: Expr, target: DataType) -> Expr:
    """A double with no fraction as an int or bigint, as Java converts it: NaN is 0, and the ends of the range hold."""
    low, high = bounds(target)
    template = (
        f"CASE WHEN abs($0) < {high}e0 THEN CAST($0 AS {target.storage})"
        " WHEN isnan($0) THEN 0 WHEN $0 > 0 THEN $2 WHEN $0 < 0 THEN $1 END"
    )
    return native(template, target, whole, Literal(target, low), Literal(target, high))


def _floating_to_integer(double: Expr, target: DataType) -> Expr:
    whole = native("trunc($0)", DOUBLE, double)
    if settings().mode == "legacy":
        return narrowed(saturated(whole, BIGINT if target == BIGINT else INT), target)
    low, high = bounds(target)
    # The largest bigint is not a double; the double just above it passes Spark's check.
    template = (
        f"CASE WHEN $0 >= {low}e0 AND $0 < {high}e0 THEN CAST($0 AS {target.storage})"
        f" WHEN $0 = {high}e0 THEN $1 WHEN $0 IS NOT NULL THEN $2 END"
    )
    return native(template, target, whole, Literal(target, high), _too_large(double, target))
