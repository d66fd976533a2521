"""The stages that leave rows as they are: waves, range maps, and codings that the next stage undoes."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from levada.migrate.gaps import GapError
from levada.migrate.model import Stage
from levada.migrate.stages.base import NONE, ignores_order, rule
from levada.migrate.stages.funnel import copy

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_ROW_BY_ROW = {"PxCopy", "PxFilter", "PxSwitch", "PxModify", "PxPeek", "PxLookup", "PxChecksum", "ContainerLink"}
_ROW_BY_ROW |= {"CTransformerStage", "PxColumnImport", "PxColumnExport", "PxWaveGenerator"}
_PAIRS = {"PxCompress": "PxExpand", "PxEncode": "PxDecode"}
_INVERSES = {"gzip": "gunzip zcat", "compress": "uncompress zcat", "bzip2": "bunzip2 bzcat"}


def _sensitive_to_waves(stage: Stage) -> Stage | None:
    waiting, seen = list(stage.outputs), set[Stage]()
    while waiting:
        link = waiting.pop()
        after = link.target
        calls = " ".join(each.expression for each in after.variables) + " ".join(
            each.derivation for output in after.outputs for each in output.columns
        )
        if (
            link.input_pin.all("sort")
            or (after.outputs and after.type not in _ROW_BY_ROW)
            or "lastrow" in calls.lower()
        ):
            return after
        if after not in seen:
            seen.add(after)
            waiting += after.outputs
    return None


@rule("PxWaveGenerator")
def wave_generator(stage: Stage, pipeline: Pipeline) -> None:
    if after := _sensitive_to_waves(stage):
        raise GapError("stage", stage.type, f"{after.name} would work on each wave by itself")
    stage.settings.ignore_all()
    copy(stage, pipeline)


@rule("PxWriteRangeMap", order=ignores_order, outputs=NONE)
def write_range_map(stage: Stage, pipeline: Pipeline) -> None:
    """A range map only spreads rows over nodes."""
    stage.settings.ignore_all()
    stage.inputs[0].input_pin.ignore_all()
    copy(stage, pipeline)


def _undoes(second: Stage, first: Stage) -> bool:
    if _PAIRS.get(first.type) != second.type:
        return False
    coding, decoding = (each.settings.get("command", default="compress").strip() for each in (first, second))
    if first.type == "PxCompress":
        return coding == decoding
    program = re.fullmatch(r"(\w+)(?: +-[1-9cf]+)*", coding)
    inverses = [*_INVERSES[program[1]].split(), f"{program[1]} -d"] if program and program[1] in _INVERSES else []
    return any(re.fullmatch(rf"{each}c?(?: +-[cf]+)*", decoding) for each in inverses)


@rule(*_PAIRS)
def encode(stage: Stage, pipeline: Pipeline) -> None:
    if not _undoes(stage.outputs[0].target, stage):
        raise GapError(
            "stage", stage.type, "it packs rows in the engine's own format, and the next stage does not unpack them"
        )
    pipeline.arrive(stage.outputs[0], pipeline.rows(stage.inputs[0]))


@rule(*_PAIRS.values())
def decode(stage: Stage, pipeline: Pipeline) -> None:
    if not _undoes(stage, stage.inputs[0].source):
        raise GapError("stage", stage.type, "it unpacks rows that the stage before it did not pack")
    copy(stage, pipeline)
