"""The test file."""

from __future__ import annotations

from decimal import Decimal
from typing import Annotated, Any, Literal

from levada.document.files import read_tree
from levada.document.params import Bindings
from levada.document.reader import Reader
from levada.document.tree import Tree
from levada.document.values import FromParam
from levada.errors import LevadaError
from levada.spec import Path, Spec, Text

Severity = Literal["pass", "warn", "fail"]


class Rows(Spec, kw_only=True):
    rows: Annotated[list[dict[Text, Any] | list[Any]] | None, "Each a mapping, or a list in the columns' order."] = None
    schema: Annotated[Text | None, "The columns and their types, as in `id int, day date`."] = None


class Given(Rows, kw_only=True):
    """What a source holds. A bare list is short for `rows`."""

    text: Annotated[Text | None, "Instead of rows, a file's content, read with the source's own options."] = None

    def validate(self) -> None:
        if (self.rows is None) == (self.text is None) or (self.text is not None and self.schema):
            raise self.refuse('give either "rows", with or without a "schema", or "text"')


class Expected(Rows, kw_only=True):
    """What a destination or data set holds, in any order. A bare list is short for `rows`."""

    count: Annotated[int | None, "The number of rows."] = None
    key: Annotated[list[Text], "Columns by which differing rows are shown side by side."] = []
    tolerance: Annotated[float, "Numbers this close are equal."] = 0

    def validate(self) -> None:
        if self.rows is None and self.count is None and self.schema is None:
            raise self.refuse('expect "rows", a "count" or a "schema"')
        if self.tolerance < 0:
            raise self.refuse("a tolerance is a number of 0 or more")


class RuleOutcome(Spec, kw_only=True):
    result: Annotated[Severity, "How the rule ends."]
    failed_count: Annotated[int | None, "How many rows fail it."] = None


class Setting(Spec, kw_only=True):
    params: Annotated[dict[Text, Any], "The pipeline's params."] = {}
    given_: Annotated[dict[Text, Given], "The rows of each source, by its name or path."] = {}


class Case(Setting, kw_only=True):
    name: Annotated[Text, "What the test shows."]
    expect: Annotated[dict[Text, Expected], "The rows of each destination or data set, by its name or path."] = {}
    rules: Annotated[dict[Text, Severity | RuleOutcome], "The outcome of each rule, by its code or name."] = {}
    fails: Annotated[Text | None, "The run must fail, with this in its error."] = None
    skipped: Annotated[bool, "Whether the run must stop early, at a `stop_if_empty` step."] = False

    def validate(self) -> None:
        if not (self.expect or self.rules or self.fails or self.skipped):
            raise self.refuse('a test needs "expect", "rules", "fails" or "skipped"')
        if self.fails and (self.expect or self.skipped):
            raise self.refuse("a run that fails writes nothing, so only its rules can be expected too")


class Suite(Setting, kw_only=True):
    """Its params and given rows hold for each test that does not replace them."""

    tests: Annotated[list[Case], "The tests."]
    pipeline: Annotated[Path | None, "Relative to this file. By default, the one of the same name."] = None

    def validate(self) -> None:
        if not self.tests:
            raise self.refuse("there are no tests")


def _literal(tree: Tree) -> Tree:
    """Braces in a test file are data, and a number keeps the digits that it was written with."""
    value = tree.value
    if isinstance(value, dict):
        value = {FromParam(key): _literal(each) for key, each in value.items()}
    elif isinstance(value, list):
        value = list(map(_literal, value))
    elif isinstance(value, str):
        value = FromParam(value)
    elif isinstance(value, float):
        value = Decimal(tree.spelling or repr(value))
    return Tree(value, tree.location, tree.key_location, tree.spelling)


def _spell_out(tree: Tree) -> None:
    entries = tree.value if isinstance(tree.value, dict) else {}
    for block in (entries[key].value for key in ("given", "expect") if key in entries):
        for each in block.values() if isinstance(block, dict) else ():
            if isinstance(each.value, list):
                each.value = {"rows": Tree(each.value, each.location)}
    if "tests" in entries and isinstance(entries["tests"].value, list):
        for each in entries["tests"].value:
            _spell_out(each)


def load_suite(path: str) -> Suite:
    tree, reader = _literal(read_tree(path)), Reader(Bindings({}))
    _spell_out(tree)
    suite: Suite = reader.read(tree, Suite)
    if reader.problems:
        raise LevadaError.of(reader.problems)
    return suite
