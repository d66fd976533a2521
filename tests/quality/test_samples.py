"""Each failing rule shows its first rows, however its failures lie among those of the others."""

import pytest

from tests.pipelines import document

ROWS = "n,kind\n" + "".join(f"{at},{'ab'[at == 700]}\n" for at in range(900))
FAILING = {
    "n >= 300": [0, 1, 2, 3, 4],
    "n % 2 = 0 OR n > 200": [1, 3, 5, 7, 9],
    "n < 300 OR n > 500": [300, 301, 302, 303, 304],
    "n < 600": [600, 601, 602, 603, 604],
    "n < 898 AND n <> 2": [2, 898, 899],
    "n >= 0": [],
}


def numbers(result):
    return [[int(row["n"]) for row in each.sample_rows] for each in result.validation_results]


@pytest.mark.engines
def test_rare_and_late_failures_are_found_behind_common_ones(levada):
    rules = [{"type": "logic", "condition": each} for each in FAILING]
    rules += [{"type": "sql", "failed_rows": "SELECT n FROM _validation_df WHERE kind = 'b'"}]
    result = levada.run(document(ROWS, validations={"rules": rules}))
    assert numbers(result) == [*FAILING.values(), [700]]
    assert result.validation_results[4].sample_rows[0] == {"n": "2", "kind": "a"}


def test_rules_that_fail_alike_share_one_query(levada, statements):
    rules = [{"type": "logic", "condition": f"n % 10 <> {at}"} for at in range(10)]
    result = levada.run(document(ROWS, validations={"rules": rules}))
    assert numbers(result) == [list(range(at, 50, 10)) for at in range(10)]
    assert sum("_rule_positions" in each for each in statements) == 1
