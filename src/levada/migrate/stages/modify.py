"""Modify."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from levada.migrate.assumptions import links
from levada.migrate.assumptions import processing as assumed
from levada.migrate.expressions import Specification, Value, assign, conversion, modify_spec
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage, Type
from levada.migrate.stages.base import rule
from levada.migrate.translation.rows import Field, Rows
from levada.migrate.translation.scope import RowScope

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def _specifications(stage: Stage) -> list[Specification]:
    stage.settings.ignore("endingquote")
    found = []
    for each in stage.settings.all("modifyspec"):
        each.children.ignore("specsuffix")
        if "[&" in each.value or each.value.strip().startswith("#"):
            raise _by_parameter(each.value)
        found += modify_spec(each.value)
        if any("#" in name for spec in found for name in (*spec.names, spec.source)):
            raise _by_parameter(each.value)
    if {"keep", "drop"} <= {each.action for each in found}:
        raise GapError("setting", "modify specification", "it both keeps and drops columns, so it does not run")
    return found


def _by_parameter(text: str) -> GapError:
    return GapError("parameter", "columns named by a parameter", f"a parameter names the columns in: {text[:80]}")


def _with_undeclared(rows: Rows, specifications: list[Specification]) -> Rows:
    """With a field for each propagated column that is named."""
    assigned = {name.lower() for each in specifications if each.action == "assign" for name in each.names}
    assigned -= {each.source.lower() for each in specifications}
    for each in specifications:
        for name in [each.source] if each.action == "assign" else each.names:
            if not rows.find(name) and name.lower() not in assigned:
                rows = rows.but(fields=(*rows.fields, rows.field(name)))
    return rows


def _assigned(name: str, specification: Specification, link: Link, scope: RowScope) -> Field:
    source = scope.rows.field(specification.source)
    declared = next((each.type for each in link.columns if each.name.lower() == name.lower()), None)
    target = specification.type or declared
    work = partial(conversion, specification.conversion, specification.options, source.value, target, scope)
    value = scope.pipeline.attempt(work, target or Type("unknown"), link.name, name)
    own = source.column
    if value.sql != source.value.sql or len(specification.names) > 1 or name.lower() != source.name.lower():
        scope.rows, own = scope.rows.adding(name, value.sql)
    if specification.nullable is False and value.nullable:
        scope.assume(links.NULL_ABORTS)
        scope.rows = scope.rows.step("require", not_null=[own])
    nullable = value.nullable if specification.nullable is None else specification.nullable
    return Field(source.link, name, own, value.type, nullable)


@rule("PxModify")
def modify(stage: Stage, pipeline: Pipeline) -> None:
    """Every specification reads the input, so two of them can swap columns."""
    link, specifications = stage.outputs[0], _specifications(stage)
    scope = pipeline.scope(_with_undeclared(pipeline.rows(stage.inputs[0]), specifications))
    made: dict[str, list[Field]] = {}
    for each in specifications:
        if each.action == "assign":
            made.setdefault(each.source.lower(), []).extend(_assigned(name, each, link, scope) for name in each.names)
    assigned = {each.name.lower() for fields in made.values() for each in fields}
    kept, dropped = (
        {name.lower() for each in specifications if each.action == action for name in each.names}
        for action in ("keep", "drop")
    )
    if made.keys() - assigned - kept - dropped:
        pipeline.assume(assumed.MODIFY_CONSUMES)
    fields = []
    for old in scope.rows.fields:
        name = old.name.lower()
        if name not in assigned and (name in kept if kept else name not in dropped and name not in made):
            fields.append(old)
        fields += made.get(name, [])
    scope.rows = scope.rows.with_fields(fields).closed() if kept else scope.rows.with_fields(fields)
    pipeline.send(link, scope, by_name(link, scope))


def by_name(link: Link, scope: RowScope) -> dict[str, Value]:
    """For a stage that has no mapping, whose derivations are at best a reminder."""
    return {
        each.name: scope.pipeline.attempt(
            partial(assign, found.value, each.type, scope), each.type, link.name, each.name
        )
        for each in link.columns
        if (found := scope.rows.find(each.name))
    }
