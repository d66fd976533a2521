"""Data Set, File Set and Lookup File Set, as Parquet."""

from __future__ import annotations

from typing import TYPE_CHECKING

from levada.migrate.assumptions import files as assumed
from levada.migrate.files.paths import path_of
from levada.migrate.files.typed import read_typed, write_typed
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage
from levada.migrate.settings import Settings
from levada.migrate.stages.base import ANY, OPTIONAL, keeps_sort, rule, uses_order

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_PATHS = ("dataset", "fileset", "table", "lookupfileset", "save", "file")
_POLICIES = ("datasetmode", "append-overwrite", "updatepolicy", "update_policy", "filesetmode")
_OF_THE_STORE = """diskpool maxfilesize prefix suffix singlefileperpartition writeschema-omitschema
writeschema omitschema nocleanup keeppartitions reportprogress usefilesetschema useschema usesschema schema
schemafile selection rejects format"""


def _location(pin: Settings, stage: Stage) -> str:
    pin.ignore(*_OF_THE_STORE.split())
    stage.settings.ignore("nls_map_name")
    return pin.get(*_PATHS) or stage.settings.get(*_PATHS)


def _mode(pin: Settings) -> str:
    """A Data Set's policy is a piece of the engine's script, such as `>| [ds`."""
    policies = [each.name for each in pin.entries if "overwrite" in each.name.split("-")]
    policy = pin.get(*_POLICIES, *policies, default="overwrite").strip().lower()
    if policy.startswith(">>") or "append" in policy:
        return "append"
    if policy.startswith(">|") or any(each in policy for each in ("overwrite", "replace", "discard")):
        return "overwrite"
    if policy.startswith((">", "create")):
        return "error"
    raise GapError("setting", "data set update policy", f'the update policy "{policy}" has no rule')


def _read(link: Link, pipeline: Pipeline) -> None:
    pin = link.output_pin
    location = _location(pin, link.source)
    if pin.get("missingcolmode").lower() not in ("", "fail", "ignore"):
        reason = "columns that the data set lacks get defaults, and its columns are not known until it is read"
        raise GapError("setting", "PxDataSet missingcolmode", reason)
    spec = {"format": "parquet", "path": path_of(location, pipeline)}
    pipeline.send(link, read_typed(link, "data set", location, spec, pipeline))


def _write(link: Link, pipeline: Pipeline) -> None:
    location = _location(link.input_pin, link.target)
    spec = {"format": "parquet", "path": path_of(location, pipeline), "mode": _mode(link.input_pin)}
    write_typed(link, pipeline.rows(link), "data set", location, spec, pipeline)


@rule("PxDataSet", "PxFileSet", order=keeps_sort, inputs=OPTIONAL, outputs=range(3))
def data_set(stage: Stage, pipeline: Pipeline) -> None:
    pipeline.assume(assumed.AS_PARQUET)
    if stage.inputs and stage.type.lower() == "pxfileset":
        pipeline.assume(assumed.FILE_SET_KEEPS_ALL)
    for link in stage.inputs:
        _write(link, pipeline)
    for link in stage.outputs:
        if link.kind != "reject" and not stage.inputs:
            _read(link, pipeline)
        elif link.kind == "reject":
            link.output_pin.ignore_all()
            spec = {"format": "rows", "options": {"values": []}}
            pipeline.send(link, read_typed(link, "generated", "", spec, pipeline))


@rule("PxLookupFileSet", order=uses_order, inputs=ANY, outputs=ANY)
def lookup_file_set(stage: Stage, pipeline: Pipeline) -> None:
    """Every row is kept, in order, so that a Lookup finds the same first match."""
    pipeline.assume(assumed.AS_PARQUET)
    for link in stage.inputs:
        if any(each.children.get("ci-cs").lower() == "ci" for each in link.input_pin.all("key")):
            raise GapError("setting", "PxLookupFileSet caseless key", "a Lookup cannot tell that the key ignores case")
        link.input_pin.ignore("key", "allow_dups", "range", "createonly")
        _write(link, pipeline)
    for link in stage.outputs if not stage.inputs else ():
        _read(link, pipeline)
