"""Kirby's steps on one data set, each as native steps."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from levada.document.kirby.blocks import Block, Native, placed, sql_text
from levada.document.kirby.schema_file import type_name
from levada.document.params import Param
from levada.document.tree import Tree
from levada.document.values import sole_param
from levada.errors import LevadaError, located
from levada.portable.quoting import backticked
from levada.spec import Text

Translate = Callable[[Block], list[Native]]


class KirbyStep(NamedTuple):
    keys: tuple[str, ...]
    translate: Translate


STEPS: dict[str, KirbyStep] = {}
_OPERATORS = {
    "eq": "=", "neq": "<>", "lt": "<", "lte": "<=", "leq": "<=", "gt": ">", "gte": ">=", "geq": ">=",
    "like": "LIKE", "rlike": "RLIKE",
}  # fmt: skip


def _step(names: str, keys: str) -> Callable[[Translate], Translate]:
    def register(translate: Translate) -> Translate:
        STEPS.update(dict.fromkeys(names.split(), KirbyStep(tuple(keys.split()), translate)))
        return translate

    return register


def quoted(name: str) -> str:
    return name if re.fullmatch(r"`[^`]+`", name) else backticked(name)


def is_permissive(block: Block) -> bool:
    return block.choice("castMode", ["notPermissive", "permissive"], "notPermissive") == "permissive"


def predicate(block: Block, key: str) -> Text:
    """A variable that is the whole predicate can only be meant as SQL."""
    text, bindings = block.text(key), block.translation.bindings
    if (name := sole_param(Tree(str(text), block.location))) and name in bindings.implied:
        implied = bindings.declared[name]
        bindings.imply(name, Param(type="sql", env=implied.env, optional=implied.optional))
    return text


def _type(block: Block, key: str) -> str:
    written = block.filled(block.text(key))
    with located(written.location):
        return type_name(written)


def _update(block: Block, expression: Callable[[str], str]) -> list[Native]:
    field = block.text("field")
    if block.flag("regex"):
        return [{"type": "update_columns", "matching": field, "expression": expression("$column")}]
    return [{"type": "with_column", "column": field, "expression": placed(expression(quoted(field)), field.location)}]


@_step("formatter", "field regex typeToCast replacements castMode")
def _formatter(block: Block) -> list[Native]:
    replacements = [
        f", {sql_text(each.text('pattern'))}, {sql_text(each.text('replacement'))})"
        for each in block.blocks("replacements", ["pattern", "replacement"], required=False)
    ]
    target = _type(block, "typeToCast") if block.get("typeToCast") or not replacements else None
    cast = "TRY_CAST" if is_permissive(block) else "CAST"

    def expression(column: str) -> str:
        replaced = "regexp_replace(" * len(replacements) + column + "".join(replacements)
        return f"{cast}({replaced} AS {target})" if target else replaced

    return _update(block, expression)


@_step("literal", "field regex default defaultType")
def _literal(block: Block) -> list[Native]:
    is_null = block.states("default") and not block.get("default")
    value = "NULL" if is_null else sql_text(block.text("default"))
    target = _type(block, "defaultType") if block.get("defaultType") else "string"
    return _update(block, lambda _: f"CAST({value} AS {target})" if is_null or target.lower() != "string" else value)


@_step("setCurrentDate", "field regex")
def _set_current_date(block: Block) -> list[Native]:
    return _update(block, lambda _: "current_timestamp()")


@_step("trim", "field regex trimType")
def _trim(block: Block) -> list[Native]:
    functions = {"both": "trim", "left": "ltrim", "right": "rtrim"}
    function = functions[block.choice("trimType", functions, "both")]
    return _update(block, lambda column: f"{function}({column})")


@_step("dateformatter", "field regex format operation reformat castMode")
def _date_formatter(block: Block) -> list[Native]:
    operation = block.choice("operation", ["parse", "parseTimestamp", "format", "reformat"], "parse")
    pattern, permissive = sql_text(block.text("format")), is_permissive(block)
    if block.get("reformat") and operation != "reformat":
        raise block.refuse("reformat", '"reformat" needs "operation = reformat"')

    def expression(column: str) -> str:
        parsed = f"{'try_' * permissive}to_timestamp({column}, {pattern})"
        match operation:
            case "parse":
                return f"CAST({parsed} AS date)" if permissive else f"to_date({column}, {pattern})"
            case "format":
                return f"date_format({f'TRY_CAST({column} AS timestamp)' if permissive else column}, {pattern})"
            case "reformat":
                return f"date_format({parsed}, {sql_text(block.text('reformat'))})"
        return parsed

    return _update(block, expression)


@_step("sqlFilter", "filter")
def _sql_filter(block: Block) -> list[Native]:
    return [{"type": "filter", "condition": predicate(block, "filter")}]


@_step("filter", "filters logicOp")
def _filter(block: Block) -> list[Native]:
    def test(each: Block) -> str:
        operator, value = _OPERATORS[each.choice("op", _OPERATORS)], each.text("value")
        is_number = type(each.need("value").value) in (int, float) and "LIKE" not in operator
        return f"{quoted(each.text('field'))} {operator} {value if is_number else sql_text(value)}"

    filters = block.blocks("filters", ["field", "op", "value"])
    joint = f" {block.choice('logicOp', ['and', 'or'], 'and').upper()} "
    place = filters[0].location if len(filters) == 1 else block.location
    return [{"type": "filter", "condition": placed(joint.join(map(test, filters)), place)}]


@_step("selectcolumns", "columnsToSelect")
def _select_columns(block: Block) -> list[Native]:
    return [selection(block.texts("columnsToSelect"))]


def selection(names: list[Text]) -> Native:
    def column(name: Text) -> Text:
        is_plain = re.fullmatch(r"\*|[^\W\d]\w*(\.(\w+|\*))*", name)
        return name if is_plain else placed(quoted(name), name.location)

    return {"type": "select", "columns": list(map(column, names))}


@_step("renamecolumns", "columnsToRename")
def _rename_columns(block: Block) -> list[Native]:
    block.need("columnsToRename")
    pairs = block.block("columnsToRename")
    return [{"type": "rename", "mappings": {old: pairs.text(old) for old in pairs.keys_written()}}]


@_step("dropcolumns", "columnsToDrop")
def _drop_columns(block: Block) -> list[Native]:
    return [{"type": "drop", "columns": block.texts("columnsToDrop")}]


@_step("initnulls initialize-nulls", "field fields regex default")
def _initialize_nulls(block: Block) -> list[Native]:
    if block.get("field") and block.get("fields"):
        raise LevadaError('give either "field" or "fields", not both')
    default = block.text("default")
    if block.flag("regex"):
        return _update(block, lambda column: f"coalesce({column}, CAST({sql_text(default)} AS $type))")
    names = [block.text("field")] if block.get("field") else block.texts("fields")
    return [{"type": "fill_na", "value": dict.fromkeys(names, default)}]


def _key(block: Block) -> list[Text] | None:
    return block.texts("primaryKey") if block.get("primaryKey") and block.need("primaryKey").value else None


@_step("dropDuplicates", "primaryKey")
def _drop_duplicates(block: Block) -> list[Native]:
    return [{"type": "drop_duplicates", "columns": _key(block)}]


@_step("cleannulls", "primaryKey")
def _clean_nulls(block: Block) -> list[Native]:
    return [{"type": "drop_nulls", "columns": _key(block)}]


@_step("cache", "")
def _cache(block: Block) -> list[Native]:
    return [{"type": "checkpoint"}]


@_step("unpersist", "")
def _unpersist(block: Block) -> list[Native]:
    """A run frees what it kept when it ends."""
    return []
