"""Where a person's or a model's answer can enter a conversion. `agents` supplies the answers."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from msgspec import Struct

from levada.migrate.expressions import Value, spark_type
from levada.migrate.gaps import Findings, Opening, fingerprint
from levada.migrate.model import Library, Stage, Type
from levada.migrate.stages.base import RULES, Need

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline
    from levada.migrate.translation.scope import RowScope

_OUTSIDE = r"(?i)connector|px$|file|source|target|load|bulk|oci|odbc|storedproc|^stp|mq|kafka|web|wsclient|http|ftp"
_ONLY_ON_ROWS = r"(?i)unopenedcontainer|pxgeneric|px(make|split|combine)\w+|\w*pivot\w*"


class Site(Struct, kw_only=True):
    """An expression in its place."""

    place: str
    original: str
    type: Type
    nullable: bool
    scope: RowScope

    @property
    def opening(self) -> Opening:
        return Opening("expression", self.place, fingerprint(self.original, spark_type(self.type)))


class Answers:
    """This one has none."""

    def with_routines(self, library: Library, findings: Findings) -> Library:
        """The library, with a `translation` on each routine that has an answer."""
        return library

    def expression(self, site: Site) -> Value | None:
        """Asked for an expression that the rules cannot translate."""
        return None

    def translated(self, site: Site) -> None:
        """Told of an expression that they can."""

    def order_need(self, stage: Stage, further: Need) -> Need | None:
        """What the stage's answer needs of its inputs, if it has one."""
        return None

    def stage(self, stage: Stage, pipeline: Pipeline) -> bool:
        """Whether an answer has given the stage's outputs their rows, in place of its rule."""
        return False

    def stage_has_gaps(self, stage: Stage, pipeline: Pipeline) -> None:
        """Told of a stage with gaps that steps could replace."""

    def settings(self, findings: Findings) -> None:
        """May take out the gaps of settings that a person has found not to affect rows."""


NO_ANSWERS = Answers()


def is_replaceable(stage: Stage, pipeline: Pipeline) -> bool:
    """Steps can stand only for a stage that turns declared columns into others, and is no source or target."""
    rule = RULES.get(stage.type.lower())
    is_end = 0 in rule.inputs if rule else bool(re.search(_OUTSIDE, stage.type))
    return (
        bool(stage.inputs)
        and any(each.kind != "reject" for each in stage.outputs)
        and not (is_end and not re.fullmatch(_ONLY_ON_ROWS, stage.type))
        and not any(each.stage == stage.name for each in pipeline.ends)
        and all(map(pipeline.has_rows, stage.inputs))
        and not (
            any(each.passes_all for each in stage.outputs)
            and any(pipeline.rows(each).open_schemas for each in stage.inputs)
        )
    )


def stage_opening(stage: Stage) -> Opening:
    pins = [*((each, each.input_pin) for each in stage.inputs), *((each, each.output_pin) for each in stage.outputs)]
    # Not the classes' own text, so that a field added to one does not make every override stale.
    told = [
        (
            link.name,
            pin,
            [(e.name, spark_type(e.type), e.derivation, e.key_expression, e.settings) for e in link.columns],
        )
        for link, pin in pins
    ]
    variables = [(each.name, each.expression, each.initial) for each in (*stage.variables, *stage.loop_variables)]
    logic = fingerprint(stage.type, repr((stage.settings, told, variables, stage.loop_condition)))
    return Opening(
        "stage", stage.name, logic, tuple(e.name for e in stage.inputs), tuple(e.name for e in stage.outputs)
    )
