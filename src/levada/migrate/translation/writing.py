"""A translated job as a pipeline document."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

from levada.document.tree import plain_text
from levada.migrate.gaps import Findings
from levada.migrate.model import Job, Stage
from levada.migrate.translation.parameters import Parameters
from levada.migrate.translation.pipeline import Pipeline
from levada.migrate.translation.rows import Part, Rows, parts_in

_NEAR = 200
"""A note on the canvas belongs to a stage that is within this many pixels."""


def heading(job: Job, parameters: Parameters, findings: Findings) -> dict[str, Any]:
    """The keys that pipelines and workflows share."""
    entries = {
        "name": plain_text(job.name),
        "description": plain_text(job.description.strip()),
        "x-notes": [plain_text(each) for each in notes_by_stage(job).get(None, ())],
        "x-review": [plain_text(str(each)) for each in findings.filled.values()],
        "gaps": [plain_text(str(each)) for each in findings.gaps],
        "params": parameters.declared,
    }
    return {key: value for key, value in entries.items() if value}


def notes_by_stage(job: Job) -> dict[Stage | None, list[str]]:
    found: dict[Stage | None, list[str]] = {}
    for note in job.notes:
        distances = {
            each: math.dist(each.position, note.position) for each in job.stages if each.position and note.position
        }
        nearest = min(distances, key=distances.__getitem__, default=None)
        if note.text.strip():
            found.setdefault(nearest if nearest and distances[nearest] <= _NEAR else None, []).append(note.text.strip())
    return found


def document_of(pipeline: Pipeline) -> dict[str, Any]:
    notes, seen = notes_by_stage(pipeline.job), set[str]()

    def about(stage: Stage | None, is_named: bool = False) -> dict[str, str]:
        if stage is None or stage.name in seen:
            return {}
        seen.add(stage.name)
        told = "\n".join(filter(None, [stage.description.strip(), *notes.get(stage, ())]))
        entries = {"x-stage": "" if is_named else stage.name, "description": told}
        return {key: plain_text(value) for key, value in entries.items() if value}

    def written(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: written(each) for key, each in value.items()}
        return (
            [*map(written, value)] if isinstance(value, list) else value.part.name if isinstance(value, Rows) else value
        )

    parts = _arranged(pipeline)
    inputs = {
        each.name: about(each.stage, bool(each.stage and each.stage.name == each.name)) | written(each.keys)
        for each in pipeline.inputs
    }
    steps: list[dict[str, Any]] = []
    before = next(iter(pipeline.inputs), None)
    for each in parts:
        reads = {"from": each.reads.name} if each.reads and each.reads is not before else {}
        into = {"into": each.name} if each.name else {}
        # A source is described at its input, and named again where its own steps begin.
        begins = each.stage and not (steps and before and before.stage is each.stage)
        named = {"x-stage": plain_text(each.stage.name)} if each.stage and begins else {}
        if each.stage and begins and (marks := pipeline.findings.marks(each.stage.name)):
            named["x-review"] = plain_text("\n".join(marks))
        steps.append({**named, **about(each.stage), "type": each.keys["type"], **reads, **written(each.keys), **into})
        before = each
    for end in pipeline.ends:
        pipeline.parameters.require_if_empty(end.spec.get("path", ()))
    stages = {each.name: each for each in pipeline.job.stages}
    owners = {id(each.spec): stages.get(each.stage) for each in pipeline.ends}
    return {
        **heading(pipeline.job, pipeline.parameters, pipeline.findings),
        "spark": {"configs": {"spark.sql.session.timeZone": "UTC"}},
        "inputs": inputs or {"nothing": {"format": "range", "options": {"count": 0}}},
        **({"transformations": steps} if steps else {}),
        "outputs": [written(each) | about(owners.get(id(each)), True) for each in pipeline.outputs],
    }


def _arranged(pipeline: Pipeline) -> list[Part]:
    """The steps, with runs of added columns joined, and a name on each that a later one has to ask for."""
    mentioned = [*parts_in([[each.keys for each in pipeline.steps], pipeline.outputs])]
    readers = Counter([*mentioned, *(each.reads for each in pipeline.steps)])
    parts: list[Part] = []
    for each in pipeline.steps:
        last = each.reads
        if (
            parts
            and last is parts[-1]
            and last.keys["type"] == each.keys["type"] == "with_column"
            and (readers[last], last.name) == (1, "")
            and not last.keys["columns"].keys() & each.keys["columns"].keys()
        ):
            each.keys["columns"], each.reads = last.keys["columns"] | each.keys["columns"], parts.pop().reads
        parts.append(each)
    asked = [b.reads for a, b in zip([None, *parts], parts, strict=False) if b.reads and b.reads is not a]
    for each in (*mentioned, *asked):
        each.name = each.name or pipeline.new_name(f"{each.stage.name if each.stage else ''}_rows")
    return parts
