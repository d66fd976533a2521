"""Many files of few rows each.

DuckDB makes a batch of every file, and a writer that keeps the rows' order goes through all waiting batches as each
one arrives. That is quadratic until a row group is full. A sort into the order that the rows have anyway makes full
batches of them, for less.
"""

from __future__ import annotations

import os
from collections.abc import Sequence

from levada.connectors.text import records

FEWEST_FILES = 500
_MOST_ROWS_PER_FILE = 300
_USUAL_RECORD_BYTES = 100
_MOST_SORTED_BYTES = 2**29
_TINY_FILE_BYTES = 2**12
"""Such files are worth sorting even on disk."""


def are_crumbs(rows: int, sizes: Sequence[int]) -> bool:
    count = len(sizes)
    is_small = sum(sizes) <= max(_MOST_SORTED_BYTES, count * _TINY_FILE_BYTES)
    return count >= FEWEST_FILES and rows <= count * _MOST_ROWS_PER_FILE and is_small


def gathered(reader: str, place: Sequence[str]) -> str:
    """`place` names the reader's virtual columns that order its rows. They stay on offer."""
    listed = ", ".join(place)
    return f"(SELECT *, {listed} FROM {reader} ORDER BY {listed})"


def in_full_batches(reader: str, paths: Sequence[str]) -> str:
    """For a reader of text. It does not number its rows, so they are counted as they come, on one thread."""
    if len(paths) < FEWEST_FILES:
        return reader
    with records.reported(os.path.dirname(paths[0])):
        sizes = list(map(os.path.getsize, paths))
    if not are_crumbs(sum(sizes) // _USUAL_RECORD_BYTES, sizes):
        return reader
    return f"(SELECT *, file_index FROM {reader} ORDER BY row_number() OVER ())"
