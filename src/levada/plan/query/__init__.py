"""Whole SQL queries as plan nodes."""

from levada.plan.query.context import Tables
from levada.plan.query.pivots import pivot_items
from levada.plan.query.statements import plan_query, scope_of

__all__ = ["Tables", "pivot_items", "plan_query", "scope_of"]
