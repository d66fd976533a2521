"""A server job's sequential and hashed files. A stage with links on both sides is written first, and then read."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from levada.migrate.assumptions import files as assumed
from levada.migrate.expressions import assign, quoted_name
from levada.migrate.files import commands
from levada.migrate.files.code_pages import with_map
from levada.migrate.files.layout import Layout, Slot, whole_number
from levada.migrate.files.paths import path_of
from levada.migrate.files.reading import FileRead
from levada.migrate.files.typed import read_typed, write_typed
from levada.migrate.files.writing import FileWrite
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Link, Stage
from levada.migrate.settings import Settings
from levada.migrate.stages.base import ANY, Need, keeps_sort, rule, uses_order
from levada.migrate.translation.rows import Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_OF_TEXT_FILES = """backup enforcemetadata writetime waitforreader flushrow readtimeout waitforwriter suppresstruncwarn
unicodebom unicodeswapped"""
_OF_HASHED_FILES = (
    r"backup|.*cach.*|preload.*|create.*|.*modulus|.*groupsize|.*load|.*record(size)?|hash.*|filetype|.*lock.*"
)
_ENDINGS = {"0": "\r\n", "1": "\n", "2": ""}


def _character(written: str) -> str:
    """Three digits are a character's code, and `000` is none."""
    if code := re.fullmatch(r"(\d{3})|&[hH]([0-9A-Fa-f]{1,4})", written):
        return chr(int(code[1]) if code[1] else int(code[2], 16)).strip("\0")
    if len(written) > 1:
        raise GapError("setting", "format parameter", f'"{written}" is not one character')
    return written


def _switched_off(settings: Settings) -> list[str]:
    return [each.name for each in settings.entries if each.value == "0"]


def _written(settings: Settings, *names: str, default: str = "") -> str:
    return next((each.value for name in names for each in settings.all(name)), default)


def _layout(stage: Stage, link: Link, pin: Settings, pipeline: Pipeline) -> Layout:
    if not link.columns:
        raise GapError("link", "file without columns", "the link has no columns")
    pipeline.assume(assumed.SERVER_FILES)
    for each in (pin, stage.settings):
        each.ignore(*_OF_TEXT_FILES.split(), *_switched_off(each))
    is_fixed, spaces = pin.flag("fixedwidth"), whole_number(pin.get("colspace", default="0"), "column spacing")
    delimiter = _character(_written(pin, "delimiter", "coldelim", default=","))
    quote = _character(_written(pin, "quotechar", default='"')) * (not is_fixed)
    null, pad = _written(pin, "nullstring", "defaultnullstring"), _character(_written(pin, "padchar", default="#"))
    if pin.flag("omitnewline"):
        raise GapError("setting", "CSeqFileStage omitnewline", "a file cannot be written without its last line ending")

    def slot(column: Column) -> Slot:
        width = whole_number(column.settings.get("displaysize", default=str(column.type.size)), "display size")
        return Slot(
            name=column.name,
            type=column.type,
            nullable=column.nullable,
            delimiter="" if column is link.columns[-1] else " " * spaces if is_fixed else delimiter,
            quote=quote * (link.source is stage or column.type.kind not in ("integer", "decimal", "float")),
            width=width * is_fixed,
            pad=_character(column.settings.get("padchar")) or pad or " ",
            nulls=(column.settings.get("nullstring") or null,),
        )

    layout = Layout(
        slots=tuple(map(slot, link.columns)),
        ending=_ENDINGS.get(stage.settings.get("unixformat", default="1").strip()),
        has_header=pin.flag("colheaders"),
        quote=quote,
        is_plain=True,
    )
    return with_map(layout, stage.settings.get("nlsmapname") or pipeline.job.settings.get("nlsmapname"))


def _file_name(link: Link, pin: Settings) -> str:
    return pin.get("filename", default=link.name).strip()


def _filter(stage: Stage, pin: Settings) -> str:
    return pin.get("filter", "filtercommand") * stage.settings.flag("withfilter")


@rule("CSeqFileStage", order=keeps_sort, inputs=ANY, outputs=ANY)
def sequential_file(stage: Stage, pipeline: Pipeline) -> None:
    written: dict[str, list[tuple[FileWrite, Rows | None]]] = {}
    for link in stage.inputs:
        pin = link.input_pin
        write = FileWrite(
            file=_file_name(link, pin),
            layout=_layout(stage, link, pin, pipeline),
            mode="append" if pin.flag("append") else "overwrite",
            compression=commands.writing_filter(_filter(stage, pin)),
        )
        written.setdefault(write.file, []).append((write, write.write(link, pipeline)))
    for link in stage.outputs:
        pin = link.output_pin
        file, layout = _file_name(link, pin), _layout(stage, link, pin, pipeline)
        drops_line = commands.reading_filter(_filter(stage, pin), [file])
        read = FileRead(files=[file], layout=layout.but(has_header=layout.has_header or drops_line), stops=True)
        writes = written.get(file, [])
        differs = any(each.mode == "append" or each.layout.has_header != read.layout.has_header for each, _ in writes)
        if differs or writes[1:] or (drops_line and layout.has_header):
            raise GapError("link", "file read back", f"{link.name} does not read just the rows that this run writes")
        pipeline.send(link, read.rows(link, pipeline, writes[0][1] if writes else None))


