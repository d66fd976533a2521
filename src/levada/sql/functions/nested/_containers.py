"""Building arrays, maps and structs and taking them apart, for the functions that work on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from levada.errors import UnsupportedError
from levada.sql.expressions import Expr, literal
from levada.sql.forms import Operand, lambda_of, native, references, stored_as
from levada.sql.registry import ArgumentError
from levada.sql.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    FLOAT,
    NULL,
    ArrayType,
    DataType,
    Field,
    MapType,
    StructType,
    holds_map,
    internal,
)


def element_type(array: Expr) -> DataType:
    if not isinstance(array.type, ArrayType):
        raise ArgumentError(f"an array is needed, not {array.type}")
    return array.type.element


def map_type(value: Expr) -> MapType:
    if not isinstance(value.type, MapType):
        raise ArgumentError(f"a map is needed, not {value.type}")
    return value.type


def array_or_null(value: Expr) -> Expr:
    """For the functions that take an untyped NULL as an array."""
    return literal(None, ArrayType(NULL)) if value.type == NULL else value


def map_or_null(value: Expr) -> Expr:
    return literal(None, MapType(NULL, NULL)) if value.type == NULL else value


def array_of(element: DataType, values: Sequence[Operand]) -> Expr:
    if not values:
        return stored_as(native("[]", ArrayType(NULL)), ArrayType(element))
    return native(f"[{references(len(values))}]", ArrayType(element), *values)


def struct_of(fields: Sequence[tuple[str, Expr]]) -> Expr:
    if not fields:
        raise UnsupportedError("the embedded engine has no struct without fields")
    row = native(f"row({references(len(fields))})", internal("TUPLE"), *(value for _, value in fields))
    return stored_as(row, StructType(tuple(Field(name, value.type) for name, value in fields)))


def map_of(keys: Expr, values: Expr) -> Expr:
    """Like Spark, DuckDB fails on a null or repeated key and on lists of different lengths."""
    if holds_map(element_type(keys)):
        raise ArgumentError("a map's key cannot hold a map")
    return native("map($0, $1)", MapType(element_type(keys), element_type(values)), without_negative_zero(keys), values)


def without_negative_zero(value: Expr) -> Expr:
    if not value.type.contains(FLOAT, DOUBLE):
        return value
    if isinstance(value.type, StructType):
        pairs = zip(value.type.fields, fields_of(value), strict=True)
        return unless_null(struct_of([(field.name, without_negative_zero(each)) for field, each in pairs]), value)
    if isinstance(value.type, ArrayType):
        return mapped(value, without_negative_zero)
    return native("CASE WHEN $0 = 0 THEN abs($0) ELSE $0 END", value.type, value)


def fields_of(struct: Expr) -> list[Expr]:
    return [native(f"struct_extract_at($0, {at})", each, struct) for at, each in enumerate(struct.type.children, 1)]


def keys_of(value: Expr) -> Expr:
    return native("map_keys($0)", ArrayType(map_type(value).key), value)


def values_of(value: Expr) -> Expr:
    return native("map_values($0)", ArrayType(map_type(value).value), value)


def entries_of(value: Expr) -> Expr:
    given = map_type(value)
    return native(
        "map_entries($0)", ArrayType(StructType((Field("key", given.key), Field("value", given.value)))), value
    )


def length_of(array: Expr) -> Expr:
    return native("len($0)", BIGINT, array)


def item(array: Expr, position: Operand) -> Expr:
    """Counted from 1, or from the end if negative; null if there is none."""
    return native("list_extract($0, $1)", element_type(array), array, position)


def mapped(array: Expr, build: Callable[..., Expr], *, numbered: bool = False) -> Expr:
    """`build` takes an element and, if `numbered`, its position counted from 1."""
    change = lambda_of(build, element_type(array), *[BIGINT] * numbered)
    return native("list_transform($0, $1)", ArrayType(change.type), array, change)


def filtered(array: Expr, test: Callable[..., Expr], *, numbered: bool = False) -> Expr:
    return native("list_filter($0, $1)", array.type, array, lambda_of(test, element_type(array), *[BIGINT] * numbered))


def mapped_entries(value: Expr, build: Callable[[Expr, Expr], Expr]) -> Expr:
    """The array of `build(key, value)` for a map's entries."""
    return mapped(entries_of(value), lambda entry: build(*fields_of(entry)))


def has_null(array: Expr) -> Expr:
    return native("list_position($0, NULL) IS NOT NULL", BOOLEAN, array)


def unless_null(result: Expr, *inputs: Expr) -> Expr:
    """`result`, or null if any input is."""
    present = " AND ".join(f"${at} IS NOT NULL" for at in range(1, len(inputs) + 1))
    return native(f"CASE WHEN {present} THEN $0 END", result.type, result, *inputs)
