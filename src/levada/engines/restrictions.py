"""Finds what holds for every row of a source that a plan keeps, so that the source can leave the others out."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from levada.connectors.streams import Restriction
from levada.errors import LevadaError
from levada.plan import nodes
from levada.plan.graph import inputs_first
from levada.plan.nodes import Node, Scan
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.database import constant, is_constant
from levada.sql.expressions import Call, Column, Expr
from levada.sql.registry import call

_Fact = tuple[Column, Any, tuple[object, ...]]
"""A column, and a restriction's operator and values."""

_MIRRORED = {"=": "=", "==": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NULL_TESTS = {"isnull": "is null", "isnotnull": "is not null"}
_LONGEST_LIST = 1000
_EPOCH = datetime.datetime(1970, 1, 1)


def restrictions(roots: Sequence[Node]) -> dict[Scan, list[Restriction]]:
    """For each scan, the conditions that all the ways from it to `roots` pass through."""
    facts: dict[Node, list[_Fact]] = {each: [] for each in roots}
    for node in reversed(inputs_first(roots)):
        # A subquery's rows may all count, whatever is kept of the rows around it.
        for source, held in [*_passed_down(node, facts[node]), *((p, []) for p in node.nested)]:
            facts[source] = list(filter(set(held).__contains__, facts[source])) if source in facts else held
    return {
        node: [
            Restriction(node.columns.index(column), operator, values)
            for column, operator, values in dict.fromkeys(held)
            if column in node.columns
        ]
        for node, held in facts.items()
        if isinstance(node, Scan) and held
    }


def _passed_down(node: Node, facts: list[_Fact]) -> list[tuple[Node, list[_Fact]]]:
    match node:
        case nodes.Filter(is_guard=False) if _is_row_by_row(node):
            return [(node.input, [*facts, *_facts_in(node.condition)])]
        case nodes.Project() if facts and _is_row_by_row(node):
            copied = {item.columns[0]: item.value for item in node.items if isinstance(item.value, Column)}
            return [(node.input, [(copied.get(column, column), *rest) for column, *rest in facts])]  # type: ignore[misc]
        case nodes.Sort() | nodes.Repartition() | nodes.Checkpoint() | nodes.Query():
            return [(node.input, facts)]
        case nodes.Deduplicate():
            return [(node.input, [each for each in facts if each[0] in node.keys])]
        case nodes.Aggregate() if node.grouping_sets is None and _is_row_by_row(node):
            return [(node.input, [each for each in facts if each[0] in node.keys])]
        case nodes.Join():
            # A row missing from the other side of an outer join would come back as nulls.
            on_left = [*facts] if node.how in ("inner", "left", "semi", "anti") else []
            on_right = [*facts] if node.how in ("inner", "right") and not node.lateral else []
            # The join's own condition holds on a side whose unmatched rows are dropped.
            own = list(_facts_in(node.condition)) if _is_row_by_row(node) and not node.lateral else []
            on_left += own if node.how in ("inner", "semi", "right") else []
            on_right += own if node.how in ("inner", "semi", "left", "anti") else []
            return [(node.left, _about(node.left, on_left)), (node.right, _about(node.right, on_right))]
        case nodes.SetOperation():
            placed = [(node.columns.index(each[0]), each) for each in _about(node, facts)]
            return [(part, [(part.columns[at], *each[1:]) for at, each in placed]) for part in node.parts]
    return [(each, []) for each in node.inputs]


def _about(node: Node, facts: list[_Fact]) -> list[_Fact]:
    columns = set(node.columns) if facts else ()
    return [each for each in facts if each[0] in columns]


def _is_row_by_row(node: Node) -> bool:
    """A window sees other rows, and a seeded random number depends on how many came before."""
    return not any(each.volatile or each.is_windowed for each in node.calls)


def _facts_in(condition: Expr) -> Iterator[_Fact]:
    if isinstance(condition, Column) and condition.type == types.BOOLEAN:
        yield condition, "=", (True,)
    if not isinstance(condition, Call):
        return
    match condition.name, condition.arguments:
        case "and", parts:
            for part in parts:
                yield from _facts_in(part)
        case "or", (first, Call(name="isnull", arguments=(Column() as column,))):
            yield from ((column, ">= or null", each[2]) for each in _facts_in(first) if each[:2] == (column, ">="))
        case "not", (Call(name="isnull", arguments=(Column() as column,)),):
            yield column, "is not null", ()
        case name, (Column() as column,) if name in _NULL_TESTS:
            yield column, _NULL_TESTS[name], ()
        case "between", (value, low, high):
            yield from (*_compared(value, ">=", [low]), *_compared(value, "<=", [high]))
        case "in", (value, *listed) if len(listed) <= _LONGEST_LIST:
            yield from _compared(value, "in", listed)
        case name, (left, right) if name in _MIRRORED:
            yield from _compared(left, _MIRRORED[_MIRRORED[name]], [right])
            yield from _compared(right, _MIRRORED[name], [left])


def _compared(column: Expr, operator: str, others: Sequence[Expr]) -> Iterator[_Fact]:
    if not all(map(is_constant, others)):
        return
    try:
        if isinstance(column, Call) and column.name == "unix_micros":
            column, others = column.arguments[0], [call("timestamp_micros", each) for each in others]
        if isinstance(column, Column):
            values = tuple(_value(each, column.type) for each in others)
            yield from [(column, operator, values)] * (None not in values)
    except (LevadaError, OverflowError):
        # The filter itself says what is wrong with its constant.
        return


def _value(expr: Expr, kind: types.DataType) -> object:
    """The constant as a Python value of the column's type, or None if the comparison is not made in that type."""
    if kind.is_numeric:
        if kind.is_floating or not expr.type.is_numeric or expr.type.is_floating:
            return None
        value = constant(expr)
        if value is None or (typed := constant(cast(expr, kind))) != value:
            return None
        return int(typed) if kind.is_integral else Decimal(typed)
    if kind in (types.STRING, types.BOOLEAN):
        return constant(expr) if expr.type == kind else None
    is_widened = expr.type == types.STRING or expr.type == types.DATE
    if not kind.is_datetime or not (expr.type == kind or is_widened):
        return None
    if kind == types.DATE:
        days = constant(call("unix_date", cast(expr, kind)))
        return None if days is None else _EPOCH.date() + datetime.timedelta(days)
    if kind == types.TIMESTAMP:
        micros = constant(call("unix_micros", cast(expr, kind)))
        return None if micros is None else _EPOCH.replace(tzinfo=datetime.UTC) + datetime.timedelta(microseconds=micros)
    text = constant(cast(cast(expr, kind), types.STRING))
    return datetime.datetime.fromisoformat(text) if text and text[0].isdigit() and text[:4] != "0000" else None
