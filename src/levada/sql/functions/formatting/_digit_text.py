"""Numbers as runs of digits: rounding and grouping that hold for any size."""

from __future__ import annotations

from levada.sql.expressions import Expr
from levada.sql.forms import Operand, let, native
from levada.sql.functions.casting._number_text import plain_decimal, shortest_digits
from levada.sql.functions.text._text import replace_all
from levada.sql.types import BIGINT, BOOLEAN, STRING

EXACT_DIGITS = 14
"""A double with no more digits than this prints as the decimal that it was made from."""


def unsigned_digits(number: Expr) -> Expr:
    """A finite number with no sign and no exponent. A double has the digits that Java prints for it."""
    if not number.type.is_floating:
        return native("ltrim($0, '-')", STRING, plain_decimal(number))

    def spelled_out(digits: Expr) -> Expr:
        exponent = native("TRY_CAST(split_part($0, 'e', 2) AS BIGINT)", BIGINT, digits)
        mantissa = native("replace(split_part($0, 'e', 1), '.', '')", STRING, digits)
        template = (
            "CASE WHEN $1 IS NULL THEN $0 WHEN $1 < 0 THEN '0.' || repeat('0', -$1 - 1) || $2"
            " ELSE rpad($2, CAST($1 + 1 AS INTEGER), '0') END"
        )
        return native(template, STRING, digits, exponent, mantissa)

    return let(shortest_digits(native("abs($0)", number.type, number)), spelled_out)


def whole_part(digits: Expr) -> Expr:
    return native("split_part($0, '.', 1)", STRING, digits)


def fraction_part(digits: Expr) -> Expr:
    return native("split_part($0, '.', 2)", STRING, digits)


def is_negative(number: Expr) -> Expr:
    return native("signbit($0)" if number.type.is_floating else "$0 < 0", BOOLEAN, number)


def to_places(digits: Expr, places: Operand, half_even: bool = False) -> Expr:
    """Unsigned digits with exactly so many after the point, and no point if that is none."""

    def rounded(whole: Expr, fraction: Expr) -> Expr:
        kept = native("CAST($0 || left($1, $2) AS HUGEINT)", BIGINT, whole, fraction, places)
        dropped = native("rtrim(substring($0, $1 + 1), '0')", STRING, fraction, places)
        carry = "$1 > '5' OR ($1 = '5' AND $0 % 2 = 1)" if half_even else "$1 >= '5'"
        units = native(f"CAST($0 + CAST({carry} AS INTEGER) AS VARCHAR)", STRING, kept, dropped)
        padded = native("repeat('0', $1 + 1 - strlen($0)) || $0", STRING, units, places)
        shortened = native("left($0, strlen($0) - $1) || '.' || right($0, $1)", STRING, padded, places)
        template = "rtrim(CASE WHEN strlen($1) <= $2 THEN $0 || '.' || rpad($1, $2, '0') ELSE $3 END, '.')"
        return native(template, STRING, whole, fraction, places, shortened)

    return let(digits, lambda it: let(fraction_part(it), lambda fraction: rounded(whole_part(it), fraction)))


def grouped(digits: Expr, size: int = 3) -> Expr:
    """Unsigned digits with commas in their whole part."""

    def with_commas(given: Expr) -> Expr:
        backwards = replace_all(native("reverse($0)", STRING, whole_part(given)), rf"\d{{{size}}}\B", r"\0,")
        return native("reverse($0) || ltrim($1, '0123456789')", STRING, backwards, given)

    return let(digits, with_commas)
