"""Quicker tests for patterns that describe a whole text, as those that validate a value do."""

from __future__ import annotations

from collections.abc import Sequence

from levada.sql.expressions import Expr
from levada.sql.forms import native
from levada.sql.functions.regex._sets import one_of
from levada.sql.functions.regex._tree import START, Anchor, Chain, Character, Node, Repeat, may_be_empty
from levada.sql.functions.text._text import has
from levada.sql.types import BOOLEAN

_ENDS = tuple(map(Anchor, ("end", "last_line_end", "last_line_end_unix")))


def matches(value: Expr, root: Node, regex: str) -> Expr:
    """What RE2 says of `regex`, which is its spelling of `root`."""
    items = root.items if isinstance(root, Chain) else ()
    if not items or items[0] != START or items[-1] not in _ENDS or may_be_empty(root):
        return has(value, regex)
    # DuckDB extracts once for each value of a dictionary-encoded column, but matches once for each row.
    return _has_fields(value, items[1:-1]) or native("regexp_extract($0, $1) <> ''", BOOLEAN, value, regex)


def _has_fields(value: Expr, items: Sequence[Node]) -> Expr | None:
    """Fields between delimiters, such as `[^/]+/[^/]+` or `[^,]*,[^,]*,[^,]*`, need only a count of those."""
    fields, delimiters = items[::2], items[1::2]
    if len(fields) == len(delimiters) or len(set(fields)) > 1 or len(set(delimiters)) != 1:
        return None
    mark = delimiters[0].members.only_character if isinstance(delimiters[0], Character) else None
    if not mark or mark in "%_\\" or not mark.isprintable():
        return None
    filled, maybe_empty = (Repeat(Character(~one_of(mark)), least, None) for least in (1, 0))
    if fields[0] not in (filled, maybe_empty):
        return None
    enough = f"%{mark}" * len(delimiters) + "%"
    refused = [f"%{mark}{enough}"]
    if fields[0] == filled:
        refused += [f"{mark}%", f"%{mark}", *([f"%{mark}{mark}%"] if delimiters[1:] else ())]
    template = "$0 LIKE $1" + "".join(f" AND $0 NOT LIKE ${at + 2}" for at in range(len(refused)))
    return native(template, BOOLEAN, value, enough, *refused)
