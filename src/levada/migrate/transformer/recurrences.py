"""Recognises the variables that read their own last value in a way that a window can compute."""

from __future__ import annotations

from collections.abc import Callable, Set

from msgspec import Struct, structs

from levada.migrate.expressions import Node, names_in

ZERO, ONE, EMPTY = Node("number", "0"), Node("number", "1"), Node("text", "")


class Accumulation(Struct):
    """On each row the variable either starts afresh from `term`, or has `term` joined to it by `operator`."""

    operator: str
    """`+`, `:`, or nothing for a variable that only keeps its value between restarts."""
    restarts: Node | None
    term: Node


def reads(node: Node, names: Set[str]) -> bool:
    return any(each.lower() in names for each in names_in(node))


def outcomes_of(node: Node) -> list[Node]:
    if node.kind != "if":
        return [node]
    return [leaf for each in (*node.children[1::2], node.children[-1]) for leaf in outcomes_of(each)]


def _with_outcomes(node: Node, change: Callable[[Node], Node]) -> Node:
    if node.kind != "if":
        return change(node)
    last = len(node.children) - 1
    children = [_with_outcomes(each, change) if at % 2 or at == last else each for at, each in enumerate(node.children)]
    return structs.replace(node, children=tuple(children))


def _operator(outcome: Node, own: Set[str]) -> str | None:
    """How an outcome that reads the variable builds on it, if in a way that can be summed up."""
    if outcome.kind == "name":
        return ""
    places = [at for at, each in enumerate(outcome.children) if reads(each, own)]
    if outcome.kind != "chain" or len(places) > 1 or outcome.children[places[0]].kind != "name":
        return None
    if outcome.operators[0] == ":":
        return ":" if places == [0] else None
    return "+" if outcome.operators[0] in "+-" and ("+", *outcome.operators)[places[0]] == "+" else None


def accumulation(tree: Node, own: Set[str]) -> Accumulation | None:
    """`own` are the names that stand for the variable's last value."""
    outcomes = outcomes_of(tree)
    continuing = [each for each in outcomes if reads(each, own)]
    restarts = _with_outcomes(tree, lambda each: ZERO if reads(each, own) else ONE)
    operators = {_operator(each, own) for each in continuing} - {""}
    if reads(restarts, own) or None in operators or len(operators) > 1:
        return None
    operator = next(iter(operators), "") or ""
    fresh = next((each for each in outcomes if not reads(each, own)), None)
    if fresh is None and operator != "+":
        return None

    def term(outcome: Node) -> Node:
        if not reads(outcome, own):
            return outcome
        if outcome.kind == "name":
            return {"+": ZERO, ":": EMPTY}.get(operator) or fresh or ZERO
        if not reads(outcome.children[0], own) or outcome.operators[0] == "-":
            return structs.replace(outcome, children=tuple(ZERO if reads(c, own) else c for c in outcome.children))
        rest = outcome.children[1:]
        return structs.replace(outcome, children=rest, operators=outcome.operators[1:]) if rest[1:] else rest[0]

    if restarts.children[1:] == (ONE, ZERO):
        restarts = restarts.children[0]
    return Accumulation(operator, restarts if fresh else None, _with_outcomes(tree, term))


def restart_condition(trees: list[tuple[Node, Set[str]]], circle: Set[str]) -> tuple[Node, bool] | None:
    """A condition, and its outcome, under which none of these expressions reads the names given with it.

    The rows at which it has that outcome start sequences that do not depend on each other.
    """

    def is_fresh(tree: Node, earlier: Set[str], test: Node, outcome: bool) -> bool:
        if tree.kind == "if" and tree.children[0] == test:
            return not any(reads(each, earlier) for each in (tree.children[1:2] if outcome else tree.children[2:]))
        return not reads(tree, earlier)

    tests = [tree.children[0] for tree, _ in trees if tree.kind == "if" and not reads(tree.children[0], circle)]
    candidates = ((test, outcome) for test in tests for outcome in (True, False))
    return next((each for each in candidates if all(is_fresh(*tree, *each) for tree in trees)), None)
