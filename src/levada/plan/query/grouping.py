"""GROUP BY, and the move of expressions from the rows of a group to the group."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from sqlglot import exp

from levada.errors import LevadaError, UnsupportedError
from levada.plan import build
from levada.plan.nodes import Item, Node
from levada.plan.query.context import only_clauses
from levada.sql.binding.bind import Binder
from levada.sql.binding.naming import generated_name
from levada.sql.binding.scope import Scope
from levada.sql.expressions import Call, Column, Expr, Literal, Subquery, columns_in, has_aggregate, substitute
from levada.sql.registry import call
from levada.sql.syntax import trees
from levada.sql.syntax.queries import tree_of
from levada.sql.types import holds_map

_MAX_CUBE_KEYS = 12
Keys = tuple[Column, ...]


def position(node: trees.Tree, count: int, clause: str) -> int | None:
    """The index of the select item that a plain number stands for."""
    if not isinstance(node, trees.Number) or node.suffix or not node.digits.lstrip("-").isdigit():
        return None
    if abs(number := int(node.digits[:20])) >= 2**31:
        return None
    if not 1 <= number <= count:
        raise LevadaError(f"{clause} {number} is not a position in the select list, which has {count} item(s)")
    return number - 1


class Grouping:
    """Collects a query's keys and aggregate calls, then builds the node that computes them."""

    def __init__(self, source: Node, clause: exp.Expr | None, scope: Scope, selected: Sequence[Expr]) -> None:
        self._source = source
        self._inputs = {*source.columns, *source.hidden}
        self._binder = Binder(scope)
        self._selected = selected
        self._keys: dict[Expr, Column] = {}
        self._aggregates: dict[Expr, Item] = {}
        self._sets = None if clause is None else self._read(clause)

    @property
    def keys(self) -> list[Column]:
        """The input columns that are keys."""
        return [key for value, key in self._keys.items() if value is key]

    def _read(self, clause: exp.Expr) -> list[Keys] | None:
        only_clauses(clause, "expressions", "all", "rollup", "cube", "grouping_sets")
        if clause.args.get("all"):
            for value in self._selected:
                if not has_aggregate(value):
                    self._key(value)
            return None
        suffixes = [each for key in ("rollup", "cube", "grouping_sets") for each in clause.args.get(key) or ()]
        parts = [*clause.expressions, *suffixes]
        if not any(isinstance(each, exp.Rollup | exp.Cube | exp.GroupingSets) for each in parts):
            for each in parts:
                self._key(self._bind(tree_of(each)))
            return None
        if suffixes:
            listed = [self._set(each) for each in clause.expressions]
            sets = self._sets_of(suffixes[0]) if suffixes[0].expressions else _subsets(suffixes[0], listed)
        else:
            sets = [sum(choice, ()) for choice in itertools.product(*map(self._sets_of, parts))]
        constants = {key for value, key in self._keys.items() if isinstance(value, Literal)}
        if not all(constants.issubset(each) for each in sets):
            raise UnsupportedError("the embedded engine has no constant keys in ROLLUP, CUBE or GROUPING SETS")
        return [tuple(dict.fromkeys(each)) for each in sets]

    def _sets_of(self, node: exp.Expr) -> list[Keys]:
        if isinstance(node, exp.GroupingSets):
            return [keys for each in node.expressions for keys in self._sets_of(each)]
        if isinstance(node, exp.Rollup | exp.Cube):
            return _subsets(node, [self._set(each) for each in node.expressions])
        return [self._set(node)]

    def _set(self, node: exp.Expr) -> Keys:
        return tuple(self._key(self._bind(each)) for each in trees.members(tree_of(node)))

    def _bind(self, node: trees.Tree) -> Expr:
        at = position(node.bare(), len(self._selected), "GROUP BY")
        return self._binder.bind(node) if at is None else self._selected[at]

    def _key(self, value: Expr) -> Column:
        if value not in self._keys:
            build.check_row_wise(value, "GROUP BY")
            if holds_map(value.type):
                raise UnsupportedError(f"the embedded engine cannot group by {value.type}")
            if isinstance(value, Column) and value in self._inputs:
                self._keys[value] = value
            else:
                self._keys[value] = Column(value.type, generated_name(value))
        return self._keys[value]

    def per_group(self, value: Expr, selected: bool = False) -> Expr:
        """`value` in terms of the keys and aggregates."""
        return substitute(value, lambda part: self._replacement(part, selected))

    def _replacement(self, value: Expr, selected: bool) -> Expr | None:
        if isinstance(value, Literal):
            return value
        if key := self._keys.get(value):
            return key
        if isinstance(value, Call) and value.is_aggregate:
            if (read := columns_in(value)) and read.isdisjoint(self._inputs):
                raise UnsupportedError(f"the embedded engine has no {value.name} of an enclosing query's columns")
            if value not in self._aggregates:
                computed = self._indicator(value) if value.name in ("grouping", "grouping_id") else value
                self._aggregates[value] = build.named(computed, value.name)
            return self._aggregates[value].columns[0]
        if selected and isinstance(value, Subquery) and value.kind == "scalar" and value.outer_columns:
            raise LevadaError("a correlated subquery must be grouped by or be inside an aggregate function")
        for column in value.outer_columns if isinstance(value, Subquery) else [value]:
            if isinstance(column, Column) and column in self._inputs and column not in self._keys:
                raise build.ungrouped_error(column)
        return None

    def _indicator(self, value: Call) -> Expr:
        if self._sets is None:
            raise LevadaError(f"{value.name} needs ROLLUP, CUBE or GROUPING SETS")
        asked = list(value.arguments or self._keys)
        if not all(each in self._keys for each in asked) or (value.name == "grouping_id" and asked != list(self._keys)):
            raise LevadaError(f"the arguments of {value.name} must match the keys of GROUP BY")
        return call(value.name, *(self._keys[each] for each in asked))

    def node(self) -> Node:
        computed = [Item(value, (key,)) for value, key in self._keys.items() if value is not key]
        source = build.project(self._source, [*self._source.columns, *computed]) if computed else self._source
        sets = None if self._sets is None else tuple(self._sets)
        return build.aggregate(source, list(self._keys.values()), list(self._aggregates.values()), grouping_sets=sets)


def _subsets(node: exp.Expr, members: Sequence[Keys]) -> list[Keys]:
    if isinstance(node, exp.Rollup):
        return [sum(members[:count], ()) for count in range(len(members), -1, -1)]
    if len(members) > _MAX_CUBE_KEYS:
        raise UnsupportedError(f"the embedded engine has no CUBE of more than {_MAX_CUBE_KEYS} keys")
    return [sum(choice, ()) for choice in itertools.product(*((each, ()) for each in members))]
