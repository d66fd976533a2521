"""A destination beside what its folder already holds."""

from __future__ import annotations

import os

from levada.connectors.base import table_of
from levada.connectors.folder import FolderDestination
from levada.connectors.listing import local_path
from levada.errors import LevadaError, Problem, UnsupportedError, located
from levada.plan import build
from levada.plan.nodes import Node
from levada.portable.commit import Commit
from levada.portable.datasets import Dataset
from levada.runner.job import Job
from levada.runner.plan import Plan, Write
from levada.sql.coercion import cast


def target_of(destination: FolderDestination) -> str:
    with located(destination.path.location):
        return local_path(destination.path)


def mode_of(destination: FolderDestination, job: Job) -> str | None:
    return destination.effective_mode(
        str(job.configs.get("spark.sql.sources.partitionOverwriteMode")).lower() == "dynamic"
    )


def conformed(rows: Node, destination: FolderDestination, dataset: Dataset, mode: str | None) -> Node:
    """`rows` in the column order and types of the files that they will lie beside."""
    if mode != "append" and not (mode == "overwrite_partitions" and destination.partition_by):
        return rows
    split = len(rows.columns) - len(destination.partition_by)
    pairs = destination.conform(rows.columns[:split], list(dataset.data_files().values()))
    outputs = [a if (a.type, a.name) == (b.type, b.name) else build.named(cast(a, b.type), b.name) for a, b in pairs]
    return rows if outputs == list(rows.columns[:split]) else build.project(rows, [*outputs, *rows.columns[split:]])


def check_targets(plan: Plan, commit: Commit, job: Job) -> None:
    """Refuse, before any data is read, the first write to each target if it would do harm."""
    first: dict[str, Write] = {}
    problems: list[Problem] = []
    for write in plan.writes:
        if isinstance(destination := write.destination, FolderDestination):
            try:
                with located(destination.location):
                    if job.engine_name == "embedded":
                        destination.options.require_embedded()
                    dataset = commit.dataset(target_of(destination), _read_as_a_whole(plan, destination))
                    mode = mode_of(destination, job)
                    if first.setdefault(dataset.path, write) is write and dataset.admits(
                        mode, destination.tag, destination.partition_by
                    ):
                        conformed(write.rows, destination, dataset, mode)
            except UnsupportedError:
                raise
            except LevadaError as error:
                problems += error.problems
    if problems:
        raise LevadaError.of(problems)


def _read_as_a_whole(plan: Plan, destination: FolderDestination) -> set[str]:
    """The files of the target, if the run reads that very folder as a data set of the same format."""
    target = os.path.realpath(target_of(destination))
    found: set[str] = set()
    for table in map(table_of, plan.scans):
        source = getattr(table, "source", None)
        if (
            source
            and source.tag == destination.tag
            and target in [os.path.realpath(local_path(each)) for each in source.path]
        ):
            found.update(map(os.path.realpath, table.files))
    return found
