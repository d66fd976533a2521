"""What surrounds a SELECT: WITH, set operations, LIMIT and OFFSET."""

from __future__ import annotations

from typing import Literal

from sqlglot import exp

from levada.errors import LevadaError
from levada.plan import build
from levada.plan.nodes import Node
from levada.plan.query.context import Context, only_clauses
from levada.plan.query.relations import aliased, relation
from levada.plan.query.selects import ORDER_CLAUSES, SELECT_CLAUSES, check_comparable, ordered, select
from levada.sql import types
from levada.sql.database import constant, is_constant
from levada.sql.syntax.queries import tree_of

_AROUND = ("with_", "limit", "offset", *ORDER_CLAUSES)
_OPERATORS: dict[type[exp.Expr], Literal["union", "intersect", "except"]] = {
    exp.Union: "union",
    exp.Intersect: "intersect",
    exp.Except: "except",
}


def planned(node: exp.Expr, context: Context) -> Node:
    if definitions := node.args.get("with_"):
        only_clauses(definitions, "expressions")
        names = [each.alias.lower() for each in definitions.expressions]
        for each in definitions.expressions:
            only_clauses(each, "this", "alias")
            if names.count(each.alias.lower()) > 1:
                raise LevadaError(f'WITH defines "{each.alias}" more than once')
            view = context.plan(each.this)
            context = context.with_view(each.alias, aliased(view, each) if each.alias_column_names else view)
    if isinstance(node, exp.Select):
        only_clauses(node, *SELECT_CLAUSES, *_AROUND)
        rows = select(node, context)
    else:
        rows = ordered(_operand(node, context), node, context)
    count, offset = (_row_count(node.args.get(key), context) for key in ("limit", "offset"))
    return rows if count is None and not offset else build.limit(rows, count, offset or 0)


def _operand(node: exp.Expr, context: Context) -> Node:
    if type(node) not in _OPERATORS:
        return relation(node, context, *_AROUND)
    operator, distinct = _OPERATORS[type(node)], bool(node.args.get("distinct"))
    only_clauses(node, "this", "expression", "distinct", *_AROUND)
    first, others = node.this, [node.expression]
    # A long chain of unions is one node, and so needs no deep recursion.
    while operator == "union" and _is_plain_union(first, distinct):
        others.append(first.expression)
        first = first.this
    rows = build.set_operation(operator, [context.plan(each) for each in (first, *reversed(others))], distinct)
    if distinct or operator != "union":
        check_comparable(rows.columns, operator.upper())
    return rows


def _is_plain_union(node: exp.Expr, distinct: bool) -> bool:
    clauses = {key for key, value in node.args.items() if value}
    return isinstance(node, exp.Union) and clauses == {"this", "expression", *(["distinct"] if distinct else [])}


def _row_count(clause: exp.Expr | None, context: Context) -> int | None:
    if clause is None or (isinstance(clause.expression, exp.Var) and clause.expression.name.upper() == "ALL"):
        return None
    only_clauses(clause, "expression")
    value = context.bind(tree_of(clause.expression))
    count = constant(value) if is_constant(value) and value.type == types.INT else None
    if count is None or count < 0:
        raise LevadaError(f"{clause.key.upper()} needs a constant int that is not negative")
    return int(count)
