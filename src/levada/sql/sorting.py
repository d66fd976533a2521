"""Spark's order of nested values, in which a null inside comes first. In DuckDB it comes last."""

from __future__ import annotations

from levada.errors import LevadaError
from levada.sql import types
from levada.sql.expressions import Expr
from levada.sql.forms import lambda_of, native, references, when
from levada.sql.types import ArrayType, DataType, MapType, StructType

_KEY = types.internal("SORT_KEY")


def holds_map(data_type: DataType) -> bool:
    return isinstance(data_type, MapType) or any(map(holds_map, data_type.children))


def check_sortable(value: Expr) -> Expr:
    if holds_map(value.type) or value.type.contains(types.CALENDAR_INTERVAL):
        raise LevadaError(f"values of type {value.type} have no order")
    return value


def sort_value(value: Expr) -> Expr:
    """Something that DuckDB sorts as Spark sorts `value`, and that is null when `value` is."""
    match value.type:
        case ArrayType(element=element):
            return native("list_transform($0, $1)", _KEY, value, lambda_of(_null_first, element))
        case StructType(fields=fields) if fields:
            parts = [native(f"struct_extract_at($0, {at + 1})", each.type, value) for at, each in enumerate(fields)]
            return when(is_present(value), native(f"row({references(len(parts))})", _KEY, *map(_null_first, parts)))
    return value


def is_present(value: Expr) -> Expr:
    return native("$0 IS NOT NULL", types.BOOLEAN, value)


def _null_first(value: Expr) -> Expr:
    return native("row($0, $1)", _KEY, is_present(value), sort_value(value))
