"""What the formats that go through a Spark connector's jar have in common."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar

from levada.connectors.base import Options
from levada.connectors.systems import Delivery, Outgoing, SystemDestination
from levada.connectors.tables import Table
from levada.pycode import Invoke, invoke


def connector_options(options: Options) -> dict[str, Any]:
    """A connector takes a list or a mapping as JSON text."""
    written = options.as_written().items()
    return {key: json.dumps(value, default=str) if isinstance(value, list | dict) else value for key, value in written}


class ConnectorDestination(SystemDestination, kw_only=True):
    def spark_staging(self) -> dict[str, Any]:
        """The arguments of `ConnectorDelivery.stage`."""
        raise NotImplementedError

    def system(self) -> Hashable:
        return id(self)

    def waits_for(self, tables: Sequence[Table]) -> bool:
        """The run's result must be computed before a source is replaced."""
        return self.spark_staging()["mode"] != "append" and super().waits_for(tables)

    def begin(self, on_spark: bool, scratch: Callable[[], str]) -> Delivery:
        return _SparkDelivery()

    def spark_delivery(self) -> Invoke:
        return invoke("ConnectorDelivery")

    def staging_afresh(self) -> dict[str, Any]:
        """`spark_staging` for a full refresh."""
        return self.spark_staging()


class _SparkDelivery(Delivery):
    joins_commit: ClassVar[bool] = False

    def __init__(self) -> None:
        from levada.portable.spark.connectors import ConnectorDelivery

        self._delivery = ConnectorDelivery()

    def stage(self, destination: ConnectorDestination, rows: Outgoing) -> int:
        arguments = destination.staging_afresh() if rows.is_refresh else destination.spark_staging()
        return rows.on_spark(lambda frame: self._delivery.stage(frame, **arguments))

    def commit(self) -> None:
        self._delivery.commit()

    def close(self) -> None:
        self._delivery.close()
