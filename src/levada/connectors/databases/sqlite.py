"""SQLite through ADBC, which binds and reads whole Arrow batches."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any, ClassVar
from urllib.parse import quote

import adbc_driver_manager
import adbc_driver_sqlite
import pyarrow as pa

from levada.connectors.databases import adbc, encoding, sqlite_values
from levada.connectors.databases.columns import OPEN_DECIMALS, SourceColumn, decimal_candidates, exactly
from levada.connectors.databases.driver import DriverSession
from levada.connectors.databases.reader import Batches, DatabaseReader, StoredTypeError
from levada.sql import types
from levada.sql.types import DataType

_SAMPLE_ROWS = 10_000
_BATCH_ROWS, _BATCH_CELLS = 8192, 2**19
_READ_AS: dict[str, tuple[DataType, str, Any]] = {
    "null": (types.NULL, "''", pa.string()),
    "integer": (types.BIGINT, "0", pa.int64()),
    "real": (types.DOUBLE, "0.5", pa.float64()),
    "text": (types.STRING, "''", pa.string()),
    "blob": (types.BINARY, "x''", pa.binary()),
}
"""For each storage class: its type, a value of it, and the driver's type."""
_IS_LONG = "typeof({}) = 'integer' AND {} NOT BETWEEN -9007199254740992 AND 9007199254740992"


class _Session(DriverSession):
    errors: ClassVar[tuple[type[Exception], ...]] = (adbc_driver_manager.Error, pa.ArrowException, OSError)
    marker = "?"
    access = "ro"

    def connect(self) -> Any:
        path = os.path.abspath(os.path.expanduser(self.address.database))
        self._path, self._is_new = path, not os.path.exists(path)
        if os.path.isdir(path):
            raise self.failure(f"{self.address.database} is a folder, not a SQLite file")
        if self.access == "ro":
            sqlite_values.require_file(os.path.expanduser(self.address.database))
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        self._database = adbc_driver_sqlite.connect(f"file:{quote(path)}?mode={self.access}")
        connection = adbc_driver_manager.AdbcConnection(self._database)
        adbc.rows(connection, "PRAGMA busy_timeout = 30000")
        return connection

    def explained(self, error: Any) -> tuple[object, str]:
        message = re.sub(
            r"(?is)^([A-Z_]+: )?(\[SQLite\] )?(failed to \w+ query: )?|\s*query( was)?: .*", "", str(error)
        )
        is_row = re.match("INTEGRITY", str(error)) or re.search("datatype mismatch|cannot store|too big", message)
        return message, encoding.BAD_VALUE * bool(is_row)

    def run(self, sql: str, rows: Sequence[tuple[Any, ...]] | None) -> int:
        columns = [pa.array(each) for each in zip(*rows or (), strict=True)]
        with self.translated():
            return adbc.update(
                self.connection, sql, pa.record_batch(columns, ["?"] * len(columns)) if columns else None
            )

    def run_for_each(self, sql: str, batch: Any) -> int:
        if not batch.num_columns:
            return sum(self.run(sql, None) for _ in range(batch.num_rows))
        with self.translated():
            return adbc.update(self.connection, sql, batch)

    def fetch(self, sql: str) -> list[Sequence[Any]]:
        with self.translated():
            return list(adbc.rows(self.connection, sql))

    def commit(self) -> None:
        pass

    def close(self) -> None:
        super().close()
        with suppress(Exception):
            self._database.close()
            if self._is_new:
                sqlite_values.remove_if_empty(self._path)


class Writer(_Session):
    access = "rwc"
    _is_open = False

    def execute(self, sql: str, values: Any = None) -> int:
        self._begin()
        return super().execute(sql, values)

    def run_for_each(self, sql: str, batch: Any) -> int:
        self._begin()
        return super().run_for_each(sql, batch)

    def _begin(self) -> None:
        if not self._is_open:
            self.run("BEGIN IMMEDIATE", None)
            self._is_open = True

    def storable(self, batch: Any, types: Sequence[str]) -> Any:
        return sqlite_values.for_sqlite(batch, types)

    def commit(self) -> None:
        if self._is_open:
            self.run("COMMIT", None)
            self._is_open = False


