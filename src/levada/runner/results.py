"""What a run gives back."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import msgspec

from levada.errors import Problem
from levada.portable.verdicts import ValidationResult


@dataclasses.dataclass
class OutputMetrics:
    format: str
    path: str
    mode: str
    rows_written: int
    rows_from: str = "write_metrics"
    role: str = "output"
    """`output`, or for a side output `report`, `valid`, `invalid`, `failed_rows` or `rejects`."""


@dataclasses.dataclass
class StepTime:
    step: str
    seconds: float


@dataclasses.dataclass
class PipelineResult:
    pipeline_name: str
    success: bool = False
    skipped: bool = False
    rows_read: int = 0
    rows_written: int = 0
    """Summed over the main outputs. It is 0 unless they were published."""
    validation_results: list[ValidationResult] = dataclasses.field(default_factory=list)
    output_metrics: list[OutputMetrics] = dataclasses.field(default_factory=list)
    side_outputs: list[OutputMetrics] = dataclasses.field(default_factory=list)
    error: str | None = None
    problems: list[Problem] = dataclasses.field(default_factory=list)
    """The error's parts, each with its location."""
    warnings: list[str] = dataclasses.field(default_factory=list)
    recognised: list[str] = dataclasses.field(default_factory=list)
    """What was found out about the files that the options did not say."""
    skip_reason: str | None = None
    engine: str = ""
    engine_reason: str = ""
    seconds: float = 0.0
    step_times: list[StepTime] = dataclasses.field(default_factory=list)
    output_df: Any = dataclasses.field(default=None, repr=False, compare=False)
    """The data after the main steps: a `Frame` or, on Spark, a DataFrame."""

    def summary(self) -> str:
        if not self.success:
            return f"[FAIL] {self.pipeline_name}: {(self.error or '').partition(chr(10))[0]}"
        if self.skipped:
            return f"[SKIP] {self.pipeline_name}: {self.skip_reason} ({self.rows_read:,} rows read)"
        passed = sum(each.passed for each in self.validation_results)
        rules = f"{passed}/{len(self.validation_results)} rules passed"
        return f"[OK] {self.pipeline_name}: {self.rows_read:,} rows read, {self.rows_written:,} written, {rules}"

    def to_dict(self) -> dict[str, Any]:
        """Every field but `output_df`, as plain JSON values. NaN and infinity become text."""
        plain = {each.name: getattr(self, each.name) for each in dataclasses.fields(self) if each.name != "output_df"}
        result: dict[str, Any] = msgspec.to_builtins(plain, enc_hook=str)
        for rule in result["validation_results"]:
            if (value := rule["metric_value"]) is not None and not math.isfinite(value):
                rule["metric_value"] = str(value).replace("nan", "NaN").replace("inf", "Infinity")
        return result
