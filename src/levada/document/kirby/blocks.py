"""Reads the objects of a Kirby document key by key, so that none is ignored, and writes native ones."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct, structs

from levada.document.includes import is_free_key
from levada.document.params import Bindings
from levada.document.reader import note
from levada.document.tree import Tree
from levada.document.values import filled
from levada.errors import LevadaError, Location, Problem, located, near_match, suggestion
from levada.portable.placeholders import PLACEHOLDER
from levada.portable.quoting import escape_text
from levada.spec import Text

Native = dict[str, Any]
"""Part of a native document. Its texts still hold their placeholders, and may know where they were written."""
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Translation(Struct):
    bindings: Bindings
    values_needed: bool
    """False while a document is only being rewritten."""
    problems: list[Problem] = []


class AlreadyNotedError(Exception):
    """A part cannot be translated, for reasons that are among the problems."""


def placed(text: str, location: Location | None) -> Text:
    result = Text(text)
    result.location = location
    return result


def sql_text(template: str) -> str:
    """A SQL string literal. Its placeholders are escaped when they are filled."""
    parts = re.split(f"({PLACEHOLDER})", template)
    parts[::2] = map(escape_text, parts[::2])
    return f"'{''.join(parts)}'"


def as_tree(value: Any, location: Location) -> Tree:
    if isinstance(value, Tree):
        return value
    if isinstance(value, dict):
        entries = {key: as_tree(each, location) for key, each in value.items() if each is not None}
        located_keys = {
            str(key): structs.replace(each, key_location=getattr(key, "location", None))
            for key, each in entries.items()
        }
        return Tree(located_keys, location)
    if isinstance(value, list):
        return Tree([as_tree(each, location) for each in value], location)
    if isinstance(value, Text):
        return Tree(str(value), value.location or location, spelling=value.template)
    return Tree(value, location)


class Block:
    """One object. Its keys ignore case."""

    def __init__(self, tree: Tree, part: str, translation: Translation, known: Collection[str] | None = None) -> None:
        self.part, self.translation = part, translation
        self.location = tree.location.within(part)
        if not isinstance(tree.value, dict):
            raise LevadaError("an object in braces is expected here", self.location)
        self._entries: dict[str, tuple[str, Tree]] = {}
        self._misspelt: set[str | None] = set()
        for key, value in tree.value.items():
            if (first := self._entries.setdefault(key.lower(), (key, value))[0]) != key:
                raise LevadaError(f'"{key}" and "{first}" are the same key', self._key_place(value))
        if known is not None:
            self.allow(*known)

    def _key_place(self, value: Tree) -> Location:
        return (value.key_location or value.location).within(self.part)

    def name_part(self, part: str) -> None:
        self.part, self.location = part, self.location.within(part)

    def allow(self, *known: str) -> None:
        """Note every other key as a mistake."""
        folded = set(map(str.lower, known))
        for key, (written, value) in self._entries.items():
            if key not in folded and not is_free_key(written):
                self._misspelt.add(near_match(written, known))
                error = LevadaError(f'unknown key "{written}"', hint=suggestion(written, known, "Keys here"))
                note(self.translation.problems, error, self._key_place(value))

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Note what goes wrong in the block, and carry on after it."""
        try:
            with located(self.location):
                yield
        except LevadaError as error:
            note(self.translation.problems, error, self.location)
        except AlreadyNotedError:
            pass

    def keys_written(self) -> list[Text]:
        return [placed(written, self._key_place(value)) for written, value in self._entries.values()]

    def get(self, key: str) -> Tree | None:
        found = self._entries.get(key.lower())
        return None if found is None or found[1].value is None else found[1]

    def states(self, key: str) -> bool:
        return key.lower() in self._entries

    def need(self, key: str) -> Tree:
        if found := self.get(key):
            return found
        if key in self._misspelt:
            raise AlreadyNotedError
        near = near_match(key, self.keys_written(), cutoff=0.75) if not self.states(key) else None
        raise LevadaError(f'"{key}" is missing', self.location, f'Is "{near}" meant to be it?' if near else "")

    def refuse(self, key: str, message: str, hint: str = "") -> LevadaError:
        return LevadaError(message, self.need(key).location.within(self.part), hint)

    def _text(self, tree: Tree, key: str) -> Text:
        place = tree.location.within(self.part)
        if isinstance(tree.value, list | dict | None):
            raise LevadaError(f'"{key}" takes text here', place)
        if not isinstance(tree.value, str):
            return placed(tree.spelling or str(tree.value).lower(), place)
        text = placed(tree.value, place)
        text.template = tree.spelling
        return text

    def text(self, key: str) -> Text:
        """As written, with its placeholders."""
        return self._text(self.need(key), key)

    def texts(self, key: str) -> list[Text]:
        tree = self.need(key)
        if not (items := tree.value if isinstance(tree.value, list) else [tree]):
            raise self.refuse(key, f'"{key}" cannot be empty')
        return [self._text(each, key) for each in items]

    def filled(self, text: Text, kind: type[Text] = Text) -> Text:
        """For text whose value shapes the native document."""
        return filled(str(text), kind, text.location or self.location, self.translation.bindings)

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        if default is not None and not self.get(key):
            return default
        written = self.filled(self.text(key))
        if found := next((each for each in choices if each.lower() == written.strip().lower()), None):
            return found
        raise self.refuse(key, f'there is no {key} "{written}"', suggestion(written, choices, "Choices"))

    def flag(self, key: str, default: bool = False) -> bool:
        if not self.get(key):
            return default
        written = self.filled(self.text(key))
        if (value := _FLAGS.get(written.strip().lower())) is None:
            raise self.refuse(key, f'"{key}" takes true or false, not "{written[:40]}"')
        return value

    def inert_flags(self, *keys: str) -> None:
        """Checks flags that have no effect on rows."""
        for key in keys:
            if self.get(key) and (self.translation.values_needed or "{" not in self.text(key)):
                self.flag(key)

    def block(self, key: str, known: Collection[str] | None = None) -> Block:
        """An absent one is empty."""
        return Block(self.get(key) or Tree({}, self.location), self.part, self.translation, known)

    def items(self, key: str) -> list[Tree]:
        tree = self.get(key)
        if tree and not isinstance(tree.value, list):
            raise self.refuse(key, f'"{key}" takes a list')
        return tree.value if tree else []

    def blocks(self, key: str, known: Collection[str] | None = None, required: bool = True) -> list[Block]:
        if required and self.need(key).value == []:
            raise self.refuse(key, f'"{key}" cannot be empty')
        return [Block(each, self.part, self.translation, known) for each in self.items(key)]

    def passed_on(self, but: Collection[str]) -> Native:
        """The other keys, for the native reader to check."""
        taken = set(map(str.lower, but))
        return {
            placed(written, self._key_place(value)): structs.replace(value, location=value.location.within(self.part))
            for key, (written, value) in self._entries.items()
            if key not in taken
        }
