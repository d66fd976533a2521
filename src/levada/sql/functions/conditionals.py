"""Choosing between values."""

from __future__ import annotations

from levada.errors import UnsupportedError
from levada.sql import types
from levada.sql.binding.coercion import cast, common_type, expect, unify
from levada.sql.binding.evaluation_order import stopping_at_null
from levada.sql.expressions import NULL, Call, Expr, literal
from levada.sql.forms import fail, lambda_of, native, references, when
from levada.sql.functions.nested._ordering import order_key, require_order
from levada.sql.registry import ArgumentError, call, function
from levada.sql.types import BOOLEAN, DOUBLE, FLOAT, STRING


def _test(value: Expr) -> Expr:
    if value.type != BOOLEAN:
        raise ArgumentError(f"a condition must be true or false, not {value.type}")
    return value


def _case_label(_: Call, names: list[str]) -> str:
    arms = "".join(f" WHEN {test} THEN {result}" for test, result in zip(names[::2], names[1::2], strict=False))
    return f"CASE{arms}{f' ELSE {names[-1]}' if len(names) % 2 else ''} END"


@function("case", "when", label=_case_label)
def case(test: Expr, result: Expr, *more: Expr) -> Expr:
    """Pairs of test and result, then an optional default."""
    branches = (test, result, *more)
    tests = [_test(each) for each in branches[:-1:2]]
    results = unify([*branches[1::2], branches[-1] if len(branches) % 2 else NULL])
    arms = " ".join(f"WHEN ${at} THEN ${len(tests) + at}" for at in range(len(tests)))
    return native(f"CASE {arms} ELSE ${2 * len(tests)} END", results[0].type, *tests, *results)


@function("if", label=lambda _, names: f"(IF({', '.join(names)}))")
def if_(test: Expr, then: Expr, otherwise: Expr) -> Expr:
    return case(cast(test, BOOLEAN) if test.type == types.NULL else test, then, otherwise)


@function("coalesce")
def coalesce(first: Expr, *rest: Expr) -> Expr:
    values = unify([first, *rest])
    return native(f"coalesce({references(len(values))})", values[0].type, *values)


@function("nvl", "ifnull")
def nvl(value: Expr, fallback: Expr) -> Expr:
    return coalesce(value, fallback)


@function("nvl2")
def nvl2(value: Expr, if_present: Expr, if_null: Expr) -> Expr:
    return case(call("isnotnull", value), if_present, if_null)


@function("nullif")
def nullif(value: Expr, unwanted: Expr) -> Expr:
    return when(stopping_at_null(call("=", value, unwanted)), NULL, value)


@function("nullifzero")
def nullifzero(value: Expr) -> Expr:
    return nullif(value, literal(0))


@function("zeroifnull")
def zeroifnull(value: Expr) -> Expr:
    return coalesce(value, literal(0))


@function("nanvl", strict=True)
def nanvl(value: Expr, fallback: Expr) -> Expr:
    values = unify(
        [expect(value, DOUBLE, FLOAT), fallback if fallback.type == types.NULL else expect(fallback, DOUBLE, FLOAT)]
    )
    return native("CASE WHEN isnan($0) THEN $1 ELSE $0 END", values[0].type, *values)


def _extreme(name: str, beats: str) -> None:
    @function(name)
    def choose(first: Expr, second: Expr, *rest: Expr) -> Expr:
        given = (first, second, *rest)
        target = common_type((each.type for each in given), promote_strings=False)
        require_order(target)
        values = [cast(each, target) for each in given]
        if not target.is_nested:
            return native(f"{name}({references(len(values))})", target, *values)

        def better(best: Expr, other: Expr) -> Expr:
            template = f"CASE WHEN $0 IS NULL OR $3 {beats} $2 THEN $1 ELSE $0 END"
            return native(template, target, best, other, order_key(best), order_key(other))

        template = f"list_reduce([{references(len(values), start=1)}], $0)"
        return native(template, target, lambda_of(better, target, target), *values)


_extreme("greatest", ">")
_extreme("least", "<")


@function("typeof")
def typeof(value: Expr) -> Expr:
    return literal(str(value.type))


@function("raise_error")
def raise_error(message: Expr, parameters: Expr | None = None) -> Expr:
    if parameters is not None:
        raise UnsupportedError("the embedded engine has no raise_error with an error class and parameters")
    return fail(expect(message, STRING))


@function("assert_true")
def assert_true(test: Expr, message: Expr | None = None) -> Expr:
    return when(expect(test, BOOLEAN), NULL, raise_error(message or literal("an assert_true does not hold")))
