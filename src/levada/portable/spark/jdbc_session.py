"""A JDBC connection on Spark's driver, and the options with which Spark's tasks reach the same database."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from levada.portable.databases.address import DatabaseAddress, database_address
from levada.portable.databases.loading import run_statements
from levada.portable.databases.session import DatabaseSession
from levada.portable.databases.text import with_markers
from levada.portable.refusal import RefusalError
from levada.portable.spark.files import is_connect

_JDBC_DRIVERS = {
    "postgresql": ["org.postgresql.Driver"],
    "mysql": ["com.mysql.cj.jdbc.Driver", "org.mariadb.jdbc.Driver"],
    "mariadb": ["org.mariadb.jdbc.Driver", "com.mysql.cj.jdbc.Driver"],
    "sqlite": ["org.sqlite.JDBC"],
    "oracle": ["oracle.jdbc.OracleDriver"],
    "sqlserver": ["com.microsoft.sqlserver.jdbc.SQLServerDriver"],
    "db2": ["com.ibm.db2.jcc.DB2Driver"],
    "snowflake": ["net.snowflake.client.jdbc.SnowflakeDriver"],
    "redshift": ["com.amazon.redshift.jdbc42.Driver", "com.amazon.redshift.Driver"],
}
_MYSQL_JDBC_PROPERTIES = {
    "sessionVariables": "time_zone='+00:00'",
    "rewriteBatchedStatements": "true",
    "useCursorFetch": "true",
    "yearIsDateType": "false",
}
_JDBC_PROPERTIES = {
    "postgresql": {"reWriteBatchedInserts": "true"},
    "mysql": _MYSQL_JDBC_PROPERTIES,
    "mariadb": _MYSQL_JDBC_PROPERTIES,
}


def jdbc_options(spark: Any, address: DatabaseAddress, given: Mapping[str, Any]) -> dict[str, str]:
    options = {**_JDBC_PROPERTIES.get(address.vendor, {}), **spark_option_texts(given)}
    options = {key: each for key, each in options.items() if key not in ("host", "port", "database")}
    options.update(url=address.jdbc_url(), user=address.user, password=address.password)
    stated = [options["driver"]] if options.get("driver") else _JDBC_DRIVERS.get(address.vendor, [])
    if stated and not is_connect(spark):
        options["driver"] = _registered_driver(spark, stated)
    return {key: each for key, each in options.items() if each}


def spark_option_texts(given: Mapping[str, Any]) -> dict[str, str]:
    return {key: str(each).lower() if isinstance(each, bool) else str(each) for key, each in given.items()}


def _registered_driver(spark: Any, names: Sequence[str]) -> str:
    for name in names:
        with suppress(Exception):
            spark._jvm.org.apache.spark.sql.execution.datasources.jdbc.DriverRegistry.register(name)
            return name
    raise RefusalError(f"Spark does not have the JDBC driver {names[0]}", "Add its jar to spark.jars.")


@contextmanager
def jdbc_errors_explained(address: DatabaseAddress) -> Iterator[None]:
    """The database's own words, out of a Java stack trace. Spark's other errors pass."""
    try:
        yield
    except Exception as error:
        causes = re.findall(r"(?m)[\w.]*(?:SQL|BatchUpdate|Communications)\w*Exception: (.+)", str(error))
        if not causes:
            raise
        raise DatabaseSession(address).failure(causes[-1]) from None


class JdbcSession(DatabaseSession):
    def __init__(self, spark: Any, address: DatabaseAddress, given: Mapping[str, Any]) -> None:
        if is_connect(spark):
            raise RefusalError("a database transaction needs Spark's driver, which Spark Connect does not reach")
        super().__init__(address)
        options, properties = jdbc_options(spark, address, given), spark._jvm.java.util.Properties()
        for key in options.keys() - {"url", "driver"}:
            properties.setProperty(key, options[key])
        with self.translated():
            self.connection = spark._jvm.java.sql.DriverManager.getConnection(options["url"], properties)
            self.connection.setAutoCommit(False)
        self.prepare()

    @contextmanager
    def translated(self) -> Iterator[None]:
        from py4j.protocol import Py4JJavaError

        try:
            yield
        except Py4JJavaError as error:
            cause, state = error.java_exception, ""
            with suppress(Exception):
                state = cause.getSQLState() or ""
            raise self.failure(re.sub(r"^\(conn=\d+\) ", "", cause.getMessage() or cause.toString()), state) from None

    @contextmanager
    def _statement(self) -> Iterator[Any]:
        with self.translated():
            statement = self.connection.createStatement()
            try:
                statement.setEscapeProcessing(False)
                yield statement
            finally:
                statement.close()

    def execute(self, sql: str, values: Mapping[str, Any] | None = None) -> int:
        if values is None:
            with self._statement() as statement:
                statement.execute(sql)
                return int(statement.getUpdateCount())
        text, names = with_markers(sql, self.dialect, lambda _: "?")
        with self.translated():
            prepared = self.connection.prepareStatement(text)
            for number, name in enumerate(names, 1):
                prepared.setObject(number, values[name])
            count = prepared.executeUpdate()
            prepared.close()
            return int(count)

    def fetch(self, sql: str) -> list[Sequence[Any]]:
        return self.fetch_with(sql, "getString")

    def fetch_with(self, sql: str, getter: str, most: int = 0) -> list[Sequence[Any]]:
        with self._statement() as statement:
            statement.setMaxRows(most)
            result, rows = statement.executeQuery(sql), []
            numbers, get = range(1, result.getMetaData().getColumnCount() + 1), getattr(result, getter)
            while result.next():
                rows.append(tuple(map(get, numbers)))
            return list(rows)

    def result_names(self, sql: str) -> list[str]:
        with self._statement() as statement:
            described = statement.executeQuery(sql).getMetaData()
            return [described.getColumnLabel(at + 1) for at in range(described.getColumnCount())]

    def commit(self) -> None:
        with self.translated():
            self.connection.commit()

    def close(self) -> None:
        # Some drivers commit when they are closed.
        for ending in (self.connection.rollback, self.connection.close):
            with suppress(Exception):
                ending()


def run_database_sql(spark: Any, vendor: str, options: Mapping[str, Any], statements: Sequence[str]) -> None:
    """In one transaction of their own."""
    session = JdbcSession(spark, database_address(vendor, options), options)
    try:
        run_statements(session, statements)
        session.commit()
    finally:
        session.close()
