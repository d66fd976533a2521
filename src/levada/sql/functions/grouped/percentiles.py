"""Percentiles, the median and the mode."""

from __future__ import annotations

from levada.errors import UnsupportedError
from levada.sql.binding.coercion import expect
from levada.sql.binding.sorting import check_sortable
from levada.sql.database import constant, is_constant
from levada.sql.expressions import FALSE, Call, Expr, Modifiers, SortKey
from levada.sql.forms import aggregate, fail, is_present, let, native, references, stored_as, when
from levada.sql.functions.grouped.aggregates import check_whole_partition, flag, order_keys
from levada.sql.registry import ArgumentError, function, with_defaults
from levada.sql.types import BIGINT, BOOLEAN, DOUBLE, ArrayType, IntervalType

_DOUBLES = ArrayType(DOUBLE)


def _fractions(value: Expr) -> list[float]:
    if not is_constant(value):
        raise ArgumentError("the percentage must be a constant")
    given = constant(expect(value, _DOUBLES if isinstance(value.type, ArrayType) else DOUBLE))
    fractions = [each or 0.0 for each in given] if isinstance(given, list) else [given]
    if not all(each is not None and 0 <= each <= 1 for each in fractions):
        raise ArgumentError("a percentage must be from 0.0 to 1.0")
    return fractions


def _interpolated(values: Expr, fraction: float) -> Expr:
    def at(position: Expr) -> Expr:
        low, high = (
            native(f"$0[CAST({end}($1) AS BIGINT) + 1]", DOUBLE, values, position) for end in ("floor", "ceil")
        )
        template = "CASE WHEN $0 = $1 THEN $0 ELSE (ceil($2) - $2) * $0 + ($2 - floor($2)) * $1 END"
        return native(template, DOUBLE, low, high, position)

    return let(native("(len($0) - 1) * $1", DOUBLE, values, fraction), at)


def _discrete(values: Expr, fraction: float) -> Expr:
    return native("$0[greatest(CAST(ceil(len($0) * $1) AS BIGINT), 1)]", DOUBLE, values, fraction)


def _sorted_values(number: Expr, frequency: Expr | None, descending: bool) -> Expr:
    if frequency is None:
        values: Expr = aggregate("list", _DOUBLES, number, where=is_present(number))
    else:
        negative = native("$0 < 0", BOOLEAN, frequency)
        times = when(negative, fail("a frequency cannot be negative, as ", frequency, " is"), frequency)
        copies = native("repeat([$0], $1)", _DOUBLES, number, times)
        values = native(
            "flatten($0)", _DOUBLES, aggregate("list", ArrayType(_DOUBLES), copies, where=is_present(number))
        )
    return native(f"nullif(list_{'reverse_' * descending}sort($0), [])", _DOUBLES, values)


def _percentile(
    key: SortKey, percentage: Expr | None, modifiers: Modifiers, frequency: Expr | None = None, discrete: bool = False
) -> Expr:
    kind = key.value.type if isinstance(key.value.type, IntervalType) else DOUBLE
    number = expect(key.value, DOUBLE) if kind == DOUBLE else stored_as(key.value, DOUBLE)
    if isinstance(kind, IntervalType):
        kind = IntervalType("year", "month") if kind.in_months else IntervalType("day", "second")
    fractions = [0.5] if percentage is None else _fractions(percentage)

    def result(found: list[Expr], present: Expr) -> Expr:
        typed = [each if kind == DOUBLE else native(f"CAST(trunc($0) AS {kind.storage})", kind, each) for each in found]
        if percentage is None or not isinstance(percentage.type, ArrayType):
            return typed[0]
        listed = native(f"CAST([{references(len(typed))}] AS {kind.storage}[])", ArrayType(kind), *typed)
        return when(present if found else FALSE, listed)

    # DuckDB's own form is faster, above all in a window, but elsewhere can be off in the last digit.
    if frequency is None and (modifiers.window or (fractions == [0.5] and not discrete)):
        sign = "-" * key.descending
        form, signed = "quantile_disc" if discrete else "quantile_cont", native(f"{sign}$0", DOUBLE, number)
        found: list[Expr] = [
            native(f"{sign}$0 + 0", DOUBLE, aggregate(form, DOUBLE, signed, each)) for each in fractions
        ]
        return result(found, native("$0 > 0", BOOLEAN, aggregate("count", BIGINT, number)))
    pick = _discrete if discrete else _interpolated
    values = _sorted_values(number, frequency, key.descending)
    return let(values, lambda listed: result([pick(listed, each) for each in fractions], is_present(listed)))


@function("percentile", kind="aggregate", label=with_defaults("1", after=2))
def percentile(value: Expr, percentage: Expr, frequency: Expr | None = None, *, modifiers: Modifiers) -> Expr:
    if frequency is not None and not frequency.type.is_integral:
        raise ArgumentError("the frequency must be a whole number")
    if frequency is not None and modifiers.distinct:
        raise UnsupportedError("the embedded engine has no percentile with both DISTINCT and a frequency")
    return _percentile(SortKey(value), percentage, modifiers, frequency)


@function("median", kind="aggregate")
def median(value: Expr, *, modifiers: Modifiers) -> Expr:
    check_whole_partition(modifiers)
    return _percentile(SortKey(value), None, modifiers)


def _define_within_group(name: str) -> None:
    @function(name, kind="aggregate")
    def within_group(percentage: Expr, *, modifiers: Modifiers) -> Expr:
        check_whole_partition(modifiers)
        if len(modifiers.order) != 1 or modifiers.distinct:
            raise ArgumentError("it needs WITHIN GROUP with one ORDER BY key, and no DISTINCT")
        return _percentile(order_keys(modifiers)[0], percentage, modifiers, discrete=name == "percentile_disc")


def _mode_label(call: Call, labels: list[str]) -> str:
    if len(labels) == 2 and constant(call.arguments[1]):
        return f"mode() WITHIN GROUP (ORDER BY {labels[0]} DESC)"
    return f"mode({''.join(labels[:1])})"


@function("mode", kind="aggregate", label=_mode_label)
def mode(value: Expr | None = None, lowest: Expr | None = None, *, modifiers: Modifiers) -> Expr:
    order = order_keys(modifiers)
    if len(order) != (value is None):
        raise ArgumentError("it needs either an argument or WITHIN GROUP with one ORDER BY key")
    value = check_sortable(value or order[0].value)
    if flag(lowest, "whether ties go to the lowest value"):
        order = (SortKey(value),)
    # Of values that tie, DuckDB takes the one that it meets first.
    return aggregate("mode", value.type, value, order=order)


_define_within_group("percentile_cont")
_define_within_group("percentile_disc")
