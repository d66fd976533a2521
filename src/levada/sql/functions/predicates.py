"""Comparisons and logic."""

from __future__ import annotations

from levada.sql.coercion import expect, unify
from levada.sql.expressions import Expr
from levada.sql.forms import native, references
from levada.sql.registry import function
from levada.sql.types import BOOLEAN


def _comparison(operator: str, *names: str) -> None:
    @function(*names)
    def compare(left: Expr, right: Expr) -> Expr:
        return native(f"$0 {operator} $1", BOOLEAN, *unify([left, right]))


_comparison("=", "=", "==")
_comparison("<>", "!=")
_comparison("IS NOT DISTINCT FROM", "<=>", "equal_null")
for _operator in ("<", "<=", ">", ">="):
    _comparison(_operator, _operator)


@function("and")
def and_(*tests: Expr) -> Expr:
    return native(references(len(tests), " AND "), BOOLEAN, *(expect(each, BOOLEAN) for each in tests))


@function("or")
def or_(*tests: Expr) -> Expr:
    return native(references(len(tests), " OR "), BOOLEAN, *(expect(each, BOOLEAN) for each in tests))


@function("not")
def not_(test: Expr) -> Expr:
    return native("NOT $0", BOOLEAN, expect(test, BOOLEAN))


@function("isnull")
def isnull(value: Expr) -> Expr:
    return native("$0 IS NULL", BOOLEAN, value)


@function("isnotnull")
def isnotnull(value: Expr) -> Expr:
    return native("$0 IS NOT NULL", BOOLEAN, value)


@function("in")
def in_(value: Expr, *options: Expr) -> Expr:
    return native(f"$0 IN ({references(len(options), start=1)})", BOOLEAN, *unify([value, *options]))
