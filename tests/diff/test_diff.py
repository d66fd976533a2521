import datetime
from collections import Counter
from decimal import Decimal
from functools import partial

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from levada.errors import LevadaError
from levada.runner import diff as differences
from tests.pipelines import write, write_parquet

diff = partial(differences.diff, engine="embedded")
NAN, INF = float("nan"), float("inf")


def table(name, rows, kind="int64"):
    keys, values = [each[0] for each in rows], [each[1] for each in rows]
    return write_parquet(f"{name}.parquet", k=pa.array(keys, "int64"), v=pa.array(values, kind))


def counts(result):
    return result.equal_rows, result.changed_rows, result.left.only_rows, result.right.only_rows


CASES = {
    "another order": ([(1, 1), (2, 2)], [(2, 2), (1, 1)], {}, (2, 0, 0, 0)),
    "copies count": ([(1, 1)] * 3, [(1, 1)], {}, (1, 0, 2, 0)),
    "nulls are equal": ([(None, None)], [(None, None)], {"keys": "k"}, (1, 0, 0, 0)),
    "a null key pairs": ([(None, 1)], [(None, 2)], {"keys": "k"}, (0, 1, 0, 0)),
    "null against a value": ([(1, None)], [(1, 0)], {"keys": "k", "tolerance": 5}, (0, 1, 0, 0)),
    "repeated keys": ([(1, 1), (1, 2), (1, 3)], [(1, 3), (1, 9)], {"keys": "k"}, (1, 1, 1, 0)),
    "only keys": ([(1, 1), (2, 2)], [(1, 5), (3, 2)], {"keys": "k", "ignore": "v"}, (1, 0, 1, 1)),
    "no rows": ([], [], {"keys": "k"}, (0, 0, 0, 0)),
    "one side empty": ([], [(1, 1)], {}, (0, 0, 0, 1)),
    "at the tolerance": ([(1, 1.00)], [(1, 1.01)], {"keys": "k", "tolerance": 0.01}, (1, 0, 0, 0)),
    "past it": ([(1, 1.00)], [(1, 1.011)], {"keys": "k", "tolerance": 0.01}, (0, 1, 0, 0)),
    "relative": ([(1, 1000), (2, 1)], [(1, 1001), (2, 2)], {"keys": "k", "relative_tolerance": 0.01}, (1, 1, 0, 0)),
    "tolerance without a key": ([(1, 1), (2, 2), (3, 3)], [(2, 2.001), (3, 4)], {"tolerance": 0.01}, (1, 0, 2, 1)),
    "nan and zero": ([(1, NAN), (2, 0.0)], [(1, NAN), (2, -0.0)], {}, (2, 0, 0, 0)),
    "never near": ([(1, NAN), (2, INF)], [(1, 1), (2, 1)], {"keys": "k", "relative_tolerance": 1}, (0, 2, 0, 0)),
}


@pytest.mark.engines
@pytest.mark.parametrize(("left", "right", "options", "expected"), CASES.values(), ids=CASES)
def test_rows(levada, left, right, options, expected):
    result = diff(table("a", left, "float64"), table("b", right, "float64"), **options, **levada._fixed)
    assert (counts(result), result.success) == (expected, not any(expected[1:]))


ROWS = st.lists(st.tuples(st.sampled_from([None, 1, 2]), st.sampled_from([None, 1, 2])), max_size=8)


@settings(max_examples=20)
@given(ROWS, ROWS)
def test_counts_follow_from_multisets(left, right):
    a, b = Counter(left), Counter(right)
    extra = [Counter(key for key, _ in each.elements()) for each in (a - b, b - a)]
    expected = (a & b, extra[0] & extra[1], extra[0] - extra[1], extra[1] - extra[0])
    assert counts(diff(table("a", left), table("b", right), "k")) == tuple(each.total() for each in expected)


