"""Puts the stages of local and shared containers, and of subflows, in the place of the stages that stand for them."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from msgspec import structs

from levada.migrate.gaps import GapError
from levada.migrate.model import Job, Library, Link, Stage
from levada.migrate.settings import Settings
from levada.migrate.translation.container_parameters import Arguments

BOUNDARY = "ContainerLink"
"""Joins a link outside to its link inside, so that each keeps the name by which derivations know it."""
UNOPENED = "UnopenedContainer"
MOST_STAGES = 5000
DEEPEST = 32
_CALL = "CContainerStage"


def flattened(job: Job, library: Library) -> Job:
    """A stage from inside is named `Container.Stage`, as in DataStage's log. `job` and `library` stay as they are."""
    if not any(each.type == _CALL for each in job.stages):
        return job
    return _Flattening(library).of(job, [])


def _copied(job: Job) -> Job:
    stages = {
        each: structs.replace(
            each,
            settings=copy.deepcopy(each.settings),
            variables=copy.deepcopy(each.variables),
            loop_variables=copy.deepcopy(each.loop_variables),
        )
        for each in job.stages
    }
    links = {
        link: structs.replace(
            link,
            source=stages[link.source],
            target=stages[link.target],
            columns=copy.deepcopy(link.columns),
            output_pin=copy.deepcopy(link.output_pin),
            input_pin=copy.deepcopy(link.input_pin),
        )
        for each in job.stages
        for link in each.outputs
    }
    for each in stages.values():
        each.inputs, each.outputs = [links[link] for link in each.inputs], [links[link] for link in each.outputs]
    return structs.replace(job, stages=list(stages.values()), parameters=list(job.parameters), notes=list(job.notes))


class _Flattening:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._stages = 0

    def of(self, job: Job, within: list[str]) -> Job:
        job = _copied(job)
        stages = []
        for stage in job.stages:
            try:
                stages += self._opened(stage, job, within) if stage.type == _CALL else [stage]
            except GapError as error:
                stage.type, stage.settings = UNOPENED, Settings()
                stage.settings.add("subject", error.subject)
                stage.settings.add("reason", error.reason)
                stages.append(stage)
        job.stages = stages
        return job

    def _inside(self, call: Stage, caller: Job, within: list[str]) -> Job:
        name = call.settings.get("containername")
        found = call.container or self._library.containers.get(name.lower())
        if found is None:
            reason = f'the shared container "{name or call.name}" is not in the exports'
            raise GapError("stage", "missing container", reason)
        if not call.container and name.lower() in within:
            raise GapError("stage", "container size", f'the shared container "{name}" contains itself')
        self._stages += len(found.stages) + 1
        if self._stages > MOST_STAGES or len(within) >= DEEPEST:
            reason = f"the job's containers hold over {MOST_STAGES:,} stages, or are nested over {DEEPEST} deep"
            raise GapError("stage", "container size", reason)
        if call.container:
            found = structs.replace(found, parameters=caller.parameters, is_server=caller.is_server)
        elif found.is_server and not caller.is_server:
            raise GapError("stage", "server container", f'"{name}" is a server container in a parallel job')
        return self.of(found, [*within, "" if call.container else name.lower()])

    def _opened(self, call: Stage, caller: Job, within: list[str]) -> list[Stage]:
        inside = self._inside(call, caller, within)
        entries = _paired(call.inputs, inside, "ContainerInput", call)
        exits = _paired(call.outputs, inside, "ContainerOutput", call)
        if call.container:
            caller.parameters = inside.parameters
        else:
            arguments = Arguments(call, inside, caller)
            for stage in inside.stages:
                arguments.apply(stage)
            caller.parameters += arguments.inherited
        for link, stage in entries:
            link.target, stage.inputs = stage, [link]
            _join(stage)
        for link, stage in exits:
            link.source, stage.outputs = stage, [link]
            _join(stage)
        for stage in inside.stages:
            stage.name, stage.position = f"{call.name}.{stage.name}", None
        caller.notes += [structs.replace(each, position=None) for each in inside.notes]
        return inside.stages


def _paired(links: Sequence[Link], inside: Job, kind: str, call: Stage) -> list[tuple[Link, Stage]]:
    """Each link with its end inside: the one that it is mapped to, or that has its name, or that is left."""
    free = [each for each in inside.stages if each.type == kind]
    is_entry = kind == "ContainerInput"
    if len(free) != len(links) or any(len(each.outputs if is_entry else each.inputs) != 1 for each in free):
        raise GapError("link", "container links", f"the links of {call.name} do not match those inside it")
    found: dict[Link, Stage] = {}
    for is_mapped in (True, False):
        for link in links:
            name = (link.input_pin if is_entry else link.output_pin).get("containerlink") if is_mapped else link.name
            stage = next((each for each in free if each.name.lower() == name.lower()), None)
            if stage and link not in found:
                found[link] = stage
                free.remove(stage)
    if len(free) > 1:
        raise GapError("link", "container links", f"the export does not say which link of {call.name} is which inside")
    return [(link, found.get(link) or free[0]) for link in links]


def _join(boundary: Stage) -> None:
    """An export may give the columns to either half of the link."""
    before, after = boundary.inputs[0], boundary.outputs[0]
    boundary.type, boundary.settings = BOUNDARY, Settings()
    before.columns = before.columns or [structs.replace(each, key_expression="") for each in after.columns]
    known = {each.name.lower() for each in before.columns}
    after.columns = [
        structs.replace(each, derivation="") if each.name.lower() in known else each
        for each in after.columns or before.columns
    ]
    after.propagates = after.propagates or (before.propagates and boundary.name == before.name == after.name)
    for pin in (before.input_pin, after.output_pin):
        pin.ignore("containerlink", "multirow", "errorpin")
