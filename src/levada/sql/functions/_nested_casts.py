"""Casts from arrays, maps and structs."""

from __future__ import annotations

from levada.sql.coercion import cast
from levada.sql.expressions import Expr
from levada.sql.forms import lambda_of, native, references, stored_as
from levada.sql.types import STRING, ArrayType, DataType, Field, MapType, StructType


def nested_cast(value: Expr, target: DataType) -> Expr:
    return _to_text(value) if target == STRING else stored_as(value, target)


def _shown(value: Expr) -> Expr:
    return native("coalesce($0, 'null')", STRING, cast(value, STRING))


def _fields(value: Expr) -> list[Expr]:
    return [
        _shown(native("struct_extract_at($0, $1)", each, value, at + 1)) for at, each in enumerate(value.type.children)
    ]


def _to_text(value: Expr) -> Expr:
    joined = "$2 || array_to_string(list_transform($0, $1), ', ') || $3"
    if isinstance(value.type, ArrayType):
        return native(joined, STRING, value, lambda_of(_shown, value.type.element), "[", "]")
    if isinstance(value.type, MapType):
        entry = StructType((Field("key", value.type.key), Field("value", value.type.value)))
        show = lambda_of(lambda each: native("$0 || ' -> ' || $1", STRING, *_fields(each)), entry)
        return native(joined, STRING, native("map_entries($0)", ArrayType(entry), value), show, "{", "}")
    fields = _fields(value)
    listed = references(len(fields), start=1)
    return native(
        f"CASE WHEN $0 IS NOT NULL THEN '{{' || concat_ws(', ', {listed}) || '}}' END", STRING, value, *fields
    )
