"""When two values count as the same."""

from __future__ import annotations

from decimal import Decimal

from msgspec import Struct

from levada.sql import types
from levada.sql.binding.coercion import as_decimal, cast, wider_type
from levada.sql.constants import constant_of
from levada.sql.expressions import Expr, Literal, literal
from levada.sql.registry import call
from levada.sql.types import DataType

# 1.01 - 1.00 is a little over 0.01 in binary, which must not put it outside a tolerance of 0.01.
_ROUNDING = 2.0**-52


def _has_map(kind: DataType) -> bool:
    return isinstance(kind, types.MapType) or any(map(_has_map, kind.children))


def _as_text(value: Expr) -> Expr:
    return call("to_json", value) if value.type.is_nested else cast(value, types.STRING)


def _groupable(value: Expr) -> Expr:
    """Spark neither groups nor compares maps. As sorted entries, their order does not matter."""
    if isinstance(value.type, types.MapType) and not any(map(_has_map, value.type.children)):
        return call("sort_array", call("map_entries", value))
    return _as_text(value) if _has_map(value.type) or value.type == types.NULL else value


def _fields_in_order_of(value: Expr, model: DataType) -> Expr:
    """JSON sorts a struct's fields, and other formats do not."""
    if not (isinstance(value.type, types.StructType) and isinstance(model, types.StructType)):
        return value
    names = [each.name for each in value.type.fields]
    if value.type == model or sorted(names) != sorted(each.name for each in model.fields):
        return value
    fields = [(literal(each.name), call(".", value, literal(each.name)), each.type) for each in model.fields]
    parts = [part for name, field, kind in fields for part in (name, _fields_in_order_of(field, kind))]
    return call("case", call("isnotnull", value), call("named_struct", *parts))


def _whole_digits(value: Expr) -> Expr:
    """A bigint or double as text that has every digit of a whole number, which a cast to double would round."""
    whole = call("try_cast", value, Literal(types.BIGINT, None))
    return call("if", call("<=>", whole, value), _as_text(whole), _as_text(value))


def comparable(left: Expr, right: Expr, is_exact: bool) -> tuple[Expr, Expr]:
    """Both in one type, in which values that differ stay different."""
    right = _fields_in_order_of(right, left.type)
    kinds = {left.type, right.type}
    if is_exact and kinds == {types.BIGINT, types.DOUBLE}:
        return _whole_digits(left), _whole_digits(right)
    common = wider_type(left.type, right.type, promote_strings=False)
    other = next(iter(kinds - {types.STRING}), types.STRING)

    def converted(value: Expr) -> Expr:
        if value.type == types.FLOAT and len(kinds) > 1:
            # Through text, the float 0.1 is the double 0.1.
            value = cast(cast(value, types.STRING), types.DOUBLE) if common else value
        if common:
            return _groupable(cast(value, common))
        if value.type == types.STRING and other in (types.TIMESTAMP, types.TIMESTAMP_NTZ):
            # A moment has many spellings. Numbers are left alone, since 01310 is not 1310.
            return call("coalesce", _as_text(call("try_cast", value, Literal(other, None))), value)
        return _as_text(value)

    return converted(left), converted(right)


class Tolerance(Struct, frozen=True):
    absolute: float = 0
    relative: float = 0

    def applies_to(self, kind: DataType) -> bool:
        if kind.is_integral:
            return self.absolute >= 1 or self.relative > 0
        return kind.is_numeric and (self.absolute > 0 or self.relative > 0)

    def same(self, left: Expr, right: Expr) -> Expr:
        equal = call("<=>", left, right)
        if not self.applies_to(left.type):
            return equal
        doubles = [cast(each, types.DOUBLE) for each in (left, right)]
        size = call("greatest", *(call("abs", each) for each in doubles))
        if left.type.is_exact:
            gap = call("abs", call("try_subtract", *(cast(each, as_decimal(each.type)) for each in (left, right))))
            bound = constant_of(Decimal(repr(self.absolute)) if 1e-18 < self.absolute < 1e18 else float(self.absolute))
            close = call("or", call("<=", gap, bound), call("<=", gap, call("*", size, literal(float(self.relative)))))
        else:
            gap = call("abs", call("-", *doubles))
            allowed = call("greatest", literal(float(self.absolute)), call("*", size, literal(float(self.relative))))
            within = call("<=", gap, call("+", allowed, call("*", size, literal(_ROUNDING))))
            # NaN sorts above infinity, so this excludes both.
            close = call("and", within, call("<", size, literal(float("inf"))))
        return call("or", equal, call("coalesce", close, literal(False)))
