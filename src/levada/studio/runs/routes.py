"""The requests about runs."""

from __future__ import annotations

import threading
from typing import Annotated, Literal
from weakref import WeakKeyDictionary

from msgspec import Meta, Struct, structs

from levada.errors import LevadaError
from levada.runner.api import Levada
from levada.runner.job import EngineName
from levada.studio.looking import looking
from levada.studio.project import Project
from levada.studio.requests import Draft, Named
from levada.studio.routing import Area
from levada.studio.runs.history import past_runs
from levada.studio.runs.params import params_of
from levada.studio.runs.process import Run

area = Area("runs")
_MOMENT_SECONDS = 0.2
_latest: WeakKeyDictionary[Project, dict[str, Run]] = WeakKeyDictionary()
_starting = threading.Lock()


class Start(Named):
    params: dict[str, str] = {}
    engine: EngineName = "auto"
    full_refresh: bool = False
    resume: bool = False


class Past(Struct):
    path: str = ""
    status: str = ""
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class Code(Draft):
    to: Literal["sql", "pyspark"] = "sql"


def _run_of(project: Project, path: str) -> Run | None:
    return _latest.get(project, {}).get(str(project.resolve(path)))


def _cancel_all(runs: dict[str, Run]) -> None:
    for run in runs.values():
        run.cancel()


@area.post("start")
def start(project: Project, asked: Start) -> object:
    with _starting:
        if (earlier := _run_of(project, asked.path)) and earlier.status == "running":
            raise LevadaError(f"{asked.path} is running already")
        if project not in _latest:
            project.closing.callback(_cancel_all, _latest.setdefault(project, {}))
        run = Run(structs.replace(asked, path=project.relative(asked.path)), project.root)
        _latest[project][str(project.resolve(asked.path))] = run
    return run.shown()


@area.get("latest")
def latest(project: Project, asked: Named) -> object:
    """It answers at once when the run ends, and otherwise after a moment, so that a page can ask without pausing."""
    if run := _run_of(project, asked.path):
        run.wait(_MOMENT_SECONDS)
    return run and run.shown()


@area.post("cancel")
def cancel(project: Project, asked: Named) -> object:
    if run := _run_of(project, asked.path):
        run.cancel()
    return run and run.shown()


@area.get("history")
def history(project: Project, asked: Past) -> object:
    project.resolve(asked.path)
    return past_runs(project, asked.path, asked.status or None, asked.limit)


@area.post("params")
def params(project: Project, asked: Draft) -> object:
    with looking(project, {asked.path: asked.text}):
        return params_of(asked.path)


@area.post("code")
def code(project: Project, asked: Code) -> object:
    levada = Levada(engine="embedded")
    with looking(project, {asked.path: asked.text}, asked.is_trusted):
        if asked.to == "pyspark":
            return {"script": levada.export(asked.path, "pyspark", asked.params)}
        return levada.explain(asked.path, asked.params)
