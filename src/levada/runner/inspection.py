"""Looking at a pipeline without writing anything: check, explain and preview."""

from __future__ import annotations

from msgspec import Struct

from levada.document.params import Bindings
from levada.errors import LevadaError, Problem, suggestion
from levada.plan.describe import describe
from levada.plan.lineage import Lineage
from levada.plan.nodes import Node
from levada.runner import showing
from levada.runner.frame import plan_quietly
from levada.runner.job import Job, Request
from levada.runner.planning.plan import Plan
from levada.runner.running.run import commit_for, redacted, reported
from levada.runner.running.targets import check_targets


class CheckResult(Struct, kw_only=True):
    success: bool
    error: str | None = None
    problems: list[Problem] = []
    warnings: list[Problem] = []
    columns: list[tuple[str, str]] = []
    """The name and type of each column after the steps."""
    engine: str = ""
    engine_reason: str = ""


class OutputPlan(Struct, kw_only=True):
    path: str
    sql: str
    """What the engine runs for it, before work shared with other outputs is split off."""
    lineage: dict[str, list[str]]
    """The source columns behind each column."""


class Explanation(Struct, kw_only=True):
    engine: str
    engine_reason: str
    plan: str
    outputs: list[OutputPlan]


class Preview(Struct, kw_only=True):
    after: str
    columns: list[tuple[str, str]]
    rows: list[tuple[str | None, ...]]
    """Each value as Spark shows it."""


def _typed(rows: Node) -> list[tuple[str, str]]:
    return [(each.name, str(each.type)) for each in rows.columns]


def check(request: Request) -> CheckResult:
    bindings = Bindings(request.params, stand_ins=True)
    try:
        with reported(bindings):
            job = Job(request, bindings)
            job.reading.declared_only = job.reading.unchecked = True
            plan = job.attempt(lambda: _checked(job))
    except LevadaError as error:
        return CheckResult(success=False, error=str(error), problems=error.problems)
    return CheckResult(
        success=True,
        warnings=[redacted(each, bindings.redact) for each in dict.fromkeys(plan.warnings)],
        columns=[(bindings.redact(name), kind) for name, kind in _typed(plan.result)] if plan.stages else [],
        engine=job.engine_name,
        engine_reason=bindings.redact(job.engine_reason),
    )


def _checked(job: Job) -> Plan:
    plan = job.plan()
    if not job.bindings.stood_in:
        check_targets(plan, commit_for(job), job)
    return plan


def explain(request: Request) -> Explanation:
    bindings = Bindings(request.params)

    def work() -> Explanation:
        with job.engine() as engine:
            plan = plan_quietly(job, engine)
            roots = [
                (f"{each.role}: {each.destination.tag} {each.destination.path}", each.rows) for each in plan.writes
            ]
            roots = roots or [("result", plan.result)]
            lineage = Lineage(*(rows for _, rows in roots))
            outputs = [
                OutputPlan(
                    path=hide(title),
                    sql=hide(engine.explain(rows)),
                    lineage={hide(c.name): sorted(map(hide, lineage.sources.get(c, ()))) for c in rows.columns},
                )
                for title, rows in roots
                if not title.startswith("report")
            ]
        text = describe([*roots, *(("rules", node) for node, _ in plan.measurements)])
        return Explanation(
            engine=job.engine_name, engine_reason=hide(job.engine_reason), plan=hide(text), outputs=outputs
        )

    def hide(text: str) -> str:
        return bindings.redact(job.stores.copies.named(text) if job.stores.known else text)

    with reported(bindings):
        job = Job(request, bindings)
        job.reading.explaining = True
        return job.attempt(work)


def preview(request: Request, step: int | str | None, count: int) -> Preview:
    bindings = Bindings(request.params)

    def work() -> Preview:
        with job.engine() as engine:
            after, rows = _chosen(plan_quietly(job, engine), step)
            engine.expect([shown := showing.as_text(rows, max(count, 0))])
            found = [
                tuple(each and bindings.redact(each) for each in row[: len(rows.columns)]) for row in engine.rows(shown)
            ]
        return Preview(after=after, columns=[(bindings.redact(name), kind) for name, kind in _typed(rows)], rows=found)

    with reported(bindings):
        job = Job(request, bindings)
        job.document.output, job.document.outputs, job.document.validations = None, [], None
        return job.attempt(work)


def _chosen(plan: Plan, step: int | str | None) -> tuple[str, Node]:
    parts = [each.location.part if each.location else "" for each in plan.stages]
    if isinstance(step, str):
        if step.lower() not in plan.named:
            raise LevadaError(f'there is no data set "{step}"', hint=suggestion(step, plan.named, "Data sets"))
        return step, plan.named[step.lower()]
    matching = [
        at for at, part in enumerate(parts) if step is None or (part.startswith(f"step {step} ") if step else not at)
    ]
    if not matching:
        raise LevadaError(
            f"there is no step {step}, or it is skipped", hint=f"Steps: {', '.join(parts[1:]) or 'none'}."
        )
    return parts[matching[-1]], plan.stages[matching[-1]].rows
