"""Reads CSV files as text, matched by header name, and types the columns under a guard."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from levada.connectors import records
from levada.connectors.base import Reading
from levada.connectors.csv_dialect import Dialect
from levada.connectors.csv_start import Head, usual_separator
from levada.connectors.csv_typing import CsvTyping
from levada.connectors.encodings import UTF8, encoding_of, is_utf8
from levada.connectors.file_table import FileTable
from levada.connectors.listing import file_list, shown
from levada.connectors.text_types import Formats
from levada.errors import LevadaError, Location
from levada.portable.headers import column_names
from levada.sql import types
from levada.sql.duckdb_text import quote_text
from levada.sql.expressions import Column

if TYPE_CHECKING:
    from levada.connectors.csv import CsvSource

MAX_COLUMNS = 20_000


def not_for_spark(label: str, reason: str) -> LevadaError:
    hint = "Convert it first with a pipeline that writes Parquet, on the embedded engine or a local Spark."
    return LevadaError(f"an exported script or a Spark cluster cannot read {label} the same way: {reason}", hint=hint)


class _Start(Struct, frozen=True):
    """How a file's table begins."""

    names: tuple[str, ...]
    line: int
    is_one_line: bool
    encoding: str
    has_title: bool
    is_spaced: bool
    ends_unnamed: bool


