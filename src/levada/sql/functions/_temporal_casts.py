"""Casts to and from dates, timestamps and intervals."""

from __future__ import annotations

from levada.sql.expressions import Expr
from levada.sql.forms import stored_as
from levada.sql.functions._clock import instant, wall_clock
from levada.sql.types import TIMESTAMP, TIMESTAMP_NTZ, DataType


def temporal_cast(value: Expr, target: DataType) -> Expr:
    if value.type == TIMESTAMP:
        value = wall_clock(value)
    return instant(stored_as(value, TIMESTAMP_NTZ)) if target == TIMESTAMP else stored_as(value, target)
