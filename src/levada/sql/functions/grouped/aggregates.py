"""Aggregates that count, pick or gather values."""

from __future__ import annotations

from msgspec import structs

from levada.errors import UnsupportedError
from levada.sql import types
from levada.sql.binding.coercion import expect
from levada.sql.binding.sorting import check_sortable
from levada.sql.database import constant, is_constant, written
from levada.sql.expressions import Call, Expr, Frame, Modifiers, Slot, SortKey, literal
from levada.sql.forms import aggregate, is_present, native, references, stored_as
from levada.sql.functions.nested._ordering import order_key
from levada.sql.functions.numbers._integers import HUGEINT
from levada.sql.registry import ArgumentError, function, with_defaults
from levada.sql.types import BIGINT, BOOLEAN, STRING, ArrayType, holds_map

_MAX_EXTREMES = 100_000


@function("count", kind="aggregate")
def count(value: Expr, *others: Expr) -> Expr:
    if not others:
        return aggregate("count", BIGINT, value)
    values = (value, *others)
    present = native(references(len(values), " AND "), BOOLEAN, *map(is_present, values))
    row = native(f"row({references(len(values))})", types.internal("ROW"), *values)
    return aggregate("count", BIGINT, row, where=present)


@function("count_if", kind="aggregate")
def count_if(test: Expr) -> Expr:
    # DuckDB's own is far quicker than a FILTER clause, but gives null for no rows.
    counted = aggregate("count_if", HUGEINT, expect(test, BOOLEAN))
    return native("CAST(coalesce($0, 0) AS BIGINT)", BIGINT, counted)


def _define_extreme(name: str) -> None:
    @function(name, kind="aggregate")
    def extreme(value: Expr) -> Expr:
        if check_sortable(value).type.is_nested:
            return aggregate(f"arg_{name}", value.type, value, order_key(value))
        return aggregate(name, value.type, value)

    @function(f"{name}_by", kind="aggregate")
    def at_extreme(value: Expr, key: Expr, count: Expr | None = None) -> Expr:
        present = is_present(check_sortable(key))
        if count is None:
            return aggregate(f"arg_{name}_null", value.type, value, order_key(key), where=present)
        result, size = ArrayType(value.type), whole_number(count, "the count", 1, _MAX_EXTREMES)
        ranked = aggregate("list", result, value, where=present, order=[SortKey(key, descending=name == "max")])
        return native("list_slice($0, 1, $1)", result, ranked, size)


def whole_number(value: Expr, what: str, least: int = -(2**31), most: int = 2**31 - 1) -> int:
    number = constant(expect(value, types.INT)) if is_constant(value) else None
    if number is None or not least <= number <= most:
        raise ArgumentError(f"{what} must be a constant from {least} to {most}")
    return int(number)


def flag(value: Expr | None, what: str) -> bool:
    if value is not None and (value.type != BOOLEAN or not is_constant(value)):
        raise ArgumentError(f"{what} must be the constant true or false")
    return value is not None and bool(constant(value))


def order_keys(modifiers: Modifiers) -> tuple[SortKey, ...]:
    """The keys of WITHIN GROUP as slots, which count back from the end of the call's arguments."""
    keys = enumerate(modifiers.order, -len(modifiers.order))
    return tuple(structs.replace(key, value=Slot(key.value.type, at, key.value)) for at, key in keys)


def check_whole_partition(modifiers: Modifiers) -> None:
    if (window := modifiers.window) and (window.order or window.frame not in (None, Frame("rows", None, None))):
        raise ArgumentError("its window cannot have an ORDER BY or a frame")


def _end_label(call: Call, labels: list[str]) -> str:
    has_null_rule = call.modifiers and (call.modifiers.ignore_nulls or call.modifiers.respect_nulls)
    return (
        f"{call.name.removesuffix('_value') if has_null_rule and call.name != 'any_value' else call.name}({labels[0]})"
    )


def _define_end(end: str, *names: str) -> None:
    @function(*names, kind="aggregate", label=_end_label)
    def at_end(value: Expr, ignore_nulls: Expr | None = None, *, modifiers: Modifiers) -> Expr:
        skips = flag(ignore_nulls, "whether to ignore nulls") or modifiers.ignore_nulls
        if modifiers.window and modifiers.filter:
            raise UnsupportedError(f"the embedded engine has no {end} with both FILTER and OVER")
        if modifiers.window:
            return aggregate(f"{end}_value", value.type, value, ignore_nulls=skips)
        return aggregate(f'"{end}"', value.type, value, where=is_present(value) if skips else None)


