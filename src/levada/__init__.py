"""Declarative data pipelines with the same result on an embedded engine and on Spark."""

from __future__ import annotations

import gc
import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from levada.errors import LevadaError
    from levada.portable.verdicts import ValidationResult
    from levada.runner.api import Levada, Pipeline
    from levada.runner.frame import Frame
    from levada.runner.quality import Quality
    from levada.runner.results import OutputMetrics, PipelineResult

__all__ = [
    "Frame",
    "Levada",
    "LevadaError",
    "OutputMetrics",
    "Pipeline",
    "PipelineResult",
    "Quality",
    "ValidationResult",
]

# Loaded on first use, so that `levada --help` and the like start at once.
_HOMES = {
    "Frame": "runner.frame",
    "Levada": "runner.api",
    "LevadaError": "errors",
    "OutputMetrics": "runner.results",
    "Pipeline": "runner.api",
    "PipelineResult": "runner.results",
    "Quality": "runner.quality",
    "ValidationResult": "portable.verdicts",
}


def __getattr__(name: str) -> object:
    # With Sparquet's name too, `from levada import Sparquet` is the only change that its users' code needs.
    name = "Levada" if name == "Sparquet" else name
    if name not in _HOMES:
        raise AttributeError(f"module 'levada' has no attribute {name!r}")
    # Importing makes many objects and no garbage, and is a tenth quicker without the collector.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return getattr(importlib.import_module(f"levada.{_HOMES[name]}"), name)
    finally:
        if was_collecting:
            gc.enable()
