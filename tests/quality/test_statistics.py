"""A column whose Parquet statistics prove a rule is not read, and no rule passes by accident."""

import datetime
import os
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from levada.connectors.formats import parquet_statistics
from levada.runner.quality import Quality
from tests.pipelines import OUT, document, error_of, rows_in, saved, succeed

NAN = float("nan")
SOURCE = {"format": "parquet", "path": "in", "ingestion_ts": False}
ONLY_ID = OUT | {"transformations": [{"type": "select", "columns": ["id"]}]}
NOT_NULL = {"type": "not_null", "column": "x"}


@pytest.fixture(autouse=True)
def _even_small_files(monkeypatch):
    monkeypatch.setattr(parquet_statistics, "are_worth_reading", lambda *_: True)


def stored(*files, folder="in", **options):
    """Each file is the values of `x`, or a table. A row group has two rows."""
    os.makedirs(folder, exist_ok=True)
    for at, each in enumerate(files):
        table = (
            each if isinstance(each, pa.Table) else pa.table({"id": pa.array(range(len(each)), pa.int64()), "x": each})
        )
        pq.write_table(table, f"{folder}/{at}.parquet", row_group_size=2, **options)


def within(low, high, **more):
    return {"type": "range", "column": "x", "min": low, "max": high, **more}


def logic(condition, **more):
    return {"type": "logic", "condition": condition, **more}


def outcome(levada, statements, rule, *steps, given=SOURCE):
    """The number of failures, and whether `x` was read."""
    written = document(given, *steps, output=ONLY_ID, validations={"on_failure": "warn", "rules": [rule]})
    failed = succeed(levada, written).validation_results[0].failed_count
    return failed, 'CAST("x" AS' in "".join(statements)


DAYS = [datetime.date(2026, 1, day) for day in (9, 1, 31)]
PRICES = [Decimal("9.50"), Decimal("-0.01"), Decimal("10.00")]
CASES = {
    "text with no null": ([["a" * 5000, ""], ["b"]], NOT_NULL, 0, False),
    "a null in the last row group": ([["a"], ["b", "c", None]], NOT_NULL, 1, True),
    "a file without the column": ([[1], pa.table({"id": [1]})], NOT_NULL, 1, True),
    "an empty file": ([[1], pa.array([], pa.int64())], NOT_NULL, 0, False),
    "a null list": ([[[1], None]], NOT_NULL, 1, True),
    "a null struct": ([[{"a": 1}, None]], NOT_NULL, 1, True),
    "on both bounds": ([[None, None, 9, -2], [10]], within(-2, 10), 0, False),
    "one above": ([[9, 1], [2, 3, 10]], within(1, 9), 1, True),
    "one below": ([[-9, -10]], within(-9.5, 0), 1, True),
    "nulls that fail": ([[1, None]], within(0, 9, nulls="fail"), 1, True),
    "a double cannot tell them apart": ([[2**53 + 1]], within(0, 2**53), 1, True),
    "unsigned": ([pa.array([1, 2**32 - 1], pa.uint32())], within(-1, 9), 1, True),
    "unsigned and long": ([pa.array([1, 2**64 - 1], pa.uint64())], within(-1, 9), 1, True),
    "decimals": ([PRICES], within(-0.01, 10), 0, False),
    "a cent too low": ([PRICES], within(0, 10), 1, True),
    "dates": ([DAYS], within("2026-01-01", "2026-01-31"), 0, False),
    "a day late": ([DAYS], within("2026-01-01", "2026-01-30"), 1, True),
    "NaN that the bounds leave out": ([[1.0, NAN]], within(0, 9), 1, True),
    "NaN with a lower bound": ([[1.0, NAN]], within(0, None), 1, True),
    "numbers as text": ([["1", "10", "2"]], within(1, 2), 1, True),
    "a condition": ([[1, 5]], logic("x > 0 AND x BETWEEN 1 AND 5"), 0, False),
    "a condition on a null": ([[1, None]], logic("x > 0"), 1, True),
    "a gap between the bounds": ([[1, 9, 5]], logic("NOT x BETWEEN 4 AND 6"), 1, True),
    "either side of a gap": ([[1, 9, 5]], logic("x < 4 OR x > 6"), 1, True),
    "some rows": ([[1, 2]], within(0, 9, where="id > 0", must_be="< 5%"), 0, False),
}


