import datetime
from pathlib import Path

import openpyxl
import pytest

from tests.connectors.formats.workbooks import cells_in, excel
from tests.outputs import data_files
from tests.pipelines import document, error_of, rows_of, succeed

BOOK = {"format": "excel", "path": "out.xlsx"}
CELLS = {
    "'=1+1'": "=1+1",
    "'https://example.com'": "https://example.com",
    "'007'": "007",
    "' <a> & '": " <a> & ",
    "999999999999999": 999999999999999,
    "1234567890123456": "1234567890123456",
    "CAST(12.5 AS decimal(38, 18))": 12.5,
    "0.1234567890123456": "0.1234567890123456",
    "0.1D + 0.2D": 0.30000000000000004,
    "1.1F": 1.1,
    "double('-inf')": "-Infinity",
    "true": True,
    "NULL": None,
    "DATE '1900-03-01'": datetime.datetime(1900, 3, 1),
    "DATE '1899-12-31'": "1899-12-31",
    "TIMESTAMP '2026-01-31 10:00:00.123'": datetime.datetime(2026, 1, 31, 10, 0, 0, 123000),
    "TIMESTAMP '2026-01-31 10:00:00.123456'": "2026-01-31 10:00:00.123456",
}


def selecting(*values, **fields):
    listed = ", ".join(f"{each} AS c{at}" for at, each in enumerate(values))
    return document("a\n1\n", {"type": "sql", "query": f"SELECT {listed}"}, **{"output": BOOK, **fields})


@pytest.mark.engines
def test_no_value_is_changed(levada):
    succeed(levada, selecting(*CELLS, spark={"configs": {"spark.sql.session.timeZone": "America/Sao_Paulo"}}))
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert [each.value for each in cells] == list(CELLS.values())
    assert (cells[0].data_type, cells[1].hyperlink, cells[13].number_format) == ("s", None, r"yyyy\-mm\-dd")


def test_control_characters_survive_a_round_trip(levada):
    succeed(levada, selecting(r"concat('a\r\n', chr(1), '_x0041_')", "''"))
    assert rows_of(levada, excel("out.xlsx")) == [("a\r\n\x01_x0041_", "")]


def test_outputs_to_one_file_are_its_sheets(levada):
    names = ("One", "R&D", "Three")
    outputs = [
        {**BOOK, "columns": [column], "options": {"sheet": name}} for column, name in zip("abc", names, strict=True)
    ]
    for _ in range(2):
        succeed(levada, document("a,b,c\n1,x,2\n", outputs=outputs))
    assert openpyxl.load_workbook("out.xlsx").sheetnames == list(names)
    assert cells_in("out.xlsx", "R&D") == [("b",), ("x",)]
    assert 'two outputs write the sheet "Sheet1"' in error_of(levada, document("a\n1\n", outputs=[BOOK, BOOK]))


@pytest.mark.engines
def test_a_folder_of_workbooks(levada):
    output = {"format": "excel", "path": "books", "partition_by": ["k"], "options": {"maxRecordsPerFile": 2}}
    succeed(levada, document("a,k\n1,p\n2,q\n3,p\n4,p\n", output=output))
    found = [(each.parent.name, cells_in(each)[1:]) for each in data_files("books")]
    assert found == [("k=p", [(1,), (3,)]), ("k=p", [(4,)]), ("k=q", [(2,)])]


REFUSED = {
    "long text": ("repeat('x', 32768)", {}, "over 32,767 characters"),
    "nested": ("array(1)", {}, 'Excel cannot hold column "c0"'),
    "sheet name": ("1", {"options": {"sheet": "a/b"}}, "cannot name a sheet"),
    "append": ("1", {"mode": "append"}, "cannot be appended"),
    "too many rows": ("explode(sequence(1, 5))", {}, "a sheet holds at most"),
}


@pytest.mark.parametrize(("value", "fields", "message"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_leaves_the_old_workbook(levada, monkeypatch, value, fields, message):
    monkeypatch.setattr("levada.portable.formats.workbook_writing.SHEET_ROWS", 5)
    Path("out.xlsx").write_text("old")
    assert message in error_of(levada, selecting(value, output=BOOK | fields))
    assert Path("out.xlsx").read_text() == "old"
