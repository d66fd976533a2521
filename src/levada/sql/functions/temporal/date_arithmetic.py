"""Adding to, subtracting and truncating dates and timestamps."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from msgspec import structs

from levada.errors import UnsupportedError
from levada.sql.binding.coercion import cast, expect
from levada.sql.database import constant, is_constant
from levada.sql.expressions import TRUE, Call, Expr, literal
from levada.sql.forms import let, let_all, native
from levada.sql.functions.temporal._calendar import (
    expect_after,
    floor_divided,
    offset_date,
    or_invalid,
    plus_days,
    plus_duration,
    plus_months,
)
from levada.sql.functions.temporal._clock import DAY, SECOND, instant, on_the_clock, session_zone, shifted, wall_clock
from levada.sql.functions.temporal._operators import DAY_COUNTS
from levada.sql.registry import ArgumentError, Label, function, with_defaults
from levada.sql.settings import settings, using
from levada.sql.syntax.intervals import UNIT_SIZES
from levada.sql.types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    INT,
    NULL,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    DataType,
    IntervalType,
)

_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
_DATE_LEVELS = {"year": "YEAR YYYY YY", "quarter": "QUARTER", "month": "MONTH MM MON", "week": "WEEK"}
_TIME_LEVELS = {"day": "DAY DD"} | {
    unit: unit.upper() for unit in ("hour", "minute", "second", "millisecond", "microsecond")
}
_WEEKDAYS = ("MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY")


def _named_with_a_unit(name: str) -> Label:
    def label(value: Call, names: list[str]) -> str:
        if len(names) == 3:
            return f"{name}({names[0].lower()}, {names[1]}, {names[2]})"
        return f"{value.name}({', '.join(names)})"

    return label


def _days_later(start: Expr, sign: str, days: Expr) -> Expr:
    if days.type == STRING and not settings().ansi and is_constant(days):
        with using(structs.replace(settings(), ansi=True)):
            days = literal(constant(cast(days, INT)), INT)
    if days.type not in DAY_COUNTS and not (days.type == STRING and settings().ansi):
        raise ArgumentError(f"the number of days must be an int, not {days.type}")
    return offset_date(expect(start, DATE), sign, expect_after(start, days, INT))


@function("date_add", "dateadd", strict=True, label=_named_with_a_unit("timestampadd"))
def date_add(first: Expr, second: Expr, third: Expr | None = None) -> Expr:
    return timestampadd(first, second, third) if third else _days_later(first, "+", second)


@function("date_sub", strict=True)
def date_sub(start: Expr, days: Expr) -> Expr:
    return _days_later(start, "-", days)


@function("datediff", "date_diff", strict=True, label=_named_with_a_unit("timestampdiff"))
def datediff(first: Expr, second: Expr, third: Expr | None = None) -> Expr:
    if third:
        return timestampdiff(first, second, third)
    return native("CAST($0 - $1 AS INTEGER)", INT, expect(first, DATE), expect_after(first, second, DATE))


@function("add_months", strict=True)
def add_months(start: Expr, months: Expr) -> Expr:
    return plus_months(expect(start, DATE), expect_after(start, months, INT))


@function("last_day")
def last_day(value: Expr) -> Expr:
    return native("last_day($0)", DATE, expect(value, DATE))


@function("next_day", strict=True)
def next_day(start: Expr, weekday: Expr) -> Expr:
    start, weekday = expect(start, DATE), expect(weekday, STRING)
    spellings = [day[:length] for day in _WEEKDAYS for length in (2, 3, None)]
    wanted = native(f"(list_position({spellings}, upper($0)) + 2) // 3", INT, weekday)
    result = plus_days(start, native("($1 - isodow($0) + 6) % 7 + 1", BIGINT, start, wanted))
    return or_invalid(result, [start, weekday], "'", weekday, "' is not a day of the week")


def _unit(unit: Expr, *also: str) -> str:
    name = str(constant(unit, "the unit")).lower()
    if name not in (*_MONTHS_IN, *UNIT_SIZES, *also):
        raise ArgumentError(f'"{name}" is not a unit of time')
    return name


@function("timestampadd", strict=True, label=_named_with_a_unit("timestampadd"))
def timestampadd(unit: Expr, quantity: Expr, start: Expr) -> Expr:
    name = _unit(unit, "dayofyear").removesuffix("ofyear")
    start, quantity = expect_after(quantity, start, TIMESTAMP, TIMESTAMP_NTZ), expect(quantity, BIGINT)
    move: Callable[[Expr, Expr], Expr]
    if name in _MONTHS_IN:
        move, size = plus_months, _MONTHS_IN[name]
    else:
        move, size = plus_duration if name in ("week", "day") else shifted, UNIT_SIZES[name]
    amount = "CASE WHEN $2 IS NOT NULL THEN $0 * $1 END"
    return let(start, lambda moment: move(moment, native(amount, BIGINT, quantity, size, moment)))


@function("timestampdiff", "timediff", strict=True, label=_named_with_a_unit("timestampdiff"))
def timestampdiff(unit: Expr, start: Expr, end: Expr) -> Expr:
    name = _unit(unit)

    def whole_units(first: Expr, last: Expr) -> Expr:
        if name not in _MONTHS_IN:
            return native("(epoch_us($1) - epoch_us($0)) // $2", BIGINT, first, last, UNIT_SIZES[name])
        # The last day counts only if it reaches the time of day at which the first began.
        last_whole_day = (
            "CAST($1 AS DATE) + CASE WHEN $1::DATE > $0::DATE AND $1::TIME < $0::TIME THEN -1"
            " WHEN $1::DATE < $0::DATE AND $1::TIME > $0::TIME THEN 1 ELSE 0 END"
        )
        template = "(datediff('month', CAST($0 AS DATE), $1) * 32 + day($1) - day($0)) // $2"
        return native(template, BIGINT, first, native(last_whole_day, DATE, first, last), 32 * _MONTHS_IN[name])

    moments = expect(start, TIMESTAMP), expect_after(start, end, TIMESTAMP)
    return let_all([wall_clock(each) for each in moments], whole_units)


@function("months_between", strict=True, label=with_defaults("true", after=2))
def months_between(end: Expr, start: Expr, rounded: Expr = TRUE) -> Expr:
    def months(last: Expr, first: Expr) -> Expr:
        dates = [cast(each, DATE) for each in (last, first)]
        seconds = [
            native(f"(epoch_us($0) - epoch_us($1)) // {SECOND}", BIGINT, moment, cast(date, TIMESTAMP))
            for moment, date in zip((last, first), dates, strict=True)
        ]
        template = (
            "datediff('month', $1, $0) + CASE WHEN day($0) = day($1) OR ($0 = last_day($0) AND $1 = last_day($1))"
            " THEN 0 ELSE ((day($0) - day($1)) * 86400 + $2 - $3) / (31 * 86400) END"
        )
        return native(template, DOUBLE, *dates, *seconds)

    exact = let_all([expect(end, TIMESTAMP), expect_after(end, start, TIMESTAMP)], months)
    template = "CASE WHEN $1 THEN floor($0 * 1e8 + 0.5) / 1e8 WHEN NOT $1 THEN $0 END"
    return native(template, DOUBLE, exact, expect(rounded, BOOLEAN))


def _by_level(level: Expr, levels: Mapping[str, str], result: DataType, build: Callable[[str], Expr]) -> Expr:
    """`build` for the unit that `level` names, or null if it names none."""
    level = expect(level, STRING)
    if is_constant(level):
        word = str(constant(level)).upper()
        unit = next((unit for unit, words in levels.items() if word in words.split()), None)
        return build(unit) if unit else literal(None, result)
    arms = (f"WHEN list_contains({words.split()}, $0) THEN ${at}" for at, words in enumerate(levels.values(), 1))
    return native(f"CASE {' '.join(arms)} END", result, native("upper($0)", STRING, level), *map(build, levels))


@function("trunc")
def trunc(value: Expr, level: Expr) -> Expr:
    date = expect(value, DATE)
    return _by_level(level, _DATE_LEVELS, DATE, lambda unit: native("date_trunc($1, $0)::DATE", DATE, date, unit))


@function("date_trunc")
def date_trunc(level: Expr, value: Expr) -> Expr:
    moment = expect(value, TIMESTAMP)

    def truncated(unit: str) -> Expr:
        def cut(wall: Expr) -> Expr:
            return native("date_trunc($1, $0)", TIMESTAMP_NTZ, wall, unit)

        return instant(cut(wall_clock(moment))) if unit in _DATE_LEVELS else on_the_clock(moment, cut)

    return _by_level(level, _DATE_LEVELS | _TIME_LEVELS, TIMESTAMP, truncated)


@function("time_bucket")
def time_bucket(size: Expr, value: Expr, origin: Expr | None = None) -> Expr:
    if not isinstance(size.type, IntervalType) or value.type not in (TIMESTAMP, TIMESTAMP_NTZ):
        raise ArgumentError("an interval and a timestamp are needed")
    start = origin or cast(literal("1970-01-01"), value.type)
    if start.type not in (value.type, NULL) or not (is_constant(size) and is_constant(start)):
        raise ArgumentError("the size and the origin must be constants, and the origin of the timestamp's type")
    if (length := constant(size)) is None or start.type == NULL:
        return literal(None, value.type)
    if length <= 0:
        raise ArgumentError("the size must be positive")
    if size.type.in_months:
        months = native("datediff('month', $0, $1)", BIGINT, wall_clock(start), wall_clock(value))
        guess = native("CAST($0 * $1 AS INTEGER)", INT, floor_divided(months, length), length)
        later, earlier = (plus_months(start, native("$0 - $1", INT, guess, back)) for back in (0, length))
        return native("CASE WHEN $0 <= $1 THEN $0 ELSE $2 END", value.type, later, value, earlier)
    if length >= DAY and value.type == TIMESTAMP and session_zone().type == STRING:
        raise UnsupportedError("the embedded engine has no time_bucket of days in a time zone with clock changes")
    elapsed = native("epoch_us($0) - epoch_us($1)", BIGINT, value, start)
    return shifted(start, native("$0 * $1", BIGINT, floor_divided(elapsed, length), length))
