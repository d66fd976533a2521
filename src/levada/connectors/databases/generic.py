"""Any database that SQLAlchemy has a dialect for. Rows pass through Python, as its drivers demand."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy
from sqlalchemy import exc

from levada.connectors.databases import encoding, sqlite_values
from levada.connectors.databases.columns import SourceColumn, decimal_candidates, exactly
from levada.connectors.databases.driver import DriverSession
from levada.connectors.databases.reader import Batches, DatabaseReader, in_batches
from levada.errors import LevadaError, UnsupportedError, pip_hint
from levada.portable.databases.address import DatabaseAddress
from levada.sql import types
from levada.sql.types import DataType, DecimalType

_DRIVERS = {
    "postgresql": ("postgresql+psycopg", "psycopg[binary]"),
    "mysql": ("mysql+pymysql", "pymysql"),
    "mariadb": ("mariadb+pymysql", "pymysql"),
    "sqlite": ("sqlite", ""),
    "oracle": ("oracle+oracledb", "oracledb"),
    "sqlserver": ("mssql+pymssql", "pymssql"),
    "db2": ("db2+ibm_db", "ibm-db-sa"),
    "snowflake": ("snowflake", "snowflake-sqlalchemy"),
    "bigquery": ("bigquery", "sqlalchemy-bigquery"),
    "redshift": ("redshift+redshift_connector", "sqlalchemy-redshift redshift-connector"),
}
"""The one that is used where the URL names none, and its packages."""
_MARKERS = {"qmark": "?", "numeric": ":{}", "named": ":p{}", "numeric_dollar": "${}"}
_ROWS_PER_CALL = 10_000
_MYSQL_TIMESTAMP = 7
"""The type's code in MySQL's protocol."""
_FAMILIES: dict[DataType, Any] = {
    types.BOOLEAN: pa.types.is_boolean,
    types.BIGINT: pa.types.is_integer,
    types.DOUBLE: lambda kind: pa.types.is_floating(kind) or pa.types.is_integer(kind),
    types.DATE: pa.types.is_date,
    types.TIMESTAMP_NTZ: lambda kind: pa.types.is_timestamp(kind) and not kind.tz,
    types.TIMESTAMP: lambda kind: pa.types.is_timestamp(kind) and kind.tz,
    types.BINARY: pa.types.is_binary,
}
# Oracle's and SQL Server's codes for a value that does not fit, and for a trigger's refusal.
_CODES_ABOUT_ROWS = r"ORA-(12899|01438|01722|018\d\d|01400|01407|20\d\d\d)\b|^\((220|241|242|245|2628|8114|8115|8152),"


def sqlalchemy_url(address: DatabaseAddress) -> Any:
    scheme = "" if address.is_jdbc else address.url.partition("://")[0]
    if address.is_jdbc and (address.vendor not in _DRIVERS or not (address.host or address.database)):
        raise UnsupportedError('only a JDBC driver understands this "url"')
    driver = scheme if "+" in scheme or address.vendor not in _DRIVERS else _DRIVERS[address.vendor][0]
    host, database, query = (
        address.host.strip("[]"),
        address.database,
        {} if address.is_jdbc else dict(address.settings),
    )
    port = int(address.port) if address.port and "\\" not in host else None
    if address.is_jdbc:
        for key in address.security_settings():
            if address.settings[key].lower() != "false" and key.lower() != "trustservercertificate":
                raise UnsupportedError(f'only a JDBC driver understands the url\'s setting "{key}"')
    if address.vendor == "oracle" and address.is_jdbc:
        # The driver reads the same descriptors and aliases, but not the old HOST:PORT:SID.
        old = re.fullmatch(r"([\w.-]+):(\d+):(\w+)", database)
        host, port, database = (old[1], int(old[2]), old[3]) if old else ("", None, "")
        query = {} if old else {"dsn": address.database.removeprefix("//")}
    elif address.vendor == "oracle" and not address.url:
        database, query = "", {"service_name": database}
    elif address.vendor == "snowflake" and address.is_jdbc:
        host = host.removesuffix(".snowflakecomputing.com")
        query = {key: each for key, each in address.settings.items() if key in ("warehouse", "role", "authenticator")}
        database = "/".join(filter(None, (database, address.settings.get("schema"))))
    elif address.vendor == "sqlite":
        # A file has no accounts, so a document that was written for a server can be tried on one as it is.
        return sqlalchemy.URL.create(driver, database=os.path.expanduser(database), query=query)
    account = (address.user or None, address.password or None)
    return sqlalchemy.URL.create(driver, *account, host or None, port, database or None, query)


class Writer(DriverSession):
    errors: ClassVar[tuple[type[Exception], ...]] = (exc.SQLAlchemyError,)

    def connect(self) -> Any:
        url, self._is_sqlite = sqlalchemy_url(self.address), self.dialect.name == "sqlite"
        self._is_new = self._is_sqlite and not os.path.exists(url.database)
        # Left to itself, Python's sqlite3 begins a transaction only at the first INSERT.
        settings = {"check_same_thread": False, "isolation_level": None, "timeout": 30} if self._is_sqlite else {}
        if url.drivername == "mssql+pymssql":
            # Or times are sent to the millisecond.
            settings = {"use_datetime2": True}
        try:
            engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=settings)
        except (ImportError, exc.NoSuchModuleError) as error:
            usual, packages = _DRIVERS.get(self.address.vendor, ("", ""))
            hint = pip_hint(packages) if usual == url.drivername else ""
            raise LevadaError(f"the driver for {url.drivername} is not installed: {error}", hint=hint) from None
        if self._is_sqlite:
            sqlalchemy.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        if engine.dialect.driver == "oracledb":
            _keep_oracle_exact(engine)
        self.marker = _MARKERS.get(engine.dialect.paramstyle, "%s")
        return engine.connect()

    def explained(self, error: Any) -> tuple[object, str]:
        cause = getattr(error, "orig", None) or error
        is_row = isinstance(error, exc.IntegrityError | exc.DataError) or re.search(_CODES_ABOUT_ROWS, str(cause))
        return cause, encoding.BAD_VALUE if is_row else str(getattr(cause, "sqlstate", None) or "")

    def storable(self, batch: Any, types: Sequence[str]) -> Any:
        if self._is_sqlite:
            return sqlite_values.for_sqlite(batch, types)
        if self.dialect.name in ("oracle", "db2"):
            # Their drivers drop the offset, and the session is in UTC.
            batch = encoding.mapped(batch, encoding.without_zone)
        if self.dialect.truth == ("0", "1"):
            batch = encoding.mapped(batch, lambda each: each.cast(pa.int8()) if each.type == pa.bool_() else each)
        return batch

    def result(self, sql: str, stream: bool = False) -> Any:
        return self.connection.exec_driver_sql(sql, execution_options={"no_parameters": True, "stream_results": stream})

    def run(self, sql: str, rows: Sequence[tuple[Any, ...]] | None) -> int:
        with self.translated():
            if rows is None:
                return int(self.result(sql).rowcount)
            is_named = self.marker == _MARKERS["named"]
            given = [{f"p{at}": each for at, each in enumerate(row, 1)} for row in rows] if is_named else list(rows)
            return int(self.connection.exec_driver_sql(sql, given).rowcount)

    def insert(self, table: str, names: Sequence[str], batches: Iterable[Any]) -> None:
        super().insert(table, names, encoding.sliced(batches, _ROWS_PER_CALL))

    def fetch(self, sql: str) -> list[Sequence[Any]]:
        with self.translated():
            return list(self.result(sql))

    def result_names(self, sql: str) -> list[str]:
        with self.translated(), self.result(sql) as result:
            # SQLAlchemy's own keys are in lower case where the catalog's are in upper.
            return [each[0] for each in result.cursor.description]

    def close(self) -> None:
        super().close()
        if self._is_new:
            with suppress(OSError):
                sqlite_values.remove_if_empty(os.path.expanduser(self.address.database))


def _keep_oracle_exact(engine: Any) -> None:
    """By default its driver reads a NUMBER as a float, and binds a time as a DATE, which has whole seconds."""
    driver = engine.dialect.loaded_dbapi
    driver.defaults.fetch_decimals, driver.defaults.fetch_lobs = True, False

    def variable(cursor: Any, value: Any, size: int) -> Any:
        return cursor.var(driver.DB_TYPE_TIMESTAMP, arraysize=size) if isinstance(value, datetime) else None

    def on_connect(connection: Any, _: Any) -> None:
        connection.inputtypehandler = variable

    sqlalchemy.event.listen(engine, "connect", on_connect)


class Reader(DatabaseReader):
    """Drivers describe types each in their own way, so the values decide."""

    has_loose_types = True

    def _session(self) -> Writer:
        if self.dialect.name == "sqlite":
            sqlite_values.require_file(os.path.expanduser(self.address.database))
        session = Writer(self.address)
        for statement in self.opening:
            session.execute(statement)
        return session

    def describe(self, exact: bool) -> list[SourceColumn]:
        with closing(self._session()) as session, session.translated():
            result = session.result(self.relation.query or f"SELECT * FROM {self.relation.table}", stream=True)
            if not result.returns_rows:
                raise self.failure("the query gives no rows")
            described = result.cursor.description
            self._sample = list(zip(*result.fetchmany(_ROWS_PER_CALL), strict=True))
            # Closed in good order, some drivers would first read to the end.
            session.connection.invalidate()
        return [self._column(each[0], each[1], each[4], each[5]) for each in described]

    def _column(self, name: str, kind: Any, precision: Any, scale: Any) -> SourceColumn:
        if self.dialect.name in ("mysql", "mariadb") and kind == _MYSQL_TIMESTAMP:
            # An instant, which arrives without a zone in the session's UTC.
            return SourceColumn(name, [types.TIMESTAMP], is_comparable=True, stored="utc")
        if getattr(kind, "name", "") != "DB_TYPE_TIMESTAMP_TZ":
            return SourceColumn(name, _candidates(precision, scale), is_comparable=self.dialect.name != "sqlite")
        if self.relation.query:
            raise self.failure(f'the driver would drop the zone of column "{name}"; select SYS_EXTRACT_UTC of it')
        return SourceColumn(name, [types.TIMESTAMP], "SYS_EXTRACT_UTC({})", stored="utc")

    def sample(self, columns: Sequence[SourceColumn], wanted: Sequence[int]) -> Batches:
        if self._sample:
            yield [_as_arrow(self._sample[at]) for at in wanted]

    def read(self, columns: Sequence[SourceColumn], wanted: Sequence[int], condition: str) -> Batches:
        sql, positions = self.as_written(columns, wanted, condition)
        with closing(self._session()) as session, session.translated():
            yield from in_batches(session.result(sql, stream=True).fetchmany, positions, _as_arrow)

    def convert(self, values: Any, column: SourceColumn, kind: DataType) -> Any:
        found = values.type
        if values.null_count == len(values) or kind == types.NULL or column.stored == "utc":
            return exactly(values, kind)
        is_exact = pa.types.is_decimal(found) or pa.types.is_integer(found)
        if not (is_exact if isinstance(kind, DecimalType) else kind == types.STRING or _FAMILIES[kind](found)):
            raise ValueError(f"it holds {found} values")
        return exactly(values, kind)


def _candidates(precision: Any, scale: Any) -> list[DataType]:
    decimals = decimal_candidates(precision if isinstance(precision, int) else None, scale)
    others = [each for each in _FAMILIES if each not in (types.BOOLEAN, types.BIGINT, types.DOUBLE)]
    exact = dict.fromkeys(each for each in (*decimals, *decimal_candidates(None, None)) if each != types.STRING)
    return [types.NULL, types.BOOLEAN, types.BIGINT, *exact, types.DOUBLE, *others, types.STRING]


def _as_arrow(values: Sequence[Any]) -> Any:
    kinds = set(map(type, values)) - {type(None)}
    # Arrow would make one kind of several, such as a date of a time.
    if len(kinds) < 2 or kinds in ({int, float}, {int, Decimal}):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            found = pa.array(values)
            if not (
                pa.types.is_nested(found.type)
                or pa.types.is_duration(found.type)
                or isinstance(found, pa.ExtensionArray)
            ):
                return found
    return pa.array([each if each is None else _as_text(each) for each in values], pa.string())


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        raise LevadaError("a column holds both bytes and other values", hint="Cast it in a query.")
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else str(value)
