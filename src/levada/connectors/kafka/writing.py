"""Keeps an output's messages on disk, and sends them once everything else is published."""

from __future__ import annotations

import functools
import itertools
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

from levada.connectors.kafka import KafkaDestination
from levada.connectors.kafka.client import Client, kafka
from levada.connectors.memory.frames import pyarrow
from levada.connectors.systems import Delivery, Outgoing
from levada.errors import LevadaError
from levada.portable.formats.arrow_values import arrow_scalar

_AS_IN_JAVA = {"partitioner": "murmur2_random", "message.max.bytes": "1048576", "message.timeout.ms": "120000"}
"""Above all, a key goes to the same partition as it does from Spark."""
_RECORD_OVERHEAD = 36
_CHUNK_ROWS = 8192
_CREATION_SECONDS = 2


class KafkaDelivery(Delivery):
    joins_commit: ClassVar[bool] = False

    def __init__(self, scratch: Callable[[], str]) -> None:
        self._file = os.path.join(scratch(), f"messages-{os.urandom(8).hex()}.arrows")
        self._client: Client | None = None
        self._failures = self._doubtful = 0
        self._first_failure: Any = None

    def stage(self, destination: KafkaDestination, rows: Outgoing) -> int:
        settings: dict[str, Any] = _AS_IN_JAVA | destination.options.client_settings()
        keeps_order = settings.get("acks", "all") in ("all", "-1") and settings.get("retries") != "0"
        defaults = {"enable.idempotence": keeps_order, "queue.buffering.max.kbytes": 65_536}
        reports = {"delivery.report.only.error": True, "on_delivery": self._failed}
        self._client = client = Client("Producer", defaults | settings | reports)
        self._topic = str(destination.options.topic or destination.path)
        self._most_bytes = int(settings["message.max.bytes"])
        self._partitions = self._count_partitions(client)
        self._count = rows.stream(self._keep)
        # This also prompts the client to get its producer id, for which it would otherwise wait half a second.
        client.topics(self._topic)
        return self._count

    def _count_partitions(self, client: Client) -> int:
        """A broker that makes topics on demand needs a moment to do so."""
        deadline = time.monotonic() + _CREATION_SECONDS
        while (topic := client.topics(self._topic)[self._topic]).error and time.monotonic() < deadline:
            time.sleep(0.2)
        if topic.error:
            raise LevadaError(f'cannot write to the topic "{self._topic}": {client.reason(topic.error)}')
        return len(topic.partitions)

    def _keep(self, reader: Any) -> int:
        count = 0
        with pyarrow().ipc.new_stream(self._file, reader.schema) as spool:
            for batch in reader:
                self._check(batch, count)
                spool.write_batch(batch)
                count += batch.num_rows
        return count

    def _check(self, batch: Any, before: int) -> None:
        """Refuse now what the client would refuse half way through."""
        import pyarrow.compute as compute

        parts = [each for each in ("value", "key") if each in batch.schema.names]
        sizes = functools.reduce(
            compute.add, [compute.coalesce(compute.binary_length(batch[each]), arrow_scalar(0)) for each in parts]
        )
        if (largest := compute.max(sizes).as_py() or 0) + _RECORD_OVERHEAD > self._most_bytes:
            raise LevadaError(
                f"the message of row {before + compute.index(sizes, largest).as_py() + 1:,} has {largest:,} bytes, "
                f"and with its framing may have {self._most_bytes:,} at most",
                hint="Raise kafka.max.request.size, as far as the topic allows.",
            )
        if "partition" in batch.schema.names:
            for number in compute.min_max(batch["partition"]).as_py().values():
                if number is not None and not 0 <= number < self._partitions:
                    raise LevadaError(
                        f'a row asks for partition {number}, but "{self._topic}" has 0 to {self._partitions - 1}',
                        hint='Drop the column "partition" to let the key choose.',
                    )
        if "headers" in batch.schema.names and compute.struct_field(batch["headers"].flatten(), 0).null_count:
            raise LevadaError("a message's header has no key")

    def _failed(self, error: Any, _: Any) -> None:
        self._failures += 1
        self._doubtful += error.name() in ("_MSG_TIMED_OUT", "_TIMED_OUT", "REQUEST_TIMED_OUT", "_TRANSPORT")
        self._first_failure = self._first_failure or error

    def commit(self) -> None:
        assert self._client
        producer, queued = self._client.native, 0
        with pyarrow().OSFile(self._file) as file:
            batches = pyarrow().ipc.open_stream(file)
            for chunk in (b.slice(at, _CHUNK_ROWS) for b in batches for at in range(0, b.num_rows, _CHUNK_ROWS)):
                queued += self._queue(producer, chunk)
                if self._first_failure:
                    break
        try:
            producer.flush()
        except kafka().KafkaException as error:
            self._first_failure = self._first_failure or error
        if self._first_failure:
            unanswered = len(producer)
            doubtful = self._doubtful + unanswered
            raise LevadaError(
                f"{queued - self._failures - unanswered:,} of {self._count:,} messages were sent to "
                f'"{self._topic}": {self._client.reason(self._first_failure)}',
                hint=f"{doubtful:,} more got no answer, and may have arrived." * bool(doubtful),
            )

    def _queue(self, producer: Any, chunk: Any) -> int:
        """Gives how many were queued, which is all of them unless something failed."""
        columns = {name: _values(name, chunk[name]) for name in chunk.schema.names}
        absent = itertools.repeat(None)
        places = columns.get("partition", itertools.repeat(-1))
        messages = zip(
            columns["value"], columns.get("key", absent), places, columns.get("headers", absent), strict=False
        )
        produce, topic, count = producer.produce, self._topic, 0
        try:
            for value, key, partition, headers in messages:
                while True:
                    try:
                        if headers:
                            produce(topic, value, key, partition, headers=headers)
                        else:
                            produce(topic, value, key, partition)
                        break
                    except BufferError:
                        producer.poll(0.005)
                        if self._first_failure:
                            return count
                count += 1
            producer.poll(0)
        except kafka().KafkaException as error:
            self._first_failure = self._first_failure or error
        return count

    def close(self) -> None:
        with suppress(Exception):
            if self._client:
                self._client.native.purge(blocking=False)
            os.unlink(self._file)
        self._client = None


def _values(name: str, column: Any) -> Any:
    if name == "headers":
        return [row and [tuple(each.values()) for each in row] for row in column.to_pylist()]
    return (column.fill_null(arrow_scalar(-1)) if name == "partition" else column).to_pylist()
