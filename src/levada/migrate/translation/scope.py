"""What the names in a stage's expressions mean."""

from __future__ import annotations

from typing import TYPE_CHECKING

from levada.migrate.assumptions import Assumption
from levada.migrate.expressions import Scope, Value, column
from levada.migrate.model import Routine
from levada.migrate.translation.rows import Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


class RowScope(Scope):
    """`rows` gains a working column whenever an expression shares a value, so read it back afterwards."""

    def __init__(self, pipeline: Pipeline, rows: Rows) -> None:
        self.pipeline, self.rows = pipeline, rows
        self.names: dict[str, Value] = {}
        """Further names, in lower case, such as stage variables."""
        self._shared: dict[str, Value] = {}
        vars(self).update(pipeline.language)

    def resolve(self, name: str) -> Value | None:
        if name.lower() in self.names:
            return self.names[name.lower()]
        link, dot, own = name.partition(".")
        if dot and (found := self.rows.find(own, link)):
            return found.value
        if parameter := self.pipeline.parameters.value(name):
            return parameter
        # A link that was renamed can linger in the derivations of a stage that has only one.
        is_alone = len({each.link for each in self.rows.fields}) == 1
        found = self.rows.find(own) if dot and is_alone else self.rows.find(name)
        return found.value if found else None

    def routine(self, name: str) -> Routine | None:
        return self.pipeline.library.routines.get(name.lower())

    def assume(self, assumption: Assumption) -> None:
        self.pipeline.assume(assumption)

    def share(self, value: Value) -> Value:
        if value.sql not in self._shared:
            self.rows, name = self.rows.adding("part", value.sql)
            self._shared[value.sql] = column(name, value.type, value.nullable)
        return self._shared[value.sql]


class InlineScope(RowScope):
    """For SQL that is not over `rows` alone, such as an aggregate, whose parts cannot be shared through a column."""

    def share(self, value: Value) -> Value:
        return value
