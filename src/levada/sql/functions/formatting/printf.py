"""`format_string`, which follows Java's Formatter."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from levada.errors import UnsupportedError
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.database import constant
from levada.sql.expressions import Expr, literal
from levada.sql.forms import fail, let, native, references, when
from levada.sql.functions.formatting._digit_text import grouped, is_negative, to_places, unsigned_digits
from levada.sql.functions.numbers._integers import unsigned
from levada.sql.functions.regex._sets import ASTRAL
from levada.sql.functions.text._text import beyond_ascii, replace_all, text
from levada.sql.registry import ArgumentError, call, function
from levada.sql.settings import settings, using
from levada.sql.types import BIGINT, BOOLEAN, DOUBLE, INT, STRING, DataType

_PIECE = r"(?s)%(?:([0-9]{1,9})\$)?([-#+ 0,(<]*)([0-9]{1,9})?(?:\.([0-9]{1,9}))?(.?)|[^%]+"
_ALLOWED_FLAGS = {
    "s": "-",
    "b": "-",
    "c": "-",
    "d": "-+ 0,(",
    "o": "-#0",
    "x": "-#0",
    "f": "-#+ 0,(",
    "e": "-#+ 0(",
    "%": "-",
    "n": "",
}


class _Specifier(NamedTuple):
    letter: str
    flags: str
    width: int
    precision: int | None


@function("format_string", "printf")
def format_string(form: Expr, *values: Expr) -> Expr:
    if (pattern := constant(text(form), "the format of format_string")) is None:
        return literal(None, STRING)
    pieces: list[Expr] = [literal("")]
    following, position = 0, -1
    for piece in re.finditer(_PIECE, pattern):
        if piece[5] is None:
            pieces.append(literal(piece[0]))
            continue
        specifier = _specifier(piece)
        if specifier.letter in "%n":
            pieces.append(_justified(literal("%" if specifier.letter == "%" else "\n"), specifier))
            continue
        if "<" not in piece[2]:
            position, following = (int(piece[1]) - 1, following) if piece[1] else (following, following + 1)
        pieces.append(_formatted(_argument(values, position, piece[0]), specifier))
    return native(f"concat({references(len(pieces))})", STRING, *pieces)


def _argument(values: Sequence[Expr], position: int, written: str) -> Expr:
    """Java sees a date or time as the number that Spark stores."""
    if not 0 <= position < len(values):
        raise ArgumentError(f"there is no value for {written}")
    value = values[position]
    if value.type == types.DATE:
        return native("CAST($0 - DATE '1970-01-01' AS INTEGER)", INT, value)
    if value.type.is_datetime:
        return native("epoch_us($0)", BIGINT, value)
    if not (value.type.is_numeric or value.type in (STRING, BOOLEAN, types.NULL)):
        raise UnsupportedError(f"format_string on the embedded engine does not take {value.type}")
    return value


def _specifier(piece: re.Match[str]) -> _Specifier:
    letter, flags, width, precision = piece[5], piece[2].replace("<", ""), piece[3], piece[4]
    if letter and letter in "gGaAhHtT":
        raise UnsupportedError(f"format_string on the embedded engine has no %{letter}")
    kind = letter.lower() if letter in "SBCXE" else letter
    if (
        kind not in _ALLOWED_FLAGS
        or not set(flags) <= set(_ALLOWED_FLAGS[kind])
        or len(set(flags)) < len(flags)
        or any(set(pair) <= set(flags) for pair in ("-0", "+ "))
        or (set(flags) & set("-0") and not width)
        or (precision and kind not in "sbfe")
        or (width and kind == "n")
    ):
        raise ArgumentError(f'"{piece[0]}" is not a valid format')
    return _Specifier(letter, flags, int(width or 0), int(precision) if precision else None)


def _formatted(value: Expr, specifier: _Specifier) -> Expr:
    kind = specifier.letter.lower()
    shown: Expr
    absent = "false" if kind == "b" else "null"
    if not _accepts(kind, value.type):
        shown = fail(f"%{specifier.letter} cannot format the {value.type} ", cast(value, STRING))
    elif kind in "sb":
        shown = _cut(_as_text(value) if kind == "s" or value.type == BOOLEAN else literal("true"), specifier.precision)
    elif kind == "c":
        template = (
            "CASE WHEN $0 BETWEEN 55296 AND 57343 THEN '?' WHEN $0 BETWEEN 0 AND 1114111 THEN chr($0) ELSE $1 END"
        )
        shown = native(template, STRING, value, fail("there is no character with the code ", value))
    else:
        shown = _floating(cast(value, DOUBLE), specifier) if kind in "fe" else _integer(value, specifier)
    shown = native("CASE WHEN $0 IS NULL THEN $1 ELSE $2 END", STRING, value, absent[: specifier.precision], shown)
    return _justified(call("upper", shown) if specifier.letter.isupper() else shown, specifier)


def _accepts(kind: str, given: DataType) -> bool:
    if kind in "sb":
        return True
    return given.is_floating if kind in "fe" else given.is_integral and (kind, given) != ("c", BIGINT)


def _as_text(value: Expr) -> Expr:
    # A small decimal has an exponent, as in a cast with ANSI mode off.
    with using(structs.replace(settings(), ansi=False, trying=False)):
        return cast(value, STRING)


def _units(value: Expr) -> Expr:
    """Java measures text in UTF-16 units, of which an emoji has two."""
    return when(beyond_ascii(value), replace_all(value, ASTRAL.spelling(), r"?\0"), value)


def _cut(value: Expr, precision: int | None) -> Expr:
    if precision is None:
        return value
    kept = let(value, lambda it: native("left($0, $1)", STRING, _units(it), precision))
    return replace_all(kept, rf"\?({ASTRAL.spelling()})", r"\1")


def _justified(value: Expr, specifier: _Specifier) -> Expr:
    if not specifier.width:
        return value
    template = "$0 || repeat(' ', $2 - length($1))" if "-" in specifier.flags else "repeat(' ', $2 - length($1)) || $0"
    return let(value, lambda it: native(template, STRING, it, _units(it), specifier.width))


def _zero_filled(before: Expr, digits: Expr, after: Expr, specifier: _Specifier) -> Expr:
    if "0" not in specifier.flags:
        return native("$0 || $1 || $2", STRING, before, digits, after)
    template = "$0 || repeat('0', $3 - strlen($0) - strlen($1) - strlen($2)) || $1 || $2"
    return native(template, STRING, before, digits, after, specifier.width)


def _signed(number: Expr, digits: Expr, specifier: _Specifier) -> Expr:
    flags, negative = specifier.flags, is_negative(number)
    before = when(
        negative, literal("(" if "(" in flags else "-"), literal("+" if "+" in flags else " " * (" " in flags))
    )
    after = when(negative, literal(")"), literal("")) if "(" in flags else literal("")
    return _zero_filled(before, digits, after, specifier)


def _integer(value: Expr, specifier: _Specifier) -> Expr:
    if specifier.letter != "d":
        octal = specifier.letter == "o"
        bits = unsigned(value, value.type)
        digits: Expr = native(f"printf('%{'o' if octal else 'x'}', CAST($0 AS UBIGINT))", STRING, bits)
        radix = ("0" if octal else "0x") if "#" in specifier.flags else ""
        return _zero_filled(literal(radix), digits, literal(""), specifier)
    if specifier.flags in ("", "0", "-"):
        return native("printf($1, $0)", STRING, value, f"%{specifier.flags}{specifier.width or ''}d")
    digits = unsigned_digits(value)
    return _signed(value, grouped(digits) if "," in specifier.flags else digits, specifier)


def _floating(value: Expr, specifier: _Specifier) -> Expr:
    places = 6 if specifier.precision is None else specifier.precision
    point = "." if "#" in specifier.flags and not places else ""

    def shown(number: Expr) -> Expr:
        if specifier.letter == "f":
            digits: Expr = native("$0 || $1", STRING, _half_up(number, places), point)
        else:
            digits = let(unsigned_digits(number), lambda it: _scientific(it, places, point))
        finite = _signed(number, grouped(digits) if "," in specifier.flags else digits, specifier)
        infinite = _signed(number, literal("Infinity"), specifier._replace(width=0))
        return native(
            "CASE WHEN isfinite($0) THEN $1 WHEN isnan($0) THEN 'NaN' ELSE $2 END", STRING, number, finite, infinite
        )

    return let(value, shown)


def _half_up(number: Expr, places: int) -> Expr:
    """Java rounds the digits that it would print, where C rounds the exact value. They differ only next to a tie."""
    exact = to_places(unsigned_digits(number), places)
    if places > 12:
        return exact
    scaled = native(f"abs($0) * 1e{places}", DOUBLE, number)
    template = (
        f"CASE WHEN $1 < 1e12 AND abs($1 - floor($1) - 0.5) > 0.001 THEN printf('%.{places}f', abs($0)) ELSE $2 END"
    )
    return native(template, STRING, number, scaled, exact)


def _scientific(digits: Expr, places: int, point: str) -> Expr:
    significant = native("ltrim(replace($0, '.', ''), '0')", STRING, digits)
    mantissa = to_places(native("rpad(left($0, 1), 1, '0') || '.' || rtrim($0[2:], '0')", STRING, significant), places)
    template = "CASE WHEN $1 = '' THEN 0 ELSE strlen($1) - strlen(split_part($0, '.', 2)) - 1 END"
    exponent = native(template, BIGINT, digits, significant)
    template = (
        "CASE WHEN prefix($0, '10') THEN '1' || $0[3:] ELSE $0 END || $2"
        " || printf('e%+03d', $1 + CAST(prefix($0, '10') AS INTEGER))"
    )
    return native(template, STRING, mantissa, exponent, point)
