"""Plain text, a row per line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, ClassVar

from msgspec import field

from levada.connectors.base import DESTINATIONS, SOURCES, Source
from levada.connectors.files.folder import FolderDestination, Stored, TextWriteOptions
from levada.connectors.files.listing import FileOptions, file_list
from levada.connectors.files.table import Conversion, refuse_rejects
from levada.connectors.tables import Reading, Table
from levada.connectors.text import records
from levada.connectors.text.table import TextTable
from levada.errors import LevadaError, located
from levada.spec import Text, place_of
from levada.sql import types
from levada.sql.expressions import Column
from levada.sql.printing.duckdb_text import quote_text


class TextReadOptions(FileOptions, kw_only=True):
    wholetext: Annotated[bool, "Read each file as one row."] = False
    line_sep: Annotated[Text | None, "What ends a row. By default, any line ending."] = None
    header: Annotated[bool, "Skip the first row of each file."] = False
    encoding: Annotated[Text, "The files' text encoding, if it is not to be recognised."] = Text("UTF-8")

    def validate(self) -> None:
        if self.header and self.wholetext:
            raise self.refuse("with wholetext a file is one row, so it has no header")


@SOURCES.member("txt")
class TextSource(Source, kw_only=True):
    """One string column, `value`."""

    spark_reader: ClassVar[str] = "read_text"

    options: Annotated[TextReadOptions, "Spark's option names, in any letter case."] = field(
        default_factory=TextReadOptions
    )

    def open(self, reading: Reading) -> Table:
        return _TextTable(self, reading)


class _TextTable(TextTable):
    def __init__(self, source: TextSource, reading: Reading) -> None:
        refuse_rejects(source)
        super().__init__(source, source.options, reading)
        self.options = source.options
        self.settle_encoding(self.options, self.options.encoding)
        self._is_whole = self.options.wholetext or not self._has_usual_lines()
        self.streams_archives = not self._is_whole
        self.by_record &= not self._is_whole
        self.has_careful_mode = not (self.by_record or self._is_whole)
        self.finish([Conversion("value", Column(types.STRING, "value"))])

    def _has_usual_lines(self) -> bool:
        """Whether splitting at any line ending gives the same rows, so that no file need be held in memory."""
        if not (ending := self.options.line_sep):
            return True
        if ending not in ("\n", "\r\n") or self.encoding.startswith(("utf-16", "utf-32")) or self.reading.unchecked:
            return False
        blocks = (block for file in self.files for block in records.whole_lines(file))
        if ending == "\n":
            return not any(b"\r" in each for each in blocks)
        return all(each.count(b"\r") == each.count(b"\n") == each.count(b"\r\n") for each in blocks)

    def read(self, files: Sequence[str], wanted: Sequence[Column]) -> tuple[list[str], str]:
        extras = {self.file: "file", self.line: "line", self.flaw: "CAST(NULL AS VARCHAR)"}
        return [extras.get(each, "coalesce(raw, '')") for each in wanted], self._lines(files)

    def _lines(self, files: Sequence[str]) -> str:
        skipped = int(self.options.header)
        if not self._is_whole:
            return self.lines(files, skipped)
        texts = f"read_text({file_list(self.readable(files))})"
        if self.options.wholetext:
            return f"(SELECT file_index, content AS raw FROM {texts})"
        split = f"SELECT file_index, string_split(content, {quote_text(self.options.line_sep or '')}) AS parts"
        rows = f"parts[{skipped + 1}:len(parts) - (parts[-1] = '')::INT]"
        # DuckDB would slice the list again for each batch that `unnest` gives.
        sliced = f"SELECT file_index, {rows} AS kept FROM ({split} FROM {texts})"
        return f"(SELECT file_index, unnest(kept) AS raw FROM ({sliced}))"


class TextFileOptions(TextWriteOptions, kw_only=True):
    aliases: ClassVar = {"charset": "encoding"}

    line_sep: Annotated[Text, "What ends each row."] = Text("\n")
    encoding: Annotated[Text, "The files' text encoding."] = Text("UTF-8")
    header: Annotated[Text | None, "A line that starts each file, even one with no rows."] = None

    def validate(self) -> None:
        if not self.line_sep:
            raise LevadaError("lineSep cannot be empty", place_of(self.line_sep))
        with located(place_of(self.encoding)):
            records.codec_name(self.encoding)


@DESTINATIONS.member("txt")
class TextDestination(FolderDestination, kw_only=True):
    """The one string column, a line per row. Null is an empty line."""

    options: Annotated[TextFileOptions, "Spark's option names, in any letter case."] = field(
        default_factory=TextFileOptions
    )

    def check(self, columns: Sequence[Column]) -> None:
        if [each.type for each in columns] != [types.STRING]:
            listed = ", ".join(f"{each.name} {each.type}" for each in columns)
            raise LevadaError(f"txt holds exactly one string column, not ({listed})", hint='Choose one with "columns".')

    def stored(self, columns: Sequence[Column]) -> Stored:
        return [("value", columns[0])]

    def copy_options(self) -> str:
        return f"{super().copy_options()}, NEW_LINE {quote_text(self.options.line_sep)}"

    def finish_file(self, path: str) -> None:
        options = self.options
        self._finish_text(path, options.encoding, "" if options.header is None else options.header + options.line_sep)
