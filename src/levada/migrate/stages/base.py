"""A rule translates one type of stage."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING

from msgspec import Struct

from levada.migrate.model import Link, Stage

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


class Need(IntEnum):
    """Whether the order of a link's rows matters further on. It is tracked only where it does."""

    NONE = 0
    IF_SORTED = 1
    """A file keeps the order that a sort gave."""
    ALWAYS = 2


OrderNeed = Callable[[Link, Need], Need]
"""What a stage needs of an input link, given the most that its outputs need."""
Translate = Callable[[Stage, "Pipeline"], None]


def passes_order(link: Link, further: Need) -> Need:
    return further


def uses_order(link: Link, further: Need) -> Need:
    return Need.ALWAYS


def keeps_sort(link: Link, further: Need) -> Need:
    return max(further, Need.IF_SORTED)


def ignores_order(link: Link, further: Need) -> Need:
    return Need.NONE


class Rule(Struct):
    translate: Translate
    order: OrderNeed
    inputs: range
    outputs: range


RULES: dict[str, Rule] = {}
"""By stage type, in lower case."""
ANY, NONE, ONE, OPTIONAL = range(10_000), range(1), range(1, 2), range(2)
SOME = range(1, 10_000)


def rule(
    *types: str, order: OrderNeed = passes_order, inputs: range = ONE, outputs: range = ONE
) -> Callable[[Translate], Translate]:
    """The function reads each input with `Pipeline.rows`, and gives each output its rows with `Pipeline.send`."""

    def register(translate: Translate) -> Translate:
        RULES.update(dict.fromkeys(map(str.lower, types), Rule(translate, order, inputs, outputs)))
        return translate

    return register
