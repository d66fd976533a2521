"""How collection functions reconcile an element type with another value's. They are stricter than `coalesce`."""

from __future__ import annotations

from msgspec import structs

from levada.sql.binding.coercion import as_decimal, cast, wider_type
from levada.sql.expressions import Expr
from levada.sql.functions.nested._ordering import require_order
from levada.sql.registry import ArgumentError
from levada.sql.settings import settings, using
from levada.sql.types import NULL, DataType, DecimalType


def shared_type(left: DataType, right: DataType, *, widen_decimals: bool = False) -> DataType:
    """Text never meets another type, and by default a decimal meets only the integers that it can hold."""
    # These functions use the older widening rules whether or not ANSI mode is on.
    with using(structs.replace(settings(), ansi=False)):
        wider = wider_type(left, right, promote_strings=False)
    if wider is None or not _may_meet(left, right, widen_decimals):
        raise ArgumentError(f"{left} and {right} do not match; cast one of them")
    return wider


def _may_meet(left: DataType, right: DataType, widen_decimals: bool) -> bool:
    if left == right or NULL in (left, right):
        return True
    if left.is_nested:
        return all(_may_meet(a, b, widen_decimals) for a, b in zip(left.children, right.children, strict=True))
    decimal, other = (left, right) if isinstance(left, DecimalType) else (right, left)
    if isinstance(decimal, DecimalType) and not widen_decimals:
        return other.is_integral and decimal.precision - decimal.scale >= as_decimal(other).precision
    return True


def comparable(data_type: DataType) -> DataType:
    require_order(data_type)
    return data_type


def exactly(value: Expr, *accepted: DataType) -> Expr:
    """For a parameter that Spark never casts to."""
    if value.type not in (*accepted, NULL):
        raise ArgumentError(f"{accepted[0]} is needed, not {value.type}")
    return cast(value, accepted[0]) if value.type == NULL else value
