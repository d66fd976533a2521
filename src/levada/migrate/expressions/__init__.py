"""Compiles DataStage's expressions to typed Spark SQL."""

from levada.migrate.expressions.compiler import condition, translate
from levada.migrate.expressions.conversions import assign, default_of, formatted
from levada.migrate.expressions.filters import filter_condition
from levada.migrate.expressions.modify import Specification, conversion, modify_spec
from levada.migrate.expressions.nulls import unhandled_nulls
from levada.migrate.expressions.schema_types import parse_schema_type
from levada.migrate.expressions.scope import Scope
from levada.migrate.expressions.syntax import Node, calls_in, names_in, parse
from levada.migrate.expressions.temporal import java_pattern
from levada.migrate.expressions.values import Value, column, quoted_name, spark_type, text_literal

__all__ = [
    "Node",
    "Scope",
    "Specification",
    "Value",
    "assign",
    "calls_in",
    "column",
    "condition",
    "conversion",
    "default_of",
    "filter_condition",
    "formatted",
    "java_pattern",
    "modify_spec",
    "names_in",
    "parse",
    "parse_schema_type",
    "quoted_name",
    "spark_type",
    "text_literal",
    "translate",
    "unhandled_nulls",
]
