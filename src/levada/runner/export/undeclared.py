"""Plans a script so that it passes on the columns that its sources do not declare, wherever that is exact."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from levada.connectors.base import Source
from levada.errors import LevadaError
from levada.plan import nodes
from levada.plan.graph import inputs_first
from levada.plan.nodes import Node
from levada.portable.undeclared import UNDECLARED
from levada.pycode import Code
from levada.runner.job import Job
from levada.runner.planning.plan import Plan
from levada.runner.planning.planner import parts_of
from levada.sql.expressions import Column, columns_in


def planned_with_undeclared(job: Job, plan: Callable[[], Plan]) -> Plan:
    """Otherwise the script stops at a source that has more columns than it declares."""
    if any(each.carries_undeclared for each in parts_of(job.document, Source)):
        job.reading.carries_undeclared = True
        with suppress(LevadaError):
            if _only_carries(found := plan()):
                return found
        job.reading.carries_undeclared = False
    found = plan()
    for source in (each.opened_from for each in found.tables if _has_undeclared(each.scan())):
        hint = 'List them under "schema".'
        raise LevadaError(
            "the steps work on columns that only the data gives", source.location if source else None, hint
        )
    return found


def unpacked(frame: Code, rows: Node) -> Code:
    return Code(f"with_undeclared({frame})") if _has_undeclared(rows) else frame


def _is_undeclared(column: Column) -> bool:
    return column.name.startswith(UNDECLARED)


def _has_undeclared(rows: Node) -> bool:
    return any(map(_is_undeclared, rows.columns))


def _only_carries(plan: Plan) -> bool:
    written = [*(each.rows for each in plan.writes), *(each.query for each in plan.actions)]
    roots = [*written, *(node for node, _ in plan.measurements), *(q for each in plan.increments for q in each.queries)]
    # A column that is dropped or renamed without being declared would stay as it is.
    misses_one = any(each.message.startswith("there is no column") for each in plan.warnings)
    is_merged = any(each.counted or each.refused for each in plan.writes if _has_undeclared(each.rows))
    return not (is_merged or (misses_one and any(map(_has_undeclared, written)))) and all(
        map(_leaves_alone, inputs_first(roots))
    )


def _leaves_alone(node: Node) -> bool:
    if not any(map(_has_undeclared, node.inputs)):
        return True
    if isinstance(node, nodes.SetOperation):
        names = {tuple(each.name.lower() for each in part.columns) for part in node.parts}
        return node.operator == "union" and len(names) == 1 and _are_packed(node)
    items = node.items if isinstance(node, nodes.Project | nodes.Join) else ()
    copies = {id(each.value) for each in items if isinstance(each.value, Column) and _is_undeclared(each.columns[0])}
    read = columns_in(*(each for each in node.expressions if id(each) not in copies))
    return not isinstance(node, nodes.Query) and (
        isinstance(node, nodes.Deduplicate) or not any(map(_is_undeclared, read))
    )


def _are_packed(union: nodes.SetOperation) -> bool:
    """As opposed to the null that fills a part's missing column."""
    items = (item for part in union.parts for item in getattr(part, "items", ()))
    return all(isinstance(each.value, Column) for each in items if _is_undeclared(each.columns[0]))
