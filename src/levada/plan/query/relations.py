"""The FROM clause: views, VALUES, subqueries, table functions and joins."""

from __future__ import annotations

import itertools

from msgspec import structs
from sqlglot import exp

from levada.errors import LevadaError, UnsupportedError
from levada.plan import build
from levada.plan.nodes import JoinKind, Node, Range, Values
from levada.plan.query.context import Context, only_clauses
from levada.plan.query.pivots import reshape
from levada.plan.select_list import generated
from levada.sql import types
from levada.sql.binding.bind import Binder
from levada.sql.binding.coercion import expect
from levada.sql.binding.conditions import condition
from levada.sql.binding.scope import Scope
from levada.sql.database import constant
from levada.sql.expressions import TRUE, Call, Column, columns_in
from levada.sql.forms import native
from levada.sql.syntax import trees
from levada.sql.syntax.queries import Written, tree_of

_SUFFIXES = ("alias", "joins", "pivots", "laterals")
_JOIN_KINDS: dict[str, JoinKind] = {
    **dict.fromkeys(("", "INNER", "CROSS"), "inner"),
    **dict.fromkeys(("LEFT", "LEFT OUTER"), "left"),
    **dict.fromkeys(("RIGHT", "RIGHT OUTER"), "right"),
    **dict.fromkeys(("FULL", "FULL OUTER"), "full"),
    **dict.fromkeys(("SEMI", "LEFT SEMI"), "semi"),
    **dict.fromkeys(("ANTI", "LEFT ANTI"), "anti"),
}


def from_clause(query: exp.Expr, context: Context) -> Node:
    start = query.args.get("from_")
    return _extended(relation(start.this, context) if start else build.one_row(), query, context)


def relation(node: exp.Expr, context: Context, *handled: str) -> Node:
    """One item of a FROM clause. The caller deals with the `handled` clauses."""
    handled += _SUFFIXES
    match node:
        case exp.Table(this=Written()) | exp.Lateral(this=Written()):
            only_clauses(node, "this", *handled)
            rows = aliased(_table_function(node.this, context), node)
        case exp.Table():
            only_clauses(node, "this", "db", "catalog", *handled)
            rows = aliased(context.tables(".".join(part.name for part in node.parts)), node, node.name)
            # The enclosing query may read the same view, and its columns must not be mistaken for our sort keys.
            rows = structs.replace(rows, ordering=()) if context.outer else rows
        case exp.Values():
            only_clauses(node, "expressions", *handled)
            rows = aliased(_values(node, context), node)
        case exp.Subquery() | exp.Lateral():
            only_clauses(node, "this", *handled)
            rows = context.plan(node.this)
            rows = rows if isinstance(node.this, exp.Table) and not node.alias else aliased(rows, node)
        case _:
            raise UnsupportedError(f"the embedded engine does not read from {node.key.upper()}")
    return _extended(rows, node, context)


def aliased(rows: Node, node: exp.Expr, table: str | None = None) -> Node:
    names = node.alias_column_names
    if names and len(names) != len(rows.columns):
        raise LevadaError(f'"{node.alias}" has {len(rows.columns)} column(s), but {len(names)} name(s) are given')
    return build.alias(rows, node.alias or table, names)


def _extended(rows: Node, node: exp.Expr, context: Context) -> Node:
    """`rows` with the pivots, joins and lateral views that follow `node`."""
    parts = [each for key in ("pivots", "joins", "laterals") for each in node.args.get(key) or ()]
    for part in parts:
        if isinstance(part, exp.Join):
            rows = _join(rows, part, context)
        else:
            rows = _lateral_view(rows, part, context) if isinstance(part, exp.Lateral) else _pivot(rows, part, context)
    return rows


def _pivot(rows: Node, node: exp.Expr, context: Context) -> Node:
    rows = reshape(rows, node, context.scope(rows))
    return aliased(rows, node) if node.alias else rows


