"""Arrow batches as an Avro file, in which every value may be null, as when Spark writes one."""

from __future__ import annotations

import importlib.util
import io
import itertools
from collections.abc import Iterable, Iterator
from typing import IO, Any

import pyarrow as pa

from levada.portable.avro_container import (
    avro_block_bytes,
    avro_header_bytes,
    new_avro_header,
    read_avro_blocks,
    read_avro_header,
)

AVRO_BLOCK_BYTES = 2**20
_AVRO_NAMES = {"bool": "boolean", "int64": "long", "large_string": "string", "binary": "bytes", "large_binary": "bytes"}


def _avro_type(kind: Any, names: Iterator[str], plain: bool) -> Any:
    """With `plain`, a type of the same encoding that needs no conversion: no maps, and no logical types."""

    def nullable(part: Any) -> Any:
        return ["null", _avro_type(part, names, plain)]

    if pa.types.is_struct(kind):
        return {
            "type": "record",
            "name": next(names),
            "fields": [{"name": f.name, "type": nullable(f.type)} for f in kind],
        }
    if pa.types.is_map(kind):
        pair = [{"name": "key", "type": "string"}, {"name": "value", "type": nullable(kind.item_type)}]
        entries = {"type": "array", "items": {"type": "record", "name": next(names), "fields": pair}}
        return entries if plain else {"type": "map", "values": pair[1]["type"]}
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return {"type": "array", "items": nullable(kind.value_type)}
    if pa.types.is_decimal(kind):
        logical = {"logicalType": "decimal", "precision": kind.precision, "scale": kind.scale}
        return "bytes" if plain else {"type": "bytes", **logical}
    if pa.types.is_date(kind):
        return "int" if plain else {"type": "int", "logicalType": "date"}
    if pa.types.is_timestamp(kind):
        return "long" if plain else {"type": "long", "logicalType": "local-" * (not kind.tz) + "timestamp-micros"}
    if pa.types.is_null(kind):
        return "string"
    return _AVRO_NAMES.get(str(kind), "int" if pa.types.is_integer(kind) else str(kind))


def _plain_values(values: Any) -> Any:
    """An array as the plain type describes it."""
    kind = values.type
    if pa.types.is_struct(kind):
        fields = [_plain_values(each) for each in values.flatten()]
        return pa.StructArray.from_arrays(fields, [each.name for each in kind], mask=values.is_null())
    if kind.num_fields:
        # A slice's own offsets cannot be given a mask, so they are copied.
        offsets = pa.array(values.offsets.to_numpy().astype("int32"))
        items = (
            pa.StructArray.from_arrays([values.keys, values.items], ["key", "value"])
            if pa.types.is_map(kind)
            else values.values
        )
        return pa.ListArray.from_arrays(offsets, _plain_values(items), mask=values.is_null())
    if pa.types.is_decimal(kind):
        return _decimal_bytes(values)
    if pa.types.is_timestamp(kind) or kind == pa.int64():
        return values.cast(pa.int64())
    if pa.types.is_null(kind):
        return values.cast(pa.string())
    return values.cast(pa.int32()) if pa.types.is_date(kind) or pa.types.is_integer(kind) else values


def _decimal_bytes(values: Any) -> Any:
    """Big-endian two's complement. Polars 2.2 would drop the sign byte of some, and write 2**32 - 1 as -1."""
    import numpy

    if not len(values):
        return pa.array([], pa.binary())
    size = (10**values.type.precision).bit_length() // 8 + 1
    stored = numpy.frombuffer(values.buffers()[1], "uint8", 16 * (values.offset + len(values))).reshape(-1, 16)
    turned = pa.py_buffer(stored[:, size - 1 :: -1].tobytes())
    fixed = pa.Array.from_buffers(pa.binary(size), len(values), [values.buffers()[0], turned], offset=values.offset)
    return fixed.cast(pa.binary())


def _holds_arrow_map(kind: Any) -> bool:
    return pa.types.is_map(kind) or any(_holds_arrow_map(kind.field(at).type) for at in range(kind.num_fields))


def write_avro(file: IO[bytes], schema: Any, batches: Iterable[Any], codec: str, name: str, namespace: str) -> None:
    record = pa.struct(list(schema))

    def described(plain: bool) -> Any:
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))
        return {**_avro_type(record, names, plain), **({"namespace": namespace} if namespace else {})}

    header = new_avro_header(described(plain=False), codec)
    plain_avro = described(plain=True)
    # Polars would let a map's keys be null, which changes their encoding.
    suits_polars = importlib.util.find_spec("polars") and not _holds_arrow_map(record)
    file.write(avro_header_bytes(header))
    for batch in batches:
        step = max(AVRO_BLOCK_BYTES * batch.num_rows // max(batch.nbytes, 1), 1)
        plain = pa.RecordBatch.from_struct_array(_plain_values(batch.to_struct_array()))
        for start in range(0, batch.num_rows, step):
            encoded = io.BytesIO()
            if suits_polars:
                import polars

                polars.DataFrame(plain.slice(start, step)).write_avro(encoded)
            else:
                import fastavro

                fastavro.writer(encoded, plain_avro, plain.slice(start, step).to_pylist())
            encoded.seek(0)
            for count, data in read_avro_blocks(encoded, read_avro_header(encoded)):
                file.write(avro_block_bytes(header, count, data))
