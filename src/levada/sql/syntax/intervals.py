"""Interval literals."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

from levada.errors import LevadaError
from levada.sql.expressions import Expr, Literal
from levada.sql.syntax import trees
from levada.sql.syntax.cursor import Cursor
from levada.sql.types import INTERVAL_FIELDS, IntervalType

UNIT_SIZES = {
    "year": 12,
    "month": 1,
    "week": 604_800_000_000,
    "day": 86_400_000_000,
    "hour": 3_600_000_000,
    "minute": 60_000_000,
    "second": 1_000_000,
    "millisecond": 1000,
    "microsecond": 1,
}
"""In months for the first two, and otherwise in microseconds."""

FIELD_LIMITS = {"month": 12, "hour": 24, "minute": 60, "second": 60}
FIELD_SEPARATORS = {"month": "-", "hour": " ", "minute": ":", "second": ":"}
_FIELD_OF = {"week": "day", "millisecond": "second", "microsecond": "second"}
_AMOUNT = r"([+-]?)\s*(\d+(?:\.\d{0,9})?|\.\d{1,9})\s+([a-z]+?)s?(?:\s+|$)"


def read_interval(cursor: Cursor) -> trees.Interval | None:
    """None, with the cursor where it was, if the word INTERVAL here is only a name."""
    start = cursor.position
    cursor.advance()
    amounts = []
    while amount := _read_amount(cursor):
        amounts.append(amount)
    if len(amounts) == 1 and cursor.take("TO"):
        sign, value, unit = amounts[0]
        return trees.Interval(value, f"{sign}{unit} to {cursor.name().lower()}")
    if amounts:
        return trees.Interval(" ".join(f"{_signed(sign, value)} {unit}" for sign, value, unit in amounts))
    if cursor.current.kind == "string":
        return trees.Interval(cursor.advance().text)
    cursor.move_to(start)
    return None


def _read_amount(cursor: Cursor) -> tuple[str, str, str] | None:
    start = cursor.position
    sign = cursor.take("+", "-").strip("+")
    value, unit = cursor.current, cursor.following.key.lower()
    if (
        value.kind in ("number", "string")
        and unit.removesuffix("s") in UNIT_SIZES
        and not re.search("[a-zA-Z]", value.text)
    ):
        cursor.advance(2)
        return sign, value.text, unit
    cursor.move_to(start)
    return None


def _signed(sign: str, value: str) -> str:
    return value[1:] if sign and value.startswith("-") else sign + value


def fields_of(interval: IntervalType) -> Sequence[str]:
    return INTERVAL_FIELDS[INTERVAL_FIELDS.index(interval.start) : INTERVAL_FIELDS.index(interval.end) + 1]


def value_pattern(interval: IntervalType) -> str:
    """Matches a value such as `-1 02:03:04.5`, with groups for the sign, each field and the fraction."""
    later = "".join(rf"{FIELD_SEPARATORS[name]}(\d\d?)" for name in fields_of(interval)[1:])
    return rf"([+-]?)(\d{{1,18}}){later}" + (r"(?:\.(\d{1,9}))?" if interval.end == "second" else "()")


def unit_amounts(text: str) -> list[tuple[str, int]] | None:
    """The units in a text such as `1 day -2 hours`, each with its months or microseconds. None if it is invalid."""
    text = re.sub(r"^interval\s+", "", text.strip().lower())
    if not re.fullmatch(f"(?:{_AMOUNT})+", text, re.ASCII):
        return None
    found = re.findall(_AMOUNT, text)
    if any(unit not in UNIT_SIZES or ("." in number and unit != "second") for _, number, unit in found):
        return None
    return [(unit, int(Decimal(sign + number) * UNIT_SIZES[unit])) for sign, number, unit in found]


def interval_literal(node: trees.Interval) -> Expr:
    result, count = _spanning(node.text, node.span) if node.span else _summed(node.text)
    limit = 2**31 if result.in_months else 2**63
    if not -limit <= count < limit:
        raise LevadaError(f'the interval "{node.text}" is too long')
    return Literal(result, count)


def _summed(text: str) -> tuple[IntervalType, int]:
    if not (amounts := unit_amounts(text)):
        raise LevadaError(f'"{text}" is not an interval', hint="Write, for example, INTERVAL 1 DAY 2 HOURS.")
    names = sorted((_FIELD_OF.get(unit, unit) for unit, _ in amounts), key=INTERVAL_FIELDS.index)
    result = IntervalType(names[0], names[-1])
    if result.in_months and result.end not in ("year", "month"):
        raise LevadaError(f'the interval "{text}" mixes years or months with shorter units', hint="Add two intervals.")
    return result, sum(count for _, count in amounts)


def _spanning(text: str, span: str) -> tuple[IntervalType, int]:
    result = IntervalType(*span.lstrip("-").split(" to "))
    names = fields_of(result) if {result.start, result.end} <= set(INTERVAL_FIELDS) else ()
    if len(names) < 2 or (result.in_months and result.end != "month"):
        raise LevadaError(f"there is no type {result}")
    match = re.fullmatch(value_pattern(result), text.strip(), re.ASCII)
    sign, *numbers, fraction = match.groups("") if match else ("", "")
    counts = dict(zip(names, map(int, numbers), strict=False))
    if not match or any(counts[name] >= FIELD_LIMITS[name] for name in names[1:]):
        raise LevadaError(f'"{text}" is not an {result}')
    total = sum(count * UNIT_SIZES[name] for name, count in counts.items()) + int(fraction.ljust(6, "0")[:6])
    return result, -total if (sign == "-") != span.startswith("-") else total
