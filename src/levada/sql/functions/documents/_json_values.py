"""Typed values from JSON, as Spark's permissive reader gives them.

A value of the wrong kind is null. That also makes the array or map around it null, but not the struct.

DuckDB's planning time doubles with each lambda inside another's body, though not inside its argument. So each step
here takes the step before as its argument, and only an array or a map adds a level.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

from msgspec import Struct

from levada.errors import UnsupportedError
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr, literal
from levada.sql.forms import fail, let, let_all, native, references, when
from levada.sql.functions.documents._json_syntax import (
    LONG_NUMBER_MARK,
    as_text,
    extracted,
    is_not_null,
    member_names,
    member_values,
    starts_with,
    unquoted,
)
from levada.sql.functions.documents._text_values import cast_if, datetime_from, decimal_from
from levada.sql.functions.nested._containers import (
    array_of,
    fields_of,
    filtered,
    item,
    map_of,
    mapped,
    struct_of,
)
from levada.sql.functions.text._text import STRINGS, has
from levada.sql.registry import ArgumentError
from levada.sql.types import BOOLEAN, STRING, ArrayType, DataType, DecimalType, MapType, StructType

_BASE64 = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"


def holds_decimal(data_type: DataType) -> bool:
    return isinstance(data_type, DecimalType) or any(map(holds_decimal, data_type.children))


class JsonReader(Struct, frozen=True):
    options: dict[str, str]
    long_numbers_marked: bool
    fails_fast: bool

    def value(self, json: Expr, target: DataType) -> Expr:
        """`json` has no white space before it."""
        if isinstance(target, StructType):
            return let(_gathered(json, target), lambda found: self._struct(found, target))
        if isinstance(target, ArrayType):
            return self._all(self._opened(json, "[", target, _elements), target.element)
        if not isinstance(target, MapType):
            return let(json, lambda each: self._or_fail(self._scalar(each, target), each, target))
        if target.key != STRING:
            raise ArgumentError(f"a JSON object's keys are text, not {target.key}")
        names, values = (self._opened(json, "{", target, part) for part in (member_names, member_values))
        return map_of(names, self._all(values, target.value))

    def row(self, json: Expr, target: StructType) -> Expr:
        """All fields are null unless `json` is an object."""
        return let(_gathered(json, target, is_row=True), lambda found: self._struct(found, target, is_row=True))

    def _or_fail(self, result: Expr, json: Expr, target: DataType) -> Expr:
        if not self.fails_fast:
            return result
        wrong = when(is_not_null(json), fail(f"from_json cannot read as {target}: ", json))
        return native("coalesce($0, $1)", result.type, result, wrong)

    def _opened(self, json: Expr, bracket: str, target: DataType, parts: Callable[[Expr], Expr]) -> Expr:
        return let(json, lambda each: self._or_fail(when(starts_with(each, bracket), parts(each)), each, target))

    def _all(self, texts: Expr, target: DataType) -> Expr:
        def tried(json: Expr, result: Expr) -> Expr:
            return struct_of([("is_given", is_not_null(json)), ("result", result)])

        def checked(pairs: Expr) -> Expr:
            wrong = filtered(pairs, lambda each: native("$0 AND $1 IS NULL", BOOLEAN, *fields_of(each)))
            return when(native("len($0) = 0", BOOLEAN, wrong), mapped(pairs, lambda each: fields_of(each)[1]))

        if isinstance(target, StructType):
            objects = mapped(texts, lambda each: _gathered(each, target))
            return let(mapped(objects, lambda found: tried(item(found, 1), self._struct(found, target))), checked)
        return let(mapped(texts, lambda each: tried(each, self.value(each, target))), checked)

    def _struct(self, found: Expr, target: StructType, is_row: bool = False) -> Expr:
        """`found` is what `_gathered` gives."""
        places = _places(target)
        # Scalars of one type share one copy of its conversion, which keeps the SQL of a wide schema short.
        groups: dict[object, list[_Place]] = {}
        for each in places:
            if not isinstance(each.type, StructType):
                groups.setdefault(each.number if each.type.is_nested else each.type, []).append(each)

        def converted(group: list[_Place]) -> Expr:
            if not group[1:]:
                return self.value(item(found, group[0].number), group[0].type)
            texts = native(f"list_select($0, {[each.number for each in group]})", STRINGS, found)
            return mapped(texts, lambda each: self.value(each, group[0].type))

        def assembled(results: Expr) -> Expr:
            values = {
                each.number: item(result, at) if group[1:] else result
                for group, result in zip(groups.values(), fields_of(results), strict=True)
                for at, each in enumerate(group, 1)
            }
            for each in reversed(places):
                if isinstance(each.type, StructType):
                    json = item(found, each.number)
                    row = struct_of(
                        [(field.name, values[each.first + at]) for at, field in enumerate(each.type.fields)]
                    )
                    is_whole = is_row and each.number == 1
                    values[each.number] = (
                        row if is_whole else self._or_fail(when(starts_with(json, "{"), row), json, each.type)
                    )
            return values[1]

        return let(struct_of([(str(at), converted(each)) for at, each in enumerate(groups.values())]), assembled)

    def _scalar(self, json: Expr, target: DataType) -> Expr:
        if isinstance(target, DecimalType):
            text = native(
                "replace($0, $1, '')", STRING, when(starts_with(json, '"'), unquoted(json), json), LONG_NUMBER_MARK
            )
            template = (
                f"CASE WHEN contains($0, '\"') OR contains($0, 'e') THEN $1 ELSE TRY_CAST($0 AS {target.storage}) END"
            )
            return native(template, target, json, decimal_from(text, target))
        if self.long_numbers_marked:
            template = r"CASE WHEN contains($0, $1) THEN regexp_replace($0, $2, '\1', 'g') ELSE $0 END"
            json = native(template, STRING, json, LONG_NUMBER_MARK, f'"{LONG_NUMBER_MARK}([^"]*)"')
        return let(json, lambda each: self._plain(each, target))

    def _plain(self, json: Expr, target: DataType) -> Expr:
        if target == STRING:
            return when(is_not_null(json), as_text(json))
        if target == BOOLEAN:
            return native("CASE WHEN $0 = 'true' THEN true WHEN $0 = 'false' THEN false END", target, json)
        if target == types.TINYINT:
            # Jackson also takes 128 to 255 as bytes.
            template = "CASE WHEN $0 BETWEEN -128 AND 255 THEN CAST(($0 + 128) % 256 - 128 AS TINYINT) END"
            return native(template, target, self._plain(json, types.INT))
        if target.is_integral:
            template = (
                f"CASE WHEN NOT (contains($0, '.') OR contains($0, 'e')) THEN TRY_CAST($0 AS {target.storage}) END"
            )
            return native(template, target, json)
        if target.is_floating:
            special = when(has(json, '^"(NaN|[+-]INF|[+-]?Infinity)"$'), unquoted(json))
            number = native("TRY_CAST($0 AS DOUBLE)", types.DOUBLE, when(starts_with(json, '"'), special, json))
            return cast(number, target)
        return let(when(starts_with(json, '"'), unquoted(json)), lambda text: self._from_string(json, text, target))

    def _from_string(self, json: Expr, text: Expr, target: DataType) -> Expr:
        if target == types.BINARY:
            return native("CASE WHEN regexp_full_match($0, $1) THEN from_base64($0) END", target, text, _BASE64)
        if not target.is_datetime:
            raise UnsupportedError(f"from_json on the embedded engine cannot read {target}")
        parsed = datetime_from(text, target, self.options)
        if target == types.TIMESTAMP:
            seconds = self._plain(json, types.BIGINT)
            template = "coalesce($0, CASE WHEN $1 BETWEEN -9e12 AND 9e12 THEN make_timestamptz($1 * 1000000) END)"
            return native(template, target, parsed, seconds)
        if target == types.DATE and "dateFormat" not in self.options:
            days = cast_if(r"[+-]?\d+", text, types.INT)
            return native("coalesce($0, DATE '1970-01-01' + $1)", target, parsed, days)
        return parsed


def _elements(json: Expr) -> Expr:
    return extracted(json, literal("$[*]"), many=True)


def last_members(json: Expr, names: Sequence[Expr]) -> Expr:
    """For each name, the JSON value of the last member that has it."""

    def picked(last_first: Expr, values: Expr) -> Expr:
        return array_of(
            STRING, [item(values, native("-list_position($0, $1)", types.INT, last_first, each)) for each in names]
        )

    return let(
        json,
        lambda each: let_all([native("list_reverse($0)", STRINGS, member_names(each)), member_values(each)], picked),
    )


class _Place(Struct):
    """Where a value stands in the list that `_gathered` gives."""

    type: DataType
    number: int
    depth: int
    first: int = 0
    """For a struct, the number of its first field."""


def _places(target: StructType) -> list[_Place]:
    places = [_Place(target, 1, 0)]
    for each in places:
        if isinstance(each.type, StructType):
            each.first = len(places) + 1
            places += [_Place(kind, each.first + at, each.depth + 1) for at, kind in enumerate(each.type.children)]
    return places


def _names(struct: StructType) -> list[Expr]:
    return [literal(each.name) for each in struct.fields]


def _gathered(json: Expr, target: StructType, is_row: bool = False) -> Expr:
    """One list of `json`, then its fields, then theirs, each as JSON. A row has a null in place of itself."""

    def extended(level: list[tuple[int, StructType]], found: Expr) -> Expr:
        lists = [last_members(item(found, number), _names(kind)) for number, kind in level]
        return native(f"list_concat({references(len(lists) + 1)})", STRINGS, found, *lists)

    if is_row:
        found = last_members(json, [literal(None, STRING), *_names(target)])
    else:
        found = let(array_of(STRING, [json]), partial(extended, [(1, target)]))
    for _, places in groupby(_places(target)[1:], lambda each: each.depth):
        if level := [(each.number, each.type) for each in places if isinstance(each.type, StructType)]:
            found = let(found, partial(extended, level))
    return found
