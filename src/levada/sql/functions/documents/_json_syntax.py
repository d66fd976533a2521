"""Bridges Spark's JSON parser, Jackson, and DuckDB's, which accept different texts and print them differently."""

from __future__ import annotations

from collections.abc import Callable

from levada.sql.expressions import Expr, literal
from levada.sql.forms import lambda_of, let, native, when
from levada.sql.functions.documents._json_text import float_text
from levada.sql.functions.nested._containers import mapped
from levada.sql.functions.text._text import STRINGS, find_all, has, joined, replace_all
from levada.sql.types import BIGINT, BOOLEAN, DOUBLE, STRING

LONG_NUMBER_MARK = "\ufdd0"
"""Starts a string that stands for a number with more digits than a double keeps. Unicode never assigns it."""

STRING_TOKEN = r'"(?:[^"\\]|\\.)*"'
_TOKEN = rf"""(?s){STRING_TOKEN}|'(?:[^'\\]|\\.)*'|[^ \t\r\n"'\[\]{{}},:]+|[^ \t\r\n]"""
_PLAIN_TOKEN = r"[\[\]{},:]|true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?"
_NOT_FINITE = r"(?i:nan|inf(?:inity)?)\s*(?:[,}\]]|$)"
_UNFINISHED_NUMBER = r"""^\s*-?\d\S*[,:"'\[\]{}]"""
_LONG_NUMBER = r"[\d.]{17}"
_SURROGATE_PAIR = r"\\u([dD][89abAB]\w\w)\\u([dD][c-fC-F]\w\w)"
_BEYOND_16_BITS = r"\x{10000}-\x{10FFFF}"


def starts_with(text: Expr, prefix: str) -> Expr:
    return native("starts_with($0, $1)", BOOLEAN, text, prefix)


def document(text: Expr, *, for_schema: bool = False, mark_long_numbers: bool = False) -> Expr:
    """The value that Jackson reads from `text`, as JSON that DuckDB accepts, or null if there is none.

    When it parses for a schema, Spark accepts NaN and Infinity but no raw control characters in strings.
    """
    odd = f"-?(?:{_NOT_FINITE}{f'|{_LONG_NUMBER}' * mark_long_numbers})"
    # DuckDB also accepts a last comma. RE2 leaps to a pattern's first character, so these are quicker apart.
    doubts = [has(text, each) for each in (rf",\s*(?:[}}\]]|{odd})", rf":\s*{odd}", rf"\[\s*{odd}", rf"^\s*{odd}")]

    def rewritten(tokens: Expr) -> Expr:
        def token(each: Expr, at: Expr) -> Expr:
            is_last_comma = native("$0 = ',' AND $1[$2 + 1] IN (']', '}')", BOOLEAN, each, tokens, at)
            other = when(is_last_comma, literal("!"), _bare_token(each, for_schema, mark_long_numbers))
            return when(has(each, "(?s)^[\"']."), _string_token(each, for_schema), other)

        return joined(mapped(_first_value(tokens), token, numbered=True), " ")

    template = "CASE WHEN json_valid($0) AND NOT $1 THEN $0 END"
    repaired = native(template, STRING, let(find_all(text, _TOKEN), rewritten), has(text, _UNFINISHED_NUMBER))
    return when(native("json_valid($0) AND NOT ($1 OR $2 OR $3 OR $4)", BOOLEAN, text, *doubts), text, repaired)


def _first_value(tokens: Expr) -> Expr:
    """Jackson never looks at what follows."""
    steps = mapped(tokens, lambda each: native("($0 IN ('[', '{'))::BIGINT - ($0 IN (']', '}'))::BIGINT", BIGINT, each))
    # The running depth, until the value ends; from then on, minus the position at which it did.
    advance = "CASE WHEN $0 < 0 THEN $0 WHEN $0 + $1 > 0 THEN $0 + $1 ELSE -$2 END"
    step = lambda_of(lambda *values: native(advance, BIGINT, *values), BIGINT, BIGINT, BIGINT)
    return native("$0[:greatest(-list_reduce($1, $2, 0::BIGINT), 0)]", STRINGS, tokens, steps, step)


