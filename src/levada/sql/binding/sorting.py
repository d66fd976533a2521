"""What sorting and grouping ask of a value."""

from __future__ import annotations

from levada.sql.expressions import Expr
from levada.sql.functions.nested._ordering import require_order


def check_sortable(value: Expr) -> Expr:
    require_order(value.type)
    return value
