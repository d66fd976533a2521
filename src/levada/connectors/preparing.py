"""What a destination may ask, and change, while its output is planned."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from levada.connectors.base import Destination
from levada.connectors.tables import Reading
from levada.plan.lowering import Context
from levada.plan.nodes import Node


class Prepared(Struct, frozen=True):
    """An output as it will be carried out."""

    destination: Destination
    rows: Node
    counted: Node | None = None
    """One row with the number to report as written, where that is not the number of `rows`."""
    emptied: Node | None = None
    """One text column of the partitions to empty first, as `name=value/...`. Empty text is the whole data set."""
    contents: Node | None = None
    """All that the target holds afterwards, if that is known."""


class Planning(Struct, frozen=True):
    context: Context
    reading: Reading
    earlier: Sequence[Prepared]
    """The outputs before this one, to any target."""
    is_refresh: bool = False
    """The first append to each target replaces what it holds."""
