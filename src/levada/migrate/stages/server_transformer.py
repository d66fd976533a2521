"""The Transformer of server jobs, which also looks rows up, and the BASIC Transformer of parallel jobs."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from msgspec import structs

from levada.migrate.assumptions import files as assumed
from levada.migrate.expressions import Value, condition, quoted_name, translate
from levada.migrate.expressions.values import BOOLEAN, literal
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage
from levada.migrate.stages.base import ANY, Need, rule
from levada.migrate.transformer.outputs import Transformation, depends_on_order
from levada.migrate.transformer.scope import TransformerScope

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def reference_need(link: Link) -> Need:
    """A hashed file has one row per key, so none of its rows comes first."""
    return Need.NONE if link.source.type == "CHashedFileStage" and not link.input_pin.flag("multirow") else Need.ALWAYS


def _look_up(link: Link, scope: TransformerScope, pipeline: Pipeline) -> None:
    keys = [each for each in link.columns if each.key_expression.strip()]
    if not keys:
        raise GapError("setting", "no key", f"the reference link {link.name} has no key expression")
    pipeline.assume(assumed.SERVER_LOOKUP)
    wanted = [translate(each.key_expression, scope, each.type) for each in keys]
    reference, gives_all = pipeline.rows(link), link.input_pin.flag("multirow")
    is_unique = not reference_need(link) and len(keys) == sum(each.is_key for each in link.columns)
    if not (gives_all or is_unique):
        names = [reference.field(each.name).column for each in keys]
        reference = reference.step("keep_first", keys=names, order_by=reference.order_by(names))
    reference = reference.but(order=reference.order * gives_all).apart_from(scope.rows)
    matched = [reference.field(each.name).value for each in keys]
    on = " AND ".join(f"{ours:+} = {theirs}" for ours, theirs in zip(wanted, matched, strict=True))
    optional = reference.but(fields=tuple(structs.replace(each, nullable=True) for each in reference.fields))
    scope.restart(scope.rows.step("join", input=reference, on=on, how="left").beside(optional))
    missed = f"{quoted_name(reference.field(keys[0].name).column)} IS NULL"
    scope.names[f"{link.name.lower()}.notfound"] = Value(missed, BOOLEAN, False)


def _is_rejected(link: Link, scope: TransformerScope) -> Value:
    text = link.output_pin.get("constraint").strip()
    return Value(f"NOT coalesce({condition(text, scope)}, false)", BOOLEAN, False) if text else literal(False)


def server_transformer(stage: Stage, pipeline: Pipeline) -> None:
    stream, *references = sorted(stage.inputs, key=lambda each: each.kind == "reference")
    if any(each.kind != "reference" for each in references):
        raise GapError("link", "input links of a Transformer", "a Transformer with two stream inputs does not compile")
    stream.input_pin.ignore("multirow")
    scope = TransformerScope(stage, pipeline, pipeline.rows(stream))
    for link in references:
        _look_up(link, scope, pipeline)
    for link in stage.outputs:
        link.output_pin.ignore("errorpin")
        if not link.output_pin.flag("reject") and "rejected" not in link.output_pin.get("constraint").lower():
            scope.lazy[f"{link.name.lower()}.rejected"] = partial(_is_rejected, link, scope)
    Transformation(stage, pipeline, scope).run()


def transformer_need(link: Link, further: Need) -> Need:
    if link.kind == "reference":
        return reference_need(link)
    return Need.ALWAYS if depends_on_order(link.target) else further


@rule("PxSVTransformer", order=transformer_need, outputs=ANY)
def basic_transformer(stage: Stage, pipeline: Pipeline) -> None:
    language = pipeline.language
    pipeline.language = language | {"dialect": "basic"}
    try:
        server_transformer(stage, pipeline)
    finally:
        pipeline.language = language
