"""Opens two sources, matches their columns and compares them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from levada.connectors.base import Source
from levada.document.params import Bindings
from levada.errors import LevadaError, suggestion
from levada.plan.nodes import Node
from levada.runner.diff.comparing import Comparison
from levada.runner.diff.results import DiffResult, TypeChange
from levada.runner.diff.values import Tolerance
from levada.runner.job import Job, Request
from levada.runner.running.run import reported
from levada.runner.written_sources import Side, source_of
from levada.sql.expressions import Column

_TYPED_BY_GUESS = ("csv", "json", "txt", "fixed", "excel", "xml")


def diff(
    left: Side,
    right: Side,
    keys: Sequence[str] = (),
    *,
    ignore: Sequence[str] = (),
    ignore_types: bool = False,
    tolerance: float = 0,
    relative_tolerance: float = 0,
    examples: int = 10,
    **settings: Any,
) -> DiffResult:
    """Compare two paths or sources, by `keys` or else as multisets. Raises `LevadaError` if one cannot be read.

    `settings` are `engine`, `spark`, `memory_limit` and `threads`.
    """
    if not all(0 <= each < math.inf for each in (tolerance, relative_tolerance)):
        raise LevadaError("a tolerance is a number of 0 or more")
    keys, ignore = ([each] if isinstance(each, str) else each for each in (keys, ignore))

    def work() -> DiffResult:
        with job.engine() as engine:
            named = job.plan().named
            a, b, result = named["a"], named["b"], DiffResult()
            columns = _matched(a, b, keys, ignore, result)
            sources = job.document.inputs.values()
            result.types = [
                TypeChange(x.name, str(x.type), str(y.type), not ignore_types and all(_states(s, x) for s in sources))
                for x, y in columns.values()
                if x.type != y.type
            ]
            positions = [list(columns).index(each) for each in dict.fromkeys(map(str.lower, keys))]
            comparison = Comparison(a, b, [*columns.values()], positions, Tolerance(tolerance, relative_tolerance))
            comparison.run(engine, result, max(examples, 0))
        result.success &= not any(
            [*result.left.only_columns, *result.right.only_columns, *(t.counts for t in result.types)]
        )
        return result

    bindings = Bindings({})
    with reported(bindings):
        document = {"name": "diff", "inputs": {"A": source_of(left), "B": source_of(right)}, "outputs": []}
        job = Job(Request(document=document, **settings), bindings)
        return job.attempt(work)


def _states(source: Source, column: Column) -> bool:
    """Whether the column's type is stored or declared."""
    return source.tag not in _TYPED_BY_GUESS or column.name.lower() in [e.name.lower() for e in source.declared()]


def _matched(
    left: Node, right: Node, keys: Sequence[str], ignore: Sequence[str], result: DiffResult
) -> dict[str, tuple[Column, Column]]:
    """The columns on both sides, by lower-case name."""
    a, b = sides = [{each.name.lower(): each for each in rows.columns} for rows in (left, right)]
    for label, side, rows in zip("AB", sides, (left, right), strict=True):
        names = [each.name for each in rows.columns]
        if len(side) < len(names):
            raise LevadaError(f'{label} has two columns named "{Counter(map(str.lower, names)).most_common()[0][0]}"')
        for name in keys:
            if name.lower() not in side:
                raise LevadaError(f'{label} has no column "{name}"', hint=suggestion(name, names, "Columns"))
    for name in ignore:
        if name.lower() not in a | b:
            raise LevadaError(f'there is no column "{name}" to ignore', hint=suggestion(name, a | b, "Columns"))
        if name.lower() in map(str.lower, keys):
            raise LevadaError(f'"{name}" is a key, so it cannot be ignored')
    ignored = set(map(str.lower, ignore))
    for own, other, found in ((a, b, result.left), (b, a, result.right)):
        found.only_columns = [each.name for name, each in own.items() if name not in other and name not in ignored]
    return {name: (each, b[name]) for name, each in a.items() if name in b and name not in ignored}