def _hashed_location(stage: Stage, link: Link, pin: Settings) -> str:
    pin.ignore(*(each.name for each in pin.entries if re.fullmatch(_OF_HASHED_FILES, each.name)), *_switched_off(pin))
    stage.settings.ignore(*_switched_off(stage.settings))
    stage.settings.ignore("account", "accountname", "useaccount", "usedirectory", "sqlnull", "nlsmapname")
    folder = stage.settings.get("directory", "directorypath", "path", default="hashed").strip()
    return f"{folder.rstrip('/')}/{_file_name(link, pin)}"


def _write_hashed(link: Link, location: str, earlier: Rows | None, is_read: bool, pipeline: Pipeline) -> Rows:
    """What the file holds afterwards, if it `is_read`."""
    keys = [each.name for each in link.columns if each.is_key]
    if not keys:
        raise GapError("setting", "no key", "a hashed file needs a key column, so the job does not compile")
    clears = link.input_pin.flag("clearfile", "clear", "deletebeforecreate", "deletefile")
    rows = pipeline.rows(link).step("drop_nulls", columns=keys)
    rows = rows.step("keep_last", keys=keys, order_by=rows.order_by(keys)).but(order=())
    path = path_of(location, pipeline)
    mode: dict[str, Any] = {"mode": "overwrite"} if clears else {"mode": "merge", "keys": keys}
    write_typed(link, rows, "data set", location, {"format": "parquet", "path": path, **mode}, pipeline)
    pipeline.ends[-1].keys = keys
    if not is_read:
        return rows
    own = {each.column: quoted_name(each.column) for each in rows.fields}
    rows = rows.selecting(own).but(working=())
    if clears:
        return rows
    if earlier is None:
        earlier = read_typed(
            link, "data set", location, {"format": "parquet", "path": path, "optional": True}, pipeline
        )
        pipeline.ends[-1].stage = link.target.name
    kept = earlier.step("select", columns=list(own.values())).step("join", input=rows, on=keys, how="anti")
    return rows.step("union", input=kept)


def _by_position(link: Link, written: Link, rows: Rows, pipeline: Pipeline) -> None:
    """Keys and other columns are each matched in their order, unless all the names match."""
    stored = {each.name: rows.find(each.name) for each in link.columns}
    if not all(stored.values()):
        for is_key in (True, False):
            ours, theirs = ([c.name for c in each.columns if c.is_key == is_key] for each in (link, written))
            stored |= {name: rows.find(other) for name, other in zip(ours, theirs, strict=False)}
    scope = pipeline.scope(rows)
    values = {c.name: assign(found.value, c.type, scope) for c in link.columns if (found := stored[c.name])}
    if pipeline.needs[link] == Need.ALWAYS:
        scope.rows = scope.rows.numbered()[0]
    pipeline.send(link, scope, values)


@rule("CHashedFileStage", order=uses_order, inputs=ANY, outputs=ANY)
def hashed_file(stage: Stage, pipeline: Pipeline) -> None:
    pipeline.assume(assumed.AS_PARQUET)
    pipeline.assume(assumed.HASHED_BY_NAME)
    read = {link: _hashed_location(stage, link, link.output_pin) for link in stage.outputs}
    held: dict[str, tuple[Link, Rows]] = {}
    for link in stage.inputs:
        location = _hashed_location(stage, link, link.input_pin)
        earlier = held[location][1] if location in held else None
        held[location] = link, _write_hashed(link, location, earlier, location in read.values(), pipeline)
    elsewhere = {
        _hashed_location(other, link, link.input_pin): other.name
        for other in pipeline.job.stages
        if other.type == stage.type and other is not stage
        for link in other.inputs
    }
    for link, location in read.items():
        if location in elsewhere:
            reason = f"{elsewhere[location]} writes {location} while it is read, so a row may see the rows before it"
            raise GapError("link", "hashed file changed while read", reason)
        if location in held:
            _by_position(link, *held[location], pipeline)
        else:
            spec = {"format": "parquet", "path": path_of(location, pipeline)}
            pipeline.send(link, read_typed(link, "data set", location, spec, pipeline))
