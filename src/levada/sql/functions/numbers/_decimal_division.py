"""Quotients and remainders of decimals, with Spark's types."""

from __future__ import annotations

from collections.abc import Callable

from levada.sql import types
from levada.sql.binding.coercion import as_decimal
from levada.sql.expressions import Expr, Literal
from levada.sql.forms import fail, lambda_of, let_all, native, references, stored_as, when, when_all
from levada.sql.functions.casting._numbers import BIGINT_DIGITS, DOUBLE_DIGITS, is_below, number_cast, wide_quotient
from levada.sql.functions.numbers._decimals import (
    LEAST_KEPT_SCALE,
    bounded,
    or_overflow,
    power_of_ten,
    scaled,
    signed,
    unscaled,
)
from levada.sql.types import BIGINT, BOOLEAN, MAX_PRECISION, DecimalType

_UNSIGNED = types.internal("UHUGEINT")
_DIVISION = types.internal("STRUCT(q UHUGEINT, r UHUGEINT)")
_QUOTIENT_DIGITS = 39
_LEAST_USEFUL_DIGITS = 3


def _magnitude(value: Expr) -> Expr:
    return native("CAST(abs($0) AS UHUGEINT)", _UNSIGNED, unscaled(value))


def divide(left: Expr, right: Expr) -> Expr:
    """The quotient, rounded half up. The divisor is not zero."""
    first, second = as_decimal(left.type), as_decimal(right.type)
    scale = max(LEAST_KEPT_SCALE, first.scale + second.precision + 1)
    result = bounded(first.whole_digits + second.scale + scale, scale)
    shift = result.scale - first.scale + second.scale

    def tiers(left: Expr, right: Expr) -> Expr:
        quotient = let_all([_magnitude(left), _magnitude(right)], lambda a, b: _long_quotient(a, b, shift))
        slow = or_overflow("/", left, right, signed(left, right, quotient, result))
        return short_quotient(left, right, result, wide_quotient(left, right, result, slow))

    return let_all([left, right], tiers)


def short_quotient(
    left: Expr, right: Expr, result: DecimalType, otherwise: Expr, divisor_digits: int = DOUBLE_DIGITS
) -> Expr:
    """The quotient, rounded half up, where 64 bits are enough and the scaled divisor has at most so many digits."""
    first, second = as_decimal(left.type), as_decimal(right.type)
    shift = result.scale - first.scale + second.scale
    up, down = max(shift, 0), max(-shift, 0)
    sizes = min(DOUBLE_DIGITS, BIGINT_DIGITS - up), min(DOUBLE_DIGITS, divisor_digits) - down
    if sizes[0] - first.scale < _LEAST_USEFUL_DIGITS or sizes[1] <= second.scale or result.scale >= BIGINT_DIGITS:
        return otherwise

    def digits(value: Expr, zeros: int) -> Expr:
        own = as_decimal(value.type)
        narrow = value if own.precision <= DOUBLE_DIGITS else stored_as(value, DecimalType(DOUBLE_DIGITS, own.scale))
        return native("$0 * $1", BIGINT, unscaled(narrow, BIGINT), power_of_ten(zeros, BIGINT))

    quotient = native("($0 + sign($0) * (abs($1) // 2)) // $1", BIGINT, digits(left, up), digits(right, down))
    tests = is_below(left, sizes[0] - first.scale), is_below(right, sizes[1] - second.scale)
    return when_all(tests, number_cast(scaled(quotient, DecimalType(BIGINT_DIGITS, result.scale)), result), otherwise)


