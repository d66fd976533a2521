"""`levada check` for a model."""

from __future__ import annotations

from levada.document.params import Bindings
from levada.errors import LevadaError
from levada.quality.ledger import periods
from levada.quality.ledger.catalogue import today
from levada.runner.inspection import CheckResult
from levada.runner.job import Request
from levada.runner.quality.model import QualityPlan
from levada.runner.quality.planning import ModelJob
from levada.runner.quality.run import period_of
from levada.runner.running.run import redacted, reported


def check_model(request: Request) -> CheckResult:
    """Every table and every enabled rule is planned, and none is run."""
    bindings = Bindings(request.params, stand_ins=True)
    try:
        with reported(bindings):
            job = ModelJob(request, bindings)
            job.reading.declared_only = job.reading.unchecked = job.opens_all = True
            job.rules = [each for each in job.model.rules if each.enabled]
            stated = None if bindings.stood_in else period_of(job, QualityPlan(), None)
            job.period = stated or periods.default("month", today())
            plan = job.attempt(job.plan)
            errors = [*job.planned.broken.values(), *(each.error for each in job.planned.rules if each.error)]
            if errors:
                raise LevadaError.of(problem for each in errors for problem in each.problems)
    except LevadaError as error:
        return CheckResult(success=False, error=str(error), problems=error.problems)
    return CheckResult(
        success=True,
        warnings=[redacted(each, bindings.redact) for each in dict.fromkeys(plan.warnings)],
        engine=job.engine_name,
        engine_reason=bindings.redact(job.engine_reason),
    )
