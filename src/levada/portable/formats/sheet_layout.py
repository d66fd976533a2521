"""Recognises what stands around a sheet's data: a header of two rows, units, totals and notes."""

from __future__ import annotations

import datetime
import itertools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_TOTAL_LABEL = (
    r"(?i)\W*(?:(?:grand|sub)[ -]?)?"
    r"(?:tota(?:ls?|le|les|is|al|ux)|sum(?:me|a)?|soma|somme|gesamt\w*|итого|合計|合计)\b.*"
)
_NO_VALUE = r"(?i)\W*(?:n\W?a|n\W?d|null|none|tbd|unknown)?\W*"


class SheetRow(NamedTuple):
    line: int
    cells: list[Any]

    @property
    def filled(self) -> int:
        return sum(map(is_filled, self.cells))


def is_filled(cell: Any) -> bool:
    return cell is not None and (not isinstance(cell, str) or bool(cell.strip()))


def is_number_cell(cell: Any) -> bool:
    return type(cell) in (int, float)


def cell_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float) and not math.isfinite(cell):
        return {"inf": "Infinity", "-inf": "-Infinity"}.get(str(cell), "NaN")
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return str(int(cell))
    if isinstance(cell, datetime.timedelta):
        hours, rest = divmod(abs(cell), datetime.timedelta(hours=1))
        return f"{'-' * (cell.days < 0)}{hours:02}{str(rest)[1:]}"
    return "" if cell is None else str(getattr(cell, "value", cell))  # An error cell has its text as `value`.


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and is_filled(cell) and not re.fullmatch(r"[\W\d]*\d[\W\d]*", cell)


def _typed_columns(rows: Sequence[SheetRow]) -> list[int]:
    """Those that hold numbers, dates or booleans, and no text."""
    columns = [list(filter(is_filled, each)) for each in zip(*(row.cells for row in rows[:10]))]
    return [at for at, cells in enumerate(columns) if cells and not any(isinstance(each, str) for each in cells)]


def spans_next_row(upper: SheetRow, lower: SheetRow) -> bool:
    """Whether `upper` has the gaps of merged cells, with names beneath them."""
    first = next(at for at, each in enumerate(upper.cells) if is_filled(each))
    below_gaps = [b for a, b in zip(upper.cells[first:], lower.cells[first:]) if is_filled(b) and not is_filled(a)]
    return lower.line == upper.line + 1 and bool(below_gaps)


def names_typed_columns(row: SheetRow, below: Sequence[SheetRow]) -> bool:
    words = [each for each in row.cells if _is_word(each) and not re.fullmatch(_NO_VALUE, each)]
    return len(words) == row.filled > 1 and any(is_filled(row.cells[at]) for at in _typed_columns(below))


def may_be_units(row: SheetRow, below: Sequence[SheetRow]) -> bool:
    if not all(map(_is_word, filter(is_filled, row.cells))):
        return False
    units = [row.cells[at] for at in _typed_columns(below) if is_filled(row.cells[at])]
    starts_empty = bool(below) and is_filled(below[0].cells[0]) and not is_filled(row.cells[0])
    return (bool(units) and starts_empty) or sum(not re.fullmatch(_NO_VALUE, each) for each in units) > 1


def _own_or_left(left: str, own: str) -> str:
    return own or left


def header_names(rows: Sequence[SheetRow]) -> list[str]:
    """The row that names every column once, or else all the rows joined, as `2025 plan`."""
    levels = [[" ".join(cell_text(each).split()) for each in row.cells] for row in rows]
    lowest = [next(filter(None, reversed(each)), "") for each in zip(*levels)]
    for names in (levels[0], lowest):
        if len(set(filter(None, names))) == sum(map(bool, lowest)):
            return names
    spread = [list(itertools.accumulate(each, _own_or_left)) for each in levels[:-1]]
    return [
        " ".join(filter(None, each if each[-1] else own)) for each, own in zip(zip(*spread, levels[-1]), zip(*levels))
    ]


def is_total_label(row: SheetRow) -> bool:
    words = [each for each in row.cells if _is_word(each)]
    return any(map(is_number_cell, row.cells)) and bool(words and re.fullmatch(_TOTAL_LABEL, words[0]))


def sums_columns(row: SheetRow, sums: Sequence[float]) -> list[bool]:
    """For each number in the row, whether it is the sum of those above it."""
    pairs = [(cell, total) for cell, total in zip(row.cells, sums) if is_number_cell(cell) and cell]
    return [math.isclose(cell, total, rel_tol=1e-9, abs_tol=0.005) for cell, total in pairs]


def is_footnote(row: SheetRow) -> bool:
    return row.filled == 1 and any(map(_is_word, row.cells))
