"""Runs or checks a document of either kind: a pipeline or a workflow."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from levada.document.files import read_text
from levada.document.load import Written, tree_of
from levada.errors import LevadaError
from levada.runner.actions import Monitor
from levada.runner.history import Recording
from levada.runner.job import Request
from levada.runner.results import PipelineResult
from levada.runner.run import run

if TYPE_CHECKING:
    from levada.runner.inspection import CheckResult
    from levada.runner.workflows.results import WorkflowResult


def is_workflow(written: Written) -> bool:
    if isinstance(written, Mapping):
        return "tasks" in written
    try:
        # Most pipelines need not be parsed twice, and a pipe can be read only once.
        if not os.path.isfile(written) or "tasks" not in read_text(os.fspath(written)):
            return False
        entries = tree_of(written).value
    except LevadaError:
        return False
    return isinstance(entries, dict) and "tasks" in entries


def run_document(
    request: Request, monitor: Monitor | None = None, keep_frame: bool = True, resume: bool = False
) -> PipelineResult | WorkflowResult:
    """Run it and record the run. For a bad document or bad data, `success` is false and `error` says why."""
    if is_workflow(request.document):
        from levada.runner.workflows.run import run_workflow

        return run_workflow(request, monitor, resume)
    if resume:
        return PipelineResult("", error="only a workflow can be resumed; a pipeline that failed wrote nothing")
    with Recording(request, "pipeline") as recording:
        result = run(request, monitor, keep_frame)
        result.warnings += recording.finish(result.to_dict())
    return result


def check_document(request: Request) -> CheckResult:
    """Find its mistakes without running it: for a workflow, also those of the documents that it names."""
    if is_workflow(request.document):
        from levada.runner.workflows.checking import check_workflow

        return check_workflow(request)
    from levada.runner.inspection import check

    return check(request)
