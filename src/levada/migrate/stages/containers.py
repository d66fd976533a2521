"""What is left of containers once `flattened` has opened them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from levada.migrate.gaps import GapError
from levada.migrate.model import Stage
from levada.migrate.stages.base import ANY, rule
from levada.migrate.translation.containers import BOUNDARY, UNOPENED

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


@rule(BOUNDARY)
def boundary(stage: Stage, pipeline: Pipeline) -> None:
    pipeline.send(stage.outputs[0], pipeline.rows(stage.inputs[0]))


@rule(UNOPENED, inputs=ANY, outputs=ANY)
def unopened(stage: Stage, pipeline: Pipeline) -> None:
    raise GapError("stage", stage.settings.get("subject"), stage.settings.get("reason"))
