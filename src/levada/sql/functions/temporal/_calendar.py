"""Builds dates and times from their fields, and moves them along the calendar."""

from __future__ import annotations

from collections.abc import Callable

from levada.sql.binding.coercion import expect
from levada.sql.expressions import Expr, Literal, literal
from levada.sql.forms import Operand, fail, fail_if_ansi, let, native
from levada.sql.functions.temporal._clock import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    Zone,
    in_zone,
    on_the_clock,
    session_zone,
    shifted,
)
from levada.sql.settings import settings
from levada.sql.types import BIGINT, DATE, STRING, TIMESTAMP_NTZ, DataType

MONTHS = "January February March April May June July August September October November December"


def floor_divided(count: Expr, divisor: int) -> Expr:
    return native(f"$0 // {divisor} - CAST($0 % {divisor} < 0 AS BIGINT)", BIGINT, count)


def or_invalid(result: Expr, given: list[Expr], *message: Operand) -> Expr:
    """`result`, whose being null is a failure in ANSI mode unless one of the `given` values is null."""
    return or_else(result, given, fail_if_ansi(*message)) if settings().mode == "ansi" else result


def or_else(result: Expr, given: list[Expr], fallback: Expr) -> Expr:
    present = " AND ".join(f"${at + 2} IS NOT NULL" for at in range(len(given)))
    return native(f"coalesce($0, CASE WHEN {present} THEN $1 END)", result.type, result, fallback, *given)


def with_zone(value: Expr, name: Expr, convert: Callable[[Expr, Zone], Expr]) -> Expr:
    """`convert` in the named zone. An unknown name fails even with ANSI mode off."""
    name = expect(name, STRING)
    unknown = fail("'", name, "' is not a time zone")
    return let(value, lambda each: or_else(in_zone(name, lambda zone: convert(each, zone)), [each, name], unknown))


def expect_after(first: Expr, value: Expr, *accepted: DataType) -> Expr:
    """`expect`, but the conversion is skipped, and so cannot fail, where an earlier argument is null."""
    converted = expect(value, *accepted)
    if converted is value or value.type.is_datetime or isinstance(value, Literal) or not settings().ansi:
        return converted
    return native("CASE WHEN $0 IS NOT NULL THEN $1 END", converted.type, first, converted)


def date_of(year: Operand, month: Operand, day: Operand) -> Expr:
    """Null if there is no such date."""
    template = (
        "CASE WHEN $0 BETWEEN -5877640 AND 5881579 AND $1 BETWEEN 1 AND 12 AND $2 > 0 THEN"
        " CASE WHEN $2 <= 28 OR $2 <= day(last_day(make_date($0, $1, 1))) THEN make_date($0, $1, $2) END END"
    )
    return native(template, DATE, year, month, day)


def wall_time_of(date: Expr, hour: Operand, minute: Operand, second: Operand, fraction: Operand) -> Expr:
    """Null if there is no such time. The fraction is in microseconds."""
    template = (
        "CASE WHEN year($0) BETWEEN -290307 AND 294246 AND $1 BETWEEN 0 AND 23 AND $2 BETWEEN 0 AND 59"
        f" AND $3 BETWEEN 0 AND 59 THEN make_timestamp(epoch_us($0) + $1 * {HOUR} + $2 * {MINUTE}::BIGINT"
        f" + $3 * {SECOND} + $4) END"
    )
    return native(template, TIMESTAMP_NTZ, date, hour, minute, second, fraction)


def fraction_micros(digits: Expr) -> Expr:
    """The digits after a decimal point as whole microseconds."""
    return native("CAST(rpad($0, 6, '0') AS INTEGER)", BIGINT, digits)


def plus_months(moment: Expr, months: Expr) -> Expr:
    if moment.type == DATE:
        return native("CAST($0 + to_months(CAST($1 AS INTEGER)) AS DATE)", DATE, moment, months)
    return on_the_clock(moment, lambda wall: native("$0 + to_months(CAST($1 AS INTEGER))", TIMESTAMP_NTZ, wall, months))


def offset_date(date: Expr, sign: str, days: Expr) -> Expr:
    """Spark counts days in 32 bits, which wrap around even in ANSI mode."""
    plain = f"$0 {sign} CAST($1 AS INTEGER)"
    if isinstance(days, Literal) and isinstance(days.value, int) and abs(days.value) < 10**9:
        return native(plain, DATE, date, days)
    wrapped = f"CAST((($0 - DATE '1970-01-01' {sign} $1 + {2**31}) & {2**32 - 1}) - {2**31} AS INTEGER)"
    template = f"CASE WHEN $1 > {10**9} OR $1 < -{10**9} THEN DATE '1970-01-01' + {wrapped} ELSE {plain} END"
    return native(template, DATE, date, days)


def plus_days(moment: Expr, days: Expr) -> Expr:
    if moment.type == DATE:
        return native("$0 + CAST($1 AS INTEGER)", DATE, moment, days)
    return on_the_clock(moment, lambda wall: shifted(wall, native(f"$0 * {DAY}", BIGINT, days)))


def plus_duration(moment: Expr, duration: Expr) -> Expr:
    """Whole days move the wall clock, and the rest is elapsed time."""
    if moment.type == TIMESTAMP_NTZ or session_zone().type != STRING:
        return shifted(moment, duration)

    def add(length: Expr) -> Expr:
        days, rest = (native(f"$0 {operator} $1", BIGINT, length, literal(DAY)) for operator in ("//", "%"))
        return shifted(plus_days(moment, days), rest)

    return let(duration, add)
