"""Translates a parallel or server job, stage by stage in the order that rows flow."""

from __future__ import annotations

import graphlib

from levada.document.tree import plain_text
from levada.migrate.databases.redirecting import check_increments, forget_unused_connections
from levada.migrate.databases.rejects import attach_rejects
from levada.migrate.gaps import Gap, GapError
from levada.migrate.model import Job, Library, Link, Stage
from levada.migrate.stages.base import RULES, Need, Rule
from levada.migrate.stages.ordering import link_sort_need, link_sorted
from levada.migrate.translation.answers import NO_ANSWERS, Answers, is_replaceable, stage_opening
from levada.migrate.translation.harmless import check_understood
from levada.migrate.translation.pipeline import Pipeline
from levada.migrate.translation.rows import OrderKey, Part, Rows, declared_fields


def translated(job: Job, library: Library, answers: Answers = NO_ANSWERS) -> Pipeline:
    stages, loop = _in_flow_order(job)
    pipeline = Pipeline(job, library, _order_needs(stages, answers), answers)
    if loop:
        names = ", ".join(dict.fromkeys(each.name for each in loop))
        pipeline.findings.gap(GapError("link", "loop of links", f"rows flow in a circle through {names}"))
    for stage in stages:
        pipeline.stage, pipeline.findings.stage = stage, stage.name
        pipeline.stage_uses_order = False
        first_step, first_gap = len(pipeline.steps), len(pipeline.findings.gaps)
        try:
            _translate(stage, pipeline)
        except GapError as error:
            _leave_gap(stage, pipeline, str(pipeline.findings.gap(error)))
        _offer(stage, pipeline, pipeline.findings.gaps[first_gap:])
        for each in pipeline.steps[first_step:]:
            each.stage = stage
    pipeline.stage, pipeline.findings.stage = None, ""
    attach_rejects(pipeline)
    check_increments(pipeline)
    forget_unused_connections(pipeline)
    return pipeline


def _in_flow_order(job: Job) -> tuple[list[Stage], list[Stage]]:
    """Each stage as soon as it can be, so that a chain of stages stays together. Also a loop, if there is one."""
    sorter = graphlib.TopologicalSorter({each: [link.source for link in each.inputs] for each in job.stages})
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return [], error.args[1]
    place = {each: at for at, each in enumerate(job.stages)}
    ordered: list[Stage] = []
    ready: list[Stage] = []
    while sorter.is_active():
        ready += sorted(sorter.get_ready(), key=place.__getitem__, reverse=True)
        ordered.append(ready.pop())
        sorter.done(ordered[-1])
    return ordered, []


def _rule_of(stage: Stage) -> Rule | None:
    """A connector that is not listed is a database's if it has the settings of one."""
    usage = [each.name for own in stage.settings.entries if own.name == "usage" for each in own.children.entries]
    is_database = stage.type.endswith("ConnectorPX") and {"generatesql", "generate_sql"}.intersection(usage)
    return RULES.get(stage.type.lower()) or (RULES["jdbcconnectorpx"] if is_database else None)


def _order_needs(stages: list[Stage], answers: Answers) -> dict[Link, Need]:
    needs: dict[Link, Need] = {}
    for stage in reversed(stages):
        rule = _rule_of(stage)
        further = max((needs[each] for each in stage.outputs), default=Need.NONE)
        answered = answers.order_need(stage, further)
        for link in stage.inputs:
            own = answered if answered is not None else rule.order(link, further) if rule else further
            needs[link] = link_sort_need(link, own)
    return needs


def _translate(stage: Stage, pipeline: Pipeline) -> None:
    if pipeline.answers.stage(stage, pipeline):
        return
    rule = _rule_of(stage)
    if rule is None:
        raise GapError("stage", stage.type, f"there is no rule for stages of the type {stage.type}")
    for links, allowed, noun in ((stage.inputs, rule.inputs, "input"), (stage.outputs, rule.outputs, "output")):
        if len(links) not in allowed:
            reason = f"a {stage.type} stage with {len(links)} {noun} links does not compile"
            raise GapError("link", f"{noun} links of {stage.type}", reason)
    for link in stage.inputs:
        pipeline.arrive(link, link_sorted(link, pipeline))
    streams = [each for each in stage.inputs if each.kind != "reference"]
    pipeline.stage_uses_order = any(rule.order(each, Need.NONE) == Need.ALWAYS for each in streams)
    rule.translate(stage, pipeline)
    for link in stage.outputs:
        if not pipeline.has_rows(link):
            raise GapError("link", f"{link.kind} link of {stage.type}", f"no rule gives the rows of {link.name}")
    check_understood(stage, pipeline.findings)


def _offer(stage: Stage, pipeline: Pipeline, gaps: list[Gap]) -> None:
    """A gap that nothing smaller can fill is open to an answer for its whole stage."""
    if gaps and is_replaceable(stage, pipeline):
        opening = stage_opening(stage)
        for each in gaps:
            each.opening = each.opening or opening
        pipeline.answers.stage_has_gaps(stage, pipeline)


def _leave_gap(stage: Stage, pipeline: Pipeline, reason: str) -> None:
    """A marker for each of the stage's outputs, so that the stages after it are still translated."""
    reads = pipeline.rows(stage.inputs[0]).part if stage.inputs else None
    unsent: list[Link | None] = [each for each in stage.outputs if not pipeline.has_rows(each)]
    for link in unsent or [None]:
        keys = {"type": "gap", "reason": plain_text(reason)}
        pipeline.steps.append(Part(keys=keys, reads=reads, name=pipeline.new_name(link.name) if link else ""))
        if link:
            fields = tuple(declared_fields(link))
            ordered = ("_row",) * (pipeline.needs[link] == Need.ALWAYS)
            rows = Rows(
                part=pipeline.steps[-1],
                parts=pipeline.steps,
                fields=fields,
                working=ordered,
                order=tuple(OrderKey(each, is_stated=False) for each in ordered),
                open_schemas=({},) * link.propagates,
            )
            pipeline.arrive(link, rows)
