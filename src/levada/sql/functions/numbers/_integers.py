"""Java's fixed-width integers."""

from __future__ import annotations

from levada.sql import types
from levada.sql.expressions import Expr, Literal
from levada.sql.forms import native, stored_as
from levada.sql.types import DataType

HUGEINT = types.internal("HUGEINT")
BITS: dict[DataType, int] = {types.TINYINT: 8, types.SMALLINT: 16, types.INT: 32, types.BIGINT: 64}


def bounds(integral: DataType) -> tuple[int, int]:
    half = 1 << (BITS[integral] - 1)
    return -half, half - 1


def roomy(integral: DataType) -> DataType:
    """A type that holds any sum or product of two values of this one."""
    return HUGEINT if integral == types.BIGINT else types.BIGINT


def unsigned(value: Expr, width: DataType) -> Expr:
    """The low bits of an integer, as many as `width` has, as a number that is never negative."""
    wide = HUGEINT if value.type == HUGEINT else roomy(width)
    return native("$0 & $1", wide, stored_as(value, wide), Literal(wide, (1 << BITS[width]) - 1))


def wrapped(value: Expr, target: DataType) -> Expr:
    """The low bits of an integer, as Java's narrowing conversion keeps them."""
    low = unsigned(value, target)
    sign_bit = 1 << (BITS[target] - 1)
    return stored_as(native(f"xor($0, {sign_bit}) - {sign_bit}", low.type, low), target)
