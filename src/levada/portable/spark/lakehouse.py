"""Delta Lake and Iceberg tables through Spark's own connectors."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

from pyspark.sql import functions as F

from levada.portable.quoting import backticked, is_table_name, spark_name, table_name_parts
from levada.portable.refusal import RefusalError
from levada.portable.spark.files import SparkFiles

_NO_LAKE_TABLE = (
    r"PATH_NOT_FOUND|TABLE_OR_VIEW_NOT_FOUND|DELTA_(PATH_DOES_NOT_EXIST|MISSING_DELTA_TABLE|TABLE_NOT_FOUND)"
    r"|NoSuchTableException|(Path|Table) does not exist|is not a Delta table"
)


def _lake_name(path: str) -> str:
    return ".".join(map(spark_name, table_name_parts(path)))


def read_lake_table(spark: Any, table_format: str, path: str, options: dict[str, Any], if_absent: str = "") -> Any:
    """`if_absent` is the schema of the empty frame that stands for a missing table."""
    reader = spark.read.format(table_format).options(**options)
    try:
        frame = reader.table(_lake_name(path)) if is_table_name(path) else reader.load(SparkFiles(spark).resolve(path))
        # Spark Connect looks at the table only when it is asked for the columns.
        return frame.toDF(*frame.columns)
    except Exception as error:
        if not (if_absent and re.search(_NO_LAKE_TABLE, str(error))):
            raise
    return spark.createDataFrame([], if_absent)


class LakeTableWrites:
    """The connectors commit as they write, so the rows are computed first and written after everything else."""

    joins_commit = False

    def __init__(self, spark: Any, table_format: str, path: str) -> None:
        self._spark, self._format, self._is_named = spark, table_format, is_table_name(path)
        self._path = _lake_name(path) if self._is_named else SparkFiles(spark).resolve(path)
        self._staged: list[tuple[Any, ...]] = []
        self._exists = self._is_there()

    def _is_there(self) -> bool:
        if self._is_named:
            return bool(self._spark.catalog.tableExists(self._path))
        files = SparkFiles(self._spark)
        if files.exists(f"{self._path}/{'_delta_log' if self._format == 'delta' else 'metadata'}"):
            return True
        if self._format == "iceberg":
            raise RefusalError("Spark creates an Iceberg table only in a catalog", "Give its name as the path.")
        if files.names(self._path):
            raise RefusalError(f"{self._path} is not a Delta table, and holds other files", "Choose another path.")
        return False

    def stage(
        self,
        frame: Any,
        mode: str | None = None,
        partition_by: Sequence[str] = (),
        options: dict[str, Any] | None = None,
        on: str = "",
        actions: Sequence[str] = (),
    ) -> int:
        options = dict(options or {})
        if self._exists and mode in ("ignore", "error"):
            if mode == "error":
                raise RefusalError(f"{self._path} already exists, and the mode is error")
            return 0
        if self._exists and mode is None and "replaceWhere" not in options and (partition_by or self._is_partitioned()):
            raise RefusalError(
                f"{self._path} is partitioned, so the mode must say what becomes of its other partitions",
                "Set mode to overwrite_partitions to keep them, or to overwrite to remove them.",
            )
        rows = frame.localCheckpoint()
        self._staged.append(
            (rows, (mode or "overwrite") if self._exists else "create", partition_by, options, on, actions)
        )
        self._exists = True
        return int(rows.count())

    def _is_partitioned(self) -> bool:
        if self._staged:
            return bool(self._staged[0][2])
        if self._format == "delta":
            return bool(self._spark.sql(f"DESCRIBE DETAIL {self._in_sql()}").first()["partitionColumns"])
        partitions = self._path + (".partitions" if self._is_named else "#partitions")
        return "partition" in self._spark.read.format("iceberg").load(partitions).columns

    def _in_sql(self) -> str:
        return self._path if self._is_named else f"{self._format}.{backticked(self._path)}"

    def commit(self) -> None:
        for rows, mode, partition_by, options, on, actions in self._staged:
            if mode == "merge":
                self._merge(rows, options, on, actions)
            elif self._format == "iceberg" and self._is_named:
                self._write_to_catalog(rows, mode, partition_by, options)
            else:
                self._save(rows, mode, partition_by, options)

    def _merge(self, rows: Any, options: dict[str, Any], on: str, actions: Sequence[str]) -> None:
        rows.createOrReplaceTempView(view := f"levada_merge_{os.urandom(6).hex()}")
        evolution = " WITH SCHEMA EVOLUTION" * (str(options.get("mergeSchema")).lower() == "true")
        opening = f"MERGE{evolution} INTO {self._in_sql()} AS T USING {view} AS S ON {on}"
        try:
            self._spark.sql("\n".join([opening, *(each.rstrip().rstrip(";") for each in actions)]))
        finally:
            self._spark.catalog.dropTempView(view)

    def _save(self, rows: Any, mode: str, partition_by: Sequence[str], options: dict[str, Any]) -> None:
        if self._format == "iceberg" and options.keys() & {"replaceWhere", "overwriteSchema"}:
            raise RefusalError("on Spark, replaceWhere and overwriteSchema need an Iceberg table's name as the path")
        if mode.startswith("overwrite") and "replaceWhere" not in options:
            key = "partitionOverwriteMode" if self._format == "delta" else "overwrite-mode"
            options = {**options, key: "static" if mode == "overwrite" else "dynamic"}
        writer = rows.write.format(self._format).options(**options)
        writer = writer.mode({"create": "errorifexists", "append": "append"}.get(mode, "overwrite"))
        if partition_by and self._format == "delta":
            writer = writer.partitionBy(*partition_by)
        (writer.saveAsTable if self._is_named else writer.save)(self._path)

    def _write_to_catalog(self, rows: Any, mode: str, partition_by: Sequence[str], options: dict[str, Any]) -> None:
        writer = rows.writeTo(self._path).options(**options)
        if mode == "create" or (mode == "overwrite" and str(options.get("overwriteSchema")).lower() == "true"):
            writer = writer.using("iceberg")
            writer = writer.partitionedBy(*map(_partition_transform, partition_by)) if partition_by else writer
            (writer.create if mode == "create" else writer.replace)()
        elif mode == "overwrite":
            writer.overwrite(F.expr(options.get("replaceWhere", "true")))
        else:
            (writer.append if mode == "append" else writer.overwritePartitions)()

    def close(self) -> None:
        self._staged.clear()


def _partition_transform(text: str) -> Any:
    found = re.fullmatch(r"(years|months|days|hours|bucket|truncate)\((?:(\d+), )?(.*)\)", text)
    if not found:
        return F.col(backticked(text))
    if found[1] == "truncate":
        raise RefusalError("Spark's DataFrame writer has no truncate partitioning", "Create the table first, in SQL.")
    return getattr(F, found[1])(*([int(found[2])] if found[2] else []), F.col(backticked(found[3])))
