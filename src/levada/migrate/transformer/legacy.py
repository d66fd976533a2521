"""Legacy null handling, in which a row is lost if a computation meets its null."""

from __future__ import annotations

from collections.abc import Iterable, Set
from functools import partial

from msgspec import structs

from levada.migrate.assumptions import transformer as assumed
from levada.migrate.expressions import Node, unhandled_nulls
from levada.migrate.expressions.syntax import walk
from levada.migrate.gaps import GapError
from levada.migrate.model import Stage
from levada.migrate.transformer.recurrences import ZERO, outcomes_of, reads
from levada.migrate.transformer.scope import TransformerScope
from levada.migrate.transformer.variables import Variables
from levada.migrate.translation.rows import Rows


def any_of(tests: Iterable[str | None]) -> str:
    return " OR ".join(dict.fromkeys(filter(None, tests)))


class NullHandling:
    def __init__(self, stage: Stage, scope: TransformerScope, keeps_rejects: bool) -> None:
        self._stage, self._scope, self._keeps_rejects = stage, scope, keeps_rejects
        self.rejected: list[Rows] = []
        self._aborts = stage.settings.flag("abortonunhandlednull", "abortonnull")
        version = [int(each) for each in scope.pipeline.job.version.split(".")[:2] if each.isdecimal()]
        is_old = bool(version) and version < [8, 5] and scope.dialect == "parallel"
        if is_old:
            scope.assume(assumed.LEGACY_NULLS)
        is_chosen = stage.settings.flag("oldnullhandling") or self._aborts
        self._is_legacy = is_old or (is_chosen and scope.dialect == "parallel")

    def unhandled(self, tree: Node | None, used: bool = False) -> str | None:
        try:
            return unhandled_nulls(tree, self._scope, used=used) if tree and self._is_legacy else None
        except GapError:
            # Translating the expression itself reports it.
            return None

    def abort_at(self, unhandled: str) -> None:
        if unhandled and self._aborts:
            self._scope.forbid(unhandled, f"{self._stage.name} met a null that it does not handle")

    def add(self, variables: Variables) -> None:
        """The variables that carry no state come first, so that the rows which they lose do not reach the others."""
        circles = variables.circles()
        stateful = [name for each in circles for name in each if not variables.is_stateless(name)]
        for circle in (each for each in circles if each[0] not in stateful):
            variables.add(circle)
        self._drop(self._in_variables(variables, [each for each in variables.declared if each not in stateful]))
        if early := any_of(
            self._whatever_the_state(variables.trees[each], set(stateful), each in variables.reachable(each))
            for each in stateful
        ):
            self._scope.assume(assumed.DROPPED_BEFORE_STATE)
            self._drop(early)
        variables.add_all()
        if late := self._in_variables(variables, stateful):
            # By now the row has changed what later rows see, so it cannot simply be dropped.
            self._scope.forbid(
                late, f"a variable of {self._stage.name} that keeps state met a null that it does not handle"
            )

    def _in_variables(self, variables: Variables, names: Iterable[str]) -> str:
        return any_of(variables.seen_by(each, partial(self.unhandled, variables.trees[each])) for each in names)

    def _whatever_the_state(self, tree: Node | None, stateful: Set[str], used: bool) -> str | None:
        """A condition for the rows that meet a null whichever values these variables have."""
        if tree is None or not self._is_legacy:
            return None
        if not any(reads(each, stateful) for node in walk(tree) for each in _deciding(node)):
            return self.unhandled(_without(tree, stateful), used)
        if tree.kind != "if":
            is_logic = bool(_deciding(tree))
            parts = tree.children[:1] if is_logic else tree.children if tree.kind == "chain" else ()
            return any_of(self._whatever_the_state(each, stateful, True) for each in parts)
        outcomes = [self._whatever_the_state(each, stateful, used) for each in outcomes_of(tree)]
        in_all = " AND ".join(f"({each})" for each in dict.fromkeys(outcomes)) if all(outcomes) else None
        return any_of([self._whatever_the_state(tree.children[0], stateful, True), in_all])

    def _drop(self, unhandled: str) -> None:
        if unhandled:
            self.abort_at(unhandled)
            rows = self._scope.rows
            self.rejected += [rows.where(unhandled)] if self._keeps_rejects else []
            self._scope.restart(rows.where(f"NOT coalesce({unhandled}, false)"))


def _deciding(node: Node) -> tuple[Node, ...]:
    """The children on whose values it depends whether the others are evaluated."""
    if node.kind == "if":
        return node.children[:-1:2]
    return node.children[:-1] if node.operators[:1] in (("and",), ("or",)) else ()


def _without(node: Node, names: Set[str]) -> Node:
    if node.kind == "name":
        return ZERO if reads(node, names) else node
    return structs.replace(node, children=tuple(_without(each, names) for each in node.children))
