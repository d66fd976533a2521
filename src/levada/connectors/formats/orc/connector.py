"""ORC. It is read as Arrow batches, and written by way of Parquet files in the staging folder."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

from msgspec import field

from levada.connectors.base import DESTINATIONS, SOURCES, Source
from levada.connectors.files.folder import FolderDestination, Stored, WriteOptions
from levada.connectors.files.listing import FileOptions
from levada.connectors.files.table import refuse_rejects
from levada.connectors.formats.parquet import ParquetDestination, ParquetWriteOptions
from levada.connectors.tables import Reading, Table
from levada.errors import LevadaError, install_hint
from levada.pycode import Code, Invoke, invoke
from levada.sql.expressions import Column
from levada.sql.types import DataType


def _require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("pyarrow", "numpy"))):
        raise LevadaError("ORC needs the orc extra", hint=install_hint("orc"))


class OrcReadOptions(FileOptions, kw_only=True):
    merge_schema: Annotated[bool, "Accepted for Sparquet's sake. Files are always merged by column name."] = True


@SOURCES.member("orc")
class OrcSource(Source, kw_only=True):
    """ORC files. Their columns are merged by name, and `name=value` folders become columns, placed last."""

    spark_reader: ClassVar[str] = "read_orc"

    options: Annotated[OrcReadOptions, "Spark's option names, in any letter case."] = field(
        default_factory=OrcReadOptions
    )

    def open(self, reading: Reading) -> Table:
        refuse_rejects(self)
        _require_extra()
        from levada.connectors.formats.orc.table import OrcTable

        return OrcTable(self, self.options, reading)


class OrcWriteOptions(WriteOptions, kw_only=True):
    aliases: ClassVar = {"orc.compress": "compression"}

    compression: Annotated[
        Literal["zstd", "snappy", "zlib", "lz4", "none", "uncompressed"], "How the columns are compressed."
    ] = "zstd"
    merge_schema: Annotated[bool, "Let an append add or leave out columns."] = False


@DESTINATIONS.member("orc")
class OrcDestination(FolderDestination, kw_only=True):
    """ORC files that Spark can read."""

    options: Annotated[OrcWriteOptions, "Spark's option names, in any letter case."] = field(
        default_factory=OrcWriteOptions
    )

    @property
    def _as_parquet(self) -> ParquetDestination:
        options = ParquetWriteOptions(compression="none", merge_schema=self.options.merge_schema)
        return ParquetDestination(path=self.path, options=options)

    @property
    def _codec(self) -> str:
        return self.options.compression.replace("none", "uncompressed")

    @property
    def extension(self) -> str:
        return f".{self._codec}".removeprefix(".uncompressed") + ".orc"

    def check(self, columns: Sequence[Column]) -> None:
        _require_extra()
        for each in columns:
            if _holds_interval(each.type):
                hint = "Cast it to a number or to text first."
                raise LevadaError(f'ORC has no portable type for column "{each.name}", which is {each.type}', hint=hint)

    def spark_call(self, frame: Code, folder: str | Code) -> Invoke:
        options = self.options.as_written() | {"compression": self._codec}
        return invoke("write_files", frame, folder, "orc", list(self.partition_by), options)

    def stored(self, columns: Sequence[Column]) -> Stored:
        return self._as_parquet.stored(columns)

    def copy_options(self) -> str:
        # Dictionaries would only be built to be undone.
        return f"{self._as_parquet.copy_options()}, DICTIONARY_SIZE_LIMIT 0"

    def finish_file(self, path: str) -> None:
        from levada.connectors.formats.orc.values import rewrite_as_orc

        rewrite_as_orc(path, self._codec)

    def conform(self, columns: Sequence[Column], existing: Sequence[str]) -> Sequence[tuple[Column, Column]]:
        import tempfile

        from levada.connectors.files.batch_table import stand_ins
        from levada.connectors.formats.orc.table import OrcTable

        with tempfile.TemporaryDirectory() as folder:
            empty = stand_ins(existing, OrcTable.schema_of, folder)
            return self._as_parquet.conform(columns, list(dict.fromkeys(empty.values())))


def _holds_interval(kind: DataType) -> bool:
    return (kind.is_temporal and not kind.is_datetime) or any(map(_holds_interval, kind.children))
