"""The names that a CSV header gives its columns."""

from __future__ import annotations

import collections
from collections.abc import Sequence


def column_names(header: Sequence[str]) -> list[str]:
    """An unnamed or repeated column takes its position, as in Spark."""
    names = [each.strip() for each in header]
    counts = collections.Counter(map(str.lower, names))
    return [name + str(at) * (counts[name.lower()] > 1) if name else f"_c{at}" for at, name in enumerate(names)]
