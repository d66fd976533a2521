"""Follows each column back through a job's links and derivations, in the job's own terms, gaps or not."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from levada.migrate.conversion import Converted
from levada.migrate.model import Column, Link, Stage
from levada.migrate.settings import Setting
from levada.migrate.translation.ends import End

_TOKEN = re.compile(r""""[^"]*"|'[^']*'|([^\W\d][\w$#]*(?:\.[\w$#]+)*)(?!\s*\(|[\w$#])""")
_COPY = re.compile(r"(?:[\w$#]+\.)*[^\W\d][\w$#]*")


class Origin(Struct, frozen=True):
    stage: str
    column: str
    behind: tuple[str, ...] = ()
    """For a query's column: `table.column`."""


class Derivation(Struct, frozen=True):
    stage: str
    column: str
    expression: str


class Trace(Struct, frozen=True):
    origins: tuple[Origin, ...] = ()
    derivations: tuple[Derivation, ...] = ()
    """In the order that they apply."""


def _joined(traces: Iterable[Trace], *last: Derivation) -> Trace:
    traces = list(traces)
    if len(traces) == 1 and not last:
        return traces[0]
    origins = dict.fromkeys(origin for each in traces for origin in each.origins)
    return Trace(tuple(origins), tuple(dict.fromkeys([*(d for each in traces for d in each.derivations), *last])))


def _names_in(text: str) -> list[str]:
    return [each.lower() for each in _TOKEN.findall(text) if each]


class Tracing:
    def __init__(self, converted: Converted) -> None:
        self._sources = {(each.stage, each.link): each for each in converted.ends if each.role == "source"}
        self._links: dict[Link, dict[str, Trace]] = {}
        stages = converted.job.stages
        self._arriving = {(each.name, link.name): link for each in stages for link in each.inputs}
        sorter = graphlib.TopologicalSorter({each: [link.source for link in each.inputs] for each in stages})
        try:
            stages = list(sorter.static_order())
        except graphlib.CycleError:
            stages = []
        for stage in stages:
            inside = _Inside(stage, {each: self._links.get(each, {}) for each in stage.inputs})
            for link in stage.outputs:
                self._links[link] = self._of_link(link, inside)

    def of(self, target: End, column: str) -> Trace:
        link = self._arriving.get((target.stage, target.link))
        return self._links.get(link, {}).get(column.lower(), Trace()) if link else Trace()

    def _of_link(self, link: Link, inside: _Inside) -> dict[str, Trace]:
        stage = link.source
        end = self._sources.get((stage.name, link.name))
        if not stage.inputs or (end and end.medium not in ("state", "generated")):
            behind = {name.lower(): tuple(each) for name, each in (end.origins if end else {}).items()}
            return {
                each.name.lower(): Trace((Origin(stage.name, each.name, behind.get(each.name.lower(), ())),))
                for each in (*link.columns, *(end.columns if end else ()))
            }
        passed = {name: inside.named(name) for name in inside.columns} if link.propagates or not link.columns else {}
        return passed | {each.name.lower(): inside.of(each, link) for each in link.columns}


class _Inside:
    """What the names in one stage's derivations stand for."""

    def __init__(self, stage: Stage, inputs: dict[Link, dict[str, Trace]]) -> None:
        self._stage = stage
        self._is_union = "funnel" in stage.type.lower() or "collector" in stage.type.lower()
        self._variables = {each.name.lower(): each for each in (*stage.variables, *stage.loop_variables)}
        self._qualified = {f"{link.name.lower()}.{k}": v for link, each in inputs.items() for k, v in each.items()}
        self._places = {name: at for at, name in enumerate(self._variables)}
        self._mentions: dict[Link, dict[str, list[str]]] = {}
        self.columns: dict[str, list[Trace]] = {}
        for columns in inputs.values():
            for name, trace in columns.items():
                self.columns.setdefault(name, []).append(trace)

    def named(self, name: str) -> Trace:
        found = self.columns.get(name.rpartition(".")[2], [])
        if self._is_union:
            return _joined(found)
        return self._qualified.get(name) or _joined(found[:1])

    def of(self, column: Column, link: Link) -> Trace:
        text, name = column.derivation.strip(), column.name.lower()
        is_copy = _COPY.fullmatch(text) and (text.lower() in self._qualified or text.lower() in self.columns)
        if text and not (is_copy and text.lower() not in self._variables):
            return self._computed(column.name, text, text)
        if text:
            return self.named(text.lower())
        if self._stage.type == "PxModify" and (found := self._specifications.get(name)):
            return self._computed(column.name, found, found)
        if name in self.columns:
            return self.named(name)
        # The stage makes it, from the columns that its settings name.
        shown = f"made by {self._stage.type}"
        if link not in self._mentions:
            self._mentions[link] = _mentions([*self._stage.settings.entries, *link.output_pin.entries])
        mentions = self._mentions[link]
        trace = self._computed(column.name, shown, " ".join(mentions.get(name, ())))
        return trace if trace.origins else self._computed(column.name, shown, " ".join(mentions[""]))

    @cached_property
    def _specifications(self) -> dict[str, str]:
        """A Modify stage's, by the column that each makes."""
        lines = (line for each in self._stage.settings.all("modifyspec") for line in re.split("[;\n]", each.value))
        found = [re.fullmatch(r"\s*([\w$#]+)[^=]*=(.*)", each) for each in lines]
        return {each[1].lower(): each[2].strip() for each in reversed(found) if each}

    def _computed(self, column: str, shown: str, text: str) -> Trace:
        names = dict.fromkeys(pending := _names_in(text))
        while pending:
            if variable := self._variables.get(pending.pop()):
                pending += (new := [each for each in _names_in(variable.expression) if each not in names])
                names |= dict.fromkeys(new)
        stage = self._stage.name
        used = (
            self._variables[each] for each in sorted(names.keys() & self._places.keys(), key=self._places.__getitem__)
        )
        variables = [Derivation(stage, each.name, each.expression.strip()) for each in used]
        inputs = (self.named(each) for each in names if each not in self._variables)
        return _joined(inputs, *variables, Derivation(stage, column, shown))


def _mentions(settings: list[Setting]) -> dict[str, list[str]]:
    """The text of each setting, under every name that occurs in it and under the empty name."""
    found: dict[str, list[str]] = {"": []}
    for text in (" ".join(_values(each)) for each in settings):
        for name in {"", *_names_in(text)}:
            found.setdefault(name, []).append(text)
    return found


def _values(setting: Setting) -> Iterator[str]:
    yield setting.value
    for each in setting.children.entries:
        yield from _values(each)
