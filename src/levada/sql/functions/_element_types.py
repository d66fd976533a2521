"""How collection functions reconcile an element type with another value's. They are stricter than `coalesce`."""

from __future__ import annotations

from msgspec import structs

from levada.sql.coercion import as_decimal, wider_type
from levada.sql.functions._containers import holds_map
from levada.sql.registry import ArgumentError
from levada.sql.settings import settings, using
from levada.sql.types import NULL, STRING, DataType, DecimalType


def shared_type(left: DataType, right: DataType, *, widen_decimals: bool = False) -> DataType:
    """Text never meets another type, and by default a decimal meets only the integers that it can hold."""
    # These functions use the older widening rules whether or not ANSI mode is on.
    with using(structs.replace(settings(), ansi=False)):
        wider = wider_type(left, right)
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
    return STRING not in (left, right)


def comparable(data_type: DataType) -> DataType:
    if holds_map(data_type):
        raise ArgumentError(f"values of {data_type} cannot be compared")
    return data_type
