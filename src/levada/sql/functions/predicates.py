"""Comparisons and logic."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from levada.sql import types
from levada.sql.binding.coercion import as_decimal, cast, common_type, expect, narrow_literals
from levada.sql.binding.evaluation_order import can_fail, in_turn, stopping_at_null
from levada.sql.expressions import Call, Expr, Literal
from levada.sql.forms import is_present, let, native, references
from levada.sql.functions.nested._ordering import order_key, require_order
from levada.sql.functions.numbers._integers import bounds
from levada.sql.registry import call, function
from levada.sql.settings import settings
from levada.sql.syntax.literals import datetime_literal
from levada.sql.types import BOOLEAN, DOUBLE, FLOAT, STRING, DataType, DecimalType, same_shape

_EQUALITIES = ("=", "<>", "IS NOT DISTINCT FROM")


def _compared_as(left: DataType, right: DataType, is_equality: bool) -> DataType:
    if not settings().ansi:
        for one, other in ((left, right), (right, left)):
            if one == STRING and not other.is_nested and other != types.NULL:
                return DOUBLE if isinstance(other, DecimalType) else other
            if one == BOOLEAN and other.is_numeric and is_equality:
                return other
    return common_type([left, right], promote_strings=settings().ansi)


def _holds(data_type: DataType, constant: Expr) -> bool:
    if not (isinstance(constant, Literal) and constant.type.is_exact and isinstance(constant.value, int | Decimal)):
        return False
    if data_type.is_integral:
        low, high = bounds(data_type)
        return constant.value == int(constant.value) and low <= constant.value <= high
    return isinstance(data_type, DecimalType) and data_type.holds(constant.value)


def _without_needless_cast(values: Sequence[Expr], target: DataType) -> list[Expr]:
    """Casts the constants rather than the one other operand where that is the same, so that scans can skip data."""
    variables = [each.type for each in values if not isinstance(each, Literal)]
    converted = [_converted(each, target) if isinstance(each, Literal) else each for each in values]
    if len(variables) == 1 and (own := variables[0]) != target and own.is_exact and target.is_exact:
        constants = [new for old, new in zip(values, converted, strict=True) if isinstance(old, Literal)]
        if as_decimal(own).scale <= as_decimal(target).scale and all(_holds(own, each) for each in constants):
            target = own
    return [cast(each, target) for each in converted]


def _converted(value: Expr, target: DataType) -> Expr:
    if target.is_datetime and isinstance(value, Literal) and isinstance(value.value, str):
        return datetime_literal(value.value, target) or cast(value, target)
    return cast(value, target)


def _comparison(operator: str, *names: str) -> None:
    @function(*names, strict="<=>" not in names, label=_not_equal_label if operator == "<>" else None)
    def compare(left: Expr, right: Expr) -> Expr:
        operands = narrow_literals(left, right)
        if not same_shape(left.type, right.type):
            target = _compared_as(operands[0].type, operands[1].type, operator in _EQUALITIES)
            operands = _without_needless_cast(operands, target)
        require_order(operands[0].type)
        if operator not in _EQUALITIES or operands[0].type != operands[1].type:
            operands = [order_key(each) for each in operands]
        return native(f"$0 {operator} $1", BOOLEAN, *operands)


def _not_equal_label(_: Call, names: list[str]) -> str:
    return f"(NOT ({names[0]} = {names[1]}))"


_comparison("=", "=", "==")
_comparison("<>", "!=")
_comparison("IS NOT DISTINCT FROM", "<=>", "equal_null")
for _operator in ("<", "<=", ">", ">="):
    _comparison(_operator, _operator)


@function("between")
def between(value: Expr, low: Expr, high: Expr) -> Expr:
    return and_(stopping_at_null(call(">=", value, low)), stopping_at_null(call("<=", value, high)))


@function("in", strict=True, label=lambda _, names: f"({names[0]} IN ({', '.join(names[1:])}))")
def in_(value: Expr, first: Expr, *rest: Expr) -> Expr:
    values = [value, first, *rest]
    distinct_types = list(dict.fromkeys(each.type for each in values))
    if not all(same_shape(value.type, each) for each in distinct_types):
        values = _without_needless_cast(values, common_type(distinct_types))
    require_order(values[0].type)
    if not value.type.is_nested and not any(map(can_fail, values[1:])):
        return native(f"$0 IN ({references(len(values) - 1, start=1)})", BOOLEAN, *values)
    # Spark stops at the first match, so a later option that would fail is never reached.
    sought, *options = map(order_key, values)
    return let(sought, lambda key: in_turn("OR", [native("$0 = $1", BOOLEAN, key, each) for each in options]))


@function("and")
def and_(first: Expr, *rest: Expr) -> Expr:
    return in_turn("AND", [expect(each, BOOLEAN) for each in (first, *rest)])


@function("or")
def or_(first: Expr, *rest: Expr) -> Expr:
    return in_turn("OR", [expect(each, BOOLEAN) for each in (first, *rest)])


@function("not", "!", label=lambda _, names: f"(NOT {names[0]})")
def not_(test: Expr) -> Expr:
    return native("NOT $0", BOOLEAN, expect(test, BOOLEAN))


@function("isnull", label=lambda _, names: f"({names[0]} IS NULL)")
def isnull(value: Expr) -> Expr:
    return native("$0 IS NULL", BOOLEAN, value)


@function("isnotnull", label=lambda _, names: f"({names[0]} IS NOT NULL)")
def isnotnull(value: Expr) -> Expr:
    return is_present(value)


@function("isnan")
def isnan(value: Expr) -> Expr:
    return native("coalesce(isnan($0), false)", BOOLEAN, expect(value, DOUBLE, FLOAT))
