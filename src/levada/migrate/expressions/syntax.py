"""Parses the expressions of transformers, sequences and BASIC routines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from msgspec import Struct

from levada.migrate.gaps import GapError

Dialect = Literal["parallel", "basic"]
MAX_LENGTH = 200_000
MAX_DEPTH = 64

_TOKEN = re.compile(
    r"""(?P<space>\s+|/\*.*?\*/)
    |(?P<text>"[^"]*"|'[^']*'|\\[^\\]*\\)
    |(?P<number>(?:[0-9]{1,99}\.[0-9]{0,99}|\.?[0-9]{1,99})(?:[eE][+-]?[0-9]{1,2})?(?![\w.]))
    |(?P<name>\#[\w$.]+\#|[\w$@](?:[\w$.@]|\#(?!["']))*)
    |(?P<symbol><>|><|<=|>=|=<|=>|!=|==|\#[<>]|\*\*|[-+*/^:=<>\#&!(),\[\]])""",
    re.VERBOSE | re.DOTALL,
)
_SPELLINGS = {"><": "<>", "#": "<>", "!=": "<>", "ne": "<>", "eq": "=", "==": "=", "lt": "<", "gt": ">", "le": "<="}
_SPELLINGS |= {"=<": "<=", "#>": "<=", "ge": ">=", "=>": ">=", "#<": ">=", "&": "and", "!": "or", "**": "^"}
_SPELLINGS |= {"cat": ":", "match": "matches"}
_LEVELS = {"and": 1, "or": 1, ":": 3, "+": 4, "-": 4, "*": 5, "/": 5, "^": 6}
_LEVELS |= dict.fromkeys(["=", "<>", "<", ">", "<=", ">=", "matches"], 2)
_CLOSERS = ("", ")", "]", ",", "then", "else")


class Node(Struct, frozen=True):
    kind: Literal["number", "text", "name", "call", "chain", "negative", "if", "substring"]
    text: str = ""
    """A literal's content, or a name as it is written."""
    children: tuple[Node, ...] = ()
    """Of an `if`: each condition and its value, then the Else value."""
    operators: tuple[str, ...] = ()
    """Of a `chain`: those between its children, which have one precedence and apply from the left."""


class _Token(NamedTuple):
    kind: str
    text: str
    key: str
    start: int


def syntax_error(text: str, position: int, problem: str) -> GapError:
    line, place = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    near = " ".join(text[max(position - 20, 0) : position + 20].split())
    return GapError("expression", "syntax", f"{problem} at line {line}, column {place}, near: {near}")


@lru_cache(maxsize=8192)
def parse(text: str, dialect: Dialect = "parallel") -> Node:
    if len(text) > MAX_LENGTH:
        raise GapError("expression", "length", f"the expression is longer than {MAX_LENGTH:,} characters")
    parser = _Parser(text, dialect)
    node = parser.expression()
    parser.expect("")
    return node


def walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        waiting.extend(reversed(current.children))


def names_in(node: Node) -> list[str]:
    """Each name once, in the order of writing."""
    return list(dict.fromkeys(each.text for each in walk(node) if each.kind == "name"))


def calls_in(node: Node) -> list[str]:
    """The name of each function that is called, once and as it is written."""
    return list(dict.fromkeys(each.text for each in walk(node) if each.kind == "call"))


def not_null_when(node: Node, outcome: bool) -> frozenset[str]:
    """The names that cannot be null if the condition has this outcome."""
    name = node.text.lower() if node.kind == "call" and len(node.children) == 1 else ""
    if name == "not":
        return not_null_when(node.children[0], not outcome)
    if name == ("isnotnull" if outcome else "isnull") and node.children[0].kind == "name":
        return frozenset([node.children[0].text])
    if outcome and node.kind == "call" and node.text.lower() == "isvalid":
        return frozenset(each.text for each in node.children[1:2] if each.kind == "name")
    if node.operators == ("=",) and node.children[1].kind == "number" and node.children[1].text in ("0", "1"):
        is_test = node.children[0].text.lower() in ("isnull", "isnotnull", "isvalid")
        return not_null_when(node.children[0], outcome == (node.children[1].text == "1")) if is_test else frozenset()
    if set(node.operators) == {"and" if outcome else "or"}:
        return frozenset().union(*(not_null_when(each, outcome) for each in node.children))
    return frozenset()


def _tokens(text: str) -> Iterator[_Token]:
    position = 0
    while position < len(text):
        found = _TOKEN.match(text, position)
        if not found:
            problem = "a quote is not closed" if text[position] in "'\"" else f"unexpected {text[position]!r}"
            raise syntax_error(text, position, problem)
        if found.lastgroup != "space":
            yield _Token(found.lastgroup or "", found[0], found[0].lower(), position)
        position = found.end()
    yield _Token("end", "", "", position)


class _Parser:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text, self.dialect, self.tokens = text, dialect, list(_tokens(text))
        self.at = self.depth = 0
        self.closing: dict[int, int] = {}
        opened = []
        for index, token in enumerate(self.tokens):
            if token.key == "(":
                opened.append(index)
            elif token.key == ")" and opened:
                self.closing[opened.pop()] = index

    def key(self, ahead: int = 0) -> str:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)].key

    def take(self, key: str) -> bool:
        found = self.key() == key
        self.at += found
        return found

    def unexpected(self, wanted: str) -> GapError:
        token = self.tokens[self.at]
        return syntax_error(self.text, token.start, f"expected {wanted} but found {token.text[:30] or 'the end'}")

    def expect(self, key: str) -> None:
        if not self.take(key):
            raise self.unexpected(key.title() or "an operator")

    def operator(self) -> str:
        return _SPELLINGS.get(self.key(), self.key())

    def expression(self, above: int = 0) -> Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise syntax_error(self.text, self.tokens[self.at].start, f"more than {MAX_DEPTH} levels of nesting")
        node = self.operand()
        while (level := _LEVELS.get(self.operator(), 0)) > above:
            children, operators = [node], []
            while _LEVELS.get(self.operator()) == level:
                operators.append(self.operator())
                self.at += 1
                children.append(self.expression(level))
            node = Node("chain", "", tuple(children), tuple(operators))
        self.depth -= 1
        return node

    def operand(self) -> Node:
        if self.take("-"):
            return Node("negative", "", (self.expression(_LEVELS["*"]),))
        if self.take("+"):
            return self.expression(_LEVELS["*"])
        if self.key() == "not" and self.key(1) != "(":
            self.at += 1
            return Node("call", "Not", (self.expression(_LEVELS["and"]),))
        if self.take("if"):
            return self.choice()
        node = self.primary()
        for _ in range(MAX_DEPTH // 8):
            if self.take("["):
                node = Node("substring", "", (node, *self.listed("]")))
            elif self.dialect == "basic" and node.kind in ("name", "call") and (places := self.array_places()):
                node = Node("call", "Extract", (node, *places))
            else:
                break
        return node

    def primary(self) -> Node:
        token = self.tokens[self.at]
        if self.take("("):
            node = self.expression()
            self.expect(")")
            return node
        if token.kind in ("symbol", "end") or token.key in ("then", "else", "and", "or"):
            raise self.unexpected("a value")
        self.at += 1
        if token.kind == "text":
            return Node("text", token.text[1:-1])
        if token.kind == "number":
            return Node("number", token.text)
        if self.take("("):
            return Node("call", token.text, () if self.take(")") else self.listed(")"))
        return Node("name", token.text[1:-1] if token.text[0] == "#" else token.text)

    def listed(self, closer: str) -> tuple[Node, ...]:
        items = [self.expression()]
        while self.take(","):
            items.append(self.expression())
        self.expect(closer)
        return tuple(items)

    def array_places(self) -> list[Node]:
        """The `<1,2>` of a dynamic array, which looks like the start of a comparison."""
        for count in (1, 2, 3) if self.key() == "<" else ():
            shape = [self.key(ahead) for ahead in range(0, 2 * count + 1, 2)]
            if shape == ["<", *[","] * (count - 1), ">"]:
                tokens = self.tokens[self.at + 1 : self.at + 2 * count : 2]
                if all(each.kind in ("name", "number") for each in tokens):
                    self.at += 2 * count + 1
                    return [Node("name" if each.kind == "name" else "number", each.text) for each in tokens]
        return []

    def choice(self) -> Node:
        """A whole Else If chain is one node, also when each link stands in parentheses."""
        children, opened = [], 0
        while True:
            children.append(self.expression())
            self.expect("then")
            children.append(self.expression())
            self.expect("else")
            if self.key(1) == "if" and self.at in self.closing:
                wraps_the_rest = self.tokens[self.closing[self.at] + 1].key in _CLOSERS
                opened += wraps_the_rest and self.take("(")
            if not self.take("if"):
                break
        children.append(self.expression())
        for _ in range(opened):
            self.expect(")")
        return Node("if", "", tuple(children))
