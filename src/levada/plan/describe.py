"""A plan as indented text."""

from __future__ import annotations

from collections.abc import Sequence

from levada.plan import nodes
from levada.plan.nodes import Item, Node
from levada.sql.expressions import Column
from levada.sql.printing.spark_text import sort_text, spark_text


def _names(columns: Sequence[Column]) -> str:
    return ", ".join(each.name for each in columns)


def _items(items: Sequence[Item]) -> str:
    return ", ".join(f"{_names(each.columns)} = {each.text or spark_text(each.value)}" for each in items)


def _line(node: Node) -> str:
    match node:
        case nodes.Scan():
            return f"Scan {node.source.label}: {', '.join(f'{each.name} {each.type}' for each in node.columns)}"
        case nodes.Project():
            computed = [each for each in node.items if not isinstance(each.value, Column)]
            return f"Compute {_items(computed)}" if computed else f"Select {_names(node.columns)}"
        case nodes.Filter():
            return f"Filter {node.text or spark_text(node.condition)}"
        case nodes.Aggregate():
            aggregates = ", ".join(node.pivot.aggregates) if node.pivot else _items(node.items)
            return f"Group by [{_names(node.keys)}]: {aggregates}"
        case nodes.Join():
            return f"Join ({node.how}) on {', '.join(node.using) or node.text or spark_text(node.condition)}"
        case nodes.SetOperation():
            return node.operator.capitalize()
        case nodes.Sort():
            return f"Sort by {', '.join(map(sort_text, node.ordering))}"
        case nodes.Deduplicate():
            return f"One row per {_names(node.keys)}"
        case nodes.Limit():
            return f"Limit {node.count}"
        case nodes.Query():
            return f"Query {node.text}"
    return type(node).__name__


def describe(roots: Sequence[tuple[str, Node]]) -> str:
    """Each root, then what it reads. A node that was shown already is named by its number."""
    lines: list[str] = []
    numbers: dict[Node, int] = {}
    for title, root in roots:
        lines.append(title)
        pending = [(root, 1)]
        while pending:
            node, depth = pending.pop()
            if node in numbers:
                lines.append(f"{'  ' * depth}#{numbers[node]}, shared")
                continue
            numbers[node] = len(numbers) + 1
            origin = f"  [{node.origin.part}]" if node.origin and node.origin.part else ""
            lines.append(f"{'  ' * depth}#{numbers[node]} {' '.join(_line(node).split())}{origin}")
            below = [view for _, view in node.views] if isinstance(node, nodes.Query) else node.inputs
            pending += [(each, depth + (len(below) > 1)) for each in reversed(below)]
    return "\n".join(lines)
