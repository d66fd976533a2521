"""Runs or checks a document of any kind: a pipeline, a workflow or a quality model."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from levada.document.files import read_text
from levada.document.load import Written, tree_of
from levada.errors import LevadaError
from levada.runner.history import Recording
from levada.runner.job import Request
from levada.runner.results import PipelineResult
from levada.runner.running.actions import Monitor
from levada.runner.running.run import run

if TYPE_CHECKING:
    from levada.runner.inspection import CheckResult
    from levada.runner.workflows.results import WorkflowResult


def is_workflow(written: Written) -> bool:
    return _has_key(written, "tasks")


def is_model(written: Written) -> bool:
    return _has_key(written, "tables") and not (_has_key(written, "input") or _has_key(written, "inputs"))


def not_a_pipeline(written: Written) -> str:
    name = "MODEL" if isinstance(written, Mapping) else os.fspath(written)
    return f"this is a quality model, not a pipeline. Run it with: levada quality run {name}"


def _has_key(written: Written, key: str) -> bool:
    if isinstance(written, Mapping):
        return key in written
    try:
        # Most pipelines need not be parsed twice, and a pipe can be read only once.
        if not os.path.isfile(written) or key not in read_text(os.fspath(written)):
            return False
        entries = tree_of(written).value
    except LevadaError:
        return False
    return isinstance(entries, dict) and key in entries


def run_document(
    request: Request, monitor: Monitor | None = None, keep_frame: bool = True, resume: bool = False
) -> PipelineResult | WorkflowResult:
    """Run it and record the run. For a bad document or bad data, `success` is false and `error` says why."""
    if is_workflow(request.document):
        from levada.runner.workflows.run import run_workflow

        return run_workflow(request, monitor, resume)
    if is_model(request.document):
        return PipelineResult(request.file_name, error=not_a_pipeline(request.document))
    if resume:
        return PipelineResult(
            request.file_name, error="only a workflow can be resumed; a pipeline that failed wrote nothing"
        )
    with Recording(request, "pipeline") as recording:
        result = run(request, monitor, keep_frame)
        result.warnings += recording.finish(result.to_dict())
    return result


def check_document(request: Request) -> CheckResult:
    """Find its mistakes without running it: for a workflow, also those of the documents that it names."""
    if is_workflow(request.document):
        from levada.runner.workflows.checking import check_workflow

        return check_workflow(request)
    if is_model(request.document):
        from levada.runner.quality.checking import check_model

        return check_model(request)
    from levada.runner.inspection import check

    return check(request)
