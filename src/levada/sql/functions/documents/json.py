"""Functions that read and write JSON text."""

from __future__ import annotations

import re

from levada.errors import UnsupportedError
from levada.sql.database import constant, is_constant
from levada.sql.expressions import Expr, literal
from levada.sql.forms import fail, let, native, when
from levada.sql.functions.documents._json_schema import inferred_schema
from levada.sql.functions.documents._json_shortcut import usual_value
from levada.sql.functions.documents._json_syntax import (
    as_jackson_prints,
    as_text,
    document,
    extracted,
    is_not_null,
    member_names,
    member_values,
)
from levada.sql.functions.documents._json_text import json_text
from levada.sql.functions.documents._json_values import JsonReader, holds_decimal, last_members
from levada.sql.functions.documents._options import fails_fast, first_argument_label, flag, read_options, read_schema
from levada.sql.functions.documents._text_values import FORMAT_OPTIONS
from levada.sql.functions.nested._containers import array_of, filtered, item, length_of, mapped, struct_of
from levada.sql.functions.nested._element_types import exactly
from levada.sql.functions.text._text import has, joined, replace_all
from levada.sql.registry import ArgumentError, function
from levada.sql.types import BOOLEAN, INT, NULL, STRING, ArrayType, DataType, StructType

_NAME_STEP = r"\.\s*([^.\[\s][^.\[]*)|\['\s*([^'?\s][^'?]*)'\]"
_PATH = rf"\$({_NAME_STEP}|\[(\d{{1,18}}|\*)\])*"
# From Spark's spelling of a path to DuckDB's, in the syntax that Python and DuckDB share.
_PATH_REWRITES = ((r'["\\]', r"\\\0"), (_NAME_STEP, r'."\1\2"'))
_LAST_NAME = r'(?s)\."((?:[^"\\]|\\.)*)"$'
_NOT_BLANK = r"[^ \t\r\n]"
_ANY_NAME = r"\.\*|\['\*'\]"


@function("to_json", label=first_argument_label)
def to_json(value: Expr, options: Expr | None = None) -> Expr:
    if not value.type.is_nested and value.type != NULL:
        raise ArgumentError("a struct, an array or a map is needed")
    given = read_options("to_json", options, ("ignoreNullFields", *FORMAT_OPTIONS.values()))
    return json_text(
        value,
        keep_nulls=not flag(given, "ignoreNullFields", True),
        date_format=given.get("dateFormat"),
        timestamp_format=given.get("timestampFormat"),
    )


@function("from_json", label=first_argument_label)
def from_json(text: Expr, schema: Expr, options: Expr | None = None) -> Expr:
    given = read_options("from_json", options, ("mode", *FORMAT_OPTIONS.values()))
    target = read_schema("from_json", schema)
    if not target.is_nested:
        raise ArgumentError("the schema must be a struct, an array or a map")
    text = exactly(text, STRING)
    careful, usual = _read_with_care(text, target, given), usual_value(text, target, given)
    return native("coalesce($0, $1)", target, usual, careful) if usual else careful


def _read_with_care(text: Expr, target: DataType, given: dict[str, str]) -> Expr:
    reader = JsonReader(given, holds_decimal(target), fails_fast(given))
    json = document(text, for_schema=True, mark_long_numbers=reader.long_numbers_marked)
    if isinstance(target, StructType) and not reader.fails_fast:
        return when(has(text, _NOT_BLANK), reader.row(json, target))
    json = native("ltrim($0, $1)", STRING, json, " \t\r\n")
    if isinstance(target, ArrayType) and isinstance(target.element, StructType):
        json = native("CASE WHEN starts_with($0, '{') THEN '[' || $0 || ']' ELSE $0 END", STRING, json)
    if not reader.fails_fast:
        return reader.value(json, target)
    malformed = when(has(text, _NOT_BLANK), fail("from_json cannot read: ", text))
    return native("coalesce($0, $1)", target, reader.value(json, target), malformed)


@function("schema_of_json", label=first_argument_label)
def schema_of_json(text: Expr, options: Expr | None = None) -> Expr:
    read_options("schema_of_json", options, ())
    if text.type != STRING or not is_constant(text) or (sample := constant(text)) is None:
        raise ArgumentError("the sample must be constant text")
    return literal(inferred_schema(sample))


