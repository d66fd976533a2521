"""Splits the clauses of a MERGE statement into their expressions, which stay the author's own text."""

from __future__ import annotations

import re
from typing import Literal

from msgspec import Struct

from levada.errors import LevadaError, located
from levada.portable.placeholders import PLACEHOLDER
from levada.spec import Sql
from levada.sql.syntax.lexer import Token, tokenize, unexpected

Group = Literal["MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE"]
GROUPS: tuple[Group, ...] = ("MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE")
_OPENINGS: dict[str, Group] = {
    "WHEN NOT MATCHED BY SOURCE": "NOT MATCHED BY SOURCE",
    "WHEN NOT MATCHED BY TARGET": "NOT MATCHED",
    "WHEN NOT MATCHED": "NOT MATCHED",
    "WHEN MATCHED": "MATCHED",
}
_ALLOWED = {
    "MATCHED": "DELETE, UPDATE SET * or UPDATE SET column = value",
    "NOT MATCHED": "INSERT * or INSERT (columns) VALUES (values)",
    "NOT MATCHED BY SOURCE": "DELETE or UPDATE SET column = value",
}


class Clause(Struct, frozen=True):
    text: Sql
    group: Group
    condition: Sql | None
    deletes: bool
    assignments: list[tuple[list[str], Sql]] | None
    """Each dotted name with its value. None stands for `*`."""


def parse_clause(text: Sql) -> Clause:
    with located(text.location):
        parser = _Parser(text)
        clause = parser.clause()
    if text.template:
        _keep_placeholders(text.template, parser.pieces)
    return clause


def _keep_placeholders(template: str, pieces: list[Sql]) -> None:
    """Give each expression its part of the template, so that an exported script can fill it."""
    masked = _Parser(Sql(re.sub(PLACEHOLDER, lambda found: "_" * len(found[0]), template)))
    try:
        masked.clause()
    except LevadaError:
        # A param of type sql spells part of the clause itself, and such a param is fixed in a script.
        return
    if len(masked.spans) == len(pieces):
        for piece, span in zip(pieces, masked.spans, strict=True):
            piece.template = template[span] if re.search(PLACEHOLDER, template[span]) else None


class _Parser:
    def __init__(self, text: Sql) -> None:
        self._text, self._rest = text, tokenize(text)
        self.pieces: list[Sql] = []
        self.spans: list[slice] = []

    def _take(self, phrase: str) -> bool:
        words = phrase.split()
        if found := [each.key for each in self._rest[: len(words)]] == words:
            del self._rest[: len(words)]
        return found

    def _stuck(self) -> LevadaError:
        return unexpected(self._rest[0].text if self._rest else "")

    def _require(self, phrase: str) -> None:
        if not self._take(phrase):
            raise self._stuck()

    def clause(self) -> Clause:
        group = next((group for opening, group in _OPENINGS.items() if self._take(opening)), None)
        if group is None:
            raise LevadaError("an action starts with WHEN MATCHED, WHEN NOT MATCHED or WHEN NOT MATCHED BY SOURCE")
        condition = self._expression("THEN") if self._take("AND") else None
        self._require("THEN")
        deletes = group != "NOT MATCHED" and self._take("DELETE")
        assignments = [] if deletes else self._assignments(group)
        self._take(";")
        if self._rest:
            error = self._stuck()
            raise LevadaError("each action is one clause; list the next apart") if self._take("WHEN") else error
        return Clause(self._text, group, condition, deletes, assignments)

    def _assignments(self, group: Group) -> list[tuple[list[str], Sql]] | None:
        if (group == "MATCHED" and self._take("UPDATE SET *")) or (group == "NOT MATCHED" and self._take("INSERT *")):
            return None
        if group == "NOT MATCHED" and self._take("INSERT ("):
            return self._inserted()
        if group == "NOT MATCHED" or not self._take("UPDATE SET") or self._take("*"):
            raise LevadaError(f"WHEN {group} takes {_ALLOWED[group]}")
        assignments: list[tuple[list[str], Sql]] = []
        while not assignments or self._take(","):
            name = self._name()
            self._require("=")
            assignments.append((name, self._expression(",", ";", "WHEN")))
        return assignments

    def _inserted(self) -> list[tuple[list[str], Sql]]:
        names = [self._name()]
        while self._take(","):
            names.append(self._name())
        self._require(") VALUES (")
        values = [self._expression(",", ")")]
        while self._take(","):
            values.append(self._expression(",", ")"))
        self._require(")")
        if len(names) != len(values):
            raise LevadaError(f"INSERT names {len(names)} column(s) and gives {len(values)} value(s)")
        return list(zip(names, values, strict=True))

    def _name(self) -> list[str]:
        parts: list[str] = []
        while not parts or self._take("."):
            if not self._rest or not self._rest[0].is_name:
                raise self._stuck()
            parts.append(self._rest.pop(0).text)
        return parts

    def _expression(self, *ends: str) -> Sql:
        count = _length(self._rest, ends)
        if not count:
            raise self._stuck()
        span = slice(self._rest[0].start, self._rest[count - 1].end)
        del self._rest[:count]
        piece = Sql(self._text[span])
        piece.location = self._text.location
        self.pieces.append(piece)
        self.spans.append(span)
        return piece


def _length(tokens: list[Token], ends: tuple[str, ...]) -> int:
    """How many tokens come before the first of `ends` that is outside any brackets or CASE."""
    closers: list[str] = []
    for at, token in enumerate(tokens):
        word = "" if at and tokens[at - 1].key == "." else token.key
        if closers and word == closers[-1]:
            closers.pop()
        elif not closers and word in ends:
            return at
        elif closer := {"(": ")", "[": "]", "CASE": "END"}.get(word):
            closers.append(closer)
    return len(tokens)
