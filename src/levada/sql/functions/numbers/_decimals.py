"""Exact decimal arithmetic with Spark's result types. Results that need over 38 digits on the way take a slow path."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial

from levada.errors import UnsupportedError
from levada.sql import types
from levada.sql.binding.coercion import as_decimal
from levada.sql.database import is_constant
from levada.sql.expressions import TRUE, Expr, Literal
from levada.sql.forms import fail, fail_if_ansi, lambda_of, let, let_all, native, references, stored_as, when
from levada.sql.functions.casting._numbers import BIGINT_DIGITS, DOUBLE_DIGITS, number_cast, rescaled, when_short
from levada.sql.functions.numbers._integers import HUGEINT
from levada.sql.settings import settings
from levada.sql.types import BIGINT, BOOLEAN, MAX_PRECISION, DataType, DecimalType

_UNSIGNED = types.internal("UHUGEINT")
_DIVISION = types.internal("STRUCT(q UHUGEINT, r UHUGEINT)")
_NEGATED_DIGITS = 34
_QUOTIENT_DIGITS = 39
_LEAST_KEPT_SCALE = 6
_USUAL_PLACES = 9
_LEAST_USEFUL_DIGITS = 3


def bounded(precision: int, scale: int) -> DecimalType:
    """Spark gives up digits after the point, down to six, to stay within 38."""
    if precision <= MAX_PRECISION:
        return DecimalType(precision, scale)
    return DecimalType(MAX_PRECISION, max(MAX_PRECISION - precision + scale, min(scale, _LEAST_KEPT_SCALE)))


def _power(exponent: int, storage: DataType) -> Expr:
    return Literal(storage, 10**exponent)


def _below(value: Expr, digits: int) -> Expr:
    """Whether the value has at most this many digits before the point."""
    own = as_decimal(value.type)
    if isinstance(value, Literal) and isinstance(value.value, Decimal):
        return Literal(BOOLEAN, value.value.copy_abs() < Decimal(1).scaleb(digits))
    if own.whole_digits <= digits or own.scale + digits < 0:
        return Literal(BOOLEAN, own.whole_digits <= digits)
    return native("abs($0) < $1", BOOLEAN, value, Literal(own, Decimal(1).scaleb(digits)))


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


def _or_overflow(symbol: str, left: Expr, right: Expr, attempt: Expr) -> Expr:
    failure = fail_if_ansi(left, f" {symbol} ", right, f" does not fit in {attempt.type}")
    template = "coalesce(TRY($2), CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL THEN $3 END)"
    return native(template, attempt.type, left, right, attempt, failure)


def _unless_too_long(symbol: str, operation: Callable[[Expr, Expr], Expr], left: Expr, right: Expr) -> Expr:
    """For a result that keeps every digit, DuckDB overflows just where Spark does."""
    if settings().mode == "ansi" and not (is_constant(left) and is_constant(right)):
        return operation(left, right)
    return let_all([left, right], lambda *pair: _or_overflow(symbol, *pair, operation(*pair)))


def _signed(left: Expr, right: Expr, magnitude: Expr, result: DecimalType) -> Expr:
    # DuckDB's sign() takes a decimal through a double, which is slow.
    template = "CAST($2 AS HUGEINT) * CASE WHEN ($0 < 0) = ($1 < 0) THEN 1 ELSE -1 END"
    return scaled(native(template, HUGEINT, left, right, magnitude), result)


def _magnitude(value: Expr) -> Expr:
    return native("CAST(abs($0) AS UHUGEINT)", _UNSIGNED, unscaled(value))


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
        is_small = native("$0 AND $1", BOOLEAN, *(_below(each, exact.whole_digits - 1) for each in (left, right)))
        slow = _or_overflow(symbol, left, right, native(template, result, whole, fraction))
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
        slow = _or_overflow("*", left, right, _signed(left, right, product, result))
        room = MAX_PRECISION - 1 - scale
        if room < _USUAL_PLACES:
            return native("coalesce($0, $1)", result, _product_of_few_places(left, right, result), slow)
        # A wide decimal is slow to become a double, so its size is tried first.
        template = f"$2 AND $3 OR abs(CAST($0 AS DOUBLE) * CAST($1 AS DOUBLE)) < 1e{room}"
        is_small = native(template, BOOLEAN, left, right, _below(left, room - room // 2), _below(right, room // 2))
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
    is_modest = native("$0 AND $1", BOOLEAN, *map(_below, (left, right), limits))
    return when(is_modest, let_all([shortened(left), shortened(right)], product))


def _long_product(dropped: int) -> Callable[[Expr, Expr], Expr]:
    """Multiplies in halves of 19 digits, then rounds off the last `dropped` digits."""
    base = _power(19, HUGEINT)

    def with_base(template: str, *operands: Expr) -> Expr:
        return native(template.replace("BASE", f"${len(operands)}"), HUGEINT, *operands, base)

    def rounded(value: Expr, digits: int) -> Expr:
        return native("($0 + $1) // $2", HUGEINT, value, Literal(HUGEINT, 10**digits // 2), _power(digits, HUGEINT))

    def from_halves(a_high: Expr, a_low: Expr, b_high: Expr, b_low: Expr) -> Expr:
        def combine(first: Expr, second: Expr) -> Expr:
            high = with_base("$0 * $1 + $2 // BASE + $3 // BASE", a_high, b_high, first, second)
            if dropped > MAX_PRECISION:
                return rounded(high, dropped - MAX_PRECISION)
            low = with_base("$0 % BASE * BASE + $1 * $2 % BASE", second, a_low, b_low)
            return native(
                "$0 * $1 + $2", HUGEINT, high, _power(MAX_PRECISION - dropped, HUGEINT), rounded(low, dropped)
            )

        def carry(first: Expr) -> Expr:
            return let(with_base("$0 * $1 + $2 % BASE", a_low, b_high, first), lambda second: combine(first, second))

        return let(with_base("$0 * $1 + $2 * $1 // BASE", a_high, b_low, a_low), carry)

    return lambda *pair: let_all(
        [with_base(f"abs($0) {op} BASE", each) for each in pair for op in ("//", "%")], from_halves
    )


def divide(left: Expr, right: Expr) -> Expr:
    """The quotient, rounded half up. The divisor is not zero."""
    first, second = as_decimal(left.type), as_decimal(right.type)
    scale = max(_LEAST_KEPT_SCALE, first.scale + second.precision + 1)
    result = bounded(first.whole_digits + second.scale + scale, scale)
    shift = result.scale - first.scale + second.scale

    def tiers(left: Expr, right: Expr) -> Expr:
        quotient = let_all([_magnitude(left), _magnitude(right)], lambda a, b: _long_quotient(a, b, shift))
        slow = _or_overflow("/", left, right, _signed(left, right, quotient, result))
        return short_quotient(left, right, result, _wide_quotient(left, right, result, slow))

    return let_all([left, right], tiers)


def _where(tests: Sequence[Expr], then: Expr, otherwise: Expr) -> Expr:
    open_tests = [each for each in tests if each != TRUE]
    return (
        when(native(references(len(open_tests), " AND "), BOOLEAN, *open_tests), then, otherwise)
        if open_tests
        else then
    )


def short_quotient(
    left: Expr, right: Expr, result: DecimalType, otherwise: Expr, divisor_digits: int = DOUBLE_DIGITS
) -> Expr:
    """The quotient rounded half up, where 64 bits are enough. The divisor, in the quotient's units, is no longer than stated."""
    first, second = as_decimal(left.type), as_decimal(right.type)
    shift = result.scale - first.scale + second.scale
    up, down = max(shift, 0), max(-shift, 0)
    sizes = min(DOUBLE_DIGITS, BIGINT_DIGITS - up), min(DOUBLE_DIGITS, divisor_digits) - down
    if sizes[0] - first.scale < _LEAST_USEFUL_DIGITS or sizes[1] <= second.scale or result.scale >= BIGINT_DIGITS:
        return otherwise

    def digits(value: Expr, zeros: int) -> Expr:
        own = as_decimal(value.type)
        narrow = value if own.precision <= DOUBLE_DIGITS else stored_as(value, DecimalType(DOUBLE_DIGITS, own.scale))
        return native("$0 * $1", BIGINT, unscaled(narrow, BIGINT), _power(zeros, BIGINT))

    quotient = native("($0 + sign($0) * (abs($1) // 2)) // $1", BIGINT, digits(left, up), digits(right, down))
    tests = _below(left, sizes[0] - first.scale), _below(right, sizes[1] - second.scale)
    return _where(tests, number_cast(scaled(quotient, DecimalType(BIGINT_DIGITS, result.scale)), result), otherwise)


