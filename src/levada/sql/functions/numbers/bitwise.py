"""The bits of integers, and their spelling in other bases."""

from __future__ import annotations

from levada.sql import types
from levada.sql.binding.coercion import cast, expect, unify
from levada.sql.expressions import Call, Expr
from levada.sql.forms import fail, fail_if_ansi, lambda_of, let, let_all, native, stored_as, when
from levada.sql.functions.numbers._integers import BITS, HUGEINT, roomy, unsigned, wrapped
from levada.sql.registry import ArgumentError, function
from levada.sql.settings import settings
from levada.sql.types import BIGINT, BINARY, BOOLEAN, INT, STRING, TINYINT

_ALL_ONES = 2**64 - 1


def _integer(value: Expr) -> Expr:
    if value.type == types.NULL:
        return cast(value, INT)
    if not value.type.is_integral:
        raise ArgumentError(f"a whole number is needed, not {value.type}")
    return value


def _operator(symbol: str, template: str) -> None:
    @function(symbol, strict=True)
    def operate(left: Expr, right: Expr) -> Expr:
        left, right = map(_integer, unify([left, right]))
        return native(template, left.type, left, right)


_operator("&", "$0 & $1")
_operator("|", "$0 | $1")
_operator("^", "xor($0, $1)")


@function("~", label=lambda _, names: f"~{names[0]}")
def invert(value: Expr) -> Expr:
    value = _integer(value)
    return native("~($0)", value.type, value)


def _shift_label(call: Call, names: list[str]) -> str:
    return f"{call.name}({', '.join(names)})" if call.name.isalpha() else f"({names[0]} {call.name} {names[1]})"


def _shift(symbol: str, name: str) -> None:
    @function(symbol, name, label=_shift_label, strict=True)
    def shift(value: Expr, distance: Expr) -> Expr:
        value = expect(value, INT, BIGINT)
        width = value.type
        places = native(f"$0 & {BITS[width] - 1}", INT, expect(distance, INT))
        if symbol == ">>":
            return native("$0 >> $1", width, value, places)
        return wrapped(native(f"$0 {symbol[:2]} $1", roomy(width), unsigned(value, width), places), width)


_shift("<<", "shiftleft")
_shift(">>", "shiftright")
_shift(">>>", "shiftrightunsigned")


@function("bit_count")
def bit_count(value: Expr) -> Expr:
    number = stored_as(value if value.type == BOOLEAN else _integer(value), BIGINT)
    return native("CAST(bit_count($0) AS INTEGER)", INT, number)


@function("bit_get", "getbit", strict=True)
def bit_get(value: Expr, position: Expr) -> Expr:
    value = _integer(value)
    template = (
        f"CASE WHEN $1 >= 0 AND $1 < {BITS[value.type]} THEN CAST(($0 >> $1) & 1 AS TINYINT)"
        " WHEN $0 IS NOT NULL AND $1 IS NOT NULL THEN $2 END"
    )
    return let(
        expect(position, INT),
        lambda at: native(template, TINYINT, value, at, fail(f"a {value.type} has no bit number ", at)),
    )


@function("bin")
def bin_(value: Expr) -> Expr:
    return native("bin($0)", STRING, expect(value, BIGINT))


@function("hex")
def hex_(value: Expr) -> Expr:
    return native("hex($0)", STRING, expect(value, BIGINT, BINARY, STRING))


@function("unhex")
def unhex(text: Expr) -> Expr:
    return native("CASE WHEN regexp_full_match($0, '[[:xdigit:]]*') THEN unhex($0) END", BINARY, expect(text, STRING))


@function("conv", strict=True)
def conv(number: Expr, from_base: Expr, to_base: Expr) -> Expr:
    """Reads an unsigned 64-bit number up to its first stray character. A negative `to_base` asks for a sign."""

    def convert(text: Expr, source: Expr, target: Expr) -> Expr:
        is_valid = "$0 <> '' AND $1 BETWEEN 2 AND 36 AND ($2 BETWEEN 2 AND 36 OR $2 BETWEEN -36 AND -2)"
        is_negative = native("starts_with($0, '-')", BOOLEAN, text)
        result = let(_read_digits(text, source), lambda value: _write_digits(value, is_negative, target))
        return when(native(is_valid, BOOLEAN, text, source, target), result)

    trimmed = native("trim($0, ' ')", STRING, expect(number, STRING))
    return let_all([trimmed, expect(from_base, INT), expect(to_base, INT)], convert)


def _read_digits(text: Expr, base: Expr) -> Expr:
    alphabet = "'0123456789abcdefghijklmnopqrstuvwxyz'"
    letters = "lower(regexp_extract($0, '^-?([[:alnum:]]*)', 1))"
    valid = native(f"regexp_extract({letters}, '^[' || left({alphabet}, $1) || ']*')", STRING, text, base)
    digit = lambda_of(lambda each: native(f"CAST(strpos({alphabet}, $0) - 1 AS HUGEINT)", HUGEINT, each), STRING)
    step = lambda_of(lambda *pair: native(f"least($0 * $2 + $1, {2**64})", HUGEINT, *pair, base), HUGEINT, HUGEINT)
    value = native("list_reduce(list_transform(string_split('0' || $0, ''), $1), $2)", HUGEINT, valid, digit, step)
    if settings().mode == "legacy":
        return native(f"least($0, {_ALL_ONES})", HUGEINT, value)
    overflow = fail_if_ansi(text, " does not fit in 64 bits")
    return native(f"CASE WHEN $0 > {_ALL_ONES} THEN $1 ELSE $0 END", HUGEINT, value, overflow)


def _write_digits(value: Expr, is_negative: Expr, base: Expr) -> Expr:
    has_sign_bit = f"$0 >= {2**63}"
    magnitude = (
        f"CASE WHEN $2 < 0 THEN if({has_sign_bit}, {2**64} - $0, $0) WHEN NOT $1 OR $0 = 0 THEN $0"
        f" WHEN {has_sign_bit} THEN {_ALL_ONES} ELSE {2**64} - $0 END"
    )
    # DuckDB spells only what fits in 63 bits, so the last digit is taken apart.
    digits = native(
        "ltrim(to_base(CAST($0 // abs($1) AS BIGINT), abs($1)), '0') || to_base(CAST($0 % abs($1) AS BIGINT), abs($1))",
        STRING,
        native(magnitude, HUGEINT, value, is_negative, base),
        base,
    )
    return native(f"if($2 < 0 AND ($1 OR {has_sign_bit}), '-', '') || $3", STRING, value, is_negative, base, digits)
