"""Compares a target of the embedded run with the same target from elsewhere."""

from __future__ import annotations

import csv
import filecmp
import itertools
import operator
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from levada.connectors.files.listing import file_list
from levada.connectors.files.recognition import data_files
from levada.document.params import Bindings
from levada.document.tree import plain_text
from levada.errors import LevadaError
from levada.migrate.files.exporting import header_of
from levada.migrate.files.layout import Layout
from levada.migrate.verify.recorded import table_source
from levada.migrate.verify.results import Agreement, Difference
from levada.migrate.verify.sandbox import Place
from levada.portable.formats.compression import compression_of, open_compressed
from levada.runner.diff import diff
from levada.runner.diff.results import Row
from levada.runner.job import Job, Request
from levada.sql.database import scratch

_MOST_PAIRED = 500
_EXAMPLES = 5
_LINES = ("txt", "csv", "fixed")
_UTC = {"configs": {"spark.sql.session.timeZone": "UTC"}}


def compared(place: Place | None, ours: str, theirs: Sequence[str], rows: int, ties: Sequence[int]) -> Agreement:
    """`place` is None for a Peek. `ties` are the runs of rows that a sort leaves in no particular order."""
    kind = place.original.tag if place and place.is_file else "parquet"
    if absent := [each for each in (ours, *theirs) if not os.path.exists(each)]:
        return Agreement(
            success=len(absent) > 1, problem=f"nothing was written {'here' if ours in absent else 'there'}"
        )
    if not theirs[1:] and os.path.isfile(ours) and filecmp.cmp(ours, theirs[0], shallow=False):
        return Agreement(success=True, equal_rows=rows)
    try:
        sides = _sides(place, kind, ours, theirs)
        found = diff(sides[0], sides[1], ignore_types=True, examples=_MOST_PAIRED, engine="embedded", spark=_UTC)
    except LevadaError as error:
        return Agreement(problem=str(error))
    left, right = found.left, found.right
    layout = place.layout if place and kind in _LINES else None
    result = Agreement(equal_rows=found.equal_rows, only_ours=left.only_rows, only_theirs=right.only_rows)
    if layout and layout.has_header and {"value": header_of(layout)} not in left.examples:
        result.equal_rows = max(result.equal_rows - 1, 0)
    result.examples = _paired(*([_cells(row, layout) for row in side.examples] for side in (left, right)))
    pairs = [(each.ours, each.theirs) for each in result.examples if each.ours and each.theirs]
    result.columns = dict(Counter(name for a, b in pairs for name in a if a[name] != b.get(name)))
    del result.examples[_EXAMPLES:]
    lacking = {"here": right.only_columns, "there": left.only_columns}
    result.problem = "; ".join(f"no column {', '.join(names)} {where}" for where, names in lacking.items() if names)
    if found.success and ties[1:] and not theirs[1:] and not _is_ordered_alike(kind, sides, ours, theirs[0], ties):
        result.problem = "the rows are the same, but the job sorts them and their order differs"
    result.success = found.success and not result.problem
    return result


def _sides(place: Place | None, kind: str, ours: str, theirs: Sequence[str]) -> list[dict[str, Any]]:
    paths = [[plain_text(os.path.abspath(each)) for each in side] for side in ([ours], theirs)]
    if place and kind in _LINES:
        given = {key.lower(): value for key, value in place.original.options.given.items()}
        options = {key: plain_text(given[key]) for key in ("encoding", "linesep") if key in given}
        options = {key: value for key, value in options.items() if value not in ("\n", "\r\n")}
        return [{"format": "txt", "path": each, "options": options} for each in paths]
    other = table_source(theirs, {})
    if kind != "parquet" and other["format"] == "csv" and not theirs[0].lower().endswith(".csv"):
        return [{"format": kind, "path": each} for each in paths]
    own = {"format": kind, "path": paths[0]}
    if other["format"] == "csv":
        # CSV has no types, so its columns get those of ours.
        names = {each.lower() for each in _columns(other)}
        other = table_source(theirs, {name: type for name, type in _columns(own).items() if name.lower() in names})
    return [own, other]


def _columns(source: dict[str, Any]) -> dict[str, str]:
    document = {"name": "columns", "inputs": {"rows": source}, "outputs": []}
    job = Job(Request(document=document, engine="embedded"), Bindings({}))
    return {each.name: each.type.ddl for each in job.attempt(job.plan).named["rows"].columns}


def _cells(row: Row, layout: Layout | None) -> Row:
    """A line as its columns, to tell which of them differ."""
    line, cells = row.get("value") or "", []
    if layout is None or layout.ebcdic:
        return row
    if len(layout.separator) == 1:
        quote = next((each.quote for each in layout.slots if len(each.quote) == 1), None)
        quoting: Any = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
        with suppress(csv.Error, ValueError):
            cells = next(csv.reader([line], delimiter=layout.separator, quotechar=quote, quoting=quoting))
    elif layout.separator:
        cells = line.split(layout.separator)
    elif all(each.width for each in layout.slots[:-1]):
        starts = [0, *itertools.accumulate(each.width + len(each.delimiter) for each in layout.slots[:-1])]
        cells = [line[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
    names = [each.name for each in layout.slots]
    return dict(zip(names, cells, strict=True)) if len(cells) == len(names) == len(set(names)) else {"line": line}


def _paired(ours: list[Row], theirs: list[Row]) -> list[Difference]:
    """Each row with the other side's most similar one, if at least half of its columns are equal."""
    others = {at: list(each.values()) for at, each in enumerate(theirs)}
    pairs, alone = [], []
    for row in ours:
        cells = list(row.values())
        scores = {at: sum(map(operator.eq, cells, each)) for at, each in others.items() if len(each) == len(cells)}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is not None and (2 * scores[best] >= len(cells) or len(ours) == len(theirs) == 1):
            del others[best]
            pairs.append(Difference(row, dict(zip(row, theirs[best].values(), strict=True))))
        else:
            alone.append(Difference(row, None))
    rest = itertools.zip_longest(alone, (Difference(None, theirs[at]) for at in others))
    return pairs + [each for both in rest for each in both if each]


def _is_ordered_alike(kind: str, sides: list[dict[str, Any]], ours: str, theirs: str, ties: Sequence[int]) -> bool:
    if kind in _LINES and "linesep" not in sides[0]["options"] and all(map(os.path.isfile, (ours, theirs))):
        a, b = (list(_line_hashes(each, sides[0]["options"].get("encoding"))) for each in (ours, theirs))
    elif all(each["format"] == "parquet" for each in sides):
        a, b = map(_row_hashes, (ours, theirs))
    else:
        return True
    # A header, and rows that were there before, come first.
    if a == b or (earlier := len(a) - sum(ties)) < 0 or sorted(a) != sorted(b):
        return True
    runs = [run for run, length in enumerate([earlier, *ties]) for _ in range(length)]
    return sorted(zip(runs, a, strict=True)) == sorted(zip(runs, b, strict=True))


def _line_hashes(path: str, encoding: str | None) -> Iterator[int]:
    with open_compressed(path, "rt", compression_of(path), encoding=encoding or "utf-8-sig", errors="replace") as file:
        yield from map(hash, map(operator.methodcaller("rstrip", "\n"), file))


def _row_hashes(path: str) -> list[int]:
    files = file_list(list(data_files(path)))
    with scratch() as connection:
        return [each for (each,) in connection.execute(f"SELECT hash(r) FROM read_parquet({files}) r").fetchall()]
