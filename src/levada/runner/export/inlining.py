"""Copies into a script the portable definitions that it uses, and no others."""

from __future__ import annotations

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msgspec import Struct

import levada.portable

_OWN_IMPORT = re.compile(r"(?m)^ +from levada\..*\n\n?")


class _Library(Struct):
    definitions: dict[str, tuple[str, ast.stmt]] = {}
    """In an order in which they can be executed."""
    imports: dict[str, tuple[str, str]] = {}
    """Each imported name's module, and what is taken from it."""


@cache
def _library() -> _Library:
    library, loaded = _Library(imports={"SparkSession": ("pyspark.sql", "SparkSession")}), set()

    def load(path: Path) -> None:
        loaded.add(path)
        lines = path.read_text(encoding="utf-8").split("\n")
        for statement in ast.parse("\n".join(lines)).body:
            if isinstance(statement, ast.ImportFrom) and (statement.module or "").startswith("levada."):
                if (needed := path.with_name(f"{str(statement.module).rpartition('.')[2]}.py")) not in loaded:
                    load(needed)
            elif isinstance(statement, ast.ImportFrom):
                for each in statement.names:
                    library.imports[each.asname or each.name] = str(statement.module), ast.unparse(each)
            elif isinstance(statement, ast.Import):
                library.imports |= {_bound(each): (ast.unparse(each), "") for each in statement.names}
            else:
                start = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ()))) - 1
                while lines[start - 1].startswith("#"):
                    start -= 1
                for name in _defined(statement):
                    assert name not in library.definitions, f"{name} is defined twice in levada.portable"
                    library.definitions[name] = (
                        _OWN_IMPORT.sub("", "\n".join(lines[start : statement.end_lineno])),
                        statement,
                    )

    for path in sorted(Path(levada.portable.__file__).parent.glob("[a-z]*.py")):
        if path not in loaded:
            load(path)
    return library


def _bound(imported: ast.alias) -> str:
    return imported.asname or imported.name.partition(".")[0]


def _defined(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", ast.Pass())]
    return [each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)]


def _free_names(tree: ast.AST) -> set[str]:
    names = [each for each in ast.walk(tree) if isinstance(each, ast.Name)]
    local = {each.id for each in names if isinstance(each.ctx, ast.Store)}
    local |= {each.arg for each in ast.walk(tree) if isinstance(each, ast.arg)}
    imports = [each for each in ast.walk(tree) if isinstance(each, ast.Import | ast.ImportFrom)]
    foreign = [each for each in imports if not (getattr(each, "module", None) or "").startswith("levada.")]
    local |= {_bound(name) for each in foreign for name in each.names}
    return {each.id for each in names} - local


def taken_names() -> Iterable[str]:
    return [*_library().definitions, *_library().imports]


def support_for(code: str) -> tuple[str, str]:
    """The imports and the definitions that `code` needs."""
    library, used = _library(), set()
    pending = {name for statement in ast.parse(code).body for name in _free_names(statement)}
    while pending:
        used.add(name := pending.pop())
        if name in library.definitions:
            statement = library.definitions[name][1]
            # A class's methods each have names of their own.
            parts = (
                [*statement.body, *statement.bases, *statement.decorator_list]
                if isinstance(statement, ast.ClassDef)
                else [statement]
            )
            pending |= {each for part in parts for each in _free_names(part)} - used
    taken = defaultdict(list)
    for name in sorted(used & library.imports.keys()):
        module, member = library.imports[name]
        taken[module, bool(member), " as " in member].append(member)
    groups: tuple[list[str], list[str]] = [], []
    for (module, has_members, _), members in sorted(taken.items(), key=lambda each: (each[0][1], each[0])):
        line = f"from {module} import {', '.join(members)}" if has_members else f"import {module}"
        groups[module.partition(".")[0] not in sys.stdlib_module_names].append(line)
    imports = "\n\n".join("\n".join(group) for group in (["from __future__ import annotations"], *groups))
    return imports, "\n\n\n".join(
        dict.fromkeys(text for name, (text, _) in library.definitions.items() if name in used)
    )
