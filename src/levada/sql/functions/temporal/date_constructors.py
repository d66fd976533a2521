"""Dates, timestamps and intervals from their fields."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import accumulate

from levada.errors import UnsupportedError
from levada.sql.binding.coercion import cast, expect
from levada.sql.expressions import Expr, literal
from levada.sql.forms import let_all, native, references
from levada.sql.functions.casting._intervals import calendar_interval, narrowed
from levada.sql.functions.numbers._integers import HUGEINT
from levada.sql.functions.temporal._calendar import date_of, expect_after, or_invalid, wall_time_of, with_zone
from levada.sql.functions.temporal._clock import DAY, HOUR, MINUTE, SECOND, instant
from levada.sql.functions.temporal._operators import DAY_TO_SECOND, YEAR_TO_MONTH
from levada.sql.registry import ArgumentError, function, with_defaults
from levada.sql.settings import trying
from levada.sql.types import BIGINT, DATE, DOUBLE, INT, STRING, TIMESTAMP, TIMESTAMP_NTZ, DataType, DecimalType

_ZERO = literal(0)


def _integers(first: Expr, *rest: Expr) -> list[Expr]:
    return list(accumulate(rest, lambda before, each: expect_after(before, each, INT), initial=expect(first, INT)))


def _with_micros(fields: Sequence[Expr], precision: int) -> list[Expr]:
    """Whole fields, and then the last, which is in seconds, as microseconds."""
    whole = _integers(*fields[:-1])
    present = native(f"CASE WHEN {references(len(whole), ' IS NOT NULL AND ')} IS NOT NULL THEN 1 END", INT, *whole)
    seconds = expect_after(present, fields[-1], DecimalType(precision, 6))
    return [*whole, native(f"CAST(CAST($0 AS DECIMAL(25,6)) * {SECOND} AS BIGINT)", BIGINT, seconds)]


@function("make_date", strict=True)
def make_date(year: Expr, month: Expr, day: Expr) -> Expr:
    def build(*fields: Expr) -> Expr:
        y, m, d = fields
        return or_invalid(date_of(y, m, d), [*fields], "there is no date ", y, "-", m, "-", d)

    return let_all(_integers(year, month, day), build)


def _wall_time(*fields: Expr) -> Expr:
    year, month, day, hour, minute, count = fields
    # A second of exactly 60 rolls over to the next minute.
    valid = native(f"CASE WHEN $0 BETWEEN 0 AND {MINUTE} THEN $0 END", BIGINT, count)
    wall = wall_time_of(date_of(year, month, day), hour, minute, 0, valid)
    shown = (year, "-", month, "-", day, " ", hour, ":", minute, ":", native(f"$0 / {SECOND}", DOUBLE, count))
    return or_invalid(wall, [*fields], "there is no timestamp ", *shown)


def _timestamp(fields: tuple[Expr, ...], result: DataType) -> Expr:
    if len(fields) == 1 and result == TIMESTAMP:
        return cast(expect(fields[0], DATE), TIMESTAMP)
    if len(fields) in (2, 3):
        raise UnsupportedError("the embedded engine cannot make a timestamp from a value of the type time")
    if len(fields) != 6 and (len(fields), result) != (7, TIMESTAMP):
        raise ArgumentError("the year, month, day, hour, minute and second are needed")
    numbers = _with_micros(fields[:6], 16)
    if len(fields) == 7:
        numbers[0] = native("CASE WHEN $1 IS NOT NULL THEN $0 END", INT, numbers[0], fields[6])
    wall = let_all(numbers, _wall_time)
    return cast(wall, result) if len(fields) == 6 else with_zone(wall, fields[6], instant)


def _define_timestamp(name: str, result: DataType) -> None:
    @function(name)
    def make(*fields: Expr) -> Expr:
        return _timestamp(fields, result)

    @function(f"try_{name}")
    def try_make(*fields: Expr) -> Expr:
        # Converting the arguments is not part of the attempt.
        kinds = (*[INT] * 5, DecimalType(16, 6), STRING)
        typed = tuple(map(expect, fields, kinds)) if len(fields) in (6, 7) else fields
        with trying():
            return _timestamp(typed, result)


_define_timestamp("make_timestamp", TIMESTAMP)
_define_timestamp("make_timestamp_ltz", TIMESTAMP)
_define_timestamp("make_timestamp_ntz", TIMESTAMP_NTZ)


def _total(*amounts: tuple[Expr, int]) -> Expr:
    template = " + ".join(f"CAST(${at} AS HUGEINT) * {size}" for at, (_, size) in enumerate(amounts))
    return native(template, HUGEINT, *(each for each, _ in amounts))


@function("make_ym_interval", label=with_defaults("0", "0", after=0))
def make_ym_interval(years: Expr = _ZERO, months: Expr = _ZERO) -> Expr:
    return narrowed(_total((expect(years, INT), 12), (expect(months, INT), 1)), YEAR_TO_MONTH)


@function("make_dt_interval", label=with_defaults("0", "0", "0", "0.000000", after=0))
def make_dt_interval(days: Expr = _ZERO, hours: Expr = _ZERO, minutes: Expr = _ZERO, seconds: Expr = _ZERO) -> Expr:
    amounts = zip(_with_micros((days, hours, minutes, seconds), 18), (DAY, HOUR, MINUTE, 1), strict=True)
    return narrowed(_total(*amounts), DAY_TO_SECOND)


def _define_interval(name: str) -> None:
    @function(name, label=with_defaults(*"000000", "0.000000", after=0))
    def make(*fields: Expr) -> Expr:
        if len(fields) > 7:
            raise ArgumentError("it takes years, months, weeks, days, hours, minutes and seconds")
        numbers = _with_micros(fields + (_ZERO,) * (7 - len(fields)), 18)
        with trying() if name.startswith("try_") else nullcontext():
            return let_all(numbers, _interval)


def _interval(*fields: Expr) -> Expr:
    years, months, weeks, days, hours, minutes, count = fields
    with trying():
        result = calendar_interval(
            narrowed(_total((years, 12), (months, 1)), INT),
            narrowed(_total((weeks, 7), (days, 1)), INT),
            narrowed(_total((hours, HOUR), (minutes, MINUTE), (count, 1)), BIGINT),
        )
    return or_invalid(result, [*fields], "the interval is too long")


_define_interval("make_interval")
_define_interval("try_make_interval")
