"""Decides which nodes are computed once and kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from levada.plan import nodes
from levada.plan.graph import dependencies, inputs_first
from levada.plan.nodes import Node
from levada.sql.expressions import Column

_CHEAP_CALLS = 40
_ROW_BY_ROW = nodes.Project, nodes.Filter, nodes.Query, nodes.Repartition


def worth_keeping(
    roots: Sequence[Node],
    is_stored: Callable[[Node], bool],
    below: Callable[[Node], Sequence[Node]] = dependencies,
    also: Collection[Node] = (),
) -> set[Node]:
    """The nodes with several readers, except those that are light work on something stored or kept."""
    order = inputs_first(roots, lambda node: [] if is_stored(node) else below(node))
    readers = Counter([*roots, *(each for node in order if not is_stored(node) for each in below(node))])
    correlated = _correlated(order)
    kept: set[Node] = set()
    effort: dict[Node, int] = {}
    """For nodes that only map and filter stored rows, the calls that they evaluate."""
    for node in order:
        if is_stored(node) or node in also or isinstance(node, nodes.Values | nodes.Range):
            effort[node] = 0
            continue
        if isinstance(node, _ROW_BY_ROW) and node.input in effort:
            effort[node] = effort[node.input] + _effort(node)
        if readers[node] > 1 and effort.get(node, _CHEAP_CALLS) >= _CHEAP_CALLS and node not in correlated:
            kept.add(node)
            effort[node] = 0
    return kept


def is_quick_to_scan(node: Node) -> bool:
    """Whether it is a source that is quicker read again than stored."""
    return isinstance(node, nodes.Scan) and (node.source.in_memory or node.source.is_cheap_to_reread)


def is_light_step(node: Node) -> bool:
    return isinstance(node, _ROW_BY_ROW) and _effort(node) < _CHEAP_CALLS


def _effort(node: Node) -> int:
    is_heavy = node.subqueries or any(each.volatile or each.kind != "scalar" for each in node.calls)
    return _CHEAP_CALLS if is_heavy else len(node.calls)


def read_repeatedly(roots: Sequence[Node], kept: Collection[Node]) -> set[Node]:
    """The nodes whose rows are asked for more than once, directly or by a reader that is computed again."""
    times = Counter(roots)
    for node in reversed(inputs_first(roots)):
        for each in dependencies(node):
            times[each] += 1 if node in kept else min(times[node], 2)
    return {node for node, count in times.items() if count > 1}


def _correlated(order: Sequence[Node]) -> set[Node]:
    """The nodes that read an enclosing query's columns, and so have no result of their own."""
    outer = {column for node in order for each in node.subqueries for column in each.outer_columns}
    outer.update(column for node in order if isinstance(node, nodes.Join) for column in node.lateral)
    free: dict[Node, set[Column]] = {}
    for node in order if outer else ():
        used = (node.columns_read & outer).union(*(free.get(each, ()) for each in dependencies(node)))
        free[node] = used.difference(*((*each.columns, *each.hidden) for each in node.inputs))
    return {node for node, columns in free.items() if columns}


def independent(roots: Sequence[Node]) -> set[Node]:
    order = inputs_first(roots)
    return set(order) - _correlated(order)
