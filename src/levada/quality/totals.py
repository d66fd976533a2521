"""Two sets of totals side by side, group by group."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

from levada.errors import LevadaError, located
from levada.plan import build
from levada.plan.lowering import Context
from levada.plan.nodes import Item, Node
from levada.quality import measures
from levada.quality.additions import private
from levada.spec import Text, place_of
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import FALSE, TRUE, Column, Expr, Literal, has_aggregate, literal
from levada.sql.registry import call

_ALLOWANCE = re.compile(r"(\d{1,18}(?:\.\d{0,12})?|\.\d{1,12})\s*(%?)")
_RELATIVE_NOISE, _ABSOLUTE_NOISE = 1e-12, 1e-9
"""Sums of doubles differ by about this much with the order of their terms."""


def totals(rows: Node, keys: Sequence[Expr], measure: str, context: Context) -> Node:
    """The keys, and then an author's aggregate of each group."""
    added = [private(each) for each in keys]
    source, columns = build.project(rows, [*rows.columns, *added]), [each.columns[0] for each in added]
    with located(place_of(measure)):
        outputs = context.sql.select([measure], source, columns)
        total = outputs[0]
        if len(outputs) > 1 or not isinstance(total, Item) or not has_aggregate(total.value):
            raise LevadaError("a measure is one aggregate", hint='Examples: "sum(amount)", "count(*)".')
        if not total.value.type.is_numeric:
            raise LevadaError(f"a measure is a number, and this one is {total.value.type}")
        node = build.aggregate(source, columns, [total if total.aliased else private(total.value, measure)])
    return build.project(node, [private(each) for each in node.columns])


def side_by_side(one: Node, other: Node) -> tuple[Node, Sequence[Column], tuple[Column, Column], Column]:
    """A row for each group of either side; its keys, its two totals, and whether the other side has it."""

    def part(node: Node, is_other: bool) -> Node:
        *keys, total = node.columns
        pair = [Literal(one.columns[-1].type, None), total] if is_other else [total, Literal(other_type, None)]
        return build.project(node, [private(each) for each in (*keys, *pair, TRUE if is_other else FALSE)])

    other_type = other.columns[-1].type
    both = build.set_operation("union", [part(one, False), part(other, True)])
    paired = build.aggregate(both, both.columns[:-3], [private(call("max", each)) for each in both.columns[-3:]])
    *keys, first, second, is_in_other = paired.columns
    return paired, keys, (first, second), is_in_other


def allowance(text: Text) -> tuple[Decimal, bool]:
    """The amount, and whether it is a percentage."""
    if not (found := _ALLOWANCE.fullmatch(text.strip())):
        raise LevadaError(f'"{text}" is not an amount or a percentage', text.location, 'Examples: 0.01, "5%".')
    return Decimal(found[1]), bool(found[2])


def is_within(value: Expr, base: Expr, rise: Text | None, fall: Text | None) -> Expr:
    """Never null. A percentage is of `base`, and nothing is divided, so from 0 any change is too much."""
    is_floating = value.type.is_floating or base.type.is_floating
    if is_floating:
        value, base = cast(value, types.DOUBLE), cast(base, types.DOUBLE)
    else:
        value, base = (cast(e, types.DecimalType(20, 0)) if e.type.is_integral else e for e in (value, base))
    tests = [measures.is_finite(each) if is_floating else call("isnotnull", each) for each in (value, base)]
    for allowed, change in ((rise, call("-", value, base)), (fall, call("-", base, value))):
        if allowed is not None:
            amount, is_percent = allowance(allowed)
            limit = call("*", call("abs", base), literal(amount / 100)) if is_percent else literal(amount)
            if is_floating:
                noise = call("+", call("*", call("abs", base), literal(_RELATIVE_NOISE)), literal(_ABSOLUTE_NOISE))
                limit = call("+", limit, noise)
            tests.append(call("<=", change, limit))
    return call("coalesce", call("and", *tests), FALSE)
