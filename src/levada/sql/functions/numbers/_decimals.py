"""Sums and products of decimals, with Spark's types. Results that need over 38 digits on the way take a slow path."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from levada.errors import UnsupportedError
from levada.sql.binding.coercion import as_decimal
from levada.sql.database import is_constant
from levada.sql.expressions import Expr, Literal
from levada.sql.forms import fail_if_ansi, let, let_all, native, stored_as, when
from levada.sql.functions.casting._numbers import BIGINT_DIGITS, DOUBLE_DIGITS, is_below, rescaled, when_short
from levada.sql.functions.numbers._integers import HUGEINT
from levada.sql.settings import settings
from levada.sql.types import BOOLEAN, MAX_PRECISION, DataType, DecimalType

_NEGATED_DIGITS = 34
LEAST_KEPT_SCALE = 6
_USUAL_PLACES = 9


def bounded(precision: int, scale: int) -> DecimalType:
    """Spark gives up digits after the point, down to six, to stay within 38."""
    if precision <= MAX_PRECISION:
        return DecimalType(precision, scale)
    return DecimalType(MAX_PRECISION, max(MAX_PRECISION - precision + scale, min(scale, LEAST_KEPT_SCALE)))


def power_of_ten(exponent: int, storage: DataType) -> Expr:
    return Literal(storage, 10**exponent)


def unscaled(value: Expr, storage: DataType = HUGEINT) -> Expr:
    """A decimal's digits as an integer."""
    own = as_decimal(value.type)
    if isinstance(value, Literal) and isinstance(value.value, Decimal):
        return Literal(storage, int(f"{value.value:.{own.scale}f}".replace(".", "")))
    if not own.scale:
        return stored_as(value, storage)
    through_double = f"CAST(CAST(CAST($0 AS DOUBLE) * 1e{own.scale} AS BIGINT) AS {storage.storage})"
    through_text = f"CAST(replace(CAST($0 AS VARCHAR), '.', '') AS {storage.storage})"
    short, long = (partial(native, each, storage) for each in (through_double, through_text))
    return when_short(value, DOUBLE_DIGITS, short, long)


def scaled(digits: Expr, result: DecimalType) -> Expr:
    """The decimal with these digits, which must fit."""
    whole = stored_as(digits, DecimalType(result.precision, 0))
    if not result.scale:
        return whole
    unit = Literal(DecimalType(result.scale, result.scale), Decimal(1).scaleb(-result.scale))
    return native(f"CAST($0 * $1 AS {result.storage})", result, whole, unit)


def or_overflow(symbol: str, left: Expr, right: Expr, attempt: Expr) -> Expr:
    failure = fail_if_ansi(left, f" {symbol} ", right, f" does not fit in {attempt.type}")
    template = "coalesce(TRY($2), CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL THEN $3 END)"
    return native(template, attempt.type, left, right, attempt, failure)


def _unless_too_long(symbol: str, operation: Callable[[Expr, Expr], Expr], left: Expr, right: Expr) -> Expr:
    """For a result that keeps every digit, DuckDB overflows just where Spark does."""
    if settings().mode == "ansi" and not (is_constant(left) and is_constant(right)):
        return operation(left, right)
    return let_all([left, right], lambda one, other: or_overflow(symbol, one, other, operation(one, other)))


def signed(left: Expr, right: Expr, magnitude: Expr, result: DecimalType) -> Expr:
    # DuckDB's sign() takes a decimal through a double, which is slow.
    template = "CAST($2 AS HUGEINT) * CASE WHEN ($0 < 0) = ($1 < 0) THEN 1 ELSE -1 END"
    return scaled(native(template, HUGEINT, left, right, magnitude), result)


def add(symbol: str, left: Expr, right: Expr) -> Expr:
    """A sum or a difference."""
    first, second = as_decimal(left.type), as_decimal(right.type)
    scale = max(first.scale, second.scale)
    precision = max(first.whole_digits, second.whole_digits) + scale + 1
    result, exact = bounded(precision, scale), DecimalType(min(precision, MAX_PRECISION), scale)

    def plain(left: Expr, right: Expr) -> Expr:
        return rescaled(native(f"CAST($0 {symbol} $1 AS {exact.storage})", exact, left, right), result)

    if precision <= MAX_PRECISION:
        return plain(left, right)
    if scale == MAX_PRECISION:
        raise UnsupportedError(f"the embedded engine cannot compute {first} {symbol} {second}")
    if result == exact and max(first.whole_digits, second.whole_digits) <= exact.whole_digits:
        return _unless_too_long(symbol, plain, left, right)

    def careful(left: Expr, right: Expr) -> Expr:
        whole = native(f"CAST(trunc($0) AS HUGEINT) {symbol} CAST(trunc($1) AS HUGEINT)", HUGEINT, left, right)
        fraction = native(f"$0 {symbol} $1", exact, *(_fraction(each, exact) for each in (left, right)))
        # Moving up to 2 from the whole part gives the fraction the sign of the total, so it rounds the same way.
        moved = "least(greatest($0, -2), 2)"
        template = (
            f"CAST($0 - {moved} AS {result.storage}) + CAST($1 + CAST({moved} AS {exact.storage}) AS {result.storage})"
        )
        is_small = native("$0 AND $1", BOOLEAN, *(is_below(each, exact.whole_digits - 1) for each in (left, right)))
        slow = or_overflow(symbol, left, right, native(template, result, whole, fraction))
        return when(is_small, plain(left, right), slow)

    return let_all([left, right], careful)


def _fraction(value: Expr, result: DecimalType) -> Expr:
    return native(f"CAST($0 - CAST(trunc($0) AS {value.type.storage}) AS {result.storage})", result, value)


