"""Functions that apply a lambda to the parts of an array or map."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from levada.sql.binding.coercion import cast, common_type
from levada.sql.database import written
from levada.sql.expressions import Expr, Lambda
from levada.sql.forms import apply, fail, lambda_of, let, native
from levada.sql.functions.nested._containers import (
    element_type,
    entries_of,
    fields_of,
    filtered,
    keys_of,
    length_of,
    map_of,
    map_type,
    mapped,
    mapped_entries,
    unless_null,
    values_of,
)
from levada.sql.functions.nested.arrays import in_order
from levada.sql.registry import ArgumentError, call, function, with_defaults
from levada.sql.types import BOOLEAN, INT, NULL, ArrayType, DataType, Field, MapType, StructType, same_shape

_IDENTITY_LABEL = "lambdafunction(namedlambdavariable(), namedlambdavariable())"
_COMPARATOR_LABEL = (
    "lambdafunction((IF(((x IS NULL) AND (x IS NULL)), 0, (IF((x IS NULL), 1, (IF((x IS NULL), -1, "
    "(IF((x < x), -1, (IF((x > x), 1, 0)))))))))), x, x)"
).replace("x", "namedlambdavariable()")


def _arity(code: Expr) -> int:
    source = written(code)
    return len(source.parameters) if isinstance(source, Lambda) else 0


def _result(code: Expr, *values: Expr) -> Expr:
    """Spark takes a plain expression as a lambda that ignores its parameters."""
    if _arity(code) not in (0, len(values)):
        raise ArgumentError(f"the lambda must take {len(values)} parameter(s), not {_arity(code)}")
    return apply(code, *values) if _arity(code) else code


def _test(code: Expr, *values: Expr) -> Expr:
    if code.type not in (BOOLEAN, NULL):
        raise ArgumentError(f"the lambda must give true or false, not {code.type}")
    return cast(_result(code, *values), BOOLEAN)


def _element_and_index(_: int, arguments: Sequence[Expr]) -> Sequence[DataType]:
    return element_type(arguments[0]), INT


def _key_and_value(_: int, arguments: Sequence[Expr]) -> Sequence[DataType]:
    return map_type(arguments[0]).children


def _indexed(use: Callable[..., Expr], code: Expr) -> Callable[..., Expr]:
    return lambda each, *position: use(code, each, *(native("CAST($0 - 1 AS INTEGER)", INT, at) for at in position))


@function("transform", lambda_types=_element_and_index)
def transform(values: Expr, change: Expr) -> Expr:
    return mapped(values, _indexed(_result, change), numbered=_arity(change) == 2)


@function("filter", lambda_types=_element_and_index)
def filter_(values: Expr, test: Expr) -> Expr:
    return filtered(values, _indexed(_test, test), numbered=_arity(test) == 2)


def _until(decisive: bool, values: Expr, test: Expr) -> Expr:
    """As in Spark, the elements after the one that decides are not tested."""
    template = f"CASE WHEN $0 = {decisive} THEN $0 ELSE $0 {'OR' if decisive else 'AND'} $1 END"
    step = lambda_of(
        lambda known, each: native(template, BOOLEAN, known, _test(test, each)), BOOLEAN, element_type(values)
    )
    return native("list_reduce($0, $1, $2)", BOOLEAN, values, step, not decisive)


@function("exists", lambda_types=_element_and_index)
def exists(values: Expr, test: Expr) -> Expr:
    return _until(True, values, test)


@function("forall", lambda_types=_element_and_index)
def forall(values: Expr, test: Expr) -> Expr:
    return _until(False, values, test)


def _total_and_element(position: int, arguments: Sequence[Expr]) -> Sequence[DataType]:
    total = arguments[1].type
    return (total, element_type(arguments[0])) if position == 2 else (total,)


@function("aggregate", "reduce", lambda_types=_total_and_element, label=with_defaults(_IDENTITY_LABEL, after=3))
def aggregate(values: Expr, start: Expr, merge: Expr, finish: Expr | None = None) -> Expr:
    if merge.type != NULL and not same_shape(merge.type, start.type):
        raise ArgumentError(f"the lambda gives {merge.type}, but the start value is {start.type}; cast one of them")
    step = lambda_of(
        lambda total, each: cast(_result(merge, total, each), start.type), start.type, element_type(values)
    )
    total = native("list_reduce($0, $1, $2)", start.type, values, step, start)
    return unless_null(total if finish is None else _result(finish, total), values)


@function("zip_with", lambda_types=lambda _, given: [element_type(each) for each in given[:2]])
def zip_with(left: Expr, right: Expr, combine: Expr) -> Expr:
    pair = StructType((Field("left", element_type(left)), Field("right", element_type(right))))
    pairs = unless_null(native("list_zip($0, $1)", ArrayType(pair), left, right), left, right)
    return mapped(pairs, lambda each: _result(combine, *fields_of(each)))


@function(
    "array_sort",
    lambda_types=lambda _, given: [element_type(given[0])] * 2,
    label=with_defaults(_COMPARATOR_LABEL, after=1),
)
def array_sort(values: Expr, compare: Expr | None = None) -> Expr:
    if compare is None:
        return in_order(values, "ASC", "LAST")
    if compare.type != INT:
        raise ArgumentError(f"the comparator must give an int, not {compare.type}")

    def precedes(one: Expr, one_at: Expr, other: Expr, other_at: Expr) -> Expr:
        # Java's sort asks whether the later element is the smaller. From 32 elements on it also asks the reverse.
        template = """CASE WHEN $0 = $1 THEN false WHEN $0 > $1 THEN $2 < 0
            WHEN $4 < 32 OR ($2 > 0) = ($3 < 0) THEN $3 >= 0 END"""
        forward, backward = _result(compare, one, other), _result(compare, other, one)
        answer = native(template, BOOLEAN, one_at, other_at, forward, backward, length_of(values))
        return native("coalesce($0, $1)", BOOLEAN, answer, unordered)

    def rank(each: Expr, at: Expr) -> Expr:
        return length_of(filtered(values, lambda one, one_at: precedes(one, one_at, each, at), numbered=True))

    unordered = fail("the comparator of array_sort gives null or contradicts itself")
    template = "CASE WHEN list_unique($1) < len($1) THEN $2 ELSE list_select($0, list_grade_up($1)) END"
    return native(template, values.type, values, mapped(values, rank, numbered=True), unordered)


@function("map_filter", lambda_types=_key_and_value)
def map_filter(entries: Expr, test: Expr) -> Expr:
    kept = filtered(entries_of(entries), lambda entry: _test(test, *fields_of(entry)))
    return native("map_from_entries($0)", entries.type, kept)


@function("transform_keys", lambda_types=_key_and_value)
def transform_keys(entries: Expr, change: Expr) -> Expr:
    return map_of(mapped_entries(entries, lambda key, value: _result(change, key, value)), values_of(entries))


@function("transform_values", lambda_types=_key_and_value)
def transform_values(entries: Expr, change: Expr) -> Expr:
    return map_of(keys_of(entries), mapped_entries(entries, lambda key, value: _result(change, key, value)))


def _key_and_both_values(_: int, arguments: Sequence[Expr]) -> Sequence[DataType]:
    left, right = map(map_type, arguments[:2])
    return common_type([left.key, right.key]), left.value, right.value


@function("map_zip_with", lambda_types=_key_and_both_values)
def map_zip_with(left: Expr, right: Expr, combine: Expr) -> Expr:
    key_type = _key_and_both_values(2, (left, right))[0]
    sides = [cast(each, MapType(key_type, map_type(each).value)) for each in (left, right)]

    def build(keys: Expr) -> Expr:
        return map_of(keys, mapped(keys, lambda key: _result(combine, key, *(call("[]", each, key) for each in sides))))

    return let(call("array_union", *map(keys_of, sides)), build)
