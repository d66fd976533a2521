"""Unstructured Data, which reads and writes Excel workbooks."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from msgspec import structs

from levada.migrate.assumptions import files as assumed
from levada.migrate.expressions import assign
from levada.migrate.files.paths import path_of
from levada.migrate.files.typed import write_typed
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage
from levada.migrate.settings import Settings
from levada.migrate.stages.base import ANY, keeps_sort, rule
from levada.migrate.translation.ends import source_end
from levada.migrate.translation.rows import Field

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_OF_THE_EDITOR = """heap_size use_template_file_for_design_time template_data_area template_file auto_size_columns
set_for_links sheet_number doc_type skip_null_row"""
_AREA = re.compile(r"(.+!)?\$?([A-Za-z]{1,3})\$?(\d{1,7})(:\$?[A-Za-z]{1,3}\$?\d*)?")


def _expect(settings: Settings, name: str, usual: str, meaning: str) -> None:
    if settings.get(name, default=usual).strip() != usual:
        raise GapError("setting", f"Excel {name}", f"{meaning} has no rule")


def _number(letters: str) -> int:
    return sum((ord(each) - 64) * 26**at for at, each in enumerate(reversed(letters.upper())))


def _places(link: Link, first: str) -> tuple[dict[str, int], bool]:
    """Each column's place in the range, from 0, and whether the range's first row holds their names."""
    places, has_names = {}, False
    for each in link.output_pin.all("col_map"):
        cell, name = each.children.under("excel_column"), each.children.get("datastage_column_name")
        cell.ignore("name", "excel_col_type")
        _expect(cell, "import_option", "COLUMN", "a column that is not a column of the sheet")
        position, letters = cell.get("excel_col_position").lstrip("@"), cell.get("excel_datasource")
        if not (position.isdecimal() or re.fullmatch("[A-Za-z]{1,3}", letters)):
            raise GapError("setting", "Excel col_map", f'the place of "{name}" in the sheet is not known')
        places[name] = int(position) - 1 if position.isdecimal() else _number(letters) - _number(first)
        has_names |= cell.get("first_row_cell_value") not in ("", letters)
    return places or {each.name: at for at, each in enumerate(link.columns)}, has_names


def _read(link: Link, file: str, pipeline: Pipeline) -> None:
    pin = link.output_pin
    pin.ignore(*_OF_THE_EDITOR.split(), "area_type")
    _expect(pin, "hidden_columns", "0", "skipping hidden columns")
    area = _AREA.fullmatch(pin.get("area_expression", default="A1").strip())
    if not area:
        raise GapError("setting", "Excel range", f'the range "{pin.get("area_expression")}" is not a range of cells')
    places, has_names = _places(link, area[2])
    has_header = pin.flag("source_column_header") or has_names
    pipeline.assume(assumed.CELL_TEXT)
    first_row = int(area[3]) + (has_header and bool(link.columns))
    address = f"{area[1] or ''}{area[2]}{first_row}{(area[4] or '').replace('$', '')}"
    options = {"dataAddress": pipeline.text(address), "header": not link.columns, "recognise": False}
    options |= {} if link.columns else {"inferSchema": False}
    spec: dict[str, Any] = {"format": "excel", "path": path_of(file, pipeline), "options": options}
    fields = [
        Field(link.name, each.name, f"_c{places[each.name]}", structs.replace(each.type, size=0, fixed=False))
        if each.type.kind == "text"
        else Field(link.name, each.name, f"_c{places[each.name]}", each.type)
        for each in link.columns
        if each.name in places
    ]
    end = source_end(link, "file", file)
    rows = pipeline.source(end, link, spec, fields, is_open=not fields)
    # The sheet's other columns have no names to be propagated under.
    scope = pipeline.scope(rows.step("select", columns=rows.columns) if fields else rows)
    values = {c.name: assign(found.value, c.type, scope) for c in link.columns if (found := rows.find(c.name))}
    pipeline.send(link, scope, values)


def _write(link: Link, file: str, number: int, pipeline: Pipeline) -> None:
    pin = link.input_pin
    pin.ignore(*_OF_THE_EDITOR.split(), "file_update_mode", "write_mode", "write_method")
    if not file.lower().endswith(".xlsx") and file:
        pipeline.assume(assumed.AS_XLSX)
        file = re.sub(r"(?i)\.xls$", "", file) + ".xlsx" * (not file.endswith("#"))
    options = {
        "sheet": pipeline.text(pin.get("write_mode_create_sheet_name", default=f"Sheet{number}")),
        "header": pin.flag("target_write_mode_create_column_header"),
        "singleFile": True,
    }
    spec = {"format": "excel", "path": path_of(file, pipeline), "mode": "overwrite", "options": options}
    write_typed(link, pipeline.rows(link), "file", file, spec, pipeline)


@rule("UnstructuredDataConnectorPX", "UnstructuredDataConnector", order=keeps_sort, inputs=ANY, outputs=ANY)
def workbook(stage: Stage, pipeline: Pipeline) -> None:
    settings = stage.settings
    if not settings.all("file_name") and settings.all("usage"):
        raise GapError("stage", stage.type, "the stage's ranges and columns are read only from Cloud Pak flows")
    settings.ignore(*_OF_THE_EDITOR.split())
    _expect(settings, "error_action", "0", "going on after a workbook that cannot be read")
    _expect(settings, "write_mode", "1", "changing an existing workbook")
    _expect(settings, "write_method", "0", "writing several workbooks")
    _expect(settings, "file_update_mode", "1", "an update mode other than overwrite")
    file = settings.get("file_name").strip()
    for number, link in enumerate(stage.inputs, 1):
        _write(link, file, number, pipeline)
    for link in stage.outputs if not stage.inputs else ():
        _read(link, file, pipeline)
