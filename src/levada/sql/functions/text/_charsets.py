"""Text to bytes and back, in the character sets that Spark allows."""

from __future__ import annotations

from functools import partial

from levada.sql.expressions import Expr
from levada.sql.forms import fail, let, native, when
from levada.sql.functions.nested._containers import mapped
from levada.sql.functions.text._text import (
    by_choice,
    characters,
    checked,
    find_all,
    from_hex,
    has,
    hex_number,
    hex_of,
    if_present,
    is_wholly,
    joined,
    replace_all,
)
from levada.sql.registry import call
from levada.sql.types import BIGINT, BINARY, STRING, DataType

# Patterns over hexadecimal digits.
_TAIL = "[89AB]."
_FIRST_TWO_OF_THREE = f"(?:E0[AB].|ED[89].|E[1-9ABCEF]{_TAIL})"
_FIRST_TWO_OF_FOUR = f"(?:F0[9AB].|F48.|F[1-3]{_TAIL})"
_UTF8 = f"[0-7].|(?:C[2-9A-F]|D.|{_FIRST_TWO_OF_THREE}|{_FIRST_TWO_OF_FOUR}{_TAIL}){_TAIL}"
_ONE_CHARACTER = {
    "us-ascii": "[0-7].",
    "iso-8859-1": "..",
    "utf-16": "D[89AB]..D[C-F]..|[^D]...|D[0-7]..",
    "utf-32": "0000(?:[^D]...|D[0-7]..)|00(?:0[^0]|10)....",
}
_CHARSETS = ("utf-8", "us-ascii", "iso-8859-1", "utf-16", "utf-16be", "utf-16le", "utf-32")


def encoded(value: Expr, charset: Expr) -> Expr:
    return _by_charset(value, charset, BINARY)


def decoded(value: Expr, charset: Expr) -> Expr:
    return _by_charset(value, charset, STRING)


def _by_charset(value: Expr, charset: Expr, result: DataType) -> Expr:
    forms = {name: partial(_encode if result == BINARY else _decode, value, name) for name in _CHARSETS}
    unknown = if_present(value, lambda _: fail(f"the character sets are {', '.join(_CHARSETS)}, not ", charset))
    return by_choice(call("lower", charset), forms, unknown, result)


def utf8_or_null(value: Expr) -> Expr:
    return let(value, lambda it: native("TRY(decode($0))", STRING, it))


def repaired_utf8(digits: Expr, surrogate_is_one_fault: bool = False) -> Expr:
    """Hexadecimal digits as text, with U+FFFD for each longest start of a character that goes no further."""
    broken = f"{_FIRST_TWO_OF_FOUR}(?:{_TAIL})?|{_FIRST_TWO_OF_THREE}|"
    if surrogate_is_one_fault:
        broken += f"ED[AB].(?:{_TAIL})?|"
    pieces = find_all(digits, f"(?:{_UTF8})+|{broken}..")
    return joined(mapped(pieces, lambda it: native("coalesce($0, '\ufffd')", STRING, utf8_or_null(from_hex(it)))))


def _swapped(digits: Expr, width: int) -> Expr:
    return replace_all(digits, "(..)" * width, "".join(f"\\{at}" for at in range(width, 0, -1)))


def _encode(value: Expr, charset: str) -> Expr:
    def digits(template: str) -> Expr:
        codes = mapped(characters(value), lambda it: native("CAST(unicode($0) AS BIGINT)", BIGINT, it))
        return joined(mapped(codes, lambda it: native(template, STRING, it)))

    if charset == "utf-8":
        return native("encode($0)", BINARY, value)
    if charset in ("us-ascii", "iso-8859-1"):
        fits = is_wholly(value, r"[\x00-\x7F]*" if charset == "us-ascii" else r"[\x00-\xFF]*")
        failure = fail(f"{charset} cannot hold the text ", value)
        return checked(value, fits, from_hex(digits("lpad(hex($0), 2, '0')")), failure)
    utf16 = (
        "CASE WHEN $0 < 65536 THEN lpad(hex($0), 4, '0') ELSE hex(55232 + ($0 >> 10)) || hex(56320 + ($0 & 1023)) END"
    )
    units = digits("lpad(hex($0), 8, '0')" if charset == "utf-32" else utf16)
    if charset == "utf-16":
        units = replace_all(units, "^.", r"FEFF\0")
    return if_present(value, lambda _: from_hex(_swapped(units, 2) if charset == "utf-16le" else units))


def _decode(value: Expr, charset: str) -> Expr:
    def character(code: Expr) -> Expr:
        pair = "CASE WHEN $0 > 1114111 THEN ((($0 >> 16) - 55232) << 10) + ($0 & 1023) ELSE $0 END"
        return native(f"chr(CAST({pair} AS INTEGER))", STRING, hex_number(code))

    def read(digits: Expr) -> Expr:
        unit = _ONE_CHARACTER.get(charset, _ONE_CHARACTER["utf-16"])
        return checked(
            value, is_wholly(digits, f"(?:{unit})*"), joined(mapped(find_all(digits, unit), character)), failure
        )

    digits = hex_of(value)
    failure = fail(f"these bytes are not {charset} text: ", digits)
    if charset == "utf-8":
        return native("coalesce($0, $1)", STRING, utf8_or_null(value), if_present(value, lambda _: failure))
    if charset == "utf-16le":
        digits = _swapped(digits, 2)
    elif charset in ("utf-16", "utf-32"):
        zeros = "0000" if charset == "utf-32" else ""
        big_endian = when(has(digits, f"^FFFE{zeros}"), _swapped(digits, 4 if zeros else 2), digits)
        digits = replace_all(big_endian, f"^{zeros}FEFF", "")
    return let(digits, read)
