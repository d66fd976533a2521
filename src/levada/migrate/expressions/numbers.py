"""Conversions between kinds of number, and between numbers and text."""

from __future__ import annotations

import decimal
import re
from collections.abc import Callable
from decimal import Decimal

from msgspec.structs import replace

from levada.migrate.assumptions import expressions as assumed
from levada.migrate.expressions.scope import Scope, once
from levada.migrate.expressions.values import (
    DOUBLE,
    PLAIN,
    Value,
    cast,
    derived,
    digits_of,
    keeping_null,
    literal,
    range_of,
    span_of,
    spark_type,
    text_literal,
)
from levada.migrate.model import Type

ROUNDINGS = {
    "trunc_zero": decimal.ROUND_DOWN,
    "round_inf": decimal.ROUND_HALF_UP,
    "ceil": decimal.ROUND_CEILING,
    "floor": decimal.ROUND_FLOOR,
}
EXACT = decimal.Context(prec=500)
NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
BLANKS = r"[ \t\x00]*"


def number_in(text: str) -> Decimal | None:
    found = re.fullmatch(rf"{BLANKS}({NUMBER}(?:[eE][+-]?[0-9]{{1,2}})?){BLANKS}", text) if len(text) < 200 else None
    return Decimal(found[1]) if found else None


def to_number(value: Value, type: Type, scope: Scope, rounding: str | None = None) -> Value:
    """From a number or text. Integers saturate, and what does not convert gives 0."""
    if value.constant is not None:
        return _constant(value.constant, type, scope, rounding)
    if value.kind != "text":
        return once(scope, [value], lambda number: _from_number(number, type, scope, rounding))
    scope.assume(assumed.FAILED_NUMBER)

    def from_text(text: Value) -> Value:
        if type.kind == "integer":
            exact = read_exactly(text, type)
            result = _from_number(Value(f"coalesce({exact}, 0)", exact.type, False), type, scope, rounding).sql
        else:
            result = f"coalesce({try_number(text, type, scope, rounding)}, {_zero(type)})"
        return derived(keeping_null(result, text), type, text)

    return once(scope, [value], from_text)


def _zero(type: Type) -> str:
    # Beside an int, a narrow decimal or a float would be widened.
    return "0" if type.kind == "float" and type.size != 32 else cast("0", type)


def read_exactly(text: Value, type: Type) -> Value:
    """Text or a float as a decimal that has room for the type's digits and for those that rounding looks at."""
    precision, scale = digits_of(type)
    wide = Type("decimal", 38, max(scale, min(38 - precision + scale, max(scale + 2, 18))))
    return Value(f"try_cast({text} AS {spark_type(wide)})", wide)


def unsigned_in(text: Value) -> Value:
    """Null unless the text is a whole number with no minus sign."""
    digits = f"regexp_extract({text}, '^ *[+]?[0-9]+ *$', 0)"
    return Value(f"try_cast({digits} AS decimal(38,0))", Type("decimal", 38))


def try_number(value: Value, type: Type, scope: Scope, rounding: str | None = None) -> str:
    """A float or decimal, or null where the value is not a number or does not fit."""
    if type.kind == "float":
        # Spark alone would also take NaN, Infinity and 1d.
        pattern = text_literal(rf"^{BLANKS}[-+.0-9eE]+{BLANKS}$")
        return f"try_cast(regexp_extract({value}, {pattern}, 0) AS {spark_type(type)})"
    if value.kind == "text" and rounding in (None, "trunc_zero"):
        if rounding is None:
            scope.assume(assumed.DECIMAL_TRUNCATION)
        scale = digits_of(type)[1]
        surplus = text_literal(rf"([.][0-9]{{{scale}}})[0-9]+[ \x00]*$")
        return f"try_cast(regexp_replace({value}, {surplus}, '{'$1' if scale else '.0'}') AS {spark_type(type)})"
    if value.kind in ("text", "float") and rounding != "round_inf":
        value = read_exactly(value, type)
        if spark_type(value.type) == spark_type(type):
            return value.sql
    return f"try_cast({_rounded(value, digits_of(type)[1], scope, rounding)} AS {spark_type(type)})"


def _rounded(value: Value, scale: int, scope: Scope, rounding: str | None) -> str:
    if rounding == "round_inf" or digits_of(value.type)[1] <= scale:
        return value.sql
    if rounding in ("ceil", "floor"):
        return f"{rounding}({value}, {scale})"
    if rounding is None:
        scope.assume(assumed.DECIMAL_TRUNCATION)
    unit = format(Decimal(1).scaleb(-scale), "f")
    return once(scope, [value], lambda exact: derived(f"{exact:+} - {exact:*} % {unit}", exact.type)).sql


