"""Queries inside expressions."""

from __future__ import annotations

from collections.abc import Sequence

from levada.errors import LevadaError, UnsupportedError
from levada.sql.binding.coercion import unify
from levada.sql.binding.scope import Scope
from levada.sql.expressions import Expr, Subquery
from levada.sql.syntax import trees
from levada.sql.types import BOOLEAN


def subquery(node: trees.Subquery, scope: Scope, operands: Sequence[Expr]) -> Expr:
    kind = node.kind
    if scope.plan_query is None:
        raise LevadaError("a subquery cannot be used here")
    if kind == "in" and node.query.unnest().key == "values":
        # Spark reads `VALUES (1)` here as a call of a function.
        raise UnsupportedError("the embedded engine has no VALUES directly after IN", hint="List the values.")
    border = Scope(outer=scope)
    plan = scope.plan_query(node.query, border)
    outer_columns = tuple(border.outer_columns)
    if kind == "exists":
        return Subquery(BOOLEAN, kind, plan, (), outer_columns)
    if len(plan.columns) != (wanted := len(operands) or 1):
        raise LevadaError(f"this subquery must give {wanted} column(s), not {len(plan.columns)}")
    if kind == "scalar":
        return Subquery(plan.columns[0].type, kind, plan, (), outer_columns)
    left, right = zip(*(unify(pair) for pair in zip(operands, plan.columns, strict=True)), strict=True)
    return Subquery(BOOLEAN, kind, plan, left, outer_columns, right)
