"""Runs plans on DuckDB, keeping what is read twice in temporary tables that spill to disk."""

from __future__ import annotations

import bisect
import itertools
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from levada.connectors.files.folder import FolderDestination
from levada.connectors.tables import Table, table_of
from levada.engines import sharing
from levada.engines.embedded import failures, one_pass
from levada.engines.embedded.compiler import Compiler, in_order
from levada.engines.embedded.interruption import interruptibly
from levada.engines.embedded.profile import Profile
from levada.engines.embedded.writing import Copy
from levada.engines.restrictions import restrictions
from levada.errors import LevadaError, Location, current_origin, located
from levada.plan import nodes
from levada.plan.graph import dependencies, inputs_first, needed_columns, offered_columns
from levada.plan.nodes import Node, Scan
from levada.sql.database import connect, register_arrow_functions
from levada.sql.expressions import Column
from levada.sql.printing.duckdb_text import Printer, column_name, quote_text

if TYPE_CHECKING:
    from levada.connectors.memory.snapshot import SnapshotTable

_T = TypeVar("_T")
_QUOTED = r"""('[^']*'|"[^"]*")"""
_ROOMY_BYTES = 512 * 2**20
_DEFAULT_ROW_GROUP = 122_880


class EmbeddedEngine:
    name = "embedded"

    def __init__(self, spill_folder: str, memory_limit: str | None = None, threads: int | None = None) -> None:
        limits = {"memory_limit": memory_limit, "threads": threads}
        try:
            self._connection = connect(temp_directory=spill_folder, **{k: str(v) for k, v in limits.items() if v})
        except duckdb.Error as error:
            hint = 'A memory limit is written as "2GB" or "512MB".'
            raise LevadaError(f"cannot start the embedded engine: {str(error).splitlines()[0]}", hint=hint) from None
        self._connection.execute("SET enable_profiling = 'no_output'; SET enable_progress_bar = true")
        self._fit_buffers()
        self.seconds: dict[Location | None, float] = defaultdict(float)
        self.caches_files = True
        """Whether files that several statements read stay in memory."""
        self._to_keep: set[Node] = set()
        self._needed: dict[Node, set[Column]] = {}
        self._tables: dict[Node, str] = {}
        self._stored: dict[Node, set[Column]] = {}
        self._restricted: dict[Scan, Table] = {}
        self._counts: dict[Scan, int] = {}
        self._unfinished: dict[Scan, set[Column]] = {}
        self._numbers = itertools.count(1)

    def _fit_buffers(self) -> None:
        """Writers hold a row group per thread and partition, and cannot spill it."""
        settings = "SELECT parse_formatted_bytes(current_setting('memory_limit')), current_setting('threads')"
        memory, threads = self._run(settings)[0]
        self._row_group_rows = None
        if (per_thread := memory // threads) < _ROOMY_BYTES:
            self._row_group_rows = max(per_thread * _DEFAULT_ROW_GROUP // _ROOMY_BYTES // 2048, 1) * 2048
            self._run(f"SET partitioned_write_flush_threshold = {self._row_group_rows * 4}")

    def expect(self, roots: Sequence[Node], kept: Sequence[Node] = ()) -> None:
        demands = [(each, each.columns) for each in roots] + [(each, offered_columns(each)) for each in kept]
        while True:
            self._needed = needed_columns(demands, self._tables.__contains__)
            lacking = [node for node, stored in self._stored.items() if not self._needed.get(node, set()) <= stored]
            if not lacking:
                break
            for node in lacking:
                del self._tables[node], self._stored[node]
        if self.caches_files and (len(roots) > 1 or kept):
            self._run("SET cache_local_files = true")
        own = sharing.independent([*roots, *kept]) & self._needed.keys()
        forced = {each for each in own if isinstance(each, nodes.Checkpoint) or self._removes_in_place(each)}
        self._to_keep = forced | sharing.worth_keeping([*roots, *kept, *kept], self._is_stored, also=forced)
        # Readers that are still to come may want any row of what is stored.
        found = restrictions([*roots, *kept, *(self._to_keep if kept else ())])
        self._restricted = {scan: table_of(scan).restricted(each) for scan, each in found.items()}

    def _is_stored(self, node: Node) -> bool:
        if isinstance(node, Scan) and (table_of(node).in_memory or node.source.is_cheap_to_reread):
            return True
        return node in self._tables

    def _removes_in_place(self, node: Node) -> bool:
        return isinstance(node, nodes.Deduplicate) and not self._needed[node] <= set(node.keys)

    def _pending(self, root: Node) -> list[Node]:
        """The nodes that a statement for `root` computes."""
        order = inputs_first([root], lambda node: [] if node in self._tables else dependencies(node))
        return [each for each in order if each not in self._tables]

    def _prepare(self, root: Node) -> None:
        for node in self._pending(root):
            if node in self._to_keep and node in self._needed:
                self._keep(node)

    def _keep(self, node: Node) -> None:
        table, columns = f"kept_{next(self._numbers)}", set(self._needed[node])
        source = node
        if isinstance(node, nodes.Deduplicate) and self._removes_in_place(node):
            source, columns = node.input, columns | set(node.keys)
        self._execute(source, in_order(columns), lambda query: f"CREATE TEMP TABLE {table} AS {query}", node.origin)
        if isinstance(node, nodes.Deduplicate) and source is not node:
            self._remove_duplicates(table, node)
        self._tables[node], self._stored[node] = table, columns

    def _remove_duplicates(self, table: str, node: nodes.Deduplicate) -> None:
        """Finding the few repeated keys and deleting their later rows beats grouping whole rows."""
        keys = ", ".join(dict.fromkeys(map(column_name, node.keys)))
        same = " AND ".join(
            f"{table}.{each} IS NOT DISTINCT FROM repeated.{each}" for each in map(column_name, node.keys)
        )
        # Sorting one number per row is several times quicker than grouping, and leaves few rows to group.
        mark = f"coalesce({keys}, 0)" if [each.type.is_integral for each in node.keys] == [True] else f"hash({keys})"
        neighbours = f"SELECT mark, lag(mark) OVER (ORDER BY mark) AS before FROM (SELECT {mark} AS mark FROM {table})"
        suspects = f"{table} WHERE {mark} IN (SELECT mark FROM ({neighbours}) WHERE mark = before)"
        repeated = f"SELECT {keys}, min(rowid) AS first_row FROM {suspects} GROUP BY {keys} HAVING count(*) > 1"
        started = time.perf_counter()
        self._run(f"DELETE FROM {table} USING ({repeated}) AS repeated WHERE {same} AND {table}.rowid <> first_row")
        self.seconds[node.origin] += time.perf_counter() - started

    def _run(self, statement: str, origins: Sequence[Location | None] = ()) -> list[tuple[Any, ...]]:
        return self._guarded(lambda: self._connection.execute(statement).fetchall(), origins)  # type: ignore[no-any-return]

    def _guarded(self, work: Callable[[], Any], origins: Sequence[Location | None]) -> Any:
        try:
            return interruptibly(work, self._connection.interrupt)
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.Error as error:
            raise failures.explained(error, origins) from error

    def _table(self, scan: Scan) -> Table:
        return self._restricted.get(scan) or table_of(scan)

    def _scan_query(self, scan: Scan, columns: Sequence[Column], printer: Printer) -> str:
        wanted = set(columns)
        return self._table(scan).query({at: each for at, each in enumerate(scan.columns) if each in wanted}, printer)

    @contextmanager
    def _compiled(self, node: Node, columns: Sequence[Column]) -> Iterator[tuple[str, Compiler]]:
        """The query, with its sources open."""
        kind = one_pass.OnePassCompiler if isinstance(node, one_pass.OnePass) else Compiler
        compiler = kind(self._scan_query, self._tables)
        query = compiler.query(node, columns)
        register_arrow_functions(self._connection, compiler.printer)
        with ExitStack() as opened:
            for each in compiler.needed:
                if isinstance(each, Scan) and each not in self._tables:
                    opened.callback(self._detach, each)
                    with located(each.origin):
                        self._table(each).attach(self._connection)
            yield query, compiler

    def _detach(self, scan: Scan) -> None:
        with located(scan.origin):
            if (count := self._table(scan).detach()) is not None:
                self._counts[scan] = max(count, self._counts.get(scan, 0))

    def _execute(
        self, node: Node, columns: Sequence[Column], statement: Callable[[str], str], owner: Location | None
    ) -> list[tuple[Any, ...]]:
        return self._compute(node, columns, lambda query, origins: self._run(statement(query), origins), owner)

    def _compute(
        self,
        node: Node,
        columns: Sequence[Column],
        fetch: Callable[[str, Sequence[Location | None]], _T],
        owner: Location | None,
    ) -> _T:
        started, computed = time.perf_counter(), self._pending(node)
        try:
            with self._compiled(node, columns) as (query, compiler):
                needed = compiler.needed
                computed = [each for each in computed if each in needed]
                result = fetch(query, compiler.origins)
        except LevadaError as error:
            cause = error.__cause__
            if type(error) is LevadaError and not error.problems[0].location and isinstance(cause, duckdb.Error):
                error.locate(self._culprit(computed, needed) if failures.is_about_values(cause) else owner)
            raise
        profile = Profile(self._connection.get_profiling_information(), computed)
        complete = profile.complete_scans()
        self._counts |= complete
        for scan in computed:
            if isinstance(scan, Scan) and scan not in complete and table_of(scan).guessed:
                self._unfinished.setdefault(scan, set()).update(needed[scan])
        for origin, spent in profile.seconds(time.perf_counter() - started, owner).items():
            self.seconds[origin] += spent
        return result

    def _culprit(self, computed: Sequence[Node], needed: dict[Node, set[Column]]) -> Location | None:
        """DuckDB's own errors, such as an overflow, name no step. Find the first that fails, by halves."""
        own = sharing.independent(computed[-1:])
        suspects = [each for each in computed if each in own and (each.expressions or isinstance(each, Scan))]

        def fails(node: Node) -> bool:
            columns = in_order(needed[node])
            touched = f"sum(hash({', '.join(map(column_name, columns)) or 0}))"
            try:
                with self._compiled(node, columns) as (query, _):
                    self._connection.execute(f"SELECT {touched} FROM ({query})").fetchall()
            except duckdb.Error:
                return True
            return False

        return (
            suspects[bisect.bisect_left(suspects, True, hi=len(suspects) - 1, key=fails)].origin if suspects else None
        )

    def rows(self, node: Node) -> list[tuple[Any, ...]]:
        self._prepare(node)
        return self._execute(node, node.columns, str, node.origin)

    def count(self, scan: Scan) -> int:
        if scan not in self._counts:
            if query := self._table(scan).quick_count():
                self._counts[scan] = int(self._run(query)[0][0] or 0)
            else:
                self._finish_scan(scan, self._unfinished.pop(scan, ()))
        return self._counts[scan]

    def verify(self) -> None:
        while self._unfinished:
            self._finish_scan(*self._unfinished.popitem())

    def check(self, scan: Scan) -> int:
        """Apply every guard to every row of a source, and give their number."""
        if table_of(scan).guessed:
            self._finish_scan(scan, scan.columns)
        elif table_of(scan).quick_count():
            self._finish_scan(scan, ())
        return self.count(scan)

    def _finish_scan(self, scan: Scan, columns: Iterable[Column]) -> None:
        with self._compiled(scan, in_order(columns)) as (query, compiler):
            counted = self._run(f"SELECT count(*), count(COLUMNS(*)) FROM ({query})", compiler.origins)
        self._counts[scan] = counted[0][0]

    def write(self, node: Node, destination: FolderDestination, folder: str) -> int:
        destination.options.require_embedded()
        self._prepare(node)
        copy = Copy(node, destination, folder, self._row_group_rows, self._tables)
        is_one_file = not destination.partition_by and len(copy.node.columns) == len(node.columns)
        if is_one_file and (write_batches := getattr(destination, "write_batches", None)):
            return self.stream(node, partial(write_batches, folder))
        copy.prepare()
        threads = self._run("SELECT current_setting('threads')")[0][0] if copy.needs_one_thread else None
        if threads:
            self._run("SET threads = 1")
        count, files = self._execute(copy.node, copy.node.columns, copy.statement, current_origin())[0]
        if threads:
            self._run(f"SET threads = {threads}")
        copy.arrange(files)
        return int(count)

    def at_once(
        self, outputs: Sequence[tuple[Node, FolderDestination, str]], queries: Sequence[Node], later: Sequence[Node]
    ) -> tuple[list[int], list[tuple[Any, ...]]]:
        """As `write` for each output and `rows` for each query of one row. Only what `later` reads is kept."""
        copies = [Copy(*each, self._row_group_rows) for each in outputs]
        for each in later:
            self._prepare(each)
        node = one_pass.planned(copies, queries, self._tables, self._to_keep, self._prepare)
        return self._compute(node, (), partial(node.results, self._run), current_origin())

    def snapshot(self, node: Node, folder: Callable[[], str]) -> tuple[Node, int]:
        from levada.connectors.memory.snapshot import SnapshotTable

        table = SnapshotTable(os.path.join(folder(), f"{os.urandom(8).hex()}.parquet"), node.columns, folder)
        return table.scan(), self.copy(node, table)

    def copy(self, node: Node, table: SnapshotTable) -> int:
        self._prepare(node)
        return int(self._execute(node, node.columns, table.copy_statement, current_origin())[0][0])

    def arrow(self, node: Node) -> Any:
        self._prepare(node)

        def fetch(query: str, origins: Sequence[Location | None]) -> Any:
            return self._guarded(lambda: self._connection.sql(query).to_arrow_table(), origins)

        table = self._compute(node, node.columns, fetch, node.origin)
        return table.rename_columns([each.name for each in node.columns]) if node.columns else table.select([])

    def stream(self, node: Node, consume: Callable[[Any], _T]) -> _T:
        """Give `consume` an Arrow reader of the rows."""
        from levada.connectors.memory.snapshot import storable
        from levada.engines.embedded.streaming import batch_rows, consumed

        names = [each.name for each in node.columns]

        def fetch(query: str, origins: Sequence[Location | None]) -> _T:
            stored = storable(query, node.columns, names)
            reader = self._guarded(
                lambda: self._connection.sql(stored).to_arrow_reader(batch_rows(len(names))), origins
            )
            return consumed(reader, names, consume, lambda work: self._guarded(work, origins))

        self._prepare(node)
        return self._compute(node, node.columns, fetch, current_origin())

    def parquet(self, node: Node, path: str) -> int:
        """Write the rows to one file, and give their number."""
        from levada.connectors.memory.snapshot import storable

        def copy(query: str) -> str:
            stored = storable(query, node.columns, [each.name for each in node.columns])
            return f"COPY ({stored}) TO {quote_text(path)} (FORMAT parquet)"

        self._prepare(node)
        return int(self._execute(node, node.columns, copy, current_origin())[0][0])

    def explain(self, node: Node) -> str:
        query = Compiler(self._scan_query, {}).query(node)
        return re.sub(
            _QUOTED + r"| (?=FROM |WHERE |GROUP BY |ORDER BY |UNION |\w+ JOIN )", lambda found: found[1] or "\n", query
        )

    def progress(self) -> float | None:
        try:
            percent = self._connection.query_progress()
        except duckdb.Error:
            return None
        return percent / 100 if percent >= 0 else None

    def interrupt(self) -> None:
        """From another thread: the statement under way raises KeyboardInterrupt."""
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()
