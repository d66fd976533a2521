"""What a script rule is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct

from levada.connectors.files.listing import file_list
from levada.errors import Location, Problem
from levada.sql.types import Field, quote_identifier

Over = Literal["row", "batch", "table"]
ROW_NUMBER = "(CAST(file_index AS BIGINT) * 1099511627776 + file_row_number)"
"""Tells the rows of a snapshot apart."""


class Program(Struct, frozen=True, kw_only=True):
    """A script that has been parsed or compiled."""

    language: Literal["python", "java"]
    text: str
    file: str
    function: str = ""
    over: Over = "row"
    compiled: str = ""
    """The folder of its classes."""

    def place(self, line: int, column: int = 0) -> Location:
        lines = self.text.split("\n")
        return Location(self.file, line, column, source_line=lines[line - 1] if 0 < line <= len(lines) else "")


class Snapshot(Struct, frozen=True):
    """Rows in Parquet files, whose columns are named by position: c0, c1 and so on."""

    files: tuple[str, ...]
    fields: tuple[Field, ...]

    @property
    def reader(self) -> str:
        return f"read_parquet({file_list(self.files)}, hive_partitioning = false)"

    def value(self, at: int) -> str:
        return f"CAST(c{at} AS {self.fields[at].type.storage})"

    def named(self, width: int | None = None) -> str:
        """A select list of the first columns, under their own names."""
        fields = enumerate(self.fields[:width])
        return ", ".join(f"{self.value(at)} AS {quote_identifier(each.name)}" for at, each in fields)


class Link(Struct, frozen=True):
    """The positions of a relation's columns."""

    fields: Mapping[str, int]
    matches: int
    """How many rows it leads to."""


Load = Callable[[str, str, bool], Snapshot]
"""Given `table` or `result table`, a name, and whether to read it again."""


class ScriptInput(Struct, frozen=True, kw_only=True):
    rows: Snapshot
    """The table's own columns, then those that the positions below point to."""
    width: int
    applies: int | None = None
    """True for the rows to check."""
    links: Mapping[str, Link] = {}
    keys: tuple[int, ...] = ()
    period_column: int | None = None
    level_column: int | None = None
    """These two are text."""
    period: str | None = None
    period_name: str | None = None
    load: Load
    folder: str
    """A new one, for this script alone."""

    @property
    def chosen(self) -> str:
        """What follows FROM for the rows to check."""
        return f"{self.rows.reader} WHERE {'true' if self.applies is None else f'c{self.applies}'}"


class ScriptOutcome(Struct, frozen=True, kw_only=True):
    error: Problem | None = None
    failing: str | None = None
    """SQL for the numbers of the rows that fail."""
    findings: Snapshot | None = None
    """Rows of the script's own making."""
    passed: bool | None = None
    """A verdict on the table as a whole."""


class UnknownTableError(Exception):
    """A script asked for a table that there is not."""
