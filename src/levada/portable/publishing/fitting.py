"""Whether new rows fit the files that they will lie beside."""

from __future__ import annotations

import re
from collections.abc import Sequence

from levada.portable.refusal import RefusalError

_WHOLE_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 20}


def holds_type(wide: str, narrow: str) -> bool:
    """For Spark's names of two types: whether the first holds every value of the second exactly."""
    first, second = (re.findall(r"decimal\(.*?\)|[<>,:]|[^<>,:]+", each) for each in (wide, narrow))
    if narrow == "void" or len(first) != len(second):
        return narrow == "void"
    is_name = [each == ":" for each in [*first[1:], ""]]
    return all(
        a.lower() == b.lower() or (not named and _holds_leaf(a, b)) for a, b, named in zip(first, second, is_name)
    )


def _holds_leaf(wide: str, narrow: str) -> bool:
    def digits(kind: str) -> tuple[int, int] | None:
        """Before and after the point."""
        if found := re.fullmatch(r"decimal\((\d+), ?(\d+)\)", kind):
            return int(found[1]) - int(found[2]), int(found[2])
        return (_WHOLE_DIGITS[kind], 0) if kind in _WHOLE_DIGITS else None

    if wide == "double" or narrow == "void":
        return narrow in ("void", "float", "tinyint", "smallint", "int")
    room, needed = digits(wide), digits(narrow)
    if not (room and needed) or (wide in _WHOLE_DIGITS and narrow not in _WHOLE_DIGITS):
        return False
    return room[0] >= needed[0] and room[1] >= needed[1]


def matched_positions(new: Sequence[str], existing: Sequence[str], path: str) -> list[int]:
    """Where each existing column is among the new ones, which must have the same names."""
    positions, known = {name.lower(): at for at, name in enumerate(new)}, set(map(str.lower, existing))
    added = [name for name in new if name.lower() not in known]
    lost = [name for name in existing if name.lower() not in positions]
    changes = [f"{verb} {', '.join(found)}" for verb, found in (("add", added), ("lack", lost)) if found]
    if changes:
        raise RefusalError(
            f"the new rows {' and '.join(changes)}, so they do not fit the files already in {path}",
            "Write the same columns, or replace the data set with mode overwrite.",
        )
    return [positions[name.lower()] for name in existing]
