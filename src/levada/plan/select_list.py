"""The items of a select list as named outputs."""

from __future__ import annotations

from levada.errors import LevadaError
from levada.plan.build import Output, named
from levada.plan.nodes import Item
from levada.sql.binding.bind import Binder, written_name
from levada.sql.binding.naming import generated_name
from levada.sql.binding.scope import Scope
from levada.sql.expressions import Call, Column, Expr, children, walk
from levada.sql.syntax import trees
from levada.sql.types import ArrayType, StructType


def select_item(node: trees.Tree, scope: Scope, text: str | None = None) -> list[Output]:
    """One item's outputs. Its alias becomes visible to later items through `scope`."""
    binder = Binder(scope)
    if isinstance(node, trees.Star):
        return [_output(value, written_name(node, value) or "", None) for value in binder.star(node)]
    aliases = list(node.names) if isinstance(node, trees.Aliased) else []
    value = binder.bind(node.unalias())
    _check_aliases_used(value, scope)
    if isinstance(value, Call) and value.kind == "generator":
        item = generated(value, aliases, text)
        scope.aliases |= {each.name.lower(): each for each in item.columns if aliases}
        return [item]
    if len(aliases) > 1:
        raise LevadaError("only a generator, such as explode, can have several aliases")
    if not aliases:
        return [_output(value, written_name(node, value) or generated_name(value), text)]
    scope.aliases[aliases[0].lower()] = value
    return [named(value, aliases[0], text)]


def _check_aliases_used(value: Expr, scope: Scope) -> None:
    calls = [each for each in walk(value) if isinstance(each, Call) and each.kind in ("aggregate", "window")]
    inside = {id(part) for each in calls for part in walk(*children(each)) if isinstance(part, Call)}
    for name, alias in scope.aliases.items() if inside else ():
        if id(alias) in inside and name != "grouping__id":
            raise LevadaError(f'an aggregate or window function cannot use "{name}", an alias in the same select list')


def _output(value: Expr, name: str, text: str | None) -> Output:
    if isinstance(value, Column):
        return value if value.name == name else named(value, name, text, value.table)
    return named(value, name, text)


def generated(generator: Call, names: list[str], text: str | None = None, table: str | None = None) -> Item:
    """A generator's type is an array of structs: a row for each element and a column for each field."""
    assert isinstance(generator.type, ArrayType) and isinstance(generator.type.element, StructType)
    row = generator.type.element
    if names and len(names) != len(row.fields):
        raise LevadaError(f"{generator.name} makes {len(row.fields)} column(s), but {len(names)} name(s) are given")
    pairs = zip(row.fields, names or [each.name for each in row.fields], strict=True)
    return Item(generator, tuple(Column(each.type, name, table) for each, name in pairs), text)
