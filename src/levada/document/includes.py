"""`$include`: a list item that stands for the steps or rules in other files."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator

from levada.document.files import read_tree
from levada.document.params import Bindings
from levada.document.tree import TooLargeError, Tree
from levada.document.values import filled, is_skipped
from levada.errors import LevadaError, located, suggestion
from levada.spec import Text

KEY = "$include"
MAX_NESTING = 20
MAX_INCLUDES = 1000


def is_free_key(key: str) -> bool:
    return key.startswith(("x-", "_")) or key in ("$schema", "description")


class IncludeLimits:
    def __init__(self) -> None:
        self._count = 0

    def check(self, chain: tuple[str, ...]) -> None:
        self._count += 1
        if os.path.realpath(chain[-1]) in map(os.path.realpath, chain[:-1]):
            raise LevadaError(f"these files include each other: {' -> '.join(chain)}")
        if len(chain) > MAX_NESTING:
            raise LevadaError(f"includes nest more than {MAX_NESTING} deep")
        if self._count > MAX_INCLUDES:
            raise TooLargeError(f"the document includes files more than {MAX_INCLUDES:,} times")


class Includes:
    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings
        self._trees: dict[str, Tree] = {}
        self._limits = IncludeLimits()

    def expand(self, directive: Tree, chain: tuple[str, ...]) -> Iterator[tuple[Tree, tuple[str, ...]]]:
        """The items that `directive` stands for, each with the files through which it was reached."""
        for key, value in directive.value.items():
            if key not in (KEY, "skip_if_false") and not is_free_key(key):
                raise LevadaError(f'"{key}" has no meaning beside {KEY}', value.key_location)
        if (condition := directive.value.get("skip_if_false")) and is_skipped(condition, self._bindings):
            return
        target = directive.value[KEY]
        with located(target.location):
            for path in self._paths(target):
                longer = (*chain, path)
                self._limits.check(longer)
                if path not in self._trees:
                    self._trees[path] = read_tree(path, self._bindings)
                tree = self._trees[path]
                yield from ((item, longer) for item in (tree.value if isinstance(tree.value, list) else [tree]))

    def _paths(self, target: Tree) -> list[str]:
        if not isinstance(target.value, str):
            raise LevadaError(f"{KEY} takes a path")
        name, folder = (
            filled(target.value, Text, target.location, self._bindings),
            os.path.dirname(target.location.file),
        )
        path = os.path.normpath(os.path.join(folder, name))
        if os.path.exists(path) or not glob.has_magic(name):
            return [path]
        if found := sorted(glob.glob(name, root_dir=folder or ".")):
            return [os.path.normpath(os.path.join(folder, each)) for each in found]
        nearby = glob.glob(os.path.join(os.path.dirname(name), "*"), root_dir=folder or ".")
        hint = suggestion(name, nearby, "Files there")
        raise LevadaError(f"{name} matches no file in {os.path.abspath(folder)}", hint=hint)
