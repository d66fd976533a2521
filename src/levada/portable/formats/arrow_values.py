"""Arrow values made from buffers, because PyArrow imports pandas before it looks at any Python value."""

from __future__ import annotations

import array
import functools
import itertools
from collections.abc import Sequence
from typing import Any


def arrow_texts(texts: Sequence[str]) -> Any:
    import pyarrow as pa

    encoded = [each.encode() for each in texts]
    offsets = array.array("i", [0, *itertools.accumulate(map(len, encoded))])
    return pa.Array.from_buffers(pa.string(), len(texts), [None, *map(pa.py_buffer, (offsets, b"".join(encoded)))])


@functools.lru_cache(maxsize=1024, typed=True)
def arrow_scalar(value: str | float) -> Any:
    return arrow_texts([str(value)]).cast({str: "string", int: "int64", float: "float64"}[type(value)])[0]


def arrow_range(start: int, stop: int) -> Any:
    import pyarrow as pa

    return pa.Array.from_buffers(pa.int64(), stop - start, [None, pa.py_buffer(array.array("q", range(start, stop)))])
