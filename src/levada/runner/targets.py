"""A destination beside what its folder already holds."""

from __future__ import annotations

import os

from msgspec import structs

from levada.connectors.base import table_of
from levada.connectors.folder import FolderDestination
from levada.connectors.listing import is_remote, local_path
from levada.engines.base import Engine
from levada.errors import LevadaError, Problem, UnsupportedError, located
from levada.plan import build
from levada.plan.lineage import Lineage
from levada.plan.nodes import Node
from levada.portable.commit import Commit
from levada.portable.datasets import STATE_PREFIX, Dataset
from levada.runner import on_spark
from levada.runner.job import Job
from levada.runner.plan import Plan, Write, scans_under
from levada.sql.coercion import cast
from levada.sql.types import NULL


def target_of(destination: FolderDestination, job: Job) -> str:
    with located(destination.path.location):
        return os.path.expanduser(destination.path) if job.engine_name == "spark" else local_path(destination.path)


def mode_of(destination: FolderDestination, job: Job) -> str | None:
    if destination.mode == "append" and job.request.full_refresh and job.is_incremental:
        return "overwrite"
    by_default = str(job.configs.get("spark.sql.sources.partitionOverwriteMode")).lower() == "dynamic"
    return destination.effective_mode(by_default)


def _check_incremental(write: Write, dataset: Dataset, mode: str | None, plan: Plan) -> None:
    if write.role == "output" and mode in (None, "ignore", "error"):
        raise LevadaError(
            "with an incremental source, each output must say what becomes of the rows loaded before",
            hint="Set mode to append to keep them, or to overwrite or overwrite_partitions to replace them.",
        )
    ours = {each.file_name for each in plan.increments}
    if (
        mode == "overwrite"
        and write.destination.mode == "append"
        and any(name.startswith(STATE_PREFIX) and name not in ours for name in dataset.before)
    ):
        raise LevadaError(
            f"another incremental source also loads {dataset.path}, and a full refresh would remove its rows"
        )


def conformed(
    rows: Node, destination: FolderDestination, dataset: Dataset, mode: str | None, engine: Engine | None = None
) -> Node:
    """`rows` in the column order and types of the files that they will lie beside."""
    if not dataset.keeps_files(mode, destination.partition_by):
        return rows
    if is_remote(dataset.path):
        return on_spark.conformed(rows, destination, dataset, engine) if engine else rows
    split = len(rows.columns) - len(destination.partition_by)
    own = rows.columns[:split]
    # A column that was empty on this day has no type of its own to defend.
    scans = [each for each in scans_under(rows) if table_of(each).empty_columns]
    empty = {each for scan in scans for each in scan.columns if each.name in table_of(scan).empty_columns}
    lineage = Lineage(*[rows] * bool(empty))
    offered = [
        structs.replace(each, type=NULL)
        if empty & lineage.originals((each,)) and len(lineage.sources[each]) == 1
        else each
        for each in own
    ]
    by_id = {each.id: each for each in own}
    pairs = [
        (by_id[a.id], b if b.type != NULL else by_id[a.id])
        for a, b in destination.conform(offered, list(dataset.data_files().values()))
    ]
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
                    dataset = commit.dataset(target_of(destination, job), _read_as_a_whole(plan, destination))
                    mode = mode_of(destination, job)
                    if plan.increments:
                        _check_incremental(write, dataset, mode, plan)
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
    if is_remote(destination.path):
        return set()
    target = os.path.realpath(local_path(destination.path))
    found: set[str] = set()
    for table in plan.tables:
        source = getattr(table, "source", None)
        if (
            source
            and source.tag == destination.tag
            and target in [os.path.realpath(local_path(each)) for each in source.path if not is_remote(each)]
        ):
            found.update(map(os.path.realpath, table.files))
    return found
