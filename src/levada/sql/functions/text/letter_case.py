"""Upper, lower and title case by the full Unicode rules. DuckDB maps one character to one, whatever its context."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from levada.sql.expressions import Expr
from levada.sql.forms import let, native, when
from levada.sql.functions.nested._containers import mapped, struct_of
from levada.sql.functions.text._text import (
    STRINGS,
    beyond_ascii,
    characters,
    has,
    if_present,
    joined,
    replace_all,
    text,
)
from levada.sql.registry import function
from levada.sql.types import BOOLEAN, STRING

# Runs of (first capital, first small letter, count) that are newer than DuckDB's Unicode tables.
_RECENT = (
    (0x1C89, 0x1C8A, 1),
    (0xA7CB, 0x264, 1),
    (0xA7DC, 0x19B, 1),
    *((capital, capital + 1, 1) for capital in (0xA7CC, 0xA7CE, 0xA7D2, 0xA7D4, 0xA7DA)),
    (0x10D50, 0x10D70, 22),
    (0x16EA0, 0x16EBB, 25),
)
_CAPITALS, _SMALL = ("".join(chr(run[side] + at) for run in _RECENT for at in range(run[2])) for side in (0, 1))

# Class bodies that cover the letters with special mappings, and some of their neighbours.
_RECENT_BLOCKS = r"\x{19B}\x{264}\x{1C89}\x{1C8A}\x{A7CB}-\x{A7DC}\x{10D50}-\x{10D85}\x{16EA0}-\x{16ED3}"
_EXPANDING = r"ŉǰ\x{390}\x{3B0}\x{587}\x{1E96}-\x{1E9A}\x{1F50}-\x{1FFC}\x{FB00}-\x{FB17}"
_TITLE_FORMS = r"ßǄ-ǌǱ-ǳ\x{10D0}-\x{10FF}"
_CASED = (
    r"[\p{Lu}\p{Ll}\p{Lt}ªº\x{2160}-\x{217F}\x{24B6}-\x{24E9}\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}]"
)
_IGNORED = r"[\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}'.:·‘’\x{387}\x{55F}\x{5F4}\x{2024}\x{2027}\x{FE13}\x{FE52}\x{FE55}＇．：]+"


@cache
def _exceptions(convert: Callable[[str], str]) -> str:
    """For each letter that DuckDB's `upper` converts otherwise: a space, the letter, and what it becomes."""
    blocks = ((0xDF, 0x1F3), (0x390, 0x3B0), (0x587, 0x587), (0x10D0, 0x10FF), (0x1E96, 0x1FFC), (0xFB00, 0xFB17))
    letters = (chr(code) for first, last in blocks for code in range(first, last + 1))
    return "".join(f" {each}{convert(each)}" for each in letters if each.upper()[1:] or convert(each) != each.upper())


def _capital(letter: Expr, convert: Callable[[str], str]) -> Expr:
    template = "coalesce(nullif(split_part(split_part($1, ' ' || $0, 2), ' ', 1), ''), upper(translate($0, $2, $3)))"
    return native(template, STRING, letter, _exceptions(convert), _SMALL, _CAPITALS)


def _uses(value: Expr, letters: str) -> Expr:
    return native("$0 AND $1", BOOLEAN, beyond_ascii(value), has(value, f"[{letters}{_RECENT_BLOCKS}]"))


@function("upper", "ucase")
def upper(value: Expr) -> Expr:
    value = text(value)
    exact = joined(mapped(characters(value), lambda letter: _capital(letter, str.upper)))
    template = "CASE WHEN strlen($0) = length($0) THEN upper($0) WHEN $1 THEN $2 ELSE upper(replace($0, 'ß', 'SS')) END"
    return native(template, STRING, value, has(value, f"[{_EXPANDING}{_RECENT_BLOCKS}]"), exact)


@function("lower", "lcase")
def lower(value: Expr) -> Expr:
    value = text(value)
    return when(_uses(value, "İΣ"), _full_lower(value), native("lower($0)", STRING, value))


def _full_lower(value: Expr) -> Expr:
    template = "lower(translate(replace($0, 'İ', $1), $2, $3))"
    return native(template, STRING, _with_small_sigmas(value), "i\u0307", _CAPITALS, _SMALL)


def _with_small_sigmas(value: Expr) -> Expr:
    """A sigma is final after a letter and before none. The classes are slow to compile, so each is named once."""

    def shaped(piece: Expr) -> Expr:
        return struct_of([("text", piece), ("shape", replace_all(replace_all(piece, _IGNORED, ""), _CASED, "A"))])

    def rejoined(pieces: Expr) -> Expr:
        # A piece with nothing in its shape lets the sigmas on its two sides meet.
        template = (
            "$0.text || CASE WHEN $1 = len($2) THEN '' WHEN (suffix($0.shape, 'A') OR $0.shape = '' AND $1 > 1)"
            " AND NOT (prefix($3, 'A') OR $3 = '' AND $1 + 1 < len($2)) THEN 'ς' ELSE 'σ' END"
        ).replace("$3", "$2[$1 + 1].shape")
        return joined(mapped(pieces, lambda each, at: native(template, STRING, each, at, pieces), numbered=True))

    return let(mapped(native("string_split($0, 'Σ')", STRINGS, value), shaped), rejoined)


@function("initcap")
def initcap(value: Expr) -> Expr:
    def each_word(sentence: Expr, change: Callable[[Expr], Expr]) -> Expr:
        return joined(mapped(native("string_split($0, ' ')", STRINGS, sentence), change), " ")

    def exact(word: Expr) -> Expr:
        first = let(native("left($0, 1)", STRING, word), lambda letter: _capital(letter, str.title))
        template = "CASE WHEN $0 = '' THEN '' ELSE $1 || substring($2, CASE WHEN prefix($0, 'İ') THEN 3 ELSE 2 END) END"
        return native(template, STRING, word, first, _full_lower(word))

    def simple(word: Expr) -> Expr:
        return native("upper(left($0, 1)) || lower(substring($0, 2))", STRING, word)

    special = f"İΣ{_EXPANDING}{_TITLE_FORMS}"
    return if_present(text(value), lambda it: when(_uses(it, special), each_word(it, exact), each_word(it, simple)))
