"""Questions about a plan as a whole."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from levada.plan.nodes import Aggregate, Item, Join, Node, Project, SetOperation
from levada.sql.expressions import Call, Column, Expr, SortKey, Subquery, columns_in, walk

Demand = tuple[Node, Iterable[Column]]
"""A node, and the columns of it that something reads."""

_ORDER_SENSITIVE = frozenset(
    ("first", "first_value", "any_value", "last", "last_value", "collect_list", "array_agg", "listagg", "string_agg")
)


def nested_plans(expressions: Iterable[Expr]) -> list[Node]:
    return [each.plan for each in walk(*expressions) if isinstance(each, Subquery) and isinstance(each.plan, Node)]


def dependencies(node: Node) -> list[Node]:
    return [*node.inputs, *node.nested]


def inputs_first(roots: Iterable[Node], below: Callable[[Node], Sequence[Node]] = dependencies) -> list[Node]:
    """Every node under `roots`, once, after all that it reads."""
    ordered: list[Node] = []
    seen: set[Node] = set()
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, finished = pending.pop()
        if finished:
            ordered.append(node)
        elif node not in seen:
            seen.add(node)
            pending += [(node, True), *((each, False) for each in reversed(below(node)))]
    return ordered


def read_elsewhere(rows: Node, twin: Node, twin_roots: Sequence[Node]) -> list[Node]:
    """The nodes under `rows`, itself included, that the rest of a plan will read.

    That is told by an earlier planning of the same document, in which `twin` stands where `rows` does now.
    """
    own, twins = inputs_first([rows]), inputs_first([twin])
    if list(map(type, own)) != list(map(type, twins)):
        return [rows]
    inside = set(twins)
    reached = set(inputs_first(twin_roots, lambda node: [] if node in inside else dependencies(node)))
    return [node for node, same in zip(own, twins, strict=True) if same in reached]


def is_generator(item: Item) -> bool:
    return isinstance(item.value, Call) and item.value.kind == "generator"


def live_items(items: Iterable[Item], needed: set[Column]) -> list[Item]:
    return [item for item in items if not needed.isdisjoint(item.columns) or is_generator(item)]


def followed_order(node: Node) -> tuple[SortKey, ...]:
    """The order of its input, if `node` has a call, such as `first`, whose result depends on it."""
    if not isinstance(node, Aggregate | Project) or not node.input.ordering:
        return ()
    follows = any(each.name in _ORDER_SENSITIVE for each in node.calls)
    return node.input.ordering if follows else ()


def needed_columns(
    demands: Iterable[Demand], computed: Callable[[Node], bool] = lambda _: False
) -> dict[Node, set[Column]]:
    """The columns that each node must give to meet `demands`. Nothing below a `computed` node is needed."""
    needed: dict[Node, set[Column]] = {}
    for node, columns in demands:
        needed.setdefault(node, set()).update(columns)
    order = inputs_first(needed, lambda node: [] if computed(node) else dependencies(node))
    for node in reversed(order):
        if node not in needed or computed(node):
            continue
        expressions = [*_live_expressions(node, needed[node]), *(key.value for key in followed_order(node))]
        for plan in nested_plans(expressions) if node.nested else ():
            needed.setdefault(plan, set()).update(plan.columns)
        wanted = needed[node] | {each for each in expressions if type(each) is Column}
        wanted |= columns_in(*(each for each in expressions if type(each) is not Column))
        for source in node.inputs:
            asked = _positional(node, source, needed[node]) if isinstance(node, SetOperation) else wanted
            # A join forgets the order, and its other side may own the columns of this side's sort keys.
            given = {*source.columns, *source.hidden} if isinstance(node, Join) else offered_columns(source)
            needed.setdefault(source, set()).update(asked & given)
    return needed


def offered_columns(node: Node) -> set[Column]:
    """All that a later node can read, the keys of its order included."""
    return {*node.columns, *node.hidden, *columns_in(*(key.value for key in node.ordering))}


def _live_expressions(node: Node, needed: set[Column]) -> Sequence[Expr]:
    if not isinstance(node, Project | Aggregate | Join):
        return node.expressions
    items = [item.value for item in live_items(node.items, needed)]
    return items if isinstance(node, Project) else [*node.expressions[: -len(node.items) or None], *items]


def compared_positions(node: SetOperation, needed: set[Column]) -> list[int]:
    """The positions that the parts of a set operation must give: all of them, unless it only appends."""
    appends = node.operator == "union" and not node.distinct
    return [at for at, column in enumerate(node.columns) if column in needed or not appends]


def _positional(node: SetOperation, part: Node, needed: set[Column]) -> set[Column]:
    return {part.columns[at] for at in compared_positions(node, needed)}
