"""Typed values from JSON, as Spark's permissive reader gives them.

A value of the wrong kind is null. That also makes the array or map around it null, but not the struct.
"""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct

from levada.errors import UnsupportedError
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr, literal
from levada.sql.forms import fail, let, native, when
from levada.sql.functions.documents._json_syntax import (
    LONG_NUMBER_MARK,
    TEXTS,
    as_text,
    extracted,
    members,
    starts_with,
    unquoted,
)
from levada.sql.functions.documents._text_values import cast_if, datetime_from, decimal_from
from levada.sql.functions.nested._containers import (
    array_of,
    fields_of,
    filtered,
    item,
    length_of,
    map_of,
    mapped,
    struct_of,
)
from levada.sql.functions.text._text import has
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
        return let(json, lambda each: (self._or_fail if self.fails_fast else self._value)(each, target))

    def _or_fail(self, json: Expr, target: DataType) -> Expr:
        wrong = when(native("$0 <> 'null'", BOOLEAN, json), fail(f"from_json cannot read as {target}: ", json))
        return native("coalesce($0, $1)", target, self._value(json, target), wrong)

    def _value(self, json: Expr, target: DataType) -> Expr:
        match target:
            case StructType():
                return when(starts_with(json, "{"), self.struct(json, target))
            case ArrayType(element):
                return when(starts_with(json, "["), self._all(extracted(json, literal("$[*]"), many=True), element))
            case MapType(key, value):
                if key != STRING:
                    raise ArgumentError(f"a JSON object's keys are text, not {key}")
                names, values = members(json)
                return when(starts_with(json, "{"), map_of(names, self._all(values, value)))
            case DecimalType():
                text = when(starts_with(json, '"'), unquoted(json), json)
                return decimal_from(native("replace($0, $1, '')", STRING, text, LONG_NUMBER_MARK), target)
        if self.long_numbers_marked:
            json = native(r"regexp_replace($0, $1, '\1', 'g')", STRING, json, f'"{LONG_NUMBER_MARK}([^"]*)"')
        return let(json, lambda each: self._plain(each, target))

    def _all(self, texts: Expr, target: DataType) -> Expr:
        def checked(given: Expr) -> Expr:
            values = mapped(given, lambda each: self.value(each, target))
            template = "CASE WHEN $0 = $1 THEN $2 END"
            expected = _count(given, lambda each: native("$0 = 'null'", BOOLEAN, each))
            return let(values, lambda found: native(template, found.type, expected, _count(found, _is_null), found))

        return let(texts, checked)

    def struct(self, json: Expr, target: StructType) -> Expr:
        """All fields are null unless `json` is an object."""
        # Fields of one type share one copy of its conversion, which keeps the SQL of a wide schema short.
        groups: dict[DataType, list[str]] = {}
        for field in target.fields:
            groups.setdefault(field.type, []).append(field.name)

        def converted(reversed_members: Expr) -> Expr:
            def group(kind: DataType) -> Expr:
                found = [last_member(reversed_members, literal(name)) for name in groups[kind]]
                return mapped(array_of(STRING, found), lambda each: self.value(each, kind))

            return struct_of([(str(at), group(kind)) for at, kind in enumerate(groups)])

        def in_order(by_type: Expr) -> Expr:
            lists = dict(zip(groups, fields_of(by_type), strict=True))
            return struct_of(
                [(each.name, item(lists[each.type], groups[each.type].index(each.name) + 1)) for each in target.fields]
            )

        return let(let(members_last_first(json), converted), in_order)

    def _plain(self, json: Expr, target: DataType) -> Expr:
        if target == STRING:
            return when(native("$0 <> 'null'", BOOLEAN, json), as_text(json))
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


def members_last_first(json: Expr) -> Expr:
    names, values = members(json)
    return struct_of([("names", native("list_reverse($0)", TEXTS, names)), ("values", values)])


def last_member(found: Expr, name: Expr) -> Expr:
    """The JSON value of the last member of this name, given `members_last_first`."""
    names, values = fields_of(found)
    return item(values, native("-list_position($0, $1)", types.INT, names, name))


def _is_null(value: Expr) -> Expr:
    return native("$0 IS NULL", BOOLEAN, value)


def _count(values: Expr, test: Callable[[Expr], Expr]) -> Expr:
    return length_of(filtered(values, test))
