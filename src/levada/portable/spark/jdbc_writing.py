"""Loads a database from Spark: its tasks fill a staging table, and one transaction on the driver does the rest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Callable

from pyspark.sql import functions as F

from levada.portable.databases.address import database_address
from levada.portable.databases.changes import STAGED_ROW, staged_name
from levada.portable.databases.loading import DatabaseTransaction, LoadedRows, TableLoad, marked_positions, stored_state
from levada.portable.databases.session import DatabaseSession
from levada.portable.databases.text import with_markers
from levada.portable.spark.jdbc_session import JdbcSession, jdbc_errors_explained, jdbc_options, spark_option_texts

_ROWS_PER_PAGE = 2000


class _FrameRows(LoadedRows):
    come_from_elsewhere = True

    def __init__(self, frame: Any, options: Mapping[str, Any], rejects: bool) -> None:
        self.columns = [(each.name, each.dataType.simpleString()) for each in frame.schema.fields]
        self.reasons, self._options, self._rejects = {}, options, rejects
        renamed = frame.toDF(*map(staged_name, range(len(self.columns))))
        self._numbered = renamed.withColumn(STAGED_ROW, F.monotonically_increasing_id())

    def stage(self, session: DatabaseSession, staging: str, positions: Sequence[int], types: Sequence[str]) -> int:
        dialect, spark = session.dialect, self._numbered.sparkSession
        if self._rejects:
            # The refused rows are found again by their numbers.
            self._numbered = self._numbered.localCheckpoint()
        values = [
            f"{_for_jdbc(staged_name(at), self.columns[at][1], dialect.name)} AS {staged_name(at)}" for at in positions
        ]
        rows = self._numbered.selectExpr(STAGED_ROW, *values)
        if self._rejects and dialect.name == "postgresql":
            rows = self._without_nul(rows, positions)
        options = jdbc_options(spark, session.address, {"batchsize": 10000, **self._options})
        with jdbc_errors_explained(session.address):
            rows.write.format("jdbc").options(**options).option("dbtable", staging).mode("append").save()
        number = dialect.quoted(STAGED_ROW)
        staged, distinct = map(int, session.fetch(f"SELECT COUNT(*), COUNT(DISTINCT {number}) FROM {staging}")[0])
        if staged != distinct:
            raise session.failure("a Spark task wrote its rows twice, so nothing was loaded")
        return staged + len(self.reasons)

    def _without_nul(self, rows: Any, positions: Sequence[int]) -> Any:
        """Not even a staging table would take these."""
        tests = [f"instr({staged_name(at)}, chr(0)) > 0" for at in positions if self.columns[at][1] == "string"]
        has_nul = f"coalesce({' OR '.join([*tests, 'false'])}, false)"
        for row in rows.filter(has_nul).select(STAGED_ROW).toLocalIterator():
            self.reasons[row[0]] = "text cannot hold a NUL character"
        return rows.filter(f"NOT {has_nul}")

    def run(self, session: DatabaseSession, statements: Sequence[str], staged: Callable[[], str]) -> int:
        assert isinstance(session, JdbcSession)
        marked = [with_markers(each, session.dialect, lambda _: "?") for each in statements]
        positions = [marked_positions(names, self.columns) for _, names in marked]
        staging, number = staged(), session.dialect.quoted(STAGED_ROW)
        with session.translated():
            prepared = [session.connection.prepareStatement(text) for text, _ in marked]
        count, last = len(self.reasons), -1

        def attempt(page: Sequence[Sequence[Any]], low: int, high: int) -> None:
            with session.translated():
                for row in page[low:high]:
                    for statement, used in zip(prepared, positions):
                        for marker, at in enumerate(used, 1):
                            statement.setObject(marker, row[at + 1])
                        if statement.execute() or statement.getUpdateCount():
                            break

        def refuse(page: Sequence[Sequence[Any]], at: int, reason: str) -> None:
            self.reasons[int(page[at][0])] = reason

        while True:
            query = f"SELECT * FROM {staging} WHERE {number} > {last} ORDER BY {number}"
            page = session.fetch_with(query, "getObject", _ROWS_PER_PAGE)
            if not page:
                return count
            if self._rejects:
                session.halve(partial(attempt, page), 0, len(page), partial(refuse, page))
            else:
                attempt(page, 0, len(page))
            count, last = count + len(page), int(page[-1][0])

    def rejected(self) -> Any:
        if self.reasons:
            schema = f"{STAGED_ROW} bigint, reason string"
            reasons = self._numbered.sparkSession.createDataFrame(list(self.reasons.items()), schema)
            rows = self._numbered.join(F.broadcast(reasons), STAGED_ROW)
        else:
            rows = self._numbered.limit(0).withColumn("reason", F.lit(""))
        return rows.drop(STAGED_ROW).toDF(*(name for name, _ in self.columns), "reason")


def _for_jdbc(name: str, kind: str, vendor: str) -> str:
    if kind == "void" or (kind == "timestamp_ntz" and vendor in ("mysql", "mariadb")):
        return f"CAST({name} AS string)"
    if kind == "timestamp" and vendor in ("mysql", "mariadb", "sqlserver"):
        # Their drivers send no offset, and pick the zone in ways that differ. This is the time in UTC, as text.
        micros = f"pmod(unix_micros({name}), 86400000000)"
        day = f"date_from_unix_date(CAST((unix_micros({name}) - {micros}) div 86400000000 AS int))"
        clock = f"{micros} div 3600000000, {micros} div 60000000 % 60, {micros} div 1000000 % 60, {micros} % 1000000"
        return f"concat(CAST({day} AS string), format_string(' %02d:%02d:%02d.%06d', {clock}))"
    return name


class JdbcDelivery:
    """All that a run sends to one database. It connects when it is first used."""

    joins_commit = True

    def __init__(self, spark: Any, vendor: str, options: Mapping[str, Any], table: str = "") -> None:
        self._connect = partial(JdbcSession, spark, database_address(vendor, options), options)
        self._options, self._table = options, table
        self._transaction: DatabaseTransaction | None = None

    def stage(self, frame: Any, options: Mapping[str, Any] | None = None, **load: Any) -> int:
        self._transaction = self._transaction or DatabaseTransaction(self._connect)
        self._rows = _FrameRows(frame, {**self._options, **(options or {})}, bool(load.get("rejects")))
        return self._transaction.load(TableLoad(**load), self._rows)

    def rejected(self) -> Any:
        return self._rows.rejected()

    def read_state(self, name: str) -> str | None:
        """It is kept in the schema of the `table`."""
        session = self._connect()
        try:
            return stored_state(session, self._table, name)
        finally:
            session.close()

    def put(self, name: str, text: str, beside: str | None = None) -> None:
        self._transaction = self._transaction or DatabaseTransaction(self._connect)
        self._transaction.put(self._table if beside is None else beside, name, text)

    def commit(self) -> None:
        if self._transaction:
            self._transaction.commit()

    def close(self) -> None:
        if self._transaction:
            self._transaction.close()


class WarehouseDelivery:
    """Through a vendor's own Spark connector, whose writes cannot be undone. They wait for the commit."""

    joins_commit = False

    def __init__(self, connector: str) -> None:
        self._connector = connector
        self._writers: list[Any] = []

    def stage(self, frame: Any, options: Mapping[str, Any], mode: str) -> int:
        kept = frame.localCheckpoint()
        self._writers.append(kept.write.format(self._connector).options(**spark_option_texts(options)).mode(mode))
        return int(kept.count())

    def commit(self) -> None:
        for writer in self._writers:
            writer.save()

    def close(self) -> None:
        self._writers = []