def _one_match(json: Expr, path: Expr) -> Expr:
    """A null element is the text `null`. A null member counts as missing, so a later one of its name is taken."""
    parent = native("regexp_replace($0, $1, '')", STRING, path, _LAST_NAME)
    name = native(r"regexp_replace(regexp_extract($0, $1, 1), '\\(.)', '\1', 'g')", STRING, path, _LAST_NAME)

    def first_not_null(owner: Expr) -> Expr:
        def among(names: Expr, values: Expr) -> Expr:
            template = "$0 <> 'null' AND $1 = $2"
            return filtered(
                values, lambda each, at: native(template, BOOLEAN, each, item(names, at), name), numbered=True
            )

        return item(let(member_names(owner), lambda known: among(known, member_values(owner))), 1)

    def found_in(whole: Expr) -> Expr:
        template = "CASE WHEN $0 = 'null' AND ends_with($1, '\"') THEN $2 ELSE $0 END"
        return native(template, STRING, extracted(whole, path), path, let(extracted(whole, parent), first_not_null))

    return let(let(json, found_in), as_text)


def _all_matches(json: Expr, path: str) -> Expr:
    """Several matches make an array, and so does one if an index comes just before the wildcard."""
    found = extracted(json, literal(path), many=True)
    found = filtered(found, is_not_null) if path.endswith('"') else found

    def shown(each: Expr) -> Expr:
        template = "CASE WHEN $0 >= $1 THEN '[' || $2 || ']' WHEN $0 = 1 THEN $2 END"
        return native(template, STRING, length_of(each), 1 if "][*]" in path else 2, joined(each, ","))

    return as_jackson_prints(let(found, shown))


@function("get_json_object")
def get_json_object(text: Expr, path: Expr) -> Expr:
    json, path = document(exactly(text, STRING)), exactly(path, STRING)
    if not is_constant(path):
        return let(_path_of_each_row(path), lambda each: _one_match(json, each))
    written = constant(path)
    if written is None or not re.fullmatch(_PATH, written, re.ASCII) or re.search(_ANY_NAME, written):
        return literal(None, STRING)
    wildcards = re.sub(_NAME_STEP, "", written).count("[*]")
    if wildcards > 1:
        raise UnsupportedError("get_json_object on the embedded engine takes at most one [*] in its path")
    for old, new in _PATH_REWRITES:
        written = re.sub(old, new.replace(r"\0", r"\g<0>"), written, flags=re.ASCII)
    return _all_matches(json, written) if wildcards else _one_match(json, literal(written))


def _path_of_each_row(path: Expr) -> Expr:
    rewritten = path
    for old, new in _PATH_REWRITES:
        rewritten = replace_all(rewritten, old, new)
    template = "CASE WHEN NOT regexp_full_match($0, $1) OR $2 THEN NULL WHEN contains($0, '[*]') THEN $3 ELSE $4 END"
    needs_constant = fail("on the embedded engine, a JSON path with [*] must be a constant: ", path)
    return native(template, STRING, path, _PATH, has(path, _ANY_NAME), needs_constant, rewritten)


@function("json_tuple", kind="generator")
def json_tuple(text: Expr, first: Expr, *others: Expr) -> Expr:
    names = (first, *others)
    if any(each.type != STRING for each in (text, *names)):
        raise ArgumentError("the document and the names must all be text")

    def row(values: Expr) -> Expr:
        return struct_of([(f"c{at}", item(values, at + 1)) for at in range(len(names))])

    texts = mapped(last_members(document(text), names), lambda each: when(is_not_null(each), as_text(each)))
    result = let(texts, row)
    return array_of(result.type, [result])


def _document_of_kind(text: Expr, opening: str) -> Expr:
    text = exactly(text, STRING)
    return when(has(text, rf"^\s*\{opening}"), document(text))


@function("json_array_length")
def json_array_length(text: Expr) -> Expr:
    return native("CAST(json_array_length($0) AS INTEGER)", INT, _document_of_kind(text, "["))


@function("json_object_keys")
def json_object_keys(text: Expr) -> Expr:
    return member_names(_document_of_kind(text, "{"))
