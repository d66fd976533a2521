"""A database as a source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import closing
from typing import Annotated, Any

from msgspec import field

from levada.connectors.base import SOURCES, Source
from levada.connectors.databases.driver import vendor_module
from levada.connectors.databases.options import FORMATS, DatabaseOptions
from levada.connectors.tables import NoFilesError, Reading, Table
from levada.errors import LevadaError, UnsupportedError, located
from levada.plan.nodes import Node
from levada.portable.databases.loading import run_statements
from levada.portable.databases.session import MISSING_TABLE, DatabaseError
from levada.portable.databases.text import sole_query, statements_in
from levada.portable.undeclared import UNDECLARED
from levada.pycode import Code, Invoke, invoke
from levada.spec import DatabaseSql, Text, place_of
from levada.sql.expressions import Column
from levada.sql.printing.duckdb_text import Printer, column_name
from levada.sql.syntax.parse import parse_schema
from levada.sql.types import STRING, Field, StructType, quote_identifier


class DatabaseReadOptions(DatabaseOptions, kw_only=True):
    query: Annotated[DatabaseSql | None, "A query in the database's own SQL. `path` is then only a label."] = None
    by_position: Annotated[bool, "Match the columns to the `schema` by position, not by name."] = False
    all_columns: Annotated[bool, "Also read the columns that the `schema` does not name, in their own types."] = False
    custom_schema: Annotated[Text | None, "Types for some of the columns, as in `amount decimal(12,2)`."] = None


@SOURCES.member(*FORMATS)
class DatabaseSource(Source, kw_only=True):
    """A table, named by `path`, or a query. A `schema` lists the columns that are read."""

    options: Annotated[DatabaseReadOptions, "Where the database is, and what to read."] = field(
        default_factory=DatabaseReadOptions
    )

    def validate(self) -> None:
        super().validate()
        options, given = self.options, set(map(str.lower, self.options.given))
        bounds = {"lowerbound", "upperbound", "numpartitions"}
        mistakes = {
            "a database source reads one table or query, so it has one path": len(self.path) > 1,
            'give "query" or "dbtable", not both': options.query and options.dbtable,
            '"byPosition" needs a "schema"': options.by_position and not self.schema,
            'give "byPosition" or "allColumns", not both': options.by_position and options.all_columns,
            'a vendor\'s Spark connector has no "allColumns"': options.all_columns and options.connector(self.tag),
            'give "schema" or "customSchema", not both': options.custom_schema and self.schema,
            'a database has no malformed records, so "rejects" belongs on a destination': self.rejects,
            'a database has no files, so "incremental" needs a "cursor"': (
                self.incremental and not self.incremental_settings.cursor
            ),
            '"partitionColumn" needs "lowerBound", "upperBound" and "numPartitions"': (
                "partitioncolumn" in given and not bounds <= given
            ),
            "a vendor's Spark connector cannot run beforeSql or afterSql for a source": (
                options.connector(self.tag) and (options.before_sql or options.after_sql)
            ),
        }
        for message in (message for message, is_made in mistakes.items() if is_made):
            raise self.refuse(message)
        options.check_for(self.tag)
        self._retyped()

    @property
    def carries_undeclared(self) -> bool:
        return self.options.all_columns and self.schema is not None

    def _listed(self) -> Sequence[Field]:
        """The only columns to read, if there are any."""
        return () if self.options.all_columns else self.declared()

    def _retyped(self) -> Sequence[Field]:
        if self.schema and self.options.all_columns:
            return self.declared()
        with located(place_of(self.options.custom_schema)):
            parsed = parse_schema(self.options.custom_schema) if self.options.custom_schema else None
        return parsed.fields if isinstance(parsed, StructType) else ()

    def _relation(self, for_script: bool = False) -> dict[str, Any]:
        """The `table` or the `query`."""
        options = self.options
        if options.query:
            return {"query": options.sql(self.tag, options.query, for_script)}
        if not options.dbtable:
            return {"table": self.path[0] if for_script else str(self.path[0])}
        if not options.dbtable.lstrip().startswith("("):
            return {"table": options.sql(self.tag, options.dbtable, for_script)}
        query = DatabaseSql(f"SELECT * FROM {options.dbtable}")
        query.template = options.dbtable.template and f"SELECT * FROM {options.dbtable.template}"
        query.values, query.location = options.dbtable.values, options.dbtable.location
        return {"query": options.sql(self.tag, query, for_script)}

    def lower(self, reading: Reading) -> Node:
        if self.carries_undeclared and reading.declared_only and (reading.carries_undeclared or not self.schema):
            return _UnopenedTable(self, [*self.declared(), Field(UNDECLARED, STRING)]).scan()
        is_known = reading.declared_only if self.options.all_columns else reading.unchecked or reading.explaining
        if self.schema and is_known:
            return _UnopenedTable(self, self.declared()).scan()
        if not reading.exporting and self.options.uses_jdbc(self.tag, reading.spark):
            return self._open_on(reading.spark).scan()
        return super().lower(reading)

    def open(self, reading: Reading) -> Table:
        options = self.options
        if options.connector(self.tag):
            hint = 'For the embedded engine, give a SQLAlchemy "url". To export it, declare a "schema".'
            raise UnsupportedError(f"these options are for the Spark connector of {self.tag}", hint=hint)
        if not reading.exporting:
            options.require_embedded()
        module = vendor_module(self.tag)
        from levada.connectors.databases.columns import Relation
        from levada.connectors.databases.table import DatabaseTable

        address, named = options.address(self.tag), self._relation()
        dialect, init = address.dialect, options.session_init_statement
        try:
            if "query" in named:
                relation = Relation(query=sole_query(named["query"], dialect))
            else:
                relation = Relation(table=dialect.qualified(dialect.name_parts(named["table"])))
            reader = module.Reader(
                address, relation, statements_in(options.sql(self.tag, init), dialect) if init else ()
            )
            table = DatabaseTable(
                str(self.path[0]), reader, self._listed(), self._retyped(), options.by_position, reading.exact_types
            )
        except DatabaseError as error:
            kind = NoFilesError if re.search(MISSING_TABLE, error.message) else LevadaError
            hint = 'beforeSql runs only in a real run. With a "schema", nothing else needs the table.'
            raise kind(error.message, hint=hint if options.before_sql and reading.unchecked else error.hint) from None
        return _UnopenedTable(self, table.fields) if reading.exporting else table

    def _open_on(self, spark: Any) -> Table:
        from levada.connectors.spark.tables import FrameTable
        from levada.portable.spark import jdbc_reading

        call = self.reading_call(self._listed(), for_script=False)
        frame = getattr(jdbc_reading, call.function)(spark, *call.arguments[1:], **call.keywords)
        if retyped := {each.name.lower(): each.type.ddl for each in self._retyped()}:
            schema = {each.name: retyped.get(each.name.lower(), each.dataType.simpleString()) for each in frame.schema}
            frame = jdbc_reading.as_declared_frame(frame, schema, by_position=True)
        return FrameTable(frame, str(self.path[0]))

    def reading_call(self, fields: Sequence[Field], for_script: bool) -> Invoke:
        schema = {each.name: each.type.ddl for each in fields if each.name != UNDECLARED}
        options, named = self.options.for_spark(self.tag, for_script), self._relation(for_script)
        if connector := self.options.connector(self.tag):
            keys = {"table": "table" if self.tag == "bigquery" else "dbtable", "query": "query"}
            options = {keys[key]: each for key, each in named.items()} | options
            return invoke("read_warehouse", Code("spark"), connector, options, schema, self.options.by_position)
        details: dict[str, Any] = {"schema": schema, "by_position": self.options.by_position, "optional": self.optional}
        if self.options.all_columns and fields:
            details["undeclared"] = "carry" if len(schema) < len(fields) else "refuse"
        details = {key: each for key, each in details.items() if each}
        return invoke("read_database", Code("spark"), self.tag, options, **named, **details)

    def before_run(self, spark: Any) -> None:
        self._run(self.options.before_sql, spark)

    def after_run(self, spark: Any) -> None:
        self._run(self.options.after_sql, spark)

    def changes_after_run(self) -> bool:
        return bool(self.options.after_sql)

    def _run(self, texts: Sequence[DatabaseSql], spark: Any) -> None:
        if not texts:
            return
        options = self.options
        with located(texts[0].location):
            if options.uses_jdbc(self.tag, spark):
                from levada.portable.spark.jdbc_session import run_database_sql

                run_database_sql(spark, self.tag, options.for_spark(self.tag), options.each_sql(self.tag, texts))
                return
            options.require_embedded()
            with closing(vendor_module(self.tag).Writer(options.address(self.tag))) as session:
                run_statements(session, options.each_sql(self.tag, texts))
                session.commit()

    def spark_before(self) -> Invoke | None:
        return self._call_to_run(self.options.before_sql)

    def spark_after(self) -> Invoke | None:
        return self._call_to_run(self.options.after_sql)

    def _call_to_run(self, texts: Sequence[DatabaseSql]) -> Invoke | None:
        options, statements = self.options.for_spark(self.tag, True), self.options.each_sql(self.tag, texts, True)
        return invoke("run_database_sql", Code("spark"), self.tag, options, statements) if texts else None


class _UnopenedTable(Table):
    """Known only by its columns, which is enough for a check, an explanation or a script."""

    def __init__(self, source: DatabaseSource, fields: Sequence[Field]) -> None:
        self.label, self.fields, self._source = str(source.path[0]), fields, source

    def query(self, wanted: dict[int, Column], printer: Printer) -> str:
        """Only ever shown."""
        outputs = [f"{quote_identifier(self.fields[at].name)} AS {column_name(each)}" for at, each in wanted.items()]
        return f"SELECT {', '.join(outputs) or '*'} FROM {quote_identifier(self.label)}"

    def spark_call(self) -> Invoke:
        return self._source.reading_call(self.fields, for_script=True)
