"""A document, planned."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from levada.connectors.base import Destination
from levada.connectors.tables import Table, table_of
from levada.errors import Location, Problem
from levada.plan.graph import inputs_first
from levada.plan.lowering import Action
from levada.plan.nodes import Node, Scan
from levada.quality.base import Check

if TYPE_CHECKING:
    from levada.connectors.memory.refused import RefusedTable
    from levada.runner.planning.incremental import Increment

Role = Literal["output", "rejects", "report", "valid", "invalid", "failed_rows"]


class Write(Struct, frozen=True):
    role: Role
    destination: Destination
    rows: Node
    """In the order written, with the partition columns last."""
    counted: Node | None = None
    emptied: Node | None = None
    """These two are as in `Prepared`."""
    refused: RefusedTable | None = None
    """Is given the rows that the destination turns away."""
    is_of_refused: bool = False
    """Its rows are those that an earlier output's destination turned away."""

    @property
    def queries(self) -> list[Node]:
        return [each for each in (self.rows, self.counted, self.emptied) if each]


class Stage(Struct, frozen=True):
    """The data after the input or one of the main steps."""

    location: Location | None
    rows: Node


class Plan(Struct, kw_only=True):
    stages: list[Stage] = []
    inputs: list[Node] = []
    """What `rows_read` counts."""
    scans: list[Scan] = []
    increments: list[Increment] = []
    named: dict[str, Node] = {}
    actions: list[Action] = []
    checks: list[Check] = []
    measurements: list[tuple[Node, list[int]]] = []
    writes: list[Write] = []
    views: dict[str, Node] = {}
    """Views that steps defined, which later runs can read."""
    warnings: list[Problem] = []
    needs_data: bool = False
    """Part of it rests on stand-ins for values that are in the data."""

    @property
    def result(self) -> Node:
        return self.stages[-1].rows

    @property
    def tables(self) -> list[Table]:
        return [table_of(each).stands_for or table_of(each) for each in self.scans]


def scans_under(node: Node) -> list[Scan]:
    return [each for each in inputs_first([node]) if isinstance(each, Scan)]
