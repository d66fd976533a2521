"""The params, variables and secrets that a task can see."""

from __future__ import annotations

import datetime
import json
import os
import re
import threading
from collections.abc import Callable
from contextlib import closing
from decimal import Decimal
from typing import Any

from levada.document.params import HIDDEN, Bindings
from levada.engines.embedded.engine import EmbeddedEngine
from levada.errors import LevadaError, UnsupportedError, located
from levada.plan import build
from levada.portable.placeholders import PLACEHOLDER, fill_text
from levada.runner.scratch import Scratch
from levada.runner.workflows.loading import texts_in, variables_in
from levada.runner.workflows.model import Workflow
from levada.spec import Text
from levada.sql import types
from levada.sql.bind import Binder, condition
from levada.sql.coercion import cast
from levada.sql.database import constant
from levada.sql.expressions import Expr
from levada.sql.parse import parse_expression
from levada.sql.registry import call
from levada.sql.scope import Scope as NoColumns

# Constants are computed on one shared connection.
_EVALUATING = threading.Lock()


def map_texts(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {str(key): map_texts(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def spelled(value: object) -> str:
    """A value as an argument or part of a message."""
    if value is None or isinstance(value, bool | list | dict):
        return "" if value is None else json.dumps(value, default=str, ensure_ascii=False)
    return format(value, "f") if isinstance(value, Decimal) else str(value)


class Secrets:
    """The environment variables that a run's workflows name. A task may hand one on as an ordinary value."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        """Each variable's name, by its value."""
        self._bindings = Bindings({})

    def learn(self, workflow: Workflow) -> None:
        for text in texts_in(workflow):
            for name in re.findall(r"\$\{env:(\w+)\}", text.template or ""):
                if os.environ.get(name) and os.environ[name] not in self.names:
                    # Replaced, not changed, since other tasks may be reading them.
                    names, bindings = self.names | {os.environ[name]: name}, Bindings({})
                    for each in names.values():
                        bindings.lookup()(f"${{env:{each}}}")
                    self.names, self._bindings = names, bindings

    def redact(self, text: str) -> str:
        text = self._bindings.redact(text)
        # A command's output is logged line by line.
        for line in (line.strip() for each in self.names if "\n" in each for line in each.split("\n")):
            text = text.replace(line, HIDDEN) if len(line) > 3 else text
        return text


class Scope:
    def __init__(self, bindings: Bindings, variables: dict[str, object]) -> None:
        self.bindings, self.variables = bindings, variables

    def copy(self, **more: object) -> Scope:
        return Scope(self.bindings, self.variables | more)

    def _require(self, text: Text) -> None:
        for name in variables_in(text):
            if name not in self.variables:
                hint = 'Its task did not get that far. A first value can be given under "variables".'
                raise LevadaError(f"{{{{{name}}}}} has no value", text.location, hint)

    def text(self, text: str) -> str:
        if not (isinstance(text, Text) and text.template):
            return str(text)
        self._require(text)
        lookup = self.bindings.lookup(self.variables)
        return fill_text(text.template, lambda placeholder: spelled(lookup(placeholder)))

    def value(self, written: object) -> Any:
        """A placeholder that stands alone keeps its type."""

        def filled(text: str) -> object:
            if isinstance(text, Text) and text.template and re.fullmatch(PLACEHOLDER, text.template):
                self._require(text)
                if "{!" not in text.template:
                    return self.bindings.lookup(self.variables)(text.template)
            return self.text(text)

        return map_texts(written, filled)

    def _computed(self, sql: Text, shaped: Callable[[Expr], Expr]) -> tuple[types.DataType, Any]:
        self._require(sql)
        with _EVALUATING, located(sql.location):
            text = sql.with_variables(self.variables) if sql.with_variables else sql
            bound = Binder(NoColumns()).bind(parse_expression(text))
            return bound.type, _value_of(shaped(bound))

    def holds(self, sql: Text) -> bool:
        return bool(self._computed(sql, condition)[1])

    def evaluate(self, sql: Text) -> object:
        kind, value = self._computed(sql, _fetchable)
        if value is not None and kind.is_nested:
            return json.loads(value)
        return datetime.date.fromisoformat(value) if value and kind == types.DATE and len(value) == 10 else value


def _value_of(value: Expr) -> Any:
    try:
        return constant(value)
    except UnsupportedError:
        # Such as uuid(), which takes a query.
        with closing(EmbeddedEngine(Scratch()(), threads=1)) as engine:
            engine.expect([row := build.project(build.one_row(), [build.named(value, "value")])])
            return engine.rows(row)[0][0]


def _fetchable(value: Expr) -> Expr:
    if value.type.is_nested:
        return call("to_json", value)
    return value if value.type.is_numeric or value.type == types.BOOLEAN else cast(value, types.STRING)
