"""Rules and outputs share one reading of the source, and give what they would give one by one."""

import os

import pytest

from tests.pipelines import OUT, document, error_of, files_under, rows_in, source, succeed, unordered, write_parquet

CSV = "id,kind,amount\n1,a,10\n2,b,\n3,a,-1\n4,b,7\n"
RULES = [{"type": "not_null", "column": "amount"}, {"type": "range", "column": "amount", "min": 0, "code": "low"}]
QUARANTINE = {"valid": OUT | {"path": "good"}, "invalid": OUT | {"path": "bad", "annotate": "why"}}
TOTALS = {"type": "group_by", "by": ["kind"], "agg": ["sum(amount) AS total"]}


def parquet(**columns):
    return {"format": "parquet", "path": write_parquet("in.parquet", **columns), "ingestion_ts": False}


def only(path, condition, **fields):
    return OUT | {"path": path, "transformations": [{"type": "filter", "condition": condition}], **fields}


def warning(*rules, **fields):
    return {"on_failure": "warn", "rules": list(rules), **fields}


def readings(statements, name):
    return sum(each.count(name) for each in statements if "metadata" not in each)


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_rules_a_quarantine_and_outputs_read_the_source_once_and_store_nothing(levada, statements, name):
    given = CSV if name == "in.csv" else parquet(id=[1, 2, 3, 4], kind=[*"abab"], amount=[10, None, -1, 7])
    outputs = [OUT, only("a", "kind = 'a'"), OUT | {"path": "totals", "transformations": [TOTALS]}]
    result = succeed(levada, document(given, outputs=outputs, validations=warning(*RULES, outputs=QUARANTINE)))
    assert readings(statements, name) == 1
    assert "CREATE" not in "".join(statements)
    assert [each.failed_count for each in result.validation_results] == [1, 1]
    assert (result.rows_read, [each.rows_written for each in result.output_metrics]) == (4, [4, 2, 2])
    assert rows_in("good") == [(1, "a", 10), (4, "b", 7)]
    assert rows_in("bad") == [(2, "b", None, ["not_null(amount)"]), (3, "a", -1, ["low"])]
    assert rows_in("a") == [(1, "a", 10), (3, "a", -1)]
    assert unordered(rows_in("totals")) == [("a", 9), ("b", 7)]


def test_outputs_of_every_kind_still_read_a_text_file_once(levada, statements):
    outputs = [
        OUT | {"path": "parted", "partition_by": ["kind"]},
        OUT | {"path": "sorted", "transformations": [{"type": "sort", "columns": ["id"], "ascending": False}]},
        only("both", "id = 1"),
        only("both", "id = 4", mode="append"),
        only("none", "id = 5"),
    ]
    rules = warning({"type": "unique", "column": "kind"}, outputs=QUARANTINE, report=OUT | {"path": "report"})
    succeed(levada, document(CSV, outputs=outputs, validations=rules))
    assert readings(statements, "in.csv") == 1
    assert [len(rows_in(each)) for each in ("parted", "both", "none", "good", "bad", "report")] == [4, 2, 0, 0, 4, 1]
    assert [each[0] for each in rows_in("sorted")] == [4, 3, 2, 1]


def test_a_narrow_total_does_not_make_a_selective_output_read_every_row(levada, statements):
    given = parquet(id=[1, 2], kind=["a", "b"], amount=[1, 2], **{f"c{at}": [0, 0] for at in range(9)})
    succeed(levada, document(given, outputs=[only("one", "id = 1"), OUT | {"transformations": [TOTALS]}]))
    assert readings(statements, "in.parquet") == 2


def test_a_rules_verdict_comes_before_the_error_that_it_prevents(levada):
    inverse = OUT | {"transformations": [{"type": "with_column", "column": "x", "expression": "1 / (amount + 1)"}]}
    succeed(levada, document(CSV))
    before = files_under("out")
    result = levada.run(document(CSV, outputs=[inverse], validations={"rules": RULES[1:]}))
    assert "rule low failed" in result.error
    assert result.validation_results[0].sample_rows == [{"id": "3", "kind": "a", "amount": "-1"}]
    assert "zero" in error_of(levada, document(CSV, outputs=[inverse], validations=warning(*RULES)))
    assert (files_under("out"), sorted(os.listdir())) == (before, ["in.csv", "out"])


def test_every_output_sees_the_same_random_rows(levada):
    given = source("id\n" + "".join(f"{at}\n" for at in range(300)))
    succeed(
        levada, document(given, {"type": "filter", "condition": "rand() < 0.5"}, outputs=[OUT, only("same", "true")])
    )
    assert 50 < len(rows_in()) < 250
    assert rows_in() == rows_in("same")


@pytest.mark.engines
@pytest.mark.parametrize("ids", [[1, 1, 1, 33, None, None, -1, 0], ["a", "a", "a", "b", None, None, "c", ""]])
def test_extra_rows_by_the_treatment_of_nulls(levada, ids):
    rules = [{"type": "unique", "column": "id", "nulls": each, "code": each} for each in ("value", "pass", "fail")]
    result = succeed(levada, document(parquet(id=ids), validations=warning(*rules, outputs=QUARANTINE)))
    assert [each.failed_count for each in result.validation_results] == [3, 2, 4]
    assert sorted(map(len, (each[1] for each in rows_in("bad")))) == [2, 2, 3, 3, 3]


def test_nan_is_out_of_range_though_the_files_bounds_leave_it_out(levada):
    rule = {"type": "range", "column": "x", "min": 0, "max": 10}
    written = document(parquet(x=[1.0, float("nan"), 2.0]), outputs=[only("out", "x > 10")], validations=warning(rule))
    assert succeed(levada, written).validation_results[0].failed_count == len(rows_in()) == 1


@pytest.mark.engines
def test_a_quarantine_keeps_a_sort_through_a_rules_lookup(levada):
    rows = "".join(f"{-at},{at},{at % 7}\n" for at in range(14))
    inputs = {"main": source("rank,id,kind\n" + rows), "kinds": source("kind\n1\n3\n4\n", "kinds.csv")}
    steps = [{"type": "sort", "from": "main", "columns": ["rank"]}, {"type": "drop", "columns": ["rank"]}]
    known = {"type": "referential_integrity", "column": "kind", "reference": "kinds", "reference_column": "kind"}
    rules = warning(known, outputs=QUARANTINE)
    succeed(levada, {"name": "test", "inputs": inputs, "transformations": steps, "validations": rules, "output": OUT})
    assert rows_in("good") == [(11, 4), (10, 3), (8, 1), (4, 4), (3, 3), (1, 1)]
    assert [each[0] for each in rows_in("bad")] == [13, 12, 9, 7, 6, 5, 2, 0]
