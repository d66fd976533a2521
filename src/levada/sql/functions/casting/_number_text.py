"""Numbers and booleans read from text and spelt as text, by Java's rules."""

from __future__ import annotations

from decimal import Decimal

from levada.sql import types
from levada.sql.expressions import Expr, Literal
from levada.sql.forms import fail, let, native, stored_as
from levada.sql.settings import settings
from levada.sql.types import BOOLEAN, DOUBLE, FLOAT, STRING, DataType, DecimalType

_BLANKS = r"[\x00-\x20]*"
_BLANKS_AND_DELETE = r"[\x00-\x20\x7f]*"
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_HEXADECIMAL = r"[+-]?0[xX][[:xdigit:].]+[pP][+-]?\d+[dDfF]?"
_SPECIAL = "[+-]?NaN|(?i:nan|[+-]?inf(?:inity)?)"
TRUE_WORDS, FALSE_WORDS = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")


def read_text(text: Expr, target: DataType) -> Expr:
    """The number or boolean that `text` spells, or null. DuckDB's reader takes more spellings than Spark's."""
    if target == BOOLEAN:
        return _read_boolean(text)
    read = _read_integer if target.is_integral else _read_floating if target.is_floating else _read_decimal
    return let(native(f"TRY_CAST($0 AS {target.storage})", target, text), lambda guess: read(text, guess))


def _captured(pattern: str, blanks: str = _BLANKS) -> str:
    return f"regexp_extract($0, '^{blanks}{pattern}{blanks}$$', 1)"


def _read_boolean(text: Expr) -> Expr:
    def read(word: Expr) -> Expr:
        # DuckDB would make a join of an IN this long.
        return native(f"list_position({[*TRUE_WORDS, *FALSE_WORDS]}, $0) <= {len(TRUE_WORDS)}", BOOLEAN, word)

    trimmed = native(f"lower({_captured('([[:alnum:]]+)', _BLANKS_AND_DELETE)})", STRING, text)
    return native("coalesce($0, $1)", BOOLEAN, read(text), read(trimmed))


def _read_integer(text: Expr, guess: Expr) -> Expr:
    digits = _captured(r"([+-]?\d+)", _BLANKS_AND_DELETE)
    if settings().mode == "legacy":
        # A fraction is dropped, and need have no digit on either side of its point.
        digits = _captured(r"([+-]?(?:\d+\.?|\.))\d*", _BLANKS_AND_DELETE)
        digits = rf"regexp_replace({digits}, '(\d?)\.', '\1.0')"
    template = f"CASE WHEN CAST($1 AS VARCHAR) = $0 THEN $1 ELSE TRY_CAST({digits} AS {guess.type.storage}) END"
    return native(template, guess.type, text, guess)


def _read_floating(text: Expr, guess: Expr) -> Expr:
    spelling = f"nullif({_captured(f'({_NUMBER})[dDfF]?')}, ''), {_captured(f'({_SPECIAL})')}"
    template = (
        "CASE WHEN isfinite($1) AND NOT contains($0, '_') AND NOT contains($0, '+') THEN $1"
        f" WHEN regexp_full_match($0, '{_BLANKS}{_HEXADECIMAL}{_BLANKS}') THEN $2"
        f" ELSE TRY_CAST(coalesce({spelling}) AS {guess.type.storage}) END"
    )
    return native(template, guess.type, text, guess, _beyond_the_engine(text))


def _read_decimal(text: Expr, guess: Expr) -> Expr:
    template = (
        "CASE WHEN $1 IS NOT NULL AND NOT contains($0, '_') AND NOT contains($0, 'e') AND NOT contains($0, 'E') THEN $1"
        rf" WHEN regexp_full_match($0, '{_BLANKS}[+-]?[\d.]*[^\P{{Nd}}\d][\p{{Nd}}.]*{_BLANKS}') THEN $2"
        " ELSE $3 END"
    )
    number = native(_captured(f"({_NUMBER})"), STRING, text)
    return native(template, guess.type, text, guess, _beyond_the_engine(text), scientific_as(number, guess.type))


