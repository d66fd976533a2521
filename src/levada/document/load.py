"""From a file or a dict to a document."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from levada.document.files import read_tree
from levada.document.model import Document
from levada.document.params import Bindings, Param
from levada.document.reader import Reader
from levada.document.tree import Tree, from_python
from levada.errors import LevadaError, Location, Problem
from levada.spec import Text

Written = str | os.PathLike[str] | Mapping[str, Any]


class Loaded(Struct):
    document: Document
    """Parts with mistakes are `Unreadable`."""
    problems: list[Problem]


def tree_of(written: Written) -> Tree:
    return from_python(written, Location()) if isinstance(written, Mapping) else read_tree(os.fspath(written))


def read_params(path: str) -> dict[str, object]:
    tree = read_tree(path)
    if not isinstance(tree.value, dict):
        raise LevadaError("a file of params is a mapping of names to values", tree.location)
    return dict(tree.plain())


def load(tree: Tree, bindings: Bindings) -> Loaded:
    if not isinstance(tree.value, dict):
        raise LevadaError("a document is a mapping with name, input and output", tree.location)
    reader = Reader(bindings)
    entries = dict(tree.value)
    if (block := entries.pop("params", None)) and block.value is not None:
        declared = reader.read(_spelled_out(block), dict[Text, Param], '"params"')
        if reader.problems:
            raise LevadaError.of(reader.problems)
        bindings.declared = declared
    document = reader.read(Tree(entries, tree.location), Document)
    if not isinstance(document, Document):
        raise LevadaError.of(reader.problems)
    document.params = {Text(name): param for name, param in bindings.declared.items()}
    return Loaded(document, reader.problems)


def _spelled_out(block: Tree) -> Tree:
    def declaration(each: Tree) -> Tree:
        fields = each.value if isinstance(each.value, dict) else {} if each.value is None else {"default": each}
        return Tree(fields, each.location)

    if not isinstance(block.value, dict):
        return block
    return Tree({name: declaration(each) for name, each in block.value.items()}, block.location)
