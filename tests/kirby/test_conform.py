"""The native steps that Kirby's become, as a native document writes them."""

import pytest

from tests.pipelines import document, error_of, rows_of

pytestmark = pytest.mark.engines
STEPS = {
    "slots in quotes are text": (
        {"type": "update_columns", "matching": "a.*", "expression": "concat($column, '$column')"},
        [("x$column", 1, None)],
    ),
    "nulls in other columns stay": ({"type": "drop_nulls", "columns": ["a"]}, [("x", 1, None)]),
    "a number widens unasked": (
        {"type": "conform", "schema": {"n": "decimal(30,1)", "A": ["int", "string"]}, "others": "drop"},
        [("1.0", "x")],
    ),
    "other columns go last": (
        {"type": "conform", "schema": {"n": "string"}, "types": "cast", "others": "keep", "without": ["e", "absent"]},
        [("1", "x")],
    ),
}


@pytest.mark.parametrize(("step", "expected"), STEPS.values(), ids=STEPS.keys())
def test_a_step(levada, step, expected):
    assert rows_of(levada, "a,n,e\nx,1,\n", step) == expected


def test_conform_reports_every_misfit(levada):
    error = error_of(levada, document("a,n,e\nx,1.5,\n", {"type": "conform", "schema": {"b": "string", "n": "int"}}))
    assert all(each in error for each in ('has "b"', '"n" is double', 'does not have "a", "e"'))
