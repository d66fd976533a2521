"""What `concat` and `reverse` do with arrays."""

from __future__ import annotations

from functools import reduce

from levada.sql.binding.coercion import unify
from levada.sql.expressions import Expr
from levada.sql.forms import native
from levada.sql.functions.nested._containers import element_type


def concat_arrays(*values: Expr) -> Expr:
    for each in values:
        element_type(each)
    # The arrays after a null one are not evaluated.
    template = "CASE WHEN $0 IS NOT NULL THEN $0 || $1 END"
    return reduce(lambda left, right: native(template, left.type, left, right), unify(values))


def reverse_array(value: Expr) -> Expr:
    return native("list_reverse($0)", value.type, value)
