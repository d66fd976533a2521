"""What `concat` and `reverse` do with arrays."""

from __future__ import annotations

from levada.sql.coercion import unify
from levada.sql.expressions import Expr
from levada.sql.forms import native, references
from levada.sql.functions._containers import element_type


def concat_arrays(*values: Expr) -> Expr:
    for each in values:
        element_type(each)
    arrays = unify(values)
    return native(references(len(arrays), " || "), arrays[0].type, *arrays)


def reverse_array(value: Expr) -> Expr:
    return native("list_reverse($0)", value.type, value)
