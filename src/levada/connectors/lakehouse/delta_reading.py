"""Reads a Delta table through delta-rs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import TableNotFoundError

from levada.connectors.files.pruning import meets
from levada.connectors.lakehouse.snapshots import DataFile, Draft, NamedRestriction, Snapshot
from levada.connectors.lakehouse.storage import Folder, folder_at, store_options
from levada.connectors.object_store.addresses import is_in_store
from levada.connectors.streams import Restriction
from levada.errors import LevadaError, UnsupportedError
from levada.portable.quoting import is_table_name

_SCHEMES = {"s3n": "s3", "gcs": "gs", "wasb": "abfs", "wasbs": "abfss"}
# Writers keep only the milliseconds of a file's greatest time.
_STATISTICS_STEP = timedelta(milliseconds=1)


def log_entry(version: int) -> str:
    return f"_delta_log/{version:020}.json"


def state_file(name: str, number: int) -> str:
    """Vacuum passes over a folder that starts with an underscore."""
    return f"_levada/{name}.{number}"


def partition_text(value: object) -> str | None:
    """As the protocol spells it in the log, where empty text is null."""
    if isinstance(value, datetime):
        text = value.replace(tzinfo=None).isoformat("T" if value.tzinfo else " ", "microseconds")
        return text + "Z" * bool(value.tzinfo)
    if isinstance(value, bool | float):
        return str(value).lower().replace("nan", "NaN").replace("inf", "Infinity")
    return None if value in (None, "") else format(value, "f" if isinstance(value, Decimal) else "")


def open_delta(path: str, as_of: int | datetime | None = None) -> Snapshot:
    if is_table_name(path):
        hint = f"A path with a dot and no slash is a table's name. For a folder, write ./{path}"
        raise UnsupportedError(f"only Spark's catalog can find the Delta table {path}", hint=hint)
    return DeltaSnapshot(str(path), folder_at(path), as_of)


class DeltaSnapshot(Snapshot):
    def __init__(self, label: str, folder: Folder, as_of: int | datetime | None = None) -> None:
        self.label, self.folder, self.identity = label, folder, f"delta {folder.address}"
        self.is_latest = as_of is None
        self.table: Any = self._load()
        if self.table:
            if as_of is not None:
                self._travel(as_of)
            self.schema = pa.schema(self.table.schema().to_arrow())
            self.partitioning = self.table.metadata().partition_columns

    def _load(self) -> DeltaTable | None:
        address, options = self.folder.address, None
        if is_in_store(address):
            options = store_options(address)
            options |= {"allow_http": "true"} if options.get("endpoint", "").startswith("http://") else {}
            address = re.sub(r"^\w+", lambda found: _SCHEMES.get(found[0], found[0]), address)
        elif self.folder.modified("_delta_log") is None:
            return None
        try:
            return DeltaTable(address, storage_options=options)
        except TableNotFoundError:
            return None

    def _travel(self, as_of: int | datetime) -> None:
        if isinstance(as_of, int) and not 0 <= as_of <= self.table.version():
            raise LevadaError(f"{self.label} has no version {as_of}; its latest is {self.table.version()}")
        self.table.load_as_version(as_of)
        # For a time before the first version, the library gives that version.
        if isinstance(as_of, datetime):
            made = self.folder.modified(log_entry(self.table.version()))
            if made is None or int(made * 1000) > as_of.timestamp() * 1000:
                raise LevadaError(f"{self.label} has no version as old as {as_of}")

    def latest(self) -> Snapshot:
        return DeltaSnapshot(self.label, self.folder)

    def draft(self) -> Draft:
        from levada.connectors.lakehouse.delta_writing import DeltaDraft

        return DeltaDraft(self)

    @cached_property
    def features(self) -> set[str]:
        protocol = self.table.protocol()
        return {*(protocol.reader_features or ()), *(protocol.writer_features or ())}

    @cached_property
    def configuration(self) -> dict[str, str]:
        return dict(self.table.metadata().configuration) if self.table else {}

    @cached_property
    def _actions(self) -> Any:
        return pa.RecordBatchReader.from_stream(self.table.get_add_actions()).read_all()

    @cached_property
    def _files(self) -> list[DataFile]:
        if not self.table:
            return []
        entries = self._actions.select(["path", "size_bytes", *["partition"] * bool(self.partitioning)]).to_pylist()
        return [
            DataFile(
                each["path"],
                tuple(partition_text(each["partition"][name]) for name in self.partitioning),
                each | {"number": number},
            )
            for number, each in enumerate(entries)
        ]

    def files(self) -> Sequence[DataFile]:
        return self._files

    def files_for(self, restrictions: Sequence[NamedRestriction]) -> Sequence[DataFile]:
        """By their partitions alone."""
        tests = [(name, Restriction(0, *test)) for name, *test in restrictions if name in self.partitioning]  # type: ignore[arg-type]
        return [each for each in self._files if all(meets(each.entry["partition"][name], test) for name, test in tests)]

    @cached_property
    def has_deletion_vectors(self) -> bool:
        return "deletionVectors" in self.features and any(each.num_rows for each in self.table.deletion_vectors())

    def check_mergeable(self) -> None:
        # Rows are matched from the bare files, where deleted ones would count too.
        self.draft().check_removal(self.files() if self.has_deletion_vectors else ())
        if self.configuration.get("delta.enableChangeDataFeed") == "true":
            raise UnsupportedError(
                f"only Spark's Delta connector can change rows of {self.label}: it has a change feed"
            )
        if any(re.match(r"\w+:/|/", each.path) for each in self.files()):
            raise UnsupportedError(
                f"only Spark's Delta connector can change rows of {self.label}: it is a shallow clone"
            )

    def row_count(self) -> int | None:
        if "deletionVectors" in self.features:
            return None
        counts = self._actions["num_records"]
        return None if counts.null_count else sum(counts.to_pylist())

    def state(self, name: str) -> str | None:
        number = self.table.transaction_version(name) if self.table else None
        if "delta.setTransactionRetentionDuration" in self.configuration:
            raise LevadaError(
                f"{self.label} would forget what was loaded: it sets delta.setTransactionRetentionDuration"
            )
        text = None if number is None else self.folder.read(state_file(name, number))
        if number is not None and text is None:
            hint = "Restore it, or run with --full-refresh to load everything again."
            raise LevadaError(f"the state file {state_file(name, number)} of {self.label} is missing", hint=hint)
        return text

    def scan(self, names: Sequence[str], restrictions: Sequence[NamedRestriction]) -> Any:
        predicate = " AND ".join(filter(None, (_predicate(*each) for each in restrictions)))
        return pa.RecordBatchReader.from_stream(self.table.scan(list(names), predicate or None))

    def read(self, file: DataFile, names: Sequence[str]) -> Iterator[Any]:
        from levada.connectors.parquet_batches import batches_of, open_parquet

        schema, constants = self.projected(names), self.partitioning
        with self.folder.open(unquote(file.path)) as stream:
            parquet = open_parquet(stream)
            present = {each.lower(): each for each in parquet.schema_arrow.names}
            stored = {
                each: present[each.lower()] for each in names if each not in constants and each.lower() in present
            }
            for batch in batches_of(parquet, list(stored.values())):
                arrays = [
                    batch[stored[each.name]].cast(each.type)
                    if each.name in stored
                    else self._constant(file, each, batch.num_rows)
                    for each in schema
                ]
                yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    def _constant(self, file: DataFile, field: Any, count: int) -> Any:
        """A column that is not in the file: its partition's value, or null."""
        if field.name not in self.partitioning:
            return pa.nulls(count, field.type)
        return pa.repeat(self._actions["partition"][file.entry["number"]][field.name].cast(field.type), count)


