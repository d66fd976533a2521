"""Row Generator and Column Generator."""

from __future__ import annotations

from typing import TYPE_CHECKING

from levada.migrate.assumptions import links
from levada.migrate.expressions import assign
from levada.migrate.files.schema_files import described
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Link, Stage
from levada.migrate.settings import Settings
from levada.migrate.stages.base import NONE, Need, rule
from levada.migrate.stages.numeric_settings import count_of
from levada.migrate.stages.recipes import Recipe, is_constant
from levada.migrate.translation.ends import source_end
from levada.migrate.translation.rows import Field, OrderKey, Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_NUMBER = "_row"


def _in_schema_file(path: str, pipeline: Pipeline) -> list[Column]:
    return described(path, Settings(), [], pipeline)[1]


def _send(link: Link, rows: Rows, columns: list[Column], number: str, pipeline: Pipeline) -> None:
    scope, values = pipeline.scope(rows), {}
    declared = {each.name.lower(): each for each in link.columns}
    for each in columns:
        value = pipeline.attempt(Recipe(each, number, scope).value, each.type, link.name, each.name)
        if found := declared.get(each.name.lower()):
            values[found.name] = value if found is each else assign(value, found.type, scope)
        else:
            rows, own = scope.rows.adding(each.name, value.sql)
            scope.rows = rows.but(fields=(*rows.fields, Field(link.name, each.name, own, each.type, value.nullable)))
    pipeline.send(link, scope, values)


def counted_rows(stage: Stage, count: int | str, pipeline: Pipeline) -> Rows:
    """A source of rows with no fields, in the order of their number from 0."""
    link = stage.outputs[0]
    end = source_end(link, "generated")
    spec = {"format": "range", "options": {"count": count, "column": _NUMBER}}
    rows = pipeline.source(end, link, spec, [])
    del spec["schema"]
    spec.pop("ordinal", None)
    return rows.but(working=(_NUMBER,), order=(OrderKey(_NUMBER, is_stated=False),))


@rule("PxRowGenerator", inputs=NONE)
def row_generator(stage: Stage, pipeline: Pipeline) -> None:
    link = stage.outputs[0]
    path = link.output_pin.get("schemafile", "schema") or stage.settings.get("schemafile")
    if not (columns := _in_schema_file(path, pipeline) or link.columns):
        raise GapError("link", "no columns", "the stage has no columns to generate, so it does not compile")
    written = link.output_pin.get("records") or stage.settings.get("records", default="10")
    if stage.settings.get("execmode").lower().startswith("par"):
        pipeline.assume(links.ONE_PARTITION)
    rows = counted_rows(stage, count_of(written, "number of rows", pipeline), pipeline)
    _send(link, rows, columns, _NUMBER, pipeline)


def _schema_file(stage: Stage) -> str:
    path = stage.settings.get("schemafile")
    return "" if stage.settings.get("selection").lower() == "explicit" else path


def _generated(stage: Stage) -> list[Column]:
    named = {each.value.strip().lower() for each in stage.settings.all("schema")}
    columns = [column for link in stage.outputs for column in link.columns]
    return [each for each in columns if each.name.lower() in named or each.derivation.lower().startswith("generate(")]


def _need(link: Link, further: Need) -> Need:
    return Need.ALWAYS if _schema_file(link.target) or not all(map(is_constant, _generated(link.target))) else further


@rule("PxColumnGenerator", order=_need)
def column_generator(stage: Stage, pipeline: Pipeline) -> None:
    rows, number = pipeline.rows(stage.inputs[0]), ""
    columns = _in_schema_file(_schema_file(stage), pipeline) or _generated(stage)
    if not all(map(is_constant, columns)):
        pipeline.assume(links.ONE_PARTITION)
        rows, number = rows.adding("number", f"bigint(row_number() {rows.window()}) - 1")
    _send(stage.outputs[0], rows, columns, number, pipeline)
