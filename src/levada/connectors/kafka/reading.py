"""Messages as Arrow batches."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from levada.connectors.files import pruning
from levada.connectors.kafka import HEADERS, KafkaSource
from levada.connectors.kafka.client import Client, kafka
from levada.connectors.kafka.offsets import LOSS_HINT, named, offset_ranges
from levada.connectors.kafka.options import Partition
from levada.connectors.memory.frames import pyarrow
from levada.connectors.streams import Restriction, StreamTable
from levada.errors import LevadaError
from levada.pycode import Code, Invoke, invoke
from levada.spec import Setting, joined_text
from levada.sql import types
from levada.sql.types import Field

_FIELDS = (
    Field("key", types.BINARY),
    Field("value", types.BINARY),
    Field("topic", types.STRING),
    Field("partition", types.INT),
    Field("offset", types.BIGINT),
    Field("timestamp", types.TIMESTAMP),
    Field("timestampType", types.INT),
    Field("headers", HEADERS),
)
_TOPIC, _PARTITION, _OFFSET = 2, 3, 4
_BATCH_MESSAGES, _BATCH_SECONDS = 8192, 0.02


def _arrow_types() -> dict[str, Any]:
    arrow = pyarrow()
    headers = arrow.list_(arrow.struct([("key", arrow.string()), ("value", arrow.binary())]))
    kinds = [arrow.binary(), arrow.binary(), arrow.string(), arrow.int32(), arrow.int64()]
    return dict(
        zip((f.name for f in _FIELDS), [*kinds, arrow.timestamp("ms", "UTC"), arrow.int32(), headers], strict=True)
    )


class KafkaTable(StreamTable):
    def __init__(self, source: KafkaSource) -> None:
        self._paths, self._options = source.path, source.options
        self.label = ", ".join(source.path)
        self.fields = _FIELDS if source.options.include_headers else _FIELDS[:-1]
        self._ranges: dict[Partition, range] = {}
        """Shared with this table's copies, so that every scan in a run reads the same messages."""

    def spark_call(self) -> Invoke:
        options = self._options.for_spark()
        if not (self._options.subscribe or self._options.subscribe_pattern or self._options.assign):
            joined = joined_text([part for each in self._paths for part in (",", each)][1:])
            options["subscribe"] = topics = Setting(joined)
            topics.template = joined.template
        return invoke("read_by_connector", Code("spark"), "kafka", options)

    def batches(self, wanted: Sequence[int], restrictions: Sequence[Restriction]) -> Any:
        kafka()
        kinds = _arrow_types()
        schema = pyarrow().schema([(_FIELDS[at].name, kinds[_FIELDS[at].name]) for at in wanted])
        return pyarrow().RecordBatchReader.from_batches(schema, self._read(schema, restrictions))

    def _read(self, schema: Any, restrictions: Sequence[Restriction]) -> Iterator[Any]:
        settings = {
            # The library wants a group, though it joins none and commits nothing.
            "group.id": "levada",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error" if self._options.fail_on_data_loss else "earliest",
            "fetch.queue.backoff.ms": 5,
            "fetch.wait.max.ms": 20,
        }
        client = Client("Consumer", settings | self._options.client_settings())
        try:
            if not self._ranges:
                self._ranges.update(offset_ranges(client, self._paths, self._options))
            ranges = {
                each: left for each, offsets in self._ranges.items() if (left := _kept(each, offsets, restrictions))
            }
            with client.explained(f"read {self.label}"):
                for messages in messages_in(client, ranges):
                    yield _batch(messages, schema)
        finally:
            client.native.close()


def _kept(partition: Partition, offsets: range, restrictions: Sequence[Restriction]) -> range:
    start, stop = offsets.start, offsets.stop
    for each in restrictions:
        if each.field in (_TOPIC, _PARTITION) and not pruning.meets(partition[each.field - _TOPIC], each):
            return range(0)
        if each.field == _OFFSET and each.values:
            values = [value for value in each.values if isinstance(value, int)]
            start = start if each.operator in ("<", "<=") else max(start, min(values))
            stop = stop if each.operator.startswith(">") else min(stop, max(values) + 1)
    return range(start, stop)


def messages_in(client: Client, ranges: dict[Partition, range]) -> Iterator[list[Any]]:
    """A partition's last offsets may hold only transaction markers, or nothing, so its end is also told by an event."""
    library, consumer = kafka(), client.native
    ends = {each: offsets.stop for each, offsets in ranges.items()}
    unfinished, heard = set(ranges), time.monotonic()
    consumer.assign([library.TopicPartition(*each, offsets.start) for each, offsets in ranges.items()])
    while unfinished:
        messages = consumer.consume(_BATCH_MESSAGES, _BATCH_SECONDS)
        if not messages:
            if time.monotonic() - heard > client.seconds:
                raise LevadaError(f"Kafka at {client.servers} stopped answering for {named(min(unfinished))}")
            continue
        kind, reached = type(messages[0]), {}
        errors = list(map(kind.error, messages))
        if any(errors):
            for event in itertools.compress(messages, errors):
                reached[_partition_ended(client, event)] = event.offset()
            messages = [each for each, error in zip(messages, errors, strict=True) if error is None]
        places = zip(map(kind.topic, messages), map(kind.partition, messages), strict=True)
        last = {each: message.offset() for each, message in dict(zip(places, messages, strict=True)).items()}
        if any(offset >= ends[each] for each, offset in last.items()):
            messages = [each for each in messages if each.offset() < ends[each.topic(), each.partition()]]
        finished = {e for e in unfinished if max(reached.get(e, 0), last.get(e, -1) + 1) >= ends[e]}
        if finished:
            unfinished -= finished
            consumer.pause([library.TopicPartition(*each) for each in finished])
        if messages:
            yield messages
        heard = time.monotonic()


def _partition_ended(client: Client, event: Any) -> Partition:
    partition, error = (event.topic(), event.partition()), event.error()
    if error.name() != "_PARTITION_EOF":
        is_loss = error.name() == "_AUTO_OFFSET_RESET"
        reason = "its messages were deleted while it was being read" if is_loss else client.reason(error)
        raise LevadaError(f"cannot read {named(partition)}: {reason}", hint=LOSS_HINT * is_loss)
    return partition


def _batch(messages: list[Any], schema: Any) -> Any:
    arrow, kind = pyarrow(), type(messages[0])
    stamps = list(map(kind.timestamp, messages)) if {"timestamp", "timestampType"} & set(schema.names) else []

    def values(name: str) -> list[Any]:
        if name == "timestampType":
            # Java counts from -1 for no time, where librdkafka counts from 0.
            return [number - 1 for number, _ in stamps]
        return list(map(itemgetter(1), stamps) if name == "timestamp" else map(getattr(kind, name), messages))

    return arrow.record_batch([arrow.array(values(each.name), each.type) for each in schema], schema=schema)
