"""Whole SQL queries as plan nodes."""

from __future__ import annotations

from collections.abc import Callable

from levada.errors import UnsupportedError
from levada.plan import build
from levada.plan.nodes import Node
from levada.plan.select_list import select_item
from levada.sql.parse import parse_query
from levada.sql.scope import Scope

Tables = Callable[[str], Node]
"""Finds a view by its dotted name, or raises an error that says why not."""


def scope_of(source: Node, tables: Tables) -> Scope:
    """The scope of an expression over `source`, whose subqueries may read `tables`."""
    return Scope(source.columns, source.hidden)


def plan_query(text: str, tables: Tables) -> Node:
    tree = parse_query(text)
    if any(value for key, value in tree.args.items() if key != "expressions"):
        raise UnsupportedError("the embedded engine reads only SELECT without FROM")
    scope = Scope()
    return build.project(build.one_row(), [each for node in tree.expressions for each in select_item(node, scope)])
