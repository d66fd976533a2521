"""Binds HAVING, QUALIFY and ORDER BY, where a select item's name hides an input's, except inside an aggregate."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from levada.errors import LevadaError
from levada.sql.binding.bind import Binder
from levada.sql.binding.scope import Scope
from levada.sql.expressions import Expr
from levada.sql.registry import lookup
from levada.sql.syntax import trees
from levada.sql.syntax.queries import tree_of

_OUTPUT_MARK = "\0"


def bind_with_outputs(node: exp.Expr, scope: Scope, outputs: Sequence[tuple[str, Expr]]) -> Expr:
    def marked(tree: trees.Tree) -> trees.Tree:
        if not isinstance(tree, trees.Name):
            return tree if _reads_inputs(tree) else trees.map_parts(tree, marked)
        first, *fields = tree.path
        found = {value for name, value in outputs if name.lower() == first.lower()}
        if not found or (fields and scope.of_table(first)):
            return tree
        if len(found) > 1:
            raise LevadaError(f'the name "{first}" is ambiguous: more than one column has it')
        scope.aliases[_OUTPUT_MARK + first.lower()] = found.pop()
        return trees.Name((_OUTPUT_MARK + first, *fields))

    return Binder(scope).bind(marked(tree_of(node)))


def _reads_inputs(tree: trees.Tree) -> bool:
    if not isinstance(tree, trees.Function) or tree.window or tree.name == "struct":
        return False
    return lookup(tree.name).kind == "aggregate"
