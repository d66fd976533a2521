"""`to_char` and `to_number`, whose formats are pictures such as `S$9,990.00`."""

from __future__ import annotations

import re
from typing import NamedTuple

from levada.errors import UnsupportedError
from levada.sql import types
from levada.sql.expressions import NULL, Call, Expr, literal
from levada.sql.forms import fail, let, native, references, when
from levada.sql.functions.formatting._digit_text import fraction_part, is_negative, unsigned_digits, whole_part
from levada.sql.functions.numbers.rounding import to_decimal
from levada.sql.functions.regex._sets import JAVA_WHITESPACE
from levada.sql.functions.text._text import checked, has, is_wholly, replace_all, required_constant, text
from levada.sql.registry import ArgumentError, call, function
from levada.sql.types import BINARY, STRING, DecimalType

_PICTURE = r"(S|MI)?(\$)?([09]+(?:,[09]+)*)?(?:(\.)([09]*))?(S|MI|PR)?"


class _Picture(NamedTuple):
    leading_sign: str
    currency: str
    groups: list[str]
    point: str
    places: int
    trailing_sign: str

    @property
    def whole_digits(self) -> int:
        return sum(map(len, self.groups))


def _picture(form: Expr) -> _Picture | None:
    if (written := required_constant(text(form), "the format")) is None:
        return None
    spelled = written.upper().replace("G", ",").replace("D", ".")
    parts = re.fullmatch(_PICTURE, spelled)
    if not parts or not (parts[3] or parts[5]) or (parts[1] and parts[1] == parts[6]):
        raise ArgumentError(f'"{written}" is not a number format, such as S$9,990.00')
    leading, currency, whole, point, fraction, trailing = parts.groups("")
    return _Picture(leading, currency, whole.split(",") if whole else [], point, len(fraction), trailing)


def _label(_: Call, names: list[str]) -> str:
    return f"to_char({', '.join(names)})"


@function("to_char", "to_varchar", label=_label)
def to_char(value: Expr, form: Expr) -> Expr:
    if value.type.is_datetime:
        return call("date_format", value, form)
    if value.type == BINARY:
        name = str(required_constant(form, "the format")).lower()
        if name not in ("base64", "hex", "utf-8"):
            raise ArgumentError(f"the format for bytes must be base64, hex or utf-8, not {name}")
        return call("decode", value, literal(name)) if name == "utf-8" else call(name, value)
    value = to_decimal(value)
    if (picture := _picture(form)) is None:
        return literal(None, STRING)
    return let(value, lambda number: let(unsigned_digits(number), lambda digits: _drawn(number, digits, picture)))


def _sign(number: Expr, symbol: str) -> Expr:
    signs = {"": ("", ""), "S": ("-", "+"), "MI": ("-", " "), "PR": (">", "  "), "<": ("<", "")}
    return when(is_negative(number), *map(literal, signs[symbol])) if symbol else literal("")


def _drawn(number: Expr, digits: Expr, picture: _Picture) -> Expr:
    width, places = picture.whole_digits, picture.places
    template = (
        "CASE WHEN strlen($0) > $2 OR strlen($1) > $3 THEN repeat('#', $2 + $3) ELSE lpad($0, $2, ' ')"
        " || rpad($1, $3, '0') END"
    )
    whole, fraction = (
        native("ltrim($0, '0')", STRING, whole_part(digits)),
        native("rtrim($0, '0')", STRING, fraction_part(digits)),
    )

    def laid_out(cells: Expr) -> Expr:
        groups, start = [], 1
        for group in picture.groups:
            cut = f"substring($0, {start}, {len(group)})"
            groups.append(f"replace({cut}, ' ', '0')" if group[0] == "0" else cut)
            start += len(group)
        before = replace_all(native(" || ',' || ".join(groups) or "''", STRING, cells), "([ #]),", r"\1 ")
        opening = _sign(number, "<" if picture.trailing_sign == "PR" else "")
        signed: Expr = native(
            references(4, " || "), STRING, opening, _sign(number, picture.leading_sign), picture.currency, before
        )
        # A sign moves up to the first digit.
        signed = replace_all(signed, "^([<+-]+)( +)", r"\2\1")
        if picture.point:
            signed = native(
                "$0 || $1 || right($2, $3)",
                STRING,
                replace_all(signed, " $", "0"),
                "." if places else " ",
                cells,
                places,
            )
        if not picture.trailing_sign:
            return signed
        return replace_all(
            native("$0 || $1", STRING, signed, _sign(number, picture.trailing_sign)), "( +)([>+-])$", r"\2\1"
        )

    return let(native(template, STRING, whole, fraction, width, places), laid_out)


def _input_pattern(picture: _Picture) -> str:
    blanks = f"{JAVA_WHITESPACE.spelling()}*"
    signs = {"": "", "S": "[+-]?", "MI": "-?", "PR": ""}

    def run(least: int, most: int) -> str:
        return f"{blanks}(?:[0-9]{blanks}){{{least},{most}}}"

    whole, needed = "", False
    for group in picture.groups:
        leading = f"(?:{whole},){'' if needed else '?'}" if whole else ""
        whole = leading + run(len(group) if group[0] == "0" else 0, len(group))
        needed |= group[0] == "0"
    fraction = rf"(?:\.{run(0, picture.places) if picture.places else ''})?" if picture.point else ""
    number = (
        f"{signs[picture.leading_sign]}{re.escape(picture.currency)}{whole}{fraction}{signs[picture.trailing_sign]}"
    )
    return f"{number}|<{number}>" if picture.trailing_sign == "PR" else number


def _to_number(value: Expr, form: Expr, failure: Expr) -> Expr:
    if (picture := _picture(form)) is None:
        return literal(None, DecimalType(10, 0))
    if picture.whole_digits + picture.places > types.MAX_PRECISION:
        raise ArgumentError(f"the format has more than {types.MAX_PRECISION} digits")
    result = DecimalType(picture.whole_digits + picture.places, picture.places)
    size = native(f"CAST('0' || $0 AS {result.storage})", result, replace_all(value, "[^0-9.]+", ""))
    number = native("CASE WHEN $0 THEN -$1 ELSE $1 END", result, has(value, "^[^>-]*[>-][^>-]*$"), size)
    fits = native("$0 AND $1", types.BOOLEAN, is_wholly(value, _input_pattern(picture)), has(value, "[0-9]"))
    return checked(value, fits, number, failure)


@function("to_number")
def to_number(value: Expr, form: Expr) -> Expr:
    return _to_number(text(value), form, fail("'", text(value), "' does not fit the number format ", text(form)))


@function("try_to_number")
def try_to_number(value: Expr, form: Expr) -> Expr:
    if (picture := _picture(form)) and not picture.groups:
        # Spark stops with an internal error on some of the values that do not fit such a format.
        raise UnsupportedError("try_to_number on the embedded engine needs a digit before the format's point")
    return _to_number(text(value), form, NULL)
