"""The dates and timestamps of ORC files, which Spark keeps in ways of its own.

Spark counts days before 1582-10-15 in the Julian calendar. Its `timestamp` is the wall clock of the JVM's zone, and
its `timestamp_ntz` a bigint with a mark.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from levada.errors import LevadaError, UnsupportedError
from levada.sql.settings import machine_time_zone

_MARK = b"spark.sql.catalyst.type"
_FIRST_GREGORIAN_DAY = -141_427
_MARCH_OF_YEAR_ZERO = -719_468
_STRIPE_BYTES = 16 * 2**20
Leaf = Callable[[Any, Any], tuple[Any, Any]]
"""From a field and its values to another field and its values."""


def _mapped(field: Any, values: Any, leaf: Leaf) -> tuple[Any, Any]:
    kind = field.type
    if not kind.num_fields:
        return leaf(field, values)
    if pa.types.is_union(kind):
        raise LevadaError(f'"{field.name}" is a union, which Spark SQL does not have')
    nulls = values.is_null() if values.null_count else None
    if pa.types.is_struct(kind):
        fields, arrays = zip(*(_mapped(*each, leaf) for each in zip(kind, values.flatten(), strict=True)), strict=True)
        values = pa.StructArray.from_arrays(arrays, fields=fields, mask=nulls)
        return field.with_type(values.type), values
    # A slice's own offsets cannot be given a mask, so they are copied.
    offsets = pa.concat_arrays([values.offsets])
    if pa.types.is_map(kind):
        (key, keys), (item, items) = (
            _mapped(kind.key_field, values.keys, leaf),
            _mapped(kind.item_field, values.items, leaf),
        )
        values = pa.MapArray.from_arrays(offsets, keys, items, pa.map_(key, item), mask=nulls)
    else:
        item, items = _mapped(kind.value_field, values.values, leaf)
        values = pa.ListArray.from_arrays(offsets, items, pa.list_(item), mask=nulls)
    return field.with_type(values.type), values


def _converted(batch: Any, leaf: Callable[[str, Any, Any], tuple[Any, Any]]) -> Any:
    columns = zip(batch.schema, batch.columns, strict=True)
    pairs = [_mapped(field, values, partial(leaf, field.name)) for field, values in columns]
    return pa.RecordBatch.from_arrays([values for _, values in pairs], schema=pa.schema([field for field, _ in pairs]))


def no_rows(schema: Any) -> Any:
    return pa.RecordBatch.from_arrays([pa.nulls(0, each.type) for each in schema], schema=schema)


def _stored(values: Any, kind: Any) -> Any:
    """The numbers in an array's buffer, from its very start, with whatever lies beneath its nulls."""
    return np.frombuffer(values.buffers()[1] or b"", kind, values.offset + len(values))


def _rebased(dates: Any, to_julian: bool) -> Any:
    """The same year, month and day in the other calendar."""
    if (days := _stored(dates, np.int32)).min(initial=0) >= _FIRST_GREGORIAN_DAY:
        return dates
    days = days.astype(np.int64)
    since = days - _MARCH_OF_YEAR_ZERO
    centuries = (4 * since + 3) // 146_097 if to_julian else (since + 2) // 36_525
    shift = (centuries - centuries // 4 - 2) * (1 if to_julian else -1)
    # Like Spark, move the ten days that the reform skipped to the first day after it.
    moved = np.where(days < _FIRST_GREGORIAN_DAY, np.minimum(days + shift, _FIRST_GREGORIAN_DAY), days)
    buffers = [dates.buffers()[0], pa.py_buffer(moved.astype(np.int32))]
    return pa.Array.from_buffers(pa.date32(), len(dates), buffers, offset=dates.offset)


def from_orc(batch: Any, is_from_java: bool, may_cut: Collection[str]) -> Any:
    """Nanoseconds are dropped in the columns that `may_cut` names, in lower case."""

    def leaf(column: str, field: Any, values: Any) -> tuple[Any, Any]:
        mark = (field.metadata or {}).get(_MARK, b"")
        if mark.startswith((b"interval", b"time(")):
            raise UnsupportedError(f'the embedded engine cannot read the {mark.decode()} "{field.name}" from ORC')
        if mark == b"timestamp_ntz":
            values = values.view(pa.timestamp("us"))
        elif pa.types.is_date(field.type) and (is_from_java or mark):
            values = _rebased(values, to_julian=False)
        elif pa.types.is_timestamp(field.type):
            try:
                values = values.cast(pa.timestamp("us", field.type.tz), safe=column.lower() not in may_cut)
            except pa.ArrowInvalid:
                raise LevadaError(
                    f'"{column}" has nanoseconds; to cut them off, declare its type in "schema"'
                ) from None
            if not field.type.tz and (zone := machine_time_zone()) not in ("UTC", "Etc/UTC"):
                import pyarrow.compute as pc

                values = pc.assume_timezone(values, zone, ambiguous="latest", nonexistent="latest")
            values = values.view(pa.timestamp("us", "UTC"))
        return pa.field(field.name, values.type, field.nullable), values

    return _converted(batch, leaf)


def _to_orc(column: str, field: Any, values: Any) -> tuple[Any, Any]:
    mark = None
    if pa.types.is_date(field.type):
        mark, values = "date", _rebased(values, to_julian=True)
    elif pa.types.is_timestamp(field.type) and not field.type.tz:
        mark, values = "timestamp_ntz", values.view(pa.int64())
    elif pa.types.is_timestamp(field.type):
        mark, micros = "timestamp", values.view(pa.int64())
        has_early = _stored(micros, np.int64).min(initial=0)
        early = np.minimum(np.from_dlpack(micros.drop_null()), 0) if has_early else np.zeros(0)
        # pyarrow gives these a negative fraction, or another calendar, which Spark cannot read back.
        if ((early % 10**6 != 0) | (early < _FIRST_GREGORIAN_DAY * 86_400 * 10**6)).any():
            raise UnsupportedError(
                f'"{column}" has a timestamp before 1582, or before 1970 with a fraction of a second, which the'
                " embedded engine cannot write to ORC unless it is cast to timestamp_ntz"
            )
    return pa.field(field.name, values.type, field.nullable, mark and {_MARK: mark}), values


def write_orc_file(path: str, schema: Any, batches: Iterable[Any], codec: str) -> None:
    """Another thread encodes each batch while the next is computed."""
    from pyarrow import orc

    def write(batch: Any) -> None:
        writer.write(pa.Table.from_batches([_converted(batch, _to_orc)]))

    with orc.ORCWriter(path, compression=codec, stripe_size=_STRIPE_BYTES) as writer, ThreadPoolExecutor(1) as pool:
        written = pool.submit(write, no_rows(schema))
        for batch in batches:
            written.result()
            written = pool.submit(write, batch)
        written.result()
