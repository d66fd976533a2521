"""The connectors for object storage and for files, and those that only a workflow can stand in for."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from levada.migrate.assumptions import files as assumed
from levada.migrate.files.code_pages import with_map
from levada.migrate.files.layout import Layout, Slot
from levada.migrate.files.paths import path_of
from levada.migrate.files.reading import FileRead
from levada.migrate.files.typed import read_typed, write_typed
from levada.migrate.files.writing import FileWrite, columns_of, open_columns
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Link, Stage
from levada.migrate.settings import Settings, is_on
from levada.migrate.stages.base import ANY, OPTIONAL, keeps_sort, rule
from levada.migrate.translation.ends import Medium

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_STORES = {
    "s3": """AmazonS3 AmazonS3PX AmazonS3ConnectorPX generics3 CloudObjectStorage CloudObjectStoragePX
        CloudObjectStorageConnectorPX bluemixcloudobjectstorage cloudobjectstorage-infra""",
    "gs": "googlecloudstorage GoogleCloudStoragePX GoogleCloudStorageConnectorPX",
    "az": """azureblobstorage AzureStoragePX AzureStorageConnectorPX azuredatalake AzureDatalakePX
        AzureDatalakeConnectorPX""",
    "": "FileConnector FileConnectorPX hdfs-apache volumes",
}
_SCHEMES = {name.lower(): scheme for scheme, names in _STORES.items() for name in names.split()}
_TYPED = ("parquet", "avro", "orc", "json")
_WITHOUT_EFFECT = re.compile(
    r".*(heapsize|batchsize|buffersize|partsize|blocksize|pagesize|stripesize|threads|timeout)|infer.*|create(bucket|"
    r"container)|cleanup.*|encryption|storageclass|reducedredundancy|codec(parquet|avro|orc)|(parquet|avro|orc)compress.*"
)
_CHARACTERS = {"comma": ",", "tab": "\t", "colon": ":", "semicolon": ";", "pipe": "|", "space": " ", "none": ""}
_CHARACTERS |= {"double": '"', "doublequote": '"', "single": "'", "singlequote": "'", "<tab>": "\t", "<nl>": "\n"}
_CHARACTERS |= {"newline": "\n", "linefeed": "\n", "carriagereturn": "\r", "carriagereturnlinefeed": "\r\n"}
_CHARACTERS |= {"<cr><lf>": "\r\n", "<lf>": "\n", "<cr>": "\r"}
_JAVA_TAGS = {"yyyy": "%yyyy", "yy": "%yy", "MMM": "%mmm", "MM": "%mm", "M": "%m", "dd": "%dd", "d": "%d"}
_JAVA_TAGS |= {"HH": "%hh", "H": "%h", "mm": "%nn", "ss": "%ss", "SSS": "%SSS", "SSSSSS": "%SSSSSS"}


class _Usage:
    """A connector's properties at any depth, under names without the spellings that differ between releases."""

    def __init__(self, *tops: Settings) -> None:
        self._found: dict[str, list[tuple[Settings, str]]] = {}
        for each in tops:
            each.ignore("connection", "dataconnection", "format", "schema")
            self._add(each.under("usage"))

    def _add(self, settings: Settings) -> None:
        for each in settings.entries:
            name = re.sub(r"^ds_|[\W_]", "", each.name)
            self._found.setdefault(name, []).append((settings, each.name))
            is_heading = bool(each.children.entries) and not each.value.strip()
            if is_heading or _WITHOUT_EFFECT.fullmatch(name) or each.value.strip() == "0":
                settings.all(each.name)
            self._add(each.children)

    def get(self, *names: str, default: str = "") -> str:
        values = [each.value for name in names for owner, own in self._found.get(name, ()) for each in owner.all(own)]
        return next(filter(None, values), default)

    def flag(self, *names: str) -> bool:
        return is_on(self.get(*names))

    def choice(self, name: str, meanings: dict[str, str], *aliases: str) -> str:
        """The meaning of the first pattern that the value matches."""
        written = self.get(name, *aliases).strip()
        for pattern, meaning in meanings.items():
            if re.fullmatch(pattern, re.sub(r"[\W_]", "", written.lower())):
                return meaning
        raise GapError("setting", f"file connector {name}", f'the {name} "{written}" has no rule')

    def character(self, names: tuple[str, ...], default: str) -> str:
        written = self.get(*names, default=default)
        written = self.get(f"{names[0]}value") if written in ("<?>", "custom") else written
        found = _CHARACTERS.get(written.lower().replace("_", ""), written)
        if found.isalnum() or len(found) > 3:
            raise GapError("setting", f"file connector {names[0]}", f'the {names[0]} "{written}" has no rule')
        return found


def _date_format(written: str) -> str:
    def tag(found: re.Match[str]) -> str:
        if found[1] is None and found[0] not in _JAVA_TAGS:
            raise GapError("function", "date format", f"the format {written} has a letter that is not supported")
        return _JAVA_TAGS.get(found[0]) or found[1]

    return written if "%" in written else re.sub(r"'([^']*)'|([A-Za-z])\2*", tag, written)


