"""One gap, with all that an answer may use and all that it has to give."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from msgspec import Struct

from levada.migrate.expressions.routines import routine_opening, with_callees
from levada.migrate.expressions.values import UNKNOWN
from levada.migrate.files.layout import Slot
from levada.migrate.gaps import Fault, GapError, Opening
from levada.migrate.model import Library, Routine, Stage, Type
from levada.migrate.stages.base import Need
from levada.migrate.translation.answers import Site, stage_opening
from levada.migrate.translation.pipeline import Pipeline

ROWS = "rows"
"""The one input of an expression or a routine, which has a column for each name."""
ORDER = "_order"
_NAME = re.compile(r""""[^"]*"|'[^']*'|((?:[@$]|[^\W\d])[\w$]*(?:\.\$?[\w$]+)*)(\s*\()?""")


class Question(Struct, kw_only=True):
    opening: Opening
    original: str = ""
    inputs: dict[str, list[Slot]] = {}
    params: dict[str, str] = {}
    """The type of each param that the document declares."""
    mentioned: list[str] = []
    """The names that the original reads."""
    type: Type = UNKNOWN
    nullable: bool = True
    dialect: str = "basic"
    routines: list[Routine] = []
    stage: Stage | None = None
    ordered: list[str] = []
    """The output links whose order of rows matters further on."""


class RefusedError(Exception):
    """An answer fails a check."""

    def __init__(self, kind: Any, *texts: str) -> None:
        super().__init__(*texts)
        self.faults = [Fault(kind, each[:600]) for each in dict.fromkeys(texts)]


def names_read(original: str) -> list[str]:
    """By its words, since the expression may not parse."""
    return list(dict.fromkeys(name for name, call in _NAME.findall(original) if name and not call))


def _params(pipeline: Pipeline) -> dict[str, str]:
    return {name: each["type"] for name, each in pipeline.parameters.declared.items()}


def expression_question(site: Site) -> Question:
    scope, names = site.scope, dict[str, Slot]()
    for name in names_read(site.original):
        with suppress(GapError):
            if value := scope.resolve(name):
                names.setdefault(name.lower(), Slot(name=name, type=value.type, nullable=value.nullable))
    mentioned = [each.name for each in names.values()]
    for field in scope.rows.fields:
        name = f"{field.link}.{field.name}".lstrip(".")
        names.setdefault(name.lower(), Slot(name=name, type=field.type, nullable=field.nullable))
    called = [scope.routine(name) for name, call in _NAME.findall(site.original) if call]
    return Question(
        opening=site.opening,
        original=site.original,
        inputs={ROWS: list(names.values())},
        params=_params(scope.pipeline),
        mentioned=mentioned,
        type=site.type,
        nullable=site.nullable,
        dialect=scope.dialect,
        routines=list({e.name: e for each in called if each for e in with_callees(each, scope.routine)}.values()),
    )


def routine_question(name: str, library: Library) -> Question:
    """Nothing of a job is in it, so that one answer serves them all."""

    def find(name: str) -> Routine | None:
        return library.routines.get(name.lower())

    routine = find(name) or Routine(name=name)
    opening = routine_opening(routine, find)
    return Question(opening=opening, original=routine.source, routines=with_callees(routine, find))


def stage_question(stage: Stage, pipeline: Pipeline) -> Question:
    arriving = {each: pipeline.rows(each) for each in stage.inputs}
    is_sorted = any(
        any(key.is_stated for key in rows.order) or any(each.name == "sort" for each in link.input_pin.entries)
        for link, rows in arriving.items()
    )
    least = Need.IF_SORTED if is_sorted or "sort" in stage.type.lower() else Need.ALWAYS
    return Question(
        opening=stage_opening(stage),
        original=f"{stage.type} {stage.settings!r}"[:2000],
        inputs={
            link.name: [Slot(name=each.name, type=each.type, nullable=each.nullable) for each in rows.fields]
            for link, rows in arriving.items()
        },
        params=_params(pipeline),
        dialect="basic" if pipeline.job.is_server else "parallel",
        stage=stage,
        ordered=[each.name for each in stage.outputs if pipeline.needs[each] >= least],
    )
