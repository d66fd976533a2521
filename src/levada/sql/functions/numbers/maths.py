"""Functions of real numbers, and random values."""

from __future__ import annotations

import math

from levada.errors import UnsupportedError
from levada.sql.binding.coercion import expect
from levada.sql.expressions import Call, Expr, literal
from levada.sql.forms import let_all, native, stored_as
from levada.sql.functions.casting._numbers import saturated
from levada.sql.registry import ArgumentError, function
from levada.sql.types import BIGINT, DOUBLE, INT, STRING, IntervalType

_SAME_IN_DUCKDB = ("sqrt", "cbrt", "exp", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")
_OF_ONE = {
    **{name: f"{name}($0)" for name in (*_SAME_IN_DUCKDB, "asinh", "acosh", "atanh")},
    "cot": "1 / tan($0)",
    "sec": "1 / cos($0)",
    "csc": "1 / sin($0)",
    "degrees": f"$0 * {180 / math.pi}e0",
    "radians": f"$0 * {math.pi / 180}e0",
    "ln": "CASE WHEN $0 > 0 THEN ln($0) END",
    "log10": "CASE WHEN $0 > 0 THEN log10($0) END",
    "log2": "CASE WHEN $0 > 0 THEN ln($0) / ln(2) END",
    # Near zero, the last factor undoes the rounding error of the step before it.
    "log1p": "CASE WHEN 1 + $0 = 1 OR $0 > 1e308 AND NOT isfinite($0) THEN $0"
    " WHEN $0 > -1 THEN ln(1 + $0) * ($0 / (1 + $0 - 1)) END",
    "expm1": "CASE WHEN exp($0) = 1 THEN $0 WHEN abs($0) < 1 THEN (exp($0) - 1) * ($0 / ln(exp($0)))"
    " ELSE exp($0) - 1 END",
}
_POWER = "CASE WHEN abs($0) = 1 AND NOT isfinite($1) THEN $1 - $1 ELSE pow($0, $1) END"
_OF_TWO = {
    "pow": _POWER,
    "power": _POWER,
    "atan2": "atan2($0 + 0e0, $1 + 0e0)",
    "hypot": "CASE WHEN isinf($0) AND $1 IS NOT NULL THEN abs($0) WHEN isinf($1) AND $0 IS NOT NULL THEN abs($1)"
    " WHEN abs($0) + abs($1) > 1e150 THEN sqrt(pow($0 / pow(2, 600), 2) + pow($1 / pow(2, 600), 2)) * pow(2, 600)"
    " WHEN abs($0) + abs($1) < 1e-150 THEN sqrt(pow($0 * pow(2, 600), 2) + pow($1 * pow(2, 600), 2)) / pow(2, 600)"
    " ELSE sqrt($0 * $0 + $1 * $1) END",
}
_NAMED_IN_LOWER_CASE = ("ln", "pow", "sign")


def _label(call: Call, names: list[str]) -> str:
    return f"{call.name if call.name in _NAMED_IN_LOWER_CASE else call.name.upper()}({', '.join(names)})"


def _of_one(name: str, template: str) -> None:
    @function(name, label=_label)
    def define(value: Expr) -> Expr:
        return native(template, DOUBLE, expect(value, DOUBLE))


def _of_two(name: str, template: str) -> None:
    @function(name, label=_label, strict=True)
    def define(first: Expr, second: Expr) -> Expr:
        return native(template, DOUBLE, expect(first, DOUBLE), expect(second, DOUBLE))


for _name, _template in _OF_ONE.items():
    _of_one(_name, _template)
for _name, _template in _OF_TWO.items():
    _of_two(_name, _template)


@function("log", strict=True, label=lambda _, names: f"LOG({', '.join(['E()', *names][-2:])})")
def log(first: Expr, second: Expr | None = None) -> Expr:
    if second is None:
        return native(_OF_ONE["ln"], DOUBLE, expect(first, DOUBLE))
    template = "CASE WHEN $0 > 0 AND $1 > 0 THEN ln($1) / ln($0) END"
    return native(template, DOUBLE, expect(first, DOUBLE), expect(second, DOUBLE))


@function("sign", "signum", label=_label)
def sign(value: Expr) -> Expr:
    number = stored_as(value, DOUBLE) if isinstance(value.type, IntervalType) else expect(value, DOUBLE)
    return native("CASE WHEN $0 = 0 OR isnan($0) THEN $0 ELSE sign($0) END", DOUBLE, number)


@function("pi", label=_label)
def pi() -> Expr:
    return literal(math.pi)


@function("e", label=_label)
def e() -> Expr:
    return literal(math.e)


@function("factorial")
def factorial(value: Expr) -> Expr:
    return native("CASE WHEN $0 BETWEEN 0 AND 20 THEN CAST(factorial($0) AS BIGINT) END", BIGINT, expect(value, INT))


@function("width_bucket", strict=True)
def width_bucket(value: Expr, start: Expr, end: Expr, count: Expr) -> Expr:
    points = [value, start, end]
    kinds = {each.type.in_months if isinstance(each.type, IntervalType) else None for each in points}
    if len(kinds) > 1:
        raise ArgumentError("the value and the ends of the range must be all numbers or all intervals of one kind")
    points = [expect(each, DOUBLE) if None in kinds else stored_as(each, DOUBLE) for each in points]
    template = (
        f"CASE WHEN $3 > 0 AND $3 < {2**63 - 1} AND NOT isnan($0) AND isfinite($1) AND isfinite($2) AND $1 <> $2 THEN"
        " CASE WHEN if($1 < $2, $0 < $1, $0 > $1) THEN 0 WHEN if($1 < $2, $0 >= $2, $0 <= $2) THEN $3 + 1"
        " ELSE $4 + 1 END END"
    )

    def bucket(*given: Expr) -> Expr:
        position = native("trunc($3 * abs($0 - $1) / abs($2 - $1))", DOUBLE, *given)
        return native(template, BIGINT, *given, saturated(position, BIGINT))

    return let_all([*points, expect(count, BIGINT)], bucket)


def _random(template: str, *names: str) -> None:
    @function(*names, volatile=True)
    def define(seed: Expr | None = None) -> Expr:
        if seed is not None:
            raise UnsupportedError(f"the embedded engine cannot repeat Spark's sequence for {names[0]} with a seed")
        return native(template, STRING if "uuid" in names else DOUBLE)


_random("random()", "rand", "random")
_random("sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())", "randn")
_random("CAST(uuid() AS VARCHAR)", "uuid")
