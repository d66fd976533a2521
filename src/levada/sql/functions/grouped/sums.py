"""Sums and averages."""

from __future__ import annotations

from decimal import Decimal

from levada.sql import types
from levada.sql.binding.coercion import as_decimal, cast, expect_number
from levada.sql.expressions import Expr, literal
from levada.sql.forms import aggregate, fail_if_ansi, let_all, native, stored_as, when
from levada.sql.registry import function
from levada.sql.settings import settings, trying
from levada.sql.types import BIGINT, BOOLEAN, DOUBLE, MAX_PRECISION, DataType, DecimalType, IntervalType

_HUGEINT = types.internal("HUGEINT")
_BIGNUM = types.internal("BIGNUM")
_DIGITS = DecimalType(MAX_PRECISION, 0)
_DOUBLE_DIGITS = 15


def _addend(value: Expr) -> Expr:
    return value if isinstance(value.type, IntervalType) else expect_number(value)


@function("sum", kind="aggregate")
def total(value: Expr) -> Expr:
    value = _addend(value)
    kind = value.type
    if kind.is_floating:
        return aggregate("sum", DOUBLE, value)
    if isinstance(kind, DecimalType):
        return _decimal_total(value, kind)
    exact: Expr = aggregate("sum", _HUGEINT, value)
    result = BIGINT if kind.is_integral else kind
    if settings().mode == "try":
        return native(f"TRY_CAST($0 AS {result.storage})", result, exact)
    if settings().mode == "legacy" and kind == BIGINT:
        exact = native(f"(($0 + {2**63}) & {2**64 - 1}) - {2**63}", _HUGEINT, exact)
    return stored_as(exact, result)


def _decimal_total(value: Expr, kind: DecimalType) -> Expr:
    result = DecimalType(min(kind.precision + 10, MAX_PRECISION), kind.scale)
    if settings().mode == "try" and result.precision == MAX_PRECISION:
        # DuckDB's own sum of decimals fails when it overflows.
        unbounded = aggregate("sum", _BIGNUM, _unscaled(value, _BIGNUM))
        return _scaled(native("TRY_CAST(CAST($0 AS VARCHAR) AS DECIMAL(38,0))", _DIGITS, unbounded), result)
    return stored_as(aggregate("sum", DecimalType(MAX_PRECISION, kind.scale), value), result)


def _unscaled(number: Expr, result: DataType) -> Expr:
    """A decimal's digits as a whole number."""
    kind = as_decimal(number.type)
    if kind.precision + kind.scale >= MAX_PRECISION:
        return stored_as(native("replace(CAST($0 AS VARCHAR), '.', '')", types.STRING, number), result)
    widened = stored_as(number, DecimalType(MAX_PRECISION, kind.scale))
    return stored_as(native(f"$0 * {10**kind.scale}", widened.type, widened), result)


def _scaled(digits: Expr, result: DecimalType) -> Expr:
    unit = literal(Decimal((0, (1,), -result.scale)), DecimalType(MAX_PRECISION, result.scale))
    return native(f"CAST($0 * $1 AS {result.storage})", result, stored_as(digits, _DIGITS), unit)


@function("avg", "mean", kind="aggregate")
def average(value: Expr) -> Expr:
    value = _addend(value)
    kind, count = value.type, aggregate("count", BIGINT, value)
    if isinstance(kind, DecimalType):
        return _decimal_average(value, kind, count)
    if isinstance(kind, IntervalType):
        result = IntervalType("year", "month") if kind.in_months else IntervalType("day", "second")
        return stored_as(_rounded_quotient(stored_as(total(value), _HUGEINT), count), result)
    return aggregate("avg", DOUBLE, value)


def _rounded_quotient(dividend: Expr, count: Expr) -> Expr:
    return native("(2 * $0 + sign($0) * $1) // (2 * $1)", _HUGEINT, dividend, count)


def _decimal_average(value: Expr, kind: DecimalType, count: Expr) -> Expr:
    result = DecimalType(min(kind.precision + 4, MAX_PRECISION), min(kind.scale + 4, MAX_PRECISION))
    unscaled = _unscaled(_decimal_total(value, kind), _HUGEINT)
    if result.precision <= _DOUBLE_DIGITS:
        # Spark's optimizer averages narrow decimals as doubles, which decides how ties round.
        return cast(native(f"CAST($0 AS DOUBLE) / $1 / 1e{kind.scale}", DOUBLE, unscaled, count), result)
    shift = 10 ** (result.scale - kind.scale)

    def divide(sum_: Expr, rows: Expr) -> Expr:
        fraction = _rounded_quotient(native(f"$0 % $1 * {shift}", _HUGEINT, sum_, rows), rows)
        digits = native(f"$0 // $1 * {shift} + $2", _HUGEINT, sum_, rows, fraction)
        if kind.precision + 4 <= MAX_PRECISION:
            return _scaled(digits, result)
        too_large = native(f"abs($0 // $1) >= {10**result.precision // shift}", BOOLEAN, sum_, rows)
        overflow = fail_if_ansi(f"this average is too large for {result}")
        return when(too_large, overflow, _scaled(digits, result))

    return let_all([unscaled, count], divide)


@function("try_sum", kind="aggregate")
def try_total(value: Expr) -> Expr:
    value = _addend(value)
    with trying():
        return total(value)


@function("try_avg", kind="aggregate")
def try_average(value: Expr) -> Expr:
    value = _addend(value)
    with trying():
        return average(value)
