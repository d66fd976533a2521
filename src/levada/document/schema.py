"""The JSON Schema of a document, derived from the definitions of its parts."""

from __future__ import annotations

import inspect
import typing
from functools import partial
from typing import Any, Literal

from levada.document.model import Document
from levada.document.params import Param
from levada.document.reader import alternatives, shape_of
from levada.spec import Spec, Tagged, Text, options_of

Schema = dict[str, Any]
_FREE_KEYS = r"^(x-|_|\$schema$|description$)"
_PLACEHOLDER: Schema = {"type": "string", "pattern": r"\{.+\}"}
_SCALARS: dict[type, Schema] = {
    bool: {"anyOf": [{"type": "boolean"}, {"enum": ["true", "false", "True", "False"]}, _PLACEHOLDER]},
    int: {"anyOf": [{"type": "integer"}, {"type": "string", "pattern": r"^-?\d+$"}, _PLACEHOLDER]},
    float: {"type": ["number", "string"]},
    type(None): {"type": "null"},
}
_INCLUDE: Schema = {
    "type": "object",
    "description": "Stands for the item or list in another file, or in each file that a glob matches.",
    "required": ["$include"],
    "properties": {"$include": {"type": "string"}},
}


def json_schema(root: type[Spec] = Document, title: str = "Levada pipeline") -> Schema:
    builder = _Builder()
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title}
    return head | builder.spec(root) | {"$defs": builder.definitions}


class _Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}

    def _reference(self, name: str, build: typing.Callable[[], Schema]) -> Schema:
        if name not in self.definitions:
            self.definitions[name] = {}
            self.definitions[name] = build()
        return {"$ref": f"#/$defs/{name}"}

    def of(self, annotation: Any) -> Schema:
        if annotation is Any or annotation is Param:
            return {} if annotation is Any else {"anyOf": [{"not": {"type": "object"}}, self.spec(Param)]}
        written = typing.get_args(annotation) if len(alternatives(annotation)) > 1 else (annotation,)
        choices = [self._one(each) for each in written]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}

    def _one(self, annotation: Any) -> Schema:
        if hasattr(annotation, "shape"):
            return self._reference(annotation.__name__, lambda: self._one(annotation.shape))
        arguments = typing.get_args(annotation)
        if typing.get_origin(annotation) is Literal:
            any_case = "|".join("".join(f"[{c.lower()}{c.upper()}]" for c in each) for each in arguments)
            others = [{"type": "string", "pattern": f"^({any_case})$"}, _PLACEHOLDER]
            return {"anyOf": [{"enum": list(arguments)}, *others, *[{"type": "boolean"}] * ("true" in arguments)]}
        if typing.get_origin(annotation) is list:
            item = self.of(arguments[0])
            if hasattr(arguments[0], "family"):
                return {"type": "array", "items": {"if": {"required": ["$include"]}, "then": _INCLUDE, "else": item}}
            is_text = isinstance(arguments[0], type) and issubclass(arguments[0], Text)
            return {"anyOf": [{"type": "array", "items": item}, {"type": "string"} if is_text else _PLACEHOLDER]}
        if typing.get_origin(annotation) is dict:
            return {"type": "object", "additionalProperties": self.of(arguments[1])}
        if issubclass(annotation, Tagged):
            return self._reference(annotation.family.noun, lambda: self._family(annotation))
        if issubclass(annotation, Spec):
            return self._reference(annotation.__name__, lambda: self.spec(annotation))
        return {"type": ["string", "number", "boolean"]} if shape_of(annotation) is str else _SCALARS[annotation]

    def _family(self, base: type[Tagged]) -> Schema:
        family = base.family
        members = dict(sorted(family.members().items()))

        def member(spec: type[Spec]) -> Schema:
            schema = self.spec(spec)
            schema["properties"] |= {family.tag: {}, **EXTRA_KEYS.get(family.noun, {})}
            if family.noun == "rule":
                # With targets, a required key may be in each of them instead.
                schema["anyOf"] = [{"required": ["targets"]}, {"allOf": schema.pop("allOf", [{}])}]
            return schema

        cases = [
            {
                "if": {"properties": {family.tag: {"const": name}}},
                "then": self._reference(f"{family.noun}.{spec.__name__}", partial(member, spec)),
            }
            for name, spec in members.items()
        ]
        return {
            "type": "object",
            "required": [family.tag],
            "properties": {family.tag: {"enum": list(members)}},
            "allOf": cases,
        }

    def spec(self, spec: type[Spec]) -> Schema:
        properties: dict[str, Schema] = {}
        required = []
        for option in options_of(spec):
            is_shown = isinstance(option.default, str | int) and option.default != ""
            properties[option.key] = {
                "description": option.help,
                **self.of(option.type),
                **({"default": option.default} if is_shown else {}),
            }
            spellings = [option.key, *(alias for alias, key in spec.aliases.items() if key == option.key)]
            properties |= dict.fromkeys(spellings, properties[option.key])
            required += [{"anyOf": [{"required": [each]} for each in spellings]}] * option.required
        schema = {"type": "object", "description": inspect.cleandoc(spec.__doc__ or ""), "properties": properties}
        # A format's options ignore case, which a schema cannot say.
        closed = {"patternProperties": {_FREE_KEYS: {}}, "additionalProperties": spec.spark_keys is not None}
        return schema | closed | ({"allOf": required} if required else {})


EXTRA_KEYS: dict[str, dict[str, Schema]] = {
    "step": {"skip_if_false": {"description": "Skip the step if this param or expression is false, empty or 0."}},
    "rule": {
        "targets": {
            "description": "One rule per entry, with its keys laid over these.",
            "type": "array",
            "items": {"type": "object"},
            "minItems": 1,
        }
    },
}
