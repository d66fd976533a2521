"""An output's rows, in the forms that a delivery can take them in."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from levada.connectors.memory.snapshot import SnapshotTable
from levada.connectors.spark.fetching import by_position, fetched
from levada.engines.base import Engine
from levada.engines.embedded.engine import EmbeddedEngine
from levada.errors import LevadaError
from levada.plan.nodes import Node
from levada.portable.spark.files import runs_here
from levada.runner.job import Job
from levada.runner.planning.untyped import untyped_columns
from levada.runner.spark import on_spark
from levada.sql.expressions import Column
from levada.sql.types import NULL

_T = TypeVar("_T")


class OutgoingRows:
    def __init__(self, rows: Node, engine: Engine, job: Job, is_refresh: bool) -> None:
        self._rows, self._engine, self._job = rows, engine, job
        self.columns: Sequence[Column] = rows.columns
        self.is_refresh = is_refresh
        self.is_on_spark = job.engine_name == "spark"
        self.is_local = not self.is_on_spark or runs_here(job.spark)

    def untyped(self) -> list[str]:
        found = untyped_columns(self._rows, self._engine)
        return [each.name for each in self.columns if each in found or each.type == NULL]

    def stream(self, consume: Callable[[Any], _T]) -> _T:
        with self._embedded() as (engine, rows):
            return engine.stream(rows, consume)

    def parquet(self) -> tuple[list[str], int]:
        with self._embedded() as (engine, rows):
            return [path := f"{self._new_path()}.parquet"], engine.parquet(rows, path)

    def on_spark(self, work: Callable[[Any], _T]) -> _T:
        return cast(_T, on_spark.apply(work, self._rows, self._engine))

    def _new_path(self) -> str:
        return os.path.join(self._job.scratch(), os.urandom(8).hex())

    @contextmanager
    def _embedded(self) -> Iterator[tuple[EmbeddedEngine, Node]]:
        """Spark's rows pass through the embedded engine too, so that a connector sees the same types from both."""
        if isinstance(self._engine, EmbeddedEngine):
            yield self._engine, self._rows
            return
        if not self.is_local:
            raise LevadaError("this destination takes its rows on this machine, where this Spark does not run")
        table = SnapshotTable(folder := self._new_path(), self.columns, self._job.scratch)
        table.files = self.on_spark(lambda frame: fetched(by_position(frame, table.fields), folder))
        with self._job.embedded() as engine:
            yield engine, table.scan()
