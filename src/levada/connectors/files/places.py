"""The columns that say where a row came from: a source's `file_column` and `ordinal`."""

from __future__ import annotations

from collections.abc import Sequence

from levada.connectors.base import Source
from levada.connectors.files.listing import by_file, url_of
from levada.errors import LevadaError
from levada.plan import build
from levada.plan.nodes import Node
from levada.spec import place_of
from levada.sql import types
from levada.sql.expressions import Column
from levada.sql.types import Field

_MOST_ROWS_PER_FILE = 2**40


def check_place_names(source: Source, taken: Sequence[Field | Column]) -> None:
    names = {each.name.lower() for each in taken}
    for key, name in (("file_column", source.file_column), ("ordinal", source.ordinal)):
        if name and name.lower() in names:
            raise LevadaError(f'the source has a column "{name}" already', place_of(name), f'Change "{key}".')
        names.add((name or "").lower())


class Places:
    """For a table of files that DuckDB reads."""

    def __init__(self, source: Source) -> None:
        self._source, self._fields = source, source.place_fields()
        self.columns = [Column(each.type, each.name) for each in self._fields]

    def after(self, own: Sequence[Field]) -> list[Field]:
        check_place_names(self._source, own)
        return self._fields

    def first_ordinals(self, every_file: Sequence[str]) -> dict[str, int]:
        named = sorted(map(url_of, every_file)) if self._source.ordinal else []
        return {file: rank * _MOST_ROWS_PER_FILE for rank, file in enumerate(named)}

    def outputs(
        self, wanted: Sequence[Column], files: Sequence[str], starts: dict[str, int], row: str
    ) -> dict[Column, str]:
        """SQL over a reader of `files` that offers `file_index`. `row` increases within each file."""

        def value(column: Column) -> str:
            if column.type == types.STRING:
                return by_file(files)
            start = by_file([starts[each] for each in files], "BIGINT") if len(starts) > 1 else 0
            return f"{start} + CAST({row} AS BIGINT)"

        return {each: value(each) for each in self.columns if each in wanted}


def with_places(source: Source, rows: Node) -> Node:
    """Rows that do not come from files are numbered as they arrive."""
    if source.options.lists_files:
        return rows
    if source.file_column:
        raise LevadaError(f"a {source.tag} source has no files to name", place_of(source.file_column))
    if not source.ordinal:
        return rows
    check_place_names(source, rows.columns)
    return build.project(rows, [*rows.columns, build.named(build.row_position(), str(source.ordinal))])
