"""Checksum."""

from __future__ import annotations

from typing import TYPE_CHECKING

from levada.migrate.assumptions import processing as assumed
from levada.migrate.expressions import assign, formatted
from levada.migrate.expressions.values import TEXT
from levada.migrate.gaps import GapError
from levada.migrate.model import Stage, Type
from levada.migrate.stages.base import rule
from levada.migrate.translation.rows import Field, Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def _summed(stage: Stage, rows: Rows) -> list[Field]:
    mode = stage.settings.get("comp_mode").lower()
    named = {
        kind: [each.value.strip() for each in stage.settings.all(kind) if each.value.strip()]
        for kind in ("keepcol", "dropcol")
    }
    if mode == "keepcol":
        return [rows.field(each) for each in named[mode]]
    if mode not in ("", "dropcol"):
        raise GapError("setting", f"PxChecksum {mode}", f'the computation mode "{mode}" is not known')
    if rows.open_schemas:
        raise GapError("link", "PxChecksum of propagated columns", "it sums columns that the job does not declare")
    return [each for each in rows.fields if each.name.lower() not in map(str.lower, named.get(mode, ()))]


@rule("PxChecksum")
def checksum(stage: Stage, pipeline: Pipeline) -> None:
    link, scope = stage.outputs[0], pipeline.scope(pipeline.rows(stage.inputs[0]))
    fields = sorted(_summed(stage, scope.rows), key=lambda each: each.name)
    if not fields:
        raise GapError("setting", "PxChecksum columns", "the stage has no columns to sum")
    pipeline.assume(assumed.CHECKSUM_TEXT)
    if any(each.nullable for each in fields):
        pipeline.assume(assumed.CHECKSUM_NULLS)
    pieces = [f"coalesce({formatted(each.value, scope)}, '')" for each in fields]
    rows, buffer = scope.rows.adding("buffer", f"concat_ws('|', {', '.join(pieces)}, '')")
    rows, digest = rows.adding("checksum", f"md5({buffer})")
    made = [Field(link.name, stage.settings.get("checksum_name", default="checksum"), digest, Type("text", 32), False)]
    if name := stage.settings.get("export_name"):
        made.append(Field(link.name, name, buffer, TEXT, False))
    replaced = {each.name.lower() for each in made}
    kept = [each for each in rows.fields if each.name.lower() not in replaced]
    scope.rows = rows.with_fields([*kept, *made])
    own = {each.name.lower(): each.value for each in made}
    values = {}
    for each in link.columns:
        if (call := each.derivation.strip().lower()).endswith("()"):
            value = own.get(each.name.lower()) or made[0 if call == "checksum()" else -1].value
            values[each.name] = assign(value, each.type, scope)
    pipeline.send(link, scope, values)
