"""Compares the rows of two plans, inside the engine.

Equal rows cancel out in one grouping. What is left, usually little, is paired by key and rank within the key.
"""

from __future__ import annotations

from collections.abc import Sequence

from levada.engines.base import Engine
from levada.plan import build
from levada.plan.nodes import Item, Node
from levada.quality.measures import any_of, count_where, row_count
from levada.runner import showing
from levada.runner.diff.results import Change, DiffResult, Row
from levada.runner.diff.values import Tolerance, comparable
from levada.sql.expressions import FALSE, Column, Expr, Modifiers, SortKey, Window, literal
from levada.sql.registry import call

Pair = tuple[Column, Column]


def _numbered(rows: Node, values: Sequence[Expr], prefix: str = "c") -> Node:
    return build.project(rows, [build.named(each, f"{prefix}{at}") for at, each in enumerate(values)])


def _totals(rows: Node, values: Sequence[Expr], keys: Sequence[Column] = ()) -> Node:
    return build.aggregate(rows, keys, [build.named(each, f"total{at}") for at, each in enumerate(values)])


class Comparison:
    """`keys` are positions in `pairs`. Without any, the rows are compared as multisets."""

    def __init__(
        self, left: Node, right: Node, pairs: Sequence[Pair], keys: Sequence[int], tolerance: Tolerance
    ) -> None:
        self._names, self._keys = [each.name for each, _ in pairs], list(keys)
        values = [comparable(*each, at in keys or tolerance == Tolerance()) for at, each in enumerate(pairs)]
        values = values or [(FALSE, FALSE)]
        sides = [
            _numbered(rows, [*(each[at] for each in values), literal(at == 0)]) for at, rows in enumerate((left, right))
        ]
        both = build.set_operation("union", sides)
        *columns, is_left = both.columns
        self._counted = _totals(both, [count_where(is_left), count_where(call("not", is_left))], columns)
        paired_by = self._keys or [at for at, each in enumerate(columns) if not tolerance.applies_to(each.type)]
        self._rest = [at for at in range(len(columns)) if at not in paired_by]
        a, b = self._counted.columns[-2:]
        unequal = build.filter_rows(self._counted, call("not", call("=", a, b)))
        self._paired = self._pair(
            _surplus(unequal, call("-", a, b), paired_by, "a"),
            _surplus(unequal, call("-", b, a), paired_by, "b"),
            paired_by,
            tolerance,
        )

    def _pair(self, left: Node, right: Node, paired_by: Sequence[int], tolerance: Tolerance) -> Node:
        """Both sides' values, then whether the row is only left, only right or changed, and where it differs."""
        a, b = left.columns, right.columns
        match = [call("=", a[-1], b[-1]), *(call("<=>", a[at], b[at]) for at in paired_by)]
        joined = build.join(left, right, "full", call("and", *match) if paired_by else match[0])
        is_pair = call("and", call("isnotnull", a[-1]), call("isnotnull", b[-1]))
        differs = [call("and", is_pair, call("not", tolerance.same(a[at], b[at]))) for at in self._rest]
        flagged = _numbered(joined, [*a[:-1], *b[:-1], call("isnull", b[-1]), call("isnull", a[-1]), *differs])
        split = len(flagged.columns) - len(differs)
        *values, only_left, only_right = flagged.columns[:split]
        changed = any_of(flagged.columns[split:])
        kinds = [only_left, only_right, changed]
        if not self._keys:
            kinds = [call("or", only_left, changed), call("or", only_right, changed), FALSE]
        self._width = len(values) // 2
        return _numbered(flagged, [*values, *kinds, *flagged.columns[split:]], "p")

    def _examples(self, kind: int, shown: Sequence[Column], count: int) -> Node:
        rows = build.filter_rows(self._paired, self._paired.columns[2 * self._width + kind])
        order = [SortKey(shown[at]) for at in self._keys or range(self._width)]
        return showing.as_text(build.project(build.limit(build.sort(rows, order), count), shown), count)

    def _sizes(self) -> Node:
        """Each side's rows and, with keys, its repeated keys."""
        rows = self._counted
        if self._keys:
            keys = [rows.columns[at] for at in self._keys]
            rows = _totals(rows, [call("sum", each) for each in rows.columns[-2:]], keys)
        counts = rows.columns[-2:]
        repeated = [count_where(call(">", each, literal(1))) for each in counts if self._keys]
        return _totals(rows, [*(call("sum", each) for each in counts), *repeated, row_count()])

    def run(self, engine: Engine, result: DiffResult, examples: int) -> None:
        columns, width = self._paired.columns, self._width
        sizes, totals = self._sizes(), _totals(self._paired, list(map(count_where, columns[2 * width :])))
        shown = (columns[:width], columns[width : 2 * width], columns)
        samples = [self._examples(kind, each, examples) for kind, each in enumerate(shown)]
        engine.expect([sizes, totals, *samples])
        found = [int(each or 0) for each in engine.rows(sizes)[0]]
        result.left.only_rows, result.right.only_rows, result.changed_rows, *by_column = engine.rows(totals)[0]
        engine.verify()
        for at, side in enumerate((result.left, result.right)):
            side.rows, side.repeated_keys = found[at], found[2 + at] if self._keys else 0
            side.examples = list(map(self._row, engine.rows(samples[at]))) if side.only_rows else []
        result.keys = [self._names[at] for at in self._keys]
        result.equal_rows = result.left.rows - result.left.only_rows - result.changed_rows
        if result.changed_rows:
            result.changed_columns = {self._names[at]: n for at, n in zip(self._rest, by_column, strict=True) if n}
            result.changes = list(map(self._change, engine.rows(samples[2])))
        result.success = not (result.left.only_rows or result.right.only_rows or result.changed_rows)

    def _row(self, cells: Sequence[str | None]) -> Row:
        return dict(zip(self._names, cells, strict=False))

    def _change(self, cells: Sequence[str | None]) -> Change:
        flags = zip(self._rest, cells[2 * self._width + 3 :], strict=True)
        values = {self._names[at]: (cells[at], cells[self._width + at]) for at, flag in flags if flag == "true"}
        return Change({self._names[at]: cells[at] for at in self._keys}, values)


def _surplus(counted: Node, extra: Expr, paired_by: Sequence[int], prefix: str) -> Node:
    """One row for each copy that this side has and the other lacks, with its rank among those of its key."""
    columns = counted.columns[:-2]
    copies = Item(call("explode", call("sequence", literal(1), extra)), (Column(extra.type, "copy"),))
    rows = build.project(build.filter_rows(counted, call(">", extra, literal(0))), [*columns, copies])
    order = [each for at, each in enumerate(columns) if at not in paired_by] or copies.columns
    window = Window(tuple(columns[at] for at in paired_by), tuple(map(SortKey, order)))
    return _numbered(rows, [*columns, call("row_number", modifiers=Modifiers(window=window))], prefix)
