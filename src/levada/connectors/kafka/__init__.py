"""Kafka, in batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import field, structs

from levada.connectors.base import DESTINATIONS, SOURCES, Source
from levada.connectors.kafka.options import KafkaReadOptions, KafkaWriteOptions
from levada.connectors.preparing import Prepared
from levada.connectors.spark.by_connector import ConnectorDestination
from levada.connectors.systems import Delivery
from levada.connectors.tables import Reading, Table
from levada.errors import LevadaError, suggestion
from levada.plan import build
from levada.plan.nodes import Node
from levada.spec import place_of
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Column
from levada.sql.types import ArrayType, Field, StructType

if TYPE_CHECKING:
    from levada.connectors.preparing import Planning

HEADERS = ArrayType(StructType((Field("key", types.STRING), Field("value", types.BINARY))))
_HELP = "Spark's option names, in any letter case. Those that start with `kafka.` go to the client."


def _is_for_spark(spark: Any) -> bool:
    """Whether Spark's own connector does the work. Only a Spark on this machine can do without it."""
    from levada.portable.spark.connectors import finds_connector
    from levada.portable.spark.files import runs_here

    return not runs_here(spark) or finds_connector(spark, "kafka")


@SOURCES.member("kafka")
class KafkaSource(Source, kw_only=True):
    """The messages in the topics named by `path`, as Spark's columns, up to the offsets that the run first sees."""

    options: Annotated[KafkaReadOptions, _HELP] = field(default_factory=KafkaReadOptions)

    def validate(self) -> None:
        super().validate()
        self.options.require_servers(self)
        if self.schema or self.rejects:
            hint = "Parse the value in a step, as with from_json(CAST(value AS string), 'id int')."
            raise self.refuse('a kafka source has fixed columns, so it takes neither "schema" nor "rejects"', hint)

    def open(self, reading: Reading) -> Table:
        from levada.connectors.kafka.reading import KafkaTable

        if not (reading.exporting or reading.unchecked):
            self.options.client_settings()
        return KafkaTable(self)

    def open_natively(self, spark: Any) -> Table | None:
        from levada.connectors.kafka.reading import KafkaTable

        return KafkaTable(self) if _is_for_spark(spark) else None


@DESTINATIONS.member("kafka")
class KafkaDestination(ConnectorDestination, kw_only=True):
    """A message for each row, sent to the topic named by `path` once everything else is published. It always adds."""

    options: Annotated[KafkaWriteOptions, _HELP] = field(default_factory=KafkaWriteOptions)
    is_for_spark: bool = False

    def validate(self) -> None:
        super().validate()
        self.options.require_servers(self)

    def prepared(self, rows: Node, planning: Planning) -> Prepared:
        reading = planning.reading
        is_for_spark = reading.exporting or (reading.spark is not None and _is_for_spark(reading.spark))
        if not is_for_spark:
            self.options.client_settings()
        columns = self._message_columns(rows.columns)
        kinds = {"key": types.BINARY, "value": types.BINARY, "partition": types.INT, "headers": HEADERS}
        message = build.project(rows, [build.named(cast(each, kinds[name]), name) for name, each in columns.items()])
        return Prepared(structs.replace(self, mode="append", is_for_spark=is_for_spark), message)

    def _message_columns(self, columns: Sequence[Column]) -> dict[str, Column]:
        by_name = {each.name.lower(): each for each in columns}
        found: dict[str, Column] = {}
        for part, named, usual in (
            ("value", self.options.value_column, "payload"),
            ("key", self.options.key_column, "header"),
        ):
            column = by_name.get((named or usual).lower()) or (None if named else by_name.get(part))
            if column is None and (named or part == "value"):
                hint = suggestion(named or usual, [each.name for each in columns], "Columns here")
                message = f'there is no column "{named or usual}" for the message\'s {part}'
                raise LevadaError(message, place_of(named), f'{hint} The option "{part}_column" names it.')
            if column and column.type not in (types.STRING, types.BINARY, types.NULL):
                message = f'a message\'s {part} is text or binary, but "{column.name}" is {column.type}'
                raise LevadaError(message, place_of(named), "Cast it to string, or use to_json.")
            found |= {part: column} if column else {}
        if (partition := by_name.get("partition")) and not partition.type.is_integral:
            raise LevadaError(f'the column "partition" chooses the partition, so it cannot be {partition.type}')
        if (headers := by_name.get("headers")) and headers.type.ddl.lower() not in _header_types():
            raise LevadaError(f'the column "headers" must be {HEADERS}, not {headers.type}')
        return found | {name: by_name[name] for name in ("partition", "headers") if name in by_name}

    def spark_staging(self) -> dict[str, Any]:
        return {"connector": "kafka", "options": {"topic": self.path, **self.options.for_spark()}, "mode": "append"}

    def begin(self, on_spark: bool, scratch: Callable[[], str]) -> Delivery:
        from levada.connectors.kafka.writing import KafkaDelivery

        return super().begin(on_spark, scratch) if self.is_for_spark else KafkaDelivery(scratch)


def _header_types() -> list[str]:
    return [HEADERS.ddl.lower(), HEADERS.ddl.lower().replace("binary", "string")]
