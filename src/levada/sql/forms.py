"""The pieces from which a function's DuckDB form is built."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Sequence
from typing import Any

from levada.errors import UnsupportedError, install_hint
from levada.sql import types
from levada.sql.expressions import (
    TRUE,
    Apply,
    ArrowFunction,
    Expr,
    Lambda,
    Literal,
    Native,
    NativeAggregate,
    SortKey,
    Value,
    Variable,
    literal,
)
from levada.sql.settings import settings
from levada.sql.types import DataType

Operand = Expr | Value


def _expressions(operands: Sequence[Operand]) -> tuple[Expr, ...]:
    return tuple(each if isinstance(each, Expr) else literal(each) for each in operands)


def native(template: str, result: DataType, *arguments: Operand) -> Native:
    """DuckDB SQL that gives exactly `result.storage`. An argument that it names twice is evaluated once, first."""
    return Native(result, template, _expressions(arguments))


def references(count: int, separator: str = ", ", start: int = 0) -> str:
    """`$0, $1, ...` for a template with a varying number of arguments."""
    return separator.join(f"${at}" for at in range(start, start + count))


def stored_as(value: Expr, result: DataType) -> Expr:
    """DuckDB's own cast, for where it is known to be exact."""
    return value if value.type == result else native(f"CAST($0 AS {result.storage.replace('$', '$$')})", result, value)


def when(condition: Expr, then: Expr, otherwise: Expr | None = None) -> Expr:
    result = then.type if otherwise is None or then.type != types.NULL else otherwise.type
    return native("CASE WHEN $0 THEN $1 ELSE $2 END", result, condition, then, otherwise)


def when_all(tests: Sequence[Expr], then: Expr, otherwise: Expr) -> Expr:
    """As `when`, without the tests that are known to hold."""
    if not (tests := [each for each in tests if each != TRUE]):
        return then
    return when(native(references(len(tests), " AND "), types.BOOLEAN, *tests), then, otherwise)


def is_present(value: Expr) -> Expr:
    return native("$0 IS NOT NULL", types.BOOLEAN, value)


def aggregate(
    function: str,
    result: DataType,
    *arguments: Operand,
    where: Expr | None = None,
    order: Sequence[SortKey] = (),
    distinct: bool = False,
    ignore_nulls: bool = False,
) -> NativeAggregate:
    return NativeAggregate(result, function, _expressions(arguments), where, tuple(order), distinct, ignore_nulls)


def lambda_of(build: Callable[..., Expr], *parameter_types: DataType) -> Lambda:
    """A DuckDB lambda, as an argument for `native`."""
    parameters = tuple(Variable(each) for each in parameter_types)
    body = build(*parameters)
    return Lambda(body.type, parameters, body)


def apply(function: Expr, *values: Expr) -> Expr:
    """The result of the author's lambda for these values."""
    return Apply(function.type, function, values)


def let(value: Expr, build: Callable[[Expr], Expr]) -> Expr:
    """`build(value)`, with `value` evaluated once however often it is used."""
    return apply(lambda_of(build, value.type), value)


def let_all(values: Sequence[Expr], build: Callable[..., Expr]) -> Expr:
    """As `let`, for several values. Constants reach `build` as they are."""
    variables = {at: Variable(each.type) for at, each in enumerate(values) if not isinstance(each, Literal)}
    body = build(*(variables.get(at, each) for at, each in enumerate(values)))
    return apply(Lambda(body.type, tuple(variables.values()), body), *(values[at] for at in variables))


def fail(*message: Operand) -> Expr:
    """Stop the run with these pieces of text joined. The engine adds the step's place in the document."""
    template = f"error(concat('[levada $origin] ', {references(len(message))}))"
    return native(template, types.NULL, *message)


def fail_if_ansi(*message: Operand) -> Expr:
    """As `fail`, but null with ANSI mode off and inside a `try_` function."""
    return fail(*message) if settings().mode == "ansi" else literal(None)


def arrow(name: str, code: Callable[..., Any], result: DataType, *arguments: Operand) -> Expr:
    """`code` applied to whole Arrow arrays. It must import pyarrow and numpy itself, when it runs."""
    if not all(importlib.util.find_spec(module) for module in ("pyarrow", "numpy")):
        raise UnsupportedError(f"{name} needs the arrow extra on the embedded engine", hint=install_hint("arrow"))
    return Native(result, f"({references(len(arguments))})", _expressions(arguments), ArrowFunction(name, code))
