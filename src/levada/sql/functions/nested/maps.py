"""Functions of maps."""

from __future__ import annotations

from levada.sql.binding.coercion import cast, unify
from levada.sql.expressions import Expr, literal
from levada.sql.forms import let, native, references, when
from levada.sql.functions.nested._containers import (
    element_type,
    entries_of,
    fields_of,
    has_null,
    item,
    keys_of,
    map_of,
    map_or_null,
    map_type,
    mapped,
    unless_null,
    values_of,
)
from levada.sql.functions.text._text import known
from levada.sql.registry import ArgumentError, call, function, with_defaults
from levada.sql.types import BIGINT, BOOLEAN, STRING, ArrayType, MapType, StructType

_REGEX_SYMBOLS = r"\^$.|?*+()[]{}"
_COMMA, _COLON = literal(","), literal(":")


@function("map_keys")
def map_keys(entries: Expr) -> Expr:
    return keys_of(map_or_null(entries))


@function("map_values")
def map_values(entries: Expr) -> Expr:
    return values_of(map_or_null(entries))


@function("map_entries")
def map_entries(entries: Expr) -> Expr:
    return entries_of(map_or_null(entries))


@function("map_contains_key", strict=True)
def map_contains_key(entries: Expr, key: Expr) -> Expr:
    return call("array_contains", keys_of(entries), key)


@function("map_from_arrays")
def map_from_arrays(keys: Expr, values: Expr) -> Expr:
    return map_of(keys, values)


@function("map_from_entries")
def map_from_entries(entries: Expr) -> Expr:
    entry = element_type(entries)
    if not isinstance(entry, StructType) or len(entry.fields) != 2:
        raise ArgumentError("an array of structs of two fields is needed")
    result = map_of(mapped(entries, lambda each: fields_of(each)[0]), mapped(entries, lambda each: fields_of(each)[1]))
    return when(native("NOT $0", BOOLEAN, has_null(entries)), result)


@function("map_concat")
def map_concat(*maps: Expr) -> Expr:
    if not maps:
        return cast(call("map"), MapType(STRING, STRING))
    for each in maps:
        map_type(each)
    entries = [entries_of(each) for each in unify(maps)]
    listed = native(references(len(entries), " || "), entries[0].type, *entries)
    return native("map_from_entries($0)", MapType(*element_type(listed).children), listed)


@function("str_to_map", label=with_defaults(",", ":", after=1))
def str_to_map(text: Expr, between_entries: Expr = _COMMA, after_key: Expr = _COLON) -> Expr:
    def build(pairs: Expr) -> Expr:
        return map_of(mapped(pairs, lambda pair: item(pair, 1)), mapped(pairs, lambda pair: item(pair, 2)))

    def key_and_value(pair: Expr) -> Expr:
        separator = known(after_key)
        if not (isinstance(separator, str) and separator and set(separator).isdisjoint(_REGEX_SYMBOLS)):
            return call("split", pair, after_key, literal(2))
        template = "CASE WHEN $1 = 0 THEN [$0] ELSE [left($0, $1 - 1), substr($0, $1 + $2)] END"
        return native(
            template, ArrayType(STRING), pair, native("instr($0, $1)", BIGINT, pair, separator), len(separator)
        )

    return unless_null(let(mapped(call("split", text, between_entries), key_and_value), build), after_key)
