"""Steps over several data sets: Kirby's join, and Shifu's join and union."""

from __future__ import annotations

from typing import NamedTuple

from levada.document.kirby.blocks import Block, Native, placed
from levada.document.kirby.steps import quoted
from levada.errors import LevadaError, suggestion
from levada.spec import Text

_JOIN_TYPES = {
    spelling: kind
    for kind, spellings in {
        "inner": "inner",
        "left": "left leftouter left_outer",
        "right": "right rightouter right_outer",
        "full": "full outer fullouter full_outer",
        "left_semi": "leftsemi left_semi semi",
        "left_anti": "leftanti left_anti anti",
        "cross": "cross",
    }.items()
    for spelling in spellings.split()
}
_KEEP_LEFT_ONLY = ("left_semi", "left_anti")


class Side(NamedTuple):
    """A data set that is joined to the main one."""

    name: str
    alias: str
    kind: str
    keys: list[tuple[Text, Text]]
    """Each column of the main side with the one that it must equal."""


def join_type(block: Block) -> str:
    return _JOIN_TYPES[block.choice("joinType", _JOIN_TYPES)]


def _join(side: Side) -> Native:
    step: Native = {"type": "join", "input": side.name, "how": side.kind}
    if not side.keys:
        return step
    if all(own.lower() == other.lower() for own, other in side.keys) and side.kind not in _KEEP_LEFT_ONLY:
        return step | {"on": [own for own, _ in side.keys]}
    return step | {"on": " AND ".join(f"l.{quoted(own)} = r.{quoted(other)}" for own, other in side.keys)}


def kirby_join(block: Block, sides: list[Side], view: str) -> list[Native]:
    """With `select`, or a key of an earlier side, the aliases matter, and a query is what has aliases."""
    aliases = ["self", *(each.alias.lower() for each in sides)]
    if repeated := next((each for each in aliases if aliases.count(each) > 1), None):
        raise LevadaError(f'the alias "{repeated}" is taken')

    def qualified(name: str, usual: str) -> str:
        alias, _, column = name.partition(".")
        has_alias = column and alias.lower() in aliases
        return f"{quoted(alias)}.{quoted(column)}" if has_alias else f"{quoted(usual)}.{quoted(name)}"

    if not block.get("select") and not any("." in name for each in sides for pair in each.keys for name in pair):
        return list(map(_join, sides))
    columns = ", ".join(block.texts("select")) if block.get("select") else "*"
    lines = [f"SELECT {columns}", f"FROM {view} AS self"]
    for side in sides:
        tests = " AND ".join(f"{qualified(own, 'self')} = {qualified(other, side.alias)}" for own, other in side.keys)
        kind = side.kind.upper().replace("_", " ")
        lines.append(f"{kind} JOIN {quoted(side.name)} AS {quoted(side.alias)}{f' ON {tests}' if tests else ''}")
    return [{"type": "sql", "view_name": view, "query": "\n".join(lines)}]


def _several(block: Block, names: list[Text]) -> None:
    if len(names) < 2:
        raise block.refuse("inputs", '"inputs" needs at least two data sets')


def shifu_join(block: Block, names: list[Text]) -> list[Native]:
    """Each later input joins on the first one's columns."""
    _several(block, names)
    kind = join_type(block)
    stated: dict[str, list[list[Text]]] = {each.lower(): [] for each in names}
    for entry in block.blocks("joinColumns", required=kind != "cross"):
        for key in entry.keys_written():
            if (lists := stated.get(block.filled(key).lower())) is None:
                raise LevadaError(f'"{key}" is not among the inputs', key.location, suggestion(key, names, "Inputs"))
            lists.append(entry.texts(key))
    if not any(stated.values()) and kind == "cross":
        return [_join(Side(each, each, kind, [])) for each in names[1:]]
    for name in names:
        if len(stated[name.lower()]) != list(map(str.lower, names)).count(name.lower()):
            raise block.refuse("joinColumns", f'"joinColumns" needs one entry for each input, such as "{name}"')
    first, *others = (stated[each.lower()].pop(0) for each in names)
    steps = []
    for name, columns in zip(names[1:], others, strict=True):
        if len(columns) != len(first):
            message = f'"{name}" has {len(columns)} join column(s), but "{names[0]}" has {len(first)}'
            raise LevadaError(message, columns[0].location)
        steps.append(_join(Side(name, name, kind, list(zip(first, columns, strict=True)))))
    return steps


def shifu_union(block: Block, names: list[Text]) -> list[Native]:
    _several(block, names)
    others = [placed(each, each.location) for each in names[1:]]
    return [{"type": "require_same_schema", "as": others}, {"type": "union", "input": others}]
