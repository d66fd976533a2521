"""Every mistake is found before any data is read, with its place."""

import pytest

from tests.pipelines import OUT, document, error_of, files_under, rows_of, saved, source, succeed, write

DATA = "id,email,total\n1,a@example.com,5\n"
STEP_MISTAKES = {
    "an unknown type": ({"type": "fliter", "condition": "id > 0"}, 'Did you mean "filter"?'),
    "a misspelt required key": ({"type": "filter", "conditon": "id > 0"}, 'Did you mean "condition"?'),
    "a missing key": ({"type": "filter"}, '"condition" is missing'),
    "column for columns": ({"type": "drop_duplicates", "column": "id"}, 'Did you mean "columns"?'),
    "an old spelling": ({"type": "join", "with": {}, "on": "id"}, 'called "input" now'),
    "an unknown column": ({"type": "filter", "condition": "totl > 0"}, 'Did you mean "total"?'),
    "an unknown type name": ({"type": "cast", "columns": {"id": "itn"}}, 'Did you mean "int"?'),
    "broken SQL": ({"type": "filter", "condition": "id >"}, "SQL"),
    "a condition that is a number": ({"type": "filter", "condition": "id + 1"}, "true or false"),
    "a list for text": ({"type": "filter", "condition": ["id > 0"]}, "takes text, not a list"),
    "a misspelt function": ({"type": "select", "columns": ["uper(email)"]}, 'Did you mean "upper"?'),
    "a missing param": ({"type": "filter", "condition": "email = '{who}'"}, 'the param "who" has no value'),
    "a missing param in skip_if_false": ({"type": "distinct", "skip_if_false": "{flag}"}, '"flag" has no value'),
    "an unset variable": ({"type": "filter", "condition": "id IN ({{ids}})"}, "no collect step"),
    "a slip in drop": ({"type": "drop", "columns": ["emial"]}, '"email" would be written'),
    "a slip in rename": ({"type": "rename", "mappings": {"totals": "sum"}}, '"total" would be written'),
}


@pytest.mark.parametrize(("step", "message"), STEP_MISTAKES.values(), ids=STEP_MISTAKES.keys())
def test_a_mistake_in_a_step(levada, step, message):
    result = levada.run(saved(document(DATA, {"type": "distinct"}, step)))
    place = result.problems[0].location
    assert message in result.error
    assert (place.file, place.part[:6], place.line > 10) == ("pipeline.json", "step 2", True)


DOCUMENT_MISTAKES = {
    "mode": ({"output": OUT | {"mdoe": "append"}}, 'Did you mean "mode"?'),
    "partition_by": ({"output": OUT | {"partitionBy": ["id"]}}, 'Did you mean "partition_by"?'),
    "a format": ({"output": {"format": "parqet", "path": "out"}}, 'Did you mean "parquet"?'),
    "an option": ({"output": OUT | {"options": {"compresion": "gzip"}}}, 'Did you mean "compression"?'),
    "validations": ({"validation": {"rules": []}}, 'Did you mean "validations"?'),
    "transformations": ({"transformation": []}, 'Did you mean "transformations"?'),
    "a bound": ({"validations": {"rules": [{"type": "range", "column": "id", "maximum": 3}]}}, 'unknown key "maximum"'),
    "on_failure": ({"validations": {"on_failure": "abort"}}, "Choices: fail, warn, skip"),
    "a threshold": (
        {"validations": {"rules": [{"type": "max", "column": "id", "must_be": "small"}]}},
        "not a threshold",
    ),
    "annotate on a main output": ({"output": OUT | {"annotate": "why"}}, '"annotate" has no meaning'),
    "a column of the second output": (
        {"outputs": [OUT, OUT | {"path": "two", "columns": ["mail"]}]},
        'Did you mean "email"?',
    ),
    "one output inside another": ({"outputs": [OUT, OUT | {"path": "out/inner"}]}, "lies inside"),
    "both output and outputs": ({"output": OUT, "outputs": []}, 'either "output" or "outputs"'),
}


@pytest.mark.parametrize(("fields", "message"), DOCUMENT_MISTAKES.values(), ids=DOCUMENT_MISTAKES.keys())
def test_a_mistake_elsewhere_writes_nothing(levada, fields, message, tmp_path):
    assert message in error_of(levada, document(DATA, **fields))
    assert [each.name for each in tmp_path.iterdir()] == ["in.csv"]


def test_all_mistakes_come_together_in_order_with_no_false_ones(levada):
    write("in.csv", DATA)
    text = """\
name: orders
input: {format: csv, path: in.csv}
transformations:
  - type: with_column
    column: net
    expression: totl * 0.8
  - {type: filter, condition: net > 0}
  - {type: sort, columns: [id], ascendng: false}
validations:
  rules:
    - {type: not_null, column: emial}
output: {format: parquet, path: out, mdoe: append}
"""
    result = levada.run(write("orders.yaml", text))
    assert [(each.location.line, each.location.column) for each in result.problems] == [
        (6, 17),
        (8, 33),
        (11, 32),
        (12, 38),
    ]
    assert result.error.startswith(
        'orders.yaml:6:17: step 1 (with_column): there is no column "totl"\n'
        "    6 |     expression: totl * 0.8\n"
        "      |                 ^^^^\n"
        '  Did you mean "total"? Columns here: id, email, total, ingestion_ts.\n'
    )


def test_a_mistake_is_found_before_a_bad_row_is_reached(levada):
    error = error_of(levada, document("a,b\n" + "1,2\n" * 500_000 + "ragged\n", {"type": "select", "columns": ["c"]}))
    assert 'no column "c"' in error and "field(s)" not in error


def test_free_keys(levada):
    free = {"x-owner": {"a": "{b}"}, "_note": 1, "description": "uses {braces}"}
    assert rows_of(levada, source("n\n1\n", **free), {"type": "distinct", **free}, **free, **{"$schema": "s"}) == [(1,)]


def test_an_absent_column_in_drop_only_warns(levada):
    result = succeed(levada, document("line_1,line_3\n1,3\n", {"type": "drop", "columns": ["legacy", "line_2"]}))
    assert [each.split('"')[1] for each in result.warnings] == ["legacy", "line_2"]


def test_a_slip_in_drop_is_harmless_if_the_column_is_not_written(levada):
    assert rows_of(levada, DATA, {"type": "drop", "columns": ["emial"]}, {"type": "select", "columns": ["id"]}) == [
        (1,)
    ]


def test_a_skipped_step_is_not_checked(levada):
    assert rows_of(levada, "n\n1\n", {"type": "nonsense", "what": "{missing}", "skip_if_false": False}) == [(1,)]


def test_check_opens_no_source_that_declares_its_schema(levada):
    given = {"format": "csv", "path": "absent/{day}.csv", "schema": "id int, total double"}
    step = {"type": "filter", "condition": "total > {floor} AND '${env:LEVADA_TEST_UNSET}' <> ''"}
    result = levada.check(document(given, step, params={"day": {"type": "date"}, "floor": {"type": "number"}}))
    assert (result.error, result.columns[:2], files_under()) == (None, [("id", "int"), ("total", "double")], {})


def test_check_sees_the_columns_that_a_partial_schema_leaves_out(levada):
    assert levada.check(document(source(DATA, schema="id int"), {"type": "select", "columns": ["email"]})).success
