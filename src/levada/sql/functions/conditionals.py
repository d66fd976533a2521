"""Choosing between values."""

from __future__ import annotations

from levada.sql.coercion import expect, unify
from levada.sql.expressions import NULL, Expr
from levada.sql.forms import native, references
from levada.sql.registry import function
from levada.sql.types import BOOLEAN


@function("case")
def case(*branches: Expr) -> Expr:
    """Pairs of test and result, then an optional default."""
    tests = [expect(each, BOOLEAN) for each in branches[:-1:2]]
    results = unify([*branches[1::2], branches[-1] if len(branches) % 2 else NULL])
    arms = " ".join(f"WHEN ${at} THEN ${len(tests) + at}" for at in range(len(tests)))
    return native(f"CASE {arms} ELSE ${2 * len(tests)} END", results[0].type, *tests, *results)


@function("if")
def if_(test: Expr, then: Expr, otherwise: Expr) -> Expr:
    return case(test, then, otherwise)


@function("coalesce")
def coalesce(first: Expr, *rest: Expr) -> Expr:
    values = unify([first, *rest])
    return native(f"coalesce({references(len(values))})", values[0].type, *values)
