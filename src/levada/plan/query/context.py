"""What each part of a query can see while it is planned."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct, structs

from levada.errors import UnsupportedError
from levada.plan.nodes import Node
from levada.sql.binding.bind import Binder
from levada.sql.binding.scope import Scope
from levada.sql.expressions import Expr
from levada.sql.syntax import trees

Tables = Callable[[str], Node]
"""Finds a view by its dotted name, or raises an error that says why not."""

_CLAUSE_NAMES = {"sample": "TABLESAMPLE", "version": "time travel", "recursive": "WITH RECURSIVE"}


class Context(Struct, frozen=True):
    tables: Tables
    planner: Callable[[trees.Query, Context], Node]
    outer: Scope | None = None
    """The enclosing query's names. It records which of them are used."""

    def plan(self, query: trees.Query) -> Node:
        return self.planner(query, self)

    def inside(self, outer: Scope) -> Context:
        return structs.replace(self, outer=outer)

    def with_view(self, name: str, view: Node) -> Context:
        return structs.replace(self, tables=lambda asked: view if asked.lower() == name.lower() else self.tables(asked))

    def scope(self, *sources: Node) -> Scope:
        columns = [column for source in sources for column in source.columns]
        hidden = [column for source in sources for column in source.hidden]
        return Scope(columns, hidden, self.outer, lambda query, outer: self.inside(outer).plan(query))

    def bind(self, node: trees.Tree, *sources: Node) -> Expr:
        return Binder(self.scope(*sources)).bind(node)


def only_clauses(node: trees.Query, *handled: str) -> None:
    """Refuse any other clause of `node`, so that none is ever ignored."""
    for key, value in node.args.items():
        if value and key not in handled:
            clause = _CLAUSE_NAMES.get(key) or f"{key.strip('_').replace('_', ' ').upper()} in a {node.key}"
            raise UnsupportedError(f"the embedded engine does not run {clause}")