def _bare_token(token: Expr, for_schema: bool, mark_long_numbers: bool) -> Expr:
    other: Expr = literal("!")
    if for_schema:
        infinity = native("if($0[1] = '-', '-', '') || 'Infinity'", STRING, token)
        other = when(has(token, r"^([+-]INF|[+-]?Infinity)$"), infinity, other)
        other = when(has(token, "^NaN$"), token, other)
    kept = token
    if mark_long_numbers:
        kept = when(
            has(token, _LONG_NUMBER), native("'\"' || $1 || $0 || '\"'", STRING, token, LONG_NUMBER_MARK), token
        )
    return when(has(token, f"^({_PLAIN_TOKEN})$"), kept, other)


def _string_token(token: Expr, for_schema: bool) -> Expr:
    inside: Expr = native("$0[2:-2]", STRING, token)
    for old, new in (("\\\\", "\\u005C"), ("\\'", "'"), ('\\"', '"'), ('"', '\\"')):
        inside = native("replace($0, $1, $2)", STRING, inside, old, new)
    # Half a surrogate pair becomes a question mark. Whole pairs hide behind a control character meanwhile.
    for old, new in ((_SURROGATE_PAIR, "\x01\\1\x01\\2"), (r"\\u[dD][89a-fA-F]\w\w", "?"), (r"\x01", r"\\u")):
        inside = replace_all(inside, old, new)
    quoted = native("'\"' || $0 || '\"'", STRING, inside)
    if for_schema:
        return when(has(token, r"[\x00-\x1f]"), literal("!"), quoted)
    escape = lambda_of(lambda each: native(r"if($0 < ' ', printf('\u%04x', ord($0)), $0)", STRING, each), STRING)
    return native(
        "concat_ws('', list_transform($0, $1))", STRING, find_all(quoted, r"[\x00-\x1f]|[^\x00-\x1f]+"), escape
    )


def is_not_null(json: Expr) -> Expr:
    return native("$0 <> 'null'", BOOLEAN, json)


def member_names(value: Expr) -> Expr:
    """Those of an object, repeats included."""
    return native("json_keys($0)", STRINGS, value)


def member_values(value: Expr) -> Expr:
    return extracted(value, literal("$.*"), many=True)


def extracted(value: Expr, path: Expr, *, many: bool = False) -> Expr:
    result = STRINGS if many else STRING
    return native(f"CAST(json_extract($0, $1) AS {result.storage})", result, value, path)


def unquoted(string: Expr) -> Expr:
    return native(r"CASE WHEN contains($0, '\') THEN json_extract_string($0, '$$') ELSE $0[2:-2] END", STRING, string)


def _rewritten_parts(text: Expr, doubtful: str, piece: str, change: Callable[[Expr], Expr]) -> Expr:
    return let(
        text, lambda whole: when(has(whole, doubtful), joined(mapped(find_all(whole, piece), change), ""), whole)
    )


def as_jackson_prints(value: Expr) -> Expr:
    """JSON printed by DuckDB, with Java's spelling of doubles and with surrogate pairs escaped."""

    def escaped(piece: Expr) -> Expr:
        pair = native(r"printf('\u%X\u%X', 55232 + (ord($0) >> 10), 56320 + (ord($0) & 1023))", STRING, piece)
        return when(has(piece, f"^[{_BEYOND_16_BITS}]"), pair, piece)

    def number(piece: Expr) -> Expr:
        is_float = has(piece, r"^-?(\d+[.eE]|NaN|Infinity)")
        return when(is_float, let(native("CAST($0 AS DOUBLE)", DOUBLE, piece), float_text), piece)

    doubtful_number = r"\d{8}\.|0\.000|\d[eE]|NaN|Infinity"
    value = _rewritten_parts(value, doubtful_number, rf'{STRING_TOKEN}|[\w.+-]+|[^"\w-]+', number)
    return _rewritten_parts(value, f"[{_BEYOND_16_BITS}]", f"[{_BEYOND_16_BITS}]|[^{_BEYOND_16_BITS}]+", escaped)


def as_text(value: Expr) -> Expr:
    """The content of a JSON string, and any other value as JSON."""
    return when(starts_with(value, '"'), unquoted(value), as_jackson_prints(value))
