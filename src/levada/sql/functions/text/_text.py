"""What the functions on strings and bytes share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from levada.sql.binding.coercion import expect
from levada.sql.database import constant, is_constant, written
from levada.sql.expressions import Expr, Literal, literal
from levada.sql.forms import Operand, is_present, let, native, stored_as, when
from levada.sql.registry import ArgumentError
from levada.sql.types import BIGINT, BINARY, BOOLEAN, INT, NULL, STRING, ArrayType, DataType

STRINGS = ArrayType(STRING)
MAX_INT = 2**31 - 1


def text(value: Expr) -> Expr:
    return expect(value, STRING)


def only_text(value: Expr) -> Expr:
    """For the few parameters to which Spark applies no implicit cast."""
    if value.type not in (STRING, NULL):
        raise ArgumentError(f"string is needed, not {value.type}")
    return text(value)


def text_or_bytes(value: Expr) -> Expr:
    return expect(value, STRING, BINARY)


def same_kind(*values: Expr) -> list[Expr]:
    """The values as bytes if all are bytes, and otherwise as strings."""
    return list(values) if all(each.type == BINARY for each in values) else [text(each) for each in values]


def integer(value: Expr) -> Expr:
    return expect(value, INT)


def known(value: Expr) -> Any:
    """The value of a literal, for which a faster form may exist. None for null and for anything else."""
    return plain.value if isinstance(plain := written(value), Literal) else None


def required_constant(value: Expr, what: str) -> Any:
    """The value of an argument that Spark too wants to be a constant."""
    if not is_constant(value):
        raise ArgumentError(f"{what} must be a constant")
    return constant(value)


def not_negative(number: Expr) -> Expr:
    if (value := known(number)) is not None:
        return literal(max(value, 0), number.type)
    return native("CASE WHEN $0 < 0 THEN 0 ELSE $0 END", number.type, number)


def size_of(value: Expr) -> Expr:
    """The number of characters or bytes."""
    return native("octet_length($0)" if value.type == BINARY else "length($0)", BIGINT, value)


def beyond_ascii(value: Expr) -> Expr:
    return native("strlen($0) <> length($0)", BOOLEAN, value)


def has(value: Expr, re2_pattern: str) -> Expr:
    return native("regexp_matches($0, $1)", BOOLEAN, value, re2_pattern)


def replace_all(value: Expr, re2_pattern: str, rewrite: Operand) -> Expr:
    return native("regexp_replace($0, $1, $2, 'g')", STRING, value, re2_pattern, rewrite)


def find_all(value: Expr, re2_pattern: str) -> Expr:
    return native("regexp_extract_all($0, $1)", STRINGS, value, re2_pattern)


def characters(value: Expr) -> Expr:
    return native("string_split($0, '')", STRINGS, value)


def joined(pieces: Expr, separator: Operand = "") -> Expr:
    """The strings of an array, run together. A null array gives empty text."""
    return native("concat_ws($1, $0)", STRING, pieces, separator)


def if_present(value: Expr, build: Callable[[Expr], Expr]) -> Expr:
    """`build(value)`, or null if the value is null."""
    return let(value, lambda it: when(is_present(it), build(it)))


def by_choice(choice: Expr, forms: Mapping[Any, Callable[[], Expr]], otherwise: Expr, result: DataType) -> Expr:
    """The form that `choice` names, picked while planning if it is a constant. A null choice gives null."""
    if is_constant(choice):
        chosen = constant(choice)
        return literal(None, result) if chosen is None else stored_as(forms.get(chosen, lambda: otherwise)(), result)
    pairs = [each for name, build in forms.items() for each in (name, build())]
    arms = " ".join(f"WHEN $0 = ${at} THEN ${at + 1}" for at in range(2, len(pairs) + 2, 2))
    return native(f"CASE {arms} WHEN $0 IS NOT NULL THEN $1 END", result, choice, otherwise, *pairs)


def checked(value: Expr, valid: Expr, result: Expr, failure: Expr) -> Expr:
    """`result` if the value is valid, null if it is null, and otherwise `failure`."""
    return native("CASE WHEN $0 THEN $1 WHEN $2 IS NOT NULL THEN $3 END", result.type, valid, result, value, failure)


def is_wholly(value: Expr, re2_pattern: str) -> Expr:
    return native("regexp_full_match($0, $1)", BOOLEAN, value, re2_pattern)


def hex_of(value: Expr) -> Expr:
    return native("hex($0)", STRING, value)


def from_hex(digits: Expr) -> Expr:
    return native("unhex($0)", BINARY, digits)


def hex_number(digits: Expr) -> Expr:
    return native("CAST('0x' || $0 AS BIGINT)", BIGINT, digits)


def byte_codes(value: Expr) -> Expr:
    """Two hexadecimal digits for each byte."""
    return find_all(hex_of(value), "..")
