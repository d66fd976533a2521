"""PIVOT and UNPIVOT."""

from __future__ import annotations

from sqlglot import exp

from levada.errors import LevadaError
from levada.plan import build
from levada.plan.nodes import Node
from levada.plan.pivoting import pivoted
from levada.plan.query.context import only_clauses
from levada.plan.select_list import generated
from levada.sql import types
from levada.sql.binding.bind import Binder, written_name
from levada.sql.binding.coercion import cast
from levada.sql.binding.naming import generated_name
from levada.sql.binding.scope import Scope
from levada.sql.database import constant
from levada.sql.expressions import NULL, columns_in, literal
from levada.sql.registry import call
from levada.sql.syntax import trees
from levada.sql.syntax.queries import tree_of

_SQLGLOT_NOTES = ("columns", "identify_pivot_strings", "prefixed_pivot_columns", "pivot_column_naming")


def reshape(rows: Node, node: exp.Expr, scope: Scope) -> Node:
    only_clauses(node, "expressions", "fields", "unpivot", "include_nulls", "alias", *_SQLGLOT_NOTES)
    field, *others = node.args["fields"]
    if others or not field.expressions:
        raise LevadaError("PIVOT and UNPIVOT take one FOR, with a list after IN")
    return (_unpivot if node.args.get("unpivot") else _pivot)(rows, node, field, Binder(scope))


def _pivot(rows: Node, node: exp.Expr, field: exp.Expr, binder: Binder) -> Node:
    subject = build.named(binder.bind(tree_of(field.this)), "pivot")
    aggregates = []
    for each in map(tree_of, node.expressions):
        value = binder.bind(each.unalias())
        aggregates.append(build.named(value, trees.alias_of(each) or generated_name(value)))
    values = []
    for each in map(tree_of, field.expressions):
        value = binder.bind(each.unalias())
        label = constant(cast(value, types.STRING), "a PIVOT value")
        values.append((trees.alias_of(each) or ("null" if label is None else label), value))
    used = columns_in(subject.value, *(each.value for each in aggregates))
    keys = [each for each in rows.columns if each not in used]
    source = build.project(rows, [*rows.columns, subject])
    return pivoted(source, keys, subject.columns[0], values, aggregates)


def _unpivot(rows: Node, node: exp.Expr, field: exp.Expr, binder: Binder) -> Node:
    written = [each for part in (field.this, *node.expressions) for each in trees.members(tree_of(part))]
    names = [each.path[-1] for each in written if isinstance(each, trees.Name)]
    if len(names) < len(written):
        raise LevadaError("UNPIVOT needs names for the columns that it makes")
    labels, groups = [], []
    for each in map(tree_of, field.expressions):
        members = trees.members(each.unalias())
        groups.append([binder.bind(member) for member in members])
        spelled = (written_name(member, value) or "" for member, value in zip(members, groups[-1], strict=True))
        labels.append(literal(trees.alias_of(each) or "_".join(spelled)))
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
