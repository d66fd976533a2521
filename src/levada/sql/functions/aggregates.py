"""Aggregate functions."""

from __future__ import annotations

from levada.sql.expressions import Expr
from levada.sql.forms import aggregate
from levada.sql.registry import function
from levada.sql.types import BIGINT


@function("count", kind="aggregate")
def count(value: Expr) -> Expr:
    return aggregate("count", BIGINT, value)
