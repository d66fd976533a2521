"""Reads an Iceberg table through pyiceberg."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyiceberg import expressions
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.io.pyarrow import ArrowScan, _read_all_delete_files, schema_to_pyarrow
from pyiceberg.manifest import FileFormat
from pyiceberg.schema import Schema

from levada.connectors.lakehouse.iceberg_catalogs import locate
from levada.connectors.lakehouse.snapshots import DataFile, Draft, Key, NamedRestriction, Snapshot
from levada.connectors.parquet_batches import batches_of, open_parquet
from levada.errors import LevadaError, UnsupportedError, suggestion

STATE_PROPERTY = "levada.state."
_COMPARISONS: dict[str, Any] = {
    "=": expressions.EqualTo,
    "<": expressions.LessThan,
    "<=": expressions.LessThanOrEqual,
    ">": expressions.GreaterThan,
    ">=": expressions.GreaterThanOrEqual,
    "in": expressions.In,
    "is null": expressions.IsNull,
    "is not null": expressions.NotNull,
}


def open_iceberg(path: str, version: str | None = None, milliseconds: int | None = None) -> Snapshot:
    snapshot = IcebergSnapshot(str(path), *locate(path))
    if snapshot.table and (version is not None or milliseconds is not None):
        snapshot.travel(version, milliseconds)
    return snapshot


def partitioning_of(metadata: Any) -> list[str]:
    spelled = []
    for each in metadata.spec().fields:
        name, _, size = str(each.transform).rstrip("]").partition("[")
        column = metadata.schema().find_column_name(each.source_id)
        if name != "void":
            spelled.append(
                column if name == "identity" else f"{name}({size}, {column})" if size else f"{name}s({column})"
            )
    return spelled


def key_of(spec: Any, record: Any) -> Key:
    values = [record[at] for at in range(len(spec.fields))]
    return (spec.spec_id, *(str(each) if isinstance(each, float) else each for each in values)) if values else ()


class IcebergSnapshot(Snapshot):
    def __init__(self, label: str, catalog: Any, identifier: tuple[str, ...]) -> None:
        self.label, self.catalog, self.identifier = label, catalog, identifier
        self.identity = f"iceberg {catalog.name} {'.'.join(identifier)}"
        try:
            self.table: Any = catalog.load_table(identifier)
        except (NoSuchTableError, NoSuchNamespaceError):
            self.table = None
            return
        self.partitioning = partitioning_of(self.table.metadata)
        self._look_at(self.table.current_snapshot(), self.table.schema())

    def _look_at(self, snapshot: Any, columns: Schema) -> None:
        self._snapshot, self._columns, self.schema = snapshot, columns, schema_to_pyarrow(columns)

    def travel(self, version: str | None, milliseconds: int | None) -> None:
        table, reference = self.table, self.table.refs().get(version)
        if version is None:
            found, wanted = table.snapshot_as_of_timestamp(milliseconds), "snapshot as old as that"
        elif reference is None and version.lstrip("-").isdecimal():
            found, wanted = table.snapshot_by_id(int(version)), f"snapshot {version}"
        else:
            found, wanted = table.snapshot_by_name(version), f'branch or tag "{version}"'
        if found is None:
            raise LevadaError(f"{self.label} has no {wanted}", hint=suggestion(version or "", table.refs()))
        # As in Spark, a branch has the table's present columns, and anything else those of its own time.
        is_branch = reference is not None and reference.snapshot_ref_type == "branch"
        self._look_at(found, self._columns if is_branch else table.schemas().get(found.schema_id, self._columns))
        self.is_latest = version == "main"

    def latest(self) -> Snapshot:
        return IcebergSnapshot(self.label, self.catalog, self.identifier)

    def draft(self) -> Draft:
        from levada.connectors.lakehouse.iceberg_writing import IcebergDraft

        return IcebergDraft(self)

    def state(self, name: str) -> str | None:
        return self.table.properties.get(STATE_PROPERTY + name) if self.table else None

    def _plan(self, condition: Any) -> list[DataFile]:
        if not (self.table and self._snapshot):
            return []
        try:
            tasks = list(self.table.scan(condition, snapshot_id=self._snapshot.snapshot_id).plan_files())
        except ValueError as error:
            if "equality deletes" not in str(error):
                raise
            raise UnsupportedError(
                f"only Spark's Iceberg connector can read {self.label}: it has equality delete files",
                hint="Compacting the table removes them.",
            ) from None
        specs = self.table.specs()
        return [DataFile(t.file.file_path, key_of(specs[t.file.spec_id], t.file.partition), t) for t in tasks]

    @cached_property
    def _files(self) -> list[DataFile]:
        return self._plan(expressions.AlwaysTrue())

    def files(self) -> Sequence[DataFile]:
        return self._files

    def row_count(self) -> int | None:
        tasks = [each.entry for each in self._files]
        return None if any(each.delete_files for each in tasks) else sum(each.file.record_count for each in tasks)

    def files_for(self, restrictions: Sequence[NamedRestriction]) -> Sequence[DataFile]:
        # pyiceberg looks a name up among the present columns, where an old snapshot's may mean another.
        present = {each.name: each for each in self.table.schema().fields if "." not in each.name}
        unchanged = {each.name for each in self._columns.fields if present.get(each.name) == each}
        tests = [_condition(*each) for each in restrictions if each[0] in unchanged]
        return self._plan(expressions.And(expressions.AlwaysTrue(), *tests)) if tests else self._files

    def scan(self, names: Sequence[str], restrictions: Sequence[NamedRestriction]) -> Any:
        batches = (batch for file in self.files_for(restrictions) for batch in self.read(file, names))
        return pa.RecordBatchReader.from_batches(self.projected(names), batches)

    def read(self, file: DataFile, names: Sequence[str]) -> Iterator[Any]:
        io, schema, task = self.table.io, self.projected(names), file.entry
        if not task.delete_files and task.file.file_format == FileFormat.PARQUET:
            with io.new_input(file.path).open() as stream:
                # Most files hold their columns just as the table does, and the library takes long to find that out.
                if _holds_as_they_are((parquet := open_parquet(stream)).schema_arrow, schema):
                    for batch in batches_of(parquet, names):
                        yield batch.cast(schema)
                    return
        by_name = {each.name: each for each in self._columns.fields}
        scan = ArrowScan(self.table.metadata, io, Schema(*(by_name[each] for each in names)), expressions.AlwaysTrue())
        # The public calls hold whole files in memory, and read every file ahead of their consumer.
        for batch in scan._record_batches_from_scan_tasks_and_deletes([task], _read_all_delete_files(io, [task])):
            yield batch.cast(schema)


def _holds_as_they_are(stored: Any, wanted: Any) -> bool:
    """Whether a file has each of these columns, none of them nested, with the same name, id and type."""

    def described(field: Any) -> tuple[str, object, str]:
        return field.name, (field.metadata or {}).get(b"PARQUET:field_id"), str(field.type).removeprefix("large_")

    is_flat = not any(each.type.num_fields or "." in each.name for each in wanted)
    return is_flat and set(map(described, wanted)) <= set(map(described, stored))


def _condition(name: str, operator: str, values: tuple[Any, ...]) -> Any:
    if operator == ">= or null":
        return expressions.Or(_condition(name, ">=", values), _condition(name, "is null", ()))
    return _COMPARISONS[operator](name, *([values] if operator == "in" else values))
