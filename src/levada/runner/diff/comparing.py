"""Compares the rows of two plans, inside the engine.

With a unique key, the sides are joined on it. Otherwise equal rows cancel out in one grouping, and what is left,
usually little, is paired by key and rank within the key.
"""

from __future__ import annotations

from collections.abc import Sequence

from levada.engines.base import Engine
from levada.plan import build
from levada.plan.nodes import Item, Node
from levada.quality.measures import any_of, count_where, distinct_count, row_count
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
        self._sides = [_numbered(rows, [each[at] for each in values]) for at, rows in enumerate((left, right))]
        self._tolerance, self._width = tolerance, len(values)
        exact = [at for at, each in enumerate(self._sides[0].columns) if not tolerance.applies_to(each.type)]
        self._paired_by = self._keys or exact
        self._rest = [at for at in range(self._width) if at not in self._paired_by]

    def _by_unique_key(self, engine: Engine, examples: int) -> tuple[list[int], list[Node]] | None:
        """Each side's rows and repeated keys, and the questions still to ask. None if a key repeats."""
        sizes = [
            _totals(rows, [row_count(), distinct_count([rows.columns[at] for at in self._keys], rows)])
            for rows in self._sides
        ]
        ranked = (_numbered(rows, [*rows.columns, literal(1)], "ab"[at]) for at, rows in enumerate(self._sides))
        questions = self._questions(self._pair(*ranked), examples)
        engine.expect([*sizes, *questions])
        (left, left_keys), (right, right_keys) = (engine.rows(each)[0] for each in sizes)
        return ([left, right, 0, 0], questions) if (left, right) == (left_keys, right_keys) else None

    def _by_cancelling(self, engine: Engine, examples: int) -> tuple[list[int], list[Node]]:
        marked = [_numbered(rows, [*rows.columns, literal(at == 0)]) for at, rows in enumerate(self._sides)]
        *columns, is_left = (both := build.set_operation("union", marked)).columns
        counted = by_key = _totals(both, [count_where(is_left), count_where(call("not", is_left))], columns)
        a, b = counted.columns[-2:]
        unequal = build.filter_rows(counted, call("not", call("=", a, b)))
        paired = self._pair(
            _surplus(unequal, call("-", a, b), self._paired_by, "a"),
            _surplus(unequal, call("-", b, a), self._paired_by, "b"),
        )
        if self._keys:
            by_key = _totals(counted, [call("sum", a), call("sum", b)], [counted.columns[at] for at in self._keys])
        copies = by_key.columns[-2:]
        repeated = [count_where(call(">", each, literal(1))) for each in copies]
        sizes = _totals(by_key, [*(call("sum", each) for each in copies), *repeated])
        engine.expect([sizes, *(questions := self._questions(paired, examples))])
        return [int(each or 0) for each in engine.rows(sizes)[0]], questions

    def _pair(self, left: Node, right: Node) -> Node:
        """The rows that differ, from sides whose last column is a rank.

        Each has both sides' values, then whether it is only left, only right or changed, and where it differs.
        """
        a, b = left.columns, right.columns
        match = [call("=", a[-1], b[-1]), *(call("<=>", a[at], b[at]) for at in self._paired_by)]
        joined = build.join(left, right, "full", call("and", *match) if self._paired_by else match[0])
        only_left, only_right = call("isnull", b[-1]), call("isnull", a[-1])
        is_pair = call("not", call("or", only_left, only_right))
        unequal = [call("not", self._tolerance.same(a[at], b[at])) for at in self._rest]
        changed = call("and", is_pair, any_of(unequal))
        kinds: list[Expr] = [only_left, only_right, changed]
        differing = build.filter_rows(joined, any_of([only_left, only_right, *unequal]))
        if not self._keys:
            kinds = [call("or", only_left, changed), call("or", only_right, changed), FALSE]
        return _numbered(differing, [*a[:-1], *b[:-1], *kinds, *(call("and", is_pair, e) for e in unequal)], "p")

    def _questions(self, paired: Node, examples: int) -> list[Node]:
        """The totals, and examples of each kind of difference."""
        columns, width = paired.columns, self._width
        questions = [_totals(paired, list(map(count_where, columns[2 * width :])))]
        for kind, shown in enumerate((columns[:width], columns[width : 2 * width], columns)):
            rows = build.filter_rows(paired, columns[2 * width + kind])
            first = build.limit(build.sort(rows, [SortKey(shown[at]) for at in self._keys or range(width)]), examples)
            questions.append(showing.as_text(build.project(first, shown), examples))
        return questions

    def run(self, engine: Engine, result: DiffResult, examples: int) -> None:
        by_key = self._by_unique_key(engine, examples) if self._keys else None
        found, (totals, *samples) = by_key or self._by_cancelling(engine, examples)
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
