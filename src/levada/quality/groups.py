"""Checks whose findings are groups of rows, or other things that are not the table's rows."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from msgspec import structs

from levada.plan import build
from levada.plan.lowering import Context
from levada.plan.nodes import Item, Node
from levada.portable.verdicts import Expectation
from levada.quality import measures
from levada.quality.additions import lookup, private
from levada.quality.base import Check, Things, widened
from levada.quality.subject import Subject
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import FALSE, NULL, Expr, literal
from levada.sql.registry import call

GROUP_BY = "Check each group of these columns by itself. Null is a group like any other."
NOTHING_CHECKED = "there was nothing to check"


def grouped(rows: Node, keys: Sequence[Expr], items: Sequence[Item]) -> Node:
    """The keys, as new columns, and then the aggregates."""
    added = [private(each) for each in keys]
    source = build.project(rows, [*rows.columns, *added]) if added else rows
    return build.aggregate(source, [each.columns[0] for each in added], items)


def things_of(
    rows: Node, identity: Sequence[tuple[str, Expr]], figures: dict[str, Expr], violation: Expr, subject: Subject
) -> Things:
    """A figure gives way to an identifying column of the same name."""
    taken = {name.lower() for name, _ in identity}
    named = [*identity, *((f"{name}_" if name in taken else name, value) for name, value in figures.items())]
    node = build.project(rows, [*(build.named(value, str(name)) for name, value in named), private(violation)])
    *shown, flag = node.columns
    keys = tuple(shown[: len(identity)])
    return Things(rows=node, violation=flag, identity=keys, shown=tuple(shown), level=subject.level_among(keys))


def check_of(things: Things, expectation: Expectation) -> Check:
    """It fails if any of the things does, and warns if there are none."""
    failed = measures.count_where(things.violation)
    return Check(
        expectation=dataclasses.replace(expectation, unjudged=NOTHING_CHECKED),
        value=failed,
        count=call("if", call(">", measures.row_count(), literal(0)), failed, NULL),
        over=things.rows,
        things=things,
        failing_rows=build.project(build.filter_rows(things.rows, things.violation), things.shown),
    )


def per_group(whole: Check, label: str, names: Sequence[str], rows: Node, context: Context, subject: Subject) -> Check:
    """A measurement taken of each group. Unless it rejects rows itself, it rejects those of a group that fails."""
    keys = [context.sql.reference(name, rows) for name in names]
    measured = grouped(widened(rows, [whole], [whole.value]), keys, [private(cast(whole.value, types.DOUBLE))])
    *found, value = measured.columns
    stated = whole.expectation
    missed = measures.any_of([call("not", measures.meets(value, each)) for each in stated.must_be])
    things = things_of(measured, list(zip(names, found, strict=True)), {"measured": value}, missed, subject)
    wanted = [f"must be {' and '.join(stated.must_be)}"] * bool(stated.must_be)
    wanted += [f"should be {stated.warn}"] * bool(stated.warn)
    message = f"{label} {', and '.join(wanted)}, and is not in <count> group(s) by {', '.join(names)}"
    # The value is 2 for a failure and 1 for a warning.
    check = check_of(
        things, dataclasses.replace(stated, message=message, must_be=("< 2",), warn="< 1", is_metric=False)
    )
    warns = call("not", measures.meets(things.shown[-1], stated.warn)) if stated.warn else FALSE
    warned, has_failed = measures.count_where(warns), call(">", check.value, literal(0))
    has_warned = call(">", warned, literal(0))
    added, (in_failed_group,) = lookup(keys, things.rows, things.identity, things.violation)
    return structs.replace(
        check,
        value=call("case", has_failed, literal(2), has_warned, literal(1), literal(0)),
        count=call("if", call("and", has_warned, call("not", has_failed)), warned, check.count),
        violation=whole.violation or in_failed_group,
        additions=(*whole.additions, added),
    )
