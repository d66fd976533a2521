"""Dates and timestamps to and from text, epoch counts and other time zones."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext

from levada.sql.binding.coercion import cast, expect
from levada.sql.database import constant
from levada.sql.expressions import Call, Expr, literal
from levada.sql.forms import fail, native
from levada.sql.functions.casting._temporal_text import now
from levada.sql.functions.temporal._calendar import floor_divided, with_zone
from levada.sql.functions.temporal._clock import SECOND, UTC, from_micros, instant, micros, wall_clock
from levada.sql.functions.temporal._pattern_format import format_timestamp
from levada.sql.functions.temporal._pattern_parse import parse_timestamp
from levada.sql.registry import ArgumentError, call, function
from levada.sql.settings import trying
from levada.sql.types import BIGINT, DATE, INT, NULL, STRING, TIMESTAMP, TIMESTAMP_NTZ, DataType, DecimalType

_DEFAULT_PATTERN = literal("yyyy-MM-dd HH:mm:ss")


def _with_pattern(pattern: Expr, result: DataType, build: Callable[[str], Expr]) -> Expr:
    text = constant(expect(pattern, STRING), "a date pattern")
    return literal(None, result) if text is None else build(text)


def _with_default_pattern(value: Call, names: list[str]) -> str:
    given = names or ["current_timestamp()"]
    return f"{value.name}({', '.join([*given, str(_DEFAULT_PATTERN.value)][:2])})"


@function("date_format", strict=True)
def date_format(value: Expr, pattern: Expr) -> Expr:
    moment = value if value.type == DATE else expect(value, TIMESTAMP)
    return _with_pattern(pattern, STRING, lambda text: format_timestamp(moment, text))


@function("from_unixtime", label=_with_default_pattern, strict=True)
def from_unixtime(seconds: Expr, pattern: Expr = _DEFAULT_PATTERN) -> Expr:
    # Unlike timestamp_seconds, this wraps around.
    wrapped = f"CAST(((CAST($0 AS HUGEINT) * {SECOND} + {2**63}) & {2**64 - 1}) - {2**63} AS BIGINT)"
    template = f"CASE WHEN $0 BETWEEN -{2**43} AND {2**43} THEN $0 * {SECOND} ELSE {wrapped} END"
    return date_format(from_micros(native(template, BIGINT, expect(seconds, BIGINT))), pattern)


def _parsed(value: Expr, pattern: Expr | None, result: DataType) -> Expr:
    if pattern is None and value.type.is_numeric and result == TIMESTAMP:
        return cast(value, result)
    if not value.type.is_datetime:
        if pattern and value.type.is_numeric and result == TIMESTAMP:
            raise ArgumentError("a pattern applies to a string, so cast the number first")
        value = expect(value, STRING)
    if pattern is None:
        return cast(value, result)
    if value.type.is_datetime:
        # Spark ignores the pattern, and takes the stored count as it is, whichever kind of timestamp holds it.
        count = micros(cast(value, TIMESTAMP) if value.type == DATE else value)
        return cast(from_micros(count, TIMESTAMP if result == DATE else result), result)
    return _with_pattern(pattern, result, lambda text: parse_timestamp(value, text, result))


def _define_parser(name: str, result: DataType) -> None:
    @function(name)
    def parse(value: Expr, pattern: Expr | None = None) -> Expr:
        with trying() if name.startswith("try_") else nullcontext():
            return _parsed(value, pattern, result)


for _name, _result in {
    **dict.fromkeys(("to_date", "try_to_date"), DATE),
    **dict.fromkeys(("to_timestamp", "try_to_timestamp", "to_timestamp_ltz"), TIMESTAMP),
    "to_timestamp_ntz": TIMESTAMP_NTZ,
}.items():
    _define_parser(_name, _result)


@function("unix_timestamp", label=_with_default_pattern)
def unix_timestamp(value: Expr | None = None, pattern: Expr = _DEFAULT_PATTERN) -> Expr:
    return to_unix_timestamp(value or now(), pattern)


@function("to_unix_timestamp", label=_with_default_pattern)
def to_unix_timestamp(value: Expr, pattern: Expr = _DEFAULT_PATTERN) -> Expr:
    return native(f"epoch_us($0) // {SECOND}", BIGINT, _parsed(value, pattern, TIMESTAMP))


def _from_count(count: Expr, size: int) -> Expr:
    return from_micros(native("CAST($0 AS BIGINT) * $1", BIGINT, count, size))


def _define_epoch(unit: str, size: int) -> None:
    @function(f"unix_{unit}")
    def since_epoch(value: Expr) -> Expr:
        if value.type not in (TIMESTAMP, TIMESTAMP_NTZ, NULL):
            raise ArgumentError(f"timestamp is needed, not {value.type}")
        count = micros(expect(value, TIMESTAMP, TIMESTAMP_NTZ))
        return count if size == 1 else floor_divided(count, size)

    @function(f"timestamp_{unit}")
    def from_epoch(count: Expr) -> Expr:
        if count.type.is_integral or count.type == NULL:
            return _from_count(count, size)
        if size != SECOND or not count.type.is_numeric:
            raise ArgumentError(f"{'a number' if size == SECOND else 'an integer'} is needed, not {count.type}")
        if isinstance(count.type, DecimalType):
            too_fine = fail(count, " seconds is not a whole number of microseconds")
            template = "CASE WHEN $0 <> round($0, 6) THEN $1 ELSE $2 END"
            return native(template, TIMESTAMP, count, too_fine, cast(count, TIMESTAMP))
        return native("CASE WHEN isfinite($0) THEN $1 END", TIMESTAMP, count, cast(count, TIMESTAMP))


_define_epoch("seconds", SECOND)
_define_epoch("millis", 1000)
_define_epoch("micros", 1)


@function("unix_date")
def unix_date(value: Expr) -> Expr:
    if value.type not in (DATE, NULL):
        raise ArgumentError(f"date is needed, not {value.type}")
    return native("CAST($0 - DATE '1970-01-01' AS INTEGER)", INT, cast(value, DATE))


@function("date_from_unix_date")
def date_from_unix_date(days: Expr) -> Expr:
    return native("DATE '1970-01-01' + $0", DATE, expect(days, INT))


@function("from_utc_timestamp", strict=True)
def from_utc_timestamp(value: Expr, zone: Expr) -> Expr:
    return with_zone(expect(value, TIMESTAMP), zone, lambda each, to: instant(wall_clock(each, to), UTC))


@function("to_utc_timestamp", strict=True)
def to_utc_timestamp(value: Expr, zone: Expr) -> Expr:
    return with_zone(wall_clock(expect(value, TIMESTAMP), UTC), zone, instant)


@function(
    "convert_timezone", label=lambda _, names: f"convert_timezone({', '.join(['current_timezone()', *names][-3:])})"
)
def convert_timezone(first: Expr, second: Expr, third: Expr | None = None) -> Expr:
    source, target, value = (first, second, third) if third else (call("current_timezone"), first, second)
    wall = native("CASE WHEN $1 IS NOT NULL THEN $0 END", TIMESTAMP_NTZ, expect(value, TIMESTAMP_NTZ), target)
    return with_zone(with_zone(wall, source, instant), target, wall_clock)
