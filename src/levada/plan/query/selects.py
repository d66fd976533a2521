"""One SELECT, from its WHERE to its ORDER BY."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec import structs
from sqlglot import exp

from levada.errors import LevadaError, UnsupportedError
from levada.plan import build
from levada.plan.build import Output
from levada.plan.nodes import Item, Node, item_columns
from levada.plan.query.context import Context, only_clauses
from levada.plan.query.grouping import Grouping, position
from levada.plan.query.output_names import bind_with_outputs
from levada.plan.query.relations import from_clause
from levada.plan.select_list import select_item
from levada.sql.binding.conditions import condition
from levada.sql.binding.scope import Scope
from levada.sql.binding.sorting import check_sortable
from levada.sql.expressions import (
    TRUE,
    Call,
    Column,
    Expr,
    SortKey,
    Subquery,
    columns_in,
    has_aggregate,
    has_window,
    is_windowed,
    substitute,
    walk,
)
from levada.sql.registry import call
from levada.sql.syntax import trees
from levada.sql.syntax.queries import tree_of, trees_in
from levada.sql.types import holds_map

ORDER_CLAUSES = ("order", "sort", "cluster", "distribute")
SELECT_CLAUSES = (
    *("hint", "distinct", "expressions", "from_", "joins", "laterals", "pivots"),
    *("where", "group", "having", "windows", "qualify"),
)


def select(query: exp.Select, context: Context) -> Node:
    rows = from_clause(query, context)
    if where := query.args.get("where"):
        rows = build.filter_rows(rows, condition(context.bind(tree_of(where.this), rows)))
    scope = context.scope(rows)
    for each in map(tree_of, query.args.get("windows") or ()):
        if isinstance(window := each.unalias(), trees.Window):
            scope.windows[trees.alias_of(each).lower()] = window
    group, having = query.args.get("group"), query.args.get("having")
    if group:
        _refuse_time_windows(group)
        scope.aliases["grouping__id"] = call("grouping_id")
    items = _items([output for node in query.expressions for output in select_item(tree_of(node), scope)])
    outputs, values = item_columns(items), [item.value for item in items]
    qualified, keys = _qualify(query, scope, items), _sort_keys(query, scope, items)

    if group or having or has_aggregate(*_calculated(values)):
        grouping = Grouping(rows, group, scope, values)
        kept = grouping.per_group(_having(having, scope, items, grouping.keys))
        values = [grouping.per_group(each, selected=True) for each in values]
        qualified, keys = grouping.per_group(qualified), _changed(keys, grouping.per_group)
        rows = _filtered(grouping.node(), kept)
    if _shares_volatile(values):
        rows, values = build.computed(rows, values, _is_volatile)
    pairs = zip(items, values, strict=True)
    items = [item if item.value is value else structs.replace(item, value=value) for item, value in pairs]
    rows = build.project(rows, [*(rows.columns if keys or qualified is not TRUE else ()), *items])
    rows, (qualified,) = build.computed(rows, [qualified], is_windowed)
    rows = _filtered(rows, qualified)
    if distinct := query.args.get("distinct"):
        only_clauses(distinct)
        rows, keys = _distinct(rows, items, keys)
    return _sorted(rows, keys, outputs)


def _refuse_time_windows(group: exp.Expr) -> None:
    """Before the select list is bound, where the column that they add would seem to be missing."""
    for key in trees_in(group):
        if isinstance(key, trees.Function) and key.name in ("window", "session_window"):
            raise UnsupportedError(f"the embedded engine has no function {key.name}")


def _having(clause: exp.Expr | None, scope: Scope, items: Sequence[Item], keys: Sequence[Column]) -> Expr:
    if clause is None:
        return TRUE
    taken = {each.name.lower() for each in keys}
    outputs = [(item.columns[0].name, item.value) for item in items if item.columns[0].name.lower() not in taken]
    return condition(bind_with_outputs(clause.this, scope, outputs))


def _qualify(query: exp.Expr, scope: Scope, items: Sequence[Item]) -> Expr:
    if not (clause := query.args.get("qualify")):
        return TRUE
    outputs = [(each.name, each) for item in items for each in item.columns if item.value not in scope.named(each.name)]
    # Unlike ORDER BY, QUALIFY finds a name ambiguous if both a computed item and an input have it.
    outputs += [(name, column) for name, _ in outputs for column in scope.named(name)]
    test = condition(bind_with_outputs(clause.this, scope, outputs))
    if not has_window(test, *(item.value for item in items)):
        raise LevadaError("QUALIFY needs a window function, in itself or in the select list")
    return test


def _distinct(rows: Node, items: Sequence[Item], keys: Sequence[SortKey]) -> tuple[Node, list[SortKey]]:
    outputs = item_columns(items)
    check_comparable(outputs, "DISTINCT")
    selected: dict[Expr, Expr] = {
        item.value: item.columns[0]
        for item in items
        if isinstance(item.value, Column) and item.value.name.lower() == item.columns[0].name.lower()
    }
    keys = _changed(keys, lambda value: substitute(value, selected.get))
    if stray := columns_in(*(key.value for key in keys)) & {*rows.columns, *rows.hidden} - set(outputs):
        raise LevadaError(f'with DISTINCT, ORDER BY can use only selected columns, not "{stray.pop().name}"')
    return build.aggregate(rows, outputs, []), keys


def _changed(keys: Sequence[SortKey], change: Callable[[Expr], Expr]) -> list[SortKey]:
    return [structs.replace(key, value=change(key.value)) for key in keys]


def ordered(rows: Node, query: exp.Expr, context: Context) -> Node:
    """The ORDER BY of a query that has no select list of its own."""
    if not any(query.args.get(each) for each in ORDER_CLAUSES):
        return rows
    items = [Item(each, (each,)) for each in rows.columns]
    return _sorted(rows, _sort_keys(query, context.scope(rows), items), rows.columns)


def check_comparable(columns: Sequence[Column], operation: str) -> None:
    for each in columns:
        if holds_map(each.type):
            raise LevadaError(f'{operation} cannot compare "{each.name}", which is {each.type}')


def _items(outputs: Sequence[Output]) -> list[Item]:
    """Every output as a new column, which cannot be mistaken for an input or an enclosing query's."""
    if not outputs:
        raise LevadaError("SELECT needs at least one column")
    copies = {each.id: build.named(each, each.name) for each in outputs if isinstance(each, Column)}
    return [copies[each.id] if isinstance(each, Column) else each for each in outputs]


