"""The steps. Each is one class: typed fields with their help, and its lowering to plan nodes."""

from levada.steps import (
    changes,
    choose,
    columns,
    combine,
    conform,
    control,
    dimensions,
    fold,
    group,
    lookup,
    records,
    rows,
    stops,
    surrogate,
    unpivot,
)

__all__ = [
    "changes",
    "choose",
    "columns",
    "combine",
    "conform",
    "control",
    "dimensions",
    "fold",
    "group",
    "lookup",
    "records",
    "rows",
    "stops",
    "surrogate",
    "unpivot",
]
