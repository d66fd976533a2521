"""Connectors whose tables are in this process, and which note what the runner asks of them."""

import dataclasses
from typing import Annotated, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from levada.connectors.base import DESTINATIONS, SOURCES, Destination, Source
from levada.connectors.memory.frames import arrow_fields
from levada.connectors.streams import StreamTable
from levada.connectors.systems import Delivery, SystemDestination
from levada.errors import LevadaError


@dataclasses.dataclass
class World:
    tables: dict = dataclasses.field(default_factory=dict)
    states: dict = dataclasses.field(default_factory=dict)
    reads: list = dataclasses.field(default_factory=list)
    events: list = dataclasses.field(default_factory=list)
    failures: dict = dataclasses.field(default_factory=dict)
    """What to raise at an event."""

    def note(self, event):
        self.events.append(event)
        if event in self.failures:
            raise self.failures[event]

    def rows(self, name):
        return [tuple(row.values()) for row in self.tables[name].to_pylist()]


WORLD = World()


class MemoryTable(StreamTable):
    def __init__(self, name):
        self.label, self.fields = name, arrow_fields(WORLD.tables[name].schema)

    def batches(self, wanted, restrictions):
        table = WORLD.tables[self.label].select(wanted)
        told = [(self.fields[each.field].name, each.operator, *each.values) for each in restrictions]
        WORLD.reads.append((table.column_names, told))

        def batches():
            for at, batch in enumerate(table.to_batches(2)):
                WORLD.note(f"batch {at}")
                yield batch

        return pa.RecordBatchReader.from_batches(table.schema, batches())


class MemorySource(Source, kw_only=True):
    def open(self, reading):
        return MemoryTable(self.path[0])

    def before_run(self, spark):
        WORLD.note("before")

    def after_run(self, spark):
        WORLD.note("after")


class MemoryDelivery(Delivery):
    def __init__(self, system, scratch):
        self.system, self.scratch, self.tables, self.states = system, scratch, {}, {}

    def stage(self, destination, rows):
        WORLD.note(f"stage {destination.path}")
        table = pq.read_table(rows.parquet()[0]) if destination.by_file else rows.stream(_swallowing)
        if destination.rejects:
            negative = table.filter(pc.less(table[0], 0))
            self.refused = negative.append_column("why", pa.repeat("negative", len(negative)))
            table = table.filter(pc.greater_equal(table[0], 0))
        before = (WORLD.tables | self.tables).get(destination.path)
        adds = destination.mode == "append" and not rows.is_refresh and before is not None
        self.tables[destination.path] = pa.concat_tables([before, table]) if adds else table
        return len(table)

    def rejected(self):
        pq.write_table(self.refused, path := f"{self.scratch()}/refused.parquet")
        return [path]

    def put(self, name, text):
        self.states[self.system, name] = text

    def commit(self):
        WORLD.note(f"commit {self.system}")
        WORLD.tables |= self.tables
        WORLD.states |= self.states
        WORLD.note(f"committed {self.system}")

    def close(self):
        WORLD.events.append(f"close {self.system}")


def _swallowing(reader):
    """As a driver does, it hides the reader's own error."""
    try:
        return reader.read_all()
    except Exception:
        raise LevadaError("the driver gave up") from None


class MemoryDestination(SystemDestination, kw_only=True):
    """Its path is `system.table`. With `rejects`, it refuses the rows whose first value is negative."""

    keeps_state: ClassVar[bool] = True
    by_file: Annotated[bool, "Take Parquet files."] = False
    rejects: Annotated[Destination | None, "For refused rows."] = None

    def system(self):
        return self.path.partition(".")[0]

    def rejected_to(self):
        return self.rejects

    def begin(self, on_spark, scratch):
        return MemoryDelivery(self.system(), scratch)

    def read_state(self, name, spark=None):
        return WORLD.states.get((self.system(), name))


class BrokerDelivery(MemoryDelivery):
    joins_commit = False


class BrokerDestination(MemoryDestination, kw_only=True):
    keeps_state: ClassVar[bool] = False

    def begin(self, on_spark, scratch):
        return BrokerDelivery(self.system(), scratch)


EXTENSIONS = {
    (SOURCES.noun, "memory"): MemorySource,
    (DESTINATIONS.noun, "memory"): MemoryDestination,
    (DESTINATIONS.noun, "broker"): BrokerDestination,
}


def table(name="db.in", **columns):
    WORLD.tables[name] = pa.table(columns)
    return {"format": "memory", "path": name, "ingestion_ts": False}


def to(path="db.out", **fields):
    return {"format": "memory", "path": path, **fields}


def broker(**fields):
    return {"format": "broker", "path": "topic", **fields}
