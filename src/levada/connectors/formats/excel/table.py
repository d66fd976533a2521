"""Reads the tables of workbooks, matched by header name, and types each column by all of its cells."""

from __future__ import annotations

import datetime
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from levada.connectors.files.listing import shown
from levada.connectors.files.spooled import SpooledTable
from levada.connectors.files.table import Conversion
from levada.connectors.formats.csv.dialect import Dialect
from levada.connectors.formats.csv.oddities import are_serial_dates
from levada.connectors.formats.csv.start import Row, count_title_rows
from levada.connectors.formats.excel.spellings import TYPED_NUMBERS
from levada.connectors.tables import Reading
from levada.connectors.text import records
from levada.connectors.text.inference import Formats, Guess, Shape
from levada.connectors.text.spellings import NUMBERS, Conventions, Finding, Spelling
from levada.errors import LevadaError, Location, located
from levada.portable.formats.sheet_layout import SheetRow, cell_text
from levada.portable.formats.sheet_tables import SheetTable, sheet_tables
from levada.portable.formats.workbooks import Workbook
from levada.sql import types
from levada.sql.database import scratch
from levada.sql.expressions import Column
from levada.sql.printing.duckdb_text import Printer, column_name

if TYPE_CHECKING:
    from levada.connectors.formats.excel.connector import ExcelSource

_TEXT = Guess(types.STRING)
_CELL_TYPES: list[tuple[set[type], types.DataType]] = [
    (set(), types.STRING),
    ({int}, types.BIGINT),
    ({int, float}, types.DOUBLE),
    ({bool}, types.BOOLEAN),
    ({datetime.date}, types.DATE),
    ({datetime.date, datetime.datetime}, types.TIMESTAMP),
]


def _count_titles(rows: Sequence[SheetRow]) -> int:
    """As in the CSV file that the sheet would make, where a title alone in its row has no separators."""
    records, in_table = [], False
    for row in rows:
        in_table |= row.filled > 1
        texts = [" ".join(cell_text(each).replace('"', "").split()) for each in row.cells]
        records.append(Row(row.line, ",".join(f'"{each}"' for each in texts if each or in_table), Dialect()))
    return count_title_rows(records)


