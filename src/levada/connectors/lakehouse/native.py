"""Tables that Spark reads and writes with its own connector."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from levada.connectors.spark.tables import FrameTable
from levada.connectors.systems import Delivery, Outgoing
from levada.connectors.tables import Table

if TYPE_CHECKING:
    from levada.connectors.lakehouse.specs import LakeDestination, LakeSource


def is_native(spark: Any, table_format: str) -> bool:
    """Only a Spark on this machine can do without the connector."""
    from levada.portable.spark.connectors import finds_connector
    from levada.portable.spark.files import runs_here

    return not runs_here(spark) or finds_connector(spark, table_format)


def native_table(spark: Any, source: LakeSource) -> Table:
    from levada.portable.spark.lakehouse import read_lake_table

    path = source.path[0]
    return FrameTable(read_lake_table(spark, source.tag, path, source.spark_options(), source.stand_in), path)


class NativeDelivery(Delivery):
    joins_commit: ClassVar[bool] = False

    def __init__(self) -> None:
        self._writes: Any = None

    def stage(self, destination: LakeDestination, rows: Outgoing) -> int:
        from levada.portable.spark.lakehouse import LakeTableWrites

        def stage(frame: Any) -> int:
            self._writes = self._writes or LakeTableWrites(frame.sparkSession, destination.tag, destination.path)
            return int(self._writes.stage(frame, **destination.spark_staging()))

        return rows.on_spark(stage)

    def commit(self) -> None:
        if self._writes:
            self._writes.commit()
