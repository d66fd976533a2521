"""What the runner asks of an engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from levada.connectors.files.folder import FolderDestination
from levada.errors import Location
from levada.plan.nodes import Node, Scan


class Engine(Protocol):
    name: str
    seconds: dict[Location | None, float]
    """The time spent so far on the nodes of each origin."""

    def expect(self, roots: Sequence[Node], kept: Sequence[Node] = ()) -> None:
        """Announce all that will be read, so that shared work is done once. `kept` will have more readers later."""

    def rows(self, node: Node) -> list[tuple[Any, ...]]:
        """A small result, which has no timestamps."""

    def count(self, scan: Scan) -> int:
        """The rows in a source, taken from the scan already made where possible."""

    def verify(self) -> None:
        """Finish checking the sources that were read only in part."""

    def write(self, node: Node, destination: FolderDestination, folder: str) -> int:
        """Write part files to a new folder, the last columns as partitions, and give the number of rows."""

    def snapshot(self, node: Node, folder: Callable[[], str]) -> tuple[Node, int]:
        """The same rows, no longer tied to their sources or to this engine, and their number."""

    def arrow(self, node: Node) -> Any: ...

    def explain(self, node: Node) -> str: ...

    def progress(self) -> float | None:
        """How far the current work is, from 0 to 1. Safe to call from another thread."""

    def close(self) -> None: ...