def _gathered(value: Expr, modifiers: Modifiers, distinct: bool) -> Expr:
    result = ArrayType(value.type)
    where = None if modifiers.respect_nulls else is_present(value)
    return native("coalesce($0, [])", result, aggregate("list", result, value, where=where, distinct=distinct))


@function("collect_list", "array_agg", kind="aggregate", label=lambda _, labels: f"collect_list({labels[0]})")
def collect_list(value: Expr, *, modifiers: Modifiers) -> Expr:
    return _gathered(value, modifiers, distinct=False)


@function("collect_set", kind="aggregate")
def collect_set(value: Expr, *, modifiers: Modifiers) -> Expr:
    if holds_map(value.type):
        raise ArgumentError("a set cannot hold maps")
    # Spark promises no order. Sorting makes ours the same from run to run.
    return native("list_sort($0)", ArrayType(value.type), _gathered(value, modifiers, distinct=True))


@function("collect_union", kind="aggregate")
def collect_union(values: Expr, *, modifiers: Modifiers) -> Expr:
    if not isinstance(values.type, ArrayType) or holds_map(values.type):
        raise ArgumentError("an array that holds no map is needed")
    if modifiers.respect_nulls:
        raise UnsupportedError("the embedded engine has no collect_union with RESPECT NULLS")
    return native("list_sort(list_distinct(flatten($0)))", values.type, _gathered(values, modifiers, distinct=True))


def _define_logical(form: str, *names: str) -> None:
    @function(*names, kind="aggregate")
    def logical(test: Expr) -> Expr:
        return aggregate(form, BOOLEAN, expect(test, BOOLEAN))


def _define_bitwise(name: str) -> None:
    @function(name, kind="aggregate")
    def bitwise(value: Expr) -> Expr:
        if not value.type.is_integral:
            raise ArgumentError("a whole number is needed")
        return aggregate(name, value.type, value)


@function("listagg", "string_agg", kind="aggregate", label=with_defaults("NULL", after=1, name="listagg"))
def listagg(value: Expr, separator: Expr | None = None, *, modifiers: Modifiers) -> Expr:
    if separator is not None and not is_constant(separator):
        raise ArgumentError("the separator must be a constant")
    order = order_keys(modifiers)
    if order:
        check_whole_partition(modifiers)
    if order and modifiers.distinct:
        if [key.value for key in modifiers.order] != [written(value)]:
            raise ArgumentError("with DISTINCT, the order must be by the value itself")
        order = (structs.replace(order[0], value=value),)
    if value.type == types.BINARY:
        glue = "" if separator is None else (constant(expect(separator, types.BINARY)) or b"").hex()
        digits = aggregate("list", ArrayType(value.type), value, where=is_present(value), order=order)
        return native("unhex(array_to_string([hex(part) FOR part IN $0], $1))", value.type, digits, glue)
    glue = "" if separator is None else constant(expect(separator, STRING)) or ""
    if modifiers.distinct and order and value.type != STRING:
        raise UnsupportedError(f"the embedded engine has no ordered listagg of distinct {value.type} values")
    return aggregate("string_agg", STRING, expect(value, STRING), glue, order=order)


@function("grouping", kind="aggregate")
def grouping(key: Expr) -> Expr:
    return stored_as(aggregate("grouping", BIGINT, key), types.TINYINT)


@function("grouping_id", kind="aggregate")
def grouping_id(*keys: Expr) -> Expr:
    """Without arguments it stands for all the keys, which the query's planner fills in."""
    return aggregate("grouping", BIGINT, *keys) if keys else literal(0, BIGINT)


for _name in ("min", "max"):
    _define_extreme(_name)
for _name in ("bit_and", "bit_or", "bit_xor"):
    _define_bitwise(_name)
_define_end("first", "first", "first_value", "any_value")
_define_end("last", "last", "last_value")
_define_logical("bool_and", "bool_and", "every")
_define_logical("bool_or", "bool_or", "some", "any")
