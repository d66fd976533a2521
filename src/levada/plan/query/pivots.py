"""PIVOT and UNPIVOT."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs
from sqlglot import exp

from levada.errors import LevadaError
from levada.plan import build
from levada.plan.nodes import Item, Node
from levada.plan.query.context import only_clauses
from levada.plan.select_list import generated
from levada.sql import types
from levada.sql.binding.bind import Binder, written_name
from levada.sql.binding.coercion import cast
from levada.sql.binding.naming import generated_name
from levada.sql.binding.scope import Scope
from levada.sql.database import constant
from levada.sql.expressions import NULL, Call, Column, Expr, Modifiers, columns_in, has_aggregate, literal, substitute
from levada.sql.registry import call

_SQLGLOT_NOTES = ("columns", "identify_pivot_strings", "prefixed_pivot_columns", "pivot_column_naming")


def pivot_items(column: Column, values: Sequence[tuple[str, Expr]], aggregates: Sequence[Item]) -> list[Item]:
    """A column for each labelled value and each aggregate, named as Spark names it."""
    # Spark leaves a cell with no rows null only when all the results are numbers or booleans.
    # Otherwise it aggregates nulls there, so that a count is 0 and a list is empty.
    sparse = all(each.value.type.is_numeric or each.value.type == types.BOOLEAN for each in aggregates)
    items = []
    for label, value in values:
        matches = call("<=>", column, cast(value, column.type))
        for each in aggregates:
            if not has_aggregate(each.value):
                raise LevadaError(f'a pivot needs aggregates, and "{each.columns[0].name}" is not one')
            cell = _restricted(each.value, matches, skip_nulls=not sparse)
            if sparse:
                cell = call("case", call("bool_or", matches), cell)
            items.append(build.named(cell, label if len(aggregates) == 1 else f"{label}_{each.columns[0].name}"))
    return items


def _restricted(value: Expr, test: Expr, skip_nulls: bool) -> Expr:
    def restrict(part: Expr) -> Expr | None:
        if not (isinstance(part, Call) and part.is_aggregate):
            return None
        given = part.modifiers or Modifiers()
        modifiers = structs.replace(
            given,
            filter=call("and", given.filter, test) if given.filter else test,
            ignore_nulls=given.ignore_nulls or (skip_nulls and part.name.startswith(("first", "last"))),
        )
        return call(part.name, *part.arguments, modifiers=modifiers)

    return substitute(value, restrict)


def reshape(rows: Node, node: exp.Expr, scope: Scope) -> Node:
    only_clauses(node, "expressions", "fields", "unpivot", "include_nulls", "alias", *_SQLGLOT_NOTES)
    field, *others = node.args["fields"]
    if others or not field.expressions:
        raise LevadaError("PIVOT and UNPIVOT take one FOR, with a list after IN")
    return (_unpivot if node.args.get("unpivot") else _pivot)(rows, node, field, Binder(scope))


def _unaliased(node: exp.Expr) -> exp.Expr:
    return node.this if isinstance(node, exp.Alias) else node


def _members(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]


def _pivot(rows: Node, node: exp.Expr, field: exp.Expr, binder: Binder) -> Node:
    subject = build.named(binder.bind(field.this), "pivot")
    aggregates = []
    for each in node.expressions:
        value = binder.bind(_unaliased(each))
        aggregates.append(build.named(value, each.alias or generated_name(value)))
    values = []
    for each in field.expressions:
        value = binder.bind(_unaliased(each))
        label = constant(cast(value, types.STRING), "a PIVOT value")
        values.append((each.alias or ("null" if label is None else label), value))
    used = columns_in(subject.value, *(each.value for each in aggregates))
    keys = [each for each in rows.columns if each not in used]
    source = build.project(rows, [*rows.columns, subject])
    return build.aggregate(source, keys, pivot_items(subject.columns[0], values, aggregates))


def _unpivot(rows: Node, node: exp.Expr, field: exp.Expr, binder: Binder) -> Node:
    names = [field.this.name, *(each.name for part in node.expressions for each in _members(part))]
    labels, groups = [], []
    for each in field.expressions:
        members = _members(_unaliased(each))
        groups.append([binder.bind(member) for member in members])
        spelled = (written_name(member, value) or "" for member, value in zip(members, groups[-1], strict=True))
        labels.append(literal(each.alias or "_".join(spelled)))
    if any(len(group) != len(names) - 1 for group in groups):
        raise LevadaError(f"each entry of this UNPIVOT needs {len(names) - 1} column(s)")
    columns = [build.one_column(column, "UNPIVOT") for column in zip(*groups, strict=True)]
    entries = [
        call("named_struct", *(part for at, value in enumerate(row) for part in (literal(f"col{at}"), value)))
        for row in zip(labels, *columns, strict=True)
    ]
    item = generated(call("inline", call("array", *entries)), names)
    used = {value for group in groups for value in group}
    result = build.project(rows, [*(each for each in rows.columns if each not in used), item])
    if node.args.get("include_nulls"):
        return result
    return build.filter_rows(result, call("isnotnull", call("coalesce", *item.columns[1:], NULL)))
