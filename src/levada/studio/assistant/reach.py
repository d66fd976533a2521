"""What a document reads, writes and runs, so that the user is told what a proposal adds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from levada.connectors.base import Destination, Source
from levada.document.load import load, tree_of
from levada.document.params import Bindings
from levada.errors import LevadaError
from levada.portable.passwords import masked_line
from levada.quality.base import Rule
from levada.runner.planning.planner import parts_of
from levada.runner.running.run import reported
from levada.spec import Secret, Spec

_FILE_IN_SQL = re.compile(r"\w+\s*\.\s*`[^`]*[/.][^`]*`")
_VARIABLE = re.compile(r"""\benv["']?\s*[:=]\s*["']?(\w+)|\$\{\??([A-Z_][A-Z\d_]*)\}""")
_HARMLESS_OPTIONS = {"sep", "delimiter", "encoding", "header", "inferschema"}


class Reach(Struct, frozen=True):
    kind: Literal["source", "target", "command", "script", "setting", "variable"]
    text: str
    """All that decides where it goes, so that a change to any of it counts as an addition."""
    plain_file: tuple[str, str] | None = None
    """The format and path of a source that states no more than how to read its header."""


def reach_of(path: str, text: str, params: dict[str, Any]) -> list[Reach]:
    """Call it while looking at the draft. It has less to say of a document that does not load."""
    found = [Reach("variable", first or second) for first, second in _VARIABLE.findall(text)]
    found += [Reach("source", each) for each in _FILE_IN_SQL.findall(text)]
    try:
        with reported(bindings := Bindings(params, stand_ins=True)):
            document = load(tree_of(path), bindings).document
    except LevadaError:
        return list(dict.fromkeys(found))
    found += [Reach(e.kind, masked_line(bindings.redact(e.text)), e.plain_file) for e in _of_parts(document)]
    return list(dict.fromkeys(found))


def _of_parts(document: Any) -> Iterator[Reach]:
    for each in [*parts_of(document, Source), *parts_of(document, Destination)]:
        options = dict(getattr(getattr(each, "options", None), "given", {}))
        for key in [key for key in options if re.fullmatch(r"(?i)(before|after)_?sql|\w*initstatement", key)]:
            yield Reach("command", f"{key} on {_written(each.path)}: {_written(options.pop(key))}")
        stated = f" ({_written(options)})" * bool(options)
        if isinstance(each, Destination):
            yield Reach("target", f"{each.tag} {each.path}, mode {each.mode or 'by default'}{stated}")
        elif each.tag not in ("rows", "range"):
            is_plain = len(each.path) == 1 and {*map(str.lower, options)} <= _HARMLESS_OPTIONS
            file = (str(each.tag), str(each.path[0])) if is_plain else None
            yield Reach("source", f"{each.tag} {_written(each.path)}{stated}", file)
    for rule in parts_of(document, Rule):
        if rule.tag in ("python", "java"):
            yield Reach("script", f"{rule.tag} {rule.source} {rule.function or ''}".strip())
    if isinstance(document.spark, Spec):
        yield Reach("setting", f"spark ({_written(document.spark)})")


def _written(value: Any) -> str:
    value = getattr(value, "given", value)
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_written(each)}" for key, each in sorted(value.items()))
    if isinstance(value, list):
        return ", ".join(map(_written, value))
    return "***" if isinstance(value, Secret) else str(value)
