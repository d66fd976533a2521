"""Columns that rules add to a table's rows, so that all of them share one scan. No row is lost or repeated."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import Struct, structs

from levada.plan import build
from levada.plan.nodes import Item, Node, item_columns
from levada.sql import types
from levada.sql.binding.coercion import cast, unify
from levada.sql.expressions import TRUE, Column, Expr, columns_in
from levada.sql.registry import call


class Lookup(Struct, frozen=True):
    """A left join in which at most one of `rows` meets the condition."""

    rows: Node
    condition: Expr


Addition = Item | Lookup


def private(value: Expr, text: str | None = None) -> Item:
    """A column whose name no other has, since Spark goes by names."""
    column = Column(value.type, "")
    return Item(value, (structs.replace(column, name=f"_rule_{column.id}"),), text)


def lookup(own: Sequence[Expr], rows: Node, keys: Sequence[Expr], *values: Expr) -> tuple[Lookup, Sequence[Column]]:
    """The `values` of the one row whose `keys` are `own`. Null matches null, so that no group is lost."""
    found = build.project(rows, [private(each) for each in (*keys, *values)])
    return Lookup(found, matching(own, found.columns[: len(keys)], "<=>")), found.columns[len(keys) :]


def matching(left: Sequence[Expr], right: Sequence[Expr], operator: str) -> Expr:
    tests = [call(operator, *pair) for pair in zip(left, right, strict=True)]
    return call("and", *tests) if len(tests) > 1 else tests[0] if tests else TRUE


def comparable(left: Sequence[Expr], right: Sequence[Expr]) -> tuple[list[Expr], list[Expr]]:
    """Keys in one type. Beside text the other is text too, so `007` is not 7 and a stray word stops nothing."""
    pairs = [
        [cast(each, types.STRING) for each in pair] if types.STRING in (pair[0].type, pair[1].type) else unify(pair)
        for pair in zip(left, right, strict=True)
    ]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def extended(rows: Node, additions: Iterable[Addition], used_by: Iterable[Expr]) -> Node:
    """`rows` with those of the additions that these expressions need."""
    needed, wanted = columns_in(*used_by), []
    for each in reversed(list({id(each): each for each in additions}.values())):
        made, value = (each.columns, each.value) if isinstance(each, Item) else (each.rows.columns, each.condition)
        if needed.intersection(made):
            needed |= columns_in(value)
            wanted.append(each)
    items: list[Item] = []
    for each in reversed(wanted):
        if items and (isinstance(each, Lookup) or not columns_in(each.value).isdisjoint(item_columns(items))):
            rows, items = build.project(rows, [*rows.columns, *items]), []
        if isinstance(each, Item):
            items.append(each)
        else:
            rows = build.join(rows, each.rows, "left", each.condition)
    return build.project(rows, [*rows.columns, *items]) if items else rows
