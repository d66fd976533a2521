"""Column Import and Column Export: a record inside one column."""

from __future__ import annotations

from typing import TYPE_CHECKING

from levada.migrate.expressions import assign
from levada.migrate.expressions.values import TEXT
from levada.migrate.files.exporting import exported
from levada.migrate.files.importing import Import
from levada.migrate.files.layout import Layout, layout_of
from levada.migrate.files.schema_files import described
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Link, Stage
from levada.migrate.stages.base import rule
from levada.migrate.translation.references import as_column
from levada.migrate.translation.rows import Field

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_WITH_REJECTS = range(1, 3)
_REJECT_MODES = ("rejects", "saverejects-failrejects", "failrejects-saverejects", "saverejects", "failrejects")


def _whole_column(stage: Stage) -> str:
    if not (name := stage.settings.get("field").strip()):
        raise GapError("setting", f"{stage.type} field", "the stage names no column, so it does not compile")
    return name


def _layout(stage: Stage, link: Link, unlisted: list[Column], pipeline: Pipeline) -> Layout:
    """`link` declares the record's columns. `unlisted` are those to take if the stage lists none."""
    settings, pin = stage.settings, link.output_pin if link.source is stage else link.input_pin
    settings.ignore("selection", "nls_map_name")
    pin.ignore("schema")
    declared = {each.name.lower(): each for each in link.columns}
    names = [each.value.strip() for each in settings.all("schema") if each.value.strip()]
    if missing := next((each for each in names if each.lower() not in declared), None):
        raise GapError("link", "missing column", f'the column "{missing}" is not on the link {link.name}')
    columns = [declared[each.lower()] for each in names] or unlisted
    layout = layout_of(*described(settings.get("schemafile"), pin.under("format"), columns, pipeline))
    if layout.has_bytes or layout.ebcdic:
        raise GapError("setting", f"{stage.type} binary", "a record in a column can be translated only if it is text")
    return layout


def _stops(stage: Stage) -> bool:
    return "fail" in stage.settings.get(*_REJECT_MODES).lower() or stage.settings.flag("failrejects")


def _links(stage: Stage) -> tuple[Link, Link | None]:
    output, rejects = stage.output_and_rejects()
    if rejects:
        rejects.output_pin.ignore("format", "schema")
    return output, rejects


@rule("PxColumnImport", "PxFieldImport", outputs=_WITH_REJECTS)
def column_import(stage: Stage, pipeline: Pipeline) -> None:
    link, (output, rejects) = stage.inputs[0], _links(stage)
    before = pipeline.rows(link)
    whole = before.field(_whole_column(stage), TEXT)
    layout = _layout(stage, output, [each for each in output.columns if not before.find(each.name)], pipeline)
    scope = pipeline.scope(before)
    text = whole.value if whole.type.kind == "text" else assign(whole.value, TEXT, scope)
    rows, record = as_column(scope.rows, text.sql, "record")
    rows, misfits = Import(rows, record, layout, pipeline).run(link.name, _stops(stage), rejects, keeps=True)
    if rejects and misfits:
        pipeline.send(rejects, misfits)
    added = rows.fields[len(before.fields) :]
    gone = {each.name.lower() for each in added} | {whole.name.lower() * (not stage.settings.flag("keepfield"))}
    pipeline.send(
        output, rows.with_fields([*added, *(each for each in before.fields if each.name.lower() not in gone)])
    )


@rule("PxColumnExport", "PxFieldExport", outputs=_WITH_REJECTS)
def column_export(stage: Stage, pipeline: Pipeline) -> None:
    link, name = stage.inputs[0], _whole_column(stage)
    before, layout = pipeline.rows(link), _layout(stage, link, [], pipeline)
    stage.settings.ignore("type")
    scope = pipeline.scope(before)
    record = exported([before.field(each.name, each.type).value for each in layout.slots], layout, scope)
    rows, column = scope.rows.adding("record", record.sql)
    keeps = stage.settings.flag("keepexportedfields", "keepfield")
    gone = {name.lower(), *(each.name.lower() for each in layout.slots if not keeps)}
    fields = [Field(link.name, name, column, TEXT, False), *(f for f in before.fields if f.name.lower() not in gone)]
    (output, rejects), fits = _links(stage), f"{column} IS NOT NULL" if record.nullable else "true"
    if rejects:
        pipeline.send(rejects, rows.where(f"NOT ({fits})"))
    rows = (
        rows.require(fits, f"a record of {stage.name} does not fit its columns") if _stops(stage) else rows.where(fits)
    )
    pipeline.send(output, rows.with_fields(fields))
