"""Interval literals."""

from __future__ import annotations

from sqlglot import exp
from sqlglot.parsers.spark import SparkParser

from levada.errors import UnsupportedError
from levada.sql.expressions import Expr


class IntervalSyntax(SparkParser):
    """Where Spark's grammar for intervals differs from SQLGlot's."""


def interval_literal(node: exp.Interval) -> Expr:
    raise UnsupportedError("the embedded engine has no interval literals")
