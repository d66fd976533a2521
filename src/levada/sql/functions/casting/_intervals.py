"""Casts to and from intervals."""

from __future__ import annotations

from levada.errors import UnsupportedError
from levada.sql.database import constant
from levada.sql.expressions import Expr, literal
from levada.sql.forms import fail, let, native, references, stored_as
from levada.sql.functions.casting._temporal_text import BLANKS
from levada.sql.functions.numbers._decimals import unscaled
from levada.sql.functions.numbers._integers import HUGEINT
from levada.sql.functions.temporal._calendar import fraction_micros, or_else
from levada.sql.functions.temporal._clock import DAY, HOUR, MINUTE, SECOND
from levada.sql.registry import ArgumentError
from levada.sql.settings import settings
from levada.sql.syntax.intervals import (
    FIELD_LIMITS,
    FIELD_SEPARATORS,
    UNIT_SIZES,
    fields_of,
    unit_amounts,
    value_pattern,
)
from levada.sql.types import (
    BIGINT,
    CALENDAR_INTERVAL,
    INT,
    INTERVAL_FIELDS,
    STRING,
    DataType,
    DecimalType,
    IntervalType,
    internal,
)

SECONDS = DecimalType(19, 6)


def interval_cast(value: Expr, target: DataType) -> Expr:
    source = value.type
    if isinstance(source, IntervalType):
        if target == STRING:
            return let(value, lambda each: _to_text(each, source))
        if isinstance(target, IntervalType) and target.in_months == source.in_months:
            return native("$0 - $0 % $1", target, value, 1 if target.end == "second" else UNIT_SIZES[target.end])
        if target.is_numeric and not target.is_floating:
            return _to_number(value, source, target)
    elif isinstance(target, IntervalType):
        if source == STRING:
            return let(value, lambda each: _from_text(each, target))
        if source.is_numeric and not source.is_floating:
            return narrowed(scaled(literal(UNIT_SIZES[target.end]), value), target)
    elif (source, target) == (CALENDAR_INTERVAL, STRING):
        return let(value, _calendar_text)
    elif (source, target) == (STRING, CALENDAR_INTERVAL):
        return _calendar_constant(constant(value, "a cast to interval"))
    raise ArgumentError(f"{source} cannot be cast to {target}")


def narrowed(count: Expr, target: DataType) -> Expr:
    """An overflow fails even with ANSI mode off."""
    return native(f"{'TRY_' if settings().trying else ''}CAST($0 AS {target.storage})", target, count)


def as_fraction(number: Expr) -> tuple[Expr, Expr]:
    """The numerator and denominator of an integer or a decimal."""
    if not isinstance(number.type, DecimalType):
        return stored_as(number, HUGEINT), literal(1)
    if number.type.scale > 18:
        raise UnsupportedError(f"the embedded engine cannot combine an interval with {number.type}")
    return unscaled(number), literal(10**number.type.scale)


def rounded_ratio(count: Expr, numerator: Expr, denominator: Expr) -> Expr:
    """`count * numerator / denominator`, with halves rounded away from zero."""
    product = native("CAST($0 AS HUGEINT) * $1", HUGEINT, count, numerator)
    if denominator == literal(1):
        return product
    return native("($0 + sign($0) * (abs($1) // 2)) // $1", HUGEINT, product, denominator)


def scaled(count: Expr, factor: Expr) -> Expr:
    return rounded_ratio(count, *as_fraction(factor))


def as_seconds(count: Expr, result: DataType = SECONDS) -> Expr:
    return native(f"CAST(CAST($0 AS DECIMAL(19,0)) * 0.000001 AS {result.storage})", result, count)


def _to_number(value: Expr, source: IntervalType, target: DataType) -> Expr:
    if source.end == "second" and not target.is_integral:
        return narrowed(as_seconds(value), target)
    return narrowed(native("$0 // $1", BIGINT, value, UNIT_SIZES[source.end]), target)


def _fraction_text(count: str) -> str:
    return f"rtrim(rtrim(printf('.%06d', abs({count} % {SECOND})), '0'), '.')"


