"""Dates and timestamps to and from text, as CAST reads and writes them."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from levada.sql.database import written
from levada.sql.expressions import Expr, Literal, literal
from levada.sql.forms import is_present, let, native, stored_as, when
from levada.sql.functions.nested._containers import fields_of, struct_of
from levada.sql.functions.temporal._calendar import date_of, fraction_micros, or_invalid, plus_days, wall_time_of
from levada.sql.functions.temporal._clock import DAY, SECOND, Zone, in_zone, instant, session_zone, wall_clock
from levada.sql.settings import settings
from levada.sql.types import BOOLEAN, DATE, INT, STRING, TIMESTAMP, TIMESTAMP_NTZ, DataType, internal

_ISO_DATE = r"\d{4}-\d\d-\d\d"
_ISO_TIME = r"[ T](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,9})?"
_ISO_LOCAL = f"{_ISO_DATE}(?:{_ISO_TIME})?"
ISO_OFFSET = r"(?:Z|[+-](?:0\d|1[0-7]):[0-5]\d)"
_ISO_WITH_OFFSET = _ISO_DATE + _ISO_TIME + ISO_OFFSET

BLANKS = r"[\x00-\x20\x7f]*"
_ANY_DATE = rf"(?s)^{BLANKS}([+-]?\d{{4,7}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?{BLANKS}$"
_ANY_TIME = r"(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?[\x00-\x20]*([A-Z+-][!-~]*)?)?)?"
_ANY_TIMESTAMP = rf"^{BLANKS}([+-]?\d{{4,6}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T]{_ANY_TIME})?)?)?{BLANKS}$"
_TIME_ALONE = rf"^(?:T|{BLANKS}(\d\d?:))"
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_GROUPS = internal("STRUCT")


def now() -> Expr:
    return literal(settings().now, TIMESTAMP)


def today() -> Expr:
    return stored_as(wall_clock(now()), DATE)


def from_text(text: Expr, target: DataType) -> Expr:
    if isinstance(plain := written(text), Literal) and (known := _known_when_planning(str(plain.value), target)):
        return known
    read = _date if target == DATE else lambda each: _timestamp(each, target)
    return let(text, lambda each: or_invalid(read(each), [each], "cannot cast '", each, f"' to {target}"))


def _known_when_planning(text: str, target: DataType) -> Expr | None:
    word = text.strip().lower()
    if word == "now":
        return now() if target == TIMESTAMP else stored_as(wall_clock(now()), target)
    if word in _DAYS_FROM_TODAY:
        day = plus_days(today(), literal(_DAYS_FROM_TODAY[word]))
        return instant(stored_as(day, TIMESTAMP_NTZ)) if target == TIMESTAMP else stored_as(day, target)
    if word == "epoch":
        return literal(0, target)
    if not re.fullmatch(_ISO_LOCAL, text, re.ASCII):
        return None
    try:
        count = (datetime.fromisoformat(text) - datetime(1970, 1, 1)) // timedelta(microseconds=1)
    except ValueError:
        return None
    if target != TIMESTAMP:
        return literal(count // DAY if target == DATE else count, target)
    if isinstance(zone := session_zone(), Literal) and isinstance(zone.value, int):
        return literal(count - zone.value * SECOND, target)
    return instant(literal(count, TIMESTAMP_NTZ))


def _number(groups: Expr, name: str, default: int | None) -> Expr:
    return native(f"coalesce(TRY_CAST($0.{name} AS INTEGER), $1)", INT, groups, default)


def _date_in(groups: Expr) -> Expr:
    return date_of(_number(groups, "y", None), _number(groups, "mo", 1), _number(groups, "d", 1))


def _date(text: Expr) -> Expr:
    # DuckDB reads more spellings than Spark, so its answer stands only if it prints back as the text.
    lenient = let(native("regexp_extract($0, $1, ['y', 'mo', 'd'])", _GROUPS, text, _ANY_DATE), _date_in)
    bare = native("CASE WHEN strlen($0) = 10 THEN TRY_CAST($0 AS DATE) END", DATE, text)
    template = (
        "CASE WHEN CAST($0 AS VARCHAR) = $1 THEN $0 WHEN regexp_matches($1, $2) THEN TRY_CAST(left($1, 10) AS DATE)"
        " WHEN $1 <> '' THEN $3 END"
    )
    return native(template, DATE, bare, text, f"^{_ISO_DATE}[ T]", lenient)


def _timestamp(text: Expr, target: DataType) -> Expr:
    local = native("TRY_CAST($0 AS TIMESTAMP)", TIMESTAMP_NTZ, text)
    template = (
        "CASE WHEN regexp_full_match($0, $1) THEN $2"
        f" WHEN regexp_full_match($0, $3) THEN TRY_CAST($0 AS {target.storage}) WHEN $0 <> '' THEN $4 END"
    )
    plain = instant(local) if target == TIMESTAMP else local
    usual = f"{_ISO_DATE}(?:{_ISO_TIME}Z?)?" if settings().is_utc else _ISO_LOCAL
    return native(template, target, text, usual, plain, _ISO_WITH_OFFSET, _lenient_timestamp(text, target))


def _lenient_timestamp(text: Expr, target: DataType) -> Expr:
    """A time alone, as in `T12:30`, is today's. It is read with a stand-in date."""
    is_time = native("regexp_matches($0, $1)", BOOLEAN, text, _TIME_ALONE)
    dated = native(r"regexp_replace($0, $1, '1970-01-01 \1')", STRING, text, _TIME_ALONE)

    def wall_and_zone(groups: Expr) -> Expr:
        hour, minute, second = (_number(groups, name, 0) for name in ("h", "mi", "s"))
        wall = wall_time_of(_date_in(groups), hour, minute, second, fraction_micros(native("$0.f", STRING, groups)))
        name = native("coalesce(nullif($0.zone, ''), $1)", STRING, groups, settings().time_zone)
        return struct_of([("wall", wall), ("zone", name)])

    def placed(read: Expr) -> Expr:
        wall, name = fields_of(read)

        def at(zone: Zone) -> Expr:
            if target == TIMESTAMP_NTZ:
                return when(is_present(zone), wall)
            on_today = "CASE WHEN $0 THEN CAST($1 AS DATE) + CAST($2 AS TIME) ELSE $2 END"
            return instant(native(on_today, TIMESTAMP_NTZ, is_time, wall_clock(now(), zone), wall), zone)

        return in_zone(name, at)

    extract = "regexp_extract($0, $1, ['y', 'mo', 'd', 'h', 'mi', 's', 'f', 'zone'])"
    groups = native(extract, _GROUPS, dated if target == TIMESTAMP else text, _ANY_TIMESTAMP)
    return let(let(groups, wall_and_zone), placed)


def year_text(year: Expr, width: int) -> Expr:
    """Java gives a plus sign to a year that overflows a width of four or more."""
    plus = f"WHEN $0 >= {10**width} THEN '+' " if width >= 4 else ""
    template = f"CASE WHEN $0 < 0 THEN '-' {plus}ELSE '' END || printf('%0{width}d', abs($0))"
    return native(template, STRING, year)


def by_year_range(wall: Expr, four_digits: Expr, otherwise: Expr) -> Expr:
    """DuckDB prints years as Java does only from 1 to 9999."""
    kind = wall.type.storage
    template = f"CASE WHEN $0 >= {kind} '0001-01-01' AND $0 < {kind} '10000-01-01' THEN $1 ELSE $2 END"
    return native(template, STRING, wall, four_digits, otherwise)


def to_text(value: Expr) -> Expr:
    def show(wall: Expr) -> Expr:
        plain = stored_as(wall, STRING)
        rest = r"$0 || regexp_replace(replace($1, ' (BC)', ''), '^\d+', '')"
        return by_year_range(wall, plain, native(rest, STRING, year_text(native("year($0)", INT, wall), 4), plain))

    return let(value if value.type == DATE else wall_clock(value), show)
