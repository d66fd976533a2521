"""The arithmetic operators."""

from __future__ import annotations

from levada.sql.coercion import expect_number, unify
from levada.sql.expressions import Expr
from levada.sql.forms import native
from levada.sql.registry import function


def _operator(symbol: str) -> None:
    @function(symbol)
    def operate(left: Expr, right: Expr) -> Expr:
        left, right = map(expect_number, unify([left, right]))
        return native(f"$0 {symbol} $1", left.type, left, right)


for _symbol in "+-*":
    _operator(_symbol)