def multiply(left: Expr, right: Expr) -> Expr:
    first, second = as_decimal(left.type), as_decimal(right.type)
    precision, scale = first.precision + second.precision, first.scale + second.scale
    result = bounded(precision + 1, scale)

    def plain(left: Expr, right: Expr) -> Expr:
        # DuckDB keeps a product of narrow decimals within 18 digits.
        if precision > BIGINT_DIGITS >= max(first.precision, second.precision):
            left = stored_as(left, DecimalType(BIGINT_DIGITS + 1, first.scale))
        exact = DecimalType(min(precision + 1, MAX_PRECISION), scale)
        return rescaled(native(f"CAST($0 * $1 AS {exact.storage})", exact, left, right), result)

    if precision < MAX_PRECISION:
        return plain(left, right)
    if result.scale == scale:
        return _unless_too_long("*", plain, left, right)

    def careful(left: Expr, right: Expr) -> Expr:
        product = let_all([unscaled(left), unscaled(right)], _long_product(scale - result.scale))
        slow = or_overflow("*", left, right, signed(left, right, product, result))
        room = MAX_PRECISION - 1 - scale
        if room < _USUAL_PLACES:
            return native("coalesce($0, $1)", result, _product_of_few_places(left, right, result), slow)
        # A wide decimal is slow to become a double, so its size is tried first.
        template = f"$2 AND $3 OR abs(CAST($0 AS DOUBLE) * CAST($1 AS DOUBLE)) < 1e{room}"
        is_small = native(template, BOOLEAN, left, right, is_below(left, room - room // 2), is_below(right, room // 2))
        return when(is_small, plain(left, right), slow)

    return let_all([left, right], careful)


def _product_of_few_places(left: Expr, right: Expr, result: DecimalType) -> Expr:
    """Null unless both are of a modest size and use few of their places, as money in a wide type does."""

    def shortened(value: Expr) -> Expr:
        short = DecimalType(MAX_PRECISION, min(as_decimal(value.type).scale, _USUAL_PLACES))
        return native(
            f"CAST(decimal_division($0, CAST(1 AS DECIMAL(1,0)), {short.scale}) AS {short.storage})", short, value
        )

    def product(first: Expr, second: Expr) -> Expr:
        exact = DecimalType(MAX_PRECISION, sum(as_decimal(each.type).scale for each in (first, second)))
        rounded = rescaled(native("$0 * $1", exact, first, second), result)
        return when(native("$0 = $1 AND $2 = $3", BOOLEAN, first, left, second, right), rounded)

    room = min(MAX_PRECISION - 2 * _USUAL_PLACES, result.whole_digits) - 1
    # One digit is left for a value that rounds up.
    limits = [
        min(half, as_decimal(each.type).whole_digits - 1)
        for each, half in ((left, room - room // 2), (right, room // 2))
    ]
    is_modest = native("$0 AND $1", BOOLEAN, *map(is_below, (left, right), limits))
    return when(is_modest, let_all([shortened(left), shortened(right)], product))


def _long_product(dropped: int) -> Callable[[Expr, Expr], Expr]:
    """Multiplies in halves of 19 digits, then rounds off the last `dropped` digits."""
    base = power_of_ten(19, HUGEINT)

    def with_base(template: str, *operands: Expr) -> Expr:
        return native(template.replace("BASE", f"${len(operands)}"), HUGEINT, *operands, base)

    def rounded(value: Expr, digits: int) -> Expr:
        return native(
            "($0 + $1) // $2", HUGEINT, value, Literal(HUGEINT, 10**digits // 2), power_of_ten(digits, HUGEINT)
        )

    def from_halves(a_high: Expr, a_low: Expr, b_high: Expr, b_low: Expr) -> Expr:
        def combine(first: Expr, second: Expr) -> Expr:
            high = with_base("$0 * $1 + $2 // BASE + $3 // BASE", a_high, b_high, first, second)
            if dropped > MAX_PRECISION:
                return rounded(high, dropped - MAX_PRECISION)
            low = with_base("$0 % BASE * BASE + $1 * $2 % BASE", second, a_low, b_low)
            return native(
                "$0 * $1 + $2", HUGEINT, high, power_of_ten(MAX_PRECISION - dropped, HUGEINT), rounded(low, dropped)
            )

        def carry(first: Expr) -> Expr:
            return let(with_base("$0 * $1 + $2 % BASE", a_low, b_high, first), lambda second: combine(first, second))

        return let(with_base("$0 * $1 + $2 * $1 // BASE", a_high, b_low, a_low), carry)

    return lambda *pair: let_all(
        [with_base(f"abs($0) {op} BASE", each) for each in pair for op in ("//", "%")], from_halves
    )


def negate(value: Expr) -> Expr:
    """Spark keeps 34 digits when it changes a decimal's sign, rounding half to even."""
    own = as_decimal(value.type)

    def long(each: Expr) -> Expr:
        unit = f"CAST(pow(10, length(CAST(abs($0) AS VARCHAR)) - {_NEGATED_DIGITS}) AS HUGEINT)"
        template = "-($0 // $1 + if(abs($0 % $1) + abs($0 // $1 % 2) > $1 // 2, sign($0), 0)) * $1"
        digits = let(unscaled(each), lambda all_: native(template, HUGEINT, all_, native(unit, HUGEINT, all_)))
        return when(is_below(each, _NEGATED_DIGITS - own.scale), native("-($0)", own, each), scaled(digits, own))

    return native("-($0)", own, value) if own.precision <= _NEGATED_DIGITS else let(value, long)
