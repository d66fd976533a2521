"""Joins a classic job's records into its graph, and refuses one from which a stage or link is missing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest

from levada.migrate.model import Job, JobKind, Link, LinkKind, Note, Stage
from levada.migrate.readers.columns import column_of, variable_of
from levada.migrate.readers.limits import Broken, check_depth
from levada.migrate.readers.properties import bag_of, settings_of
from levada.migrate.readers.records import Record, position
from levada.migrate.readers.shared import parameters_of
from levada.migrate.settings import Settings

_JOB_KINDS: dict[str, JobKind] = {"0": "server", "1": "mainframe", "2": "sequence", "3": "parallel"}
_LINK_KINDS: dict[str, LinkKind] = {"2": "reference", "3": "reject", "4": "loop"}


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except Broken as error:
        raise Broken(f"{place}: {error}") from None


def job_of(name: str, records: list[Record], *, source: str, version: str, is_container: bool) -> Job:
    by_id = {record.get("Identifier"): record for record in records}
    if len(by_id) < len(records) or "" in by_id:
        raise Broken("two records have the same identifier, or one has none")
    root = by_id.pop("ROOT", None)
    if root is None:
        raise Broken("the job has no ROOT record")
    kind = _JOB_KINDS.get(root.get("JobType") or "0")
    if kind is None:
        raise Broken("the job's JobType is not known")
    if kind == "sequence":  # Its code is generated from the activities.
        root.fields.pop("JobControlCode", None)
    job = Job(
        name=name or root.get("Name"),
        kind="container" if is_container else kind,
        source=source,
        category=root.get("Category"),
        description="\n\n".join(dict.fromkeys(filter(None, [root.get("Description"), root.get("FullDescription")]))),
        parameters=parameters_of(root),
        settings=settings_of(root),
        version=version,
        is_server=kind == "server",
    )
    if not job.name:
        raise Broken("the job has no name")
    _Graph(job, by_id).fill(root.get("Container") or root.get("View") or "V0")
    return job


class _Graph:
    def __init__(self, job: Job, records: dict[str, Record]) -> None:
        self.job = job
        self.records = records
        self.parameters = frozenset(each.name.lower() for each in job.parameters)
        self.views = {key: each for key, each in records.items() if each.get("OLEType") == "CContainerView"}
        self.unplaced = dict.fromkeys(records)
        self.sources: dict[str, Stage] = {}
        self.targets: dict[str, Stage] = {}
        self._pins_by_name: dict[tuple[str, str], dict[str, str]] = {}

    def fill(self, top: str) -> None:
        if top not in self.views:
            raise Broken(f"the job's canvas, record {top}, is missing")
        self._place_view(top, self.job, 0)
        for key in list(self.unplaced):
            record = self.records[key]
            if key in self.unplaced and key not in self.views and _is_stage_or_note(record):
                self._place(key, None, self.job, 0)
        self._connect()
        for key in self.unplaced:
            if self.records[key].get("Partner"):
                raise Broken(f"link {self.records[key].get('Name')} belongs to a stage that is missing")

    def _place_view(self, key: str, job: Job, depth: int) -> None:
        check_depth(depth, "containers")
        view = self.views[key]
        del self.unplaced[key]
        for pins, kind, owners in (
            ("OutputPins", "ContainerInput", self.sources),
            ("InputPins", "ContainerOutput", self.targets),
        ):
            for pin in view.ids(pins):
                job.stages.append(Stage(name=self._record(pin, "pin").get("Name"), type=kind))
                owners[pin] = job.stages[-1]
        lists = (view.get(name).split("|") for name in ("StageList", "StageXPos", "StageYPos"))
        for member, x, y in zip_longest(*lists, fillvalue=""):
            if member.strip() and member not in self.views:
                self._place(member, position(x, y), job, depth)

    def _record(self, key: str, what: str) -> Record:
        if key not in self.unplaced:
            raise Broken(f"{what} {key} is {'used twice' if key in self.records else 'missing'}")
        del self.unplaced[key]
        return self.records[key]

    def _place(self, key: str, at: tuple[int, int] | None, job: Job, depth: int) -> None:
        record = self._record(key, "stage")
        if record.get("OLEType") == "CAnnotation":
            if record.get("AnnotationText").strip():
                job.notes.append(Note(record.get("AnnotationText"), at))
            return
        with within(f"stage {record.get('Name') or key}"):
            stage = self._stage(record)
            stage.position = at
            for pins, owners in (("InputPins", self.targets), ("OutputPins", self.sources)):
                for pin in record.ids(pins):
                    self._record(pin, "pin")
                    owners[pin] = stage
        job.stages.append(stage)
        if "Container" in record.get("OLEType"):
            stage.type = "CContainerStage"
            self._open_container(stage, record, depth)

    def _stage(self, record: Record) -> Stage:
        kind = record.get("StageType") or record.get("OLEType")
        if not record.get("Name") or kind in ("", "CCustomStage"):
            raise Broken("it has no name or no type")
        stage = Stage(
            name=record.get("Name"),
            type=kind,
            settings=settings_of(record, self.parameters),
            variables=[variable_of(row) for row in record.rows("StageVars")],
            loop_variables=[variable_of(row) for row in record.rows("LoopVars")],
            loop_condition="".join(row.get("Expression", "") for row in record.rows("LoopCondition")),
            description=record.get("Description"),
        )
        if start := self.records.get(record.get("StartActivityID")):
            _remove(stage.settings, "startactivityid")
            stage.settings.add("startactivity", start.get("Name"))
        return stage

    def _open_container(self, stage: Stage, record: Record, depth: int) -> None:
        """IBM does not publish which property names a local container's canvas, so any may, or else its name."""
        free = [key for key in self.views if key in self.unplaced]
        named = {name: self.records.get(value, Record()).get("View") or value for name, value in record.fields.items()}
        named = {name: key for name, key in named.items() if key in free and name != "Name"}
        _remove(stage.settings, *map(str.lower, named))
        for key in [*named.values(), *(key for key in free if self.views[key].get("Name") == stage.name)][:1]:
            stage.container = Job(
                name=stage.name, kind="container", source=self.job.source, is_server=self.job.is_server
            )
            self._place_view(key, stage.container, depth + 1)

    def _connect(self) -> None:
        links = {}
        for key, source in self.sources.items():
            output = self.records[key]
            partner = self._partner(output)
            if partner not in self.targets or self._partner(self.records[partner]) != key:
                raise Broken(f"link {output.get('Name')} from stage {source.name} leads to no stage")
            with within(f"link {output.get('Name')}"):
                links[partner] = self._link(source, output, self.targets[partner], self.records[partner])
            source.outputs.append(links[partner])
        for key, target in self.targets.items():
            if key not in links:
                raise Broken(f"link {self.records[key].get('Name')} to stage {target.name} comes from no stage")
            target.inputs.append(links[key])

    def _partner(self, pin: Record) -> str:
        """A sequence's pin names only the stage at the other end, whose pin then has the same link name."""
        stage, _, partner = pin.get("Partner").partition("|")
        if partner or stage not in self.records:
            return partner
        side = "InputPins" if pin.get("Identifier") in self.sources else "OutputPins"
        if (stage, side) not in self._pins_by_name:
            keys = reversed(self.records[stage].ids(side))
            self._pins_by_name[stage, side] = {self.records.get(key, Record()).get("Name"): key for key in keys}
        return self._pins_by_name[stage, side].get(pin.get("Name"), "")

    def _link(self, source: Stage, output: Record, target: Stage, entry: Record) -> Link:
        link = Link(
            name=output.get("Name") or entry.get("Name"),
            source=source,
            target=target,
            kind="reject" if output.get("ErrorPin") == "1" else _LINK_KINDS.get(entry.get("LinkType"), "stream"),
            columns=[column_of(row) for row in output.rows("Columns") or entry.rows("Columns")],
            output_pin=settings_of(output),
            input_pin=settings_of(entry),
            propagates=bag_of(entry).get("RTColumnProp") == "1",
        )
        if target.type != "PxLookup" or link.kind != "reference":  # The editor writes these on every input.
            _remove(link.input_pin, "lookupfail", "conditionnotmet")
        for stage, pin in ((source, link.output_pin), (target, link.input_pin)):
            if stage.type == "CContainerStage":
                _name_container_link(pin)
        return link


def _name_container_link(pin: Settings) -> None:
    """IBM does not publish the name of the property "Map to Container Link"."""
    for each in pin.entries:
        if ("link" in each.name or "map" in each.name) and each.value.isidentifier():
            each.name = "containerlink"


def _is_stage_or_note(record: Record) -> bool:
    return record.get("OLEType") == "CAnnotation" or any(map(record.get, ("StageType", "InputPins", "OutputPins")))


def _remove(settings: Settings, *names: str) -> None:
    settings.entries = [each for each in settings.entries if each.name not in names]
