"""What DuckDB's profile of a statement tells: the rows that each source gave, and where the time went."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from levada.connectors.tables import table_of
from levada.errors import Location
from levada.plan import nodes
from levada.plan.nodes import Node

Operator = dict[str, Any]
_NODES_BY_WORD: dict[str, type[Node] | tuple[type[Node], ...]] = {
    "SCAN": nodes.Scan,
    "FILTER": nodes.Filter,
    "JOIN": nodes.Join,
    "CROSS": nodes.Join,
    "GROUP_BY": (nodes.Aggregate, nodes.Deduplicate, nodes.SetOperation),
    "AGGREGATE": nodes.Aggregate,
    "ORDER_BY": nodes.Sort,
    "TOP_N": nodes.Sort,
    "PROJECTION": nodes.Project,
    "WINDOW": nodes.Project,
    "UNNEST": nodes.Project,
}


def _operators(operator: Operator) -> Iterator[Operator]:
    pending = [operator]
    while pending:
        yield (each := pending.pop())
        pending += each.get("children", ())


class Profile:
    def __init__(self, text: str, computed: Sequence[Node]) -> None:
        self._operators = [each for root in json.loads(text or "{}").get("operator", ()) for each in _operators(root)]
        self._nodes = computed
        self._barriers = [
            each for each in self._operators if "SAMPLE" in each["type"] and "Bernoulli" not in str(each["extra_info"])
        ]

    def complete_scans(self) -> dict[nodes.Scan, int]:
        """The sources that were surely read to their end. A limit or an empty join side can end a scan early."""
        joins = [each for each in self._operators if "JOIN" in each["type"] or "CROSS" in each["type"]]
        if any(not side["intermediate_rows"] for join in joins for side in join["children"]):
            return {}
        cut: set[Node] = set()
        for node in reversed(self._nodes):
            cut.update(node.nested, node.inputs if node in cut or isinstance(node, nodes.Limit) else ())
        scans = [each for each in self._nodes if isinstance(each, nodes.Scan)]
        found = {scan: self._barriers_of(scan, scans) for scan in scans if scan not in cut}
        return {scan: barriers[0]["intermediate_rows"] for scan, barriers in found.items() if len(barriers) == 1}

    def _barriers_of(self, scan: nodes.Scan, scans: Sequence[nodes.Scan]) -> list[Operator]:
        files = table_of(scan).files
        if len(scans) == 1 or not files:
            return self._barriers if files else []
        if any(other is not scan and files[0] in table_of(other).files for other in scans):
            return []

        def reads(operator: Operator) -> bool:
            names = operator["extra_info"].get("Filename(s)", "")
            return table_of(scan).path_read(files[0]) in (names if isinstance(names, list) else names.split(", "))

        return [each for each in self._barriers if any(map(reads, _operators(each)))]

    def seconds(self, elapsed: float, owner: Location | None) -> dict[Location | None, float]:
        """Shares `elapsed` out by operator. Steps of one kind that were fused into one statement get equal parts."""
        total = sum(each["timing"] for each in self._operators)
        if not total:
            return {owner: elapsed}
        by_word: dict[str, float] = defaultdict(float)
        for operator in self._operators:
            by_word[next((word for word in _NODES_BY_WORD if word in operator["type"]), "")] += operator["timing"]
        for barrier in self._barriers:
            for operator in _operators(barrier):
                word = next((word for word in _NODES_BY_WORD if word in operator["type"]), "")
                by_word[word] -= operator["timing"]
                by_word["SCAN"] += operator["timing"]
        shares: dict[Location | None, float] = defaultdict(float)
        for word, spent in by_word.items():
            origins = [each.origin for each in self._nodes if isinstance(each, _NODES_BY_WORD.get(word, ()))] or [owner]
            for origin in origins:
                shares[origin] += max(spent, 0) / total * elapsed / len(origins)
        return shares
