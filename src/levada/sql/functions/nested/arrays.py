"""Functions of arrays."""

from __future__ import annotations

from levada.errors import UnsupportedError
from levada.sql.binding.coercion import cast, expect
from levada.sql.binding.naming import field_name
from levada.sql.database import constant, is_constant, written
from levada.sql.expressions import TRUE, Column, Expr, Variable, literal
from levada.sql.forms import fail, is_present, native, references, stored_as
from levada.sql.functions.nested._containers import (
    array_or_null,
    element_type,
    filtered,
    has_null,
    item,
    length_of,
    mapped,
    unless_null,
)
from levada.sql.functions.nested._element_types import comparable, exactly, shared_type
from levada.sql.functions.nested._ordering import order_key
from levada.sql.functions.text._text import joined
from levada.sql.registry import ArgumentError, function, with_defaults
from levada.sql.settings import settings
from levada.sql.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    INT,
    NULL,
    SMALLINT,
    STRING,
    TINYINT,
    ArrayType,
    Field,
    MapType,
    StructType,
    internal,
)


@function("size", "cardinality")
def size(values: Expr) -> Expr:
    count = native("CAST(cardinality($0) AS INTEGER)", INT, values) if isinstance(values.type, MapType) else None
    count_or_null = count or array_size(values)
    return count_or_null if settings().ansi else native("coalesce($0, -1)", INT, count_or_null)


@function("array_size")
def array_size(values: Expr) -> Expr:
    element_type(values := array_or_null(values))
    return stored_as(length_of(values), INT)


def _with_element(values: Expr, value: Expr, *, widen_decimals: bool = False) -> tuple[Expr, Expr]:
    shared = shared_type(element_type(values), value.type, widen_decimals=widen_decimals)
    return cast(values, ArrayType(shared)), cast(value, shared)


@function("array_contains", strict=True)
def array_contains(values: Expr, value: Expr) -> Expr:
    if value.type == NULL:
        raise ArgumentError("the value to look for cannot be an untyped NULL")
    values, value = _with_element(values, value, widen_decimals=True)
    comparable(value.type)
    return unless_null(
        native("list_contains($0, $1) OR ($2 AND NULL)", BOOLEAN, values, value, has_null(values)), value
    )


@function("array_position", strict=True)
def array_position(values: Expr, value: Expr) -> Expr:
    values, value = _with_element(values, value)
    comparable(value.type)
    position = native("CAST(coalesce(list_position($0, $1), 0) AS BIGINT)", BIGINT, values, value)
    return unless_null(position, values, value)


@function("array_remove", strict=True)
def array_remove(values: Expr, value: Expr) -> Expr:
    values, value = _with_element(values, value)
    comparable(value.type)
    return unless_null(filtered(values, lambda each: native("$0 IS DISTINCT FROM $1", BOOLEAN, each, value)), value)


@function("array_compact")
def array_compact(values: Expr) -> Expr:
    return filtered(array_or_null(values), is_present)


@function("array_append")
def array_append(values: Expr, value: Expr) -> Expr:
    values, value = _with_element(values, value)
    return native("$0 || [$1]", values.type, values, value)


@function("array_prepend")
def array_prepend(values: Expr, value: Expr) -> Expr:
    values, value = _with_element(values, value)
    return native("[$1] || $0", values.type, values, value)


@function("array_insert")
def array_insert(values: Expr, position: Expr, value: Expr) -> Expr:
    if position.type not in (INT, SMALLINT, TINYINT):
        raise ArgumentError(f"the position must be an int, not {position.type}")
    values, value = _with_element(values, value)
    position = stored_as(position, BIGINT)
    # A position beyond either end is reached by padding with nulls.
    template = """CASE WHEN $0 IS NULL OR $1 IS NULL THEN NULL WHEN $1 = 0 THEN $3
        WHEN $1 > 0 THEN list_resize($0, $1 - 1) || [$2] || $0[$1:]
        WHEN -$1 > len($0) THEN list_resize([$2], -$1 - len($0)) || $0
        ELSE $0[:len($0) + $1 + 1] || [$2] || $0[len($0) + $1 + 2:] END"""
    return native(template, values.type, values, position, value, fail("positions in an array start at 1, not 0"))


