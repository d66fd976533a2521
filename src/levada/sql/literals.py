"""The values and types of constants as Spark spells them."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from levada.errors import LevadaError
from levada.sql import types
from levada.sql.expressions import Literal, literal


def number(text: str) -> Literal:
    if re.fullmatch(r"-?\d+", text):
        result = literal(Decimal(text) if len(text) > 20 else int(text))
        if isinstance(result.value, int) and not result.type.is_integral:
            result = literal(Decimal(text))
    elif "e" in text.lower():
        result = literal(float(text))
        if math.isinf(float(text)):
            raise LevadaError(f"the number {text} is too large for a double")
    else:
        result = literal(Decimal(text))
    if isinstance(result.type, types.DecimalType) and result.type.precision > types.MAX_PRECISION:
        raise LevadaError(f"the number {text[:50]} has more than {types.MAX_PRECISION} digits")
    return result
