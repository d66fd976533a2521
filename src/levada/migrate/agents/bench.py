"""Plans and runs a few steps by themselves, over rows that are written out. It touches no file of the user's."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from random import Random
from typing import Any

from msgspec import Struct

from levada.document.params import Bindings
from levada.document.tree import plain_text
from levada.errors import LevadaError
from levada.migrate.agents import guards
from levada.migrate.agents.questions import ORDER
from levada.migrate.expressions import spark_type
from levada.migrate.expressions.values import BOOLEAN
from levada.migrate.files.layout import Slot
from levada.migrate.verify import values
from levada.plan.lowering import Step
from levada.runner import showing
from levada.runner.job import Job, Request
from levada.runner.running.run import reported
from levada.spec import Spec, Sql, options_of
from levada.sql.types import DataType

ROWS, _MOST_RESULTS = 40, 10_000
Rows = list[tuple[Any, ...]]
Inputs = Mapping[str, Sequence[Slot]]
_STAND_INS = {"integer": 1, "date": "2026-01-04"}


class Recipe(Struct, frozen=True):
    label: str
    shape: str = ""
    """Of every text."""
    has_extremes: bool = False


RECIPES = (
    Recipe("boundary values", has_extremes=True),
    Recipe("ordinary values"),
    Recipe("texts that hold numbers", values.NUMBER),
    *(Recipe(f"texts like {each}", each) for each in ("%Y-%m-%d", "%Y%m%d", "%Y-%m-%d %H:%M:%S", "%d/%m/%Y")),
)
"""A job may rightly stop at a word where it expects a number or a date, so there are tamer rows to try next."""


def sample_rows(inputs: Inputs, recipe: Recipe, original: str) -> dict[str, Rows]:
    """The original's own constants are among the values, so that its branches are taken."""
    found = re.findall(r""""([^"\n]{0,40})"|'([^'\n]{0,40})'|\b(\d{1,18}(?:\.\d{1,9})?)\b""", original)[:60]
    texts = [a or b for a, b, number in found if not number]
    numbers = [Decimal(each) + step for *_, each in found if each for step in (0, 1, -1)]

    def column(slot: Slot) -> list[object]:
        random, is_text = Random(slot.name.lower()), slot.type.kind in ("text", "unknown")
        if slot.name == ORDER:
            return list(range(ROWS))
        own: list[object] = [*texts, *numbers] if slot.type.kind not in values.TEMPORAL else [*texts]
        special = [values.fitted(each, slot) for each in own if not (is_text and recipe.shape)]
        special += values.extremes(slot, True) if recipe.has_extremes else []
        special = [each for each in special if each is not None]
        usual = [values.ordinary(slot, recipe.shape, random) for _ in range(ROWS)]
        mixed = [random.choice(special) if special and at % 2 else each for at, each in enumerate(usual)]
        nulls = {ROWS - 1, *random.sample(range(3, ROWS), 3)} if slot.nullable else ()
        return [None if at in nulls else _written(each, slot) for at, each in enumerate(mixed)]

    return {name: list(zip(*map(column, slots), strict=True)) or [(1,)] for name, slots in inputs.items()}


def _written(value: object, slot: Slot) -> object:
    if slot.type == BOOLEAN:
        return bool(isinstance(value, int) and value % 2)
    text = value.decode() if isinstance(value, bytes) else value
    return plain_text(str(text)).replace("${", "$ {") if isinstance(text, str | datetime.date | datetime.time) else text


class Bench(Struct):
    inputs: Inputs
    steps: list[dict[str, Any]]
    params: Mapping[str, str]

    def _job(self, rows: Mapping[str, Rows], bindings: Bindings) -> Job:
        def source(name: str) -> dict[str, Any]:
            schema = {e.name: "boolean" if e.type == BOOLEAN else spark_type(e.type) for e in self.inputs[name]}
            return {"format": "rows", "schema": schema or {"_": "int"}, "options": {"values": rows.get(name, [])}}

        document = {
            "name": "answer",
            # Not the real values, since the results may be shown to a model.
            "params": {
                name: {"type": kind, "default": _STAND_INS.get(kind, "1")} for name, kind in self.params.items()
            },
            "spark": {"configs": {"spark.sql.session.timeZone": "UTC"}},
            "inputs": {name: source(name) for name in self.inputs},
            "transformations": self.steps,
            "outputs": [],
        }
        job = Job(Request(document=document, engine="embedded", threads=1, memory_limit="512MB"), bindings)
        if job.problems:
            raise LevadaError.of(job.problems)
        for step in job.document.transformations:
            for text in _sql_in(step):
                guards.check_sql(text, is_query=isinstance(step, Step) and step.tag == "sql")
        return job

    def schemas(self) -> dict[str, list[tuple[str, DataType]]]:
        """Of each data set, by lower-case name."""
        with reported(bindings := Bindings({})):
            job = self._job({}, bindings)
            named = job.attempt(job.plan).named
        return {name: [(each.name, each.type) for each in node.columns] for name, node in named.items()}

    def run(self, rows: Mapping[str, Rows], names: Sequence[str]) -> dict[str, Rows]:
        """These data sets, with each value as text."""

        def work() -> dict[str, Rows]:
            named = job.plan().named
            shown = {name: showing.as_text(named[name.lower()], _MOST_RESULTS) for name in names}
            with job.engine() as engine:
                engine.expect(list(shown.values()))
                return {name: list(engine.rows(each)) for name, each in shown.items()}

        with reported(bindings := Bindings({})):
            job = self._job(rows, bindings)
            return job.attempt(work)


def _sql_in(value: Any) -> Iterator[str]:
    if isinstance(value, Sql):
        yield value
    elif isinstance(value, Spec):
        yield from _sql_in([getattr(value, each.name) for each in options_of(type(value))])
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _sql_in(each)
