"""What a workflow's run gives back."""

from __future__ import annotations

import dataclasses
from collections import Counter
from typing import Any, Literal

import msgspec

from levada.errors import Problem

Status = Literal["ok", "warning", "failed", "skipped", "stopped"]


@dataclasses.dataclass
class TaskResult:
    name: str
    """Inside a loop or another workflow, a path such as `days[3]/load`."""
    type: str
    status: Status = "ok"
    detail: str = ""
    attempts: int = 0
    seconds: float = 0.0
    resumed: bool = False
    """It had finished in an earlier run, and was not run again."""
    rows_read: int = 0
    rows_written: int = 0
    problems: list[Problem] = dataclasses.field(default_factory=list)
    pipeline: dict[str, Any] | None = None
    """For a pipeline, its own result."""


@dataclasses.dataclass
class WorkflowResult:
    name: str
    success: bool = False
    status: Status = "failed"
    error: str | None = None
    problems: list[Problem] = dataclasses.field(default_factory=list)
    warnings: list[str] = dataclasses.field(default_factory=list)
    tasks: list[TaskResult] = dataclasses.field(default_factory=list)
    """In the order in which they ended."""
    variables: dict[str, Any] = dataclasses.field(default_factory=dict)
    rows_read: int = 0
    rows_written: int = 0
    seconds: float = 0.0
    can_resume: bool = False

    def summary(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in Counter(t.status for t in self.tasks).items())
        if not self.tasks and self.error:
            return f"[FAIL] {self.name}: {self.error.partition(chr(10))[0]}"
        label = {"ok": "OK", "warning": "WARN"}.get(self.status, "FAIL")
        return f"[{label}] {self.name}: {counts or 'no tasks'} in {self.seconds:.2f} s"

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self, enc_hook=str))
