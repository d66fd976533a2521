"""Expressions that several rules share."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from levada.errors import LevadaError
from levada.plan.keys import is_key
from levada.plan.nodes import Node
from levada.sql import types
from levada.sql.constants import constant_of
from levada.sql.expressions import FALSE, Column, Expr, Literal, Modifiers, Window, literal
from levada.sql.registry import call


def row_count() -> Expr:
    return call("count", literal(1))


def count_where(test: Expr) -> Expr:
    return call("count_if", test)


def any_of(tests: Sequence[Expr]) -> Expr:
    return call("or", *tests) if len(tests) > 1 else tests[0] if tests else FALSE


def distinct_count(values: Sequence[Expr], rows: Node) -> Expr:
    """Null counts as a value."""
    if _is_key(values, rows):
        return row_count()
    if len(values) > 1:
        together = call("named_struct", *(part for at, each in enumerate(values) for part in (literal(f"c{at}"), each)))
        return call("count", together, modifiers=Modifiers(distinct=True))
    has_null = call("if", call("<", call("count", *values), row_count()), literal(1), literal(0))
    return call("+", call("count", *values, modifiers=Modifiers(distinct=True)), has_null)


def is_repeated(values: Sequence[Expr], rows: Node) -> Expr:
    if _is_key(values, rows):
        return FALSE
    return call(">", call("count", literal(1), modifiers=Modifiers(window=Window(tuple(values)))), literal(1))


def _is_key(values: Sequence[Expr], rows: Node) -> bool:
    return is_key({each for each in values if isinstance(each, Column)}, rows)


def check_bounds(low: object, high: object) -> None:
    if any(isinstance(each, bool | list | dict) for each in (low, high)):
        raise LevadaError("a bound is a number, or text for a date")
    if isinstance(low, int | float | Decimal) and isinstance(high, int | float | Decimal) and low > high:
        raise LevadaError(f"the lower bound {low} is above the upper bound {high}")


def is_outside(value: Expr, low: object, high: object) -> Expr:
    """Null for a null. Text that is no number lies outside numeric bounds."""
    bounds = [(operator, constant_of(each)) for operator, each in (("<", low), (">", high)) if each is not None]
    tests: list[Expr] = []
    if value.type == types.STRING and any(bound.type.is_numeric for _, bound in bounds):
        text, value = value, call("try_cast", value, Literal(types.DOUBLE, None))
        tests.append(call("and", call("isnotnull", text), call("isnull", value)))
    elif value.type.is_numeric:
        # A bound that came as text must not be cut to the column's type.
        bounds = [
            (op, call("cast", b, Literal(types.DOUBLE, None)) if b.type == types.STRING else b) for op, b in bounds
        ]
    return any_of([*tests, *(call(operator, value, bound) for operator, bound in bounds)])
