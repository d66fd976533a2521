"""Which stage each part of a pipeline came from."""

from __future__ import annotations

from typing import Any

from levada.document.tree import plain_text
from levada.migrate.conversion import Converted
from levada.migrate.translation.writing import notes_by_stage


def stages_by_part(document: dict[str, Any], converted: Converted) -> dict[str, str]:
    """By a data set's lower-case name, and by `step 3` or `destination 1`."""
    found = {each.name.lower(): each.stage for each in converted.ends if each.role == "source"}
    names, stage = {plain_text(each.name): each.name for each in converted.job.stages}, ""
    for number, step in enumerate(document.get("transformations", ()), 1):
        stage = names.get(step.get("x-stage"), stage)
        found[f"step {number}"] = found[step.get("into", "").lower()] = stage
    targets = {each.name: each.stage for each in converted.ends if each.role == "target"}
    for number, output in enumerate(document.get("outputs", ()), 1):
        found[f"destination {number}"] = targets.get(output.get("x-name"), "")
    return {part: stage for part, stage in found.items() if part and stage}


def notes_by_part(stages: dict[str, str], converted: Converted) -> dict[str, str]:
    """Each stage's name and type, then its description and the annotations near it."""
    near, marks = notes_by_stage(converted.job), converted.findings.marks
    notes = {
        each.name: "\n".join([f"{each.name} ({each.type})", *marks(each.name), each.description, *near.get(each, ())])
        for each in converted.job.stages
    }
    return {part: notes.get(stage, stage) for part, stage in stages.items()}
