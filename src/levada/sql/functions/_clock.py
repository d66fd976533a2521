"""Moves between instants and wall-clock times."""

from __future__ import annotations

from levada.sql.expressions import Expr
from levada.sql.forms import native
from levada.sql.settings import settings
from levada.sql.types import TIMESTAMP, TIMESTAMP_NTZ


def wall_clock(instant: Expr) -> Expr:
    """A timestamp as the clock in the session's zone shows it."""
    if settings().is_utc:
        return native("make_timestamp(epoch_us($0))", TIMESTAMP_NTZ, instant)
    return native("timezone($1, $0)", TIMESTAMP_NTZ, instant, settings().time_zone)


def instant(wall: Expr) -> Expr:
    """The moment at which the clock in the session's zone shows `wall`."""
    if settings().is_utc:
        return native("make_timestamptz(epoch_us($0))", TIMESTAMP, wall)
    return native("timezone($1, $0)", TIMESTAMP, wall, settings().time_zone)
