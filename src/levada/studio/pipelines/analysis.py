"""A draft's problems, each with its place and any fix, and the columns and lineage of each of its parts."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct

from levada.document.files import is_hocon
from levada.document.params import Bindings
from levada.errors import LevadaError, Problem, UnsupportedError
from levada.plan import nodes
from levada.plan.graph import inputs_first, nested_plans
from levada.plan.nodes import Node
from levada.runner.running.run import redacted, reported
from levada.sql.expressions import Column, columns_in
from levada.studio.pipelines.draft import Draft, Parsed, Pointed, Pointer, pointer_of
from levada.studio.pipelines.planning import DraftJob, waiting_note
from levada.studio.pipelines.samples import Samples
from levada.studio.project import Project

Severity = Literal["error", "warning"]


class Fix(Struct, rename="camel"):
    wrong: str
    right: str
    in_key: bool


class Finding(Struct, kw_only=True):
    severity: Severity
    message: str
    hint: str
    pointer: Pointer | None = None
    line: int = 0
    column: int = 0
    width: int = 0
    elsewhere: str = ""
    """The place, if it is in another file."""
    fix: Fix | None = None


class Outline(Struct):
    value: Any
    lines: list[tuple[Pointer, int]]


class Analysis(Struct, kw_only=True):
    problems: list[Finding] = []
    columns: list[tuple[str, str, list[int]]] = []
    """Each column's name and type, and the positions here of those that it is made from."""
    entering: dict[str, list[int]] = {}
    leaving: dict[str, list[int]] = {}
    """By a part's pointer in JSON, the positions of the columns that it reads and that it gives."""
    named: dict[str, list[int]] = {}
    outline: Outline | None = None
    """The pipeline that HOCON, Kirby or Shifu stands for."""


def analyse(draft: Draft, project: Project, samples: Samples) -> Analysis:
    bindings, result = Bindings(draft.params, stand_ins=True), Analysis()
    parsed = job = None
    errors: list[Problem] = []
    warnings: list[Problem] = []
    try:
        with reported(bindings):
            parsed = Parsed(draft, bindings)
            if parsed.is_translated or is_hocon(draft.path):
                shown = json.dumps(parsed.tree.plain(), default=str)
                result.outline = Outline(_hidden(json.loads(shown), bindings), parsed.lines())
            job = DraftJob(draft, parsed.plannable(), bindings, project, samples)
            job.reading.declared_only = job.reading.unchecked = True
            warnings += job.attempt(job.plan).warnings
    except UnsupportedError as error:
        warnings += error.problems
    except LevadaError as error:
        errors += error.problems
    errors += parsed.problems if parsed else ()
    if job:
        warnings += [*job.unseen, *map(waiting_note, job.waiting)]
        _add_columns(result, job, bindings)
    result.problems = [*findings(errors, "error", draft, bindings), *findings(warnings, "warning", draft, bindings)]
    return result


def _hidden(value: Any, bindings: Bindings) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(each, bindings) for key, each in value.items()}
    if isinstance(value, list):
        return [_hidden(each, bindings) for each in value]
    return bindings.redact(value) if isinstance(value, str) else value


def findings(problems: Iterable[Problem], severity: Severity, draft: Draft, bindings: Bindings) -> list[Finding]:
    found = []
    for problem in dict.fromkeys(redacted(each, bindings.redact) for each in problems):
        place = problem.location
        finding = Finding(severity=severity, message=problem.message, hint=problem.hint, pointer=pointer_of(place))
        if place and place.file == draft.path:
            finding.line, finding.column, finding.width = place.line, place.column, place.width
            finding.fix = _fix(problem)
        elif place:
            finding.elsewhere = str(place)
        found.append(finding)
    return found


def _fix(problem: Problem) -> Fix | None:
    right = re.match(r'Did you mean "([^"]+)"\?', problem.hint)
    wrong = re.search(r'"([^"]+)"', problem.message) or re.search(r"no function (\w+)", problem.message)
    if not (right and wrong and isinstance(problem.location, Pointed)) or wrong[1] == right[1]:
        return None
    # The near match of a qualified name is not qualified.
    written = wrong[1] if "." in right[1] else wrong[1].rpartition(".")[2]
    return Fix(written, right[1], problem.location.is_key)


def _add_columns(result: Analysis, job: DraftJob, bindings: Bindings) -> None:
    parents = _parents([*job.entering.values(), *job.leaving.values(), *job.latest_plan.named.values()])
    positions = {column: at for at, column in enumerate(parents)}
    result.columns = [
        (bindings.redact(column.name), str(column.type), [positions[each] for each in made_from if each in positions])
        for column, made_from in parents.items()
    ]

    def listed(rows: Node) -> list[int]:
        return [positions[each] for each in rows.columns]

    for table, found in ((result.entering, job.entering), (result.leaving, job.leaving)):
        table |= {
            json.dumps(key, separators=(",", ":"), ensure_ascii=False): listed(rows) for key, rows in found.items()
        }
    result.named = {name: listed(rows) for name, rows in job.latest_plan.named.items()}


def _parents(roots: list[Node]) -> dict[Column, list[Column]]:
    found: dict[Column, list[Column]] = {}
    for node in inputs_first(roots):
        if isinstance(node, nodes.SetOperation):
            for at, column in enumerate(node.columns):
                found.setdefault(column, []).extend(part.columns[at] for part in node.parts)
        elif isinstance(node, nodes.Project | nodes.Aggregate | nodes.Join):
            for item in node.items:
                nested = [column for plan in nested_plans([item.value]) for column in plan.columns]
                found |= {each: [*columns_in(item.value), *nested] for each in item.columns}
        for column in node.columns:
            found.setdefault(column, [])
    return found
