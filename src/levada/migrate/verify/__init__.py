"""Proves converted jobs by running them, cut off from their real databases, paths and commands."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from levada.document.load import tree_of
from levada.document.params import Bindings
from levada.errors import LevadaError
from levada.migrate.verify.dataflows import Task, verify_dataflow
from levada.migrate.verify.folders import DOCUMENT, Listed, jobs_in
from levada.migrate.verify.recorded import Recorded
from levada.migrate.verify.results import Agreement, JobResult, TargetResult, Verification
from levada.runner.running.run import reported

__all__ = ["Agreement", "JobResult", "TargetResult", "Verification", "verify"]

MOST_ROWS = 10_000
_FLOW = "flow.yaml"
_Place = str | os.PathLike[str]


def verify(
    folder: _Place,
    *,
    engine: Literal["embedded", "spark"] = "embedded",
    data: _Place | None = None,
    bind: Mapping[str, _Place] = {},
    params: Mapping[str, object] = {},
    rows: int = 40,
    on_job: Callable[[JobResult], None] = lambda _: None,
) -> Verification:
    """Verify a job's folder, or every job of a conversion. `on_job` is given each result as soon as it is known.

    A job that fails or differs is part of the result. Raises `LevadaError` only if the arguments are wrong.
    """
    if engine not in ("embedded", "spark") or not 0 < rows <= MOST_ROWS:
        raise LevadaError(f"the engine is embedded or spark, and the number of rows is from 1 to {MOST_ROWS:,}")
    with reported(Bindings({})):
        jobs = jobs_in(Path(folder))
        recorded = Recorded(data, bind) if data is not None or bind else None
    if bind and jobs[1:]:
        raise LevadaError("--bind names the stages of one job, and this folder holds several")
    task = Task(
        params=params, rows=rows, recorded=recorded, spark=functools.cache(_spark) if engine == "spark" else None
    )
    if task.spark:
        task.spark()
    results = []
    for each in jobs:
        results.append(_verified(Path(folder), each, task))
        on_job(results[-1])
    return Verification(success=all(each.success for each in results), jobs=results)


def _spark() -> Any:
    from levada.migrate.verify.on_spark import local_session

    return local_session()


def _verified(root: Path, listed: Listed, task: Task) -> JobResult:
    folder, started = root / (listed.folder or ""), time.perf_counter()
    result = JobResult(name=listed.name, folder=str(folder))
    try:
        if listed.status == "failed" or listed.folder is None:
            raise LevadaError("its export could not be read, so there is nothing to run")
        with reported(Bindings({})):
            _run(folder, task, result)
    except LevadaError as error:
        result.error = str(error)
    except Exception as error:  # One job must not end the verification of an estate.
        result.error = f"Levada has a fault on this job ({type(error).__name__}: {error})"
    compared = [each for target in result.targets for each in (target.on_spark, target.recorded) if each]
    result.success = not result.error and all(each.success for each in compared)
    result.seconds = round(time.perf_counter() - started, 3)
    return result


def _run(folder: Path, task: Task, result: JobResult) -> None:
    """A job with subroutines is a workflow around its flow."""
    documents = [folder / DOCUMENT, *filter(Path.is_file, [folder / _FLOW])]
    trees = {each: tree_of(each) for each in documents}
    entries: list[dict[str, Any]] = [each.plain() if isinstance(each.value, dict) else {} for each in trees.values()]
    gaps = [str(gap) for each in entries if isinstance(each.get("gaps"), list) for gap in each["gaps"]]
    if gaps:
        result.gaps = list(dict.fromkeys(gaps))
        raise LevadaError("\n  ".join([f"it has {len(result.gaps)} gap(s), so it was not run", *result.gaps]))
    for (document, tree), entry in zip(trees.items(), entries, strict=True):
        if "tasks" in entry:
            from levada.migrate.verify.sequences import rehearsed

            result.paths = rehearsed(document, task.params)
        else:
            verify_dataflow(document, tree, task, result)
