"""Fills the placeholders of one value in a document's tree."""

from __future__ import annotations

import re
from typing import TypeVar

from levada.document.params import Bindings
from levada.document.tree import Tree, from_python
from levada.errors import LevadaError, Location, located
from levada.portable.passwords import passwords_in
from levada.portable.placeholders import PLACEHOLDER, Lookup, SqlFragment, fill_sql, fill_text
from levada.spec import DatabaseSql, DatabaseUrl, Path, Secret, Setting, Sql, Text, Variables
from levada.sql.binding.bind import Binder
from levada.sql.binding.scope import Scope
from levada.sql.database import constant
from levada.sql.syntax.parse import parse_expression

_T = TypeVar("_T", bound=Text)
_PARAM = re.compile(r"\{([^\W\d]\w*)\}")
_CONSTANT = re.compile(r"(CAST\()?'(\\.|[^'\\])*+'( AS \w+(\([\d, ]+\))?\))?")


class FromParam(str):
    """A param's value, which is not searched for further placeholders."""


def sole_param(tree: Tree) -> str | None:
    """The param's name, if the value is one placeholder and nothing else."""
    found = type(tree.value) is str and _PARAM.fullmatch(tree.value)
    return found[1] if found else None


def param_as_tree(tree: Tree, bindings: Bindings) -> Tree:
    """The typed value of a placeholder that stands alone."""
    name = sole_param(tree)
    assert name is not None
    bindings.fixed.add(name)
    with located(tree.location):
        result = from_python(bindings.value(name), tree.location)
    pending = [result]
    while pending:
        each = pending.pop()
        if isinstance(each.value, str):
            each.value = FromParam(each.value)
        elif isinstance(each.value, list | dict):
            pending += each.value.values() if isinstance(each.value, dict) else each.value
    return result


def filled(
    template: str, kind: type[_T], place: Location, bindings: Bindings, variables: Variables | None = None
) -> _T:
    def lookup(placeholder: str) -> object:
        values.append(bindings.lookup(variables)(placeholder))
        return values[-1]

    values: list[object] = [template] if isinstance(template, FromParam) else []
    is_template = not values and "{" in template
    with located(place):
        fill = fill_sql if kind is Sql else _shown if kind is DatabaseSql else fill_text
        text = kind(fill(template, lookup) if is_template else template)
        if is_template and isinstance(text, DatabaseSql):
            text.values = {each: lookup(each) for each in re.findall(PLACEHOLDER, template) if "{!" not in each}
        if kind is DatabaseUrl:
            bindings.hide(passwords_in(text), template if is_template else "")
        elif kind is Secret:
            bindings.hide([text], template if is_template else "")
        if "\0" in text and kind is Path:
            raise LevadaError("a path cannot hold a NUL character")
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise LevadaError("this text holds half of a surrogate pair, which is not a character")
        if is_template and bindings.unset and (kind is Path or (kind is Sql and not _CONSTANT.fullmatch(template))):
            _refuse_holes(template, "path" if kind is Path else "SQL", bindings)
    text.location = place
    if isinstance(template, FromParam) or not isinstance(text, Path | Setting):
        bindings.inlined.update((str(each), text) for each in values)
    if is_template and (placeholders := re.findall(PLACEHOLDER, template)):
        text.template = template
        if kind not in (Sql, Path) and not isinstance(text, Setting):
            bindings.fixed.update(each.strip("${}") for each in placeholders)
        if variables is None and any(each.startswith("{{") for each in placeholders):
            text.with_variables = lambda known: filled(template, kind, place, bindings, known)
    return text


def _shown(template: str, lookup: Lookup) -> str:
    return fill_text(template, lambda placeholder: str(lookup(placeholder)))


def _refuse_holes(template: str, noun: str, bindings: Bindings) -> None:
    if holes := [name for name in dict.fromkeys(_PARAM.findall(template)) if name in bindings.unset]:
        names = ", ".join(bindings.declared[each].env or each for each in holes)
        subject = f"variable {names} is" if len(holes) == 1 else f"variables {names} are"
        raise LevadaError(
            f"the optional {subject} not set, which would leave a hole in this {noun}",
            hint=f"{bindings.how_to_set(holes[0])} An empty value is allowed.",
        )


def is_skipped(condition: Tree, bindings: Bindings) -> bool:
    """Whether `skip_if_false` turns its step off."""
    value = condition.value
    if name := sole_param(condition):
        bindings.fixed.add(name)
        value = bindings.value(name)
        if not isinstance(value, SqlFragment):
            return not value or str(value).strip().lower() in ("", "false", "0")
    if not isinstance(value, str):
        if isinstance(value, list | dict):
            raise LevadaError("skip_if_false takes an expression or a boolean")
        return value is not None and not value
    bindings.fixed.update(_PARAM.findall(condition.value))
    text = filled(condition.value, Sql, condition.location, bindings, {}).strip()
    if re.fullmatch(r"\w*", text):
        return text.lower() in ("", "false", "0")
    result = constant(Binder(Scope()).bind(parse_expression(text)))
    return result is not None and not result
