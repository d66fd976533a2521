"""What a comparison gives back. Values are text, as Spark shows them."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct, field

Row = dict[str, str | None]


class TypeChange(Struct):
    column: str
    left: str
    right: str
    counts: bool
    """False if a type was only inferred from text, or types are ignored."""


class Change(Struct):
    key: Row
    values: dict[str, tuple[str | None, str | None]]
    """The columns that differ, each with its left and right value."""


class Side(Struct, kw_only=True):
    rows: int = 0
    only_columns: list[str] = []
    only_rows: int = 0
    repeated_keys: int = 0
    """How many keys occur more than once."""
    examples: list[Row] = []
    """Of `only_rows`."""


class DiffResult(Struct, kw_only=True):
    success: bool = False
    """Whether the two agree."""
    keys: list[str] = []
    left: Side = field(default_factory=Side)
    right: Side = field(default_factory=Side)
    types: list[TypeChange] = []
    equal_rows: int = 0
    changed_rows: int = 0
    changed_columns: dict[str, int] = {}
    changes: list[Change] = []
    """Examples of `changed_rows`."""

    def summary(self) -> str:
        if self.success:
            return f"[OK] they agree: {self.equal_rows:,} row(s)"
        columns = len(self.left.only_columns + self.right.only_columns) + sum(each.counts for each in self.types)
        counts = {
            "column(s) differ": columns,
            "row(s) changed": self.changed_rows,
            "only in A": self.left.only_rows,
            "only in B": self.right.only_rows,
        }
        found = [f"{count:,} {what}" for what, count in counts.items() if count]
        return f"[DIFF] {', '.join(found)}; {self.equal_rows:,} row(s) equal"

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self, enc_hook=str))


def visible(value: str | None) -> str | None:
    """In quotes, if it would otherwise look like another value."""
    return f'"{value}"' if value is not None and (value != value.strip() or value in ("", "NULL")) else value
