"""The table configuration file: how a source or target is to be read or written, where the job should not decide."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Struct

from levada.document.files import read_tree
from levada.document.params import Bindings
from levada.document.reader import Reader
from levada.errors import LevadaError, located
from levada.spec import Spec, Text
from levada.sql.syntax.parse import parse_type


class TableRule(Struct, kw_only=True, frozen=True):
    write_mode: str = ""
    keys: tuple[str, ...] = ()
    cursor: str = ""
    partition_by: tuple[str, ...] = ()
    format: str = ""
    path: str = ""
    schema: tuple[tuple[str, str], ...] = ()
    skip_sql: bool = False


class TableConfiguration(Struct, kw_only=True):
    root: str | None = None
    default: TableRule = TableRule()
    rules: dict[str, TableRule] = {}
    """By name or pattern, in lower case."""

    def find(self, names: Sequence[str], table: str = "") -> tuple[str, TableRule] | None:
        """An exact name, then the same table with or without its schema, then the first pattern that fits."""
        names, table = [each.lower() for each in names], table.lower()
        exact = [each for each in names if each in self.rules]
        schema, _, bare = table.rpartition(".")
        if not exact and table:
            alike = [each for each in self.rules if each.rpartition(".")[2] == bare]
            exact = [each for each in alike if each == bare or table.endswith(f".{each}")]
            exact = exact or alike * (len(alike) == 1 and (not schema or "#" in schema))
        fitting = (key for key in self.rules if any(fnmatch.fnmatchcase(each, key) for each in (*names, bare) if each))
        key = next(iter(exact), None) or next(fitting, None)
        return (key, self.rules[key]) if key else None


class _Table(Spec, kw_only=True):
    write_mode: Annotated[Literal["full", "incremental", "upsert"] | None, "Replace, add, or add and update."] = None
    keys: Annotated[list[Text], "The columns that identify a row."] = []
    cursor: Annotated[Text | None, "For a source: read only the rows past this column's last value."] = None
    partition_by: Annotated[list[Text], "For Parquet and Delta."] = []
    format: Annotated[Literal["parquet", "delta"] | None, "Read and write it under `root` instead."] = None
    path: Annotated[Text | None, "Its place under `root`. By default, its name in lower case."] = None
    schema: Annotated[dict[Text, Text], "Spark types for columns that a query uses and no link declares."] = {}
    skip_sql: Annotated[bool, "With `format`: leave out the SQL that runs before and after the stage."] = False

    def validate(self) -> None:
        if (self.path or self.skip_sql) and not self.format:
            raise self.refuse('"path" and "skip_sql" need a "format"')
        if self.path and re.search(r"^[/\\]|^\w+:|(^|[/\\])\.\.([/\\]|$)", self.path):
            raise LevadaError('"path" is a place under the root', self.path.location)
        for each in self.schema.values():
            with located(each.location):
                parse_type(each)

    def rule(self) -> TableRule:
        return TableRule(
            write_mode=self.write_mode or "",
            keys=tuple(map(str, self.keys)),
            cursor=str(self.cursor or ""),
            partition_by=tuple(map(str, self.partition_by)),
            format=self.format or "",
            path=str(self.path or ""),
            schema=tuple((str(name), str(kind)) for name, kind in self.schema.items()),
            skip_sql=self.skip_sql,
        )


class _File(Spec, kw_only=True):
    root: Annotated[Text | None, "The default of each job's `root` param."] = None
    default: Annotated[_Table | None, "For every target, where its own entry is silent."] = None
    tables: Annotated[dict[Text, _Table], "By the name of a table, file or stage, or by a pattern."] = {}

    def validate(self) -> None:
        if isinstance(self.default, _Table) and (self.default.path or self.default.cursor):
            raise self.default.refuse('"path" and "cursor" belong to one table, not to the default')


def read_tables(path: str) -> TableConfiguration:
    reader = Reader(Bindings({}))
    file: _File = reader.read(read_tree(path), _File)
    if reader.problems:
        raise LevadaError.of(reader.problems)
    return TableConfiguration(
        root=file.root and str(file.root),
        default=file.default.rule() if file.default else TableRule(),
        rules={str(name).lower().replace('"', ""): each.rule() for name, each in file.tables.items()},
    )
