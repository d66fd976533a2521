"""The quick ways to read and write files give what the slow ways would."""

import csv
import gzip
import io
import json
import random
import shutil
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from levada import Levada
from levada.connectors.formats.csv.dialect import Dialect
from levada.connectors.formats.csv.open_quotes import ends_inside_quotes
from levada.connectors.formats.csv.table import CsvTable
from levada.connectors.formats.parquet_footers import footers
from levada.connectors.text import records
from levada.connectors.text.inference import SAMPLE_ROWS
from tests.pipelines import OUT, document, error_of, rows_in, rows_of, source, succeed, types_in, write, write_parquet

LAST = {"type": "filter", "condition": "k = 'last'"}


@pytest.fixture
def readings(monkeypatch):
    """How each attempt opened its CSV source."""
    seen, real = [], CsvTable.__init__

    def opened(table, given, reading):
        real(table, given, reading)
        seen.append("by record" if table.by_record else "exact" if reading.exact_types else "sample")

    monkeypatch.setattr(CsvTable, "__init__", opened)
    return seen


LATE = {
    "one value joins the sample": (["2.5"], "double", 2.5, ["sample"] * 2),
    "a minus zero is no miss": (["-0"], "int", 0, ["sample"]),
    "a quote in the value": (["it's"], "string", "it's", ["sample"] * 2),
    "unusual characters": (["né\0\x1e"], "string", "né\0\x1e", ["sample"] * 2),
    "earlier digits are not lost": (["9007199254740993", "0.5"], "decimal(17,1)", "0.5", ["sample"] * 3),
    "a third miss": (["3000000000", "0.5", "x"], "string", "x", ["sample"] * 3 + ["exact"]),
}


@pytest.mark.parametrize(("late", "kind", "last", "attempts"), LATE.values(), ids=LATE.keys())
def test_late_values(levada, readings, late, kind, last, attempts):
    lines = [*(f"a,{each}\n" for each in late[:-1]), f"last,{late[-1]}\n"]
    content = "k,v\n" + "".join("a,1\n" * SAMPLE_ROWS * 2 + each for each in lines)
    assert (rows_of(levada, content, LAST), types_in()["v"], readings) == ([("last", last)], kind, attempts)


def test_a_late_whole_number_makes_numbers_of_nans(levada):
    assert rows_of(levada, "k,v\n" + "a,NaN\n" * SAMPLE_ROWS + "last,7\n", LAST) == [("last", 7.0)]


def test_a_late_value_widens_only_its_own_source(levada):
    usual = "k,v\n" + "a,1\n" * SAMPLE_ROWS * 2
    inputs = {"a": source(usual + "b,0.5\n", "a.csv"), "b": source(usual, "b.csv")}
    outputs = [{"format": "parquet", "path": f"out-{name}", "from": name} for name in inputs]
    succeed(levada, {"name": "test", "inputs": inputs, "outputs": outputs})
    assert (types_in("out-a")["v"], types_in("out-b")["v"]) == ("double", "int")


LATE_JSON = {
    "a long number in an array": ("[1]", "[1234567890123456789012]", "array<decimal(38,0)>"),
    "an exponent": ("[1]", "[1e2]", "array<double>"),
    "a key inside text": ('{"a":1}', '{"a":"\\",\\"a\\":1"}', "struct<a:string>"),
    "a first member": ("{}", '{"a":true}', "struct<a:boolean>"),
    "spaces": ('{"a":[1]}', '{ "a" : [ 1 , null ] }', "struct<a:array<bigint>>"),
}


@pytest.mark.parametrize(("usual", "late", "kind"), LATE_JSON.values(), ids=LATE_JSON.keys())
def test_late_nested_json(levada, usual, late, kind):
    content = f'{{"k":"a","v":{usual}}}\n' * (SAMPLE_ROWS + 1) + f'{{"k":"last","v":{late}}}\n'
    typed = {"type": "sql", "query": "SELECT typeof(v) FROM _df"}
    assert rows_of(levada, source(content, "in.json"), LAST, typed) == [(kind,)]


def test_line_breaks_that_mislead_the_parallel_parser(levada, readings):
    text = io.StringIO()
    body = 'and so, he said "no".\n' * 450
    csv.writer(text, lineterminator="\n").writerows([("id", "body"), *((at, body) for at in range(900))])
    counted = {"type": "sql", "query": "SELECT count(DISTINCT id), min(length(body)), max(length(body)) FROM _df"}
    assert rows_of(levada, text.getvalue(), counted) == [(900, len(body), len(body))]
    assert readings == ["sample"]


