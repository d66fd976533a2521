"""Puts a source's rows where its stand-in reads them."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence

from levada.migrate.expressions import spark_type
from levada.migrate.files.layout import Slot
from levada.migrate.files.samples import file_bytes
from levada.migrate.model import Type
from levada.migrate.verify.generating import Rows
from levada.migrate.verify.sandbox import Place, Sandbox
from levada.portable.formats.compression import compression_of, open_compressed
from levada.sql.database import scratch
from levada.sql.printing.duckdb_text import quote_text
from levada.sql.syntax.parse import parse_type
from levada.sql.types import quote_identifier


def emptied(place: Place, sandbox: Sandbox) -> str:
    """The source's path, with nothing at it yet."""
    path = f"{sandbox.given}/{place.path}"
    shutil.rmtree(os.path.dirname(path), ignore_errors=True)
    os.makedirs(os.path.dirname(path))
    return path


def as_parquet_path(place: Place, path: str, sandbox: Sandbox) -> str:
    """A data set that the job also writes has to be the folder, or the one file, that the job expects."""
    target = next((each for each in sandbox.targets.values() if each.path == place.path), None)
    if target is None or target.original.options.single_file:
        return path
    os.makedirs(path)
    return f"{path}/part-00000.parquet"


def write_rows(place: Place, slots: Sequence[Slot], rows: Rows, sandbox: Sandbox, has_unfit: bool = False) -> None:
    path = emptied(place, sandbox)
    if place.original.tag != "txt":
        _write_parquet(as_parquet_path(place, path, sandbox), place, slots, rows)
        return
    layout = place.layout
    data = file_bytes(layout, rows) if layout else "".join(f"{row[0]}\n" for row in rows).encode()
    if layout and has_unfit:
        short = layout.but(slots=(Slot(name="", type=Type("text")),), has_header=False, length=0)
        data += file_bytes(short, [["?"]])
    with open_compressed(path, "wb", compression_of(path)) as file:
        file.write(data)


def _write_parquet(path: str, place: Place, slots: Sequence[Slot], rows: Rows) -> None:
    declared = {each.name.lower(): each.type for each in place.original.declared()}
    columns = []
    for at, slot in enumerate(slots):
        kind = declared.get(slot.name.lower()) or parse_type(spark_type(slot.type))
        listed = ", ".join("NULL" if row[at] is None or kind.is_nested else _text(row[at]) for row in rows)
        columns.append(
            f"CAST(unnest(CAST([{listed}] AS VARCHAR[])) AS {kind.storage}) AS {quote_identifier(slot.name)}"
        )
    with scratch() as connection:
        connection.execute(f"COPY (SELECT {', '.join(columns)}) TO {quote_text(path)} (FORMAT parquet)")


def _text(value: object) -> str:
    return quote_text("".join(f"\\x{each:02x}" for each in value) if isinstance(value, bytes) else str(value))
