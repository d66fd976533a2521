"""Whole SQL queries as plan nodes. The planner is loaded by the first query, since SQLGlot is slow to import."""

from __future__ import annotations

from levada.errors import LevadaError
from levada.plan.nodes import Node
from levada.plan.query.context import Context, Tables
from levada.sql.binding.scope import Scope
from levada.sql.syntax import trees
from levada.sql.syntax.parse import parse_query

__all__ = ["Tables", "plan_query", "scope_of"]


def _planned(query: trees.Query, context: Context) -> Node:
    from levada.plan.query.statements import planned

    return planned(query, context)


def scope_of(source: Node, tables: Tables) -> Scope:
    """The scope of an expression over `source`, whose subqueries may read `tables`."""
    return Context(tables, _planned).scope(source)


def plan_query(text: str, tables: Tables) -> Node:
    from sqlglot import exp

    tree = parse_query(text)
    if not isinstance(tree, exp.Query | exp.Values):
        raise LevadaError("this SQL must be a query, such as SELECT", hint="Use an output to write data.")
    return Context(tables, _planned).plan(tree)
