"""The values that one use of a shared container gives to its parameters."""

from __future__ import annotations

import re

from levada.migrate.gaps import GapError
from levada.migrate.model import Job, Parameter, Stage
from levada.migrate.settings import SECRET, Settings
from levada.migrate.translation.parameters import FROM_PROJECT, REFERENCE

_LONGEST = 1_000_000
_IN_EXPRESSION = re.compile(r""""[^"]*"|'[^']*'|#?(?P<name>(?<![\w$.@])\$?[^\W\d][\w$.]*+)(?!\s*\()#?""")
_EXPRESSION_SETTINGS = ("constraint", "condition")


class Arguments:
    """Each value is held as a setting's text, in which `#name#` is a parameter of the caller."""

    def __init__(self, call: Stage, container: Job, caller: Job) -> None:
        self._values: dict[str, str] = {}
        self._numbers = {each.name.lower() for each in container.parameters if each.kind in ("integer", "float")}
        self.inherited: list[Parameter] = []
        """The parameters that get no value here, which the caller therefore has to have."""
        outer = {each.name.lower() for each in caller.parameters}
        given = {each.value.lower(): each.children.get("expression") for each in call.settings.all("parametervalues")}
        for each in container.parameters:
            name, value = each.name.lower(), given.get(each.name.lower(), "").strip()
            is_reference = re.fullmatch(r"\$?[\w$.]+", value) and (
                value.lower().partition(".")[0] in outer or value.lower() == name or value.startswith(("$", "DSJob"))
            )
            if each.kind == "set" or SECRET in value or value in FROM_PROJECT or not value:
                self.inherited += [each] * (name not in outer)
            elif is_reference:
                self._values[name] = f"#{value}#"
            else:
                self._values[name] = value[1:-1] if re.fullmatch(r""""[^"]*"|'[^']*'""", value) else value
        # With no value, a plain parameter has its default.
        for each in list(self.inherited):
            is_plain = each.kind not in ("set", "encrypted") and not each.name.startswith("$")
            if is_plain and each.default not in (None, *FROM_PROJECT) and not given.get(each.name.lower()):
                self._values[each.name.lower()] = each.default or ""
                self.inherited.remove(each)

    def apply(self, stage: Stage) -> None:
        own = {each.name.lower() for each in (*stage.variables, *stage.loop_variables)}
        self._in_settings(stage.settings, own)
        stage.loop_condition = self._expression(stage.loop_condition, own)
        for variable in (*stage.variables, *stage.loop_variables):
            variable.expression = self._expression(variable.expression, own)
            variable.initial = self._expression(variable.initial, own)
        for link in stage.outputs:
            self._in_settings(link.output_pin, own)
            self._in_settings(link.input_pin, set())
            for column in link.columns:
                column.derivation = self._expression(column.derivation, own)
                column.key_expression = self._expression(column.key_expression, set())
                self._in_settings(column.format, set())

    def _in_settings(self, settings: Settings, own: set[str]) -> None:
        for each in settings.entries:
            is_expression = each.name in _EXPRESSION_SETTINGS
            each.value = self._expression(each.value, own) if is_expression else self._text(each.value)
            self._in_settings(each.children, own)

    def _text(self, text: str) -> str:
        return _limited(re.sub(REFERENCE, lambda found: self._values.get(found[1].lower(), found[0]), text))

    def _expression(self, text: str, own: set[str]) -> str:
        def replaced(found: re.Match[str]) -> str:
            name = (found["name"] or "").lower()
            if name not in self._values or name in own:
                return found[0]
            value = self._values[name]
            if name in self._numbers and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value):
                return f"({value})"
            pieces = [each if at % 2 else _quoted(each) for at, each in enumerate(re.split(REFERENCE, value)) if each]
            return f"({' : '.join(pieces)})" if pieces[1:] else next(iter(pieces), '""')

        return _limited(_IN_EXPRESSION.sub(replaced, text))


def _quoted(text: str) -> str:
    return "({})".format(" : '\"' : ".join(f'"{each}"' for each in text.split('"'))) if '"' in text else f'"{text}"'


def _limited(text: str) -> str:
    if len(text) > _LONGEST:
        raise GapError("stage", "container size", f"its parameters make a setting of over {_LONGEST:,} characters")
    return text