def _to_text(value: Expr, source: IntervalType) -> Expr:
    first, *later = fields_of(source)
    digits = "%d" if source.in_months else "%02d"
    layout = ("%d" if first == "day" else digits) + "".join(FIELD_SEPARATORS[name] + digits for name in later)
    numbers = [f"abs(CAST($0 AS HUGEINT) // {UNIT_SIZES[first]})"]
    numbers += [f"abs($0 // {UNIT_SIZES[name]} % {FIELD_LIMITS[name]})" for name in later]
    fraction = f" || {_fraction_text('$0')}" if source.end == "second" else ""
    template = f"$1 || if($0 < 0, '-', '') || printf($2, {', '.join(numbers)}){fraction} || $3"
    return native(template, STRING, value, "INTERVAL '", layout, "'" + str(source).removeprefix("interval").upper())


def _from_text(text: Expr, target: IntervalType) -> Expr:
    names = fields_of(target)
    units = str(target).removeprefix("interval").replace(" ", r"\s+")
    spelt_out = rf"(?i)^{BLANKS}interval\s+([+-]?)'([^']*)'{units}{BLANKS}$"
    bare = native(r"regexp_replace($0, $1, '\2')", STRING, text, spelt_out)
    negated = native("regexp_extract($0, $1, 1)", STRING, text, spelt_out)
    extract = f"regexp_extract($0, $1, {['sign', *names, 'fraction']})"
    numbers = {name: f'TRY_CAST($0."{name}" AS HUGEINT)' for name in names}
    in_range = " AND ".join(f"{numbers[name]} < {FIELD_LIMITS[name]}" for name in names[1:]) or "true"
    total = " + ".join(f"{number} * {UNIT_SIZES[name]}" for name, number in numbers.items())
    signed = f"({total} + $1) * if(($0.sign = '-') = ($2 = '-'), 1, -1)"
    template = f"CASE WHEN {in_range} THEN TRY_CAST({signed} AS {target.storage}) END"
    result = let(
        native(extract, internal("STRUCT"), bare, f"^{BLANKS}{value_pattern(target)}{BLANKS}$"),
        lambda found: native(template, target, found, fraction_micros(native("$0.fraction", STRING, found)), negated),
    )
    return result if settings().trying else or_else(result, [text], fail("cannot cast '", text, f"' to {target}"))


def calendar_interval(months: Expr, days: Expr, time: Expr) -> Expr:
    return native("to_months($0) + to_days($1) + to_microseconds($2)", CALENDAR_INTERVAL, months, days, time)


def calendar_parts(value: Expr) -> tuple[Expr, Expr, Expr]:
    """Its months, days and microseconds."""
    return (
        native("CAST(year($0) * 12 + month($0) AS INTEGER)", INT, value),
        native("CAST(day($0) AS INTEGER)", INT, value),
        native(f"hour($0) * {HOUR} + minute($0) * {MINUTE} + microsecond($0)", BIGINT, value),
    )


def _calendar_constant(text: str | None) -> Expr:
    if not (amounts := unit_amounts(text or "")):
        return literal(None, CALENDAR_INTERVAL)
    months, days = (sum(n for unit, n in amounts if unit in units) for units in (("year", "month"), ("week", "day")))
    time = sum(count for _, count in amounts) - months - days
    return calendar_interval(literal(months), literal(days // DAY), literal(time))


def _calendar_text(value: Expr) -> Expr:
    parts = [native(f"nullif({name}($0), 0) || ' {name}s'", STRING, value) for name in INTERVAL_FIELDS[:-1]]
    seconds = f"CASE WHEN $0 <> 0 THEN if($0 < 0, '-', '') || abs($0) // {SECOND} || {_fraction_text('$0')} || $1 END"
    parts.append(native(seconds, STRING, native("microsecond($0)", BIGINT, value), " seconds"))
    joined = f"concat_ws(' ', {references(len(parts), start=1)})"
    return native(
        f"CASE WHEN $0 IS NOT NULL THEN coalesce(nullif({joined}, ''), '0 seconds') END", STRING, value, *parts
    )
