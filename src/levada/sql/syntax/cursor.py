"""The steps over tokens that the grammars share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from levada.sql.syntax.lexer import SqlSyntaxError, Token, unexpected

_T = TypeVar("_T")
_END = Token("end", "", "", 0, 0)


class Cursor:
    def __init__(self, sql: str, tokens: list[Token]) -> None:
        self.sql, self.tokens = sql, tokens
        self._padded = [*tokens, _END, _END]
        self.move_to(0)

    def move_to(self, position: int) -> None:
        self.position = min(position, len(self.tokens))
        self.current, self.following = self._padded[self.position], self._padded[self.position + 1]

    def advance(self, count: int = 1) -> Token:
        """Gives the first token that it steps over."""
        passed = self.current
        self.move_to(self.position + count)
        return passed

    def take(self, *keys: str) -> str:
        """Steps over the next token if it is one of these words or symbols, and says which."""
        return self.advance().key if self.current.key in keys else ""

    def take_phrase(self, *words: str) -> bool:
        if self.current.key != words[0]:
            return False
        if found := tuple(each.key for each in self.tokens[self.position : self.position + len(words)]) == words:
            self.advance(len(words))
        return found

    def require(self, *keys: str) -> str:
        if not (found := self.take(*keys)):
            raise self.stuck()
        return found

    def stuck(self) -> SqlSyntaxError:
        return unexpected(self.sql[self.current.start : self.current.end])

    def separated(self, item: Callable[[], _T]) -> tuple[_T, ...]:
        items = [item()]
        while self.take(","):
            items.append(item())
        return tuple(items)

    def listed(self, item: Callable[[], _T], closing: str) -> tuple[_T, ...]:
        items = self.separated(item)
        self.require(closing)
        return items

    def name(self) -> str:
        if not self.current.is_name:
            raise self.stuck()
        return self.advance().text

    def text(self) -> str:
        """One string, or several that stand side by side."""
        pieces = []
        while self.current.kind == "string":
            pieces.append(self.advance().text)
        if not pieces:
            raise self.stuck()
        return "".join(pieces)
