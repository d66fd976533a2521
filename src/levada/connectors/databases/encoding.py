"""Arrow columns in the forms that bulk paths take, with no row passing through Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from levada.portable.databases.session import DatabaseError

BAD_VALUE = "22000"


def mapped(batch: Any, change: Callable[[Any], Any]) -> Any:
    return pa.RecordBatch.from_arrays([change(each) for each in batch.columns], batch.schema.names)


def sliced(batches: Iterable[Any], rows: int) -> Iterator[Any]:
    return (batch.slice(start, rows) for batch in batches for start in range(0, batch.num_rows, rows))


def in_utc(values: Any) -> Any:
    is_instant = pa.types.is_timestamp(values.type) and values.type.tz
    return values.cast(pa.timestamp("us", "UTC")) if is_instant else values


def without_zone(values: Any) -> Any:
    return values.cast(pa.timestamp("us")) if pa.types.is_timestamp(values.type) else values


def is_binary(values: Any) -> bool:
    return bool(pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type))


def hexadecimal(values: Any) -> Any:
    whole = pa.concat_arrays([values.cast(pa.large_binary())])
    validity, offsets, data = whole.buffers()
    ends = pa.Array.from_buffers(pa.int64(), len(whole) + 1, [None, offsets])
    digits = pa.py_buffer(memoryview(data or b"").hex().encode())
    return pa.Array.from_buffers(pa.large_string(), len(whole), [validity, pc.add(ends, ends).buffers()[1], digits])


def as_csv(batch: Any) -> Any:
    """Text is always quoted, so a bare NULL is unmistakable."""
    sink = pa.BufferOutputStream()
    csv.write_csv(batch, sink, csv.WriteOptions(include_header=False, null_string="NULL"))
    return memoryview(sink.getvalue()).cast("B")


def refuse_values(batch: Any, vendor: str, is_refused: Callable[[Any], Any], what: str) -> None:
    """`is_refused` sees each column of floating-point numbers."""
    for name, values in zip(batch.schema.names, batch.columns, strict=True):
        if pa.types.is_floating(values.type) and pc.any(is_refused(values)).as_py():
            raise DatabaseError(f'column "{name}" holds {what}, which {vendor} cannot store', BAD_VALUE)
