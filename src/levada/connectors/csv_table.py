"""Reads CSV files as text, matched by header name, and types the columns under a guard."""

from __future__ import annotations

import mmap
import os
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from levada.connectors import records, text_types
from levada.connectors.base import Reading
from levada.connectors.csv_dialect import Dialect
from levada.connectors.file_table import FileTable
from levada.connectors.listing import file_list, shown
from levada.connectors.text_types import Formats, Guess
from levada.errors import LevadaError, Location
from levada.portable.headers import column_names
from levada.sql import types
from levada.sql.database import Connection
from levada.sql.duckdb_text import quote_text
from levada.sql.expressions import Column

if TYPE_CHECKING:
    from levada.connectors.csv import CsvSource

MAX_COLUMNS = 20_000
_USUAL_SEPARATORS = ",;\t|"


class _Start(Struct, frozen=True):
    """A file's first record."""

    names: tuple[str, ...]
    line: int
    is_one_line: bool


class CsvTable(FileTable):
    def __init__(self, source: CsvSource, reading: Reading) -> None:
        self.options = options = source.options
        super().__init__(source, options, reading)
        self.formats = Formats(options.date_format, options.timestamp_format)
        self.encoding = records.codec_name(options.encoding)
        self._drop_empty_parts()
        self.dialect = Dialect(",", options.quote.strip("\0"), options.escape, options.comment or "")
        self.dialect = structs.replace(self.dialect, separator=options.separator or self._usual_separator())
        self.starts = {file: self._start(file) for file in self.files}
        self.by_record |= not self._is_tidy()
        self.has_careful_mode = not self.by_record
        self.columns = {name.lower(): Column(types.STRING, name) for name in self._all_names()}
        guesses = self._infer()
        self.finish(
            [self.from_text(each.name, each, guesses.get(each, Guess(types.STRING))) for each in self.columns.values()]
        )

    def _drop_empty_parts(self) -> None:
        """Spark leaves empty part files beside full ones. Any other empty file is a failed delivery."""
        empty = {
            each for each in self.files if os.path.basename(each).startswith("part-") and not os.path.getsize(each)
        }
        if len(empty) < len(self.files):
            self.listing = self.listing.without(empty)
            self.files = self.listing.files

    def _first_records(self, file: str, dialect: Dialect, count: int) -> list[tuple[int, str]]:
        found = []
        for line, block in records.blocks(file, self.encoding, dialect.record, size=4096):
            for record in block:
                found += [] if dialect.is_ignored(record) else [(line, record)]
                line += max(record.count("\n"), 1)
                if len(found) == count:
                    return found
        if not found:
            hint = "A table with no rows still has its header line."
            raise LevadaError("the file is empty", Location(shown(file)), hint)
        return found

    def _usual_separator(self) -> str:
        """A comma, unless the first lines have none and agree on another usual separator."""
        for separator in _USUAL_SEPARATORS:
            dialect = structs.replace(self.dialect, separator=separator)
            widths = [len(dialect.split(record)) for _, record in self._first_records(self.files[0], dialect, 3)]
            if widths[0] > 1 and (separator == "," or (len(widths) > 1 and widths[0] == widths[1])):
                if separator != ",":
                    self.notes = [*self.notes, f"{self.label}: the separator is {separator!r}"]
                return separator
        return ","

    def _start(self, file: str) -> _Start:
        line, record = self._first_records(file, self.dialect, 1)[0]
        if "\0" in record:
            hint = 'If it is UTF-16, add "encoding": "UTF-16" to the options.'
            raise LevadaError("this is not a text file", Location(shown(file), line), hint)
        fields = [each.strip() for each in self.dialect.split(record)]
        if len(fields) > MAX_COLUMNS:
            raise LevadaError(f"a table may have {MAX_COLUMNS:,} columns at most", Location(shown(file), line))
        if self.options.header:
            names = column_names(fields)
        else:
            declared = [each.name for each in self.declared.values() if each.name not in self.listing.partitions]
            by_position = declared and not any(each.startswith("_c") for each in declared)
            names = declared if by_position else [f"_c{at}" for at in range(len(fields))]
        if len(set(map(str.lower, names))) < len(names):
            raise LevadaError("the header's repeated names cannot be told apart", Location(shown(file), line))
        return _Start(tuple(names), line, not any(each in record.rstrip("\r\n") for each in "\r\n"))

    def _is_tidy(self) -> bool:
        simple_starts = all(each.line == 1 and each.is_one_line for each in self.starts.values())
        decodable = all(records.is_quick_to_read(each, self.encoding) for each in self.files)
        return simple_starts and decodable and self.dialect.is_standard

    def _all_names(self) -> list[str]:
        first = self.starts[self.files[0]]
        names = {name.lower(): name for name in first.names}
        for file, start in self.starts.items():
            own = {name.lower(): name for name in start.names}
            if own.keys() == names.keys():
                continue
            if not self.options.header or own.keys().isdisjoint(names):
                raise LevadaError(
                    f"this file's columns ({', '.join(start.names[:8])}) do not match those of {shown(self.files[0])}",
                    Location(shown(file), start.line),
                    "Choose the files with a glob or pathGlobFilter.",
                )
            self.notes = [f"The files of {self.label} differ in their columns; the missing values are null."]
            names |= {key: name for key, name in own.items() if key not in names}
        return list(names.values())

    def _infer(self) -> dict[Column, Guess]:
        unknown = [column for key, column in self.columns.items() if key not in self.declared]
        guesses: dict[Column, Guess] = {}

        def ask(connection: Connection, relation: str) -> int:
            found, rows = text_types.survey(connection, relation, unknown, self.formats)
            guesses.update(zip(unknown, found, strict=True))
            return rows

        if unknown and self.options.infer_schema:
            self.look(unknown, ask)
        self.empty_columns = frozenset(column.name for column, guess in guesses.items() if not guess.seen)
        self.incomplete = self.guessed and bool(self.empty_columns)
        return guesses

    @cached_property
    def _spool(self) -> records.Spool:
        return records.Spool(self.reading.scratch(), self.encoding, self.dialect.record)

    def spark_options(self) -> dict[str, Any]:
        options = super().spark_options() | ({"sep": self.dialect.separator} if self.dialect.separator != "," else {})
        # Spark can split a file between tasks only if no record spans lines, which holds where there is no quote.
        is_checked = self.row_count is not None and not any(each.endswith((".gz", ".bz2")) for each in self.files)
        return options | ({"multiLine": False} if is_checked and not any(map(self._has_quote, self.files)) else {})

    def _has_quote(self, file: str) -> bool:
        with open(file, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(self.dialect.quote.encode()) >= 0

    @cached_property
    def _has_null_lines(self) -> bool:
        """In a file that a pipeline wrote, a blank line can only be the null of a single column."""
        return len(self.columns) == 1 and all(os.path.basename(each).startswith("part-") for each in self.files)

    @property
    def is_plain(self) -> bool:
        return super().is_plain and not self._has_null_lines

    def layout(self, file: str) -> Hashable:
        return self.starts[file]

    def read(self, files: Sequence[str], wanted: Sequence[Column]) -> tuple[list[str], str]:
        start = self.starts[files[0]]
        positions = {self.columns[name.lower()]: at for at, name in enumerate(start.names)}
        extras = {self.file: "file", self.line: "line", self.flaw: "flaw", self.raw: "raw"}

        def text(column: Column) -> str:
            if column not in positions:
                return extras.get(column, "CAST(NULL AS VARCHAR)")
            at = positions[column]
            return self._cleaned(self.dialect.value_sql(f"fields[{at + 1}]") if self.by_record else f"c{at}")

        return list(map(text, wanted)), self._by_record(files, start) if self.by_record else self._quickly(files, start)

    def _cleaned(self, value: str) -> str:
        for function, chosen in (
            ("ltrim", self.options.ignore_leading_white_space),
            ("rtrim", self.options.ignore_trailing_white_space),
        ):
            if chosen:
                value = f"nullif({function}({value}, ' ' || chr(9)), '')"
        return f"nullif({value}, {quote_text(self.options.null_value)})" if self.options.null_value else value

    def _quickly(self, files: Sequence[str], start: _Start) -> str:
        columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(start.names)))
        quote = quote_text(self.dialect.quote)
        reader = (
            f"read_csv({file_list(files)}, auto_detect = false, hive_partitioning = false, columns = {{{columns}}},"
            f" header = {self.options.header}, delim = {quote_text(self.dialect.separator)}, quote = {quote},"
            f" escape = {quote}, allow_quoted_nulls = false, strict_mode = true)"
        )
        # With one column DuckDB takes a blank line for a null.
        return reader if len(start.names) > 1 or self._has_null_lines else f"{reader} WHERE NOT regexp_full_match(c0, ' +')"

    def _by_record(self, files: Sequence[str], start: _Start) -> str:
        dialect, width = self.dialect, len(start.names)
        kept = ["true" if self._has_null_lines else "ltrim(raw, ' ') <> ''", f"line > {start.line if self.options.header else 0}"]
        kept += [f"NOT starts_with(raw, {quote_text(dialect.comment)})"] if dialect.comment else []
        records_read = f"{self._spool.relation(files)} WHERE {' AND '.join(kept)}"
        rows = f"SELECT *, {dialect.fields_sql('raw')} AS fields FROM {records_read}"
        names = f"[{', '.join(map(quote_text, start.names))}]"
        broken = f"list_position(list_transform(fields, lambda f: {dialect.is_broken_sql('f', 'raw')}), true)"
        counted = f"concat('the record has ', len(fields), ' field(s) where {width} are expected; ')"
        flaw = f"""CASE
            WHEN contains(raw, {quote_text(dialect.quote)}) AND {broken} IS NOT NULL
                THEN concat('column "', coalesce({names}[{broken}], {broken}::VARCHAR), '": a quote is not closed')
            WHEN len(fields) > {width} AND array_to_string(fields[{width + 1}:], '') <> ''
                THEN concat({counted}, 'there is more after column "', {names}[{width}], '"')
            WHEN len(fields) < {width} AND {self.options.mode != "PERMISSIVE"}
                THEN concat({counted}, 'column "', {names}[len(fields) + 1], '" is missing') END"""
        return f"(SELECT *, {flaw} AS flaw FROM ({rows}))"
