"""The native document while it is being put together: named data sets, and the steps between them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from levada.document.kirby.blocks import AlreadyNotedError, Block, Native, as_tree, placed
from levada.document.kirby.schema_file import SchemaField
from levada.document.tree import Tree
from levada.errors import LevadaError, suggestion
from levada.spec import Text, Unreadable


class Flow:
    def __init__(self) -> None:
        self.inputs: dict[str, Tree] = {}
        self.output_schemas: dict[str, list[SchemaField] | None] = {}
        """By the lower-case name of the data set that is written. None if it could not be read."""
        self._steps: list[tuple[Block, Native | None, str, str]] = []
        self._names: dict[str, str] = {}
        self._reserved: set[str] = set()

    def reserve(self, names: Sequence[str]) -> None:
        self._reserved.update(map(str.lower, names))

    def define(self, name: str) -> None:
        self._names[name.lower()] = name

    def fresh(self, wanted: str) -> str:
        """A name for a data set of our own."""
        candidates = itertools.chain([wanted], (f"{wanted}_{number}" for number in itertools.count(2)))
        name = next(
            each for each in candidates if each.lower() not in self._names and each.lower() not in self._reserved
        )
        self.reserve([name])
        return name

    def known(self, name: Text) -> Text:
        if name.lower() not in self._names:
            hint = suggestion(name, self._names.values(), "Data sets so far")
            raise LevadaError(f'there is no data set "{name}"', name.location, hint)
        return placed(name, name.location)

    def schema_for(self, name: str) -> list[SchemaField]:
        """The schema of the output that writes this data set, or of the only output."""
        schemas = self.output_schemas
        fields = schemas.get(name.lower(), next(iter(schemas.values())) if len(schemas) == 1 else [])
        if fields is None:
            raise AlreadyNotedError
        if not fields:
            raise LevadaError('this step needs "schema.path" on the output')
        return fields

    def add(self, block: Block, steps: Sequence[Native], source: str, target: str | None = None) -> None:
        for step in steps:
            self._steps.append((block, step, source, target or source))
            source = target or source

    def add_unreadable(self, block: Block) -> None:
        self._steps.append((block, None, "", ""))

    def steps(self, named: bool) -> list[Tree]:
        def tree(block: Block, step: Native | None, source: str, target: str) -> Tree:
            if step is None:
                # What a step that could not be read does to the columns is unknown, so checking ends with it.
                return Tree(Unreadable("'into'"), block.location)
            names = {"from": source, "into": target} if named else {}
            return as_tree({"type": step["type"], **names, **step}, block.location)

        return [tree(*each) for each in self._steps]
