"""Tables in Spark's catalog, as a destination. The `view` source reads them."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from msgspec import field

from levada.connectors.base import DESTINATIONS, Options
from levada.connectors.systems import SparkDestination
from levada.portable.quoting import backticked

_OVERWRITE_SETTING = "spark.sql.sources.partitionOverwriteMode"


class TableOptions(Options, kw_only=True):
    partition_overwrite_mode: Annotated[
        Literal["static", "dynamic"] | None, "`dynamic` makes `overwrite` mean `overwrite_partitions`."
    ] = None


@DESTINATIONS.member("table")
class TableDestination(SparkDestination, kw_only=True):
    """A table in Spark's catalog, created if it is absent. It is written after the folders are published."""

    options: Annotated[TableOptions, "How it is overwritten."] = field(default_factory=TableOptions)

    def write_with(self, frame: Any) -> None:
        spark, name = frame.sparkSession, str(self.path)
        if not spark.catalog.tableExists(name):
            writer = frame.write.partitionBy(*map(str, self.partition_by)) if self.partition_by else frame.write
            writer.options(**self.options.for_spark_only()).saveAsTable(name)
        elif self.mode in ("error", "errorifexists", "default"):
            raise self.refuse(f"the table {name} already exists, and the mode is error")
        elif self.mode != "ignore":
            self._insert(frame, spark, name)

    def _insert(self, frame: Any, spark: Any, name: str) -> None:
        columns = spark.catalog.listColumns(name)
        if differing := {each.name.lower() for each in columns} ^ set(map(str.lower, frame.columns)):
            raise self.refuse(f"the rows and the table {name} differ in these columns: {', '.join(sorted(differing))}")
        partitions = [each.name.lower() for each in columns if each.isPartition]
        if self.partition_by and partitions != [each.lower() for each in self.partition_by]:
            raise self.refuse(f"the table {name} is partitioned by [{', '.join(partitions)}]")
        stated = self.options.partition_overwrite_mode
        if partitions and self.mode is None and stated is None:
            hint = "Set mode to overwrite_partitions to keep the others, or to overwrite to remove them."
            raise self.refuse(f"the table {name} has partitions, so a mode has to be stated", hint)
        before = spark.conf.get(_OVERWRITE_SETTING)
        # insertInto matches columns by position, and takes the kind of overwrite from the session.
        ordered = frame.select(*map(backticked, spark.table(name).columns))
        spark.conf.set(_OVERWRITE_SETTING, "dynamic" if self.mode == "overwrite_partitions" else stated or before)
        try:
            ordered.write.insertInto(name, overwrite=self.mode != "append")
        finally:
            spark.conf.set(_OVERWRITE_SETTING, before)
