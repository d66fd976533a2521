"""Sums and averages."""

from __future__ import annotations

from levada.sql import types
from levada.sql.binding.coercion import cast, expect_number
from levada.sql.expressions import Expr
from levada.sql.forms import aggregate, fail_if_ansi, let_all, native, stored_as, when
from levada.sql.functions.casting._numbers import DOUBLE_DIGITS
from levada.sql.functions.numbers._decimals import scaled, unscaled
from levada.sql.functions.numbers._integers import HUGEINT
from levada.sql.registry import function
from levada.sql.settings import settings, trying
from levada.sql.types import BIGINT, BOOLEAN, DOUBLE, MAX_PRECISION, DecimalType, IntervalType

_BIGNUM = types.internal("BIGNUM")
_DIGITS = DecimalType(MAX_PRECISION, 0)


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
    exact: Expr = aggregate("sum", HUGEINT, value)
    result = BIGINT if kind.is_integral else kind
    if settings().mode == "try":
        return native(f"TRY_CAST($0 AS {result.storage})", result, exact)
    if settings().mode == "legacy" and kind == BIGINT:
        exact = native(f"(($0 + {2**63}) & {2**64 - 1}) - {2**63}", HUGEINT, exact)
    return stored_as(exact, result)


def _decimal_total(value: Expr, kind: DecimalType) -> Expr:
    result = DecimalType(min(kind.precision + 10, MAX_PRECISION), kind.scale)
    if settings().mode == "try" and result.precision == MAX_PRECISION:
        # DuckDB's own sum of decimals fails when it overflows.
        unbounded = aggregate("sum", _BIGNUM, stored_as(stored_as(unscaled(value), types.STRING), _BIGNUM))
        return scaled(native("TRY_CAST(CAST($0 AS VARCHAR) AS DECIMAL(38,0))", _DIGITS, unbounded), result)
    return stored_as(aggregate("sum", DecimalType(MAX_PRECISION, kind.scale), value), result)


@function("avg", "mean", kind="aggregate")
def average(value: Expr) -> Expr:
    value = _addend(value)
    kind, count = value.type, aggregate("count", BIGINT, value)
    if isinstance(kind, DecimalType):
        return _decimal_average(value, kind, count)
    if isinstance(kind, IntervalType):
        result = IntervalType("year", "month") if kind.in_months else IntervalType("day", "second")
        return stored_as(_rounded_quotient(stored_as(total(value), HUGEINT), count), result)
    return aggregate("avg", DOUBLE, value)


def _rounded_quotient(dividend: Expr, count: Expr) -> Expr:
    return native("(2 * $0 + sign($0) * $1) // (2 * $1)", HUGEINT, dividend, count)


def _decimal_average(value: Expr, kind: DecimalType, count: Expr) -> Expr:
    result = DecimalType(min(kind.precision + 4, MAX_PRECISION), min(kind.scale + 4, MAX_PRECISION))
    total_digits = unscaled(_decimal_total(value, kind))
    if result.precision <= DOUBLE_DIGITS:
        # Spark's optimizer averages narrow decimals as doubles, which decides how ties round.
        return cast(native(f"CAST($0 AS DOUBLE) / $1 / 1e{kind.scale}", DOUBLE, total_digits, count), result)
    shift = 10 ** (result.scale - kind.scale)

    def divide(sum_: Expr, rows: Expr) -> Expr:
        fraction = _rounded_quotient(native(f"$0 % $1 * {shift}", HUGEINT, sum_, rows), rows)
        digits = native(f"$0 // $1 * {shift} + $2", HUGEINT, sum_, rows, fraction)
        if kind.precision + 4 <= MAX_PRECISION:
            return scaled(digits, result)
        too_large = native(f"abs($0 // $1) >= {10**result.precision // shift}", BOOLEAN, sum_, rows)
        overflow = fail_if_ansi(f"this average is too large for {result}")
        return when(too_large, overflow, scaled(digits, result))

    return let_all([total_digits, count], divide)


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
