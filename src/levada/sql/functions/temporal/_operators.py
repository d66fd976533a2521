"""Arithmetic on dates, timestamps and intervals."""

from __future__ import annotations

from levada.errors import UnsupportedError
from levada.sql.binding.coercion import cast, common_type, expect, expect_number
from levada.sql.expressions import Call, Expr, literal
from levada.sql.forms import fail, fail_if_ansi, let_all, native, stored_as
from levada.sql.functions.casting._intervals import as_fraction, calendar_parts, narrowed, rounded_ratio, scaled
from levada.sql.functions.temporal._calendar import expect_after, offset_date, plus_days, plus_duration, plus_months
from levada.sql.functions.temporal._clock import DAY, shifted, wall_clock
from levada.sql.registry import ArgumentError
from levada.sql.settings import settings
from levada.sql.types import (
    BIGINT,
    CALENDAR_INTERVAL,
    DATE,
    DOUBLE,
    INT,
    NULL,
    SMALLINT,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    TINYINT,
    DataType,
    IntervalType,
)

DAYS = IntervalType("day", "day")
DAY_TO_SECOND = IntervalType("day", "second")
YEAR_TO_MONTH = IntervalType("year", "month")
DAY_COUNTS = (INT, SMALLINT, TINYINT, NULL)


def temporal_arithmetic(symbol: str, left: Expr, right: Expr) -> Expr:
    if symbol in ("+", "-"):
        return _overflowing(symbol, left, right) if settings().trying else _sum(symbol, left, right)
    if symbol == "*" and not _is_interval(left.type):
        left, right = right, left
    if symbol in ("*", "/") and left.type == CALENDAR_INTERVAL:
        raise UnsupportedError(f"the embedded engine cannot apply {symbol} to the result of make_interval")
    if symbol in ("*", "/") and isinstance(left.type, IntervalType):
        return _product(symbol, left, expect_number(right), YEAR_TO_MONTH if left.type.in_months else DAY_TO_SECOND)
    if symbol == "div" and isinstance(common_type([left.type, right.type]), IntervalType):
        template = "CASE WHEN $0 IS NOT NULL AND $1 = 0 THEN $2 ELSE CAST($0 AS BIGINT) // $1 END"
        return native(template, BIGINT, left, right, fail_if_ansi("division by zero"))
    raise ArgumentError("these types do not go together")


def sum_label(call: Call, names: list[str]) -> str:
    """Spark names a sum or difference after what it rewrites it to."""
    (left, right), (start, amount) = (each.type for each in call.arguments), names
    if call.name == "+" and right.is_datetime and not left.is_datetime:
        left, right, start, amount = right, left, amount, start
    if left == DATE and right.is_integral:
        return f"{'date_add' if call.name == '+' else 'date_sub'}({start}, {amount})"
    if left == DATE and right == DAYS:
        days = f"extractansiintervaldays({amount})"
        return f"date_add({start}, {days if call.name == '+' else f'(- {days})'})"
    text = f"{start} {call.name} {amount}"
    return text if left.is_datetime and _is_interval(right) else f"({text})"


def _is_interval(data_type: DataType) -> bool:
    return isinstance(data_type, IntervalType) or data_type == CALENDAR_INTERVAL


def _overflowing(symbol: str, left: Expr, right: Expr) -> Expr:
    """Null on overflow. The operands are evaluated outside TRY, so their own failures still count."""

    def attempt(first: Expr, second: Expr) -> Expr:
        result = _sum(symbol, first, second)
        return native("TRY($0)", result.type, result)

    return let_all([left, right], attempt)


def _sum(symbol: str, left: Expr, right: Expr) -> Expr:
    kinds = {left.type, right.type}
    if all(_is_interval(each) or each == NULL for each in kinds):
        result = common_type(kinds)
        return native(f"$0 {symbol} $1", result, stored_as(left, result), stored_as(right, result))
    if symbol == "+" and (_is_interval(left.type) or (right.type.is_datetime and not left.type.is_datetime)):
        left, right = right, left
    if _is_interval(right.type):
        return _moved(left, right if symbol == "+" else native("-$0", right.type, right))
    if symbol == "+" and left.type.is_datetime and right.type == NULL:
        return literal(None, TIMESTAMP if left.type == DATE else left.type)
    if left.type == DATE and right.type in DAY_COUNTS and right.type != NULL:
        return offset_date(left, symbol, right)
    if symbol == "-" and all(each.is_datetime or each in (STRING, NULL) for each in kinds):
        return _difference(left, right)
    raise ArgumentError("these types do not go together")


def _difference(left: Expr, right: Expr) -> Expr:
    kind = common_type(each.type for each in (left, right) if each.type.is_datetime)
    if not settings().ansi and (right.type == STRING or (left.type == STRING and kind != DATE)):
        raise ArgumentError(f"cast the string to {kind} first")
    end, start = cast(left, kind), expect_after(left, right, kind)
    if kind == DATE:
        return native(f"($0 - $1) * {DAY}", DAYS, end, start)
    return native("epoch_us($0) - epoch_us($1)", DAY_TO_SECOND, wall_clock(end), wall_clock(start))


def _moved(start: Expr, interval: Expr) -> Expr:
    if isinstance(interval.type, IntervalType) and interval.type.in_months:
        if not start.type.is_datetime:
            raise ArgumentError("months can be added only to a date or a timestamp")
        return plus_months(start, interval)
    if start.type == DATE and interval.type == DAYS:
        return plus_days(start, native(f"$0 // {DAY}", BIGINT, interval))
    moment = expect(start, TIMESTAMP, TIMESTAMP_NTZ)
    if interval.type != CALENDAR_INTERVAL:
        moved = plus_duration(moment, interval)
        return cast(moved, STRING) if start.type == STRING else moved
    months, days, time = calendar_parts(interval)
    moved = cast(shifted(plus_days(plus_months(moment, months), days), time), start.type)
    if start.type != DATE:
        return moved
    if settings().ansi:
        moved = fail_if_ansi("cannot add hours, minutes or seconds to the date ", start)
    template = "CASE WHEN $0 = 0 THEN $1 WHEN $0 <> 0 AND $2 IS NOT NULL THEN $3 END"
    return native(template, DATE, time, plus_days(plus_months(start, months), days), start, moved)


def _product(symbol: str, interval: Expr, number: Expr, result: DataType) -> Expr:
    count: Expr
    if number.type.is_floating:
        count = native(f"round(CAST($0 AS DOUBLE) {symbol} CAST($1 AS DOUBLE))", DOUBLE, interval, number)
    elif symbol == "*":
        count = scaled(interval, number)
    else:
        numerator, denominator = as_fraction(number)
        count = rounded_ratio(interval, denominator, numerator)
    if symbol == "*":
        return narrowed(count, result)
    by_zero = literal(None) if settings().trying else fail("division of an interval by zero")
    template = "CASE WHEN $0 IS NOT NULL AND $1 = 0 THEN $2 WHEN $1 <> 0 THEN $3 END"
    return native(template, result, interval, number, by_zero, narrowed(count, result))
