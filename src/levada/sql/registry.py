"""The function table: each Spark function's result type and DuckDB form, defined in `sql/functions`."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

from msgspec import Struct

from levada.errors import LevadaError
from levada.sql.binding.missing_functions import missing_function
from levada.sql.expressions import Call, Expr, Kind, Literal, Modifiers, Slot
from levada.sql.functions import MODULE_OF
from levada.sql.types import DataType

Definition = Callable[..., Expr]
LambdaTypes = Callable[[int, Sequence[Expr]], Sequence[DataType]]
Label = Callable[[Call, list[str]], str]
_Defined = TypeVar("_Defined", bound=Definition)


class Function(Struct, frozen=True):
    name: str
    define: Definition
    kind: Kind
    volatile: bool
    lambda_types: LambdaTypes | None
    label: Label | None
    strict: bool

    @property
    def family(self) -> str:
        return self.define.__module__.rpartition(".")[2]


_table: dict[str, Function] = {}


def function(
    *names: str,
    kind: Kind = "scalar",
    volatile: bool = False,
    lambda_types: LambdaTypes | None = None,
    label: Label | None = None,
    strict: bool = False,
) -> Callable[[_Defined], _Defined]:
    """Define a Spark function by Python code that takes its typed arguments and returns its DuckDB form.

    The signature gives the number of arguments. A keyword-only `modifiers` receives the call's `Modifiers`.
    `lambda_types` maps a lambda's position and the arguments bound so far to its parameters' types.
    `label` gives Spark's name for an unaliased call, from its arguments' names, where that is not `name(a, b)`.
    `strict` says that Spark evaluates the arguments from the left and gives null at the first null.
    """

    def register(define: _Defined) -> _Defined:
        for name in names:
            assert name not in _table, f"{name} is defined twice"
            _table[name] = Function(name, define, kind, volatile, lambda_types, label, strict)
        return define

    return register


def all_functions() -> dict[str, Function]:
    for name in MODULE_OF:
        lookup(name)
    return _table


def lookup(name: str) -> Function:
    if name not in _table:
        if name not in MODULE_OF:
            raise missing_function(name, MODULE_OF)
        importlib.import_module(f"levada.sql.functions.{MODULE_OF[name]}")
    return _table[name]


@cache
def _signature(define: Definition) -> tuple[int, int | None, bool]:
    parameters = inspect.signature(define).parameters
    positional = [each for each in parameters.values() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    variadic = any(each.kind == each.VAR_POSITIONAL for each in parameters.values())
    least = sum(each.default is each.empty for each in positional)
    return least, None if variadic else len(positional), "modifiers" in parameters


def call(name: str, *arguments: Expr, modifiers: Modifiers | None = None) -> Call:
    """Type a call of the Spark function or operator `name`."""
    entry = lookup(name)
    least, most, takes_modifiers = _signature(entry.define)
    if len(arguments) < least or (most is not None and len(arguments) > most):
        allowed = f"at least {least}" if most is None else str(least) if least == most else f"{least} to {most}"
        raise LevadaError(f"{name} takes {allowed} argument(s), not {len(arguments)}")
    slots = [each if isinstance(each, Literal) else Slot(each.type, at, each) for at, each in enumerate(arguments)]
    keywords = {"modifiers": modifiers or Modifiers()} if takes_modifiers else {}
    try:
        body = entry.define(*slots, **keywords)
    except ArgumentError as error:
        given = ", ".join(str(each.type) for each in arguments)
        raise LevadaError(f"cannot apply {name} to ({given}): {error}") from None
    return Call(body.type, name, arguments, body, entry.kind, modifiers, entry.volatile)


class ArgumentError(LevadaError):
    """Spark refuses these arguments too. `call` adds the function's name and the types given."""


def with_defaults(*defaults: str, after: int, name: str = "") -> Label:
    """Spark's column name spells out the optional arguments that follow the first `after`."""

    def label(call: Call, names: list[str]) -> str:
        return f"{name or call.name}({', '.join([*names, *defaults[len(names) - after :]])})"

    return label
