"""Surrogate Key Generator: the old stage that counts from a value, and the one with a key source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from levada.migrate.assumptions import links
from levada.migrate.expressions import assign, quoted_name
from levada.migrate.expressions.values import BIGINT
from levada.migrate.gaps import GapError, no_key
from levada.migrate.model import Link, Stage
from levada.migrate.stages.base import OPTIONAL, Need, rule, uses_order
from levada.migrate.stages.generators import counted_rows
from levada.migrate.stages.numeric_settings import count_of, count_sql
from levada.migrate.translation.key_sources import KeySource, ignore_key_source
from levada.migrate.translation.rows import Field, Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def _send(link: Link, rows: Rows, keys: Sequence[Field], pipeline: Pipeline) -> None:
    """A key replaces an input column of its name. The editor maps it as `GenerateKey(name)`."""
    by_name = {each.name.lower(): each for each in keys}
    fields = (*(each for each in rows.fields if each.name.lower() not in by_name), *keys)
    scope, values = pipeline.scope(rows.with_fields(fields)), {}
    for each in link.columns:
        if call := re.fullmatch(r"(?i)\w*(?:key|surrogate)\w*\((.*)\)", each.derivation.strip()):
            values[each.name] = assign(by_name.get(call[1].strip().lower(), keys[0]).value, each.type, scope)
    pipeline.send(link, scope, values)


@rule("PxSurrogateKeyGenerator", order=uses_order)
def counter(stage: Stage, pipeline: Pipeline) -> None:
    rows, keys = pipeline.rows(stage.inputs[0]), []
    pipeline.assume(links.ONE_PARTITION)
    for each in stage.settings.all("key"):
        start = count_of(each.children.get("initial", default="0"), "initial key", pipeline)
        name = rows.free_name(f"_{each.value.strip()}")
        rows = rows.step(
            "surrogate_key", column=name, order_by=rows.order_by(), start=start if isinstance(start, int) else 0
        )
        if not isinstance(start, int):
            rows = rows.step("with_column", columns={name: f"{quoted_name(name)} + {count_sql(start)}"})
        rows = rows.but(working=(*rows.working, name))
        # The type only bounds the keys, as that of the output's column does again.
        each.children.ignore("type")
        keys.append(Field(stage.inputs[0].name, each.value.strip(), name, BIGINT, False))
    if not keys:
        raise no_key()
    _send(stage.outputs[0], rows, keys, pipeline)


def _administer(stage: Stage, pipeline: Pipeline) -> None:
    action = stage.settings.get("admin", default="create").lower()
    if stage.settings.flag("viewonly"):
        ignore_key_source(stage)
    elif "create" in action:
        KeySource(stage, pipeline).create()
    elif "delete" in action or "drop" in action:
        KeySource(stage, pipeline).delete()
    else:
        raise GapError("setting", "key source action", f'the action "{action}" on a key source is not known')


@rule(
    "PxSurrogateKeyGeneratorN",
    order=lambda link, further: Need.ALWAYS if link.target.outputs else Need.NONE,
    inputs=OPTIONAL,
    outputs=OPTIONAL,
)
def generator(stage: Stage, pipeline: Pipeline) -> None:
    """Its links decide what it does, and which of its settings count."""
    settings = stage.settings
    settings.ignore("admin", "viewonly", "update_action", "input_key", "output_key", "records")
    if not (stage.inputs or stage.outputs):
        _administer(stage, pipeline)
        return
    if not (name := settings.get("output_key" if stage.outputs else "input_key").strip()):
        raise GapError("setting", "no key", "the stage names no key column, so it does not compile")
    source = KeySource(stage, pipeline)
    if stage.inputs:
        rows = pipeline.rows(stage.inputs[0])
    else:
        rows = counted_rows(
            stage, count_of(settings.get("records", default="10"), "number of rows", pipeline), pipeline
        )
    if not stage.outputs:
        source.raise_to(rows, rows.field(name).value.sql)
        return
    rows, key = source.take(rows)
    link = stage.inputs[0].name if stage.inputs else ""
    _send(stage.outputs[0], rows, [Field(link, name, key.sql, BIGINT, False)], pipeline)
