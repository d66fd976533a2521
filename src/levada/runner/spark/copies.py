"""A source that Spark cannot read by itself, handed to a Spark on this machine as a Parquet copy."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from msgspec import structs

from levada.connectors.memory.snapshot import SnapshotTable
from levada.connectors.streams import Restriction
from levada.connectors.tables import table_of
from levada.engines.embedded.engine import EmbeddedEngine
from levada.engines.restrictions import restrictions
from levada.plan.nodes import Node, Scan

Embedded = Callable[[], AbstractContextManager[EmbeddedEngine]]


class CopiedTable(SnapshotTable):
    """The copy is made when Spark first needs it, since a run plans more than once."""

    def __init__(self, original: Scan, scratch: Callable[[], str], embedded: Embedded) -> None:
        super().__init__(os.path.join(scratch(), f"{os.urandom(8).hex()}.parquet"), original.columns, scratch)
        self.stands_for = table = table_of(original)
        self.label, self.notes = table.label, table.notes
        self._original, self._embedded = original, embedded

    def narrow(self, found: Sequence[Restriction]) -> None:
        self._original = structs.replace(self._original, source=table_of(self._original).restricted(found))

    def spark_objects(self) -> dict[str, Any]:
        if self.row_count is None:
            with self._embedded() as engine:
                self.row_count = engine.copy(self._original, self)
        return {}


def narrow_copies(roots: Sequence[Node]) -> None:
    """`roots` is all that will ever be read from the copies."""
    for scan, found in restrictions(roots).items():
        if isinstance(scan.source, CopiedTable):
            scan.source.narrow(found)
