"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import importlib.util
import os
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, ClassVar, Literal

from msgspec import field

from levada.connectors.base import DESTINATIONS, SOURCES, Source
from levada.connectors.files.folder import Stored, WriteOptions
from levada.connectors.files.listing import FileOptions
from levada.connectors.formats.from_batches import ConvertedDestination
from levada.connectors.tables import Reading, Table
from levada.errors import LevadaError, install_hint, located
from levada.portable.publishing.datasets import Combine
from levada.pycode import Code, Invoke, invoke
from levada.spec import Text, place_of
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Column

_MOST_COLUMNS = 16_384


def _require(module: str) -> None:
    if not importlib.util.find_spec(module):
        raise LevadaError("Excel needs the excel extra", hint=install_hint("excel"))


class ExcelReadOptions(FileOptions, kw_only=True):
    aliases: ClassVar = {"range": "dataAddress", "sheetname": "sheet"}

    sheet: Annotated[
        Text | None, "A name, a number from 1, or a pattern such as `2026-*`. By default, the first with a table."
    ] = None
    sheet_column: Annotated[Text | None, "A column for the name of each row's sheet."] = None
    data_address: Annotated[Text | None, "The cells to read: `B3:F20`, `B3`, `B:F` or `'My sheet'!B3`."] = None
    header: Annotated[bool, "Whether the first row names the columns. Otherwise they are `_c0` onward."] = True
    header_rows: Annotated[int | None, "How many rows the header has. By default it is recognised."] = None
    skip_lines: Annotated[int | None, "How many rows stand above the table. By default a title is recognised."] = None
    skip_footer: Annotated[
        int | None, "How many filled rows stand below the table. By default totals and notes are recognised."
    ] = None
    recognise: Annotated[bool, "Whether to recognise titles, totals, and text in a local spelling."] = True
    infer_schema: Annotated[bool, "Whether to type the columns that `schema` does not name."] = True
    error_cells: Annotated[
        Literal["fail", "null", "text"], "What a cell such as `#N/A` gives: a bad record, null, or that text."
    ] = "fail"
    null_value: Annotated[Text | None, "Text that means null, besides an empty cell."] = None
    decimal: Annotated[Literal[".", ","] | None, "The decimal mark of numbers stored as text."] = None
    date_format: Annotated[Text | None, "A Java pattern for dates stored as text."] = None
    timestamp_format: Annotated[Text | None, "A Java pattern for timestamps stored as text."] = None

    def validate(self) -> None:
        from levada.portable.formats.workbooks import cell_area

        if min(self.skip_lines or 0, self.skip_footer or 0) < 0:
            raise LevadaError("skipLines and skipFooter cannot be negative", self.location)
        if self.header_rows is not None and not 1 <= self.header_rows <= 20:
            raise LevadaError("headerRows is from 1 to 20", self.location)
        with located(place_of(self.data_address or "")):
            if cell_area(self.data_address or "A1").sheet and self.sheet:
                raise LevadaError('the address names a sheet, and so does the option "sheet"')

    def portable(self) -> dict[str, Any]:
        """The options given, with their checked values."""
        names = {each.replace("_", ""): each for each in self.__struct_fields__}
        return {key: getattr(self, names.get(key.lower(), ""), value) for key, value in self.as_written().items()}


@SOURCES.member("excel")
class ExcelSource(Source, kw_only=True):
    """Workbooks: xlsx, xlsm, xlsb, xls and ods. Files and sheets are matched by header name."""

    spark_reader: ClassVar[str] = "read_excel"

    options: Annotated[ExcelReadOptions, "In any letter case."] = field(default_factory=ExcelReadOptions)

    def spark_options(self) -> dict[str, Any]:
        options = self.options.portable()
        if self.options.decimal == "," and self.schema:
            from levada.connectors.text.spellings import NUMBERS

            numbers = [each.name for each in self.declared() if each.type.is_numeric]
            return options | {"standard": {each: NUMBERS[","].on_spark(each) for each in numbers}}
        return options

    def open(self, reading: Reading) -> Table:
        _require("python_calamine")
        from levada.connectors.formats.excel.table import ExcelTable

        return ExcelTable(self, reading)


class ExcelWriteOptions(WriteOptions, kw_only=True):
    aliases: ClassVar = {"sheetname": "sheet"}

    sheet: Annotated[Text, "The sheet's name. Outputs to one file become its sheets, in order."] = Text("Sheet1")
    header: Annotated[bool, "Whether the first row names the columns."] = True

    def validate(self) -> None:
        is_fit = re.fullmatch(r"(?!')[^\[\]:*?/\\\x00-\x1f]+(?<!')", self.sheet) and self.sheet.lower() != "history"
        if not is_fit or len(self.sheet.encode("utf-16-le")) > 2 * 31:
            hint = "A name has 1 to 31 characters, none of []:*?/\\ and no ' at either end, and is not History."
            raise LevadaError(f'"{self.sheet}" cannot name a sheet', place_of(self.sheet), hint)


@DESTINATIONS.member("excel")
class ExcelDestination(ConvertedDestination, kw_only=True):
    """A workbook, if the path ends in `.xlsx`, or else a folder of them. What Excel would change is written as text."""

    options: Annotated[ExcelWriteOptions, "In any letter case."] = field(default_factory=ExcelWriteOptions)

    def validate(self) -> None:
        suffix = os.path.splitext(self.path)[1].lower()
        if suffix in (".xls", ".xlsm", ".xlsb", ".ods"):
            raise LevadaError(f"workbooks are written as .xlsx, not {suffix}", self.path.location)
        if suffix == ".xlsx":
            self.options.single_file, self.options.given = True, self.options.given | {"singleFile": True}
        super().validate()

    @property
    def extension(self) -> str:
        return ".xlsx"

    @property
    def combine(self) -> Combine:
        from levada.portable.formats.workbook_writing import join_workbooks

        return join_workbooks

    def check(self, columns: Sequence[Column]) -> None:
        _require("pyarrow")
        if len(columns) > _MOST_COLUMNS:
            raise LevadaError(f"a sheet holds at most {_MOST_COLUMNS:,} columns")
        for each in columns:
            if each.type.is_nested or each.type == types.BINARY:
                hint = f"Turn it into text first, with {'base64' if each.type == types.BINARY else 'to_json'}."
                raise LevadaError(f'Excel cannot hold column "{each.name}", which is {each.type}', hint=hint)

    def spark_call(self, frame: Code, folder: str | Code) -> Invoke:
        options = self.options
        most_rows = max(options.max_records_per_file, 0)
        return invoke("write_excel", frame, folder, list(self.partition_by), options.sheet, options.header, most_rows)

    def stored(self, columns: Sequence[Column]) -> Stored:
        def written_as(kind: types.DataType) -> types.DataType:
            if kind == types.TIMESTAMP:
                return types.TIMESTAMP_NTZ
            return kind if kind.is_numeric or kind.is_datetime or kind == types.BOOLEAN else types.STRING

        return [(each.name, cast(each, written_as(each.type))) for each in columns]

    def write_file(self, path: str, schema: Any, batches: Iterable[Any]) -> None:
        from levada.portable.formats.workbook_writing import write_workbook

        write_workbook(path, schema, batches, self.options.sheet, self.options.header)
