"""Runs plans on Spark, by executing the calls that an exported script would hold."""

from __future__ import annotations

import importlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from levada import pycode
from levada.connectors.files.folder import FolderDestination
from levada.connectors.spark.tables import FrameTable
from levada.connectors.tables import table_of
from levada.engines import sharing
from levada.engines.spark import failures
from levada.engines.spark.calls import RUN_TIME, below
from levada.engines.spark.program import Program
from levada.errors import Location, current_origin
from levada.plan.graph import inputs_first
from levada.plan.nodes import Node, Scan
from levada.portable import SPARK_MODULES
from levada.sql.settings import settings

OWN_COLUMNS: dict[str, Any] = {}
"""PySpark columns that extensions gave, by variable name."""


class Frames:
    """Each node's DataFrame."""

    def __init__(self, spark: Any, without_data: bool = False) -> None:
        now = str(settings().now)
        self.program = Program(lambda text: text.replace(RUN_TIME, now), without_data)
        self.listing: list[str] = []
        self._globals: dict[str, Any] = {"spark": spark}
        for name in SPARK_MODULES:
            self._globals |= vars(importlib.import_module(f"levada.portable.spark.{name}"))
        for name in list(self._globals):
            self.program.exclude(name)

    def of(self, node: Node) -> Any:
        self._globals |= OWN_COLUMNS
        for scan in inputs_first([node], below):
            if isinstance(scan, Scan):
                self._globals |= table_of(scan).spark_objects()
        for chain in self.program.chains(node):
            statement = f"{chain.variable} = {chain.source(0, len(chain.variable) + 3)}"
            self.listing.append(statement)
            try:
                exec(statement, self._globals)
            except Exception:
                # A model goes on after a rule's error, and may ask for this node again.
                del self.program.variables[chain.node]
                raise
        return self._globals[self.program.variables[node]]

    def call(self, call: pycode.Invoke, **variables: Any) -> Any:
        return eval(pycode.source(call), self._globals | variables)


class SparkEngine:
    name = "spark"

    def __init__(self, spark: Any) -> None:
        self.spark = spark
        self.seconds: dict[Location | None, float] = defaultdict(float)
        self._frames = Frames(spark)

    def expect(self, roots: Sequence[Node], kept: Sequence[Node] = ()) -> None:
        program = self._frames.program
        program.expect([*roots, *kept])
        program.kept |= sharing.worth_keeping([*roots, *kept, *kept], self._is_stored, below)
        for node in program.kept & program.variables.keys():
            self._frames.of(node).persist()

    def _is_stored(self, node: Node) -> bool:
        return node in self._frames.program.kept or (isinstance(node, Scan) and table_of(node).in_memory)

    @contextmanager
    def using(self, node: Node) -> Iterator[Any]:
        started = time.perf_counter()
        with failures.explained(inputs_first([node], below)):
            yield self._frames.of(node)
        self.seconds[current_origin() or node.origin] += time.perf_counter() - started

    def rows(self, node: Node) -> list[tuple[Any, ...]]:
        with self.using(node) as frame:
            return [tuple(row) for row in frame.collect()]

    def count(self, scan: Scan) -> int:
        table = table_of(scan)
        if table.row_count is None:
            with self.using(scan) as frame:
                table.row_count = int(frame.count())
        return table.row_count

    def verify(self) -> None:
        pass

    def write(self, node: Node, destination: FolderDestination, folder: str) -> int:
        with self.using(node) as frame:
            return int(self._frames.call(destination.spark_call(pycode.Code("frame"), folder), frame=frame))

    def snapshot(self, node: Node, folder: Callable[[], str]) -> tuple[Node, int]:
        with self.using(node) as frame:
            stored = frame.localCheckpoint()
            return FrameTable(stored, "a stored view").scan(), int(stored.count())

    def arrow(self, node: Node) -> Any:
        with self.using(node) as frame:
            return frame.toArrow()

    def explain(self, node: Node) -> str:
        frames = Frames(self.spark)
        with failures.explained():
            frames.of(node)
        return "\n".join(frames.listing)

    def progress(self) -> float | None:
        return None

    def close(self) -> None:
        program = self._frames.program
        for node in program.kept & program.variables.keys():
            with suppress(Exception):
                self._frames.of(node).unpersist()
