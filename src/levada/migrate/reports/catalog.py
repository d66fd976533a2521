"""Glue Data Catalog definitions of a job's files and tables, as `CreateTable` takes them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from levada.migrate.conversion import Converted
from levada.migrate.expressions import spark_type
from levada.migrate.files.layout import Layout
from levada.migrate.reports.places import Places
from levada.migrate.translation.ends import End
from levada.migrate.translation.rows import free_name

_HIVE = "org.apache.hadoop.hive"
_TEXT_FORMATS = "org.apache.hadoop.mapred.TextInputFormat", f"{_HIVE}.ql.io.HiveIgnoreKeyTextOutputFormat"
_FORMATS = {
    "parquet": (
        f"{_HIVE}.ql.io.parquet.MapredParquetInputFormat",
        f"{_HIVE}.ql.io.parquet.MapredParquetOutputFormat",
        f"{_HIVE}.ql.io.parquet.serde.ParquetHiveSerDe",
    ),
    "orc": (f"{_HIVE}.ql.io.orc.OrcInputFormat", f"{_HIVE}.ql.io.orc.OrcOutputFormat", f"{_HIVE}.ql.io.orc.OrcSerde"),
    "json": (*_TEXT_FORMATS, "org.openx.data.jsonserde.JsonSerDe"),
}
_LONGEST_NAME, _LONGEST_TEXT = 255, 2048


def table_inputs(converted: Converted, places: Places) -> Iterator[dict[str, Any]]:
    params = {k: v for each in converted.documents.values() for k, v in each.get("params", {}).items()}
    names: list[str] = []
    for end in converted.ends:
        if end.medium in ("generated", "state") or not end.columns:
            continue
        kind = "csv" if end.layout and end.layout.separator else str(end.spec.get("format", ""))
        is_table = end.medium == "database" and kind not in (*_FORMATS, "delta")
        location = places.resolved(end.location) if is_table else _with_defaults(end.spec.get("path", ""), params)
        names.append(free_name(_table_name(end, places), names))
        storage, parameters = _flat_file(end.layout) if end.layout else (_storage(*_FORMATS.get(kind, ())), {})
        columns = [
            {"Name": _line(each.name.lower()) or "_", "Type": spark_type(each.type)}
            | ({"Comment": _line(each.description)} if each.description.strip() else {})
            for each in end.columns
        ]
        parameters |= {"classification": end.system if is_table and end.system else kind}
        parameters |= {"table_type": "DELTA", "spark.sql.sources.provider": "delta"} if kind == "delta" else {}
        table = {
            "Name": names[-1],
            "Description": _line(f"A {end.role} of the job {converted.job.name}, at the stage {end.stage}"),
            "TableType": "EXTERNAL_TABLE",
            "Parameters": parameters,
            "StorageDescriptor": {"Columns": columns, "Location": _line(location, _LONGEST_TEXT), **storage},
        }
        yield {"role": end.role, "stage": end.stage, "TableInput": table}


def _line(text: str, longest: int = _LONGEST_NAME) -> str:
    words = "".join(each if each.isprintable() else " " for each in text).split()
    return " ".join(words).encode()[:longest].decode(errors="ignore")


def _table_name(end: End, places: Places) -> str:
    place = places.resolved(end.location).replace("\\", "/").rstrip("/").rpartition("/")[2]
    stem = place.rpartition(".")[2] if end.medium == "database" else place.partition(".")[0]
    is_query = end.role == "source" and end.sql
    name = re.sub(r"[^a-z0-9]+", "_", (end.stage if is_query or not stem else stem).lower()).strip("_")
    return name[: _LONGEST_NAME - 10] or "table"


def _with_defaults(path: str | list[str], params: dict[str, Any]) -> str:
    first = next(iter(path), "") if isinstance(path, list) else path
    return re.sub(r"\{(\w+)\}", lambda found: str(params.get(found[1], {}).get("default", found[0])), first)


def _storage(reader: str = "", writer: str = "", serde: str = "", **parameters: str) -> dict[str, Any]:
    info = {"SerializationLibrary": serde, "Parameters": parameters}
    return {"InputFormat": reader, "OutputFormat": writer, "SerdeInfo": info} if serde else {}


def _flat_file(layout: Layout) -> tuple[dict[str, Any], dict[str, str]]:
    """Only a layout that Hive can read gets a SerDe."""
    parameters = {"skip.header.line.count": "1"} if layout.has_header else {}
    separator, quote = layout.separator, max((each.quote for each in layout.slots), default="")
    if len(layout.slots) == 1 and not layout.has_bytes:
        separator = "\x01"
    if len(separator) == 1 and quote:
        serde, settings = "OpenCSVSerde", {"separatorChar": separator, "quoteChar": quote}
    elif len(separator) == 1:
        serde, settings = "lazy.LazySimpleSerDe", {"field.delim": separator}
    elif all(each.width and not (each.delimiter or each.skip or each.position) for each in layout.slots):
        serde, settings = "RegexSerDe", {"input.regex": "".join(f"(.{{{each.width}}})" for each in layout.slots)}
    else:
        return {}, parameters
    is_readable = not (layout.has_bytes or layout.ebcdic or layout.ending == "")
    return _storage(*_TEXT_FORMATS, f"{_HIVE}.serde2.{serde}", **settings) if is_readable else {}, parameters