def _values(node: exp.Values, context: Context) -> Node:
    binder = Binder(context.scope())
    rows = [[binder.bind(tree_of(each).unalias()) for each in row.expressions] for row in node.expressions]
    for value in itertools.chain(*rows):
        build.check_row_wise(value, "VALUES")
    if len({len(row) for row in rows}) > 1:
        raise LevadaError("the rows of VALUES have different numbers of columns")
    typed = [build.one_column(column, "VALUES") for column in zip(*rows, strict=True)]
    columns = tuple(Column(column[0].type, f"col{at + 1}") for at, column in enumerate(typed))
    return Values(columns=columns, rows=tuple(zip(*typed, strict=True)))


def _table_function(node: exp.Expr, context: Context) -> Node:
    if not isinstance(function := tree_of(node), trees.Function) or function.name != "range":
        return build.project(build.one_row(), [generated(_generator(node, context.scope()), [])])
    numbers = [constant(expect(context.bind(each), types.BIGINT), "range") for each in function.arguments]
    if not 1 <= len(numbers) <= 4 or None in numbers or numbers[2:3] == [0]:
        raise LevadaError("range takes an end, or a start, an end and a step that is not 0")
    start, stop, step = (0, numbers[0], 1) if len(numbers) == 1 else (*numbers, 1)[:3]
    return Range(columns=(Column(types.BIGINT, "id"),), start=start, stop=stop, step=step)


def _generator(node: exp.Expr, scope: Scope) -> Call:
    value = Binder(scope).bind(tree_of(node))
    if not isinstance(value, Call) or value.kind != "generator":
        raise LevadaError(f"{node.name} does not make rows, so it cannot be used as a table")
    return value


def _lateral_view(rows: Node, node: exp.Expr, context: Context) -> Node:
    only_clauses(node, "this", "view", "outer", "alias")
    generator = _generator(node.this, context.scope(rows))
    if node.args.get("outer"):
        padded = native("CASE WHEN len($0) > 0 THEN $0 ELSE [NULL] END", generator.type, generator.body)
        generator = structs.replace(generator, name=f"{generator.name.removesuffix('_outer')}_outer", body=padded)
    return build.project(rows, [*rows.columns, generated(generator, node.alias_column_names, table=node.alias)])


def _join(left: Node, node: exp.Join, context: Context) -> Node:
    only_clauses(node, "this", "side", "kind", "on", "using", "method", "pivots")
    how = _JOIN_KINDS.get(f"{node.side} {node.kind}".strip())
    if how is None or node.method not in ("", "NATURAL"):
        raise LevadaError(f"Spark has no {' '.join(filter(None, (node.method, node.side, node.kind)))} JOIN")
    # Spark applies a pivot to the whole join before it.
    node.set("pivots", [*(node.this.args.pop("pivots", None) or ()), *(node.args.get("pivots") or ())])
    border = Scope(outer=context.scope(left))
    is_lateral = isinstance(node.this, exp.Lateral)
    right = relation(node.this, context.inside(border) if is_lateral else context)
    if is_lateral and (how not in ("inner", "left") or node.method or node.args.get("using")):
        raise LevadaError("a LATERAL join must be an inner, cross or left join, without USING or NATURAL")
    if node.method:
        shared = {each.name.lower() for each in right.columns}
        rows = build.join_by_name(left, right, how, [c.name for c in left.columns if c.name.lower() in shared])
    elif keys := node.args.get("using"):
        rows = build.join_by_name(left, right, how, [each.name for each in keys])
    else:
        test = condition(context.bind(tree_of(node.args["on"]), left, right)) if node.args.get("on") else TRUE
        read = {*border.outer_columns, *columns_in(test)} if border.outer_columns else ()
        if lateral := tuple(each for each in (*left.columns, *left.hidden) if each in read):
            # DuckDB takes only simple conditions on a lateral left join, but any filter inside it.
            right, test = build.filter_rows(right, test), TRUE
        rows = build.join(left, right, how, test, lateral=lateral)
    return _extended(rows, node, context)
