"""`NextSurrogateKey()`, which takes keys only for the rows that can reach the call."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from levada.migrate.expressions import Node, Value, calls_in, condition, names_in
from levada.migrate.transformer.variables import tree_or_none
from levada.migrate.translation.key_sources import KeySource

if TYPE_CHECKING:
    from levada.migrate.transformer.scope import TransformerScope

_Path = tuple[tuple[Node, bool], ...]


def _calls(tree: Node) -> bool:
    return "nextsurrogatekey" in map(str.lower, calls_in(tree))


def _paths(tree: Node, path: _Path = ()) -> Iterator[_Path]:
    """For each call, the conditions of the Ifs around it, and how each has to turn out."""
    if tree.kind == "call" and tree.text.lower() == "nextsurrogatekey":
        yield path
    elif tree.kind == "if":
        for test, value in zip(tree.children[:-1:2], tree.children[1::2], strict=True):
            yield from _paths(test, path)
            yield from _paths(value, (*path, (test, True)))
            path = (*path, (test, False))
        yield from _paths(tree.children[-1], path)
    else:
        for each in tree.children:
            yield from _paths(each, path)


def _reached(scope: TransformerScope) -> str:
    """A condition that holds at least wherever the call being translated is made."""
    stage = scope.stage
    variables = [*stage.variables, *stage.loop_variables]
    texts = [*(each.expression for each in variables), *(each.output_pin.get("constraint") for each in stage.outputs)]
    links, tests, unknown = stage.outputs, [], {each.name.lower() for each in variables} | {"@outrownum", "@iteration"}
    # A variable is translated when it is first read, so a call in one cannot be told from a call in a column.
    if scope.sending and not any((tree := tree_or_none(each, "parallel")) and _calls(tree) for each in texts):
        links, tests, unknown = [scope.sending[0]], [scope.sending[1]], set()
    texts += [each.derivation for link in links for each in link.columns]

    def holds(path: _Path) -> str:
        known = [each for each in path if not _calls(each[0]) and unknown.isdisjoint(map(str.lower, names_in(each[0])))]
        terms = [f"{'' if met else 'NOT '}coalesce({condition(test, scope)}, false)" for test, met in known]
        return " AND ".join(terms) or "true"

    ways = dict.fromkeys(
        holds(path) for each in texts if (tree := tree_or_none(each, "parallel")) for path in _paths(tree)
    )
    either = [] if "true" in ways or not ways else [f"({' OR '.join(ways)})"]
    return " AND ".join([*(f"{each:and}" for each in tests if not each.constant), *either]) or "true"


def next_surrogate_key(scope: TransformerScope) -> Value:
    source, test = KeySource(scope.stage, scope.pipeline), _reached(scope)
    scope.rows, key = source.take(scope.rows, test)
    return key
