"""`format_number`, which follows Java's DecimalFormat."""

from __future__ import annotations

import re

from levada.errors import UnsupportedError
from levada.sql.binding.coercion import cast
from levada.sql.database import constant, is_constant
from levada.sql.expressions import Expr, literal
from levada.sql.forms import let, native, when
from levada.sql.functions.formatting._digit_text import (
    EXACT_DIGITS,
    fraction_part,
    grouped,
    is_negative,
    to_places,
    unsigned_digits,
    whole_part,
)
from levada.sql.functions.text._text import replace_all
from levada.sql.registry import ArgumentError, call, function
from levada.sql.types import BOOLEAN, DOUBLE, INT, NULL, STRING, DecimalType

_AFFIX = r"((?:[^#0,.;'¤‰]|'[^']*')*)"
_PATTERN = rf"{_AFFIX}(?=\.?[#0])([#,]*[0,]*)(?<!,)(\.0*#*)?(?!E){_AFFIX}(?:;{_AFFIX}[#0,.]+(?!E){_AFFIX})?"
_MAX_DOUBLE_PLACES = 340


@function("format_number", strict=True)
def format_number(number: Expr, form: Expr) -> Expr:
    if not (number.type.is_numeric or number.type == NULL) or form.type not in (INT, STRING, NULL):
        raise ArgumentError("a number is needed, and then an int or a pattern")
    if NULL in (number.type, form.type):
        return literal(None, STRING)
    number = cast(number, DOUBLE) if number.type.is_floating else number
    if form.type == STRING:
        pattern = constant(form, "the pattern of format_number")
        return literal(None, STRING) if pattern is None else _by_pattern(number, pattern or "#,##0")
    if not is_constant(form):
        return when(native("$0 >= 0", BOOLEAN, form), let(number, lambda it: _with_places(it, form)))
    if (places := constant(form)) is None or places < 0:
        return literal(None, STRING)
    return let(number, lambda it: _with_constant_places(it, places))


def _with_places(number: Expr, places: Expr) -> Expr:
    return _signed(number, grouped(_rounded(number, places)), ("", ""), ("-", ""))


def _with_constant_places(number: Expr, places: int) -> Expr:
    if number.type.is_integral:
        return native("format('{:,}', $0) || $1", STRING, number, ("." + "0" * places).rstrip("."))
    exact = _with_places(number, literal(places))
    if places > EXACT_DIGITS:
        return exact
    double = number
    if isinstance(number.type, DecimalType) and number.type.scale > places:
        double = call("bround", number, literal(places))
    # What rounds to zero keeps its sign, and Java has its own rule for a half of the last place.
    template = (
        f"CASE WHEN abs($0) < 1e{EXACT_DIGITS - places} AND (abs($0) >= 1e-{places} OR $0 = 0)"
        " THEN format($1, CAST($2 AS DOUBLE)) ELSE $3 END"
    )
    return native(template, STRING, number, f"{{:,.{places}f}}", double, exact)


def _rounded(number: Expr, places: Expr) -> Expr:
    if number.type != DOUBLE:
        return to_places(unsigned_digits(number), places, half_even=True)
    places = native(f"least($0, {_MAX_DOUBLE_PLACES})", INT, places)

    def rounded(digits: Expr) -> Expr:
        # The double's exact value settles what looks like a tie, except a lone 5 that Java reads with an exponent.
        tie = r"strlen($1) = $2 + 1 AND suffix($1, '5') AND NOT regexp_full_match($0, '0\.0{3,}5')"
        by_value = native("format('{:.' || $1 || 'f}', abs($0))", STRING, number, places)
        is_tie = native(tie, BOOLEAN, digits, fraction_part(digits), places)
        return when(is_tie, by_value, to_places(digits, places, half_even=True))

    return let(unsigned_digits(number), rounded)


def _signed(number: Expr, digits: Expr, positive: tuple[str, str], negative: tuple[str, str]) -> Expr:
    if number.type == DOUBLE:
        digits = native("CASE WHEN isinf($0) THEN '∞' ELSE $1 END", STRING, number, digits)
    template = "CASE WHEN $0 THEN $4 ELSE $2 END || $1 || CASE WHEN $0 THEN $5 ELSE $3 END"
    shown = native(template, STRING, is_negative(number), digits, *positive, *negative)
    return when(native("isnan($0)", BOOLEAN, number), literal("NaN"), shown) if number.type == DOUBLE else shown


def _unquoted(affix: str) -> str:
    return re.sub(r"'(')|'", r"\1", affix)


def _by_pattern(number: Expr, pattern: str) -> Expr:
    parts = re.fullmatch(_PATTERN, pattern)
    percents = [re.sub("'[^']*'", "", each).count("%") for each in pattern.split(";")]
    if not parts or max(percents) > 1:
        raise UnsupportedError(f'format_number on the embedded engine does not read the pattern "{pattern}"')
    whole, fraction = parts[2], parts[3] or ""
    least_whole, least_places, places = whole.count("0"), fraction.count("0"), len(fraction[1:])
    if fraction and not least_whole + least_places:
        least_whole, least_places = (1, 0) if whole else (0, 1)
    positive = _unquoted(parts[1]), _unquoted(parts[4])
    negative = positive if parts[5] is None else (_unquoted(parts[5]), _unquoted(parts[6]))
    if negative == positive:
        negative = f"-{positive[0]}", positive[1]

    def laid_out(rounded: Expr) -> Expr:
        significant = native("ltrim($0, '0')", STRING, whole_part(rounded))
        before = native("repeat('0', $1 - strlen($0)) || $0", STRING, significant, least_whole)
        after = (
            replace_all(fraction_part(rounded), f"0{{1,{places - least_places}}}$", "")
            if places > least_places
            else fraction_part(rounded)
        )
        digits = native("rtrim($0 || '.' || $1, '.')", STRING, before, after)
        digits = native("CASE WHEN $0 = '' THEN '0' ELSE $0 END || $1", STRING, digits, "." if fraction == "." else "")
        return grouped(digits, len(whole.rpartition(",")[2])) if "," in whole else digits

    def shown(value: Expr) -> Expr:
        if percents[0] and value.type != DOUBLE:
            hundredfold = replace_all(
                native("$0 || CASE WHEN contains($0, '.') THEN '00' ELSE '.00' END", STRING, unsigned_digits(value)),
                r"\.(..)",
                r"\1.",
            )
            rounded = to_places(native(r"regexp_replace($0, '00$$', '')", STRING, hundredfold), places, half_even=True)
        else:
            rounded = _rounded(value, literal(places))
        return _signed(value, let(rounded, laid_out), positive, negative)

    return let(native("$0 * 100", DOUBLE, number) if percents[0] and number.type == DOUBLE else number, shown)
