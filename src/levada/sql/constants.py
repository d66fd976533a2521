"""Python values as typed expressions."""

from __future__ import annotations

import datetime
from decimal import Decimal

from levada.errors import LevadaError
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr, literal
from levada.sql.registry import call


def constant_of(value: object) -> Expr:
    """As PySpark's `lit` types it."""
    if isinstance(value, str):
        return literal(str(value))
    if isinstance(value, datetime.date):
        return cast(literal(value.isoformat()), types.TIMESTAMP if isinstance(value, datetime.datetime) else types.DATE)
    if isinstance(value, list | tuple):
        return call("array", *map(constant_of, value))
    if isinstance(value, Decimal) and not value.is_finite():
        raise LevadaError(f"a decimal cannot be {value}")
    if value is None or isinstance(value, int | float | Decimal | bytes):
        result = literal(value)
        if isinstance(result.type, types.DecimalType) and result.type.precision > types.MAX_PRECISION:
            raise LevadaError(f"a number may have {types.MAX_PRECISION} digits at most")
        return result
    if hasattr(value, "tolist"):
        return constant_of(value.tolist())
    raise LevadaError(f"a {type(value).__name__} cannot be used as a value here")