def _predicate(name: str, operator: str, values: tuple[Any, ...]) -> str | None:
    """In DataFusion's SQL."""
    column = '"' + name.replace('"', '""') + '"'
    if operator == ">= or null":
        return f"({_predicate(name, '>=', values)} OR {column} IS NULL)"
    if not values:
        return None if operator == "in" else f"{column} {operator}"
    if isinstance(values[0], datetime):
        early = max(min(values).replace(tzinfo=None), datetime.min + _STATISTICS_STEP) - _STATISTICS_STEP
        bounds = [f"{column} >= {_constant(early.replace(tzinfo=min(values).tzinfo))}"] * (operator[0] != "<")
        return " AND ".join(bounds + [f"{column} <= {_constant(max(values))}"] * (operator[0] != ">"))
    return f"{column} {operator} ({', '.join(map(_constant, values))})"


def _constant(value: object) -> str:
    if isinstance(value, datetime):
        zone = 'Some("UTC")' if value.tzinfo else "None"
        return f"arrow_cast('{value.isoformat()}', 'Timestamp(Microsecond, {zone})')"
    if isinstance(value, date):
        return f"DATE '{value.isoformat()}'"
    if isinstance(value, Decimal):
        scale = len((text := format(value, "f")).partition(".")[2])
        return f"CAST('{text}' AS DECIMAL({max(len(text.lstrip('-0').replace('.', '')), 1)}, {scale}))"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)
