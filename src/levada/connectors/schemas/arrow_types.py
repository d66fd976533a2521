"""The Arrow type that holds each of Spark's."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from levada.errors import LevadaError
from levada.sql import types
from levada.sql.types import DataType

_ATOMIC = {
    **dict(zip(types.INTEGRALS, (pa.int8(), pa.int16(), pa.int32(), pa.int64()), strict=True)),
    types.FLOAT: pa.float32(),
    types.DOUBLE: pa.float64(),
    types.BOOLEAN: pa.bool_(),
    types.STRING: pa.string(),
    types.NULL: pa.string(),
    types.BINARY: pa.binary(),
    types.DATE: pa.date32(),
    types.TIMESTAMP: pa.timestamp("us", "UTC"),
    types.TIMESTAMP_NTZ: pa.timestamp("us"),
}


def arrow_type(kind: DataType) -> Any:
    match kind:
        case types.DecimalType():
            return pa.decimal128(kind.precision, kind.scale)
        case types.ArrayType():
            return pa.list_(pa.field("element", arrow_type(kind.element)))
        case types.MapType():
            return pa.map_(arrow_type(kind.key), arrow_type(kind.value))
        case types.StructType():
            return pa.struct([(each.name, arrow_type(each.type)) for each in kind.fields])
    if kind not in _ATOMIC:
        raise LevadaError(f"a table cannot hold the type {kind}", hint="Cast it to a number or to text first.")
    return _ATOMIC[kind]
