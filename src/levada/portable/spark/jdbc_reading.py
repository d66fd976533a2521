"""Reads a database's table or query on Spark."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import functions as F

from levada.portable.databases.address import database_address
from levada.portable.databases.dialects import Dialect
from levada.portable.databases.session import MISSING_TABLE, declared_positions
from levada.portable.databases.text import sole_query
from levada.portable.quoting import backticked
from levada.portable.refusal import RefusalError
from levada.portable.spark.jdbc_session import jdbc_errors_explained, jdbc_options, spark_option_texts
from levada.portable.undeclared import packed_columns


def read_database(
    spark: Any,
    vendor: str,
    options: Mapping[str, Any],
    table: str = "",
    query: str = "",
    schema: Mapping[str, str] | None = None,
    by_position: bool = False,
    optional: bool = False,
    undeclared: str = "",
) -> Any:
    """With a `schema`, those columns, cast to its types. `undeclared` is to "carry" or "refuse" any others."""
    address = database_address(vendor, options)
    dialect, is_mysql = address.dialect, address.vendor in ("mysql", "mariadb")
    # Spark does not check a filter again once the database has applied it, by a collation of its own.
    defaults = {"fetchsize": "10000", "preferTimestampNTZ": "true", "pushDownPredicate": "false"}
    if is_mysql:
        defaults.update(serverTimezone="UTC", useLegacyDatetimeCode="false", tinyInt1isBit=str(not schema).lower())
    if dialect.name == "postgresql":
        options = {
            **options,
            "sessionInitStatement": "; ".join([*dialect.opening, options.get("sessionInitStatement", "")]),
        }
    names = list(schema or {}) * by_position
    relation = _jdbc_subquery(query, dialect, names) if query else dialect.qualified(dialect.name_parts(table))
    try:
        with jdbc_errors_explained(address):
            reader = spark.read.format("jdbc").options(**jdbc_options(spark, address, {**defaults, **options}))
            frame = reader.option("dbtable", relation).load()
    except RefusalError as error:
        if not (optional and schema and re.search(MISSING_TABLE, error.message)):
            raise
        frame = spark.range(0).select(*(F.lit(None).cast(kind).alias(name) for name, kind in schema.items()))
    if undeclared:
        return _with_further_columns(frame, schema or {}, undeclared == "carry")
    return as_declared_frame(frame, schema, by_position)


def _with_further_columns(frame: Any, schema: Mapping[str, str], carries: bool) -> Any:
    named = [frame.columns[at] for at in declared_positions(frame.columns, list(schema), False)]
    further = [name for name in frame.columns if name not in named]
    if further and not carries:
        message = f"the database gives columns that this script cannot pass on: {', '.join(further)}"
        raise RefusalError(message, "Add them to the source's schema, and export the script again.")
    casts = [f"CAST({backticked(own)} AS {schema[name]}) AS {backticked(name)}" for own, name in zip(named, schema)]
    return frame.selectExpr(*casts, *[packed_columns(further)] * carries)


def _jdbc_subquery(query: str, dialect: Dialect, names: Sequence[str]) -> str:
    query = sole_query(query, dialect)
    if dialect.name in ("mysql", "mariadb") and re.search(
        r"(?is)\border\s+by\b(?!.*\b(limit|fetch|for)\s)[^)]*$", query
    ):
        # Without a limit, MariaDB ignores a subquery's order.
        query += "\nLIMIT 18446744073709551615"
    # Spark refuses a result in which two columns have one name.
    renamed = f"({', '.join(map(dialect.quoted, names))})" if names and dialect.name in ("postgresql", "db2") else ""
    return f"({query}\n) levada_query{renamed}"


def as_declared_frame(frame: Any, schema: Mapping[str, str] | None, by_position: bool) -> Any:
    if not schema:
        return frame
    positions = declared_positions(frame.columns, list(schema), by_position)
    numbered = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))
    casts = [f"CAST(c{at} AS {kind}) AS {backticked(name)}" for at, (name, kind) in zip(positions, schema.items())]
    return numbered.selectExpr(*casts)


def read_warehouse(
    spark: Any, connector: str, options: Mapping[str, Any], schema: Mapping[str, str] | None, by_position: bool
) -> Any:
    """Through the vendor's own Spark connector."""
    frame = spark.read.format(connector).options(**spark_option_texts(options)).load()
    return as_declared_frame(frame, schema, by_position)
