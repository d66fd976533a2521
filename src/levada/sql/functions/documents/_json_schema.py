"""The schema that Spark infers from one JSON text."""

from __future__ import annotations

import json
from functools import reduce

from levada.errors import UnsupportedError
from levada.portable.quoting import spark_name
from levada.sql.binding.coercion import as_decimal
from levada.sql.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    MAX_PRECISION,
    NULL,
    STRING,
    ArrayType,
    DataType,
    DecimalType,
    Field,
    StructType,
)


def inferred_schema(text: str) -> str:
    try:
        value = json.loads(text, object_pairs_hook=tuple)
    except ValueError:
        raise UnsupportedError("schema_of_json on the embedded engine needs standard JSON") from None
    found = _type_of(value)
    empty = "STRUCT<>" if isinstance(found, StructType) else "STRING"
    if isinstance(found, ArrayType) and isinstance(found.element, StructType):
        empty = "ARRAY<STRUCT<>>"
    return _spelled(found) or empty


def _type_of(value: object) -> DataType:
    match value:
        case None | "":
            return NULL
        case bool():
            return BOOLEAN
        case int() if -(2**63) <= value < 2**63:
            return BIGINT
        case int() if abs(value) < 10**MAX_PRECISION:
            return DecimalType(len(str(abs(value))), 0)
        case int() | float():
            return DOUBLE
        case list():
            start: DataType = NULL
            return ArrayType(reduce(_merged, map(_type_of, value), start))
        case tuple():
            if len(dict(value)) < len(value):
                raise UnsupportedError("schema_of_json on the embedded engine needs distinct names in an object")
            return _struct({name: _type_of(each) for name, each in value})
    return STRING


def _struct(fields: dict[str, DataType]) -> StructType:
    return StructType(tuple(Field(name, fields[name]) for name in sorted(fields, key=lambda n: n.encode("utf-16-be"))))


def _merged(left: DataType, right: DataType) -> DataType:
    if left == right or NULL in (left, right):
        return right if left == NULL else left
    if left.is_numeric and right.is_numeric:
        return DOUBLE if DOUBLE in (left, right) else max(map(as_decimal, (left, right)), key=lambda d: d.precision)
    if isinstance(left, ArrayType) and isinstance(right, ArrayType):
        return ArrayType(_merged(left.element, right.element))
    if isinstance(left, StructType) and isinstance(right, StructType):
        fields: dict[str, DataType] = {}
        for each in left.fields + right.fields:
            fields[each.name] = _merged(fields.get(each.name, NULL), each.type)
        return _struct(fields)
    return STRING


def _spelled(data_type: DataType) -> str:
    """Empty for a struct with no fields, and for what holds nothing else."""
    match data_type:
        case ArrayType(element):
            return (inside := _spelled(element)) and f"ARRAY<{inside}>"
        case StructType(fields):
            parts = [
                f"{spark_name(each.name)}: {text}" for each in fields if each.name and (text := _spelled(each.type))
            ]
            return f"STRUCT<{', '.join(parts)}>" if parts else ""
    return str(STRING if data_type == NULL else data_type).upper()