@pytest.mark.parametrize(("files", "rule", "failed", "is_read"), CASES.values(), ids=CASES)
def test_what_statistics_prove(levada, statements, files, rule, failed, is_read):
    stored(*files)
    assert outcome(levada, statements, rule) == (failed, is_read)


@pytest.mark.parametrize("rule", [NOT_NULL, within(0, 9, nulls="fail")])
def test_a_file_without_statistics_is_read(levada, statements, rule):
    stored([1], [2])
    stored([None, 3], write_statistics=False)
    assert outcome(levada, statements, rule) == (1, True)


@pytest.mark.parametrize(("kind", "just_above"), [("DOUBLE", "2.5000000000000004"), ("FLOAT", "2.5000002")])
def test_fractions_are_proven_where_the_writer_counts_nan(levada, statements, kind, just_above):
    os.mkdir("in")
    found = []
    for last in ("2.5", just_above, "nan", "inf"):
        duckdb.execute(f"COPY (SELECT 1 AS id, unnest(['1', '{last}'])::{kind} AS x) TO 'in/0.parquet'")
        found.append(outcome(levada, statements, within(1, 2.5)))
    assert found == [(0, False), (1, True), (1, True), (1, True)]


STEPS = {
    "a filter": ({"type": "filter", "condition": "id >= 0"}, (0, False)),
    "a new value": ({"type": "with_column", "column": "x", "expression": "nullif(x, 1)"}, (1, True)),
    "another column": ({"type": "select", "columns": ["id", "y AS x"]}, (2, False)),
    "a total": ({"type": "sql", "query": "SELECT 1 AS id, x FROM _df GROUP BY ROLLUP (x)"}, (1, True)),
    "an outer join": ({"type": "sql", "query": "SELECT a.id, b.x FROM _df a LEFT JOIN _df b ON a.id = b.x"}, (1, True)),
}


@pytest.mark.parametrize(("step", "expected"), STEPS.values(), ids=STEPS)
def test_only_unchanged_values_are_proven(levada, statements, step, expected):
    stored(pa.table({"id": [0, 1], "x": [1, 2], "y": pa.array([None, None], pa.int64())}))
    assert outcome(levada, statements, NOT_NULL, step) == expected


def test_a_folders_value_replaces_the_files(levada, statements):
    stored(["a"], folder="in/x=__HIVE_DEFAULT_PARTITION__")
    assert outcome(levada, statements, NOT_NULL)[0] == 1


def test_a_condition_that_fails_is_not_left_out(levada):
    stored([1, 2])
    rules = {"rules": [within(0, 9, where="1 / id > 0")]}
    assert "zero" in error_of(levada, document(SOURCE, validations=rules))


def test_a_quarantine_has_only_the_rules_that_fail(levada):
    stored([1, None, 3])
    rules = [{"type": "not_null", "columns": ["id", "x"], "code": "full"}, within(0, 9), within(2, 9, code="low")]
    outputs = {"invalid": OUT | {"path": "bad", "annotate": "why"}}
    result = succeed(levada, document(SOURCE, validations={"on_failure": "warn", "rules": rules, "outputs": outputs}))
    assert [each.failed_count for each in result.validation_results] == [1, 0, 1]
    assert rows_in("bad") == [(0, 1, ["low"]), (1, None, ["full"])]


def test_a_model_repairs_what_the_statistics_now_prove():
    rules = [NOT_NULL | {"code": "A"}, within(0, 9, code="B", nulls="skip")]
    quality = Quality(saved({"name": "m", "tables": {"t": SOURCE | {"keys": ["id"]}}, "rules": rules}, "model.json"))
    figures = []
    for values in ([1, None, 10], [1, None, 9], [1, 2, 9]):
        stored(values)
        figures.append([(each.checked, each.errors, each.repaired) for each in quality.run().rules])
    assert figures == [[(3, 1, 0), (2, 1, 0)], [(3, 1, 0), (2, 0, 1)], [(3, 0, 1), (3, 0, 1)]]