@function("slice", strict=True)
def slice_(values: Expr, start: Expr, length: Expr) -> Expr:
    element_type(values := array_or_null(values))
    start, length = (stored_as(expect(each, INT), BIGINT) for each in (start, length))
    first = native("CASE WHEN $1 < 0 THEN len($0) + $1 + 1 ELSE $1 END", BIGINT, values, start)
    template = """CASE WHEN $0 IS NULL OR $1 IS NULL OR $2 IS NULL THEN NULL WHEN $1 = 0 OR $2 < 0 THEN $4
        WHEN $3 < 1 THEN [] ELSE $0[$3:$3 + $2 - 1] END"""
    wrong = fail("slice needs a start other than 0 and a length of at least 0, not ", start, " and ", length)
    return native(template, values.type, values, start, length, first, wrong)


@function("array_repeat")
def array_repeat(value: Expr, count: Expr) -> Expr:
    places = native("range($0)", ArrayType(BIGINT), exactly(count, INT))
    return mapped(places, lambda _: value)


@function("flatten")
def flatten(arrays: Expr) -> Expr:
    if not isinstance(result := element_type(arrays), ArrayType):
        raise ArgumentError("an array of arrays is needed")
    return native("CASE WHEN NOT $1 THEN flatten($0) END", result, arrays, has_null(arrays))


@function("array_join", strict=True)
def array_join(values: Expr, separator: Expr, replacement: Expr | None = None) -> Expr:
    texts = expect(values, ArrayType(STRING))
    needed = [values, separator := exactly(separator, STRING)]
    if replacement is not None:
        needed.append(filler := exactly(replacement, STRING))
        texts = mapped(texts, lambda each: native("coalesce($0, $1)", STRING, each, filler))
    return unless_null(joined(texts, separator), *needed)


def _zipped_name(position: int, values: Expr) -> str:
    source = written(values)
    return source.name if isinstance(source, Column | Variable) else field_name(source) or str(position)


@function("arrays_zip")
def arrays_zip(*given: Expr) -> Expr:
    if not given:
        raise UnsupportedError("arrays_zip on the embedded engine needs at least one array")
    arrays = [array_or_null(each) for each in given]
    row = StructType(tuple(Field(_zipped_name(at, each), element_type(each)) for at, each in enumerate(arrays)))
    zipped = native(f"list_zip({references(len(arrays))})", internal("TUPLE[]"), *arrays)
    return unless_null(stored_as(zipped, ArrayType(row)), *arrays)


def in_order(values: Expr, direction: str, nulls: str) -> Expr:
    order = f"'{direction}', 'NULLS {nulls}'"
    if not comparable(element_type(values)).is_nested:
        return native(f"list_sort($0, {order})", values.type, values)
    return native(f"list_select($0, list_grade_up($1, {order}))", values.type, values, mapped(values, order_key))


@function("sort_array", label=with_defaults("true", after=1))
def sort_array(values: Expr, ascending: Expr = TRUE) -> Expr:
    if not is_constant(ascending := exactly(ascending, BOOLEAN)):
        raise ArgumentError("the order must be a constant")
    values, upward = array_or_null(values), constant(ascending)
    result = in_order(values, "ASC", "FIRST") if upward else in_order(values, "DESC", "LAST")
    return literal(None, result.type) if upward is None else result


def _extreme(values: Expr, name: str, direction: str) -> Expr:
    element = element_type(values := array_or_null(values))
    if element.is_nested or element.is_floating:
        return item(in_order(values, direction, "LAST"), 1)
    return native(f"list_{name}($0)", element, values)


@function("array_min")
def array_min(values: Expr) -> Expr:
    return _extreme(values, "min", "ASC")


@function("array_max")
def array_max(values: Expr) -> Expr:
    return _extreme(values, "max", "DESC")


@function("shuffle", volatile=True)
def shuffle(values: Expr) -> Expr:
    draws = mapped(values, lambda _: native("random()", DOUBLE))
    return native("list_select($0, list_grade_up($1))", values.type, values, draws)
