"""Building structs, arrays and maps, and reading one part of them."""

from __future__ import annotations

from levada.errors import LevadaError, suggestion
from levada.sql.binding.coercion import cast, expect, unify
from levada.sql.database import constant, is_constant
from levada.sql.expressions import Call, Expr, Literal
from levada.sql.forms import fail, fail_if_ansi, let, native, when
from levada.sql.functions.nested._containers import (
    array_of,
    element_type,
    fields_of,
    item,
    length_of,
    map_of,
    map_type,
    mapped,
    struct_of,
    unless_null,
)
from levada.sql.functions.nested._element_types import exactly, shared_type
from levada.sql.registry import ArgumentError, function
from levada.sql.settings import settings
from levada.sql.types import BIGINT, BOOLEAN, INT, INTEGRALS, NULL, STRING, ArrayType, MapType, StructType


def _paired(arguments: tuple[Expr, ...]) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    if len(arguments) % 2:
        raise ArgumentError("the arguments must come in pairs")
    return arguments[::2], arguments[1::2]


def _field_name(name: Expr) -> str:
    if name.type != STRING or not is_constant(name) or (text := constant(name)) is None:
        raise ArgumentError("a field's name must be constant text")
    return str(text)


def _struct_label(value: Call, names: list[str]) -> str:
    if value.struct_aliases is None:
        return f"named_struct({', '.join(names)})"
    fields = zip(names[1::2], value.struct_aliases, strict=True)
    return f"struct({', '.join(f'{name} AS {alias}' if alias else name for name, alias in fields)})"


@function("named_struct", label=_struct_label)
def named_struct(*pairs: Expr) -> Expr:
    return struct_of([(_field_name(name), value) for name, value in zip(*_paired(pairs), strict=True)])


@function("array")
def array(*values: Expr) -> Expr:
    elements = unify(values)
    return array_of(elements[0].type if elements else NULL, elements)


@function("map")
def map_(*pairs: Expr) -> Expr:
    keys, values = _paired(pairs)
    return map_of(array(*keys), array(*values))


def _subscript_label(_: Call, names: list[str]) -> str:
    return f"{names[0]}[{names[1]}]"


def _field_label(value: Call, names: list[str]) -> str:
    return _subscript_label(value, names) if isinstance(value.arguments[0].type, MapType) else ".".join(names)


@function(".", label=_field_label)
def field(parent: Expr, name: Expr) -> Expr:
    match parent.type:
        case StructType(fields):
            wanted, names = _field_name(name), [each.name for each in fields]
            found = [at for at, each in enumerate(names) if each.lower() == wanted.lower()]
            if not found:
                raise LevadaError(f'there is no field "{wanted}"', hint=suggestion(wanted, names, "Fields here"))
            if len(found) > 1:
                raise LevadaError(f'{parent.type} has more than one field "{wanted}"')
            return fields_of(parent)[found[0]]
        case ArrayType(StructType()):
            return mapped(parent, lambda each: field(each, name))
        case MapType() | ArrayType():
            return subscript(parent, name)
    if parent.type == NULL:
        return parent
    raise LevadaError(f"only a struct, an array or a map has parts, and this is {parent.type}")


def _subscript_or_field_label(value: Call, names: list[str]) -> str:
    parent, key = value.arguments
    return (_field_label if _names_a_field(parent, key) else _subscript_label)(value, names)


def _names_a_field(parent: Expr, key: Expr) -> bool:
    if isinstance(parent.type, ArrayType):
        return isinstance(parent.type.element, StructType) and isinstance(key, Literal) and key.type == STRING
    return not isinstance(parent.type, MapType)


@function("[]", label=_subscript_or_field_label, strict=True)
def subscript(parent: Expr, key: Expr) -> Expr:
    if _names_a_field(parent, key):
        return field(parent, key)
    if isinstance(parent.type, MapType):
        return _value_at(parent, expect(key, parent.type.key))
    index = exactly(key, INT, *INTEGRALS)
    if index.type == BIGINT:
        # Spark keeps the low 32 bits.
        index = native(f"CAST(xor($0 & {2**32 - 1}, {2**31}) - {2**31} AS INTEGER)", INT, index)
    if settings().mode != "ansi":
        return get(parent, index)
    outside = native("$0 < 0 OR $0 >= $1", BOOLEAN, index, length_of(parent))
    return when(
        native("$0 AND $1 IS NOT NULL", BOOLEAN, outside, parent), _no_item(parent, index), _from_zero(parent, index)
    )


def _from_zero(values: Expr, index: Expr) -> Expr:
    return item(values, native("CAST($0 AS BIGINT) + 1", BIGINT, index))


def _no_item(values: Expr, index: Expr) -> Expr:
    return fail_if_ansi("an array of ", length_of(values), " element(s) has no index ", index)


def _value_at(entries: Expr, key: Expr) -> Expr:
    return native("map_extract_value($0, $1)", map_type(entries).value, entries, key)


@function("get", strict=True)
def get(values: Expr, index: Expr) -> Expr:
    found = let(expect(index, INT), lambda at: when(native("$0 >= 0", BOOLEAN, at), _from_zero(values, at)))
    return found if isinstance(index, Literal) else unless_null(found, values)


@function("try_element_at", strict=True)
def try_element_at(values: Expr, key: Expr) -> Expr:
    if isinstance(values.type, MapType):
        shared = shared_type(values.type.key, key.type)
        return _value_at(cast(values, MapType(shared, values.type.value)), cast(key, shared))
    element_type(values)
    if key.type not in INTEGRALS[:3]:
        raise ArgumentError(f"an array's position must be an int, not {key.type}")
    if isinstance(key, Literal) and key.value:
        return item(values, key)
    is_zero = native("$0 = 0 AND $1 IS NOT NULL", BOOLEAN, key, values)
    return when(is_zero, fail("positions in an array start at 1, not 0"), item(values, key))


@function("element_at", strict=True)
def element_at(values: Expr, key: Expr) -> Expr:
    found = try_element_at(values, key)
    if isinstance(values.type, MapType) or settings().mode != "ansi":
        return found
    return when(native("abs(CAST($0 AS BIGINT)) > $1", BOOLEAN, key, length_of(values)), _no_item(values, key), found)
