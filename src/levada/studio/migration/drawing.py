"""A job's stages and its converted steps, as the page shows them."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from levada.document.files import read_text
from levada.errors import LevadaError
from levada.migrate.model import Column, Job, Link, Stage
from levada.migrate.reports.lineage_page import type_name
from levada.migrate.settings import Settings

_LISTS = {"transformations": "step", "outputs": "target", "inputs": "source", "tasks": "task"}


class EndStage(Struct):
    role: str
    name: str
    stage: str


class Part(Struct):
    role: str
    name: str
    type: str
    stage: str
    text: str
    file: str
    line: int


def _settings(settings: Settings, depth: int = 0) -> list[tuple[int, str, str]]:
    return [
        row
        for each in settings.entries
        if each.value.strip() or each.children.entries
        for row in [(depth, each.name, each.value), *_settings(each.children, depth + 1)]
    ]


def _column(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "type": type_name(column.type),
        "nullable": column.nullable,
        "is_key": column.is_key,
        "derivation": column.derivation or column.key_expression,
    }


def _link(link: Link) -> dict[str, Any]:
    return {
        "name": link.name,
        "source": link.source.name,
        "target": link.target.name,
        "kind": link.kind,
        "columns": [*map(_column, link.columns)],
        "output": _settings(link.output_pin),
        "input": _settings(link.input_pin),
    }


def _stage(stage: Stage) -> dict[str, Any]:
    variables = [*stage.variables, *stage.loop_variables]
    return {
        "name": stage.name,
        "type": stage.type,
        "description": stage.description,
        "position": stage.position,
        "settings": [(0, "loop while", stage.loop_condition)] * bool(stage.loop_condition) + _settings(stage.settings),
        "variables": [{"name": e.name, "type": type_name(e.type), "derivation": e.expression} for e in variables],
    }


def drawn(job: Job) -> dict[str, Any]:
    return {
        "description": job.description,
        "stages": [*map(_stage, job.stages)],
        "links": [_link(link) for each in job.stages for link in each.outputs],
    }


def parts_in(path: Path, file: str, stage_of_end: dict[tuple[str, str], str]) -> Iterator[Part]:
    """Each source, step, target and task of a document as it now is, with the stage that it came from."""
    text = read_text(str(path))
    try:
        root = yaml.compose(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise LevadaError(f"{file} is not valid YAML", hint=str(error)) from None
    lines, stage = text.splitlines(), ""
    for key, listed in _entries(root).items():
        if key not in _LISTS or not isinstance(listed, yaml.CollectionNode):
            continue
        for item in listed.value:
            first, node = item if isinstance(item, tuple) else (item, item)
            facts = {k: v.value for k, v in _entries(node).items() if isinstance(v, yaml.ScalarNode)}
            role = _LISTS[key]
            stated = (facts[each] for each in ("x-name", "name", "into") if each in facts)
            name = str(next(stated, "") if first is node else first.value)
            own = facts.get("x-stage") or stage_of_end.get((role, name), name if role == "task" else "")
            stage = own or (stage if role == "step" else "")
            last = node.end_mark.line + bool(lines[node.end_mark.line :][:1] and _ends_within(lines, node))
            written = textwrap.dedent("\n".join(lines[first.start_mark.line : last])).rstrip()
            kind = facts.get("type") or facts.get("format") or ""
            yield Part(role, name, kind, stage, written, file, first.start_mark.line + 1)


def _entries(node: Any) -> dict[str, Any]:
    return {str(key.value): each for key, each in node.value} if isinstance(node, yaml.MappingNode) else {}


def _ends_within(lines: list[str], node: yaml.Node) -> bool:
    """A block ends where the next thing starts, and a flow mapping on its own last line."""
    return bool(lines[node.end_mark.line][: node.end_mark.column].strip(" -"))
