"""The source and the destination that take the place of a database, or of any other system."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from typing import Annotated, ClassVar

from msgspec import structs

from levada.connectors.base import Destination, Source
from levada.connectors.formats.parquet import ParquetSource
from levada.connectors.preparing import Planning
from levada.connectors.systems import Delivery, Outgoing, SystemDestination
from levada.connectors.tables import REJECT_FIELDS, Reading
from levada.errors import LevadaError
from levada.plan import build
from levada.plan.nodes import Node
from levada.sql.expressions import literal


class StoredRows(ParquetSource, kw_only=True):
    """A source's rows in a Parquet file. None of them is malformed."""

    def lower(self, reading: Reading) -> Node:
        if not self.rejects:
            return super().lower(reading)
        rows = structs.replace(self, rejects=None).lower(reading)
        nothing_rejected = [build.named(literal(None, each.type), each.name) for each in REJECT_FIELDS]
        return build.project(rows, [*rows.columns, *nothing_rejected])


class UnswappedSource(Source, kw_only=True):
    """What a query gets when it names files itself."""

    def lower(self, reading: Reading) -> Node:
        hint = 'Read it under "inputs", and name that input in the query.'
        raise LevadaError(f"a query reads {self.path[0]}, which cannot be swapped for a stand-in", hint=hint)


class SentRows(SystemDestination, kw_only=True):
    """Keeps the rows that a system would be sent in a Parquet file, and refuses none."""

    keeps_state: ClassVar[bool] = True

    original: Destination
    rejects: Annotated[Destination | None, "Receives no rows."] = None

    def prepared(self, rows: Node, planning: Planning) -> None:
        self.original.check(rows.columns)

    def rejected_to(self) -> Destination | None:
        return self.rejects

    def begin(self, on_spark: bool, scratch: Callable[[], str]) -> Delivery:
        return _Keeping()

    def read_state(self, name: str, spark: object = None) -> None:
        return None


class _Keeping(Delivery):
    def stage(self, destination: SentRows, rows: Outgoing) -> int:
        (file,), count = rows.parquet()
        os.makedirs(os.path.dirname(destination.path), exist_ok=True)
        shutil.move(file, destination.path)
        return count

    def put(self, name: str, text: str) -> None:
        pass

    def commit(self) -> None:
        pass
