"""Casts to and from dates, timestamps and intervals."""

from __future__ import annotations

from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr, literal
from levada.sql.forms import fail, fail_if_ansi, native, stored_as
from levada.sql.functions.casting._intervals import interval_cast
from levada.sql.functions.casting._temporal_text import from_text, to_text
from levada.sql.functions.temporal._calendar import floor_divided
from levada.sql.functions.temporal._clock import SECOND, from_micros, instant, micros, wall_clock
from levada.sql.registry import ArgumentError
from levada.sql.settings import settings, trying
from levada.sql.types import BIGINT, BOOLEAN, DATE, DOUBLE, STRING, TIMESTAMP, TIMESTAMP_NTZ, DataType

_MAX_SECONDS = 9_223_372_022_400


def temporal_cast(value: Expr, target: DataType) -> Expr:
    source = value.type
    if not (source.is_datetime or target.is_datetime):
        return interval_cast(value, target)
    if source.is_datetime and target.is_datetime:
        wall = stored_as(value, TIMESTAMP_NTZ) if source == DATE else wall_clock(value)
        return instant(wall) if target == TIMESTAMP else stored_as(wall, target)
    if STRING in (source, target):
        return from_text(value, target) if source == STRING else to_text(value)
    if source == TIMESTAMP and target.is_numeric:
        return _to_seconds(value, target)
    if source.is_numeric and target == TIMESTAMP:
        return _from_seconds(value)
    if settings().mode == "legacy":
        if source == DATE and (target.is_numeric or target == BOOLEAN):
            return literal(None, target)
        if (source, target) == (TIMESTAMP, BOOLEAN):
            return native("epoch_us($0) <> 0", BOOLEAN, value)
        if (source, target) == (BOOLEAN, TIMESTAMP):
            return from_micros(stored_as(value, BIGINT))
    raise ArgumentError(f"{source} cannot be cast to {target}")


def _to_seconds(moment: Expr, target: DataType) -> Expr:
    if not target.is_integral:
        return cast(native(f"CAST(epoch_us($0) AS DOUBLE) / {SECOND}", DOUBLE, moment), target)
    seconds = floor_divided(micros(moment), SECOND)
    if settings().mode == "ansi":
        return cast(seconds, target)
    # Unlike a number, a timestamp that does not fit gives null and never wraps around.
    with trying():
        return cast(seconds, target)


def _from_seconds(seconds: Expr) -> Expr:
    if seconds.type.is_floating:
        count = f"CAST(trunc(CAST($0 AS DOUBLE) * {SECOND}) AS BIGINT)"
    elif seconds.type.is_integral:
        count = f"CAST($0 AS BIGINT) * {SECOND}"
    else:
        count = f"CAST(trunc($0) AS BIGINT) * {SECOND} + CAST(trunc(($0 - trunc($0)) * {SECOND}) AS BIGINT)"
    message = ("cannot cast ", seconds, " to timestamp")
    # Spark clamps other large numbers to a moment that DuckDB cannot hold.
    checked = seconds.type.is_floating and settings().mode != "legacy"
    template = (
        f"CASE WHEN abs(CAST($0 AS DOUBLE)) < {_MAX_SECONDS} THEN make_timestamptz({count})"
        " WHEN isfinite(CAST($0 AS DOUBLE)) THEN $1 WHEN $0 IS NOT NULL THEN $2 END"
    )
    return native(template, TIMESTAMP, seconds, (fail_if_ansi if checked else fail)(*message), fail_if_ansi(*message))
