"""Plans chosen rules of a model. A mistake in one rule or table is noted against it, and the others go on."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from levada.document.params import Bindings
from levada.errors import LevadaError, UnsupportedError, located
from levada.plan import build
from levada.plan.lowering import NeedsDataError
from levada.plan.nodes import Node
from levada.quality.base import Check, Rule, widened
from levada.quality.ledger.periods import Period
from levada.quality.scripts.rules import ScriptRule
from levada.quality.subject import Subject
from levada.runner.job import Job, PlanningError, Request
from levada.runner.planning.binding import Binding
from levada.runner.planning.lowering import AlreadyReportedError, Lowering, Perform
from levada.runner.planning.plan import Plan, Stage
from levada.runner.planning.sources import Sources
from levada.runner.quality.loading import load_model
from levada.runner.quality.model import UnitTable
from levada.runner.quality.organisations import organisation_rows
from levada.runner.quality.tables import OpenTable, opened
from levada.runner.running.actions import SkippedError
from levada.runner.spark import on_spark
from levada.spec import Text, extended_with, with_variables

if TYPE_CHECKING:
    from levada.quality.scripts.planning import Script


class PlannedRule(Struct, eq=False):
    rule: Rule
    table: OpenTable | None = None
    check: Check | None = None
    script: Script | None = None
    error: LevadaError | None = None


class Planned(Struct):
    tables: dict[str, OpenTable] = {}
    broken: dict[str, LevadaError] = {}
    """The tables that could not be opened."""
    rules: list[PlannedRule] = []
    organisations: Node | None = None


class LooserPeriodsError(LevadaError):
    """A period column holds text that has to be tidied before it is compared."""


def _mentions(part: Any, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", _words(part), re.IGNORECASE))


def _words(part: Any) -> str:
    part = getattr(part, "given", part)
    if isinstance(part, dict | list):
        return " ".join(map(_words, part.values() if isinstance(part, dict) else part))
    return str(part)


class ModelJob(Job):
    def __init__(self, request: Request, bindings: Bindings) -> None:
        with extended_with(request.extensions):
            self.model = load_model(request.document, bindings)
        stated = self.model.spark.given if self.model.spark else {}
        configs = {**stated.get("configs", {}), **request.spark.get("configs", {})}
        # A job is a pipeline's. This one lends its engines, sources and retries, and has nothing else of one.
        stand_in = {"name": "quality", "input": {"format": "view", "path": "none"}, "outputs": []}
        spark = {**stated, **request.spark, "configs": configs}
        super().__init__(structs.replace(request, document=stand_in, spark=spark), bindings)
        self.rules: Sequence[Rule] = ()
        self.period: Period | None = None
        self.opens_all = False
        self.loose: set[str] = set()
        """The tables whose periods are compared loosely."""
        self.planned = Planned()
        self._refused: dict[str, LevadaError] = {}
        """By their part of the document, the rules and tables that use an ambiguous column."""

    def plan(self, perform: Perform | None = None) -> Plan:
        """Leaves the rules in `planned`."""
        while True:
            try:
                return super().plan(perform)
            except PlanningError as error:
                # Only what uses an ambiguous column gets this far, one use at a time.
                parts = {e.location.part.partition(", ")[0]: LevadaError.of([e]) for e in error.problems if e.location}
                if self.is_retried(error) or not parts.keys() - self._refused.keys():
                    raise
                self._refused |= parts

    def is_retried(self, error: LevadaError) -> bool:
        """Whether `attempt` would start again after it, with more care or on Spark."""
        if isinstance(error, UnsupportedError) and self.engine_name == "embedded":
            try:
                return bool(on_spark.fall_back(self.request.engine, error))
            except UnsupportedError:
                return False
        return self._more_careful(error) is not None

    def _more_careful(self, error: LevadaError) -> Any:
        return self.reading if isinstance(error, LooserPeriodsError) else super()._more_careful(error)

    def _lowered(self, perform: Perform | None) -> Lowering:
        sources = Sources(self.reading, self._increment)
        binding = on_spark.binding(sources, self.spark) if self.engine_name == "spark" else Binding(sources)
        context = Lowering(sources, binding, perform)
        self.latest_plan, self.planned = context.plan, (planned := Planned())
        for name in self.needed_tables():
            spec = self.model.tables[name]
            with self._noting(spec, context) as errors:
                is_loose = name in self.loose
                planned.tables[name] = opened(str(name), spec, context, self.period, self.model.period_type, is_loose)
                context.name(name, planned.tables[name].all_rows)
            if errors:
                planned.tables.pop(name, None)
                planned.broken[name] = errors[0]
        planned.rules = [PlannedRule(each, planned.tables.get(each.table or "")) for each in self.rules]
        # Transformations see other tables whole, and rules see them in the period under test.
        for table in planned.tables.values():
            context.name(table.name, table.rows)
        for each in planned.rules:
            self._lower_rule(each, context)
        if isinstance(units := self.model.organisations, UnitTable):
            with self._noting(units, context) as errors:
                if units.table in planned.tables:
                    planned.organisations = organisation_rows(units, context)
            if errors:
                raise LevadaError.of(errors[0].problems)
        return context

    def needed_tables(self) -> list[Text]:
        """In the model's order. Opening one reads a sample or connects, so only those that are spoken of."""
        tables = self.model.tables
        if self.opens_all or any(isinstance(each, ScriptRule) for each in self.rules):
            return list(tables)
        own = [tables[each.table].relations for each in self.rules if each.table]
        text = _words(
            [*self.rules, *own, [each.table for each in self.rules], getattr(self.model.organisations, "table", "")]
        )
        needed = []
        for name in reversed(tables):
            if _mentions(text, name):
                needed.append(name)
                text += " " + _words(tables[name].transformations)
        return needed[::-1]

    @contextmanager
    def _noting(self, part: Any, context: Lowering) -> Iterator[list[LevadaError]]:
        """The list then holds what went wrong with `part`, if anything did."""
        errors: list[LevadaError] = []
        before = len(context.errors)
        try:
            with located(part.location):
                try:
                    yield errors
                except SkippedError as reason:
                    raise LevadaError(str(reason)) from None
        except LevadaError as error:
            context.errors += [error] * (error not in context.errors)
        except (AlreadyReportedError, NeedsDataError):
            pass
        found, context.errors[before:] = context.errors[before:], []
        if found:
            errors.append(self._together(found))
            if self.is_retried(errors[0]):
                raise errors[0]

    def _lower_rule(self, planned: PlannedRule, context: Lowering) -> None:
        rule, table, broken = planned.rule, planned.table, self.planned.broken
        parts = [each.location.part for each in (rule, table and table.spec) if each and each.location]
        planned.error = next((self._refused[each] for each in parts if each in self._refused), None)
        if table is None or planned.error:
            planned.error = planned.error or broken.get(rule.table or "")
            return
        with self._noting(rule, context) as errors:
            rule, subject = with_variables(rule, context.variables), self._subject(table, context)
            if isinstance(rule, ScriptRule):
                planned.script = rule.planned(table.rows, context, subject)
            else:
                planned.check = check = rule.lowered(table.rows, context, subject)
                if any(each.respelled or each.ambiguous for each in context.plan.tables):
                    context.plan.stages += [Stage(rule.location, each) for each in _uses(check, table.rows)]
        if errors:
            linked = [
                name for link, each in table.spec.relations.items() if _mentions(rule, link) for name in [each.table]
            ]
            causes = [error for name, error in broken.items() if name in linked or _mentions(rule, name)]
            planned.check, planned.error = None, (*causes, *errors)[0]

    def _subject(self, table: OpenTable, context: Lowering) -> Subject:
        tables = self.planned.tables
        relations = {
            str(name): structs.replace(link.relation(context), rows=other.rows, has_period=bool(other.under_test))
            for name, link in table.spec.relations.items()
            if (other := tables.get(link.table))
        }
        return Subject(
            name=table.name,
            keys=tuple(each.name for each in table.keys),
            period_column=table.period.column.name if table.period else None,
            level_column=table.level.name if table.level else None,
            period=table.under_test,
            relations=relations,
        )


def _uses(check: Check, rows: Node) -> list[Node]:
    """Nodes that hold all that a check computes, to find the columns that it reads as text or as numbers."""
    if check.things:
        return [build.project(check.things.rows, [build.named(check.things.violation, "used")])]
    if check.violation is not None:
        return [build.project(widened(rows, [check], [check.violation]), [build.named(check.violation, "used")])]
    return [
        build.aggregate(check.over or widened(rows, [check], [check.value]), [], [build.named(check.value, "used")])
    ]
