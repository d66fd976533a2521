"""Checks a converted document without opening anything. What fails is a gap."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from levada.document.params import Bindings
from levada.errors import LevadaError, Problem
from levada.migrate.assumptions.databases import SERVER_PARAMETER
from levada.migrate.folders import folder_of
from levada.migrate.gaps import Gap
from levada.migrate.reports.entries import RUNNABLE, Entry
from levada.migrate.settings import SECRET
from levada.runner.export.printing import part_of
from levada.runner.running.run import reported
from levada.runner.workflows.loading import load_workflow

Document = dict[str, Any]
Callees = Mapping[str, Entry]
"""The jobs that a sequence runs, by the names that it calls them."""
NOT_CONVERTED = "called job not converted"


def check_gaps(error: LevadaError, stages: Mapping[str, str]) -> list[Gap]:
    """`stages` has the stage behind each part of the document."""

    def gap(problem: Problem) -> Gap:
        stage = stages.get(part_of(problem.location).lower(), "")
        subject = re.sub(r'"[^"]*"|\d+', "…", problem.message.partition("\n")[0])[:80]
        reason = f"the pipeline does not pass its check: {problem.message}"
        return Gap(id=stage, kind="check", subject=subject, reason=reason, stage=stage)

    return list(map(gap, error.problems))


def secret_gaps(document: Document) -> list[Gap]:
    if not any(SECRET in each for each in _texts({k: v for k, v in document.items() if k != "gaps"})):
        return []
    reason = f"a password was taken out of the job's text, where {SECRET} now stands"
    return [Gap(id="", kind="parameter", subject="password in text", reason=reason)]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([*value, *(each for key, each in value.items() if key not in ("description", "x-notes"))])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _texts(each)


def check_workflow(document: Document) -> None:
    bindings = Bindings({}, stand_ins=True)
    with reported(bindings):
        if problems := load_workflow(document, bindings)[1]:
            raise LevadaError.of(problems)


def script_name(document: str) -> str:
    return "job.py" if document == "pipeline.yaml" else document.replace(".yaml", ".py")


def required_params(document: Document) -> list[str]:
    declared = document.get("params", {})
    return [name for name, each in declared.items() if not ("default" in each or each.get("optional"))]


def _tasks(part: Document) -> Iterator[Document]:
    for task in (*part.get("tasks", ()), *part.get("on_error", ())):
        yield task
        yield from _tasks(task)


def link_callees(document: Document, callees: Callees) -> list[Gap]:
    """Points each task at its job's real folder, and gives what would keep it from running."""
    by_path = {f"../{folder_of(name)}/pipeline.yaml": (name, entry) for name, entry in callees.items()}
    gaps, varying = [], _varying(document)
    servers: dict[tuple[str, str], str] = {}
    for task in _tasks(document):
        if task.get("path") not in by_path:
            continue
        name, entry = by_path[task["path"]]
        task["path"] = f"../{entry.folder}/pipeline.yaml"
        if entry.status not in RUNNABLE:
            reason = f'it runs the job "{name}", whose status is {entry.status}'
            gaps.append(Gap(id=task["name"], kind="check", subject=NOT_CONVERTED, reason=reason, stage=task["name"]))
        retired = {each.code.removeprefix(SERVER_PARAMETER) for each in entry.assumptions}
        for param, value in ((k, v) for k, v in task.get("params", {}).items() if k in retired):
            variables = set(re.findall(r"\{\{(\w+)\}\}", value))
            if variables & varying or (not variables and servers.setdefault((name, param), value) != value):
                reason = (
                    f'it runs "{name}" on several databases through {param}, which no longer chooses the database. '
                    "Give the job's URL param here instead"
                )
                subject = "database chosen by a sequence"
                gaps.append(Gap(id=task["name"], kind="check", subject=subject, reason=reason, stage=task["name"]))
    return gaps


def _varying(document: Document) -> set[str]:
    """The variables that follow from a loop's counter."""
    found: set[str] = set()
    for task in _tasks(document):
        found.update([task["as"]] if "as" in task else ())
        if found.intersection(re.findall(r"\{\{(\w+)\}\}", str({**task, "tasks": ()}))):
            found.update(task.get("expressions", ()), task.get("values", ()), [f"{task['name']}_output"])
    return found
