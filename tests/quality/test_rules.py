import importlib
import pkgutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from levada.quality import rules as built_in
from levada.quality.base import RULES
from tests.pipelines import OUT, document, error_of, files_under, rows_in, succeed, types_in, unordered

pytestmark = pytest.mark.engines
DATA = "id,email,age\n1,a@example.com,30\n2,,40\n3,nope,n/a\n"
QUARANTINE = {"valid": OUT | {"path": "good"}, "invalid": OUT | {"path": "bad", "annotate": "why"}}


def checked(*rules, content=DATA, **fields):
    return document(content, validations={"on_failure": "warn", "rules": list(rules), **fields})


OUTCOMES = {
    "row_count honours must_be": ({"type": "row_count", "must_be": "> 1000"}, "fail", 1),
    "row_count honours warn": ({"type": "row_count", "min": 1, "warn": "> 1000"}, "warn", 1),
    "text that is no number is out of range": ({"type": "range", "column": "age", "min": 0}, "fail", 1),
    "a fractional bound on whole numbers": ({"type": "range", "column": "id", "max": "2.5"}, "fail", 1),
    "numbers among the valid values of text": (
        {"type": "invalid_count", "column": "age", "valid_values": [30, 40], "must_be": "0"},
        "fail",
        1,
    ),
    "an empty list of valid values": (
        {"type": "invalid_count", "column": "id", "valid_values": [], "must_be": "0"},
        "fail",
        3,
    ),
    "metric overrides the type": ({"type": "min", "metric": "max", "column": "id", "must_be": 3}, "pass", 0),
    "a forbidden column in another case": ({"type": "schema", "forbidden_columns": ["EMAIL"]}, "fail", 1),
    "a query with no rows": ({"type": "sql", "query": "SELECT true FROM _validation_df WHERE id > 9"}, "fail", 1),
    "a query that gives null": (
        {"type": "sql", "query": "SELECT max(id) > 0 FROM _validation_df WHERE id > 9"},
        "fail",
        1,
    ),
    "a query that gives a flag": (
        {"type": "sql", "query": "SELECT CASE WHEN count(*) = 3 THEN 1 ELSE 0 END FROM _validation_df"},
        "pass",
        0,
    ),
    "a query for whether there are rows": ({"type": "sql", "query": "SELECT count(*) FROM _validation_df"}, "pass", 0),
}


@pytest.mark.parametrize(("rule", "severity", "count"), OUTCOMES.values(), ids=OUTCOMES.keys())
def test_a_rules_outcome(levada, rule, severity, count):
    (outcome,) = succeed(levada, checked(rule)).validation_results
    assert (outcome.severity, outcome.failed_count) == (severity, count)


FORMATS = {
    "email": ("a.b+c@d-e.org", "a@b"),
    "uuid": ("123E4567-e89b-12d3-a456-426614174000", "123e4567e89b12d3a456426614174000"),
    "phone": ("+1 (555) 010-0", "555-01"),
    "integer": ("+07", "1.0"),
    "number": ("-1.50", "1,5"),
    "percentage": ("12.5 %", "%"),
    "date": ("2026-13-45", "2026-1-4"),
    "timestamp": ("2026-01-04T01:02:03 anything", "2026-01-04"),
    "IPv4": ("999.1.1.1", "1.1.1"),
    "url": ("https://example.com/a", "https://a b"),
    "boolean": ("yes", "Yes"),
    "alphanumeric": ("aZ9", "a_9"),
    "credit_card": ("4111111111111", "411111111111"),
    "cpf": ("123.456.789-09", "123.456.78909"),
    "cnpj": ("12.345.678/0001-95", "1234567800019"),
}


def test_each_format_takes_one_value_and_refuses_the_other(levada):
    content = "\n".join(
        ",".join(f'"{each}"' for each in row) for row in [FORMATS, *zip(*FORMATS.values(), strict=True)]
    )
    rules = [{"type": "invalid_count", "column": name, "valid_format": name, "must_be": "= 0"} for name in FORMATS]
    succeed(levada, checked(*rules, content=content, outputs=QUARANTINE))
    assert (len(rows_in("good")), [row[-1] for row in rows_in("bad")]) == (
        1,
        [[f"invalid_count({name})" for name in FORMATS]],
    )


ACCIDENTS = {
    "a range with no bounds": {"type": "range", "column": "id"},
    "nothing said about validity": {"type": "invalid_count", "column": "id", "must_be": "0"},
    "a field that would be ignored": {"type": "missing_count", "column": "id", "valid_min": 1, "must_be": "0"},
    "a second column that would be ignored": {"type": "missing_count", "columns": ["id", "email"], "must_be": "0"},
    "a count of bad rows": {"type": "sql", "query": "SELECT count(*) FROM _validation_df WHERE email IS NULL"},
    "a statistic of dates": {"type": "freshness", "column": "id", "must_be": "< 1d"},
    "a code beside targets": {"type": "not_null", "code": "X", "targets": [{"column": "id"}]},
}


@pytest.mark.parametrize("rule", ACCIDENTS.values(), ids=ACCIDENTS.keys())
def test_a_rule_that_could_pass_by_accident_is_refused(levada, rule):
    assert "rule 1" in error_of(levada, checked(rule))