class CsvTable(FileTable):
    def __init__(self, source: CsvSource, reading: Reading) -> None:
        self.options = options = source.options
        super().__init__(source, options, reading)
        self.formats = Formats(options.date_format, options.timestamp_format)
        self._drop_empty_parts()
        self._finds_title = options.recognise and options.header and options.skip_lines is None
        self._spools: dict[str, records.Spool] = {}
        self.dialect = Dialect(
            options.separator or ",", options.quote.strip("\0"), options.escape, options.comment or ""
        )
        first = self._head(self.files[0])
        if not options.separator:
            stated = first.stated_separator
            first = first.separated_by(stated) if stated else usual_separator(first, self._finds_title)
            self.dialect = first.dialect
        self.starts = {file: self._start(first if file == first.file else self._head(file)) for file in self.files}
        if not self.by_record and not self._is_tidy():
            # There is no more careful way left to try, so a late byte that is not UTF-8 must be found now.
            self.by_record = True
            self.starts = {file: self._start(self._head(file)) for file in self.files}
        self.has_careful_mode = not self.by_record
        self.columns = {name.lower(): Column(types.STRING, name) for name in self._all_names()}
        typing = CsvTyping(self)
        self.finish(typing.conversions())
        self._beyond_spark = [*self._recognised_starts(), *typing.changes]
        separator = self.dialect.separator
        found = [f"the separator is {separator!r}"] * (separator != "," and not options.separator)
        found += [*self._beyond_spark, *(f'column "{name}" stays text: {why}' for name, why in self.ambiguous.items())]
        self.recognised = [f"{self.label}: {each}" for each in found]

    def _drop_empty_parts(self) -> None:
        """Spark leaves empty part files beside full ones. Any other empty file is a failed delivery."""
        empty = {
            each for each in self.files if os.path.basename(each).startswith("part-") and not os.path.getsize(each)
        }
        if len(empty) < len(self.files):
            self.listing = self.listing.without(empty)
            self.files = self.listing.files

    def _head(self, file: str) -> Head:
        def read(encoding: str) -> Head:
            head = Head(file, encoding, self.dialect, self.options.skip_lines or 0)
            if not head.first:
                problem = "nothing follows the skipped lines" if self.options.skip_lines else "the file is empty"
                raise LevadaError(problem, Location(shown(file)), "A table with no rows still has its header line.")
            if "\0" in (head.first if head.starts_plainly else head.rows)[0].record:
                hint = 'If it is UTF-16, add "encoding": "UTF-16" to the options.'
                raise records.EncodingError("this is not a text file", Location(shown(file), head.first[0].line), hint)
            return head

        if self.options.encoding:
            return read(records.codec_name(self.options.encoding))
        if not self.by_record:
            with suppress(records.EncodingError):
                return read(UTF8)
        return read(encoding_of(file))

    def _start(self, head: Head) -> _Start:
        title_rows = head.title_rows if self._finds_title else 0
        rows = head.first if head.starts_plainly else head.rows[title_rows:]
        file, line, record, fields = head.file, rows[0].line, rows[0].record, rows[0].fields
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
        may_trim = self.options.recognise and "ignoreLeadingWhiteSpace" not in self.options.as_written()
        return _Start(
            tuple(names),
            line,
            is_one_line=not any(each in record.rstrip("\r\n") for each in "\r\n"),
            encoding=head.encoding,
            ends_unnamed=self.options.header and self.options.recognise and len(fields) > 1 and not fields[-1],
            has_title=bool(title_rows or head.stated_separator),
            is_spaced=may_trim
            and len(rows) > 1
            and all(each.is_spaced for each in rows if each.filled > 1)
            and rows[0].is_spaced,
        )

    def _recognised_starts(self) -> list[str]:
        found = []
        for start in self.starts.values():
            found += [f"the encoding is {start.encoding}"] * (start.encoding != UTF8 and not self.options.encoding)
            found += [f"the table starts on line {start.line}"] * start.has_title
            found += ["a space follows each separator"] * start.is_spaced
        return list(dict.fromkeys(found))

    def _is_tidy(self) -> bool:
        return self.dialect.is_standard and all(
            start.line == 1
            and start.is_one_line
            and not start.is_spaced
            and records.is_quick_to_read(file, start.encoding)
            for file, start in self.starts.items()
        )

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

    def spark_options(self) -> dict[str, Any]:
        if self._beyond_spark:
            raise not_for_spark(self.label, "; ".join(self._beyond_spark))
        return super().spark_options() | ({"sep": self.dialect.separator} if self.dialect.separator != "," else {})

    @cached_property
    def _has_null_lines(self) -> bool:
        """In a file that a pipeline wrote, a blank line can only be the null of a single column."""
        return len(self.columns) == 1 and all(os.path.basename(each).startswith("part-") for each in self.files)

    @property
    def is_plain(self) -> bool:
        if not super().is_plain or self._has_null_lines or self._beyond_spark or self.options.decimal == ",":
            return False
        # DuckDB checks only the columns that it reads, and Spark replaces a bad byte without a word.
        return all(map(is_utf8, self.files))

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
            field = f"ltrim(fields[{at + 1}], ' ')" if start.is_spaced and at else f"fields[{at + 1}]"
            return self._cleaned(self.dialect.value_sql(field) if self.by_record else f"c{at}")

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
        return (
            reader
            if len(start.names) > 1 or self._has_null_lines
            else f"{reader} WHERE NOT regexp_full_match(c0, ' +')"
        )

    def _by_record(self, files: Sequence[str], start: _Start) -> str:
        dialect, width = self.dialect, len(start.names)
        kept = [
            "true" if self._has_null_lines else "ltrim(raw, ' ') <> ''",
            f"line > {start.line if self.options.header else start.line - 1}",
        ]
        kept += [f"NOT starts_with(raw, {quote_text(dialect.comment)})"] if dialect.comment else []
        spool = self._spools.setdefault(
            start.encoding, records.Spool(self.reading.scratch(), start.encoding, dialect.record)
        )
        records_read = f"{spool.relation(files)} WHERE {' AND '.join(kept)}"
        rows = f"SELECT *, {dialect.fields_sql('raw')} AS fields FROM {records_read}"
        names = f"[{', '.join(map(quote_text, start.names))}]"
        broken = f"list_position(list_transform(fields, lambda f: {dialect.is_broken_sql('f', 'raw')}), true)"
        counted = f"concat('the record has ', len(fields), ' field(s) where {width} are expected; ')"
        # A separator that ends the header need not end the other lines.
        least = width - start.ends_unnamed
        advice = " (if the header is further down, set skipLines)" * (self._finds_title and width < 3)
        flaw = f"""CASE
            WHEN contains(raw, {quote_text(dialect.quote)}) AND {broken} IS NOT NULL
                THEN concat('column "', coalesce({names}[{broken}], {broken}::VARCHAR), '": a quote is not closed')
            WHEN len(fields) > {width} AND array_to_string(fields[{width + 1}:], '') <> ''
                THEN concat({counted}, 'there is more after column "', {names}[{width}], '"{advice}')
            WHEN len(fields) < {least} AND {self.options.mode != "PERMISSIVE"}
                THEN concat({counted}, 'column "', {names}[len(fields) + 1], '" is missing') END"""
        return f"(SELECT *, {flaw} AS flaw FROM ({rows}))"