def _layout(usage: _Usage, columns: list[Column], is_csv: bool, is_read: bool, pipeline: Pipeline) -> Layout:
    if not columns:
        raise GapError("link", "file without columns", "the link has no columns")
    pipeline.assume(assumed.CONNECTOR_FILES)
    delimiter = usage.character(("fielddelimiter",), ",")
    quote = usage.character(("quotecharacter", "quotationmark", "quotes"), "double" if is_csv else "none")
    null = usage.get("nullvalue")
    formats = {kind: _date_format(usage.get(f"{kind}format")) for kind in ("date", "time", "timestamp")}
    slots = [
        Slot(
            name=each.name,
            type=each.type,
            nullable=each.nullable,
            delimiter=delimiter * (each is not columns[-1]),
            quote=quote * (is_read or each.type.kind == "text"),
            nulls=(null,),
            format=formats.get(each.type.kind, ""),
        )
        for each in columns
    ]
    layout = Layout(
        slots=tuple(slots),
        ending=usage.character(("rowdelimiter",), "newline"),
        has_header=usage.flag("firstlineheader", "firstrowisheader", "firstrowheader", "header"),
        quote=quote,
        is_plain=True,
    )
    return with_map(layout, usage.get("encoding"))


def _location(stage: Stage, usage: _Usage, pipeline: Pipeline) -> tuple[str, Medium]:
    scheme, name = _SCHEMES[stage.type.lower()], usage.get("filename", "filepath").strip()
    if not (scheme and name):
        return name, "file"
    named = pipeline.library.connections.get(stage.settings.get("dataconnection").lower())
    places = [stage.settings.under("connection"), *([named.settings] if named else [])]
    bucket = usage.get("bucket", "bucketname", "s3bucket", "container", "containername", "filesystem").strip()
    bucket = bucket or next(filter(None, (each.get("bucket", "container") for each in places)), "")
    # With no bucket set, the file's name starts with it.
    return f"{scheme}://{'/'.join(filter(None, (bucket, name.lstrip('/'))))}", "object storage"


def _format(usage: _Usage) -> str:
    known = {"|0|delimited": "delimited", "csv|commaseparated.*": "csv", **{each: each for each in _TYPED}}
    return usage.choice("fileformat", known)


def _read(stage: Stage, link: Link, rejects: Link | None, pipeline: Pipeline) -> None:
    usage = _Usage(stage.settings, link.output_pin)
    location, medium = _location(stage, usage, pipeline)
    usage.choice("readmode", {"|0|(read)?single(file)?|readmultiple(wildcard|files)?": ""})
    if (format := _format(usage)) in _TYPED:
        spec = {"format": format, "path": path_of(location, pipeline)}
        pipeline.send(link, read_typed(link, medium, location, spec, pipeline))
        return
    on_bad = usage.choice("invaliddatahandling", {"|fail": "fail", "row|continue|reject": "drop"}, "rejectmode")
    file_column = usage.get("filenamecolumn").strip()
    columns = [each for each in link.columns if each.name != file_column]
    read = FileRead(
        files=[location],
        layout=_layout(usage, columns, format == "csv", True, pipeline),
        medium=medium,
        stops=on_bad == "fail" and not rejects,
        rejects=rejects,
        first=usage.get("rowlimit").strip().lstrip("0"),
        file_column=file_column,
    )
    pipeline.send(link, read.rows(link, pipeline))


def _write(stage: Stage, link: Link, pipeline: Pipeline) -> None:
    usage, rows = _Usage(stage.settings, link.input_pin), pipeline.rows(link)
    location, medium = _location(stage, usage, pipeline)
    usage.choice("writemode", {"|0|write(single)?(file)?": ""})
    modes = {"|0|overwrite.*": "overwrite", "append.*": "append", "fail|error": "error", "donotoverwrite.*": "ignore"}
    mode = usage.choice("iffileexists", modes, "fileexists", "fileexistsaction")
    if (format := _format(usage)) in _TYPED:
        spec: dict[str, Any] = {"format": format, "path": path_of(location, pipeline), "mode": mode}
        write_typed(link, rows, medium, location, spec | {"options": {"singleFile": True}}, pipeline)
        return
    layout = _layout(usage, columns_of(link, rows) + open_columns(rows), format == "csv", False, pipeline)
    FileWrite(file=location, layout=layout, mode=mode, medium=medium).write(link, pipeline)


@rule(*_SCHEMES, order=keeps_sort, inputs=OPTIONAL, outputs=range(3))
def file_connector(stage: Stage, pipeline: Pipeline) -> None:
    if stage.inputs:
        _write(stage, stage.inputs[0], pipeline)
    elif stage.outputs:
        _read(stage, *stage.output_and_rejects(), pipeline)


@rule("ftp", "PxFTP", "PxFTPEnterprise", "FTPPlugin", inputs=ANY, outputs=ANY)
def file_transfer(stage: Stage, pipeline: Pipeline) -> None:
    reason = "a pipeline does not transfer files. Move the file in a workflow task, and read or write it locally"
    raise GapError("stage", stage.type, reason)


@rule("PxCFF", "CFF", inputs=ANY, outputs=ANY)
def complex_flat_file(stage: Stage, pipeline: Pipeline) -> None:
    reason = "a Complex Flat File's record definitions are not translated. A flat record reads as the format `fixed`"
    raise GapError("stage", stage.type, reason)
