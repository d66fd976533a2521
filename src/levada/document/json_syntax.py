"""JSON with positions, in which a placeholder may stand where a value would."""

from __future__ import annotations

import json
import re

from levada.document.tree import Origin, Tree, add_entry, check_depth, check_size
from levada.errors import LevadaError
from levada.portable.placeholders import PLACEHOLDER

_SPACE = re.compile(r"[ \t\r\n]*")
_PLACEHOLDER = re.compile(PLACEHOLDER)
_scalar = json.JSONDecoder(strict=False).raw_decode


def parse_json(text: str, origin: Origin) -> Tree:
    parser = _Parser(text, origin)
    tree = parser.value(0)
    if parser.peek():
        raise parser.error("there is more text after the end of the document")
    return tree


class _Parser:
    """Reads the brackets itself, for their positions, and leaves scalars to the standard library."""

    def __init__(self, text: str, origin: Origin) -> None:
        self._text, self._origin = text, origin
        self._place = origin.at_offset
        self._at = 0
        self._count = 0

    def error(self, message: str) -> LevadaError:
        hints = {"/": "JSON has no comments; YAML has.", "'": "JSON text takes double quotes."}
        hint = hints.get(self.peek(), hints["'"] if self.peek() in ("“", "”") else "")
        return LevadaError(f"invalid JSON: {message}", self._place(self._at), hint)

    def peek(self) -> str:
        self._at = found.end() if (found := _SPACE.match(self._text, self._at)) else self._at
        return self._text[self._at : self._at + 1]

    def _take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self, depth: int) -> Tree:
        first, start = self.peek(), self._at
        place = self._place(start)
        self._count += 1
        check_depth(depth, place)
        check_size(self._count, place)
        if found := _PLACEHOLDER.match(self._text, start):
            self._at = found.end()
            return Tree(found[0], self._place(start, len(found[0])), spelling=found[0])
        if self._take("{"):
            return Tree(self._object(depth), place)
        if self._take("["):
            items: list[Tree] = []
            while self._has_more("]", bool(items)):
                items.append(self.value(depth + 1))
            return Tree(items, place)
        try:
            value, self._at = _scalar(self._text, start)
        except json.JSONDecodeError as error:
            self._at = error.pos
            reason = "a backslash in text is written twice" if "escape" in error.msg else "a value is expected here"
            raise self.error("this text has no closing quote" if "Unterminated" in error.msg else reason) from None
        except ValueError:
            raise self.error("this number is too long") from None
        spelling = None if first == '"' else self._text[start : self._at]
        return Tree(value, self._place(start, self._at - start), spelling=spelling)

    def _object(self, depth: int) -> dict[str, Tree]:
        entries: dict[str, Tree] = {}
        while self._has_more("}", bool(entries)):
            if self.peek() != '"':
                raise self.error("a key in double quotes is expected here")
            key = self.value(depth)
            if not self._take(":"):
                raise self.error("a colon is expected here")
            add_entry(entries, key.value, key.location, self.value(depth + 1))
        return entries

    def _has_more(self, closer: str, after_item: bool) -> bool:
        if after_item and self.peek() != closer and not self._take(","):
            raise self.error(
                f"a comma or {closer} is expected here" if self.peek() else f"a closing {closer} is missing"
            )
        return not self._take(closer)