def test_a_piece_of_a_value_does_not_widen_a_column(levada):
    body = 'and so, he said ""no"".\n' * 450
    content = "id,body\n" + "1,a\n" * SAMPLE_ROWS + f'2,"{body}"\n' * 900
    counted = {"type": "sql", "query": "SELECT id, count(body) FROM _df GROUP BY id ORDER BY id"}
    assert rows_of(levada, content, counted) == [(1, SAMPLE_ROWS), (2, 900)]


ENDINGS = {'"a\n"\n': False, '"a,"': False, '"a"\n1,"\n': True, '"a\n",b\n1,"': True, '"a,"\n"': True, '"a,"""': False}


@pytest.mark.parametrize(("ending", "is_open"), ENDINGS.items())
def test_whether_a_file_ends_inside_quotes(levada, ending, is_open):
    assert ends_inside_quotes(write("in.csv", f"k,v\n1,{ending}"), Dialect()) == is_open


@pytest.mark.parametrize("threads", [1, 2])
def test_a_quote_left_open_near_the_end(levada, threads):
    content = "id,name\n" + "1,Ann\n" * SAMPLE_ROWS * 2 + '2,"Bob\n3,Eve\n'
    assert f"in.csv:{SAMPLE_ROWS * 2 + 2}" in error_of(Levada(threads=threads), document(content))


@pytest.mark.parametrize("free", [0, 2**40], ids=["no room", "room"])
def test_a_large_archive_is_read_through_once(levada, monkeypatch, free):
    passes, real = [], records.byte_blocks
    monkeypatch.setattr(records, "byte_blocks", lambda path: passes.append(path) or real(path))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": free}))
    packed = gzip.compress(("k,v\n" + f"{'a' * 200},1\n" * 6000 + "last,2\n").encode(), 0)
    assert (rows_of(levada, source(packed, "in.csv.gz", format="csv"), LAST), len(passes)) == ([("last", 2)], 1)
    assert "cannot read in.csv.gz" in error_of(levada, document(source(packed[:-9], "in.csv.gz", format="csv")))


def test_footers_of_two_writers(levada):
    nested = {f"c{at}": [[{"é": at}]] * 300 for at in range(20)}
    files = [write_parquet("a", **nested), write_parquet("b", n=[1]), write_parquet("c", n=[2, 3]), "d"]
    duckdb.execute("COPY (SELECT now() AS n, 1.5 AS d, MAP {1: true} AS m FROM range(0)) TO 'd' (FORMAT parquet)")
    found = list(footers(files).values())
    assert [each.rows for each in found] == [300, 1, 2, 0]
    assert [each.schema == found[1].schema for each in found] == [False, True, True, False]


def test_a_damaged_footer_is_named(levada):
    whole, seeded = Path(write_parquet("in/a.parquet", n=[1])).read_bytes(), random.Random(1)
    noise = [b"PAR1" + each + len(each).to_bytes(4, "little") + b"PAR1" for each in map(seeded.randbytes, range(8))]
    for content in (b"", whole[:-1], b"\xff" * 4 + b"PAR1", *noise):
        write("in/b.parquet", content)
        assert "in/b.parquet" in error_of(levada, document({"format": "parquet", "path": "in"}))


ORDERS = {
    "by stored columns": (
        "SELECT * FROM _df ORDER BY `a $1` DESC NULLS FIRST, n",
        lambda a, n: (a is not None, -(a or 0), n),
    ),
    "by the partition too": ("SELECT * FROM _df ORDER BY p, n DESC", lambda a, n: -n),
    "by an expression": ("SELECT * FROM _df ORDER BY n % 7, n", lambda a, n: (n % 7, n)),
}


@pytest.mark.parametrize(("query", "key"), ORDERS.values(), ids=ORDERS.keys())
def test_each_partition_is_sorted(levada, query, key):
    rows = [(None if n % 9 == 0 else n * 7919 % 101, n) for n in range(9000)]
    columns = {"a $1": [a for a, _ in rows], "n": [n for _, n in rows], "p": [n % 2 for _, n in rows]}
    pq.write_table(pa.table(columns), "in.parquet", row_group_size=2048)
    given = {"format": "parquet", "path": "in.parquet", "ingestion_ts": False}
    succeed(levada, document(given, {"type": "sql", "query": query}, output=OUT | {"partition_by": ["p"]}))
    assert rows_in("out/p=1") == sorted(rows[1::2], key=lambda row: key(*row))


