import datetime
import zipfile

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.connectors.formats.workbooks import excel, workbook
from tests.pipelines import document, error_of, rows_in, rows_of, succeed, types_in, write

DAY, _ = datetime.date(2026, 1, 31), None
HEADER = ["id", "zip", "total", "day"]
BODY = [[1, "01310", 1234.5, DAY], [2, "20040", 7, DAY], [3, "00420", 0.25, DAY]]
CLEAN = [(1, "01310", 1234.5, "2026-01-31"), (2, "20040", 7.0, "2026-01-31"), (3, "00420", 0.25, "2026-01-31")]
TYPES = {"id": "int", "zip": "string", "total": "double", "day": "date"}


def with_column(at, values):
    return [HEADER, *([*row[:at], value, *row[at + 1 :]] for row, value in zip(BODY, values, strict=True))]


SAVED = {
    "clean": ([HEADER, *BODY], ""),
    "title": ([["Sales report"], [], HEADER, *BODY], "the table starts on row 3"),
    "export details": ([["Sales"], ["Exported:", DAY], HEADER, *BODY], "the table starts on row 3"),
    "margins": ([["Sales"], [], *([_, *row] for row in (HEADER, *BODY))], "the table starts on row 3"),
    "blank rows and columns": ([[*row[:2], _, *row[2:]] for row in (HEADER, BODY[0], [], *BODY[1:])], ""),
    "padded header": ([[f" {each}\n" for each in HEADER], *BODY], ""),
    "group names": ([["Order", _, "Value", _], HEADER, *BODY], "row"),
    "merged down": ([["id", "zip", "Value", _], [_, _, "total", "day"], *BODY], "the header has 2 rows"),
    "numbers as text": (with_column(2, ["1234.5", 7, "0.25"]), ""),
    "decimal commas": (with_column(2, ["1.234,5", 7, "0,25"]), "numbers written as 1.234,5"),
    "dates as text": (with_column(3, ["31/01/2026", DAY, "31/01/2026"]), "day, month, year"),
    "totals": ([HEADER, *BODY, ["Total", _, 1241.75], ["Unaudited"]], "row 5 holds totals"),
    "a note below": ([HEADER, *BODY, [], ["Source: ledger"]], "the notes from row 6"),
}


@pytest.mark.parametrize(("rows", "recognised"), SAVED.values(), ids=SAVED)
def test_a_sheet_as_people_save_it(levada, rows, recognised):
    result = succeed(levada, document(excel(workbook(rows))))
    assert (types_in(), rows_in()) == (TYPES, CLEAN)
    assert recognised in " ".join(result.recognised)
    assert bool(recognised) == bool(result.recognised)


DOUBTFUL = {
    "units": ([HEADER, [_, _, "EUR", _], *BODY], "in.xlsx:2: this row has text above numbers", {"headerRows": 2}),
    "other totals": ([HEADER, *BODY, ["Total", _, 9]], "in.xlsx:5: this row may hold totals", {"skipFooter": 1}),
    "bare totals": ([HEADER, *BODY, [_, _, 1241.75]], "in.xlsx:5: this row may hold totals", {"skipFooter": 1}),
    "unsaved formula": ([HEADER, *BODY, [_, _, "=SUM(C2:C4)"]], "the formula in C5 has no", {"range": "A1:D4"}),
    "serial dates": (with_column(3, [46053] * 3), '"day": 46053 looks like a serial date', None),
    "error": (with_column(2, [1, "#DIV/0!", 2]), 'in.xlsx:3: column "total": cell C3 holds the error #DIV/0!', None),
    "two tables": ([["a", "b", "c"], [1, 2, 3], [], HEADER, *BODY], "in.xlsx:4: this row looks like", {"skipLines": 3}),
    "a second row": ([["a", _, "c"], ["Bo", "Li", "many"], ["Al", "Li", 1]], "may be a second row of the header", None),
    "no cells": ([], "has no cells to read", None),
}


