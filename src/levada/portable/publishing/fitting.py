"""Whether new rows fit the files that they will lie beside."""

from __future__ import annotations

from collections.abc import Sequence

from levada.portable.refusal import RefusalError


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
