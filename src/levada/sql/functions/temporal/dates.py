"""The fields of dates and timestamps, and the present moment."""

from __future__ import annotations

from levada.sql.binding.coercion import expect
from levada.sql.database import constant
from levada.sql.expressions import Expr, literal
from levada.sql.forms import native, stored_as
from levada.sql.functions.casting import _temporal_text
from levada.sql.functions.casting._intervals import as_seconds
from levada.sql.functions.temporal._clock import MINUTE, wall_clock
from levada.sql.registry import ArgumentError, function
from levada.sql.settings import settings
from levada.sql.syntax.intervals import FIELD_LIMITS, UNIT_SIZES, fields_of
from levada.sql.types import (
    BIGINT,
    CALENDAR_INTERVAL,
    DATE,
    DOUBLE,
    INT,
    INTERVAL_FIELDS,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    TINYINT,
    DecimalType,
    IntervalType,
)

_DATE_FIELDS = {
    "year": "year($0)",
    "yearofweek": "isoyear($0)",
    "quarter": "quarter($0)",
    "month": "month($0)",
    "weekofyear": "week($0)",
    "day": "day($0)",
    "dayofweek": "dayofweek($0) + 1",
    "dayofweek_iso": "isodow($0)",
    "weekday": "isodow($0) - 1",
    "dayofyear": "dayofyear($0)",
}
_EXTRACT_SPELLINGS = {
    "year": "year y years yr yrs",
    "yearofweek": "yearofweek",
    "quarter": "quarter qtr",
    "month": "month mon mons months",
    "weekofyear": "week w weeks",
    "day": "day d days",
    "dayofweek": "dayofweek dow",
    "dayofweek_iso": "dayofweek_iso dow_iso",
    "dayofyear": "doy",
    "hour": "hour h hours hr hrs",
    "minute": "minute m min mins minutes",
    "second": "second s sec seconds secs",
}
_SECONDS = DecimalType(8, 6)


def _wall(value: Expr) -> Expr:
    return wall_clock(expect(value, TIMESTAMP, TIMESTAMP_NTZ))


def _field(name: str, value: Expr) -> Expr:
    if name in _DATE_FIELDS:
        return native(f"CAST({_DATE_FIELDS[name]} AS INTEGER)", INT, expect(value, DATE))
    return native(f"CAST({name}($0) AS INTEGER)", INT, _wall(value))


def _define_field(name: str, *aliases: str) -> None:
    function(name, *aliases)(lambda value: _field(name, value))


_define_field("day", "dayofmonth")
for _name in ("year", "quarter", "month", "weekofyear", "dayofweek", "weekday", "dayofyear", *INTERVAL_FIELDS[3:]):
    _define_field(_name)


@function("dayname")
def dayname(value: Expr) -> Expr:
    return native("strftime($0, '%a')", STRING, expect(value, DATE))


@function("monthname")
def monthname(value: Expr) -> Expr:
    return native("strftime($0, '%b')", STRING, expect(value, DATE))


@function("extract", label=lambda _, names: f"extract({names[0]} FROM {names[1]})")
@function("date_part", "datepart")
def extract(field: Expr, source: Expr) -> Expr:
    spelling = constant(field, "the field to extract")
    if spelling is None:
        return literal(None, DOUBLE)
    name = next((name for name, words in _EXTRACT_SPELLINGS.items() if str(spelling).lower() in words.split()), "")
    if isinstance(source.type, IntervalType):
        if name in fields_of(source.type):
            limit = f" % {FIELD_LIMITS[name]}" if name in FIELD_LIMITS else ""
            whole = f"$0 % {MINUTE}" if name == "second" else f"$0 // {UNIT_SIZES[name]}{limit}"
            return _interval_field(name, native(whole, BIGINT, source))
    elif source.type == CALENDAR_INTERVAL:
        if name in INTERVAL_FIELDS:
            return _calendar_field(name, source)
    elif name == "second":
        return as_seconds(native("microsecond($0)", BIGINT, _wall(source)), _SECONDS)
    elif name:
        return _field(name, source)
    raise ArgumentError(f'{source.type} has no field "{spelling}"')


def _calendar_field(name: str, source: Expr) -> Expr:
    template = {"second": "microsecond($0)", "hour": "hour($0) % 24", "day": "day($0) + hour($0) // 24"}
    return _interval_field(name, native(template.get(name, f"{name}($0)"), BIGINT, source))


def _interval_field(name: str, count: Expr) -> Expr:
    if name == "second":
        return as_seconds(count, _SECONDS)
    return stored_as(count, TINYINT if name in FIELD_LIMITS else INT)


@function("current_timestamp", "now")
def current_timestamp() -> Expr:
    return _temporal_text.now()


@function("current_date", "curdate", label=lambda _call, _names: "current_date()")
def current_date() -> Expr:
    return _temporal_text.today()


@function("localtimestamp")
def localtimestamp() -> Expr:
    return wall_clock(_temporal_text.now())


@function("current_timezone")
def current_timezone() -> Expr:
    return literal(settings().time_zone)
