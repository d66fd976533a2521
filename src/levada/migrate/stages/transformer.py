"""The parallel Transformer."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from levada.migrate.gaps import GapError
from levada.migrate.model import Stage
from levada.migrate.stages.base import ANY, SOME, rule
from levada.migrate.stages.server_transformer import server_transformer, transformer_need
from levada.migrate.transformer.outputs import Transformation
from levada.migrate.transformer.scope import TransformerScope
from levada.migrate.transformer.surrogates import next_surrogate_key
from levada.migrate.translation.key_sources import ignore_key_source

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


@rule("CTransformerStage", order=transformer_need, inputs=SOME, outputs=ANY)
def transformer(stage: Stage, pipeline: Pipeline) -> None:
    if pipeline.job.is_server:
        server_transformer(stage, pipeline)
        return
    if stage.inputs[1:]:
        raise GapError("link", "input links of a Transformer", "a Transformer with several inputs does not compile")
    stage.inputs[0].input_pin.ignore("multirow")
    # Where keys come from matters only to NextSurrogateKey, which reads these itself.
    ignore_key_source(stage)
    for link in stage.outputs:
        link.output_pin.ignore("errorpin", *["reject", "rowlimit"] * (link.kind == "reject"))
    scope = TransformerScope(stage, pipeline, pipeline.rows(stage.inputs[0]))
    scope.lazy["nextsurrogatekey()"] = partial(next_surrogate_key, scope)
    Transformation(stage, pipeline, scope).run()
