"""Constants as DuckDB SQL."""

from __future__ import annotations

import math
from decimal import Decimal

from levada.sql import types
from levada.sql.expressions import Expr, Literal


def quote_text(text: str) -> str:
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def constant_text(constant: Literal) -> str:
    value, data_type = constant.value, constant.type
    match value:
        case None:
            return "NULL" if data_type == types.NULL else f"CAST(NULL AS {data_type.storage})"
        case bool():
            return "true" if value else "false"
        case str() if data_type == types.STRING:
            return quote_text(value)
        case bytes():
            return f"unhex('{value.hex()}')"
        case int() if data_type == types.INT and value >= 0:
            return str(value)
        case int() if data_type == types.DATE:
            return f"(DATE '1970-01-01' + {value})"
        case int() if data_type in (types.TIMESTAMP, types.TIMESTAMP_NTZ):
            return f"make_timestamp{'tz' if data_type == types.TIMESTAMP else ''}(CAST('{value}' AS BIGINT))"
        case Decimal():
            value = format(value, "f")
        case float() if math.isnan(value):
            value = "nan"
    return f"CAST({quote_text(str(value))} AS {data_type.storage})"


def frame_bound(offset: Expr | None, unbounded_side: str) -> str:
    if offset is None:
        return f"UNBOUNDED {unbounded_side}"
    assert isinstance(offset, Literal) and isinstance(offset.value, int | float | Decimal)
    if offset.value == 0:
        return "CURRENT ROW"
    distance = constant_text(Literal(offset.type, -offset.value if offset.value < 0 else offset.value))
    if isinstance(offset.type, types.IntervalType):
        distance = f"to_{'months' if offset.type.in_months else 'microseconds'}({distance})"
    return f"{distance} {'PRECEDING' if offset.value < 0 else 'FOLLOWING'}"
