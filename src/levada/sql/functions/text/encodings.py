"""Character sets, base64 and base32, and the validity of UTF-8."""

from __future__ import annotations

from levada.sql.binding.coercion import expect
from levada.sql.expressions import NULL, Expr, literal
from levada.sql.forms import fail, let, native, when
from levada.sql.functions.nested._containers import mapped
from levada.sql.functions.regex._sets import JAVA_WHITESPACE
from levada.sql.functions.text._charsets import decoded, encoded, repaired_utf8, utf8_or_null
from levada.sql.functions.text._text import (
    by_choice,
    byte_codes,
    characters,
    checked,
    find_all,
    from_hex,
    hex_number,
    hex_of,
    if_present,
    is_wholly,
    joined,
    replace_all,
    required_constant,
    text,
    text_or_bytes,
)
from levada.sql.registry import ArgumentError, call, function
from levada.sql.types import BINARY, BOOLEAN, STRING

_BASE64_DIGITS = "A-Za-z0-9+/"
_BASE32_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"


@function("encode")
def encode(value: Expr, charset: Expr) -> Expr:
    return encoded(text(value), text(charset))


@function("decode")
def decode(value: Expr, second: Expr, *rest: Expr) -> Expr:
    """Bytes and their character set; or a value, pairs of what it may equal and the result, and an optional default."""
    if not rest:
        return decoded(expect(value, BINARY), text(second))
    options = [second, *rest]
    for at in range(0, len(options) - 1, 2):
        options[at] = call("<=>", value, options[at])
    return call("case", *options, *([literal(None, STRING)] if len(options) % 2 == 0 else []))


@function("base64")
def base64(value: Expr) -> Expr:
    def in_lines(digits: Expr) -> Expr:
        lines = joined(find_all(digits, ".{1,76}"), "\r\n")
        return native("CASE WHEN strlen($0) > 76 THEN $1 ELSE $0 END", STRING, digits, lines)

    return let(native("to_base64($0)", STRING, expect(value, BINARY)), in_lines)


def _base64_pattern(ignored: str, after_padding: str) -> str:
    digit = f"(?:[{_BASE64_DIGITS}]{ignored})"
    return f"{ignored}(?:{digit}{{4}})*(?:{digit}{{2}}(?:=={after_padding})?|{digit}{{3}}(?:={after_padding})?)?"


def _from_base64(value: Expr, allowed: str, failure: Expr) -> Expr:
    digits = replace_all(value, f"[^{_BASE64_DIGITS}]+", "")
    cleaned = native("from_base64($0 || repeat('=', -strlen($0) & 3))", BINARY, digits)
    canonical = native("strlen($0) % 4 = 0 AND $1", BOOLEAN, value, is_wholly(value, f"[{_BASE64_DIGITS}]*={{0,2}}"))
    return when(
        canonical, native("from_base64($0)", BINARY, value), checked(value, is_wholly(value, allowed), cleaned, failure)
    )


@function("unbase64")
def unbase64(value: Expr) -> Expr:
    value = text(value)
    allowed = _base64_pattern(f"[^={_BASE64_DIGITS}]*", f"[^{_BASE64_DIGITS}]*")
    return _from_base64(value, allowed, fail("this is not base64: ", value))


def _to_binary(value: Expr, form: Expr | None, failure: Expr, lenient: bool) -> Expr:
    blanks = f"{JAVA_WHITESPACE.spelling()}*"
    forms = {
        "hex": lambda: checked(value, is_wholly(value, "[0-9A-Fa-f]*"), from_hex(value), failure),
        "base64": lambda: _from_base64(value, _base64_pattern(blanks, ""), failure),
        **dict.fromkeys(("utf-8", "utf8"), lambda: expect(value, BINARY)),
    }
    name = "hex" if form is None else required_constant(form, "the format")
    if not lenient and name is not None and str(name).lower() not in forms:
        raise ArgumentError(f"the format must be hex, base64 or utf-8, not {name}")
    return by_choice(literal(name if name is None else str(name).lower()), forms, NULL, BINARY)


@function("to_binary")
def to_binary(value: Expr, form: Expr | None = None) -> Expr:
    value = text(value)
    return _to_binary(value, form, fail("to_binary cannot read ", value), lenient=False)


@function("try_to_binary")
def try_to_binary(value: Expr, form: Expr | None = None) -> Expr:
    return _to_binary(text(value), form, NULL, lenient=True)


@function("to_base32")
def to_base32(value: Expr) -> Expr:
    def digit(bits: Expr) -> Expr:
        return native("$1[CAST('0b' || rpad($0, 5, '0') AS INTEGER) + 1]", STRING, bits, _BASE32_DIGITS)

    def digits(data: Expr) -> Expr:
        bits = mapped(byte_codes(data), lambda it: native("lpad(bin($0), 8, '0')", STRING, hex_number(it)))
        return native(
            "$0 || repeat('=', -strlen($0) & 7)", STRING, joined(mapped(find_all(joined(bits), ".{1,5}"), digit))
        )

    return if_present(expect(value, BINARY), digits)


@function("from_base32")
def from_base32(value: Expr) -> Expr:
    def five_bits(digit: Expr) -> Expr:
        return native("lpad(bin(instr($1, upper($0)) - 1), 5, '0')", STRING, digit, _BASE32_DIGITS)

    def data(given: Expr) -> Expr:
        bits = joined(mapped(characters(replace_all(given, "(?s)=.*|[^A-Za-z2-7=]+", "")), five_bits))
        # A lone digit after the last full group still gives a byte, which borrows bits from that group.
        lone = "left($0, -5) || lpad(right(left($0, -2), 8), 8, '0')"
        whole = native(f"CASE WHEN strlen($0) % 40 = 5 THEN {lone} ELSE $0 END", STRING, bits)
        return native("unbin($0)", BINARY, joined(find_all(whole, ".{8}")))

    return if_present(text(value), data)


@function("try_validate_utf8")
def try_validate_utf8(value: Expr) -> Expr:
    return utf8_or_null(value) if value.type == BINARY else text(value)


@function("validate_utf8")
def validate_utf8(value: Expr) -> Expr:
    return decoded(value, literal("utf-8")) if value.type == BINARY else text(value)


@function("is_valid_utf8")
def is_valid_utf8(value: Expr) -> Expr:
    return if_present(text_or_bytes(value), lambda it: native("$0 IS NOT NULL", BOOLEAN, try_validate_utf8(it)))


@function("make_valid_utf8")
def make_valid_utf8(value: Expr) -> Expr:
    if value.type != BINARY:
        return text(value)
    return if_present(value, lambda it: native("coalesce($0, $1)", STRING, utf8_or_null(it), repaired_utf8(hex_of(it))))