class ExcelTable(SpooledTable):
    def __init__(self, source: ExcelSource, reading: Reading) -> None:
        self.options = options = source.options
        super().__init__(source, options, reading)
        self.formats = Formats(options.date_format, options.timestamp_format)
        self._columns: dict[str, Column] = {}
        self._kinds: dict[Column, set[type]] = defaultdict(set)
        self._greatest: dict[Column, float] = defaultdict(float)
        self._named: set[Column] = set()
        self._spellings: dict[str, Spelling] = {}
        self._found: list[str] = []
        self._sheet_column = Column(types.STRING, str(options.sheet_column))
        self.keys[self._sheet_column] = "sheet"
        for number, file in enumerate(self.files):
            with located(None), records.reported(file), open(file, "rb") as stream:
                self._take_workbook(number, Workbook(stream, shown(file)))
        kept = [each for each in self._columns.values() if each in self._named or self._kinds[each]]
        self.finish([*self._conversions(kept), *self._sheet_conversion()])
        self.recognised = self._found

    def _take_workbook(self, number: int, book: Workbook) -> None:
        settings = {key.lower(): value for key, value in self.options.portable().items()}
        added = {*map(str.lower, self.listing.partitions), (self.options.sheet_column or "").lower()}
        declared = [each.name for key, each in self.declared.items() if key not in added]
        for sheet in sheet_tables(book, settings, declared, _count_titles):
            columns = self._matched(sheet)
            for at, block in enumerate(sheet.blocks()):
                if not at and self.options.recognise:
                    self._refuse_serial_dates(sheet, block.lines[0], block.columns)
                values = dict(zip(map(self.keys.__getitem__, columns), block.columns, strict=True))
                values["sheet"] = [sheet.name] * len(block.lines) if self.options.sheet_column else ()
                flaws = {row: block.flaws[line] for row, line in enumerate(block.lines) if line in block.flaws}
                self.add(number, sheet.label, block.lines, values, flaws)
            for column, kinds, greatest in zip(columns, sheet.kinds, sheet.greatest, strict=True):
                self._kinds[column] |= kinds
                self._greatest[column] = max(self._greatest[column], greatest)
            self._found += [f"{sheet.label}: {each}" for each in sheet.found]

    def _matched(self, sheet: SheetTable) -> list[Column]:
        named = [name for name, is_unnamed in zip(sheet.names, sheet.unnamed, strict=True) if not is_unnamed]
        own, known = set(map(str.lower, named)), {each.name.lower() for each in self._named}
        if known and own != known:
            if not self.options.header or own.isdisjoint(known):
                raise LevadaError(
                    f"these columns ({', '.join(named[:8])}) do not match those read before them",
                    Location(sheet.label),
                    'Choose the files with a glob or pathGlobFilter, and the sheets with "sheet".',
                )
            self.notes = [f"The sheets of {self.label} differ in their columns; the missing values are null."]
        columns = [self._columns.setdefault(name.lower(), Column(types.STRING, name)) for name in sheet.names]
        self._named.update(each for each in columns if each.name.lower() in own)
        for each in columns:
            self.keys.setdefault(each, f"c{len(self.keys)}")
        return columns

    def _refuse_serial_dates(self, sheet: SheetTable, line: int, columns: Sequence[Sequence[Any]]) -> None:
        for name, cells in zip(sheet.names, columns, strict=True):
            declared, texts = self.declared.get(name.lower()), [cell_text(each) for each in cells[:50] if each]
            if (not declared or declared.type.is_datetime) and are_serial_dates(name, texts, declared is not None):
                raise LevadaError(
                    f'column "{name}": {texts[0]} looks like a serial date, but its cell has no date format',
                    Location(sheet.label, line),
                    "Give the cells a date format, or declare a number in the schema.",
                )

    def _sheet_conversion(self) -> list[Conversion]:
        if not (name := self.options.sheet_column):
            return []
        if name.lower() in self._columns:
            raise LevadaError(f'the source has a column "{name}" already', name.location, 'Change "sheetColumn".')
        return [self.from_text(name, self._sheet_column, _TEXT)]

    def _conversions(self, columns: Sequence[Column]) -> list[Conversion]:
        def is_typed(column: Column) -> bool:
            declared = self.declared.get(column.name.lower())
            return declared.type.is_numeric or declared.type.is_datetime if declared else self.options.infer_schema

        guesses = {each: guess for each in filter(is_typed, columns) if (guess := self._guess_from_cells(each))}
        texts = [each for each in filter(is_typed, columns) if each not in guesses]
        relation = self.sound_rows(texts)
        surveyed = self.guesses(relation, texts)
        guesses |= surveyed
        findings: dict[Column, Finding] = {}
        if self.options.decimal or self.options.recognise:
            conventions = Conventions(self.formats, self.options.decimal, False, self.options.recognise)
            with scratch() as connection:
                plain = {column: guess for column, guess in surveyed.items() if not guess.shapes & Shape.TEXT}
                findings = conventions.recognise(connection, relation, plain)
        if self.options.recognise:
            unsettled = [each for each in texts if surveyed[each].type == types.STRING and each not in findings]
            findings |= self._typed_numbers(relation, [each for each in unsettled if self._kinds[each] & {int, float}])
        self.empty_columns = frozenset(each.name for each in guesses if not self._kinds[each])
        return [self._conversion(each, guesses.get(each, _TEXT), findings.get(each)) for each in columns]

    def _typed_numbers(self, relation: str, columns: Sequence[Column]) -> dict[Column, Finding]:
        """Real numbers in the same column show that the text means numbers too."""
        plain = [f"{Printer().text(TYPED_NUMBERS.standard(each))} AS {column_name(each)}" for each in columns]
        guesses = self.guesses(f"SELECT {', '.join(plain)} FROM ({relation})", columns)
        return {column: Finding(guess, TYPED_NUMBERS) for column, guess in guesses.items() if guess.type.is_numeric}

    def _guess_from_cells(self, column: Column) -> Guess | None:
        """Nothing if the text has to decide."""
        kind = next((kind for kinds, kind in _CELL_TYPES if self._kinds[column] <= kinds), None)
        if kind == types.BIGINT and self._greatest[column] < 2**31:
            return Guess(types.INT)
        return Guess(kind) if kind else None

    def _conversion(self, column: Column, guess: Guess, finding: Finding | None) -> Conversion:
        name, is_declared = column.name, column.name.lower() in self.declared
        if not finding and is_declared and self.options.decimal == "," and self._kinds[column] <= {int, str}:
            is_number = self.declared[name.lower()].type.is_numeric
            finding = Finding(guess, NUMBERS[","]) if is_number else None
        if finding and finding.spelling is NUMBERS[","] and float in self._kinds[column]:
            # The point of a real number would be taken for a mark of thousands.
            finding = Finding(_TEXT, doubt="it has both fractional numbers and text with a decimal comma")
        if not finding:
            return self.from_text(name, column, guess)
        if not finding.spelling:
            if is_declared:
                raise LevadaError(f'column "{name}" of {self.label} is ambiguous: {finding.doubt}')
            self.ambiguous = {**self.ambiguous, name: finding.doubt}
            self._found.append(f'{self.label}: column "{name}" stays text: {finding.doubt}')
            return self.from_text(name, column, _TEXT)
        if not is_declared:
            if (self.label, name) in self.reading.as_written:
                return self.from_text(name, column, _TEXT)
            self.respelled |= {name}
        self._found.append(f'{self.label}: column "{name}" has {finding.spelling.description}')
        self._spellings[name] = finding.spelling
        return self.from_text(name, finding.spelling.standard(column), finding.guess, written=column)

    def read(self, files: Sequence[str], wanted: Sequence[Column]) -> tuple[list[str], str]:
        if self.raw not in wanted:
            return super().read(files, wanted)
        cells = list(self._columns.values())
        row = ", ',', ".join(self.keys[each] for each in cells)
        rows = super().read(files, [*wanted, *cells])[1]
        return [f"concat({row})" if each is self.raw else self.keys.get(each, "file") for each in wanted], rows

    def spark_options(self) -> dict[str, Any]:
        standard = {name: each.on_spark(name) for name, each in self._spellings.items()}
        return super().spark_options() | ({"standard": standard} if standard else {})
