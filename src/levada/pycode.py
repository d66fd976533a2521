"""Python source as a small tree, printed within a line width. Text only ever enters as a string literal."""

from __future__ import annotations

import datetime
import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from msgspec import Struct

WIDTH = 120


class Code(str):
    """Source that is printed as it is, such as a variable's name."""


class Invoke(Struct):
    function: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    then: Invoke | None = None
    """A method called on the result."""


def invoke(function: str, /, *arguments: Any, **keywords: Any) -> Invoke:
    return Invoke(function, arguments, keywords)


Rewrite = Callable[[Any], Any]


def source(value: Any, indent: int = 0, used: int = 0, rewrite: Rewrite = lambda each: each) -> str:
    """`value` as source that starts `used` characters into a line which is indented by `indent`."""
    return _laid_out(_rewritten(value, rewrite), indent, used)


def _rewritten(value: Any, rewrite: Rewrite) -> Any:
    value = rewrite(value)
    if isinstance(value, Invoke):
        parts = (_rewritten(each, rewrite) for each in (value.arguments, value.keywords, value.then))
        return Invoke(value.function, *parts)
    if isinstance(value, dict):
        return {key: _rewritten(each, rewrite) for key, each in value.items()}
    if isinstance(value, list | tuple):
        items = [_rewritten(each, rewrite) for each in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _members(value: Any) -> tuple[str, list[tuple[str, Any]], str] | None:
    if isinstance(value, Invoke):
        labelled = [*(("", each) for each in value.arguments), *((f"{k}=", v) for k, v in value.keywords.items())]
        return f"{value.function}(", labelled, ")" + (_one_line(value.then) if value.then else "")
    if isinstance(value, dict):
        return "{", [(f"{_one_line(str(key))}: ", each) for key, each in value.items()], "}"
    if isinstance(value, list | tuple):
        brackets = "[]" if isinstance(value, list) else "()"
        return brackets[0], [("", each) for each in value], brackets[1]
    return None


def _one_line(value: Any) -> str:
    if members := _members(value):
        opening, parts, closing = members
        lone = "," * (isinstance(value, tuple) and len(value) == 1)
        return opening + ", ".join(label + _one_line(each) for label, each in parts) + lone + closing
    if isinstance(value, Code):
        return str(value)
    if isinstance(value, str):
        text = json.dumps(value, ensure_ascii=False)
        return text if text.isprintable() and '"' not in value else repr(str(value))
    if isinstance(value, Decimal | datetime.date) or (isinstance(value, float) and not math.isfinite(value)):
        return f'{"float" if not isinstance(value, datetime.date) else ""}("{value}")'
    return repr(value)


def _laid_out(value: Any, indent: int, used: int) -> str:
    line = _one_line(value)
    if indent + used + len(line) < WIDTH or isinstance(value, Code):
        return line
    inner, outer = " " * (indent + 4), " " * indent
    if members := _members(value):
        opening, parts, closing = members
        lines = [f"{inner}{label}{_laid_out(each, indent + 4, len(label))},\n" for label, each in parts]
        return f"{opening}\n{''.join(lines)}{outer}{closing}"
    if not isinstance(value, str):
        return line
    room = max((WIDTH - indent - 8) * len(value) // len(line), 20)
    pieces = re.findall(rf"(?s).{{1,{room}}}\Z|.{{1,{room - 2}}}, |.{{1,{room - 1}}} |.{{1,{room}}}", value)
    if not used:
        return f"\n{outer}".join(map(_one_line, pieces))
    return "(\n" + "".join(f"{inner}{_one_line(each)}\n" for each in pieces) + f"{outer})"
