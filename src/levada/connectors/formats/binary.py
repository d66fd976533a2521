"""Whole files as rows, as Spark's binaryFile gives them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Annotated, ClassVar

from msgspec import field

from levada.connectors.base import SOURCES, Source
from levada.connectors.files.batching import are_crumbs, gathered
from levada.connectors.files.listing import FileOptions, by_file, file_list, shown, url_of
from levada.connectors.files.table import FileTable, refuse_rejects
from levada.connectors.schemas.stored_types import as_declared
from levada.connectors.tables import Reading, Table
from levada.connectors.text import records
from levada.errors import LevadaError, Location
from levada.sql import types
from levada.sql.expressions import Column

MOST_BYTES = 2**31 - 1
_COLUMNS = {"path": types.STRING, "modificationTime": types.TIMESTAMP, "length": types.BIGINT, "content": types.BINARY}


@SOURCES.member("binary")
class BinarySource(Source, kw_only=True):
    """A row per file: `path`, `modificationTime`, `length` and `content`."""

    spark_reader: ClassVar[str] = "read_binary"

    options: Annotated[FileOptions, "Spark's option names, in any letter case."] = field(default_factory=FileOptions)

    def open(self, reading: Reading) -> Table:
        refuse_rejects(self)
        return BinaryTable(self, reading)


class BinaryTable(FileTable):
    def __init__(self, source: BinarySource, reading: Reading) -> None:
        super().__init__(source, source.options, reading)
        self.by_record = False
        self._status = {}
        for file in self.files:
            with records.reported(file):
                self._status[file] = os.stat(file)
        if empty := [file for file, status in self._status.items() if not status.st_size]:
            self.notes = [*self.notes, f"{len(empty):,} empty file(s) give no row, as in Spark: {shown(empty[0])}."]
        self.finish(
            [as_declared(Column(kind, name), self.declared.get(name.lower())) for name, kind in _COLUMNS.items()]
        )

    def read(self, files: Sequence[str], wanted: Sequence[Column]) -> tuple[list[str], str]:
        statuses = [self._status[each] for each in files]
        sizes = [each.st_size for each in statuses]
        if not any(each.name == "content" for each in wanted):
            rows = f"(SELECT file_index, {by_file(sizes, 'BIGINT')} AS size FROM range({len(files)}) AS _(file_index))"
        elif large := [file for file, size in zip(files, sizes, strict=True) if size > MOST_BYTES]:
            raise LevadaError("a file's content may have 2 GiB at most", Location(shown(large[0])))
        else:
            rows = f"read_blob({file_list(files)})"
            rows = gathered(rows, ["file_index"]) if are_crumbs(len(files), sizes) else rows

        def value(name: str) -> str:
            if name == "path":
                return by_file([url if (url := url_of(each)) != each else f"file:{each}" for each in files])
            if name == "modificationTime":
                millis = by_file([each.st_mtime_ns // 10**6 for each in statuses], "BIGINT")
                return f"CAST(epoch_ms({millis}) AS {types.TIMESTAMP.storage})"
            return "CAST(size AS BIGINT)" if name == "length" else name

        return [value(each.name) for each in wanted], f"{rows} WHERE size > 0"
