"""The `map('name', 'value', ...)` argument of the JSON and CSV functions."""

from __future__ import annotations

from collections.abc import Collection

from levada.errors import UnsupportedError
from levada.sql.database import constant, is_constant
from levada.sql.expressions import Call, Expr
from levada.sql.registry import ArgumentError
from levada.sql.syntax.parse import parse_schema
from levada.sql.types import NULL, STRING, DataType, MapType, StructType


def read_options(owner: str, options: Expr | None, known: Collection[str]) -> dict[str, str]:
    """The options given, under their spelling in `known`."""
    if options is None or options.type == MapType(NULL, NULL):
        return {}
    if options.type != MapType(STRING, STRING):
        raise ArgumentError("the options must be a map of text to text")
    spellings = {name.lower(): name for name in known}
    given = constant(options, f"the options of {owner}") or {}
    for name, value in given.items():
        if name.lower() not in spellings or value is None:
            raise UnsupportedError(f"{owner} on the embedded engine has no option {name}")
    return {spellings[name.lower()]: value for name, value in given.items()}


def flag(options: dict[str, str], name: str, default: bool) -> bool:
    text = options.get(name, str(default)).lower()
    if text not in ("true", "false"):
        raise ArgumentError(f"the option {name} must be true or false")
    return text == "true"


def read_schema(owner: str, schema: Expr) -> DataType:
    """The schema argument of a function that parses text."""
    if schema.type != STRING or not is_constant(schema) or (text := constant(schema)) is None:
        raise ArgumentError("the schema must be constant text")
    if text.lstrip().startswith("{"):
        raise UnsupportedError(f"{owner} on the embedded engine needs its schema as DDL, such as 'id int'")
    result = parse_schema(text)
    if isinstance(result, StructType) and any(each.name == "_corrupt_record" for each in result.fields):
        raise UnsupportedError(f"{owner} on the embedded engine does not fill _corrupt_record")
    return result


def fails_fast(options: dict[str, str]) -> bool:
    mode = options.get("mode", "").upper()
    if mode == "DROPMALFORMED":
        raise ArgumentError("the mode must be PERMISSIVE or FAILFAST")
    return mode == "FAILFAST"


def first_argument_label(value: Call, names: list[str]) -> str:
    return f"{value.name}({names[0]})"
