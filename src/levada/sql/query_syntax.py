"""Where Spark's grammar for whole queries differs from SQLGlot's."""

from __future__ import annotations

from sqlglot.parsers.spark import SparkParser


class QuerySyntax(SparkParser):
    pass
