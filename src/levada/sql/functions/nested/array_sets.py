"""Arrays as sets. Results keep the order in which their elements first appear."""

from __future__ import annotations

from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr
from levada.sql.forms import let, native, when
from levada.sql.functions.nested._containers import (
    array_or_null,
    element_type,
    fields_of,
    filtered,
    has_null,
    item,
    length_of,
    mapped,
    struct_of,
    without_negative_zero,
)
from levada.sql.functions.nested._element_types import comparable, shared_type
from levada.sql.registry import function
from levada.sql.types import BIGINT, BOOLEAN, ArrayType

_LONGEST_SEARCHED = 200
"""Beyond this length, sorting an array is faster than searching it once for each element."""


def _first_positions_by_sorting(values: Expr) -> Expr:
    def starts_of_runs(ordered: Expr) -> Expr:
        def is_start(pair: Expr, at: Expr) -> Expr:
            before = item(ordered, native("$0 - 1", BIGINT, at))
            return native("$0 = 1 OR $1 IS DISTINCT FROM $2", BOOLEAN, at, fields_of(pair)[0], fields_of(before)[0])

        return mapped(filtered(ordered, is_start, numbered=True), lambda pair: fields_of(pair)[1])

    pairs = mapped(values, lambda each, at: struct_of([("value", each), ("position", at)]), numbered=True)
    return let(native("list_sort($0)", pairs.type, pairs), starts_of_runs)


def _new_elements(values: Expr, after: Expr | int = 0) -> Expr:
    """The elements that appear for the first time beyond the position `after`."""

    def chosen(known: Expr) -> Expr:
        template = "$2 > $3 AND list_position($0, $1) = $2"
        searched = filtered(known, lambda each, at: native(template, BOOLEAN, known, each, at, after), numbered=True)
        positions = filtered(_first_positions_by_sorting(known), lambda at: native("$0 > $1", BOOLEAN, at, after))
        by_sorting = native("list_select($0, list_sort($1))", known.type, known, positions)
        return when(native("len($0) > $1", BOOLEAN, known, _LONGEST_SEARCHED), by_sorting, searched)

    return let(without_negative_zero(values), chosen)


def _alike(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    shared = ArrayType(comparable(shared_type(element_type(left), element_type(right))))
    return cast(left, shared), cast(right, shared)


def _difference(left: Expr, right: Expr) -> Expr:
    return _new_elements(native("$1 || $0", left.type, left, right), length_of(right))


@function("array_distinct")
def array_distinct(values: Expr) -> Expr:
    comparable(element_type(values := array_or_null(values)))
    return _new_elements(values)


@function("array_union", strict=True)
def array_union(left: Expr, right: Expr) -> Expr:
    left, right = _alike(left, right)
    return _new_elements(native("$0 || $1", left.type, left, right))


@function("array_except", strict=True)
def array_except(left: Expr, right: Expr) -> Expr:
    left, right = _alike(left, right)
    # The left array is evaluated first, so that its failure shows beside a null.
    return let(left, lambda first: _difference(first, right))


@function("array_intersect", strict=True)
def array_intersect(left: Expr, right: Expr) -> Expr:
    left, right = _alike(left, right)
    return let(_difference(left, right), lambda only_left: _difference(left, only_left))


@function("arrays_overlap", strict=True)
def arrays_overlap(left: Expr, right: Expr) -> Expr:
    left, right = _alike(left, right)
    template = "list_has_any($0, $1) OR (len($0) > 0 AND len($1) > 0 AND ($2 OR $3) AND NULL)"
    return native(template, BOOLEAN, left, right, has_null(left), has_null(right))