def test_metric_rules_fill_the_quarantine(levada):
    missing = {"type": "missing_count", "column": "email", "must_be": "= 0"}
    invalid = {"type": "invalid_percent", "column": "email", "valid_format": "email", "must_be": "< 90%"}
    succeed(levada, checked(missing, invalid, outputs=QUARANTINE))
    assert [row[0] for row in rows_in("good")] == [1]
    assert unordered((row[0], row[-1]) for row in rows_in("bad")) == [
        (2, ["missing_count(email)"]),
        (3, ["invalid_percent(email)"]),
    ]
    assert len(rows_in()) == 3


def test_a_scoped_quarantine_still_holds_every_row(levada):
    rules = {"type": "not_null", "column": "email"}, {"type": "range", "column": "id", "max": 2, "code": "BIG"}
    succeed(levada, checked(*rules, outputs=QUARANTINE | {"invalid": QUARANTINE["invalid"] | {"rules": ["BIG"]}}))
    assert (sorted(row[0] for row in rows_in("good")), [row[0] for row in rows_in("bad")]) == ([1, 2], [3])


def test_an_unknown_code_is_an_error(levada):
    invalid = OUT | {"path": "bad", "rules": ["not_null(mail)"]}
    assert 'Did you mean "not_null(email)"?' in error_of(
        levada, checked({"type": "not_null", "column": "email"}, outputs={"invalid": invalid})
    )


def test_a_quarantine_applies_its_steps(levada):
    invalid = OUT | {"path": "bad", "transformations": [{"type": "drop", "columns": ["email"]}]}
    succeed(levada, checked({"type": "range", "column": "id", "max": 2}, outputs={"invalid": invalid}))
    assert list(types_in("bad")) == ["id", "age"]


@pytest.mark.parametrize("spelling", ["fail", "FAIL"])
def test_a_failure_writes_nothing_and_keeps_the_evidence(levada, spelling):
    rules = {"type": "not_null", "column": "email"}, {"type": "unique", "column": "id"}
    result = levada.run(checked(*rules, on_failure=spelling, report=OUT | {"path": "report"}, outputs=QUARANTINE))
    assert (result.success, result.rows_read, result.rows_written, list(files_under())) == (False, 3, 0, ["in.csv"])
    assert [each.passed for each in result.validation_results] == [False, True]
    assert result.validation_results[0].sample_rows == [{"id": "2", "email": None, "age": "40"}]
    assert "not_null(email)" in result.error


def test_a_clean_run_clears_the_failed_rows_of_the_one_before(levada):
    rule = {"type": "sql", "failed_rows": "SELECT n FROM _validation_df WHERE n < 0", "output": OUT | {"path": "bad"}}
    succeed(levada, checked(rule, content="n\n-1\n"))
    assert rows_in("bad") == [(-1,)]
    succeed(levada, checked(rule, content="n\n1\n"))
    assert rows_in("bad") == []


def test_duplicates_under_a_null_key_are_found(levada):
    succeed(
        levada,
        checked(
            {"type": "unique", "column": "account"}, content="account,currency\n,EUR\n,BRL\n1,EUR\n", outputs=QUARANTINE
        ),
    )
    assert sorted(row[1] for row in rows_in("bad")) == ["BRL", "EUR"]


def test_unique_is_checked_again_once_a_later_step_may_have_broken_it(levada):
    steps = [
        {"type": "drop_duplicates", "columns": ["id"]},
        {"type": "with_column", "column": "id", "expression": "id % 2"},
    ]
    result = succeed(levada, checked({"type": "unique", "column": "id"}) | {"transformations": steps})
    assert result.validation_results[0].failed_count == 1


def test_a_schema_rule_sees_the_type_of_the_whole_column(levada):
    written = checked({"type": "schema", "column_types": {"n": "int"}}, content="k,n\n" + "a,1\n" * 9000 + "a,1.5\n")
    assert (
        succeed(levada, written | {"output": OUT | {"columns": ["k"]}}).validation_results[0].message
        == "n is double, not int"
    )


@pytest.mark.embedded_only
@settings(max_examples=8)
@given(st.lists(st.tuples(st.none() | st.integers(0, 3), st.none() | st.integers(0, 9)), min_size=1, max_size=8))
def test_valid_and_invalid_split_the_rows_as_the_rules_say(levada, rows):
    content = "k,v\n" + "".join(",".join("" if each is None else str(each) for each in row) + "\n" for row in rows)
    written = checked(
        {"type": "unique", "column": "k"},
        {"type": "range", "column": "v", "max": 5},
        content=content,
        outputs=QUARANTINE,
    )
    written["input"]["schema"] = "k int, v int"
    succeed(levada, written)
    good = [(k, v) for k, v in rows if [key for key, _ in rows].count(k) == 1 and (v is None or v <= 5)]
    assert unordered(rows_in("good")) == unordered(good)
    assert unordered([*good, *(row[:2] for row in rows_in("bad"))]) == unordered(rows)


def test_each_rule_is_found_in_the_module_that_is_listed_for_it():
    for each in pkgutil.iter_modules(built_in.__path__):
        importlib.import_module(f"{built_in.__name__}.{each.name}")
    own = {name: each.__module__ for name, each in RULES.members().items() if each.__module__.startswith("levada.")}
    assert own == RULES._modules