def _wide_quotient(left: Expr, right: Expr, result: DecimalType, otherwise: Expr) -> Expr:
    """DuckDB rounds half to even, so the dividend grows by too little to matter anywhere but at a tie."""
    divisor = as_decimal(right.type)
    fine = DecimalType(MAX_PRECISION, result.scale + divisor.scale + 1)
    if fine.whole_digits < 1:
        return otherwise
    nudge = Literal(fine, Decimal(1).scaleb(-fine.scale))
    template = f"CAST(decimal_division($0 + if($1 < 0, -$2, $2), $3, {result.scale}) AS {result.storage})"
    tests = _below(left, fine.whole_digits), _below(right, MAX_PRECISION - 2 - divisor.scale)
    return _where(tests, native(template, result, stored_as(left, fine), left, nudge, right), otherwise)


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
        return when(native("NOT $0", BOOLEAN, _below(value, common.whole_digits)), failure, stored_as(value, common))

    return [align(left), align(right)]


def remainder(left: Expr, right: Expr, compute: Callable[[Expr, Expr], Expr], keeps_sign: bool) -> Expr:
    first, second = as_decimal(left.type), as_decimal(right.type)
    scale = max(first.scale, second.scale)
    result = DecimalType(min(first.whole_digits, second.whole_digits) + scale, scale)
    room = MAX_PRECISION - scale
    usual = number_cast(compute(*aligned(left, right)), result)
    if first.whole_digits > room:
        reduced = number_cast(compute(*aligned(_reduced(left, right), right)), result)
        return when(native("NOT $0", BOOLEAN, _below(left, room)), reduced, usual)
    if second.whole_digits > room:
        is_all_left = native("NOT $0 AND ($1 OR $2 >= 0 OR $2 IS NULL)", BOOLEAN, _below(right, room), keeps_sign, left)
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
        limits = [_power(_QUOTIENT_DIGITS - at, _UNSIGNED) for at in range(1, steps + 1)]
        template = f"list_reduce([$0 % $1, {references(steps, start=3)}], $2)"
        return native(template, _UNSIGNED, digits, modulus, step, *limits)

    return _signed(left, Literal(types.INT, 1), let_all([_magnitude(left), _magnitude(right)], under), own)


def negate(value: Expr) -> Expr:
    """Spark keeps 34 digits when it changes a decimal's sign, rounding half to even."""
    own = as_decimal(value.type)

    def long(each: Expr) -> Expr:
        unit = f"CAST(pow(10, length(CAST(abs($0) AS VARCHAR)) - {_NEGATED_DIGITS}) AS HUGEINT)"
        template = "-($0 // $1 + if(abs($0 % $1) + abs($0 // $1 % 2) > $1 // 2, sign($0), 0)) * $1"
        digits = let(unscaled(each), lambda all_: native(template, HUGEINT, all_, native(unit, HUGEINT, all_)))
        return when(_below(each, _NEGATED_DIGITS - own.scale), native("-($0)", own, each), scaled(digits, own))

    return native("-($0)", own, value) if own.precision <= _NEGATED_DIGITS else let(value, long)
