"""Sequential File, External Source and External Target."""

from __future__ import annotations

from typing import TYPE_CHECKING

from levada.migrate.files import commands
from levada.migrate.files.code_pages import with_map
from levada.migrate.files.layout import Layout, layout_of
from levada.migrate.files.programs import program_of
from levada.migrate.files.reading import FileRead
from levada.migrate.files.schema_files import described
from levada.migrate.files.writing import FileWrite, columns_of, open_columns
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Stage
from levada.migrate.settings import Settings
from levada.migrate.stages.base import NONE, OPTIONAL, keeps_sort, rule

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_HOW_IT_RUNS = "keeppartitions reportprogress readers multinode nocleanup selection schema stripbom"
_MODES = {"overwrite": "overwrite", "append": "append", "create": "error", "": "error"}


def _values(pin: Settings, *names: str) -> list[str]:
    return [each.value for name in names for each in pin.all(name) if each.value.strip()]


def _layout(stage: Stage, pin: Settings, columns: list[Column], pipeline: Pipeline) -> Layout:
    pin.ignore(*_HOW_IT_RUNS.split())
    layout = layout_of(*described(pin.get("schemafile"), pin.under("format"), columns, pipeline))
    names = ("nls_map_name", "nlsmapname")
    layout = with_map(layout, stage.settings.get(*names) or pipeline.job.settings.get(*names))
    return layout.but(has_header=pin.flag("firstlinecolumnnames"))


def _read(stage: Stage, pipeline: Pipeline, is_external: bool = False) -> None:
    link, rejects = stage.output_and_rejects()
    pin = link.output_pin
    if rejects:
        # The editor gives a reject link a copy of the stage's default settings.
        rejects.output_pin.ignore_all()
    mode = pin.get("rejects", default="continue").lower()
    if mode == "save" and not rejects:
        raise GapError("link", "reject link of a file", "rejects are saved but have no link, so it does not compile")
    patterns, files = _values(pin, "filepattern"), _values(pin, "file")
    if is_external:
        if pin.get("selection", default="program").lower() != "program":
            raise GapError("command", "shell command", "the stage runs the commands that a file lists")
        if program := program_of(stage):
            files = [program.file]
        else:
            files = [file for each in _values(pin, "source") for file in commands.files_read_by(each)]
    elif is_pattern := bool(patterns) and (not files or "pattern" in pin.get("selection").lower()):
        files = [each for pattern in patterns for each in pattern.split()]
    file_column, number_column = pin.get("sourcenamefield").strip(), pin.get("recordnumberfield").strip()
    layout = _layout(stage, pin, [c for c in link.columns if c.name not in (file_column, number_column)], pipeline)
    if commands.reading_filter(pin.get("filter"), files):
        if layout.has_header:
            raise GapError("command", "shell command", "the filter drops a line, and so does the header setting")
        layout = layout.but(has_header=True)
    missing = pin.get("missingfile").lower()
    may_be_absent = all(each.startswith("*:") for each in files) or (not is_external and is_pattern)
    read = FileRead(
        files=files,
        layout=layout,
        is_optional=missing in ("okay", "ok") or (missing != "error" and may_be_absent),
        stops=mode == "fail",
        rejects=rejects,
        first=pin.get("first"),
        file_column=file_column,
        number_column=number_column,
    )
    pipeline.send(link, read.rows(link, pipeline))


def _write(stage: Stage, file: str, mode: str, pipeline: Pipeline) -> None:
    link = stage.inputs[0]
    pin, rows = link.input_pin, pipeline.rows(link)
    pin.ignore("keeppartitions", "missingfile")
    for each in stage.outputs:
        each.output_pin.ignore_all()
    columns = columns_of(link, rows) + ([] if pin.get("schemafile") else open_columns(rows))
    layout = _layout(stage, pin, columns, pipeline)
    FileWrite(
        file=file,
        layout=layout,
        mode=mode,
        stops=pin.get("rejects").lower() == "fail",
        rejects=next(iter(stage.outputs), None),
        compression=commands.writing_filter(pin.get("filter")),
        has_all_columns=bool(pin.get("schemafile")),
    ).write(link, pipeline)


@rule("PxSequentialFile", "PxBDFS", "PxBigDataFile", order=keeps_sort, inputs=OPTIONAL, outputs=range(3))
def sequential_file(stage: Stage, pipeline: Pipeline) -> None:
    if not stage.inputs:
        if not stage.outputs:
            raise GapError("link", "stage without links", "the stage has no links, so it does not compile")
        _read(stage, pipeline)
        return
    pin = stage.inputs[0].input_pin
    files = _values(pin, "file")
    if len(files) > 1 or pin.get("writemethod").lower() not in ("", "file", "specific"):
        reason = "the stage spreads its rows over several files by partition, and the partitions are not known"
        raise GapError("setting", "several target files", reason)
    mode = pin.get("append-overwrite", "overwrite-append").strip().lower()
    if mode not in _MODES:
        raise GapError("setting", "file update mode", f'the update mode "{mode}" has no rule')
    if not (mode or pin.all("append-overwrite")):
        mode = "overwrite"
    _write(stage, next(iter(files), ""), _MODES[mode], pipeline)


@rule("PxExternalSource", inputs=NONE, outputs=range(1, 3))
def external_source(stage: Stage, pipeline: Pipeline) -> None:
    _read(stage, pipeline, is_external=True)


@rule("PxExternalTarget", order=keeps_sort, outputs=OPTIONAL)
def external_target(stage: Stage, pipeline: Pipeline) -> None:
    if program := program_of(stage):
        _write(stage, program.file, "overwrite", pipeline)
        return
    file, appends = commands.file_written_by("\n".join(_values(stage.inputs[0].input_pin, "destination")))
    _write(stage, file, "append" if appends else "overwrite", pipeline)
