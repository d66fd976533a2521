"""Verifies one data flow: the embedded run, and then each comparison."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from levada.document.tree import Tree
from levada.errors import LevadaError
from levada.migrate.translation.parameters import identifier
from levada.migrate.verify.adapting import Trials
from levada.migrate.verify.comparing import compared
from levada.migrate.verify.embedded import Outcome, peek_path, run_embedded
from levada.migrate.verify.folders import DOCUMENT, ends_in
from levada.migrate.verify.params import StandInBindings
from levada.migrate.verify.recorded import Recorded, put_input
from levada.migrate.verify.results import JobResult, TargetResult
from levada.migrate.verify.sandbox import Place, Sandbox
from levada.plan.lowering import Step
from levada.runner.job import Job, Request
from levada.runner.planning.planner import parts_of
from levada.runner.running.run import reported


class Task(Struct, kw_only=True):
    """What is asked of every job."""

    params: Mapping[str, object]
    rows: int
    recorded: Recorded | None
    spark: Callable[[], Any] | None


def verify_dataflow(document: Path, tree: Tree, task: Task, result: JobResult) -> None:
    bindings = StandInBindings(task.params, tree, is_recorded=bool(task.recorded))
    with reported(bindings):
        job = Job(Request(document=document, params=task.params, engine="embedded", threads=1), bindings)
        if job.problems:
            raise LevadaError.of(job.problems)
        sandbox = Sandbox(job, tree, ends_in(document.parent), is_generated=not task.recorded)
        if invented := bindings.invented_for_logic():
            result.notes.append(f"Params with a stand-in: {', '.join(f'{k}={v}' for k, v in invented.items())}")
        result.notes += [f'The job has no param "{name}".' for name in bindings.unused()]
        files: dict[Place, list[str]] = {}
        if task.recorded:
            job.request.threads = None
            files = task.recorded.files_for(sandbox, bindings.invented)
            for place in (each for each in sandbox.sources.values() if each in files):
                put_input(place, files[place], sandbox)
            outcome = run_embedded(sandbox, notes_order=True)
        else:
            trials = Trials(sandbox, task.rows, notes_order=bool(task.spark))
            outcome = trials.run()
            result.notes += trials.notes
        _count(sandbox, tree, outcome, result)
        script = document.with_name("job.py") if document.name == DOCUMENT else document.with_suffix(".py")
        _compare(script, sandbox, outcome, files, task, result)
    result.notes = [bindings.redact(each).replace(f"{sandbox.working}/", "") for each in result.notes]


def _count(sandbox: Sandbox, tree: Tree, outcome: Outcome, result: JobResult) -> None:
    document, counts = sandbox.job.document, outcome.named
    headed = [each for each in sandbox.sources.values() if each.layout and each.layout.has_header]
    # A header is among the rows unless the source itself skips it.
    headers = {name for each in headed if not each.original.options.header for name in each.aliases}
    result.sources = {
        str(name): max(counts[name.lower()] - (name.lower() in headers), 0)
        for name in document.inputs
        if name.lower() in counts
    }
    # What a stage keeps for its own use is named after it, and is no link of the job.
    steps = tree.value["transformations"].plain() if document.transformations else []
    own = {f"{identifier(str(each['x-stage']))}_rows" for each in steps if "x-stage" in each}
    named = [e.into for e in parts_of(document, Step) if e.into and re.sub(r"_\d+$", "", e.into) not in own]
    result.links = {str(name): counts[name.lower()] for name in named if name.lower() in counts}


def _compare(
    script: Path,
    sandbox: Sandbox,
    outcome: Outcome,
    files: Mapping[Place, Sequence[str]],
    task: Task,
    result: JobResult,
) -> None:
    targets: list[tuple[Place | None, str, TargetResult]] = [
        (each, each.path, TargetResult(name=each.name, location=each.location, rows=outcome.written[each.path]))
        for each in sandbox.targets.values()
    ]
    targets += [
        (None, peek_path(at), TargetResult(name=label, location="", rows=rows))
        for at, (label, rows) in enumerate(outcome.peeks)
    ]
    result.targets = [each for _, _, each in targets]
    for place, path, target in targets:
        if place and place in files:
            ties = outcome.ties.get(path, []) if place.is_file else []
            target.recorded = compared(place, f"{outcome.folder}/{path}", files[place], target.rows, ties)
    if task.spark:
        from levada.migrate.verify.on_spark import run_script

        folder = run_script(script, sandbox, task.spark())
        for place, path, target in targets:
            ties = outcome.ties.get(path, []) if place and place.is_file else []
            target.on_spark = compared(place, f"{outcome.folder}/{path}", [f"{folder}/{path}"], target.rows, ties)