def _long_quotient(dividend: Expr, divisor: Expr, shift: int) -> Expr:
    """Long division, a digit at a time. Ten times a remainder may not fit, so it is taken as 2 * (3 + 2)."""
    two, three, five, ten = (Literal(_UNSIGNED, each) for each in (2, 3, 5, 10))

    def step(state: Expr, _: Expr) -> Expr:
        doubled = native("($0).r * $2 % $1", _UNSIGNED, state, divisor, two)
        template = (
            "{'q': ($0).q * $6 + ($0).r * $3 // $1 * $5 + $2 * $4 // $1 + ($2 * $4 % $1 + $2 * $3) // $1,"
            " 'r': ($2 * $4 % $1 + $2 * $3) % $1}"
        )
        return native(template, _DIVISION, state, divisor, doubled, two, three, five, ten)

    start = native("{'q': $0 // $1, 'r': $0 % $1}", _DIVISION, dividend, divisor)
    steps = lambda_of(step, _DIVISION, _DIVISION)
    last = native(f"list_reduce(repeat([$0], {shift + 1}), $1)", _DIVISION, start, steps)
    return native("($0).q + CAST(($0).r >= $1 - ($0).r AS UHUGEINT)", _UNSIGNED, last, divisor)


def aligned(left: Expr, right: Expr) -> list[Expr]:
    """Both operands as one decimal type, with no digit lost."""
    first, second = as_decimal(left.type), as_decimal(right.type)
    scale, whole_digits = max(first.scale, second.scale), max(first.whole_digits, second.whole_digits)
    common = DecimalType(min(whole_digits + scale, MAX_PRECISION), scale)

    def align(value: Expr) -> Expr:
        if as_decimal(value.type).whole_digits <= common.whole_digits:
            return stored_as(value, common)
        failure = fail("only Spark can divide with a number as long as ", value)
        return when(native("NOT $0", BOOLEAN, is_below(value, common.whole_digits)), failure, stored_as(value, common))

    return [align(left), align(right)]


def remainder(left: Expr, right: Expr, compute: Callable[[Expr, Expr], Expr], keeps_sign: bool) -> Expr:
    first, second = as_decimal(left.type), as_decimal(right.type)
    scale = max(first.scale, second.scale)
    result = DecimalType(min(first.whole_digits, second.whole_digits) + scale, scale)
    room = MAX_PRECISION - scale
    usual = number_cast(compute(*aligned(left, right)), result)
    if first.whole_digits > room:
        reduced = number_cast(compute(*aligned(_reduced(left, right), right)), result)
        return when(native("NOT $0", BOOLEAN, is_below(left, room)), reduced, usual)
    if second.whole_digits > room:
        is_all_left = native(
            "NOT $0 AND ($1 OR $2 >= 0 OR $2 IS NULL)", BOOLEAN, is_below(right, room), keeps_sign, left
        )
        return when(is_all_left, stored_as(left, result), usual)
    return usual


def _reduced(left: Expr, right: Expr) -> Expr:
    """The remainder of a dividend that is too long for the divisor's scale, brought there a digit at a time."""
    own = as_decimal(right.type)
    steps = own.scale - as_decimal(left.type).scale

    failure = fail("the quotient of ", left, " and ", right, f" has over {_QUOTIENT_DIGITS} digits")

    def under(digits: Expr, modulus: Expr) -> Expr:
        # Ten times a remainder may not fit in 128 bits, but twice does. Spark allows a longer quotient only zeros.
        tenfold = "(($0 + $0) % $1 * 2::UHUGEINT % $1 + $0) % $1 * 2::UHUGEINT % $1"
        form = f"CASE WHEN $2 // $3 >= $1 AND $0 > ($1 - 1::UHUGEINT) // 10::UHUGEINT THEN $4 ELSE {tenfold} END"
        step = lambda_of(
            lambda rest, limit: native(form, _UNSIGNED, rest, modulus, digits, limit, failure), _UNSIGNED, _UNSIGNED
        )
        limits = [power_of_ten(_QUOTIENT_DIGITS - at, _UNSIGNED) for at in range(1, steps + 1)]
        template = f"list_reduce([$0 % $1, {references(steps, start=3)}], $2)"
        return native(template, _UNSIGNED, digits, modulus, step, *limits)

    return signed(left, Literal(types.INT, 1), let_all([_magnitude(left), _magnitude(right)], under), own)
