"""Compare, and the stages that restructure rows. A subrecord is held as columns named `record.column`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import structs

from levada.migrate.assumptions import links
from levada.migrate.assumptions import processing as assumed
from levada.migrate.expressions import default_of, operators
from levada.migrate.gaps import GapError
from levada.migrate.model import Stage, Type
from levada.migrate.stages.base import ANY, rule, uses_order
from levada.migrate.stages.modify import by_name
from levada.migrate.translation.rows import Field, OrderKey, Rows
from levada.migrate.translation.scope import RowScope

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def _send(stage: Stage, rows: Rows, fields: list[Field], pipeline: Pipeline) -> None:
    if len({each.name.lower() for each in fields}) < len(fields):
        raise GapError("link", "repeated column name", "two columns of its output have the same name")
    scope = pipeline.scope(rows.with_fields(fields))
    pipeline.send(stage.outputs[0], scope, by_name(stage.outputs[0], scope))


@rule("PxPromoteSubRec")
def promote_subrecord(stage: Stage, pipeline: Pipeline) -> None:
    rows, prefix = pipeline.rows(stage.inputs[0]), stage.settings.get("subrecname").strip().lower() + "."
    if not any(each.name.lower().startswith(prefix) for each in rows.fields):
        raise GapError("link", "subrecord", f"the columns of the subrecord {prefix[:-1]} are not known")
    fields = [
        structs.replace(each, name=each.name[len(prefix) :]) if each.name.lower().startswith(prefix) else each
        for each in rows.fields
    ]
    _send(stage, rows, fields, pipeline)


@rule("PxMakeSubRec", "PxSplitSubRec", "PxCombineRecords", "PxMakeVect", "PxSplitVect", inputs=ANY, outputs=ANY)
def vectors(stage: Stage, pipeline: Pipeline) -> None:
    raise GapError("stage", stage.type, "it works on vectors, which links cannot carry after conversion")


def _difference(first: Field, second: Field, ignores_case: bool, scope: RowScope) -> str:
    a, b = (
        structs.replace(each.value, sql=f"upper({each.value})")
        if ignores_case and each.type.kind == "text"
        else each.value
        for each in (first, second)
    )
    less, more = (operators.compared(sign, a, b, scope) for sign in "<>")
    return (
        f"WHEN {less} OR {a} IS NULL AND {b} IS NOT NULL THEN -1 WHEN {more} OR {a} IS NOT NULL AND {b} IS NULL THEN 1"
    )


@rule("PxCompare", order=uses_order, inputs=range(2, 3))
def compare(stage: Stage, pipeline: Pipeline) -> None:
    settings = stage.settings
    settings.ignore("warnrecordcountmismatch")
    if any(pipeline.rows(each).open_schemas for each in stage.inputs):
        raise GapError("link", "PxCompare of propagated columns", "it compares columns that the job does not declare")
    pipeline.assume(links.ONE_PARTITION)
    pipeline.assume(assumed.COMPARED_IN_STEP)
    first = pipeline.rows(stage.inputs[0]).numbered()[0]
    second = pipeline.rows(stage.inputs[1]).numbered()[0].apart_from(first)
    ours, theirs = first.order[0].column, second.order[0].column
    scope = pipeline.scope(first.step("join", input=second, on=f"{ours} = {theirs}", how="full").beside(second))
    keys = {
        each.value.strip(): each.children.get("ci-cs").lower() == "ci"
        for each in (*settings.all("field"), *settings.all("key"))
        if each.value.strip()
    } or {each.name: False for each in first.fields if second.find(each.name)}
    arms = [_difference(first.field(name), second.field(name), ci, scope) for name, ci in keys.items()]
    code = f"CASE WHEN {ours} IS NULL THEN -2 WHEN {theirs} IS NULL THEN 2 {' '.join(arms)} ELSE 0 END"
    rows, result = scope.rows.adding("result", f"tinyint({code})")
    if settings.flag("abortondifference"):
        rows, count = rows.adding("differences", f"count_if({result} <> 0) OVER ()")
        rows = rows.require(f"{count} = 0", f"the inputs of {stage.name} differ")
    rows, place = rows.adding("place", f"coalesce({ours}, {theirs})")
    fields = [Field("", "result", result, Type("integer", 8, name="TinyInt"), False)]
    for record, side in (("first", first), ("second", second)):
        for each in side.fields:
            own = each.column
            if not each.nullable:
                rows, own = rows.adding(each.name, f"coalesce({each.value}, {default_of(each.type, scope)})")
            fields.append(Field("", f"{record}.{each.name}", own, each.type, each.nullable))
    _send(stage, rows.but(order=(OrderKey(place, is_stated=False),)), fields, pipeline)
