"""Spark's order of nested values."""

from __future__ import annotations

from collections.abc import Sequence

from levada.sql import types
from levada.sql.expressions import Expr
from levada.sql.forms import is_present, lambda_of, let, native, references
from levada.sql.functions.nested._containers import fields_of, unless_null
from levada.sql.registry import ArgumentError
from levada.sql.types import ArrayType, DataType, MapType, StructType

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
    return unless_null(_row(fields_of(value)), value)


def _row(values: Sequence[Expr]) -> Expr:
    parts = [part for each in values for part in (is_present(each), order_key(each))]
    return native(f"row({references(len(parts))})", _KEY, *parts)
