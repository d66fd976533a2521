"""The built-in rules."""

from levada.quality.rules import metrics, rows, tables

__all__ = ["metrics", "rows", "tables"]
