"""Profiles tables, and proposes keys and rules for them as a model that runs as it is."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct, structs

from levada.document.params import Bindings
from levada.errors import LevadaError
from levada.quality.profile import Profile, profile
from levada.runner.dispatch import is_model
from levada.runner.job import Request
from levada.runner.planning.lowering import Lowering, Perform
from levada.runner.quality.loading import folder_of
from levada.runner.quality.planning import ModelJob
from levada.runner.quality.suggest import writing
from levada.runner.quality.suggest.candidates import FEWEST_ROWS, Proposal, Surveyed
from levada.runner.quality.suggest.trials import proposals
from levada.runner.running.actions import Looker, Monitor
from levada.runner.running.run import reported
from levada.runner.written_sources import Side, source_of

_LONGEST_NAME = 50
_SHOWN_SAMPLE = 5


class Suggestions(Struct, kw_only=True):
    model: str
    """As YAML."""
    plan: str | None
    """The plan that holds the proposals, if the model has plans."""
    keys: dict[str, list[str]]
    rules: list[Proposal]
    profiles: dict[str, Profile]
    warnings: list[str]


class _Job(ModelJob):
    context: Lowering

    def _lowered(self, perform: Perform | None) -> Lowering:
        self.context = super()._lowered(perform)
        return self.context


def suggest(
    *sources: Side, params: Mapping[str, object] | None = None, folder: str | None = None, **settings: Any
) -> Suggestions:
    """`sources` are paths or sources, or one model. `folder` is where the result will be kept, for its paths' sake.

    `settings` are `engine`, `spark`, `memory_limit` and `threads`. It raises `LevadaError` if a table cannot be read.
    """
    with reported(bindings := Bindings(params or {})):
        if len(sources) == 1 and is_model(document := sources[0]):
            if folder and os.path.realpath(folder) != os.path.realpath(folder_of(document)):
                raise LevadaError("the new model has to be in the folder of the old one, where its paths start")
            text = writing.existing(document, bindings)
        else:
            document = _model_of(sources)
            text = writing.new(document, folder)
        job = _Job(Request(document=document, params=params or {}, **settings), bindings)
        job.opens_all = True
        tables, rules = job.attempt(lambda: _survey(job))
        keys = {each.name: each.keys for each in tables if each.keys and not each.table.keys}
        model, plan = writing.extended(text, job.model, keys, rules)
        warnings = [
            f"{each.name} has only {each.profile.rows} row(s), too few for most rules"
            for each in tables
            if each.profile.rows < FEWEST_ROWS
        ]
        profiles = {each.name: _brief(each.profile) for each in tables}
        return Suggestions(model=model, plan=plan, keys=keys, rules=rules, profiles=profiles, warnings=warnings)


def _survey(job: _Job) -> tuple[list[Surveyed], list[Proposal]]:
    with job.engine() as engine:
        if job.plan().needs_data:
            job.plan(Looker(engine, Monitor()).at_once)
        if broken := job.planned.broken.values():
            raise LevadaError.of(problem for each in broken for problem in each.problems)
        tables = [Surveyed(each, profile(each.rows, engine)) for each in job.planned.tables.values()]
        rules = proposals(tables, job.model.rules, job.context, engine)
        engine.verify()
        return tables, rules


def _brief(whole: Profile) -> Profile:
    columns = [structs.replace(each, sample=[*dict.fromkeys(each.sample)][:_SHOWN_SAMPLE]) for each in whole.columns]
    return structs.replace(whole, columns=columns)


def _model_of(sources: tuple[Side, ...]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for each in sources:
        if is_model(each):
            raise LevadaError("give either one model or some sources")
        source = source_of(each)
        if not isinstance(source, Mapping) or "format" not in source:
            raise LevadaError(f"{each} is neither data, a source with a format, nor a quality model")
        name = stem = _name_of(source)
        for number in range(2, len(sources) + 2):
            name = f"{stem}_{number}" if name.lower() in map(str.lower, tables) else name
        tables[name] = source
    if not tables:
        raise LevadaError("give a source or a model")
    return {"name": next(iter(tables)), "tables": tables}


def _name_of(source: Mapping[str, Any]) -> str:
    path = source.get("path") or ""
    parts = str(path[0] if isinstance(path, list) else path).split("/")
    # `sales/year=2026/*.csv` is sales, and `public.sales` in a database is too.
    last = next((each for each in reversed(parts) if re.match(r"\w[^=]*$", each)), "")
    is_file = len(parts) > 1 or os.path.exists(last) or "*" in last
    name = re.sub(r"\W+", "_", re.split(r"[.*?]", last)[0 if is_file else -1]).strip("_")[:_LONGEST_NAME]
    return name if name[:1].isalpha() else f"table_{name}".rstrip("_")
