"""Steps that bring in a second data set."""

from __future__ import annotations

import itertools
import re
from typing import Annotated, ClassVar, Literal

from levada.connectors.base import Source
from levada.errors import LevadaError, located
from levada.plan import build
from levada.plan.lowering import Context, Step, step
from levada.plan.nodes import Join as JoinNode
from levada.plan.nodes import JoinKind, Node
from levada.spec import Sql, Text
from levada.sql.expressions import TRUE, Column, literal

INGESTION_TS = "ingestion_ts"
How = Literal[
    "inner", "cross", "left", "leftouter", "left_outer", "right", "rightouter", "right_outer", "outer", "full",
    "fullouter", "full_outer", "semi", "leftsemi", "left_semi", "anti", "leftanti", "left_anti",
]  # fmt: skip
_KINDS: dict[str, JoinKind] = {
    "semi": "semi",
    "anti": "anti",
    "left": "left",
    "right": "right",
    "outer": "full",
    "full": "full",
}


class _TwoSided(Step, kw_only=True):
    retired: ClassVar = {"with": 'The second source is called "input" now.'}

    input: Annotated[Source | Text, "The other side: a source, or the name of a data set."]
    with_transformations: Annotated[list[Step], "Steps applied to the other side first."] = []

    def other_side(self, context: Context) -> Node:
        return context.steps(self.with_transformations, context.source(self.input))


@step("join")
class Join(_TwoSided, kw_only=True):
    """Join with another data set. A right column whose name is taken gains `_r`, then `_r2` and so on."""

    on: Annotated[
        Sql | list[Text] | None,
        "Names present on both sides, which then appear once and first; or a condition over `l` and `r`.",
    ] = None
    how: Annotated[How, "The kind of join. Null keys never match."] = "inner"
    broadcast: Annotated[
        Literal["true", "yes", "right", "left", "false", "no", "none", ""], "A hint to Spark: the side that is small."
    ] = "none"

    def validate(self) -> None:
        if not self.on and self.how != "cross":
            raise self.refuse('"on" is missing', "Only a cross join can do without it.")

    def lower(self, rows: Node, context: Context) -> Node:
        left, right = build.alias(rows, "l"), build.alias(self.other_side(context), "r")
        how: JoinKind = next((kind for word, kind in _KINDS.items() if word in self.how), "inner")
        hint = {"true": "right", "yes": "right", "right": "right", "left": "left"}.get(self.broadcast)
        names = self.on if isinstance(self.on, list) else [self.on] if self.on and _is_name(self.on, left) else []
        if names:
            for name, side in itertools.product(names, (left, right)):
                context.sql.column(name, side)
            joined = build.join_by_name(left, right, how, names, broadcast=hint)
        else:
            text = self.on if isinstance(self.on, Sql) else None
            with located(text.location if text else None):
                condition = context.sql.condition(text, left, right) if text else TRUE
                joined = build.join(left, right, how, condition, text=text, broadcast=hint)
        return _without_clashes(joined)


def _is_name(text: str, rows: Node) -> bool:
    is_column = any(each.name.lower() == text.lower() for each in rows.columns)
    return is_column or (bool(re.fullmatch(r"\w+", text)) and text.lower() not in ("true", "false"))


def _without_clashes(joined: JoinNode) -> Node:
    right = set(joined.right.columns)
    clashing = {each.name.lower() for each in joined.columns if each not in right}
    taken = {each.name.lower() for each in joined.columns}

    def output(column: Column) -> build.Output:
        if column not in right or column.name.lower() not in clashing:
            return column
        suffixes = itertools.chain(["_r"], (f"_r{number}" for number in itertools.count(2)))
        name = next(column.name + each for each in suffixes if (column.name + each).lower() not in taken)
        taken.add(name.lower())
        return build.named(column, name)

    outputs = list(map(output, joined.columns))
    return joined if outputs == list(joined.columns) else build.project(joined, outputs)


@step("union")
class Union(_TwoSided, kw_only=True):
    """Append another data set's rows. Types widen, and duplicates stay."""

    allow_missing_columns: Annotated[
        bool,
        "Match by name and fill the gaps with null. Otherwise match by position, or by name if both have the same names.",
    ] = False

    def lower(self, rows: Node, context: Context) -> Node:
        other = self.other_side(context)
        theirs = {each.name.lower(): each for each in other.columns}
        if not self.allow_missing_columns and INGESTION_TS not in theirs and len(rows.columns) != len(other.columns):
            rows = build.project(rows, [each for each in rows.columns if each.name != INGESTION_TS])
        ours = {each.name.lower(): each for each in rows.columns}
        if self.allow_missing_columns or (ours.keys() == theirs.keys() and list(ours) != list(theirs)):
            if len(ours) < len(rows.columns) or len(theirs) < len(other.columns):
                raise LevadaError("columns cannot be matched by name while two of them share one")
            merged = ours | {key: each for key, each in theirs.items() if key not in ours}
            rows, other = (
                build.project(
                    side,
                    [own.get(key) or build.named(literal(None, each.type), each.name) for key, each in merged.items()],
                )
                for side, own in ((rows, ours), (other, theirs))
            )
        elif len(ours) == len(theirs) and (
            moved := [a for a, b in zip(ours, theirs, strict=True) if a != b and a in theirs]
        ):
            raise LevadaError(
                f'column "{ours[moved[0]].name}" is on both sides at different positions, so its values would be mixed up',
                hint="Set allow_missing_columns to match by name, or rename and order the columns first.",
            )
        return build.set_operation("union", [rows, other])
