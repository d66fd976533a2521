"""Spark moves the constants of an integer sum or product to its end, which changes the rows that overflow."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from levada.sql.binding.coercion import cast
from levada.sql.binding.evaluation_order import stopping_at_null
from levada.sql.database import is_constant
from levada.sql.expressions import Call, Expr, Literal
from levada.sql.registry import call

_OPERATORS = {"+": "+", "try_add": "+", "*": "*", "try_multiply": "*"}


def with_constants_last(chain: Call) -> Expr | None:
    """The outermost operation decides for the whole chain whether an overflow fails or gives null."""

    def combine(left: Expr, right: Expr) -> Expr:
        return stopping_at_null(call(chain.name, left, right))

    if not _operator(chain) or not any(_continues(chain, each) for each in chain.arguments):
        return None
    terms = list(_terms(chain))
    constants = [each for each in terms if is_constant(each)]
    others = [each for each in terms if not is_constant(each)]
    return combine(reduce(combine, others), reduce(combine, constants)) if constants and others else None


def _operator(value: Expr) -> str | None:
    if not isinstance(value, Call) or not value.type.is_integral or isinstance(value.body, Literal):
        return None
    is_guarded = value.name.startswith("try_") and not all(each.type.is_numeric for each in value.arguments)
    return None if is_guarded else _OPERATORS.get(value.name)


def _continues(chain: Call, operand: Expr) -> bool:
    return operand.type == chain.type and _operator(operand) == _operator(chain)


def _terms(chain: Call) -> Iterator[Expr]:
    for each in chain.arguments:
        if isinstance(each, Call) and _continues(chain, each) and not is_constant(each):
            yield from _terms(each)
        else:
            yield cast(each, chain.type)
