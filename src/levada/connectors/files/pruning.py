"""Which `name=value` folders can hold the rows that a plan keeps."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from levada.sql import types
from levada.sql.types import DataType

if TYPE_CHECKING:
    from levada.connectors.streams import Restriction

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    ">= or null": operator.ge,
}


def is_comparable(kind: DataType) -> bool:
    """Whether Python orders its values as Spark does."""
    return kind.is_integral or kind in (types.STRING, types.DATE) or isinstance(kind, types.DecimalType)


def meets(value: Any, restriction: Restriction) -> bool:
    if value is None:
        return restriction.operator in ("is null", ">= or null")
    if compare := _COMPARISONS.get(restriction.operator):
        return bool(compare(value, restriction.values[0]))
    return value in restriction.values if restriction.operator == "in" else restriction.operator != "is null"
