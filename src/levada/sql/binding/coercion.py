"""Spark's implicit conversions: the common type of several values, and what a function's parameter accepts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import reduce

from levada.sql import types
from levada.sql.expressions import Expr, Literal, literal
from levada.sql.registry import ArgumentError, call
from levada.sql.settings import settings
from levada.sql.types import ArrayType, DataType, DecimalType, Field, IntervalType, MapType, StructType

_INTEGRAL_DIGITS: dict[DataType, int] = {types.TINYINT: 3, types.SMALLINT: 5, types.INT: 10, types.BIGINT: 20}


def cast(value: Expr, target: DataType) -> Expr:
    """Spark's CAST under the current settings."""
    if value.type == target:
        return value
    result = call("cast", value, Literal(target, None))
    return result.body if isinstance(value, Literal) and isinstance(result.body, Literal) else result


def as_decimal(data_type: DataType) -> DecimalType:
    """The decimal type that holds every value of an integral or decimal type."""
    return data_type if isinstance(data_type, DecimalType) else DecimalType(_INTEGRAL_DIGITS[data_type], 0)


def narrow_literals(left: Expr, right: Expr) -> list[Expr]:
    """Beside a decimal, an integer constant counts as a decimal of just its own digits."""

    def narrow(value: Expr, other: Expr) -> Expr:
        counts = value.type in types.INTEGRALS[1:] and isinstance(other.type, DecimalType)
        if counts and isinstance(value, Literal) and isinstance(value.value, int):
            return literal(Decimal(value.value))
        return value

    return [narrow(left, right), narrow(right, left)]


def wider_type(left: DataType, right: DataType, promote_strings: bool = True) -> DataType | None:
    """The type that both sides of a union, CASE or coalesce take."""
    if left == right or right == types.NULL:
        return left
    if left == types.NULL:
        return right
    if left.is_numeric and right.is_numeric:
        return _wider_number(left, right)
    if left.is_datetime and right.is_datetime:
        return max(left, right, key=types.DATETIMES.index)
    if types.STRING in (left, right):
        return _with_string(right if left == types.STRING else left) if promote_strings else None
    if isinstance(left, IntervalType) and isinstance(right, IntervalType) and left.in_months == right.in_months:
        position = types.INTERVAL_FIELDS.index
        return IntervalType(min(left.start, right.start, key=position), max(left.end, right.end, key=position))
    return _wider_nested(left, right, promote_strings)


def _wider_number(left: DataType, right: DataType) -> DataType:
    if left.is_floating or right.is_floating:
        stays_float = not settings().ansi and all(each == types.FLOAT or each.is_integral for each in (left, right))
        return types.FLOAT if stays_float else types.DOUBLE
    if left.is_integral and right.is_integral:
        return max(left, right, key=_INTEGRAL_DIGITS.__getitem__)
    first, second = as_decimal(left), as_decimal(right)
    whole_digits = max(first.whole_digits, second.whole_digits)
    scale = min(max(first.scale, second.scale), types.MAX_PRECISION - whole_digits)
    return DecimalType(whole_digits + scale, scale)


def _with_string(other: DataType) -> DataType | None:
    if other.is_nested or other == types.CALENDAR_INTERVAL:
        return None
    if not settings().ansi:
        return None if other in (types.BINARY, types.BOOLEAN) else types.STRING
    if other.is_numeric:
        return types.BIGINT if other.is_integral else types.DOUBLE
    return None if isinstance(other, IntervalType) else other


def _wider_nested(left: DataType, right: DataType, promote_strings: bool) -> DataType | None:
    if not left.is_nested or type(left) is not type(right) or len(left.children) != len(right.children):
        return None
    pairs = zip(left.children, right.children, strict=True)
    parts = [part for pair in pairs if (part := wider_type(*pair, promote_strings))]
    if len(parts) < len(left.children):
        return None
    if isinstance(left, StructType) and isinstance(right, StructType):
        if [each.name.lower() for each in left.fields] != [each.name.lower() for each in right.fields]:
            return None
        return StructType(tuple(Field(each.name, part) for each, part in zip(left.fields, parts, strict=True)))
    return ArrayType(*parts) if isinstance(left, ArrayType) else MapType(*parts)


def common_type(given: Iterable[DataType], promote_strings: bool = True) -> DataType:
    def widen(left: DataType, right: DataType) -> DataType:
        if (wider := wider_type(left, right, promote_strings)) is None:
            raise ArgumentError(f"{left} and {right} have no common type")
        return wider

    # With ANSI mode off Spark takes the strings first, which makes everything else a string.
    ordered = list(given) if settings().ansi else sorted(given, key=lambda each: not each.contains(types.STRING))
    start: DataType = types.NULL
    return reduce(widen, ordered, start)


def unify(values: Sequence[Expr]) -> list[Expr]:
    """The values, cast to their common type."""
    target = common_type(each.type for each in values)
    return [cast(each, target) for each in values]


def expect(value: Expr, *accepted: DataType) -> Expr:
    """`value` as a parameter that takes one of these types: unchanged, or cast to the first that it can become."""
    if value.type in accepted:
        return value
    for target in accepted:
        if _casts_implicitly(value.type, target):
            return cast(value, target)
    raise ArgumentError(f"{' or '.join(map(str, accepted))} is needed, not {value.type}")


def expect_number(value: Expr) -> Expr:
    return value if value.type.is_numeric else expect(value, types.DOUBLE)


def _casts_implicitly(source: DataType, target: DataType) -> bool:
    if source in (target, types.NULL):
        return True
    if source.is_nested or target.is_nested:
        pairs = zip(source.children, target.children, strict=False)
        same_shape = type(source) is type(target) and len(source.children) == len(target.children)
        return same_shape and all(_casts_implicitly(*pair) for pair in pairs)
    if source == types.STRING:
        return settings().ansi or target.is_numeric or target.is_datetime or target == types.BINARY
    if isinstance(source, IntervalType) and isinstance(target, IntervalType):
        return source.in_months == target.in_months
    same_family = (source.is_numeric and target.is_numeric) or (source.is_datetime and target.is_datetime)
    return same_family or (target == types.STRING and source != types.CALENDAR_INTERVAL)
