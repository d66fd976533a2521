"""Column names that clash with no other."""

from __future__ import annotations

import itertools
from collections.abc import Iterable


class Names:
    """Those that are in use, in any letter case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(map(str.lower, taken))

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._taken

    def take(self, wanted: str) -> str:
        names = itertools.chain([wanted], (f"{wanted}_{number}" for number in itertools.count(2)))
        self._taken.add((name := next(each for each in names if each not in self)).lower())
        return name
