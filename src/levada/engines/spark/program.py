"""Cuts a plan into chains of DataFrame calls, each assigned to a variable."""

from __future__ import annotations

import keyword
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from levada import pycode
from levada.engines.spark.calls import Calls, below, blank, continued
from levada.plan import nodes
from levada.plan.graph import inputs_first
from levada.plan.nodes import Node
from levada.pycode import Code

_LONGEST_CHAIN = 60


class Chain(Struct):
    node: Node
    variable: Code
    parts: list[Any]
    """A variable or call that gives a frame, then methods."""
    reads: list[Code]

    def source(self, indent: int, used: int, rewrite: pycode.Rewrite = lambda each: each) -> str:
        if len(self.parts) == 1 or (len(self.parts) == 2 and isinstance(self.parts[0], Code)):
            head = "".join(self.parts[:-1])
            return head + pycode.source(self.parts[-1], indent, used + len(head), rewrite)
        lines = [" " * (indent + 4) + pycode.source(each, indent + 4, 0, rewrite) for each in self.parts]
        return "(\n" + "\n".join(lines) + "\n" + " " * indent + ")"


class Program:
    def __init__(self, sql: Callable[[str], Any], without_data: bool = False) -> None:
        self.variables: dict[Node, Code] = {}
        self.kept: set[Node] = set()
        """Nodes to persist."""
        self.wanted_names: dict[Node, str] = {}
        self._sql, self._without_data = sql, without_data
        self._taken: set[str] = set()
        self._ends: set[Node] = set()

    def expect(self, roots: Sequence[Node]) -> None:
        """A chain ends at each node that is read from more than one place, or as an argument."""
        order = inputs_first(roots, below)
        readers = Counter([*roots, *roots, *(each for node in order for each in below(node))])
        arguments = {each for node in order for each in below(node) if each is not continued(node)}
        self._ends |= arguments | {node for node in order if readers[node] > 1 or not below(node)}

    def exclude(self, name: str) -> None:
        self._taken.add(name)

    def reserve(self, wanted: str) -> Code:
        base = re.sub(r"[^a-z0-9]+", "_", wanted.lower()).strip("_")[:40] or "rows"
        base = f"rows_{base}" if base[0].isdigit() or keyword.iskeyword(base) else base
        name = next(
            each for n in range(1, len(self._taken) + 2) if (each := base + f"_{n}" * (n > 1)) not in self._taken
        )
        self._taken.add(name)
        return Code(name)

    def chains(self, root: Node) -> Iterator[Chain]:
        """What has to be assigned, in order, before `root` has a variable."""
        pending = inputs_first([root], lambda node: [] if node in self.variables else below(node))
        self.expect([root])
        open_chains: dict[Node, tuple[list[Any], list[Code]]] = {}
        for node in (each for each in pending if each not in self.variables):
            start = continued(node)
            begun = [self.variables[start]] if start and start not in open_chains else []
            parts, reads = open_chains.pop(start or node, ([*begun], [*begun]))
            reads += [self.variables[each] for each in below(node) if each is not start or below(node).count(each) > 1]
            is_blank = self._without_data and isinstance(node, nodes.Scan)
            parts += [blank(node)] if is_blank else Calls(node, self.variables.__getitem__, self._sql).of_node()
            if node in self.kept:
                parts.append(pycode.invoke(".persist"))
            if (
                not any(node in each for each in (self._ends, self.kept, self.wanted_names))
                and len(parts) < _LONGEST_CHAIN
            ):
                open_chains[node] = parts, reads
            elif len(parts) == 1 and isinstance(parts[0], Code):
                self.variables[node] = parts[0]
            else:
                self.variables[node] = self.reserve(self.wanted_names.get(node) or _name_for(node))
                yield Chain(node, self.variables[node], parts, list(dict.fromkeys(reads)))


def _name_for(node: Node) -> str:
    if isinstance(node, nodes.Scan):
        return node.source.label.rstrip("/").rpartition("/")[2].partition(".")[0]
    return node.origin.part.rpartition(", ")[2] if node.origin else "rows"
