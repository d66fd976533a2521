"""A parsed regular expression, what can be said of its matches, and its RE2 spelling."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from levada.errors import UnsupportedError
from levada.sql.functions.regex._sets import CharSet, one_of


class Node(Struct, frozen=True):
    @property
    def parts(self) -> tuple[Node, ...]:
        return ()


class Character(Node, frozen=True):
    members: CharSet


class Several(Node, frozen=True):
    items: tuple[Node, ...]

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.items


class Chain(Several, frozen=True):
    """One item after the other."""


class Choice(Several, frozen=True):
    """The first item that leads to a match."""


class Wrapper(Node, frozen=True):
    body: Node

    @property
    def parts(self) -> tuple[Node, ...]:
        return (self.body,)


class Group(Wrapper, frozen=True):
    number: int


class Repeat(Wrapper, frozen=True):
    least: int
    most: int | None
    lazy: bool = False


class Assertion(Node, frozen=True):
    """A test of the position. What it looks at is not among its parts, as that is no part of the match."""


class Anchor(Assertion, frozen=True):
    name: str


class Look(Assertion, frozen=True):
    body: Node
    behind: bool = False
    negated: bool = False


START, END = Anchor("start"), Anchor("end")
CRLF = Chain(tuple(Character(one_of(each)) for each in "\r\n"))


class Pattern(Struct, frozen=True):
    source: str
    root: Node
    group_count: int = 0
    group_numbers: tuple[tuple[str, int], ...] = ()


def refusal(source: str, feature: str) -> UnsupportedError:
    return UnsupportedError(f'the embedded engine cannot run the regular expression "{source[:100]}": it has {feature}')


def nodes(root: Node) -> Iterator[Node]:
    yield root
    for part in root.parts:
        yield from nodes(part)


@lru_cache(maxsize=512)
def assertions(root: Node) -> tuple[Assertion, ...]:
    return tuple(each for each in nodes(root) if isinstance(each, Assertion))


def character_sets(root: Node) -> list[CharSet]:
    return [each.members for each in nodes(root) if isinstance(each, Character)]


def may_be_empty(node: Node) -> bool:
    match node:
        case Character():
            return False
        case Choice():
            return any(map(may_be_empty, node.items))
        case Repeat(least=0):
            return True
    return all(map(may_be_empty, node.parts))


def last_sets(node: Node) -> Iterator[CharSet]:
    """The sets to which the last character of a match may belong."""
    if isinstance(node, Character):
        yield node.members
    for part in reversed(node.parts):
        yield from last_sets(part)
        if isinstance(node, Chain) and not may_be_empty(part):
            return


def size(node: Node) -> int:
    """Its steps with every count written out. No match is longer, unless a repeat has no limit."""
    copies = max(node.least, node.most or 0, 1) if isinstance(node, Repeat) else 1
    return copies * max(sum(map(size, node.parts)), 1)


def is_anchored(node: Node) -> bool:
    """Whether it can match only at the start of the text."""
    if isinstance(node, Choice):
        return all(map(is_anchored, node.items))
    return node == START or (isinstance(node, Chain | Group) and any(map(is_anchored, node.parts[:1])))


def plain_text(root: Node) -> str | None:
    """The one text that it matches, if it is as simple as that."""
    items = root.items if isinstance(root, Chain) else (root,)
    letters = [each.members.only_character if isinstance(each, Character) else None for each in items]
    return None if None in letters else "".join(filter(None, letters))


def with_context_consumed(pattern: Pattern, group: int) -> tuple[Pattern, int]:
    """A pattern and group that give the same first match, with a look-around at either end made part of it."""
    items = list(pattern.root.items if isinstance(pattern.root, Chain) else ())
    before, after = [], []
    match items:
        case [Look(behind=True, negated=False, body=body), *_] if all(
            isinstance(each, Chain | Character) for each in nodes(body)
        ):
            before, items = [body], items[1:]
    match items:
        case [*_, Look(behind=False, negated=False, body=body)] if not any(
            isinstance(each, Group) for each in nodes(body)
        ):
            items, after = items[:-1], [body]
    if not before + after:
        return pattern, group
    whole = pattern.group_count + 1
    return Pattern(pattern.source, Chain((*before, Group(Chain(tuple(items)), whole), *after)), whole), group or whole


def spell(
    root: Node,
    captured: Sequence[int],
    assertion: Callable[[Assertion], str],
    character: Callable[[CharSet], str] = CharSet.spelling,
) -> str:
    """RE2 syntax, in which only the `captured` groups capture."""

    def visit(node: Node) -> str:
        match node:
            case Character():
                return character(node.members)
            case Chain():
                return "".join(map(visit, node.items))
            case Choice():
                return f"(?:{'|'.join(map(visit, node.items))})"
            case Group():
                return f"({visit(node.body)})" if node.number in captured else visit(node.body)
            case Repeat():
                most = "" if node.most is None else node.most
                return f"(?:{visit(node.body)}){{{node.least},{most}}}{'?' * node.lazy}"
        assert isinstance(node, Assertion)
        return assertion(node)

    return visit(root)