def _from_number(value: Value, type: Type, scope: Scope, rounding: str | None) -> Value:
    (low, high), (least, most) = span_of(value), range_of(type)
    same = spark_type(value.type) == spark_type(type)
    if type.kind == "float":
        return derived(value.sql if same else cast(value.sql, type), type, value)
    if type.kind == "integer":
        if value.kind != "integer" and spark_type(type).startswith("decimal"):
            value = replace(value, sql=f"{value:+} - {value:*} % 1")
        sql = value.sql if same else cast(value.sql, type)
        limits = [(">", most)] * (high > most) + [("<", least)] * (low < least)
        if limits and (value.nullable or value.kind == "float"):
            arms = " ".join(f"WHEN {value:+} {sign}= {limit} THEN {_whole(limit, type)}" for sign, limit in limits)
            sql = f"CASE {arms} ELSE {sql} END"
        elif limits:
            sql = value.sql
            for sign, limit in limits:
                sql = f"{'least' if sign == '>' else 'greatest'}({sql}, {limit})"
            sql = cast(sql, type)
        return derived(sql, type, value, span=(min(max(low, least), most), max(min(high, most), least)))
    if same:
        return derived(value.sql, type, value)
    scale = digits_of(type)[1]
    may_grow = value.kind == "integer" or (rounding not in (None, "trunc_zero") and value.type.scale > scale)
    if max(-low, high) + may_grow <= most and value.kind != "float":
        return derived(cast(_rounded(value, scale, scope, rounding), type), type, value)
    scope.assume(assumed.FAILED_NUMBER)
    sql = f"coalesce({try_number(value, type, scope, rounding)}, {_zero(type)})"
    return derived(keeping_null(sql, value), type, value)


def _whole(number: int, type: Type) -> str:
    return str(number) if spark_type(literal(number).type) == spark_type(type) else cast(str(number), type)


def _constant(given: str | int | Decimal, type: Type, scope: Scope, rounding: str | None) -> Value:
    number = number_in(given) if isinstance(given, str) else Decimal(given)
    least, most = range_of(type)
    if number is None or (type.kind == "decimal" and not least < number < most):
        scope.assume(assumed.FAILED_NUMBER)
        number = Decimal(0)
    if type.kind == "integer":
        whole = min(max(int(number), least), most)
        return Value(_whole(whole, type), type, False, whole, (whole, whole))
    if type.kind == "decimal":
        kept = number.quantize(Decimal(1).scaleb(-digits_of(type)[1]), ROUNDINGS[rounding or "trunc_zero"], EXACT)
        if kept != number and rounding is None:
            scope.assume(assumed.DECIMAL_TRUNCATION)
        number = kept if least < kept < most else Decimal(0)
    return Value(cast(_plain(number), type), type, False, number)


def _plain(number: Decimal) -> str:
    return format(number.normalize(EXACT), "f") if number else "0"


def plain_text(value: Value, scope: Scope) -> Value:
    """A number with no padding and no trailing zeros."""
    if isinstance(value.constant, int | Decimal):
        number = Decimal(value.constant)
        basic = scope.dialect == "basic" and value.kind == "float"
        return literal(_plain(number.quantize(Decimal("0.0001"), decimal.ROUND_HALF_UP, EXACT) if basic else number))
    precision, scale = digits_of(value.type)
    if value.kind != "float" and scale == 0:
        width = max(len(str(each)) for each in span_of(value))
        return derived(f"string({value})", Type("text", width), value)
    if value.kind != "float":
        return derived(f"format_number({value}, '0.{'#' * scale}')", Type("text", precision + 3), value)
    scope.assume(assumed.BASIC_VALUES if scope.dialect == "basic" else assumed.FLOAT_TEXT)
    if scope.dialect == "basic":
        return derived(f"format_number(round({value}, 4), '0.####')", Type("text"), value)
    # Through text, a single-precision 0.1 does not become 0.10000000149.
    widened = cast(f"string({value})", DOUBLE) if value.type.size == 32 else value.sql
    return derived(f"format_number({widened}, '0.{'#' * 14}')", Type("text"), value)


def without_sign(number: Value, spelled: Callable[[str], str]) -> str:
    """A decimal's digits as text. Spark's `abs` rounds a negative one to 34 digits."""
    is_long = digits_of(number.type)[0] > 34
    return f"replace({spelled(number.sql)}, '-', '')" if is_long else spelled(f"abs({number})")


def number_text(value: Value, scope: Scope) -> Value:
    """A decimal has a sign or a space, all its digits, and a point."""
    if value.kind != "decimal" or value.type.name == PLAIN or scope.dialect == "basic":
        return plain_text(value, scope)
    precision, scale = digits_of(value.type)
    picture = "0" * (precision - scale) + ("." + "0" * scale if scale else "")

    def padded(number: Value) -> Value:
        digits = without_sign(number, lambda each: f"format_number({each}, '{picture}')")
        parts = [f"if({number:+} < 0, '-', ' ')", digits, *["'.'"] * (not scale)]
        return derived(f"concat({', '.join(parts)})", Type("text", precision + 2), number)

    return once(scope, [value], padded)
