"""A workflow as a graph, with its mistakes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from levada.document.load import tree_of
from levada.document.params import Bindings
from levada.document.tree import Tree
from levada.runner.api import Levada
from levada.studio.looking import HELD, looking
from levada.studio.project import Project
from levada.studio.requests import Draft
from levada.studio.routing import Area

area = Area("workflows")
_DETAILS = ("path", "command", "message", "over")


class Box(Struct, kw_only=True):
    id: str
    """A task's name in a run's result, without the rounds of its loops."""
    name: str
    type: str
    line: int
    detail: str
    document: str | None
    after: dict[str, str]
    """The outcomes wanted of each task that it waits for; empty for the usual ones."""
    within: str
    """Its loop, or `on_error`."""


@area.post("outline")
def outline(project: Project, asked: Draft) -> object:
    """From the text as written, so that tasks with mistakes are drawn too."""
    with looking(project, {asked.path: asked.text}):
        top = _entries(tree_of(asked.path, Bindings(asked.params, stand_ins=True)))
    boxes = [*_boxes(project, top.get("tasks"), ""), *_boxes(project, top.get("on_error"), "on_error")]
    return list({each.id: each for each in boxes}.values())


@area.post("check")
def check(project: Project, asked: Draft) -> object:
    with looking(project, {asked.path: asked.text}):
        result = Levada(engine="embedded").check(asked.path, asked.params)
    held = [each for each in result.problems if each.message.endswith(HELD)]
    problems = [each for each in result.problems if each not in held]
    return {"problems": problems, "warnings": result.warnings, "is_partial": bool(held)}


def _entries(tree: Tree) -> dict[str, Tree]:
    return tree.value if isinstance(tree.value, dict) else {}


def _words(value: Any, between: str = " ") -> str:
    return between.join(map(str, value)) if isinstance(value, list) else str(value or "")


def _boxes(project: Project, tasks: Tree | None, within: str) -> Iterator[Box]:
    prefix = within and f"{within}/"
    for number, task in enumerate(tasks.value if tasks and isinstance(tasks.value, list) else (), start=1):
        stated = {key: each.plain() for key, each in _entries(task).items() if key != "tasks"}
        name, after = _words(stated.get("name")) or f"task {number}", stated.get("after", stated.get("depends_on"))
        if not isinstance(after, dict):
            after = dict.fromkeys(map(str, after if isinstance(after, list) else filter(None, [after])))
        path = os.path.join(os.path.dirname(task.location.file), _words(stated.get("path")))
        is_document = stated.get("type") in ("pipeline", "workflow", "run") and project.holds(path)
        yield Box(
            id=prefix + name,
            name=name,
            type=_words(stated.get("type")),
            line=task.location.line,
            detail=next((_words(stated[key]) for key in _DETAILS if key in stated), ""),
            document=project.relative(path) if is_document and os.path.isfile(path) else None,
            after={f"{prefix}{earlier}": _words(wanted, ", ") for earlier, wanted in after.items()},
            within=within,
        )
        yield from _boxes(project, _entries(task).get("tasks"), prefix + name)
