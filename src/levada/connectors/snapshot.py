"""A result kept in a scratch file, so that it outlives its run and the files that it came from."""

from __future__ import annotations

from collections.abc import Sequence

from levada.connectors.base import Table
from levada.connectors.parquet import reader, without_voids
from levada.pycode import Invoke, invoke
from levada.sql.duckdb_text import Printer, column_name, quote_text
from levada.sql.expressions import Column
from levada.sql.types import Field


class SnapshotTable(Table):
    label = "a stored view"

    def __init__(self, path: str, columns: Sequence[Column], owner: object) -> None:
        self.files = [path]
        self.fields = [Field(each.name, without_voids(each.type)) for each in columns]
        self._columns = columns
        self._owner = owner
        """Removes the file once nothing refers to it."""

    def copy_statement(self, query: str) -> str:
        pairs = enumerate(zip(self._columns, self.fields, strict=True))
        stored = ", ".join(f"CAST({column_name(each)} AS {field.type.storage}) AS c{at}" for at, (each, field) in pairs)
        return f"COPY (SELECT {stored or 0} FROM ({query})) TO {quote_text(self.files[0])} (FORMAT parquet)"

    def query(self, wanted: dict[int, Column], printer: Printer) -> str:
        outputs = [f"c{at} AS {column_name(each)}" for at, each in wanted.items()]
        return f"SELECT {', '.join(outputs) or 'NULL AS no_columns'} FROM {reader(self.files)}"

    def spark_call(self) -> Invoke:
        stored = ", ".join(f"c{at} {each.type.ddl}" for at, each in enumerate(self.fields))
        reader = invoke("spark.read.schema", stored)
        reader.then = invoke(".parquet", f"file:{self.files[0]}")
        reader.then.then = invoke(".toDF", *(each.name for each in self.fields))
        return reader

    def quick_count(self) -> str | None:
        return f"SELECT count(*) FROM {reader(self.files)}"
