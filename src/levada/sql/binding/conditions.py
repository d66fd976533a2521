"""Tests for which null is as good as false, in the form from which DuckDB finds join keys and skips data.

That form is a plain AND of plain comparisons, which DuckDB may evaluate in any order.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from levada.errors import LevadaError
from levada.sql.binding.coercion import cast
from levada.sql.binding.evaluation_order import can_fail, has_check
from levada.sql.database import is_constant
from levada.sql.expressions import Call, Column, Expr, Slot, Subquery, walk
from levada.sql.forms import native, references
from levada.sql.registry import call
from levada.sql.types import BOOLEAN, NULL


def condition(value: Expr) -> Expr:
    """`value` as the test of a filter or join."""
    if value.type not in (BOOLEAN, NULL):
        raise LevadaError(f"a condition must be true or false, but this one is {value.type}")
    tests = _with_checks_in_turn(list(_conjuncts(value)))
    return _all_of(tests, references(len(tests), " AND ")) if tests[1:] else tests[0]


def _conjuncts(test: Expr) -> Iterator[Expr]:
    match test := cast(test, BOOLEAN):
        case Call(name="and"):
            for each in test.arguments:
                yield from _conjuncts(each)
        case Call(name="="):
            yield call("=", *test.arguments)
        case Call(name="between", arguments=(Column() as value, low, high)) if _only_overflows(test):
            yield from (call("isnotnull", value), call(">=", value, low), call("<=", value, high))
        case Call(name="<" | "<=" | ">" | ">=", arguments=(Column() as value, limit)) if _only_overflows(test):
            yield from (call("isnotnull", value), call(test.name, value, limit))
        case _:
            yield test


def _only_overflows(test: Expr) -> bool:
    return can_fail(test) and not has_check(test)


def _with_checks_in_turn(tests: list[Expr]) -> list[Expr]:
    """A test that can fail, as in `n <> 0 AND 10 / n > 1`, sees only the rows that those before it let through."""
    filters = [each for each in tests if not _may_be_a_join(each)]
    checked = [at for at, each in enumerate(filters) if can_fail(each) and has_check(each)]
    if not any(checked):
        return tests
    chain = filters[: checked[-1] + 1]
    only_there = {id(each) for at, each in enumerate(chain) if at in checked or _is_random(each)}
    arms = " ".join(f"WHEN ${at} IS NOT TRUE THEN false" for at in range(len(chain) - 1))
    in_turn = _all_of(chain, f"CASE {arms} ELSE ${len(chain) - 1} END")
    return [*(each for each in tests if id(each) not in only_there), in_turn]


def _may_be_a_join(test: Expr) -> bool:
    is_key = isinstance(test, Call) and test.name == "=" and not any(map(is_constant, test.arguments))
    return is_key or any(isinstance(each, Subquery) for each in walk(test))


def _is_random(test: Expr) -> bool:
    return any(isinstance(each, Call) and each.volatile for each in walk(test))


def _all_of(tests: Sequence[Expr], template: str) -> Expr:
    slots = [Slot(each.type, at, each) for at, each in enumerate(tests)]
    return Call(BOOLEAN, "and", tuple(tests), native(template, BOOLEAN, *slots))
