"""Several outputs and measurements as one statement, in which DuckDB hands each shared row to all of its readers.

It does so for a materialised CTE, unless there is a join on the way or the reader writes partitions. For those readers
it buffers the rows, which can spill and is quicker than a temporary table.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from levada.connectors.files.failures import UntidyFileError
from levada.engines import sharing
from levada.engines.embedded.compiler import Compiler
from levada.engines.embedded.writing import Copy, ScratchCopy
from levada.engines.restrictions import restrictions
from levada.errors import GuessMissedError, LevadaError, Location
from levada.plan import nodes
from levada.plan.graph import dependencies, inputs_first, is_generator, needed_columns
from levada.plan.nodes import Node
from levada.sql.expressions import Column, Expr, has_window

_PRUNED_SHARE = 0.25
"""How much of a Parquet source a reader with a filter or a limit is taken to read."""


class OnePassError(LevadaError):
    """Its parts have to run one by one, to tell which of them fails."""


class OnePass(Node, frozen=True, eq=False, kw_only=True):
    """One row: the count and files of each copy, and then the one row of each query."""

    copies: tuple[Copy | ScratchCopy, ...]
    queries: tuple[Node, ...]
    shared: tuple[tuple[Node, ...], ...]
    """Each CTE's node, and after it those that have the same rows and fewer columns. Inputs come first."""
    costly: frozenset[Node]
    """Those that are never computed twice."""
    flowing: frozenset[Node]
    """The parts that read every CTE. Others would have to be given a buffer, so they read only the costly ones."""

    @property
    def inputs(self) -> tuple[Node, ...]:
        return *(each.node for each in self.copies), *self.queries

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return tuple(column for each in self.inputs for column in each.columns)

    def results(
        self, run: Callable[..., list[tuple[Any, ...]]], statement: str, origins: Sequence[Location | None]
    ) -> tuple[list[int], list[tuple[Any, ...]]]:
        """The number of rows that each copy wrote, and each query's row."""
        for each in self.copies:
            each.prepare()
        try:
            cells = iter(run(statement, origins)[0])
            written = [(next(cells), next(cells)) for _ in self.copies]
            for each, (_, files) in zip(self.copies, written, strict=True):
                each.arrange(files)
        except (GuessMissedError, UntidyFileError):
            raise
        except LevadaError as error:
            raise OnePassError(str(error)) from None
        return [count for count, _ in written], [tuple(next(cells) for _ in each.columns) for each in self.queries]


class OnePassCompiler(Compiler):
    def query(self, node: Node, columns: Sequence[Column] | None = None) -> str:
        assert isinstance(node, OnePass)
        self.needed = needed_columns([(node, ())], self._tables.__contains__)
        shared = [[each for each in same if each in self.needed] for same in node.shared if same[0] in self.needed]
        lent = [(same[0], self.needed[each]) for same in shared for each in same[1:]]
        self.needed = needed_columns([(node, ()), *lent], self._tables.__contains__)
        stored = {each: self._tables[each] for each in self.needed if each in self._tables}
        cheap: dict[Node, str] = {}
        self._names, definitions = stored, []
        for at, same in enumerate(shared):
            definitions.append(f"shared{at} AS MATERIALIZED (FROM {self._relation(same[0])})")
            for each in same:
                (stored if each in node.costly else cheap)[each] = f"shared{at}"

        def select(part: Node) -> str:
            self._names = stored | cheap if part in node.flowing else stored
            return self._selecting(part, part.columns)

        definitions += [f"copy{at} AS ({each.statement(select(each.node))})" for at, each in enumerate(node.copies)]
        results = [*(f"copy{at}" for at in range(len(node.copies))), *(f"({select(each)})" for each in node.queries)]
        return f"WITH {', '.join(definitions)} " * bool(definitions) + f"FROM {' POSITIONAL JOIN '.join(results)}"


def planned(
    copies: Sequence[Copy | ScratchCopy],
    queries: Sequence[Node],
    tables: Mapping[Node, str],
    to_keep: Collection[Node],
    prepare: Callable[[Node], None],
) -> OnePass:
    """`prepare` adds to `tables` what is to be kept under a node. What else is in `to_keep` is shared as it flows."""

    def below(node: Node) -> list[Node]:
        return [] if node in tables else dependencies(node)

    parts = [*(each.node for each in copies), *queries]
    for node in inputs_first(parts, below):
        needs_table = node in to_keep and (node.ordering or isinstance(node, nodes.Deduplicate))
        for each in [node] if needs_table else _awaited(node):
            prepare(each)
    order = inputs_first(parts, below)
    costly = frozenset(each for each in order if each in to_keep and each not in tables)

    def flows(part: Node) -> bool:
        own = inputs_first([part], lambda node: [] if node in costly else below(node))
        return not any(_awaited(each) for each in own if each not in costly and each not in tables)

    flowing = list(filter(flows, [*(each.node for each in copies if not each.is_partitioned), *queries]))
    pruned = _read_in_part(flowing, tables)
    cheap = sharing.worth_keeping(flowing, (costly | pruned).__contains__, below)
    shared: dict[Node, tuple[Node, ...]] = {e: (e,) for e in order if e in costly or (e in cheap and not e.ordering)}
    readers = Counter([*parts, *(each for node in order for each in below(node))])
    for node in order:
        if readers[node] > 1 and not node.ordering and not (pruned and pruned & {*inputs_first([node], below)}):
            _widen(shared, (node, *_narrower(node, tables)))
    return OnePass(
        columns=(),
        copies=tuple(copies),
        queries=tuple(queries),
        shared=tuple(shared.values()),
        costly=costly,
        flowing=frozenset(flowing),
    )


def _awaited(node: Node) -> list[Node]:
    """What has to be read to its end before the node gives its first row."""
    return [*node.inputs[1:] * isinstance(node, nodes.Join), *node.nested]


def _read_in_part(parts: Sequence[Node], tables: Mapping[Node, str]) -> set[Node]:
    """The sources of which the parts, each by itself, would decode no more than one shared scan does."""
    decoded: dict[Node, float] = defaultdict(float)
    columns: dict[Node, set[Column]] = defaultdict(set)
    for part in parts:
        needed = needed_columns([(part, part.columns)], tables.__contains__)
        scans = [each for each in needed if isinstance(each, nodes.Scan) and each.source.is_cheap_to_reread]
        is_limited = any(isinstance(each, nodes.Limit) for each in needed)
        narrowed = scans if is_limited or not scans else restrictions([part])
        for scan in scans:
            decoded[scan] += len(needed[scan]) * (_PRUNED_SHARE if scan in narrowed else 1)
            columns[scan] |= needed[scan]
    return {scan for scan, count in decoded.items() if count <= len(columns[scan])}


def _narrower(node: Node, tables: Mapping[Node, str]) -> Iterator[Node]:
    """The nodes to which `node` only adds columns."""
    columns = set(node.columns)
    while isinstance(node, nodes.Project) and node not in tables and columns.issuperset(node.input.columns):
        if any(map(is_generator, node.items)) or has_window(*node.expressions) or node.nested:
            return
        yield (node := node.input)


def _widen(shared: dict[Node, tuple[Node, ...]], same: Sequence[Node]) -> None:
    """The first of `same` takes the place of the others' CTE, so that rules' flags travel with the rows."""
    places = [place for place, members in shared.items() if members[0] in same]
    if places and all(set(shared[each]) <= set(same) for each in places):
        taken = {each for place, members in shared.items() if place not in places for each in members}
        shared[places[0]] = tuple(each for each in same if each not in taken)
        for each in places[1:]:
            del shared[each]
