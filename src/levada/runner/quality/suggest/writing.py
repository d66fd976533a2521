"""Adds proposals to a model's YAML, and leaves what its author wrote, comments too, as it is."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import yaml

from levada.connectors.files.listing import is_remote
from levada.document.files import read_text
from levada.document.load import Written
from levada.document.params import Bindings
from levada.document.rewrite import rewritten
from levada.document.tree import plain_text
from levada.document.values import FromParam
from levada.runner.quality.model import Model
from levada.runner.quality.suggest.candidates import Proposal

GROUP = "suggested"
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[^\W\d][\w./-]*\Z")
_Edit = tuple[int, str]


def _tree(text: str) -> Any:
    return yaml.compose(text, yaml.SafeLoader)


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)


def _flow(value: Any, is_data: bool = True) -> str:
    """Text from data, unlike an author's, never holds a placeholder."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_flow(str(k), is_data)}: {_flow(v, is_data)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_flow(each, is_data) for each in value) + "]"
    if not isinstance(value, str | os.PathLike):
        return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
    text = plain_text(str(value)) if is_data or isinstance(value, FromParam) else str(value)
    return text if _PLAIN.match(text) else _printable(json.dumps(text, ensure_ascii=False))


def new(model: Mapping[str, Any], folder: str | None) -> str:
    def moved(path: Any) -> Any:
        if isinstance(path, list):
            return [*map(moved, path)]
        start = re.split(r"[*?\[]", str(path))[0]
        is_relative = not (os.path.isabs(path) or is_remote(str(path)))
        is_here = os.path.exists(path) or (start != path and os.path.isdir(os.path.dirname(start) or "."))
        return type(path)(os.path.relpath(path, folder)) if folder and is_relative and is_here else path

    lines = [f"name: {_flow(model['name'])}", "tables:"]
    for name, source in model["tables"].items():
        source = {**source, "path": moved(source["path"])} if source.get("path") else source
        lines.append(f"  {_flow(name)}: {_flow(source, is_data=False)}")
    return "\n".join(lines) + "\n"


def existing(model: Written, bindings: Bindings) -> str:
    """As written if that is YAML in blocks and without aliases, in which a place means one thing."""
    if not isinstance(model, Mapping) and str(model).lower().endswith((".yaml", ".yml")):
        text = read_text(os.fspath(model)).replace("\r\n", "\n").rstrip("\n") + "\n"
        with suppress(yaml.YAMLError):
            has_aliases = any(isinstance(each, yaml.AliasEvent) for each in yaml.parse(text))
            if not (has_aliases or _tree(text).flow_style):
                return text
    return rewritten(model, bindings, "yaml")


def extended(
    text: str, model: Model, keys: Mapping[str, Sequence[str]], rules: Sequence[Proposal]
) -> tuple[str, str | None]:
    """The text, and the name of the plan that holds the proposals if one was needed."""
    root = _tree(text)
    parts = {key.value: value for key, value in root.value}
    edits, notes = [], []
    for key, table in parts["tables"].value:
        if found := keys.get(key.value):
            is_stated = any(each.value == "keys" for each, _ in table.value)
            # New keys would give its findings new identities, and so end their exceptions.
            if is_stated or any(each.table == key.value for each in model.rules):
                notes.append(_printable(f"# {key.value} could have keys: {_flow(found)}"))
            else:
                edits.append(_appended(text, table, [f"keys: {_flow(found)}"]))
    if not rules:
        return _edited(text, edits) + "".join(f"{each}\n" for each in notes), None
    edits.append(_rules(text, root, parts.get("rules"), notes, rules, bool(model.rules or model.plans)))
    if model.plans and GROUP not in model.plans:
        edits.insert(0, _appended(text, parts["plans"], [f"{GROUP}: {_flow({'groups': [GROUP]})}"]))
    return _edited(text, edits), GROUP if model.plans else None


def _rules(text: str, root: Any, listed: Any, notes: list[str], rules: Sequence[Proposal], is_grouped: bool) -> _Edit:
    is_flow = isinstance(listed, yaml.SequenceNode) and bool(listed.flow_style)
    lines = list(notes)
    for each in rules:
        rule = _flow({"code": each.code, "table": each.table} | each.rule | ({"group": GROUP} if is_grouped else {}))
        lines += [f"# {_printable(each.evidence)}", f"{rule}," if is_flow else f"- {rule}"]
    if isinstance(listed, yaml.SequenceNode) and not is_flow:
        return _appended(text, listed, lines)
    block = "".join(f"\n  {each}" for each in lines)
    if is_flow:
        return listed.start_mark.index + 1, block + "\n  "
    return _appended(text, root, [f"rules:{block}"]) if listed is None else (listed.end_mark.index, block)


def _appended(text: str, node: Any, entries: Sequence[str]) -> _Edit:
    """After the last entry of a mapping or list."""
    last = node
    while isinstance(last, yaml.CollectionNode) and (last is node or not last.flow_style):
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    if node.flow_style:
        return last.end_mark.index, "".join(f", {each}" for each in entries)
    first = node.value[0][0] if isinstance(node, yaml.MappingNode) else node
    indent = " " * first.start_mark.column
    return text.index("\n", last.end_mark.index - 1), "".join(f"\n{indent}{each}" for each in entries)


def _edited(text: str, edits: Sequence[_Edit]) -> str:
    """Of those at one place, the earlier comes first."""
    for at, added in sorted(edits, key=lambda each: each[0])[::-1]:
        text = text[:at] + added + text[at:]
    return text