@pytest.mark.parametrize(("rows", "message", "options"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_doubt_names_its_cause(levada, rows, message, options):
    assert message in error_of(levada, document(excel(workbook(rows))))
    if options:
        assert rows_of(levada, excel(**options)) == CLEAN


COLUMNS = {
    "mixed": ([1, "x", 2.5, True, DAY], "string", ["1", "x", "2.5", "true", "2026-01-31"]),
    "large": ([1, 2**40], "bigint", [1, 2**40]),
    "booleans": ([False, True], "boolean", [False, True]),
    "zero": ([0, 0], "int", [0, 0]),
    "moments": (
        [DAY, datetime.datetime(2026, 1, 31, 9, 5)],
        "timestamp",
        ["2026-01-31T00:00:00", "2026-01-31T09:05:00"],
    ),
    "times": ([datetime.time(9, 5), datetime.timedelta(hours=36)], "string", ["09:05:00", "36:00:00"]),
    "late fraction": ([1] * 2500 + [1.5], "double", [1] * 2500 + [1.5]),
    "late code": (["1"] * 2500 + ["007"], "string", ["1"] * 2500 + ["007"]),
    "a point that is no grouping": ([1.234, "1,5"], "string", ["1.234", "1,5"]),
    "typed by hand": ([1, "(2.5)", "3-", "\u22124", "１２．５", " 6 "], "double", [1, -2.5, -3, -4, 12.5, 6]),
    "a company named Total": (["Shell", "Total"], "string", ["Shell", "Total"]),
}


@pytest.mark.parametrize(("cells", "kind", "expected"), COLUMNS.values(), ids=COLUMNS)
def test_a_column_fits_all_its_cells(levada, monkeypatch, cells, kind, expected):
    monkeypatch.setattr("levada.portable.formats.sheet_tables._SHEET_BLOCK_CELLS", 700)
    found = rows_of(levada, excel(workbook([["a", "n"], *([each, at] for at, each in enumerate(cells, 1))])))
    assert (types_in()["a"], [row[0] for row in found]) == (kind, expected)


def test_the_1904_system_and_percentages(levada):
    def change(book):
        book.epoch, book["Data"]["C4"].number_format = CALENDAR_MAC_1904, "0%"

    assert rows_of(levada, excel(workbook([HEADER, *BODY], change=change))) == CLEAN


def test_repeated_names_take_their_group(levada):
    rows_of(
        levada, excel(workbook([["id", "2025", _, "2026", _], [_, "plan", "real", "plan", "real"], [1, 2, 3, 4, 5]]))
    )
    assert list(types_in()) == ["id", "2025 plan", "2025 real", "2026 plan", "2026 real"]


def test_choosing_sheets(levada):
    workbook(None, Notes=[["Read me"]], Jan=[["a", "b"], [1, 2]], Feb=[["B", "A"], [4, 3]])
    assert 'the sheets "Jan" and "Feb" have the same columns' in error_of(levada, document(excel()))
    assert "Its sheets, numbered from 1: Notes, Jan, Feb." in error_of(levada, document(excel(sheet="Mar")))
    assert rows_of(levada, excel(sheet="feb")) == rows_of(levada, excel(sheet=3)) == [(4, 3)]
    assert rows_of(levada, excel(sheet="???", sheetColumn="month")) == [(1, 2, "Jan"), (3, 4, "Feb")]
    assert rows_of(levada, excel(dataAddress="'Jan'!B2:B2", header=False)) == [(2,)]


def test_folders_partitions_and_lock_files(levada):
    workbook([["a"], [1]], "in/k=x/one.xlsx")
    workbook([["Title here"], [], ["A", "b"], [2.5, 3]], "in/k=y/two.XLSX")
    write("in/k=y/~$two.XLSX", b"\x03Ana")
    given = excel("in", {"incremental": "files"})
    output = {"format": "parquet", "path": "out", "mode": "append"}
    assert rows_of(levada, given, output=output) == [(1.0, None, "x"), (2.5, 3, "y")]
    write("in/k=y/~$two.XLSX", b"\x05Bruno")
    assert succeed(levada, document(given, output=output)).skipped


def test_errors_and_bad_values_go_to_rejects(levada):
    workbook([["a", "b"], [1, "x"], ["#N/A", "y"], [2.5, "z"]])
    assert rows_of(levada, excel(errorCells="null")) == [(1.0, "x"), (None, "y"), (2.5, "z")]
    assert rows_of(levada, excel(fields={"schema": "a int", "rejects": {"format": "parquet", "path": "bad"}})) == [
        (1, "x")
    ]
    assert [(line, raw) for _, line, _, raw in rows_in("bad")] == [(3, ",y"), (4, "2.5,z")]


def test_ods(levada):
    spaces = " ".join(f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in ("office", "table", "text"))
    cells = ['"string"><text:p>a</text:p', '"float" office:value="1.5"><text:p>1,5</text:p']
    rows = "".join(
        f"<table:table-row><table:table-cell office:value-type={each}></table:table-cell></table:table-row>"
        for each in cells
    )
    table = f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile("in.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        body = f"<office:body>{table}</office:body>"
        archive.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")
    assert rows_of(levada, excel("in.ods")) == [(1.5,)]


def test_damage_and_limits(levada):
    def refusal(path):
        return error_of(levada, document(excel(path)))

    assert "a.xlsx: the file is empty" in refusal(write("a.xlsx", b""))
    assert "this is not a workbook" in refusal(write("a.xls", "<html>"))
    assert "damaged, or protected by a password" in refusal(write("a.xlsx", b"PK\x03\x04 cut"))
    assert "damaged, or protected by a password" in refusal(write("a.xls", b"\xd0\xcf\x11\xe0" + bytes(600)))
    assert "limit of 64,000,000 cells" in refusal(
        workbook([["a"]], change=lambda b: b["Data"].cell(900_000, 16_000, 1))
    )
    with zipfile.ZipFile(workbook([["a"]]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/large.xml", bytes(40 * 2**20))
    assert "250 times its size" in refusal("in.xlsx")
