"""Finding and replacing plain text, and LIKE."""

from __future__ import annotations

import re

from levada.sql.expressions import Call, Expr, literal
from levada.sql.forms import fail, let_all, native
from levada.sql.functions.nested._containers import filtered, item
from levada.sql.functions.text._text import (
    characters,
    hex_of,
    integer,
    known,
    replace_all,
    required_constant,
    same_kind,
    text,
)
from levada.sql.registry import ArgumentError, call, function, with_defaults
from levada.sql.types import BIGINT, BINARY, BOOLEAN, INT, STRING, ArrayType


def _define_test(name: str, duckdb_name: str) -> None:
    @function(name, strict=True)
    def test(value: Expr, part: Expr) -> Expr:
        operands = same_kind(value, part)
        if operands[0].type == BINARY:
            # The spaces keep a match from starting in the middle of a byte.
            operands = [replace_all(hex_of(each), "..", r"\0 ") for each in operands]
        return native(f"{duckdb_name}($0, $1)", BOOLEAN, *operands)


_define_test("contains", "contains")
_define_test("startswith", "prefix")
_define_test("endswith", "suffix")


@function("replace", label=with_defaults("", after=2), strict=True)
def replace(value: Expr, old: Expr, new: Expr | None = None) -> Expr:
    return native("replace($0, $1, $2)", STRING, text(value), text(old), text(new or literal("")))


@function("translate", strict=True)
def translate(value: Expr, old: Expr, new: Expr) -> Expr:
    return native("translate($0, $1, $2)", STRING, text(value), text(old), text(new))


def _occurrence(value: Expr, part: Expr, first: Expr, last: Expr, number: Expr) -> Expr:
    """The numbered start of `part` between two positions, overlaps included. A negative number counts from the end."""

    # DuckDB takes time to find a place in a text, and none to find one in a list.
    def among(letters: Expr, sought: Expr) -> Expr:
        def starts_at(at: Expr) -> Expr:
            def differs(letter: Expr, place: Expr) -> Expr:
                return native("$0[$1 + $2 - 1] IS DISTINCT FROM $3", BOOLEAN, letters, at, place, letter)

            template = "CASE WHEN $0[$1] = $2[1] THEN len($3) = 0 END"
            return native(template, BOOLEAN, letters, at, sought, filtered(sought, differs, numbered=True))

        return item(filtered(native("generate_series($0, $1)", ArrayType(BIGINT), first, last), starts_at), number)

    return let_all([characters(value), characters(part)], among)


@function("instr", strict=True)
def instr(value: Expr, part: Expr, start: Expr | None = None, occurrence: Expr | None = None) -> Expr:
    value, part = text(value), text(part)
    if start is None:
        return native("CAST(instr($0, $1) AS INTEGER)", INT, value, part)
    start, occurrence = integer(start), integer(occurrence or literal(1))
    size = native("length($0)", BIGINT, value)
    forwards = _occurrence(value, part, start, size, occurrence)
    last = native("$0 + $1 + 1", BIGINT, size, start)
    backwards = _occurrence(value, part, literal(1), last, native("-$0", INT, occurrence))
    template = (
        "CAST(CASE WHEN $0 IS NULL OR $1 IS NULL OR $2 IS NULL OR $3 IS NULL THEN NULL WHEN $3 <= 0 THEN $4"
        " WHEN $1 = '' THEN 1 WHEN $2 = 0 THEN 0 WHEN $2 > 0 THEN coalesce($5, 0) ELSE coalesce($6, 0) END AS INTEGER)"
    )
    invalid = fail("the occurrence for instr must be positive, not ", occurrence)
    return native(template, INT, value, part, start, occurrence, invalid, forwards, backwards)


@function("locate", "position", label=with_defaults("1", after=2))
def locate(part: Expr, value: Expr, start: Expr | None = None) -> Expr:
    if start is None:
        return instr(value, part)
    value, part, start = text(value), text(part), integer(start)
    template = (
        "CASE WHEN $2 IS NULL THEN 0 WHEN $0 IS NULL OR $1 IS NULL THEN NULL WHEN $2 < 1 THEN 0 WHEN $1 = '' THEN 1"
        " ELSE $3 END"
    )
    found = instr(native("substring($0, $1)", STRING, value, start), part)
    shifted = native("CASE WHEN $0 = 0 THEN 0 ELSE $0 - 1 + $1 END", INT, found, start)
    return native(template, INT, value, part, start, shifted)