MAP = pa.map_(pa.string(), pa.int64())
VALUES = {
    "float and double": (pa.array([0.1], "float32"), [0.1], 0, True),
    "decimal and double": ([Decimal("1.10")], [1.1], 0, True),
    "decimals near": ([Decimal("1.10")], [Decimal("1.11")], 0.01, True),
    "extreme integers": ([2**63 - 1], [-(2**63)], 1, False),
    "close large integers": ([2**62], [2**62 + 2], 1, False),
    "a large integer and a double": ([2**53 + 1], [float(2**53)], 0, False),
    "an integer and a double": ([10**10, None], [1e10, None], 0, True),
    "a fraction": ([1], [1.2], 0, False),
    "leading zeros": (["01310"], [1310], 0, False),
    "text and number": (["12"], [12], 0, True),
    "a moment as text": (["2026-01-02T03:04:00"], [datetime.datetime(2026, 1, 2, 3, 4)], 0, True),
    "empty and null": ([""], pa.array([None], "string"), 0, False),
    "maps": (pa.array([[("a", 1), ("b", 2)]], MAP), pa.array([[("b", 2), ("a", 1)]], MAP), 0, True),
    "fields in another order": ([{"a": 1, "b": 2}], [{"b": 2, "a": 1}], 0, True),
    "fields swapped": ([{"a": 1, "b": 2}], [{"b": 1, "a": 2}], 0, False),
    "arrays": ([[1, None]], [[1, 2]], 0, False),
    "bytes": ([b"\xff"], [b"\xfe"], 0, False),
}


@pytest.mark.parametrize(("left", "right", "tolerance", "agree"), VALUES.values(), ids=VALUES)
def test_values(left, right, tolerance, agree):
    sides = write_parquet("a.parquet", v=left), write_parquet("b.parquet", v=right)
    assert diff(*sides, ignore_types=True, tolerance=tolerance).success == agree


def test_what_is_reported():
    a = write("a.csv", "id,name,n,old\n1,x,1,0\n2,y,2,0\n2,y,2,0\n")
    b = write("b/part-0.jsonl", '{"ID": 1, "name": "x ", "n": 1}\n{"ID": 2, "name": "y", "n": 2}\n')
    result = diff(a, "b", ["id"])
    assert (result.left.only_columns, result.left.repeated_keys, result.changed_columns) == (["old"], 1, {"name": 1})
    assert result.to_dict()["changes"] == [{"key": {"id": "1"}, "values": {"name": ("x", "x ")}}]
    assert (result.left.examples, diff(b, "b").success) == ([{"id": "2", "name": "y", "n": "2"}], True)


def test_only_stored_or_declared_types_count():
    wide, narrow = table("wide", [(1, 1)]), table("narrow", [(1, 1)], "int32")
    csv = write("{a}.csv", "k,v\n1,1\n")
    declared = {"format": "csv", "path": write("b.csv", "k,v\n1,1\n"), "schema": "v int"}
    assert [diff(wide, each).success for each in (narrow, csv, declared)] == [False, True, False]


def test_a_source_may_be_written_out():
    a, _ = write("a.csv", "k\n1\n"), write("data", "k\n1\n")
    text = '{"format": "csv", "path": "data"}'
    written = ["{format: csv, path: data}", text, write("s.json", text), write("s.yaml", text)]
    assert [diff(a, each).success for each in written] == [True] * 4


def test_a_late_value_widens_its_column():
    rows = "v\n" + "1\n" * 200_000
    assert counts(diff(write("a.csv", rows + "1.5\n"), write("b.csv", rows + "2\n"))) == (200_000, 0, 1, 1)


def test_no_column_in_common():
    assert diff(write("a.csv", "a\n1\n"), write("b.csv", "b\n1\n")).summary().startswith("[DIFF] 2 column(s)")


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ("absent.csv", {}, "no data files at absent.csv"),
        ("data", {}, "cannot tell the format"),
        ("a.csv", {"keys": ["ke"]}, 'A has no column "ke"'),
        ("a.csv", {"ignore": ["z"]}, 'no column "z" to ignore'),
        ("{format: cvs, path: data}", {}, 'Did you mean "csv"'),
    ],
)
def test_bad_input(other, options, message):
    write("data", "k\n1\n")
    with pytest.raises(LevadaError, match=message):
        diff(write("a.csv", "k\n1\n"), other, **options)


@pytest.mark.parametrize(
    ("file_format", "path"), [("excel", "b.xlsx"), ("orc", "b"), ("avro", "b"), ("delta", "b"), ("iceberg", "b")]
)
def test_a_format_is_told_from_its_files(levada, file_format, path):
    for rows in ([(7, 7)], [(1, 10), (2, 20)]):
        source = {"format": "parquet", "path": table("a", rows), "ingestion_ts": False}
        output = {"format": file_format, "path": path, "mode": "overwrite"}
        assert levada.run({"name": "copy", "input": source, "output": output}).error is None
    result = diff("a.parquet", path, "k")
    assert result.success and counts(result) == (2, 0, 0, 0)
