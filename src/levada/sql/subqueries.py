"""Queries inside expressions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from sqlglot import exp

from levada.errors import UnsupportedError
from levada.sql.expressions import Expr
from levada.sql.scope import Scope


def subquery(kind: Literal["scalar", "exists", "in"], node: exp.Expr, scope: Scope, operands: Sequence[Expr]) -> Expr:
    raise UnsupportedError("the embedded engine has no subqueries")
