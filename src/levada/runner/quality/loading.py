"""From a file or a dict to a model whose parts fit together."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast

from levada.connectors.base import Source
from levada.connectors.files.listing import is_remote
from levada.document.load import Written, as_native, tree_of
from levada.document.params import Bindings
from levada.document.reader import Reader
from levada.document.tree import Tree
from levada.errors import LevadaError, Problem, suggestion
from levada.quality.base import Link, Rule
from levada.runner.planning.planner import parts_of
from levada.runner.quality.model import Model, QualityPlan, Table, UnitTable
from levada.runner.quality.organisations import listed_organisations
from levada.spec import Text

_T = TypeVar("_T", bound=Text)
_LONGEST_NAME = 60


def folder_of(written: Written) -> str:
    """A dict's is the current folder."""
    return "" if isinstance(written, Mapping) else os.path.dirname(written)


def _entries(written: Written, bindings: Bindings) -> Tree:
    tree = tree_of(written)
    if not isinstance(tree.value, dict) or tree.value.keys() & {"input", "inputs", "tasks"}:
        raise LevadaError("this is not a quality model, which has name, tables and rules", tree.location)
    tree = as_native(tree, bindings)[0]
    return Tree({key: each for key, each in tree.value.items() if key != "params"}, tree.location)


def model_name(written: Written, bindings: Bindings) -> str:
    """Results can be read whatever is wrong with the rest, and without its params and secrets."""
    tree, reader = _entries(written, bindings), Reader(bindings)
    if "name" not in tree.value:
        raise LevadaError('"name" is missing', tree.location)
    name = reader.read(tree.value["name"], Text, '"name"')
    if reader.problems:
        raise LevadaError.of(reader.problems)
    return str(name)


def load_model(written: Written, bindings: Bindings) -> Model:
    reader = Reader(bindings)
    model = reader.read(_entries(written, bindings), Model)
    problems = reader.problems + (list(_mismatches(model, not reader.problems)) if isinstance(model, Model) else [])
    if problems:
        raise LevadaError.of(
            sorted(problems, key=lambda e: (e.location.file, e.location.line) if e.location else ("", 0))
        )
    for source in parts_of(model, Source):
        _move_beside(source, folder_of(written))
    return cast(Model, model)


def _readable(parts: Any) -> list[Any]:
    """Leaves out those whose mistakes were reported."""
    listed = parts.values() if isinstance(parts, dict) else parts if isinstance(parts, list) else ()
    return [each for each in listed if isinstance(each, Source | Rule | QualityPlan | Link | Text)]


def _unknown(noun: str, names: Iterable[Text], known: Iterable[str]) -> Iterator[Problem]:
    choices = [each for each in known if each]
    for name in (each for each in names if isinstance(each, Text) and each not in choices):
        yield Problem(f'there is no {noun} "{name}"', name.location, suggestion(name, choices, "Choices"))


def _mismatches(model: Model, is_whole: bool) -> Iterator[Problem]:
    """`is_whole` says that every part could be read."""
    for name in (model.name, *(model.plans if isinstance(model.plans, dict) else ())):
        if isinstance(name, Text) and not 0 < len(name.strip()) <= len(name) <= _LONGEST_NAME:
            yield Problem(f"a name has 1 to {_LONGEST_NAME} characters", name.location)
    if not isinstance(model.tables, dict):
        return
    folded: dict[str, Text] = {}
    for name in model.tables:
        if folded.setdefault(name.lower(), name) is not name:
            yield Problem(f'two tables are named "{name}", whatever the letter case', name.location)
    for table in _readable(model.tables):
        yield from _unknown("table", (each.table for each in _readable(table.relations)), model.tables)
    for source in parts_of(model, Source):
        for key in (key for key in ("incremental", "rejects") if getattr(source, key)):
            yield Problem(f'a model checks every row, so its tables cannot have "{key}"', source.location)
    rules: list[Rule] = _readable(model.rules)
    yield from _rule_mismatches(rules, list(model.tables))
    if isinstance(model.organisations, UnitTable):
        yield from _unknown("table", [model.organisations.table], model.tables)
    if is_whole:
        yield from _plan_mismatches(model)
        try:
            listed_organisations(model.organisations if isinstance(model.organisations, list) else [])
        except LevadaError as error:
            yield from error.problems


def _rule_mismatches(rules: list[Rule], tables: list[Text]) -> Iterator[Problem]:
    codes: set[str] = set()
    for rule in rules:
        rule.table = rule.table or (tables[0] if len(tables) == 1 else None)
        mistakes = {
            '"code" is missing: the ledger knows a rule by it': not rule.code.strip(),
            f'two rules have the code "{rule.code}"': rule.code and rule.code in codes,
            '"table" is missing': rule.table is None,
            "a weight is a number from 0 to a million": not 0 <= rule.weight <= 10**6,
            'in a model, findings go to the ledger, so a rule has no "output"': "output" in rule.given,
        }
        yield from (Problem(message, rule.location) for message, is_made in mistakes.items() if is_made)
        yield from _unknown("table", filter(None, [rule.table]), tables)
        codes.add(rule.code)


def _plan_mismatches(model: Model) -> Iterator[Problem]:
    for plan in model.plans.values():
        found = list(_unknown("rule", [*plan.rules, *plan.exclude], (each.code for each in model.rules)))
        for field, listed in plan.filters().items():
            known = model.tables if field == "table" else (getattr(each, field) for each in model.rules)
            found += _unknown(field, listed, known)
        yield from found or [Problem("this plan chooses no rule", plan.location)] * (
            not any(map(plan.chooses, model.rules))
        )


def _beside(path: _T, folder: str, prefix: str = "") -> _T:
    """In the model's folder, unless it is only in the current one, where a pipeline's paths start."""
    written = path.removeprefix(prefix)
    if is_remote(written) or written.startswith(("~", "/", "file:", ":memory:")):
        return path
    stem = re.split(r"[*?\[{]", written)[0]
    is_glob = stem != written and not os.path.exists(os.path.join(folder, written))

    def is_in(place: str) -> bool:
        return bool(
            glob.glob(written, root_dir=place or None, recursive=True) or os.path.exists(os.path.join(place, written))
        )

    if not is_in(folder) and is_in(""):
        return path
    moved = type(path)(prefix + os.path.join(glob.escape(folder) if is_glob else folder, written))
    moved.__dict__ |= {"location": path.location, "template": path.template}
    return moved


def _move_beside(source: Source, folder: str) -> None:
    if not folder:
        return
    options: Any = source.options
    if source.tag in ("delta", "iceberg"):
        from levada.portable.quoting import is_table_name

        source.path = [each if is_table_name(each) else _beside(each, folder) for each in source.path]
    elif options.lists_files:
        source.path = [_beside(each, folder) for each in source.path]
        options.base_path = options.base_path and _beside(options.base_path, folder)
        options.given = {k: options.base_path if k.lower() == "basepath" else v for k, v in options.given.items()}
    elif source.tag in ("sqlite", "database"):
        if source.tag == "sqlite" and options.database:
            options.database = _beside(options.database, folder)
        if scheme := re.match(r"jdbc:sqlite:|sqlite[\w+]*:///", options.url or ""):
            options.url = _beside(options.url, folder, scheme[0])


def source_of(table: Table) -> Source:
    return cast(Source, table)
