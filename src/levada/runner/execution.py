"""One attempt at a run: look at the data, let the rules decide, and stage every destination."""

from __future__ import annotations

import os
from collections.abc import Sequence

from levada.connectors.base import Destination
from levada.connectors.folder import FolderDestination
from levada.connectors.view import ViewDestination
from levada.engines.base import Engine
from levada.errors import LevadaError, Problem, located
from levada.plan import build
from levada.plan.graph import inputs_first
from levada.plan.nodes import Node, Project, Scan, Values
from levada.portable.commit import Commit
from levada.portable.verdicts import ValidationResult, judged, report_row
from levada.quality.validations import Validations, failing_rows
from levada.runner import showing
from levada.runner.actions import Looker, Monitor, SkippedError
from levada.runner.job import Job
from levada.runner.plan import Plan, Write
from levada.runner.results import OutputMetrics, PipelineResult
from levada.runner.targets import check_targets, conformed, mode_of, target_of
from levada.sql.coercion import cast
from levada.sql.constants import constant_of
from levada.sql.registry import call

SAMPLE_ROWS = 5


class RulesFailedError(LevadaError):
    pass


class Execution:
    def __init__(self, job: Job, engine: Engine, commit: Commit, result: PipelineResult, monitor: Monitor) -> None:
        self._job, self._engine, self._commit, self._result, self._monitor = job, engine, commit, result, monitor
        self.metrics: list[OutputMetrics] = []
        self.views: dict[str, Node] = {}
        self.unsent: list[tuple[Destination, Node]] = []
        self._counted: list[Node] | None = None
        self.plan = Plan()
        self.frame: Node | None = None

    def run(self, keep_frame: bool) -> None:
        self.plan = self._job.plan()
        check_targets(self.plan, self._commit, self._job)
        looker = Looker(self._engine, self._monitor)
        try:
            if self.plan.needs_data:
                self.plan = self._job.plan(looker.at_once)
            self._finish(looker, keep_frame)
        except SkippedError as reason:
            self.plan = self._job.latest_plan
            self._result.skipped, self._result.skip_reason = True, str(reason)
            # Records that were turned away may be the very reason why nothing is left.
            # An incremental source will give them again, and they are written then.
            self._stage([each for each in self.plan.writes if each.role == "rejects" and not self.plan.increments])
        self._engine.verify()
        self._result.rows_read = self._rows_read()

    def _finish(self, looker: Looker, keep_frame: bool) -> None:
        plan, engine = self.plan, self._engine
        block = self._job.document.validations
        may_abort = isinstance(block, Validations) and block.on_failure == "fail"
        samples = [failing_rows(each, plan.result) if may_abort else None for each in plan.checks]
        samples = [each and showing.as_text(each, SAMPLE_ROWS) for each in samples]
        outlives = keep_frame and self._replaces_a_source()
        roots = [query for action in plan.actions for query in looker.queries(action)]
        roots += [node for node, _ in plan.measurements] + [each.rows for each in plan.writes]
        roots += [query for each in plan.increments for query in each.queries] + self._input_counts()
        engine.expect([*roots, *filter(None, samples), *[plan.result] * outlives])
        news = [each.measure(engine) for each in plan.increments]
        if news and not any(news):
            raise SkippedError("there is nothing new")
        for action in plan.actions:
            looker.perform(action)
        self._judge()
        if may_abort and not all(each.passed for each in self._result.validation_results):
            self._abort(samples)
        self._stage(plan.writes)
        for each in plan.increments:
            self._commit.put(self._commit.dataset(self._job.state_folder), each.file_name, each.state_text())
        self.views |= plan.views
        self.frame = engine.snapshot(plan.result, self._job.scratch)[0] if outlives else plan.result

    def _replaces_a_source(self) -> bool:
        folders = [each.destination for each in self.plan.writes if isinstance(each.destination, FolderDestination)]
        targets = tuple(self._commit.dataset(target_of(each, self._job)).path + "/" for each in folders)
        return any(os.path.realpath(table.files[0]).startswith(targets) for table in self.plan.tables if table.files)

    def _input_counts(self) -> list[Node]:
        """For the inputs that are not whole sources, whose counts the engine notes as it scans."""
        if self._counted is None:
            self._counted = [showing.counted(each) for each in self.plan.inputs if not isinstance(each, Scan)]
        return self._counted

    def _rows_read(self) -> int:
        scanned = sum(self._engine.count(each) for each in self.plan.inputs if isinstance(each, Scan))
        return scanned + sum(int(self._engine.rows(each)[0][0]) for each in self._input_counts())

    def _judge(self) -> None:
        results: dict[int, ValidationResult] = {}
        for node, positions in self.plan.measurements:
            self._monitor.stage("rules", self._engine.progress)
            results |= judged(self._engine.rows(node)[0], [each.expectation for each in self.plan.checks], positions)
        self._result.validation_results = [results[at] for at in sorted(results)]

    def _abort(self, samples: Sequence[Node | None]) -> None:
        self._engine.verify()
        failed = []
        for check, sample, outcome in zip(self.plan.checks, samples, self._result.validation_results, strict=True):
            if not outcome.passed:
                failed.append(Problem(f"rule {outcome.code} failed: {outcome.message}", check.location))
                if sample:
                    names = [each.name for each in (check.failing_rows or self.plan.result).columns]
                    outcome.sample_rows = [dict(zip(names, row, strict=False)) for row in self._engine.rows(sample)]
        self._result.rows_read = self._rows_read()
        error = RulesFailedError("")
        error.problems = failed
        raise error

    def _stage(self, writes: Sequence[Write]) -> None:
        # The report goes last here, since it states the number of rows read.
        for write in sorted(writes, key=lambda each: each.role == "report"):
            destination = write.destination
            with located(destination.location):
                self._monitor.stage(f"writing {destination.path}", self._engine.progress)
                rows = self._report(write.rows) if write.role == "report" else write.rows
                if isinstance(destination, ViewDestination):
                    self.views[destination.name.lower()], count = self._engine.snapshot(rows, self._job.scratch)
                elif isinstance(destination, FolderDestination):
                    count = self._stage_folder(write, destination, rows)
                else:
                    # It cannot join the commit, so it is computed now and sent after everything else is published.
                    stored, count = self._engine.snapshot(rows, self._job.scratch)
                    self.unsent.append((destination, stored))
            mode = destination.mode or "overwrite"
            self.metrics.append(OutputMetrics(destination.tag, str(destination.path), mode, count, role=write.role))

    def _stage_folder(self, write: Write, destination: FolderDestination, rows: Node) -> int:
        dataset, mode = self._commit.dataset(target_of(destination, self._job)), mode_of(destination, self._job)
        if mode == "overwrite" and destination.mode == "append":
            # A full refresh replaces a target once; further outputs to it still add.
            mode = "append" if dataset.changed else mode

        def write_to(folder: str) -> int:
            return self._engine.write(conformed(rows, destination, dataset, mode, self._engine), destination, folder)

        dataset.empty_partitions(destination.replace_partitions)
        only_with_rows = write.role == "failed_rows"
        return self._commit.stage(dataset, destination.tag, mode, destination.partition_by, write_to, only_with_rows)

    def _report(self, layout: Node) -> Node:
        empty = inputs_first([layout])[0]
        name, count, redact = str(self._job.document.name), self._rows_read(), self._job.bindings.redact
        rows = []
        for check, outcome in zip(self.plan.checks, self._result.validation_results, strict=True):
            cells = [
                redact(each) if isinstance(each, str) else each
                for each in report_row(name, count, check.expectation, outcome)
            ]
            values = [*map(constant_of, cells), call("current_timestamp")]
            rows.append(tuple(cast(value, column.type) for value, column in zip(values, empty.columns, strict=True)))
        filled = Values(columns=empty.columns, rows=tuple(rows))
        return build.project(filled, layout.columns) if isinstance(layout, Project) else filled
