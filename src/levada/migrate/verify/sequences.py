"""Runs a sequence with stand-ins for its tasks: once with all succeeding, and once with each failing."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from levada.errors import LevadaError, Problem
from levada.migrate.verify.results import PathResult
from levada.runner.job import Request
from levada.runner.workflows.rehearsal import Call, Rehearsal, Reply
from levada.runner.workflows.results import WorkflowResult

_FACTS: dict[str, dict[str, object]] = {"command": {"output": "1"}}


def rehearsed(document: Path, params: Mapping[str, object]) -> list[PathResult]:
    """Raises where the sequence's own logic fails."""
    rehearsal = Rehearsal(Request(document=document, params=params))
    first, called = _path(rehearsal, "")
    return [first, *(_path(rehearsal, each)[0] for each in called)]


def _plain(name: str) -> str:
    """Without the items of the loops around it."""
    return re.sub(r"(?s)\[.*?\]/", "/", name)


def _path(rehearsal: Rehearsal, failing: str) -> tuple[PathResult, list[str]]:
    called: dict[str, None] = {}

    def stand_in(call: Call) -> Reply:
        fails = _plain(call.name) == failing and failing not in called
        called[_plain(call.name)] = None
        return Reply("failed" if fails else "ok", _FACTS.get(call.type, {}))

    result = rehearsal.run(stand_in)
    if faults := _faults(result, failing):
        raise LevadaError.of([*faults, *[Problem(f"this happens when {failing} fails")] * bool(failing)])
    ran = sorted({_plain(each.name) for each in result.tasks if each.status not in ("skipped", "stopped")})
    return PathResult(failing=failing, status=result.status, tasks=ran), sorted(called)


def _faults(result: WorkflowResult, failing: str) -> list[Problem]:
    """A Terminator fails by design, and a loop fails with the task in it."""
    failed = [each for each in result.tasks if each.status == "failed"]
    meant = {p for each in failed if each.type == "abort" or _plain(each.name) == failing for p in each.problems}
    found = [problem for each in failed for problem in each.problems] if result.tasks else result.problems
    return [each for each in found if each not in meant]
