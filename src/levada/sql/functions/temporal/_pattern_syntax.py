"""Splits a Java date pattern into letters, plain text and the brackets of optional sections."""

from __future__ import annotations

import re
from typing import NamedTuple

from levada.errors import UnsupportedError
from levada.sql.registry import ArgumentError

_TOKEN = r"(?s)'((?:[^']|'')*)'|([A-Za-z])\2*|."
_MOST_REPEATS = {
    "a": 1,
    **dict.fromkeys("dHhKkmsV", 2),
    "D": 3,
    **dict.fromkeys("GMLEQqzO", 4),
    **dict.fromkeys("XxZ", 5),
    "y": 6,
    "S": 9,
}
_NOT_HONOURED = "BFgp"  # What F means depends on the version of Java.
_WEEK_BASED = "YWwuec"


class Token(NamedTuple):
    kind: str
    """A pattern letter, a bracket, or empty for plain text."""
    text: str

    @property
    def width(self) -> int:
        return len(self.text)

    def refusal(self, action: str) -> UnsupportedError:
        return UnsupportedError(f'the embedded engine cannot {action} "{self.text}" in a date pattern')


def tokens_of(pattern: str) -> list[Token]:
    """Sections that the pattern leaves open are closed at its end."""
    tokens, depth = [], 0
    for match in re.finditer(_TOKEN, pattern):
        text, quoted, letter = match[0], match[1], match[2]
        depth += (text == "[") - (text == "]")
        if letter and letter in _NOT_HONOURED:
            raise Token(letter, text).refusal("honour")
        if (
            depth < 0
            or text in ("'", "{", "}", "#", "V", "OO", "OOO")
            or (letter and len(text) > _MOST_REPEATS.get(letter, 0))
        ):
            advice = "; week-based letters are not allowed, and the year is yyyy" if text[0] in _WEEK_BASED else ""
            raise ArgumentError(f'"{text}" is not valid in the date pattern "{pattern}"{advice}')
        if quoted is not None:
            tokens.append(Token("", quoted.replace("''", "'") or "'"))
        else:
            tokens.append(Token(text[0] if letter or text in "[]" else "", text))
    return tokens + [Token("]", "]")] * depth


class OffsetStyle(NamedTuple):
    separator: str
    needs_minutes: bool
    allows_seconds: bool
    zero_is_z: bool


def offset_style(token: Token) -> OffsetStyle:
    """For the letters X, x and Z."""
    width = 2 if token.kind == "Z" and token.width < 4 else token.width
    return OffsetStyle(":" if width in (3, 5) else "", width > 1, width > 3, token.kind == "X" or token.text == "ZZZZZ")
