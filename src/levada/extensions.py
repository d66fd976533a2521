"""Base classes for PySpark extensions in Sparquet's style. A run that uses one goes to Spark."""

from __future__ import annotations

from typing import Any

from levada.portable.verdicts import ValidationResult

__all__ = ["BaseReader", "BaseTransformation", "BaseValidator", "BaseWriter", "PipelineStop", "ValidationResult"]


class PipelineStop(Exception):
    """Raise it in a transformation to end the run as skipped."""


class _WithSession:
    def __init__(self, spark: Any, config: Any) -> None:
        self.spark, self.config = spark, config


class BaseReader(_WithSession):
    """`config` has `format`, `path` and `options`."""

    def read(self) -> Any:
        raise NotImplementedError


class BaseWriter(_WithSession):
    """`config` also has `mode`, `columns` and `partition_by`. It runs after the other outputs are published."""

    def write(self, df: Any) -> None:
        raise NotImplementedError


class BaseTransformation:
    """`config.params` holds the step's fields, and `runtime` the collected variables."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.runtime: dict[str, object] = {}

    def apply(self, df: Any) -> Any:
        raise NotImplementedError


class BaseValidator:
    """`params` holds the rule's fields. Define `run` or `validate`, and `violation` to fill a quarantine."""

    def __init__(self, rule: Any) -> None:
        self.rule, self.params = rule, rule.params

    def validate(self, df: Any) -> ValidationResult:
        raise NotImplementedError

    def run(self, df: Any) -> ValidationResult:
        return self.validate(df)
