"""A pipeline's script rules. They run together, and the plan then goes on with what they found."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from levada.engines.base import Engine
from levada.errors import Problem, located
from levada.plan.lowering import RunScripts
from levada.quality.base import Check
from levada.quality.scripts.planning import Script
from levada.runner.planning.lowering import Lowering


def with_scripts_run(planned: Sequence[Check | Script], context: Lowering, scratch: Callable[[], str]) -> list[Check]:
    scripts = [each for each in planned if isinstance(each, Script)]
    named = context.plan.named

    def work(engine: Engine) -> object:
        from levada.quality.scripts.running import run_scripts

        outcomes = run_scripts(scripts, engine, scratch, {name: partial(named.__getitem__, name) for name in named}, {})
        pairs = zip(scripts, outcomes, strict=True)
        return [script.errored(each) if isinstance(each, Problem) else each for script, each in pairs]

    with located(scripts[0].location):
        found = context.act(RunScripts(rows=scripts[0].rows, query=scripts[0].rows, work=work))
    checks = iter(found[0] if found and isinstance(found[0], list) else [each.rejecting_none() for each in scripts])
    return [next(checks) if isinstance(each, Script) else each for each in planned]
