"""The arithmetic operators and their `try_` forms."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from levada.sql import types
from levada.sql.binding.coercion import as_decimal, cast, expect_number, narrow_literals, wider_type
from levada.sql.binding.evaluation_order import can_fail
from levada.sql.database import is_constant, written
from levada.sql.expressions import Call, Column, Expr, Literal
from levada.sql.forms import fail_if_ansi, let, let_all, native, stored_as, when
from levada.sql.functions.casting._numbers import narrowed
from levada.sql.functions.numbers import _decimal_division, _decimals
from levada.sql.functions.numbers._integers import roomy, wrapped
from levada.sql.functions.temporal._operators import sum_label, temporal_arithmetic
from levada.sql.registry import ArgumentError, call, function
from levada.sql.settings import settings, trying
from levada.sql.types import BIGINT, BOOLEAN, DOUBLE, STRING, DecimalType, IntervalType

Operation = Callable[[Expr, Expr], Expr]


def _operands(symbol: str, left: Expr, right: Expr) -> list[Expr]:
    """Two numbers of one type, or two decimals."""
    operands = [left, right]
    if not settings().ansi:
        operands = [cast(each, DOUBLE) if each.type == STRING else each for each in operands]
    operands = narrow_literals(*operands)
    given = [each.type for each in operands]
    if all(each.is_exact for each in given) and not all(each.is_integral for each in given):
        return [cast(each, as_decimal(each.type)) for each in operands]
    target = wider_type(given[0], given[1])
    if target == types.NULL:
        target = BIGINT if symbol == "div" else DOUBLE
    if target is None or not target.is_numeric:
        raise ArgumentError("numbers are needed")
    if symbol == "/" and STRING not in given and not isinstance(given[0], DecimalType):
        target = DOUBLE
    return [cast(each, target) for each in operands]


def _integer_operation(template: str, *operands: Expr) -> Expr:
    result = operands[0].type
    if settings().mode == "ansi":
        # The plus sign stops DuckDB from turning `x + 1 > 5` into `x > 4`, which would hide an overflow.
        is_movable = len(operands) == 1 or any(map(is_constant, operands))
        return native(f"+({template})" if is_movable else template, result, *operands)
    wide = roomy(result)
    return narrowed(native(template, wide, *(stored_as(each, wide) for each in operands)), result)


def _add_or_multiply(symbol: str, left: Expr, right: Expr) -> Expr:
    if isinstance(left.type, DecimalType):
        return _decimals.multiply(left, right) if symbol == "*" else _decimals.add(symbol, left, right)
    if left.type.is_integral:
        return _integer_operation(f"$0 {symbol} $1", left, right)
    return native(f"$0 {symbol} $1", left.type, left, right)


def _dividing(operation: Operation, left: Expr, right: Expr) -> Expr:
    """Spark looks at the divisor first, and at the dividend only if the result is still open."""
    if isinstance(right, Literal) and right.value:
        return operation(left, right)

    def checked(dividend: Expr, divisor: Expr) -> Expr:
        failure = fail_if_ansi("cannot divide ", dividend, " by zero")
        template = "CASE WHEN $1 <> 0 THEN $2 WHEN $1 = 0 AND $0 IS NOT NULL THEN $3 END"
        result = operation(dividend, divisor)
        return native(template, result.type, dividend, divisor, result, failure)

    def gated(tested: Expr, divisor: Expr) -> Expr:
        is_open = native("$0 IS NOT NULL" if settings().mode == "ansi" else "$0 <> 0", BOOLEAN, tested)
        return when(is_open, let_all([left, divisor], checked))

    if (is_constant(left) and not is_constant(right)) or not can_fail(left):
        return let_all([left, right], checked)
    # DuckDB's planning time doubles with each lambda inside another's body, so a column is tested as it is.
    uncast = right
    while isinstance(uncast, Call) and uncast.name == "cast":
        uncast = uncast.arguments[0]
    if isinstance(written(uncast), Column) and uncast.type.is_numeric:
        return gated(uncast, right)
    return let(right, lambda divisor: gated(divisor, divisor))


def _divide(left: Expr, right: Expr) -> Expr:
    if isinstance(left.type, DecimalType):
        return _dividing(_decimal_division.divide, left, right)
    return _dividing(partial(native, "$0 / $1", DOUBLE), cast(left, DOUBLE), cast(right, DOUBLE))


def rounded_quotient(division: Call, result: DecimalType, round_: Callable[[Expr], Expr]) -> Expr:
    """`round_(division)`. Rounding once is the same as rounding twice unless the divisor is long."""
    spare_places = as_decimal(division.type).scale - result.scale

    def choose(left: Expr, right: Expr) -> Expr:
        dividend, divisor = _operands("/", left, right)
        template = "coalesce(CASE WHEN $0 <> 0 THEN $1 END, $2)"
        quick = _decimal_division.short_quotient(dividend, divisor, result, Literal(result, None), spare_places)
        return native(template, result, divisor, quick, round_(call("/", left, right)))

    return let_all(division.arguments, choose)


def _whole_quotient(left: Expr, right: Expr) -> Expr:
    if isinstance(left.type, DecimalType):
        dividend, divisor = map(_decimals.unscaled, _decimal_division.aligned(left, right))
        return wrapped(native("$0 // $1", dividend.type, dividend, divisor), BIGINT)
    if not left.type.is_integral:
        raise ArgumentError("whole numbers or decimals are needed")
    if left.type == BIGINT:
        return _integer_operation("$0 // $1", left, right)
    return native("$0 // $1", BIGINT, stored_as(left, BIGINT), stored_as(right, BIGINT))


def _remainder(left: Expr, right: Expr) -> Expr:
    return native("$0 % $1", left.type, left, right)


def _positive_remainder(left: Expr, right: Expr) -> Expr:
    def adjust(rest: Expr, divisor: Expr) -> Expr:
        if rest.type in (types.INT, BIGINT):
            wide = roomy(rest.type)
            total = wrapped(native("$0 + $1", wide, stored_as(rest, wide), divisor), rest.type)
        else:
            total = native("$0 + $1", rest.type, stored_as(rest, types.INT) if rest.type.is_integral else rest, divisor)
        # A negative divisor leaves a decimal's remainder as it is, and their sum might not fit.
        test = "$0 < 0 AND $2 > 0" if isinstance(rest.type, DecimalType) else "$0 < 0"
        template = f"CASE WHEN {test} THEN CAST($1 % $2 AS {rest.type.storage}) ELSE $0 END"
        return native(template, rest.type, rest, total, divisor)

    return let_all([_remainder(left, right), right], adjust)


def _modulo(compute: Operation, left: Expr, right: Expr) -> Expr:
    is_decimal = isinstance(left.type, DecimalType)
    on_decimals = partial(_decimal_division.remainder, compute=compute, keeps_sign=compute is _remainder)
    return _dividing(on_decimals if is_decimal else compute, left, right)


def _operator(symbol: str, operation: Operation, *aliases: str, try_name: str = "") -> None:
    takes_times = symbol not in ("%", "pmod")
    is_strict = symbol in ("+", "-", "*")

    @function(symbol, *aliases, strict=is_strict, label=sum_label if symbol in ("+", "-") else None)
    def operate(left: Expr, right: Expr) -> Expr:
        if takes_times and (left.type.is_temporal or right.type.is_temporal):
            return temporal_arithmetic(symbol, left, right)
        return operation(*_operands(symbol, left, right))

    def attempt(left: Expr, right: Expr) -> Expr:
        if left.type.is_numeric and right.type.is_numeric:
            operands = _operands(symbol, left, right)
            with trying():
                return operation(*operands)
        with trying():
            return operate(left, right)

    if try_name:
        function(try_name, strict=is_strict)(attempt)


_operator("+", partial(_add_or_multiply, "+"), try_name="try_add")
_operator("-", partial(_add_or_multiply, "-"), try_name="try_subtract")
_operator("*", partial(_add_or_multiply, "*"), try_name="try_multiply")
_operator("/", _divide, try_name="try_divide")
_operator("div", partial(_dividing, _whole_quotient))
_operator("%", partial(_modulo, _remainder), "mod", try_name="try_mod")
_operator("pmod", partial(_modulo, _positive_remainder))


def _signed(template: str, value: Expr) -> Expr:
    if isinstance(value.type, IntervalType):
        return native(template, value.type, value)
    value = expect_number(value)
    return _integer_operation(template, value) if value.type.is_integral else native(template, value.type, value)


@function("negative", label=lambda _, names: f"(- {names[0]})")
def negative(value: Expr) -> Expr:
    if isinstance(value.type, DecimalType):
        return _decimals.negate(value)
    return native("-($0)", value.type, value) if value.type == types.CALENDAR_INTERVAL else _signed("-($0)", value)


@function("positive", label=lambda _, names: f"(+ {names[0]})")
def positive(value: Expr) -> Expr:
    return value if value.type.is_temporal and not value.type.is_datetime else expect_number(value)


@function("abs")
def abs_(value: Expr) -> Expr:
    if isinstance(value.type, DecimalType):
        return when(native("$0 < 0", BOOLEAN, value), _decimals.negate(value), value)
    return _signed("abs($0)", value)
