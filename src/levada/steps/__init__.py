"""The steps. Each is one class: typed fields with their help, and its lowering to plan nodes."""

from levada.steps import columns, combine, control, group, rows

__all__ = ["columns", "combine", "control", "group", "rows"]
