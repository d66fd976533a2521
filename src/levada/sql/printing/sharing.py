"""What the printer must know to evaluate a repeated argument once."""

from __future__ import annotations

import re
from collections import Counter
from functools import cache

from levada.sql.expressions import Apply, Call, Expr, Lambda, Native, NativeAggregate, Slot
from levada.sql.printing.duckdb_constants import quote_text

REFERENCE = re.compile(r"\$(\d+|origin|\$)")
_COLUMN_ID = re.compile(r'#\d+"')


@cache
def template_uses(template: str) -> Counter[int]:
    return Counter(int(position) for position in REFERENCE.findall(template) if position.isdigit())


def slot_uses(body: Expr) -> Counter[int]:
    """How often a body evaluates each slot. Inside a lambda that is once per element, which counts as twice."""
    uses: Counter[int] = Counter()
    pending = [(body, 1)]
    while pending:
        expr, weight = pending.pop()
        match expr:
            case Slot():
                uses[expr.position] += weight
            case Native() | Call() | NativeAggregate():
                pending += [(each, weight) for each in expr.arguments]
            case Lambda():
                pending.append((expr.body, 2))
            case Apply(function=Lambda() as function):
                pending += [(each, weight) for each in (function.body, *expr.values)]
            case Apply():
                pending += [(each, weight) for each in expr.values]
    return uses


def distinguishing(sql: str) -> str:
    """A constant that gives an expression a hash of its own in DuckDB, if it needs one.

    A column named an even number of times drops out of the hash. The search for common subexpressions would then
    compare the same form over each of 500 columns with all the others.
    """
    counts = Counter(_COLUMN_ID.findall(sql))
    return "" if any(each % 2 for each in counts.values()) or not counts else quote_text(min(counts))
