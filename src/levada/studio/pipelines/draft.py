"""A text being edited, as a tree whose every place knows the path of keys that leads to it."""

from __future__ import annotations

from typing import Any

from msgspec import structs

from levada.document.files import parse_text
from levada.document.load import as_native
from levada.document.params import Bindings
from levada.document.tree import Tree, from_python
from levada.errors import LevadaError, Location, Problem
from levada.studio.requests import WithParams

Pointer = tuple[str | int, ...]


class Draft(WithParams, kw_only=True):
    text: str
    connect: list[str] = []
    """The identities of the sources, other than the project's files, that the user has asked to read."""


class Pointed(Location, frozen=True):
    pointer: Pointer = ()
    is_key: bool = False


def pointer_of(location: Location | None) -> Pointer | None:
    return location.pointer if isinstance(location, Pointed) else None


class Parsed:
    """The pipeline in a draft, made whole enough to be planned, with what it lacked among the problems."""

    def __init__(self, draft: Draft, bindings: Bindings) -> None:
        written = _pointed(parse_text(draft.text.replace("\r\n", "\n").lstrip("\ufeff"), draft.path, bindings), ())
        native, self.problems = as_native(written, bindings)
        self.is_translated = native is not written
        self.tree = _pointed(native, ()) if self.is_translated else written

    def plannable(self) -> Tree:
        entries: dict[str, Tree] = dict(self.tree.value)
        place = self.tree.location
        gaps = entries.pop("gaps", None)
        if gaps and isinstance(gaps.value, list):
            self.problems += [Problem(f"not converted: {each.plain()}", each.location) for each in gaps.value]
        if not any(entries.get(key) and entries[key].value is not None for key in ("output", "outputs")):
            self.problems.append(Problem("the pipeline has no output", None, "Add one from the palette."))
            entries["outputs"] = from_python([], place)
        if not any(entries.get(key) and entries[key].value for key in ("input", "inputs")):
            raise LevadaError("the pipeline has no source", hint="Add one from the palette.")
        return Tree(entries, place)

    def lines(self) -> list[tuple[Pointer, int]]:
        """The line on which each part begins, for a syntax that the browser cannot read."""
        found: list[tuple[Pointer, int]] = []
        pending = [self.tree]
        while pending:
            tree = pending.pop()
            if isinstance(tree.value, dict) and tree.location.file == self.tree.location.file:
                found.append((pointer_of(tree.location) or (), tree.location.line))
            pending += children(tree).values()
        return found


def children(tree: Tree) -> dict[Any, Tree]:
    if isinstance(tree.value, list):
        return dict(enumerate(tree.value))
    return tree.value if isinstance(tree.value, dict) else {}


def _pointed(tree: Tree, pointer: Pointer) -> Tree:
    def marked(place: Location, is_key: bool = False) -> Pointed:
        return structs.replace(Pointed(**structs.asdict(place)), pointer=pointer, is_key=is_key)

    value = tree.value
    if isinstance(value, list | dict):
        inner = {key: _pointed(each, (*pointer, key)) for key, each in children(tree).items()}
        value = inner if isinstance(value, dict) else list(inner.values())
    return Tree(value, marked(tree.location), tree.key_location and marked(tree.key_location, True), tree.spelling)
