"""A database as a destination."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import field

from levada.connectors.base import DESTINATIONS, Destination
from levada.connectors.databases import deliveries
from levada.connectors.databases.driver import vendor_module
from levada.connectors.databases.options import FORMATS, DatabaseOptions
from levada.connectors.databases.source import DatabaseSource
from levada.connectors.systems import Delivery, SystemDestination
from levada.connectors.tables import Table
from levada.errors import LevadaError, located, suggestion
from levada.plan.nodes import Node
from levada.portable.databases.address import vendor_of
from levada.portable.databases.dialects import DIALECTS, Dialect
from levada.portable.databases.loading import KEYED_MODES, marked_positions, stored_state, stored_type
from levada.portable.databases.text import with_markers
from levada.pycode import Code, Invoke, invoke
from levada.spec import DatabaseSql, Text, place_of
from levada.sql.expressions import Column

if TYPE_CHECKING:
    from levada.connectors.preparing import Planning

DatabaseMode = Literal[
    "overwrite",
    "replace",
    "append",
    "insert",
    "update",
    "delete",
    "upsert",
    "insert_new",
    "delete_insert",
    "ignore",
    "error",
    "errorifexists",
    "default",
]
_SAME_MODES: dict[str | None, DatabaseMode] = {
    "replace": "overwrite",
    "insert": "append",
    "errorifexists": "error",
    "default": "error",
}


class DatabaseWriteOptions(DatabaseOptions, kw_only=True):
    truncate: Annotated[
        bool, "`overwrite` keeps the table, with its types, keys and grants, and replaces its rows."
    ] = False
    rounding: Annotated[
        bool, "Let the database round a number or cut a time short to fit its column, which is otherwise an error."
    ] = False
    statement: Annotated[
        list[DatabaseSql],
        "Your own SQL, run for each row with `:column` bound. A later one runs where the earlier affected nothing.",
    ] = []
    create_table_column_types: Annotated[
        Text | dict[Text, Text] | None, "The database's own types for a new table, as in `name VARCHAR(80)`."
    ] = None
    create_table_options: Annotated[DatabaseSql | None, "SQL that follows the columns in CREATE TABLE."] = None


@DESTINATIONS.member(*FORMATS)
class DatabaseDestination(SystemDestination, kw_only=True):
    """A table, named by `path`. A run's outputs to one database share a transaction."""

    mode: Annotated[DatabaseMode | None, "By default `overwrite`, which makes the table anew."] = None  # type: ignore[assignment]
    keys: Annotated[list[Text], "The columns that identify a row, for the modes that match rows."] = []
    update_columns: Annotated[list[Text], "What `update` and `upsert` change. By default, all but the keys."] = []
    rejects: Annotated[Destination | None, "Receives the rows that the database refuses, with a `reason`."] = None
    options: Annotated[DatabaseWriteOptions, "Where the database is, and how to write."] = field(
        default_factory=DatabaseWriteOptions
    )
    is_for_script: bool = False

    @property
    def keeps_state(self) -> bool:  # type: ignore[override]
        return not self.options.connector(self.tag) and self._dialect.name != "bigquery"

    @property
    def needs_spark(self) -> bool:  # type: ignore[override]
        return bool(self.options.connector(self.tag))

    @property
    def _mode(self) -> str:
        return "append" if self.options.statement else self.mode or "overwrite"

    @property
    def _dialect(self) -> Dialect:
        return DIALECTS[vendor_of(self.tag, self.options.url or "")]

    def validate(self) -> None:
        super().validate()
        self.mode = _SAME_MODES.get(self.mode, self.mode) or ("append" if self.options.statement else None)
        options, mode, dialect = self.options, self._mode, self._dialect
        is_own = options.statement or options.before_sql or options.after_sql or self.rejects or mode in KEYED_MODES
        mistakes = {
            f'the mode {mode} needs "keys"': mode in KEYED_MODES and not self.keys,
            '"keys" is set, but no "mode", and the default would overwrite the table': (self.keys and not self.mode),
            '"update_columns" is for the modes update and upsert': (
                self.update_columns and mode not in ("update", "upsert") and not options.statement
            ),
            '"statement" says what happens to each row, so the table cannot be overwritten too': (
                options.statement and self.mode == "overwrite"
            ),
            'a database table has no "partition_by"': self.partition_by,
            f'"rejects" needs savepoints, which {dialect.name} does not have': self.rejects and not dialect.savepoint,
            f'the Spark connector of {self.tag} only appends and overwrites; give a "url" for more': (
                options.connector(self.tag) and is_own
            ),
            "that takes two statements, and a connection to bigquery has no transactions": (
                dialect.name == "bigquery" and options.url and (options.truncate or mode == "delete_insert")
            ),
        }
        for message in (message for message, is_made in mistakes.items() if is_made):
            raise self.refuse(message)
        options.check_for(self.tag)
        if not (options.statement or options.dbtable or self.path.template):
            with located(self.path.location):
                dialect.name_parts(self.path)

    def _column_types(self) -> dict[str, str]:
        stated = self.options.create_table_column_types or {}
        if isinstance(stated, dict):
            return {name.lower(): str(kind) for name, kind in stated.items()}
        found = {}
        for part in re.findall(r"(?:\([^)]*\)|`[^`]*`|\"[^\"]*\"|'[^']*'|[^,])+", stated):
            if not (named := re.fullmatch(r'(?s)\s*(?:`([^`]+)`|"([^"]+)"|(\S+))\s+(\S.*?)\s*', part)):
                raise LevadaError(f'"{part.strip()}" is not a name and a type', stated.location)
            found[(named[1] or named[2] or named[3]).lower()] = named[4]
        return found

    def prepared(self, rows: Node, planning: Planning) -> None:
        self.is_for_script = planning.reading.exporting
        self.check(rows.columns)

    def check(self, columns: Sequence[Column]) -> None:
        known, dialect = {each.name.lower(): each for each in columns}, self._dialect
        for name in (*self.keys, *self.update_columns, *self._column_types()):
            if name.lower() not in known:
                hint = suggestion(name, [each.name for each in columns], "Columns here")
                raise LevadaError(f'there is no column "{name}"', place_of(name), hint)
        keys = set(map(str.lower, self.keys))
        if self._mode == "update" and keys.issuperset(map(str.lower, self.update_columns or known)):
            raise self.refuse("every column is a key, so there is nothing to update")
        named = [(each.name, str(each.type)) for each in columns]
        for text in self.options.statement:
            with located(text.location):
                marked_positions(with_markers(self.options.sql(self.tag, text), dialect, str)[1], named)
        if not self.options.connector(self.tag):
            with located(self.location):
                for name, kind in named:
                    stored_type(name, kind, dialect)

    def table(self, for_script: bool = False) -> Any:
        """Empty where the path is just a label."""
        if self.options.dbtable:
            return self.options.sql(self.tag, self.options.dbtable, for_script)
        return "" if self.options.statement else self.path if for_script else str(self.path)

    def load(self, for_script: bool = False) -> dict[str, Any]:
        """The fields of a `TableLoad`."""
        options, tag = self.options, self.tag
        fields = {
            "table": self.table(for_script),
            "mode": self._mode,
            "keys": list(map(str, self.keys)),
            "update_columns": list(map(str, self.update_columns)),
            # A full refresh turns an append into an overwrite, which is no reason to lose the table's definition.
            "truncate": options.truncate
            or (self._mode == "overwrite" and self.given.get("mode") in ("append", "insert")),
            "before": options.each_sql(tag, options.before_sql, for_script),
            "after": options.each_sql(tag, options.after_sql, for_script),
            "statements": options.each_sql(tag, options.statement, for_script),
            "column_types": self._column_types(),
            "table_options": options.create_table_options
            and options.sql(tag, options.create_table_options, for_script),
            "rejects": bool(self.rejects),
            "rounding": options.rounding,
        }
        return {name: each for name, each in fields.items() if each}

    def rejected_to(self) -> Destination | None:
        return self.rejects

    def waits_for(self, tables: Sequence[Table]) -> bool:
        # The load's own locks could block its reading. And a second attempt must not find beforeSql already run.
        sources = [each.opened_from for each in tables if isinstance(each.opened_from, DatabaseSource)]
        return bool(self.options.before_sql or self.options.after_sql) or any(map(self._may_share_database, sources))

    def _may_share_database(self, source: DatabaseSource) -> bool:
        vendors = {vendor_of(each.tag, each.options.url or "").replace("mariadb", "mysql") for each in (self, source)}
        return len(vendors) == 1

    def system(self) -> Hashable:
        options = self.options
        if options.connector(self.tag):
            return self.tag
        places = (options.url, options.host, options.port, options.database, options.user)
        if not (self.is_for_script and any(each and each.template for each in places)):
            with suppress(LevadaError):
                return self.tag == "database", options.address(self.tag).identity()
        # Params that have no values yet may turn out to differ.
        return self.tag, *(each and (each.template or each) for each in places)

    def begin(self, on_spark: bool, scratch: Callable[[], str]) -> Delivery:
        if self.options.connector(self.tag):
            return deliveries.LateSparkDelivery()
        if self.options.uses_jdbc(self.tag, on_spark):
            return deliveries.SparkDelivery()
        self.options.require_embedded()
        is_late = self._dialect.name == "bigquery"
        return (deliveries.LateDriverDelivery if is_late else deliveries.DriverDelivery)(self, scratch)

    def delivery_on(self, spark: Any) -> Any:
        from levada.portable.spark.jdbc_writing import JdbcDelivery, WarehouseDelivery

        if connector := self.options.connector(self.tag):
            return WarehouseDelivery(connector)
        return JdbcDelivery(spark, self.tag, self.options.for_spark(self.tag), self.table())

    def staging(self, load: dict[str, Any], for_script: bool) -> dict[str, Any]:
        if self.options.connector(self.tag):
            table = {"table" if self.tag == "bigquery" else "dbtable": load["table"]}
            return {"options": table | self.options.for_spark(self.tag, for_script), "mode": load["mode"]}
        tuning = self.options.for_spark_only()
        return load | ({"options": tuning} if tuning else {})

    def spark_delivery(self) -> Invoke:
        if connector := self.options.connector(self.tag):
            return invoke("WarehouseDelivery", connector)
        return invoke("JdbcDelivery", Code("spark"), self.tag, self.options.for_spark(self.tag, True), self.table(True))

    def spark_staging(self) -> dict[str, Any]:
        return self.staging(self.load(for_script=True), for_script=True)

    def read_state(self, name: str, spark: Any = None) -> str | None:
        if self.options.uses_jdbc(self.tag, spark):
            return self.delivery_on(spark).read_state(name)  # type: ignore[no-any-return]
        self.options.require_embedded()
        address = self.options.address(self.tag)
        if address.vendor == "sqlite" and not os.path.exists(os.path.expanduser(address.database)):
            return None
        with closing(vendor_module(self.tag).Writer(address)) as session:
            return stored_state(session, self.table(), name)
