"""Stage and loop variables as columns. One that reads itself or a later one sees the row before."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TypeVar

from msgspec import structs

from levada.migrate.assumptions import links
from levada.migrate.assumptions import transformer as assumed
from levada.migrate.expressions import Node, Value, default_of, names_in, parse, quoted_name, translate
from levada.migrate.expressions.syntax import Dialect
from levada.migrate.gaps import GapError
from levada.migrate.model import Variable
from levada.migrate.transformer.accumulating import by_windows
from levada.migrate.transformer.folding import by_fold
from levada.migrate.transformer.recurrences import reads
from levada.migrate.transformer.scope import TransformerScope

_T = TypeVar("_T")


def tree_or_none(text: str, dialect: Dialect) -> Node | None:
    """None for an expression that is absent, or whose syntax error is reported where it is translated."""
    try:
        return parse(text, dialect) if text.strip() else None
    except GapError:
        return None


def tree_in_any_dialect(text: str) -> Node | None:
    """For the names and calls in it, which are the same in both."""
    return tree_or_none(text, "parallel") or tree_or_none(text, "basic")


def carries_state(variables: Sequence[Variable]) -> bool:
    later: set[str] = set()
    for each in reversed(variables):
        if tree := tree_in_any_dialect(each.expression):
            later.add(each.name.lower())
            if reads(tree, later):
                return True
    return False


class Variables:
    def __init__(self, variables: Sequence[Variable], scope: TransformerScope, within: Sequence[str] = ()) -> None:
        """The rows that agree in the columns `within` start from the initial values: a loop's, for each input row."""
        self.within = list(within)
        self.scope = scope
        self.declared = {each.name.lower(): each for each in variables}
        self._places = {name: at for at, name in enumerate(self.declared)}
        self.trees = {name: tree_or_none(each.expression, scope.dialect) for name, each in self.declared.items()}
        self.reads = {
            name: {each.lower() for each in names_in(tree)} & self._places.keys() if tree else set()
            for name, tree in self.trees.items()
        }
        self._values: dict[str, Value] = {}
        self.reachable = cache(self._reachable)
        self._reader = ""
        scope.lazy |= {name: partial(self._seen, name) for name in self.declared}

    def circles(self) -> list[list[str]]:
        """The variables that depend on each other, each set after those that it reads."""
        reach = {name: self.reachable(name) for name in self.declared}
        circle_of = {a: tuple(b for b in self.declared if b == a or (b in reach[a] and a in reach[b])) for a in reach}
        graph = {
            circle: sorted({circle_of[b] for a in circle for b in self.reads[a]} - {circle})
            for circle in circle_of.values()
        }
        return [list(each) for each in graphlib.TopologicalSorter(graph).static_order()]

    def _reachable(self, name: str) -> set[str]:
        found, waiting = set[str](), [name]
        while waiting:
            waiting += (new := self.reads[waiting.pop()] - found)
            found |= new
        return found

    def is_stateless(self, name: str) -> bool:
        involved = {name, *self.reachable(name)}
        return not any(self.earlier(each) for each in involved)

    def earlier(self, reader: str) -> set[str]:
        """The variables whose value from the row before `reader` sees."""
        return {each for each in self.reads[reader] if self._places[each] >= self._places[reader] and self.trees[each]}

    def seen_by(self, name: str, work: Callable[[], _T]) -> _T:
        before, self._reader = self._reader, name
        try:
            return work()
        finally:
            self._reader = before

    def _seen(self, name: str) -> Value:
        if name not in self._values:
            raise GapError("expression", "variable", f"{self.declared[name].name} has no value at this point")
        value = self._values[name]
        if not self._reader or name not in self.earlier(self._reader):
            return value
        self.scope.assume(links.ONE_PARTITION)
        first, window = self.initial(name), self.scope.rows.window(self.within)
        before = f"lag({value.sql}, 1, {first.sql}) {window}"
        if first.constant is None:
            before = f"IF(row_number() {window} = 1, {first.sql}, lag({value.sql}) {window})"
        return self.scope.working(
            f"{self.declared[name].name}_before", before, value.type, value.nullable or first.nullable
        )

    def initial(self, name: str) -> Value:
        variable = self.declared[name]
        self.scope.assume(assumed.INITIAL_VALUES)
        if not variable.initial.strip():
            return default_of(variable.type, self.scope)
        return translate(variable.initial, self.scope, variable.type)

    def add_all(self) -> None:
        for circle in self.circles():
            self.add(circle)

    def add(self, circle: Sequence[str]) -> None:
        if circle[0] in self._values:
            return
        variable = self.declared[circle[0]]

        def work() -> Value:
            if not variable.expression.strip():
                return self.initial(circle[0])
            if circle[0] not in self.reachable(circle[0]):
                return self._stored(
                    circle[0],
                    self.seen_by(circle[0], partial(translate, variable.expression, self.scope, variable.type)),
                )
            self.scope.assume(links.ONE_PARTITION)
            if value := by_windows(circle, self):
                self._values |= dict.fromkeys(circle, self._stored(circle[0], value))
            else:
                self._values |= by_fold(circle, self)
            return self._values[circle[0]]

        own = self.scope if self._is_answerable(circle[0]) else None
        attempt = partial(self.scope.pipeline.attempt, work, variable.type, variable.name)
        value = self.seen_by(circle[0] * bool(own), partial(attempt, original=variable.expression, scope=own))
        for name in circle:
            self._values.setdefault(name, value)

    def _is_answerable(self, name: str) -> bool:
        """One expression cannot stand for a recurrence, nor take its turn if the variables it reads are unknown."""
        if self.trees[name]:
            return name not in self.reachable(name)
        return not self.declared.keys() & re.findall(r"\w+", self.declared[name].expression.lower())

    def _stored(self, name: str, value: Value) -> Value:
        if value.constant is None and not value.is_null:
            rows, own = self.scope.rows, self.scope.rows.free_name(self.declared[name].name)
            self.scope.rows = rows.step("with_column", columns={own: value.sql}).but(working=(*rows.working, own))
            value = structs.replace(value, sql=quoted_name(own))
        self._values[name] = value
        return value
