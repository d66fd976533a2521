"""What sorting and grouping ask of a value."""

from __future__ import annotations

from levada.sql.expressions import Expr
from levada.sql.forms import native
from levada.sql.functions.nested._ordering import require_order
from levada.sql.types import BOOLEAN, DataType, MapType


def holds_map(data_type: DataType) -> bool:
    return isinstance(data_type, MapType) or any(map(holds_map, data_type.children))


def check_sortable(value: Expr) -> Expr:
    require_order(value.type)
    return value


def is_present(value: Expr) -> Expr:
    return native("$0 IS NOT NULL", BOOLEAN, value)
