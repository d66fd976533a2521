"""Binds HAVING, QUALIFY and ORDER BY, where a select item's name hides an input's, except inside an aggregate."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from levada.errors import LevadaError
from levada.sql.binding.bind import Binder
from levada.sql.binding.clauses import CLAUSES
from levada.sql.binding.scope import Scope
from levada.sql.expressions import Expr
from levada.sql.registry import lookup

_OUTPUT_MARK = "\0"


def bind_with_outputs(node: exp.Expr, scope: Scope, outputs: Sequence[tuple[str, Expr]]) -> Expr:
    node = node.copy()
    for each in node.walk(prune=_reads_inputs):
        if not isinstance(each, exp.Column) or (each.table and scope.of_table(each.parts[0].name)):
            continue
        first = each.parts[0]
        found = {value for name, value in outputs if name.lower() == first.name.lower()}
        if len(found) > 1:
            raise LevadaError(f'the name "{first.name}" is ambiguous: more than one column has it')
        if found:
            first.set("this", _OUTPUT_MARK + first.name.lower())
            scope.aliases[first.name] = found.pop()
    return Binder(scope).bind(node)


def _reads_inputs(node: exp.Expr) -> bool:
    if isinstance(node, exp.Query):
        return True
    inner = outer = node
    while isinstance(inner, CLAUSES):
        inner = inner.this
    while isinstance(outer.parent, CLAUSES) and outer.arg_key == "this":
        outer = outer.parent
    if isinstance(outer, exp.Window) or not isinstance(inner, exp.Anonymous):
        return False
    return inner.name.lower() != "struct" and lookup(inner.name.lower()).kind == "aggregate"
