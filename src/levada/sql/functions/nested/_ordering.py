"""Spark's order of nested values."""

from __future__ import annotations

from collections.abc import Sequence

from levada.sql import types
from levada.sql.expressions import Expr
from levada.sql.forms import lambda_of, let, native, references
from levada.sql.registry import ArgumentError
from levada.sql.types import BOOLEAN, ArrayType, DataType, MapType, StructType

_KEY = types.internal("ANY")


def require_order(data_type: DataType) -> None:
    if isinstance(data_type, MapType) or data_type == types.CALENDAR_INTERVAL:
        raise ArgumentError(f"values of type {data_type} cannot be compared")
    for child in data_type.children:
        require_order(child)


def order_key(value: Expr) -> Expr:
    """A value that DuckDB orders as Spark orders `value`: inner nulls come first, and field names do not count."""
    if isinstance(value.type, ArrayType):
        return native("list_transform($0, $1)", _KEY, value, lambda_of(lambda each: _row([each]), value.type.element))
    if isinstance(value.type, StructType):
        return let(value, _struct_key)
    return value


def _struct_key(value: Expr) -> Expr:
    fields = [native(f"struct_extract_at($0, {at})", each, value) for at, each in enumerate(value.type.children, 1)]
    return native("CASE WHEN $0 IS NOT NULL THEN $1 END", _KEY, value, _row(fields))


def _row(values: Sequence[Expr]) -> Expr:
    parts = [part for each in values for part in (native("$0 IS NOT NULL", BOOLEAN, each), order_key(each))]
    return native(f"row({references(len(parts))})", _KEY, *parts)