@pytest.mark.parametrize("options", [{}, {"maxRecordsPerFile": 40}], ids=["one file", "several"])
@pytest.mark.parametrize("file_format", ["csv", "json", "parquet"])
def test_many_partitions_keep_an_order_by_a_column_that_is_not_written(levada, file_format, options):
    content = "n,x,p\n" + "".join(f"{n},{-n},k{n % 30}\n" for n in range(3000))
    output = {"format": file_format, "path": "parts", "partition_by": ["p"], "columns": ["n", "p"], "options": options}
    succeed(levada, document(content, {"type": "sort", "columns": ["x"]}, output=output))
    rows = rows_of(levada, {"format": file_format, "path": "parts", "ingestion_ts": False})
    assert rows == sorted(((n, f"k{n % 30}") for n in range(3000)), key=lambda row: (row[1], -row[0]))


def test_partition_values_that_look_like_null(levada):
    values = [None, "", "__HIVE_DEFAULT_PARTITION__", "NULL", "..", "a/b"]
    given = source("".join(json.dumps({"n": 1, "p": each, "q": None}) + "\n" for each in values), "in.json")
    succeed(levada, document(given, output=OUT | {"partition_by": ["p", "q"]}))
    counts = {each.name: len(rows_in(each)) for each in Path("out").glob("p=*")}
    assert counts == {"p=__HIVE_DEFAULT_PARTITION__": 3, "p=NULL": 1, "p=..": 1, "p=a%2Fb": 1}


TEXT_HEADERS = {
    "lines": ("h\na\n\nb\n", {}),
    "an empty header": ("\na\n\nb", {}),
    "mixed line endings": ("h\r\na\n\r\nb\r", {}),
    "DOS lines": ("h\r\na\r\n\r\nb", {"lineSep": "\r\n"}),
    "a separator of its own": ("h|a||b|", {"lineSep": "|"}),
}


@pytest.mark.parametrize(("content", "options"), TEXT_HEADERS.values(), ids=TEXT_HEADERS.keys())
def test_the_header_of_a_text_file(levada, content, options):
    assert rows_of(levada, source(content, "in.txt", options=options | {"header": True})) == [("a",), ("",), ("b",)]


@pytest.mark.parametrize(("ending", "stray"), [("\n", "\r"), ("\r\n", "\n"), ("\r\n", "\r")])
def test_another_line_ending_than_the_stated_one_is_data(levada, ending, stray):
    given = source(f"a{stray}b{ending}c{ending}", "in.txt", options={"lineSep": ending})
    assert rows_of(levada, given) == [(f"a{stray}b",), ("c",)]


def test_each_of_many_files_gets_its_own_values(levada, monkeypatch):
    monkeypatch.setattr("levada.connectors.files.listing._LONGEST_LOOKUP", 2)
    for number in range(7):
        write(f"in/p={number}/it's.csv", f"n\n{number}\n")
    rows = sorted(rows_of(levada, {"format": "csv", "path": "in", "file_column": "file", "ordinal": "at"}))
    assert [row[:3] for row in rows] == [(n, n, str(Path(f"in/p={n}/it's.csv").absolute())) for n in range(7)]
    assert sorted(rows, key=lambda row: row[3]) == rows


def test_long_partition_values(levada):
    values, output = ["日" * 59, "x" * 240, "\x01" + "y" * 90, "é ?" * 30], OUT | {"partition_by": ["p"]}
    succeed(levada, document("n,p\n" + "".join(f"1,{each}\n" for each in values), output=output))
    succeed(levada, document({"format": "parquet", "path": "out"}, output={"format": "parquet", "path": "copy"}))
    assert sorted(each[1] for each in rows_in("copy")) == sorted(values)
    assert '"p" is too long for a folder name' in error_of(levada, document(f"n,p\n1,{'x' * 300}\n", output=output))


def test_a_column_that_hides_duckdbs_own_is_refused(levada):
    given = {"format": "parquet", "path": write_parquet("in.parquet", file_index=[5]), "file_column": "origin"}
    assert '"file_index"' in error_of(Levada(engine="embedded"), document(given))
