"""Columns whose types are only a default, because their source showed no value to infer one from."""

from __future__ import annotations

from levada.connectors.tables import table_of
from levada.engines.base import Engine
from levada.plan import build
from levada.plan.lineage import Lineage
from levada.plan.nodes import Node
from levada.runner.planning.plan import scans_under
from levada.sql.expressions import Column, literal


def untyped_columns(rows: Node, engine: Engine | None = None) -> list[Column]:
    """The copies of empty columns. With an `engine`, also what is computed from them, if there are no rows."""
    scans = [each for each in scans_under(rows) if table_of(each).empty_columns]
    empty = {each for scan in scans for each in scan.columns if each.name in table_of(scan).empty_columns}
    if not empty:
        return []
    lineage = Lineage(rows)
    origins = {name for each in empty for name in lineage.sources[each]}
    derived = [each for each in rows.columns if origins & lineage.sources.get(each, frozenset())]
    copies = [each for each in derived if empty & lineage.originals((each,)) and len(lineage.sources[each]) == 1]
    if engine and copies != derived:
        any_row = build.limit(build.project(rows, [build.named(literal(1), "_levada_any")]), 1)
        return copies if engine.rows(any_row) else derived
    return copies
