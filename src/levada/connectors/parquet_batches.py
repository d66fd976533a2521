"""A Parquet file as Arrow batches of a few megabytes, however wide or long its rows are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow.parquet as pq

_BATCH_BYTES, _MOST_ROWS, _MOST_CELLS = 4 * 2**20, 65_536, 500_000


def open_parquet(file: Any) -> Any:
    """For a path or a stream. Spark's old timestamps would overflow as nanoseconds outside the years 1677 to 2262."""
    return pq.ParquetFile(file, coerce_int96_timestamp_unit="us", pre_buffer=False)


def batches_of(parquet: Any, names: Sequence[str] | None = None) -> Iterator[Any]:
    footer = parquet.metadata
    stored = sum(footer.row_group(at).total_byte_size for at in range(footer.num_row_groups))
    width = footer.num_columns if names is None else len(names)
    rows = min(_BATCH_BYTES * footer.num_rows // max(stored, 1), _MOST_CELLS // max(width, 1), _MOST_ROWS)
    # Handing a small file's columns to other threads takes longer than decoding them.
    return parquet.iter_batches(max(rows, 1), columns=names, use_threads=stored > _BATCH_BYTES)  # type: ignore[no-any-return]
