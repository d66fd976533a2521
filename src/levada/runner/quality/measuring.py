"""One attempt at running planned rules. A rule that fails on the data is found out, and the others still run."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from msgspec import structs

from levada.engines import sharing
from levada.engines.base import Engine
from levada.engines.embedded.engine import EmbeddedEngine
from levada.errors import LevadaError, Problem, located
from levada.plan import build
from levada.plan.nodes import Node
from levada.quality.proofs import without_proven
from levada.runner.planning.plan import scans_under
from levada.runner.quality.planning import LooserPeriodsError, ModelJob, PlannedRule
from levada.runner.quality.queries import Measured, TableQueries, TooManyLevelsError
from levada.runner.quality.tables import OpenTable
from levada.runner.running.actions import Monitor
from levada.runner.spark.copies import narrow_copies
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.registry import call


class _Group:
    """Rules of one table."""

    def __init__(self, table: OpenTable, rules: Sequence[PlannedRule]) -> None:
        self.table, self.rules = table, rules
        with located(table.spec.location):
            self.queries = TableQueries(table, [each.check for each in rules if each.check])


def _reading_alone(groups: Sequence[_Group], also: Sequence[Node]) -> list[_Group]:
    """Those whose rows would be stored only for their own queries."""
    sources = [
        {scan for root in roots for scan in scans_under(root)} for roots in (also, *(e.queries.roots for e in groups))
    ]
    readers = Counter(scan for each in sources for scan in each)
    costly = {e: [scan for scan in scans_under(e.table.rows) if not sharing.is_quick_to_scan(scan)] for e in groups}
    return [each for each, scans in costly.items() if scans and all(readers[scan] == 1 for scan in scans)]


class Measuring:
    def __init__(self, job: ModelJob, engine: Engine, monitor: Monitor) -> None:
        self._job, self._engine, self._monitor = job, engine, monitor
        self.measured: dict[PlannedRule, Measured] = {}
        self.warnings: list[str] = []
        self._empty: dict[OpenTable, None] = {}
        self._with_strays: set[OpenTable] = set()
        if isinstance(engine, EmbeddedEngine):
            # Only one of a table's queries reads most of its columns.
            engine.caches_files = False

    def run_scripts(self, rules: Sequence[PlannedRule], results: dict[str, Callable[[str], object]]) -> None:
        if not (scripted := [each for each in rules if each.script and not each.error]):
            return
        from levada.quality.scripts.running import run_scripts

        tables = {str(name): partial(self._whole, name) for name in self._job.model.tables}
        scripts = [each.script for each in scripted if each.script]
        self._monitor.stage("scripts", self._engine.progress)
        try:
            outcomes = run_scripts(scripts, self._engine, self._job.scratch, tables, results)
        except LevadaError as error:
            if self._job.is_retried(error):
                raise
            if len(scripted) == 1:
                scripted[0].error = error
            for each in scripted if len(scripted) > 1 else ():
                self.run_scripts([each], results)
            return
        for each, outcome in zip(scripted, outcomes, strict=True):
            if isinstance(outcome, Problem):
                each.error = LevadaError.of([outcome])
            else:
                each.check = outcome

    def _whole(self, name: str) -> Node:
        if error := self._job.planned.broken.get(name):
            raise LevadaError.of(error.problems)
        return self._job.planned.tables[name].all_rows

    def run(self, rules: Sequence[PlannedRule], also: Sequence[Node]) -> None:
        """`also` will be read afterwards."""
        members: dict[OpenTable, list[PlannedRule]] = defaultdict(list)
        for each in rules:
            if each.table and each.check and not each.error:
                members[each.table].append(each)
        for table, listed in members.items() if isinstance(self._engine, EmbeddedEngine) else ():
            checks = without_proven([each.check for each in listed if each.check], table.rows)
            for each, check in zip(listed, checks, strict=True):
                each.check = check
        groups = [_Group(table, listed) for table, listed in members.items()]
        roots = [
            *(root for each in groups for root in each.queries.roots),
            *filter(None, (each.strays for each in members)),
            *also,
        ]
        self._engine.expect(roots)
        narrow_copies(roots)
        alone = _reading_alone(groups, also)
        failures = [(each, error) for each in groups if (error := self._try(each, each.table.strays, each in alone))]
        for group, error in failures:
            if fault := error if isinstance(error, TooManyLevelsError) else self._table_fault(group):
                for each in group.rules:
                    each.error = fault
            else:
                self._isolate(group, error)
        self.warnings += [self._emptiness(each) for each in self._empty]

    def _try(self, group: _Group, strays: Node | None = None, reads_alone: bool = False) -> LevadaError | None:
        table = group.table
        self._monitor.stage(f"checking {table.name}", self._engine.progress)
        try:
            if reads_alone and isinstance(self._engine, EmbeddedEngine):
                group.queries.read_once(self._engine, self._job.scratch)
            count = group.queries.count(self._engine)
            self._note_periods(table, count, group.queries.rows(self._engine, strays)[0] if strays else (0, 0))
            measured = group.queries.measure(self._engine, self._job.scratch, table in self._with_strays)
            self.measured |= dict(zip(group.rules, measured, strict=True))
        except LevadaError as error:
            if self._job.is_retried(error):
                raise
            return error
        return None

    def _note_periods(self, table: OpenTable, count: int, strays: Sequence[int | None]) -> None:
        missing, misspelt = (each or 0 for each in strays)
        if table.period and table.period.is_strict_text and table.under_test and (misspelt or not count):
            self._job.loose.add(table.name)
            raise LooserPeriodsError("")
        if not count:
            self._empty[table] = None
        for number, fault in ((missing, "is empty"), (misspelt, "is not a period")):
            if number and table.period:
                self._with_strays.add(table)
                name = table.period.column.name
                self.warnings.append(
                    f'{number:,} row(s) of {table.name} are never checked, since their "{name}" {fault}'
                )

    def _isolate(self, group: _Group, error: LevadaError) -> None:
        """By halves, so that one bad rule among forty costs a dozen queries."""
        if len(group.rules) == 1:
            # The shared queries were built in the table's name.
            shared, (culprit,) = (None, group.table.spec.location), group.rules
            culprit.error = LevadaError.of(
                structs.replace(each, location=culprit.rule.location) if each.location in shared else each
                for each in error.problems
            )
            return
        middle = len(group.rules) // 2
        for rules in (group.rules[:middle], group.rules[middle:]):
            half = _Group(group.table, rules)
            self._engine.expect(half.queries.roots, kept=[group.table.rows])
            if failure := self._try(half):
                self._isolate(half, failure)

    def _table_fault(self, group: _Group) -> LevadaError | None:
        """What goes wrong in merely reading the rows, which no rule escapes."""
        counts = [build.named(call("count", each), f"c{at}") for at, each in enumerate(group.table.rows.columns)]
        probe = build.aggregate(group.table.rows, [], counts)
        try:
            self._engine.expect([probe], kept=[group.table.rows])
            self._engine.rows(probe)
        except LevadaError as error:
            if self._job.is_retried(error):
                raise
            return error
        return None

    def _emptiness(self, table: OpenTable) -> str:
        if not (table.period and table.under_test):
            return f"{table.name} has no rows"
        column, span = table.period.column, ""
        ends = [build.named(cast(call(each, column), types.STRING), each) for each in ("min", "max")]
        with suppress(LevadaError), self._job.engine() as engine:
            engine.expect([node := build.aggregate(table.all_rows, [], ends)])
            first, last = engine.rows(node)[0]
            span = f'; its "{column.name}" runs from {first[:40]} to {last[:40]}' if first is not None else ""
        return f"{table.name} has no rows for {table.under_test.label}{span}"