@function("find_in_set", strict=True)
def find_in_set(item: Expr, listed: Expr) -> Expr:
    template = (
        "CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL THEN coalesce(list_position(string_split($1, ','), $0), 0) END"
    )
    return native(template, INT, text(item), text(listed))


@function("split_part", strict=True)
def split_part(value: Expr, separator: Expr, number: Expr) -> Expr:
    value, separator, number = text(value), text(separator), integer(number)
    part = native("split_part($0, $1, $2)", STRING, value, separator, number)
    if known(separator) and known(number):
        return part
    template = (
        "CASE WHEN $0 IS NULL OR $1 IS NULL THEN NULL WHEN $2 = 0 THEN $3 WHEN $1 = '' AND $2 IN (1, -1) THEN $0"
        " WHEN $1 = '' AND $2 IS NOT NULL THEN '' ELSE $4 END"
    )
    return native(template, STRING, value, separator, number, fail("split_part counts parts from 1, not 0"), part)


@function("substring_index", strict=True)
def substring_index(value: Expr, separator: Expr, count: Expr) -> Expr:
    value, separator, count = text(value), text(separator), integer(count)
    mark, number = known(separator), known(count)
    if mark and not any(mark.startswith(mark[at:]) for at in range(1, len(mark))):
        if number in (1, -1):
            return split_part(value, separator, count)
        template = (
            "CASE WHEN $0 IS NOT NULL AND $2 IS NOT NULL THEN"
            " concat_ws($1, string_split($0, $1)[if($2 < 0, $2, 1):if($2 < 0, -1, $2)]) END"
        )
        return native(template, STRING, value, separator, count)
    template = (
        "CASE WHEN $0 IS NULL OR $1 IS NULL OR $2 IS NULL THEN NULL WHEN $1 = '' OR $2 = 0 THEN ''"
        " WHEN $3 IS NULL THEN $0 WHEN $2 > 0 THEN left($0, $3 - 1) ELSE substring($0, $3 + length($1)) END"
    )
    found = _occurrence(value, separator, literal(1), native("length($0)", BIGINT, value), count)
    return native(template, STRING, value, separator, count, found)


def _like_label(_: Call, names: list[str]) -> str:
    return f"{names[0]} LIKE {names[1]}" + (f" ESCAPE '{names[2]}'" if names[2:] not in ([], ["\\"]) else "")


@function("like", label=_like_label, strict=True)
def like(value: Expr, pattern: Expr, escape: Expr | None = None) -> Expr:
    value, pattern = text(value), text(pattern)
    mark = "\\" if escape is None else required_constant(escape, "the escape character")
    if not isinstance(mark, str) or len(mark) != 1:
        raise ArgumentError("the escape must be one character")
    spelled = known(pattern)
    if spelled is not None and mark not in spelled:
        return native("$0 LIKE $1", BOOLEAN, value, pattern)
    quoted = re.escape(mark)
    valid = f"(?:[^{quoted}]|{quoted}[_%{quoted}])*"
    matches = _escaped_like(value, pattern, mark)
    if spelled is not None and re.fullmatch(valid, spelled):
        return matches
    invalid = fail(f"{mark} must be followed by %, _ or {mark} in the LIKE pattern ", pattern)
    template = (
        "CASE WHEN $0 IS NULL THEN NULL WHEN NOT contains($1, $2) THEN $0 LIKE $1"
        " WHEN NOT regexp_full_match($1, $3) THEN $4 ELSE $5 END"
    )
    return native(template, BOOLEAN, value, pattern, mark, valid, invalid, matches)


def _escaped_like(value: Expr, pattern: Expr, mark: str) -> Expr:
    if not mark.isascii() or mark in "%_\0":
        # DuckDB wants an escape of one byte that is no wildcard.
        doubled = native("replace($0, $1, $1 || $1)", STRING, pattern, "\\")
        pattern, mark = replace_all(doubled, f"{re.escape(mark)}(.)", r"\\\1"), "\\"
    return native("$0 LIKE $1 ESCAPE $2", BOOLEAN, value, pattern, mark)


@function("ilike", label=lambda _, names: f"ilike({names[0]}, {names[1]})", strict=True)
def ilike(value: Expr, pattern: Expr, escape: Expr | None = None) -> Expr:
    spelled = known(pattern := text(pattern))
    folded = literal(spelled.lower()) if spelled is not None and spelled.isascii() else call("lower", pattern)
    return like(call("lower", value), folded, escape)