def _sort_keys(query: exp.Expr, scope: Scope, items: Sequence[Item]) -> list[SortKey]:
    """The embedded engine has one partition, so SORT BY and CLUSTER BY order all rows and DISTRIBUTE BY moves none."""
    clauses = list(filter(None, map(query.args.get, ORDER_CLAUSES)))
    outputs = item_columns(items)
    # A value that is selected twice under one name is not ambiguous.
    names = {(each.name, item.value): each for item in items if clauses for each in item.columns}
    named = [(name, column) for (name, _), column in names.items()]
    keys = []
    for clause in clauses:
        only_clauses(clause, "expressions")
        for node in clause.expressions:
            term = node.this if isinstance(node, exp.Ordered) else node
            values: Sequence[Expr] = outputs
            if len(clause.expressions) > 1 or not _means_all(tree_of(term), scope, outputs):
                at = position(tree_of(term), len(outputs), "ORDER BY")
                values = [bind_with_outputs(term, scope, named) if at is None else outputs[at]]
            if not isinstance(clause, exp.Distribute):
                descending, nulls_first = bool(node.args.get("desc")), bool(node.args.get("nulls_first", True))
                keys += [SortKey(check_sortable(each), descending, nulls_first) for each in values]
    for part in walk(*(key.value for key in keys)):
        if is_windowed(part) or (isinstance(part, Subquery) and part.outer_columns):
            raise LevadaError("ORDER BY cannot hold a window or a correlated subquery", hint="Select it first.")
    return keys


def _means_all(key: trees.Tree, scope: Scope, outputs: Sequence[Column]) -> bool:
    is_a_column = scope.named("all") or any(each.name.lower() == "all" for each in outputs)
    return isinstance(key, trees.Name) and ".".join(key.path).lower() == "all" and not is_a_column


def _sorted(rows: Node, keys: Sequence[SortKey], outputs: Sequence[Column]) -> Node:
    if keys:
        rows, values = build.computed(rows, [key.value for key in keys], lambda each: not isinstance(each, Column))
        rows = build.sort(rows, [structs.replace(key, value=value) for key, value in zip(keys, values, strict=True)])
    if rows.columns == tuple(outputs) and not rows.hidden:
        return rows
    return structs.replace(build.project(rows, outputs), hidden=())


def _filtered(rows: Node, test: Expr) -> Node:
    return rows if test is TRUE else build.filter_rows(rows, test)


def _calculated(values: Sequence[Expr]) -> list[Expr]:
    """Without the plain columns, of which a star may give hundreds."""
    return [each for each in values if type(each) is not Column]


def _is_volatile(value: Expr) -> bool:
    return isinstance(value, Call) and value.volatile


def _shares_volatile(values: Sequence[Expr]) -> bool:
    """Whether a later item reads, through its alias, an earlier one's random value."""
    found = [id(each) for value in _calculated(values) for each in walk(value) if _is_volatile(each)]
    return len(set(found)) < len(found)
