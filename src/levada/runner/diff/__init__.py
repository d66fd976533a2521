"""The differences between two data sets."""

from levada.runner.diff.results import DiffResult
from levada.runner.diff.sides import diff

__all__ = ["DiffResult", "diff"]
