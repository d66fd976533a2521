"""Building structs and reading their fields."""

from __future__ import annotations

from levada.sql.database import constant
from levada.sql.expressions import Expr
from levada.sql.forms import native, references, stored_as
from levada.sql.registry import function
from levada.sql.types import Field, StructType, internal


@function("named_struct")
def named_struct(*pairs: Expr) -> Expr:
    values = pairs[1::2]
    result = StructType(tuple(Field(constant(name), each.type) for name, each in zip(pairs[::2], values, strict=True)))
    return stored_as(native(f"row({references(len(values))})", internal("TUPLE"), *values), result)
