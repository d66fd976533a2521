"""Moves between instants and wall-clock times, by Java's rules for zone names, gaps and overlaps."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from levada.errors import LevadaError
from levada.sql.database import constant, written
from levada.sql.expressions import Expr, Literal, literal
from levada.sql.forms import let, native
from levada.sql.settings import settings
from levada.sql.types import BIGINT, BOOLEAN, INT, STRING, TIMESTAMP, TIMESTAMP_NTZ, DataType, internal

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

Zone = Expr
"""An offset from UTC in seconds, or the name of a region as a string. Only a region needs ICU, which is slow."""

UTC: Zone = literal(0)

_OFFSET = r"(?:UTC|GMT|UT)?[+-](?:\d\d?(?::\d\d?|:\d\d:\d\d)?|\d{4}|\d{6})"
# ICU ignores case and Java does not, so a region must also be spelt in the style of the zone database.
_WORD = "(?:[A-Z][a-z]+(?:[A-Z]+[a-z]+)?|of|es|au|IN)"
_REGION = (
    rf"(?:[A-Z][a-z]+|US)(?:[/_-]{_WORD})+|(?:Etc/|Australia/|SystemV/)?[A-Z]{{2,3}}(?:\d\d?(?:[A-Z]{{3}})?)?"
    r"|Etc/GMT[+-]\d+|[A-Z][a-z]{3,}|GB-Eire|NZ-CHAT|W-SU"
)
_UNKNOWN_TO_JAVA = ("ROC", "Factory", "US/Pacific-New", "Canada/East-Saskatchewan")


def micros(moment: Expr) -> Expr:
    """Microseconds since 1970, for a timestamp of either kind."""
    return native("epoch_us($0)", BIGINT, moment)


def from_micros(count: Expr, result: DataType = TIMESTAMP) -> Expr:
    return native(f"make_timestamp{'tz' if result == TIMESTAMP else ''}($0)", result, count)


def shifted(moment: Expr, amount: Expr) -> Expr:
    return from_micros(native("epoch_us($0) + $1", BIGINT, moment, amount), moment.type)


def offset_seconds(text: Expr) -> Expr:
    """The seconds in the first offset found in `text`, such as `-3` or `+05:30`. Null if it is out of range."""
    groups = r"regexp_extract($0, '([+-])(\d\d?):?(\d\d?)?:?(\d\d)?', ['sign', 'h', 'm', 's'])"
    h, m, s = (f"CAST('0' || $0.{name} AS INTEGER)" for name in "hms")

    def total(parts: Expr) -> Expr:
        size = native(f"CASE WHEN {m} < 60 AND {s} < 60 THEN {h} * 3600 + {m} * 60 + {s} END", INT, parts)
        return native("CASE WHEN $0 <= 64800 THEN if($1.sign = '-', -$0, $0) END", INT, size, parts)

    return let(native(groups, internal("STRUCT"), text), total)


def _fixed_offset(name: Expr) -> Expr:
    template = (
        "CASE WHEN $0 IN ('Z', 'UT', 'UTC', 'GMT') THEN 0 WHEN $0 = 'EST' THEN -18000 WHEN $0 = 'MST' THEN -25200"
        " WHEN $0 = 'HST' THEN -36000 WHEN regexp_full_match($0, $1) THEN $2 END"
    )
    return native(template, INT, name, _OFFSET, offset_seconds(name))


def _is_region(name: Expr) -> Expr:
    known = "TRY_CAST('2000-01-01 00:00:00 ' || $0 AS TIMESTAMPTZ) IS NOT NULL"
    template = f"CASE WHEN regexp_full_match($0, $1) AND $0 NOT IN {_UNKNOWN_TO_JAVA} THEN {known} END"
    return native(template, BOOLEAN, name, _REGION)


@cache
def zone_named(name: str) -> Zone | None:
    if (seconds := constant(_fixed_offset(literal(name)))) is not None:
        return literal(seconds)
    return literal(name) if constant(_is_region(literal(name))) else None


def session_zone() -> Zone:
    if settings().is_utc:
        return UTC
    if (zone := zone_named(settings().time_zone)) is None:
        raise LevadaError(f'"{settings().time_zone}" is not a time zone')
    return zone


def in_zone(name: Expr, build: Callable[[Zone], Expr]) -> Expr:
    """`build` for the zone that has this name, or null if none has."""
    if isinstance(plain := written(name), Literal):
        zone = None if plain.value is None else zone_named(str(plain.value))
        return literal(None, build(UTC).type) if zone is None else build(zone)

    def choose(text: Expr) -> Expr:
        fixed = let(_fixed_offset(text), build)
        return native("coalesce($0, CASE WHEN $1 THEN $2 END)", fixed.type, fixed, _is_region(text), build(text))

    return let(name, choose)


def _moved(moment: Expr, sign: str, seconds: Expr, result: DataType) -> Expr:
    if seconds == UTC:
        return from_micros(micros(moment), result)
    return from_micros(native(f"epoch_us($0) {sign} $1 * 1000000::BIGINT", BIGINT, moment, seconds), result)


def wall_clock(moment: Expr, zone: Zone | None = None) -> Expr:
    """A timestamp as the clock in a zone shows it, by default the session's. A timestamp_ntz is that already."""
    if moment.type == TIMESTAMP_NTZ:
        return moment
    zone = zone or session_zone()
    if zone.type == STRING:
        return native("timezone($1, $0)", TIMESTAMP_NTZ, moment, zone)
    return _moved(moment, "+", zone, TIMESTAMP_NTZ)


def instant(wall: Expr, zone: Zone | None = None) -> Expr:
    """The moment at which the clock in a zone shows `wall`: the earlier, if it does so twice."""
    region = zone or session_zone()
    if region.type != STRING:
        return _moved(wall, "-", region, TIMESTAMP)

    # ICU takes the later moment, so the offset of the day before is tried first.
    def resolve(shown: Expr) -> Expr:
        day_before = native(f"make_timestamptz(epoch_us($0) - {DAY})", TIMESTAMP, shown)
        return _preferring_offset_of(day_before, shown, region, native("timezone($1, $0)", TIMESTAMP, shown, region))

    return let(wall, resolve)


def _preferring_offset_of(model: Expr, wall: Expr, region: Zone, otherwise: Expr) -> Expr:
    guess = "make_timestamptz(epoch_us($0) + (epoch_us($1) - epoch_us(timezone($2, $1))))"
    candidate = native(guess, TIMESTAMP, wall, model, region)
    template = "CASE WHEN timezone($1, $0) = $2 THEN $0 ELSE $3 END"
    return native(template, TIMESTAMP, candidate, region, wall, otherwise)


def on_the_clock(moment: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """`moment` with its wall-clock time changed. It keeps its offset where the new time is ambiguous."""
    if moment.type == TIMESTAMP_NTZ:
        return change(moment)
    zone = session_zone()
    if zone.type != STRING:
        return instant(change(wall_clock(moment)))
    return let(
        moment,
        lambda start: let(
            change(wall_clock(start)), lambda wall: _preferring_offset_of(start, wall, zone, instant(wall))
        ),
    )
