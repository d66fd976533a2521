"""What a job reads and writes, in its own terms, for the reports and for verification."""

from __future__ import annotations

from typing import Any, Literal

import msgspec
from msgspec import Struct

from levada.migrate.files.layout import Layout, Slot
from levada.migrate.model import Column, Link

ENDS_FILE = "ends.json"
Medium = Literal["file", "data set", "database", "object storage", "generated", "state"]


class End(Struct, kw_only=True):
    role: Literal["source", "target"]
    stage: str
    link: str
    medium: Medium
    location: str
    """The file or table, with `#parameters#` as the job has them."""
    columns: list[Column]
    system: str = ""
    """The vendor, such as `oracle`."""
    tables: list[str] = []
    """Every table that its SQL names."""
    origins: dict[str, list[str]] = {}
    """For a query: the `table.column` behind each column."""
    sql: str = ""
    write_mode: str = ""
    """`full`, `incremental`, `upsert`, `update` or `delete`."""
    keys: list[str] = []
    layout: Layout | None = None
    """Of a flat file, which the document reads or writes as lines of text."""
    name: str = ""
    """Of the document's input, or the `x-name` of its output."""
    spec: dict[str, Any] = {}
    """The input or output itself."""


def source_end(link: Link, medium: Medium, location: str = "") -> End:
    stage = link.source.name
    return End(role="source", stage=stage, link=link.name, medium=medium, location=location, columns=link.columns)


class KeptEnd(Struct, kw_only=True, omit_defaults=True):
    """What `levada verify` needs to know of an end, beyond what the document says."""

    role: Literal["source", "target"]
    name: str
    stage: str
    link: str = ""
    medium: Medium = "file"
    location: str = ""
    path: Any = None
    """As the document has it."""
    keys: list[str] = []
    columns: list[Slot] = []
    """Empty where the `layout` has them."""
    layout: Layout | None = None


def ends_text(ends: list[End]) -> str:
    """The contents of `ENDS_FILE`."""

    def kept(end: End) -> KeptEnd:
        same = {name: getattr(end, name) for name in KeptEnd.__struct_fields__ if name not in ("path", "columns")}
        columns = [Slot(name=each.name, type=each.type, nullable=each.nullable) for each in end.columns]
        return KeptEnd(**same, path=end.spec.get("path"), columns=[] if end.layout else columns)

    return msgspec.json.encode(list(map(kept, ends))).decode() + "\n"
