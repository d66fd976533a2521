"""Activities and their links as tasks and what each waits for."""

from __future__ import annotations

import graphlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from msgspec import Struct

from levada.document.tree import plain_text
from levada.migrate.assumptions import sequences as assumed
from levada.migrate.expressions import Value
from levada.migrate.expressions.operators import joined
from levada.migrate.expressions.values import BOOLEAN
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage
from levada.migrate.sequences.draft import Draft, Keys
from levada.migrate.translation.harmless import check_understood
from levada.migrate.translation.writing import notes_by_stage

ENDINGS = ("ok", "warning", "failed")
START_LOOP, END_LOOP = "CStartLoopActivity", "CEndLoopActivity"
Loops = tuple[Stage, ...]


class Trigger(Struct):
    """When a link fires, given that its activity has run."""

    outcomes: tuple[str, ...] = ENDINGS
    when: Value | None = None
    is_conditional: bool = False
    is_otherwise: bool = False


class Vocabulary(ABC):
    """What one kind of export calls its activities and triggers."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    @abstractmethod
    def activity(self, stage: Stage) -> Keys: ...

    @abstractmethod
    def trigger(self, link: Link) -> Trigger: ...

    @abstractmethod
    def takes_any(self, stage: Stage) -> bool: ...


class _Wait(Struct):
    task: str
    outcomes: tuple[str, ...] = ("ok",)
    when: Value | None = None


def in_order(stages: Iterable[Stage]) -> list[Stage]:
    graph = {each: [link.source for link in each.inputs if not goes_back(link)] for each in stages}
    try:
        return [each for each in graphlib.TopologicalSorter(graph).static_order() if each in graph]
    except graphlib.CycleError as error:
        names = ", ".join(dict.fromkeys(each.name for each in error.args[1]))
        raise GapError("link", "loop of links", f"the links through {names} form a circle with no End Loop") from None


def goes_back(link: Link) -> bool:
    if link.source.type != END_LOOP or link.target.type != START_LOOP:
        return False
    return link.kind == "loop" or link.source.settings.get("startactivity") == link.target.name


def reached_from(roots: Iterable[Stage]) -> list[Stage]:
    found = list(roots)
    seen = set(found)
    for stage in found:
        fresh = dict.fromkeys(link.target for link in stage.outputs if link.target not in seen and not goes_back(link))
        seen.update(fresh)
        found += fresh
    return found


class Graph:
    """One list of tasks. A loop holds every activity that can only be reached through its start."""

    def __init__(self, stages: Iterable[Stage], vocabulary: Vocabulary) -> None:
        self._vocabulary, self._draft = vocabulary, vocabulary.draft
        self._stages = in_order(stages)
        self._loops: dict[Stage, Loops] = {}
        self._inputs: dict[Stage, list[Link]] = {}
        self._before: dict[Stage, int] = {}
        """The activities that have certainly run, as bits."""
        self._bits = {each: 1 << at for at, each in enumerate(self._stages)}
        self._tasks: dict[Loops, list[Keys]] = defaultdict(list)
        self._made: dict[Stage, Keys] = {}
        self._waits: dict[Link, _Wait] = {}
        self._flags: dict[Link, str] = {}
        self._ends: dict[Stage, Stage] = {}
        self._notes = notes_by_stage(self._draft.job)

    def tasks(self) -> list[Keys]:
        findings, outer = self._draft.findings, (self._draft.findings.stage, self._draft.pending, self._draft.has_run)
        for stage in self._stages:
            findings.stage = stage.name
            self._place(stage)
        for stage in self._inputs:
            findings.stage, self._draft.pending = stage.name, {}
            self._draft.has_run = partial(self._precedes, stage)
            self._add(stage)
        for stage, keys in self._made.items():
            if keys["type"] == "abort":
                self._let_siblings_finish(stage)
        findings.stage, self._draft.pending, self._draft.has_run = outer
        return self._tasks[()]

    def _precedes(self, stage: Stage, earlier: Stage) -> bool:
        return bool(self._before[stage] & self._bits.get(earlier, 0))

    def _level(self, link: Link) -> Loops:
        loops = self._loops[link.source]
        if link.source.type == START_LOOP:
            return *loops, link.source
        return loops[:-1] if link.source in self._ends.values() else loops

    def _place(self, stage: Stage) -> None:
        drawn = [each for each in stage.inputs if not goes_back(each)]
        inputs = [each for each in drawn if each.source in self._loops]
        takes_any = self._vocabulary.takes_any(stage)
        if drawn and (not inputs or (len(inputs) < len(drawn) and not takes_any)):
            if inputs:
                reason = "it waits for links from both the exception handler and the rest of the sequence"
                self._draft.findings.gap(GapError("link", "link out of the handler", reason))
            return
        levels = [self._level(each) for each in inputs]
        loops = tuple(each[0] for each in zip(*levels, strict=False) if len(set(each)) == 1)
        if stage.type == END_LOOP:
            start = next((each.target for each in stage.outputs if goes_back(each)), None)
            named = stage.settings.get("startactivity")
            start = start or next((each for each in loops if each.name == named), None)
            if start is None or start not in loops or start in self._ends:
                reason = "it can be reached without passing its Start Loop, or shares it with another End Loop"
                self._draft.findings.gap(GapError("link", "link into a loop", reason))
            else:
                loops, self._ends[start] = loops[: loops.index(start) + 1], stage
        self._loops[stage], self._inputs[stage] = loops, inputs
        earlier = [self._before[each.source] | self._bits[each.source] for each in inputs]
        self._before[stage] = earlier[0] if earlier else 0
        for each in earlier:
            self._before[stage] = self._before[stage] & each if takes_any else self._before[stage] | each
        for link, level in zip(inputs, levels, strict=True):
            if len(level) > len(loops):
                self._flags[link] = self._draft.new_name(f"{link.name}_fired")

    def _add(self, stage: Stage) -> None:
        draft, loops = self._draft, self._loops[stage]
        start = self._start_of(stage)
        try:
            keys = self._vocabulary.activity(stage)
        except GapError as error:
            keys = {"type": "abort", "message": plain_text(f"gap: {draft.findings.gap(error).id}")}
            is_translated = False
        else:
            is_translated = True
        if stage.type == START_LOOP and is_translated:
            keys = self._loop(stage, keys)
        if draft.pending:
            name = draft.new_name(f"{stage.name}_values")
            self._tasks[loops].append({"name": name, "type": "set", **start, "expressions": draft.pending})
            start = {"after": [name]}
        told = "\n".join(filter(None, [stage.description.strip(), *self._notes.get(stage, ())]))
        about = {"description": plain_text(told)} if told else {}
        self._made[stage] = {"name": draft.task(stage), **about, "type": keys["type"], **start, **keys}
        self._tasks[loops].append(self._made[stage])
        if keys["type"] == "command":
            draft.commands.append((draft.task(stage), self._made[stage]))
        self._fire(stage)
        if is_translated:
            check_understood(stage, draft.findings)

    def _loop(self, start: Stage, keys: Keys) -> Keys:
        """A round that does not reach the End Loop is the last."""
        draft, inside = self._draft, (*self._loops[start], start)
        if self._loops[start]:
            # A flag must not linger from the outer loop's last round.
            draft.pending |= {flag: "0" for link, flag in self._flags.items() if self._leaves(link) == start}
        end = self._ends.get(start)
        until = f"'{{{{{draft.task(end)}_status}}}}' <> 'ok'" if end else "true"
        self._tasks[inside] += keys.pop("tasks", [])
        return keys | {"until": until, "tasks": self._tasks[inside]}

    def _leaves(self, link: Link) -> Stage:
        """The outermost loop that the link leaves."""
        return self._level(link)[len(self._loops[link.target])]

    def _fire(self, stage: Stage) -> None:
        """Works out when each link from the stage fires."""
        draft, triggers = self._draft, dict[Link, Trigger]()
        for link in stage.outputs:
            try:
                triggers[link] = self._vocabulary.trigger(link)
            except GapError as error:
                draft.findings.gap(error, link.name, original=link.output_pin.get("triggerexpression", "condition"))
                triggers[link] = Trigger()
        if (
            sum(not (each.is_conditional or each.is_otherwise or goes_back(link)) for link, each in triggers.items())
            > 1
        ):
            draft.assume(assumed.SIDE_BY_SIDE)
        possible = ENDINGS if self._made[stage].get("allow_failure") else ENDINGS[:2]
        for link, trigger in triggers.items():
            if trigger.is_otherwise:
                trigger = _otherwise([each for each in triggers.values() if each.is_conditional])
            wait = _Wait(draft.task(stage), tuple(e for e in trigger.outcomes if e in possible), trigger.when)
            if stage.type == START_LOOP:
                wait.task = ""
            elif stage in self._ends.values():
                wait.task = draft.task(self._loops[stage][-1])
                completed = Value(f"{{{{{wait.task}_completed}}}}", BOOLEAN, False)
                draft.variables[f"{wait.task}_completed"] = False
                wait.when = joined("and", [completed, *filter(None, [wait.when])])
            if link in self._flags:
                wait = self._remembered(link, wait)
            self._waits[link] = wait

    def _remembered(self, link: Link, wait: _Wait) -> _Wait:
        """A link that leaves a loop sets a flag, which its target tests after the loop."""
        draft, flag = self._draft, self._flags[link]
        draft.assume(assumed.LOOP_EXIT)
        draft.variables[flag] = 0
        task = {"name": draft.new_name(link.name), "type": "set", **_keys([wait]), "values": {flag: 1}}
        self._tasks[self._level(link)].append(task)
        return _Wait(draft.task(self._leaves(link)), ENDINGS[:2], Value(f"{{{{{flag}}}}} = 1", BOOLEAN, False))

    def _start_of(self, stage: Stage) -> Keys:
        waits = [self._waits[each] for each in self._inputs[stage]]
        if len(waits) < 2:
            return _keys(waits)
        sources = [each.task for each in waits]
        for at, (link, wait) in enumerate(zip(self._inputs[stage], waits, strict=True)):
            if wait.when or not (wait.task and wait.outcomes) or sources.count(wait.task) > 1:
                waits[at] = _Wait(self._draft.new_name(link.name), ENDINGS[:2])
                self._tasks[self._loops[stage]].append({"name": waits[at].task, "type": "pass", **_keys([wait])})
        return _keys(waits) | ({"join": "any"} if self._vocabulary.takes_any(stage) else {})

    def _let_siblings_finish(self, stage: Stage) -> None:
        """DataStage finishes a command or an email before it goes on to a Terminator that was triggered with it."""
        keys = self._made[stage]
        if len(self._inputs[stage]) != 1 or "after" not in keys:
            return
        siblings = [
            self._made[each]["name"]
            for each in (link.target for link in self._inputs[stage][0].source.outputs)
            if self._made.get(each, {}).get("type") in ("command", "notify")
            and self._loops[each] == self._loops[stage]
            and len(self._inputs[each]) == 1
        ]
        if siblings:
            after = keys["after"]
            after = after if isinstance(after, dict) else {name: list(ENDINGS[:2]) for name in after}
            keys["after"] = after | dict.fromkeys(siblings, "always")


def _otherwise(others: list[Trigger]) -> Trigger:
    """Each of the others has either outcomes or a condition of its own."""
    outcomes = tuple(each for each in ENDINGS if not any(each in other.outcomes and not other.when for other in others))
    conditions = [each.when for each in others if each.when]
    if not conditions:
        return Trigger(outcomes)
    return Trigger(outcomes, Value(f"NOT coalesce({joined('or', conditions)}, false)", BOOLEAN, False))


def _keys(waits: list[_Wait]) -> Keys:
    """Of several waits, none has a condition."""
    keys: Keys = {}
    after = {each.task: each.outcomes or ENDINGS[:2] for each in waits if each.task}
    if all(each == ENDINGS[:2] for each in after.values()):
        keys["after"] = list(after)
    else:
        keys["after"] = {name: list(each) if each[1:] else each[0] for name, each in after.items()}
    if waits and (waits[0].when or not waits[0].outcomes):
        keys["when"] = waits[0].when.sql if waits[0].when and waits[0].outcomes else "false"
    return {key: each for key, each in keys.items() if each}