class Reader(DatabaseReader):
    """A column's declared type is only a first guess at what it stores, which the driver checks as it reads."""

    has_loose_types = True

    def _session(self) -> _Session:
        session = _Session(self.address)
        for statement in self.opening:
            session.execute(statement)
        return session

    def _source(self, count: int) -> tuple[str, str]:
        """What goes before the SELECT, and after its FROM."""
        names = ", ".join(f"c{at}" for at in range(count))
        return (
            ("", self.relation.table)
            if self.relation.table
            else (f"WITH levada_q({names}) AS ({self.relation.query}\n) ", "levada_q")
        )

    def describe(self, exact: bool) -> list[SourceColumn]:
        with closing(self._session()) as session:
            source = self.relation.table or f"({self.relation.query}\n)"
            session.execute(f"CREATE TEMPORARY VIEW levada_source AS SELECT * FROM {source}")
            declared = session.fetch("SELECT name, type FROM pragma_table_info('levada_source')")
            if self.relation.table:
                # A view reports a column that has no type as a BLOB.
                own = session.columns_of(self.dialect.name_parts(self.relation.table)) or {}
                declared = [(name, own.get(name, kind)) for name, kind in declared]
            else:
                declared = [(name, "" if kind == "BLOB" else kind) for name, kind in declared]
            columns = [SourceColumn(name, [], stored=_usual_storage(kind)) for name, kind in declared]
            self._survey(session, columns, [at for at, each in enumerate(columns) if exact or not each.stored], exact)
        for column, (_, kind) in zip(columns, declared, strict=True):
            column.stored = "blob" if (column.stored, kind.lower()) == ("null", "blob") else column.stored
            column.candidates = [*_meant(kind, column.stored), _READ_AS[column.stored][0]]
            column.is_comparable = column.stored == sqlite_values.affinity(kind) and len(column.candidates) == 1
            column.is_text = column.stored == "text"
            if column.stored == "real" and sqlite_values.affinity(kind) != "real":
                # Text stops the driver, where it would round such a number.
                column.select = f"CASE WHEN {_IS_LONG} THEN '' ELSE {{}} END"
        return columns

    def _survey(self, session: _Session, columns: Sequence[SourceColumn], among: Sequence[int], exact: bool) -> None:
        if not among:
            return
        start, source = self._source(len(columns))
        kinds = f"group_concat(DISTINCT CASE WHEN {_IS_LONG} THEN 'long' ELSE typeof({{}}) END)"
        listed = ", ".join(kinds.replace("{}", self.reference(columns, at)) for at in among)
        found = session.fetch(
            f"{start}SELECT {listed} FROM (SELECT * FROM {source} LIMIT {-1 if exact else _SAMPLE_ROWS})"
        )
        for at, text in zip(among, found[0], strict=True):
            seen = set((text or "").replace("null", "").split(",")) - {""}
            if "blob" in seen and not seen <= {"blob", "text"}:
                raise self.failure(f'column "{columns[at].name}" holds both numbers and bytes; cast it in a query')
            seen |= {"text"} if {"long", "real"} <= seen else {"integer"} if "long" in seen else set()
            widest = (each for each in ("blob", "text", "real", "integer") if each in seen)
            columns[at].stored = next(widest, columns[at].stored or "null")

    def read(self, columns: Sequence[SourceColumn], wanted: Sequence[int], condition: str) -> Batches:
        start, source = self._source(len(columns))
        # The driver takes its types from the first rows, so the first one is made up.
        _, examples, expected = zip(*(_READ_AS[columns[at].stored] for at in wanted), strict=True)
        rows = f"SELECT {self.select_list(columns, wanted)} FROM {source} WHERE {condition or 1}"
        sql = f"{start}SELECT {', '.join(examples)} UNION ALL {rows}"
        options = {"adbc.sqlite.query.batch_rows": str(min(_BATCH_ROWS, _BATCH_CELLS // len(wanted)))}
        with closing(self._session()) as session, session.translated():
            try:
                with adbc.query(session.connection, sql, options) as reader:
                    if reader.schema.types != list(expected):
                        raise StoredTypeError("a column holds values of several kinds")
                    for number, batch in enumerate(reader):
                        yield batch.slice(0 if number else 1).columns
            except session.errors as error:
                if "Type mismatch" in str(error):
                    raise StoredTypeError("a column holds values of several kinds") from None
                raise

    def convert(self, values: Any, column: SourceColumn, kind: DataType) -> Any:
        if values.type == pa.string():
            values.validate(full=True)
        return exactly(values, kind)


def _usual_storage(declared: str) -> str:
    """Empty where it takes a look at the values."""
    if (affinity := sqlite_values.affinity(declared)) in ("integer", "real", "text"):
        return affinity
    rules = (("^bool", "integer"), ("^date|^time", "text"), (r"^(dec|num)\w*\s*\(\s*(\d|1[0-5])\s*,", "real"))
    return next((stored for pattern, stored in rules if re.search(pattern, declared, re.IGNORECASE)), "")


def _meant(declared: str, stored: str) -> Sequence[DataType]:
    """The types that a column's declaration suggests for values that are stored like this."""
    name, digits = re.match(r"[\w ]*", declared.lower())[0].strip(), list(map(int, re.findall(r"\d+", declared)))  # type: ignore[index]
    if name in ("decimal", "numeric", "decimal_text") and stored != "blob":
        is_number = stored != "text" or name == "decimal_text"
        stated = decimal_candidates(*[*digits, 0][:2])[:1] if digits else OPEN_DECIMALS * (name == "decimal_text")
        return stated if is_number else ()
    if name in ("bool", "boolean") and stored in ("integer", "null"):
        return [types.BOOLEAN]
    times: dict[str, list[DataType]] = {
        "date": [types.DATE],
        **{each: [types.TIMESTAMP_NTZ, types.TIMESTAMP] for each in ("datetime", "timestamp")},
        **{each: [types.TIMESTAMP, types.TIMESTAMP_NTZ] for each in ("timestamptz", "timestamp with time zone")},
    }
    return times.get(name, []) if stored == "text" else []