def scientific_as(number: Expr, target: DataType) -> Expr:
    """A well-formed number as a decimal, or null.

    DuckDB fits the digits to the type before it applies an exponent, so the point is moved in the text first.
    """

    def moved(text: Expr) -> Expr:
        digits = native(r"coalesce(nullif(regexp_replace($0, '^[-+0.]+|[eE].*|\.', '', 'g'), ''), '0')", STRING, text)
        exponent = "TRY_CAST(regexp_extract($0, '[eE](.*)', 1) AS INTEGER)"
        shift = native(rf"{exponent} - length(regexp_extract($0, '\.(\d*)', 1))", types.BIGINT, text)
        plain = (
            f"CASE WHEN $0 = '0' AND $1 IS NOT NULL THEN '0' WHEN length($0) + $1 > {types.MAX_PRECISION} THEN NULL"
            f" WHEN length($0) + $1 < -{types.MAX_PRECISION} THEN '0'"
            " WHEN $1 >= 0 THEN $0 || repeat('0', $1)"
            " WHEN length($0) + $1 > 0 THEN left($0, $1) || '.' || right($0, -$1)"
            " ELSE '0.' || repeat('0', -$1 - length($0)) || $0 END"
        )
        signed = "CASE WHEN contains(lower($0), 'e') THEN if(starts_with($0, '-'), '-', '') || $1 ELSE $0 END"
        return native(signed, STRING, text, native(plain, STRING, digits, shift))

    return native(f"TRY_CAST($0 AS {target.storage})", target, let(number, moved))


def _beyond_the_engine(text: Expr) -> Expr:
    return fail("only Spark can read this spelling of a number: ", text)


def spell(value: Expr) -> Expr:
    """A number or boolean as text."""
    if value.type.is_floating:
        return _spell_floating(value)
    return _spell_decimal(value, value.type) if isinstance(value.type, DecimalType) else stored_as(value, STRING)


def plain_decimal(value: Expr) -> Expr:
    """A decimal as text with no exponent."""
    text = stored_as(value, STRING)
    has_no_whole_digit = isinstance(value.type, DecimalType) and value.type.precision == value.type.scale
    return native("replace($0, '.', '0.')", STRING, text) if has_no_whole_digit else text


def _spell_decimal(value: Expr, source: DecimalType) -> Expr:
    if settings().mode != "legacy" or source.scale <= 6:
        return plain_decimal(value)
    digits = native("if($0 = 0, '0', ltrim(CAST($0 AS VARCHAR), '-0.'))", STRING, value)
    scientific = native(
        f"rtrim($0[1] || '.' || $0[2:], '.') || 'E' || (length($0) - {source.scale + 1})", STRING, digits
    )
    template = "CASE WHEN abs($0) >= $3 THEN $1 ELSE if($0 < 0, '-', '') || $2 END"
    return native(template, STRING, value, plain_decimal(value), scientific, Literal(source, Decimal("1e-6")))


def shortest_digits(value: Expr) -> Expr:
    """A finite float or double in DuckDB's notation, with the digits that Java 17 gives it.

    Those are the fewest that identify it, except that a large whole number keeps nearly all of its own.
    """
    bits = 24 if value.type == FLOAT else 53
    dropped = f"CAST(floor(greatest(length(bin(CAST(abs($0) AS BIGINT))) - {bits + 2}, 0) * 0.30103) AS INTEGER)"
    template = (
        f"CASE WHEN abs($0) >= {2**bits}e0 AND abs($0) < {2**63}e0"
        f" THEN round(CAST($0 AS HUGEINT), -{dropped}) || '.0' ELSE CAST($0 AS VARCHAR) END"
    )
    return native(template, STRING, value)


def _spell_floating(value: Expr) -> Expr:
    def scientific(text: Expr) -> Expr:
        digits = native("trim(replace(split_part($0, 'e', 1), '.', ''), '0')", STRING, text)
        # DuckDB writes an exponent below 1e-4, so a plain fraction here has three zeros.
        exponent = native(
            "coalesce(TRY_CAST(split_part($0, 'e', 2) AS INTEGER), if($0[1] = '0', -4, strpos($0, '.') - 2))",
            types.BIGINT,
            text,
        )
        return native("$0[1] || '.' || if(length($0) = 1, '0', $0[2:]) || 'E' || $1", STRING, digits, exponent)

    least = "4.9E-324" if value.type == DOUBLE else "1.4E-45"
    # The JSON writer gives a double the same digits in half the time.
    plain = "CAST(to_json($0) AS VARCHAR)" if value.type == DOUBLE else "CAST($0 AS VARCHAR)"
    template = (
        f"CASE WHEN abs($0) >= 1e-3 AND abs($0) < 1e7 OR $0 = 0 THEN {plain} WHEN isnan($0) THEN 'NaN'"
        f" ELSE if($0 < 0, '-', '') || CASE WHEN isinf($0) THEN 'Infinity'"
        f" WHEN abs($0) = CAST('{least}' AS {value.type.storage}) THEN '{least}' ELSE $1 END END"
    )
    return native(template, STRING, value, let(shortest_digits(native("abs($0)", value.type, value)), scientific))
