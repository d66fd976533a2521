"""Casts from arrays, maps and structs."""

from __future__ import annotations

from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr
from levada.sql.forms import native, references, stored_as
from levada.sql.functions.nested._containers import (
    fields_of,
    keys_of,
    map_of,
    mapped,
    mapped_entries,
    struct_of,
    unless_null,
    values_of,
)
from levada.sql.functions.text._text import joined
from levada.sql.registry import ArgumentError
from levada.sql.settings import settings
from levada.sql.types import INTEGRALS, NULL, STRING, ArrayType, DataType, MapType, StructType


def nested_cast(value: Expr, target: DataType) -> Expr:
    source = value.type
    if target == STRING:
        return _to_text(value)
    if type(source) is not type(target) or len(source.children) != len(target.children):
        raise ArgumentError(f"{source} cannot be cast to {target}")
    if isinstance(target, StructType):
        pairs = zip(target.fields, fields_of(value), strict=True)
        return unless_null(struct_of([(field.name, cast(each, field.type)) for field, each in pairs]), value)
    if isinstance(source, MapType) and isinstance(target, MapType):
        if settings().mode != "ansi" and source.key == STRING != target.key:
            raise ArgumentError(f"a map's key could become null in a cast from {source.key} to {target.key}")
        return map_of(cast(keys_of(value), ArrayType(target.key)), cast(values_of(value), ArrayType(target.value)))
    [element], [wanted] = source.children, target.children
    if element == NULL or (element.is_integral and wanted.is_integral and _is_wider(wanted, element)):
        return stored_as(value, target)
    return mapped(value, lambda each: cast(each, wanted))


def _is_wider(left: DataType, right: DataType) -> bool:
    return INTEGRALS.index(left) > INTEGRALS.index(right)


def _shown(value: Expr) -> Expr:
    return native("coalesce($0, 'null')", STRING, cast(value, STRING))


def _shown_entry(key: Expr, value: Expr) -> Expr:
    return native("$0 || ' -> ' || $1", STRING, _shown(key), _shown(value))


def _to_text(value: Expr) -> Expr:
    if isinstance(value.type, StructType):
        fields = [_shown(each) for each in fields_of(value)]
        inside: Expr = native(f"concat_ws(', ', {references(len(fields))})", STRING, *fields)
    elif isinstance(value.type, MapType):
        inside = joined(mapped_entries(value, _shown_entry), ", ")
    else:
        inside = joined(mapped(value, _shown), ", ")
    opening, closing = "[]" if isinstance(value.type, ArrayType) else "{}"
    return unless_null(native("concat($0, $1, $2)", STRING, opening, inside, closing), value)
