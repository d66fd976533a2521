"""The first rows that each failing rule rejects."""

from __future__ import annotations

import dataclasses
import itertools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import structs

from levada.engines.base import Engine
from levada.plan.nodes import Node
from levada.quality.base import Check
from levada.quality.validations import Split
from levada.runner import showing

Row = dict[str, str | None]
SAMPLE_ROWS = 5
_SPARE_ROWS, _MOST_SPARE_ROWS = 15, 1500
"""Fetched besides, for each further rule and in all, since some rules fail more often than others."""


class Samples:
    """Rules that reject the validated rows share a query. Those of which it found too few rows share the next."""

    def __init__(self, checks: Sequence[Check], rows: Node, positions: Iterable[int]) -> None:
        self._rows = rows
        chosen = {at: checks[at] for at in positions}
        self._own = {at: each.failing_rows for at, each in chosen.items() if each.failing_rows}
        self._shown = {at: showing.as_text(each, SAMPLE_ROWS) for at, each in self._own.items()}
        self._rejecting = {at: each for at, each in chosen.items() if each.violation and at not in self._own}

    def queries(self) -> list[Node]:
        """They read all that `fetch` will."""
        return [*self._shown.values(), *([self._query(self._rejecting)] if self._rejecting else ())]

    def fetch(self, engine: Engine, wanted: Sequence[int], again: Callable[[Node, int], None]) -> dict[int, list[Row]]:
        """By position. `again` is told of each further query, and how many came before it."""
        found = {
            at: [_named(self._own[at], row) for row in engine.rows(self._shown[at])] for at in wanted if at in self._own
        }
        pending = {at: self._rejecting[at] for at in wanted if at in self._rejecting}
        for earlier in itertools.count():
            if not pending:
                break
            query = self._query(pending)
            if earlier:
                again(query, earlier)
            found |= {at: [] for at in pending}
            for row in (rows := engine.rows(query)):
                for at in json.loads(row[-1]):
                    if len(found[at]) < SAMPLE_ROWS:
                        found[at].append(_named(self._rows, row))
            is_all = len(rows) < _limit(len(pending))
            pending = {at: each for at, each in pending.items() if not is_all and len(found[at]) < SAMPLE_ROWS}
        return found

    def _query(self, checks: Mapping[int, Check]) -> Node:
        """After its values, a row lists the positions of the rules that reject it."""
        numbered = [
            structs.replace(each, expectation=dataclasses.replace(each.expectation, code=str(at)))
            for at, each in checks.items()
        ]
        return showing.as_text(Split(numbered, self._rows, None).invalid("_rule_positions"), _limit(len(checks)))


def _limit(rules: int) -> int:
    """Enough rows to complete the sample of at least one rule."""
    return SAMPLE_ROWS * rules + min(_SPARE_ROWS * (rules - 1), _MOST_SPARE_ROWS)


def _named(rows: Node, cells: Sequence[str | None]) -> Row:
    return dict(zip((each.name for each in rows.columns), cells, strict=False))
