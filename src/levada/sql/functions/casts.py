"""CAST and TRY_CAST. The target type arrives as a null of that type."""

from __future__ import annotations

from levada.sql import types
from levada.sql.expressions import Expr, Literal
from levada.sql.forms import native, stored_as
from levada.sql.functions._nested_casts import nested_cast
from levada.sql.functions._temporal_casts import temporal_cast
from levada.sql.registry import function
from levada.sql.types import DataType


@function("cast")
def cast(value: Expr, target: Expr) -> Expr:
    source, to = value.type, target.type
    if source == to:
        return value
    if source == types.NULL:
        return Literal(to, None)
    if source.is_nested:
        return nested_cast(value, to)
    if _is_temporal(source) or _is_temporal(to):
        return temporal_cast(value, to)
    if (source, to) == (types.STRING, types.BINARY):
        return native("encode($0)", to, value)
    return stored_as(value, to)


def _is_temporal(data_type: DataType) -> bool:
    return data_type.is_datetime or isinstance(data_type, types.IntervalType) or data_type == types.CALENDAR_INTERVAL
