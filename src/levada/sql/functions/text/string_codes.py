"""Similarity, phonetic codes, check digits and masks."""

from __future__ import annotations

import unicodedata

from levada.sql.database import written
from levada.sql.expressions import Expr, Literal, literal
from levada.sql.forms import lambda_of, let, native
from levada.sql.functions.nested._containers import mapped
from levada.sql.functions.text._text import (
    characters,
    checked,
    has,
    if_present,
    integer,
    is_wholly,
    joined,
    only_text,
    replace_all,
    required_constant,
    text,
)
from levada.sql.registry import ArgumentError, function, with_defaults
from levada.sql.types import BIGINT, BOOLEAN, DOUBLE, INT, STRING, ArrayType

_POSITIONS = ArrayType(BIGINT)
_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_SOUNDEX_CODES = "01230127022455012623017202"
_MASKED_CATEGORIES = ("Lu", "Ll", "Nd")


@function("levenshtein", strict=True)
def levenshtein(left: Expr, right: Expr, threshold: Expr | None = None) -> Expr:
    distance = native("CAST(levenshtein($0, $1) AS INTEGER)", INT, text(left), text(right))
    if threshold is None:
        return distance
    if isinstance(limit := written(threshold), Literal) and limit.value is None:
        return literal(None, INT)
    # A null from a column is a threshold that no distance meets.
    return native("CASE WHEN $0 <= $1 THEN $0 WHEN $0 IS NOT NULL THEN -1 END", INT, distance, integer(threshold))


@function("jaro_winkler_similarity")
def jaro_winkler_similarity(left: Expr, right: Expr) -> Expr:
    """DuckDB's own rounds half transpositions down, and rewards a common prefix only above a threshold."""
    left, right = text(left), text(right)
    reach = native("greatest(greatest(length($0), length($1)) // 2 - 1, 0)", BIGINT, left, right)

    def with_next_match(taken: Expr, at: Expr) -> Expr:
        template = "$0[$1] = $2[$3] AND NOT list_contains($4, $3)"
        free = lambda_of(lambda other: native(template, BOOLEAN, left, at, right, other, taken), BIGINT)
        template = "list_concat($0, list_filter(generate_series(greatest($1 - $2, 1), $1 + $2), $3)[:1])"
        return native(template, _POSITIONS, taken, at, reach, free)

    def jaro(matches: Expr) -> Expr:
        moved = lambda_of(
            lambda at, rank: native("$0[$1] <> $0[list_sort($2)[$3]]", BOOLEAN, right, at, matches, rank),
            BIGINT,
            BIGINT,
        )
        swaps = "len(list_filter($2, $3)) / 2"
        template = (
            "CASE WHEN len($2) = 0 THEN 0e0"
            f" ELSE (len($2) / length($0) + len($2) / length($1) + (len($2) - {swaps}) / len($2)) / 3 END"
        )
        return native(template, DOUBLE, left, right, matches, moved)

    step = lambda_of(with_next_match, _POSITIONS, BIGINT)
    matches = native("list_reduce(generate_series(1, length($0)), $1, CAST([] AS BIGINT[]))", _POSITIONS, left, step)
    shared = " + ".join(f"CAST(left($0, {size}) = left($1, {size}) AS INTEGER)" for size in range(1, 5))
    template = f"CASE WHEN $0 = $1 THEN 1e0 ELSE $2 + ({shared}) * 1e-1 * (1 - $2) END"
    return native(template, DOUBLE, left, right, let(matches, jaro))


@function("soundex")
def soundex(value: Expr) -> Expr:
    value = only_text(value)
    # What is no letter separates as a vowel does (code 0); H and W (code 7) do not.
    codes = native(
        "translate(upper($0), $1, $2)", STRING, replace_all(value, "[^A-Za-z]", "A"), _ALPHABET, _SOUNDEX_CODES
    )
    sounded = native("left($0, 1) || replace(substring($0, 2), '7', '')", STRING, codes)
    distinct = replace_all(sounded, "(1)+|(2)+|(3)+|(4)+|(5)+|(6)+", r"\1\2\3\4\5\6")
    code = native("upper(left($0, 1)) || rpad(replace(substring($1, 2), '0', ''), 3, '0')", STRING, value, distinct)
    return checked(value, has(value, "^[A-Za-z]"), code, value)


@function("luhn_check")
def luhn_check(value: Expr) -> Expr:
    def weighted(character: Expr, place: Expr) -> Expr:
        # The digits of a script start at a code that ends in hexadecimal 0, or in 6 for those of India and for Limbu.
        starts_at_six = "$0 BETWEEN 2406 AND 3567 OR $0 BETWEEN 6470 AND 6479"
        digit = native(
            f"$0 % 16 - CASE WHEN {starts_at_six} THEN 6 ELSE 0 END", INT, native("unicode($0)", INT, character)
        )
        return native("CASE WHEN $1 % 2 = 1 THEN $0 ELSE $0 * 2 % 10 + $0 // 5 END", INT, digit, place)

    value = text(value)
    total = native(
        "list_sum(list_transform(list_reverse($0), $1)) % 10 = 0",
        BOOLEAN,
        characters(value),
        lambda_of(weighted, STRING, BIGINT),
    )
    return checked(value, is_wholly(value, r"[^\P{Nd}\x{10000}-\x{10FFFF}]+"), total, literal(False))


@function("mask", label=with_defaults("X", "x", "n", "NULL", after=1))
def mask(
    value: Expr,
    upper: Expr | None = None,
    lower: Expr | None = None,
    digit: Expr | None = None,
    other: Expr | None = None,
) -> Expr:
    given = (upper or literal("X"), lower or literal("x"), digit or literal("n"), other or literal(None))
    marks = [required_constant(only_text(each), "a masking character") for each in given]
    if any(each is not None and len(each) != 1 for each in marks):
        raise ArgumentError("each mask must be one character")
    classes = [rf"\p{{{name}}}" for name in _MASKED_CATEGORIES]
    steps = [(members, mark) for members, mark in zip([*classes, f"[^{''.join(classes)}]"], marks, strict=True) if mark]
    value = only_text(value)
    if any(_category(mark) > at and marks[_category(mark)] for at, mark in enumerate(marks) if mark):
        # One class at a time would mask a mask.
        arms = " ".join(f"WHEN regexp_matches($0, ${2 * at + 1}) THEN ${2 * at + 2}" for at in range(len(steps)))
        operands = [each for step in steps for each in step]
        masked = mapped(characters(value), lambda it: native(f"CASE {arms} ELSE $0 END", STRING, it, *operands))
        return if_present(value, lambda _: joined(masked))
    for members, mark in steps:
        value = replace_all(value, members, mark.replace("\\", "\\\\"))
    return value


def _category(character: str) -> int:
    name = unicodedata.category(character)
    return _MASKED_CATEGORIES.index(name) if name in _MASKED_CATEGORIES else len(_MASKED_CATEGORIES)
