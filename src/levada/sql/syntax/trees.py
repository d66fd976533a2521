"""Expressions as they are written, before names and types are known. A query inside one is SQLGlot's tree."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, structs

from levada.sql.types import DataType

if TYPE_CHECKING:
    from sqlglot import exp

    Query = exp.Expr


class Tree(Struct, frozen=True):
    def unalias(self) -> Tree:
        return self.value if isinstance(self, Aliased) else self

    def bare(self) -> Tree:
        """Without the parentheses around it."""
        return self.value.bare() if isinstance(self, Parenthesized) else self


class Name(Tree, frozen=True):
    """A column, perhaps after its table and before its fields."""

    path: tuple[str, ...]


class Star(Tree, frozen=True):
    path: tuple[str, ...] = ()
    excluded: tuple[Tree, ...] = ()


class Member(Tree, frozen=True):
    """A field of anything but a name."""

    parent: Tree
    name: str


class Constant(Tree, frozen=True):
    value: str | bool | None


class Number(Tree, frozen=True):
    digits: str
    suffix: str = ""


class TypedText(Tree, frozen=True):
    """Such as `DATE '2025-01-31'`."""

    word: str
    text: str


class Interval(Tree, frozen=True):
    """The amounts and units as one text, or a quoted value and its span of the form `day to second`."""

    text: str
    span: str = ""


class Operation(Tree, frozen=True):
    """Syntax that means a call of the function `name`."""

    name: str
    operands: tuple[Tree, ...]


class Ordered(Tree, frozen=True):
    value: Tree
    descending: bool
    nulls_first: bool


class Bound(Tree, frozen=True):
    side: str
    """PRECEDING, FOLLOWING or CURRENT."""
    distance: Tree | None = None


class Window(Tree, frozen=True):
    name: str = ""
    """That of another window, which this one stands for."""
    partition: tuple[Tree, ...] = ()
    order: tuple[Ordered, ...] = ()
    unit: str = ""
    bounds: tuple[Bound, ...] = ()


class Function(Tree, frozen=True):
    name: str
    arguments: tuple[Tree, ...]
    distinct: bool = False
    order: tuple[Ordered, ...] = ()
    filter: Tree | None = None
    nulls: str = ""
    """IGNORE, RESPECT or empty."""
    window: Window | None = None


class Cast(Tree, frozen=True):
    value: Tree
    target: DataType
    name: str = "cast"


class Case(Tree, frozen=True):
    subject: Tree | None
    tests: tuple[Tree, ...]
    results: tuple[Tree, ...]
    default: Tree | None


class Lambda(Tree, frozen=True):
    parameters: tuple[str, ...]
    body: Tree


class Row(Tree, frozen=True):
    items: tuple[Tree, ...]


class Parenthesized(Tree, frozen=True):
    value: Tree


class Aliased(Tree, frozen=True):
    value: Tree
    names: tuple[str, ...]


class Subquery(Tree, frozen=True):
    kind: Literal["scalar", "exists", "in"]
    query: Query
    operands: tuple[Tree, ...] = ()
    """The left side of IN."""


def operation(name: str, *operands: Tree) -> Tree:
    return Operation(name, operands)


def alias_of(tree: Tree) -> str:
    return tree.names[0] if isinstance(tree, Aliased) else ""


def members(tree: Tree) -> tuple[Tree, ...]:
    """The items of a row, or else the tree alone."""
    return tree.items if isinstance(tree, Row) else (tree.bare(),)


def parts(tree: Tree) -> list[Tree]:
    values = (each for field in structs.astuple(tree) for each in (field if type(field) is tuple else [field]))
    return [each for each in values if isinstance(each, Tree)]


def map_parts(tree: Tree, change: Callable[[Tree], Tree]) -> Tree:
    def changed(field: Any) -> Any:
        if type(field) is tuple:
            return tuple(map(changed, field))
        return change(field) if isinstance(field, Tree) else field

    return type(tree)(*map(changed, structs.astuple(tree)))


def walk(root: Tree) -> Iterator[Tree]:
    """Everything under `root`, except inside its subqueries."""
    pending = [root]
    while pending:
        yield (tree := pending.pop())
        pending += reversed(parts(tree))
