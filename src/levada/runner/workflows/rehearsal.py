"""Runs a workflow's logic with a stand-in for all work outside it. Nothing is started, sent or written."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from levada.document.params import Bindings
from levada.errors import LevadaError
from levada.runner.history import Recording
from levada.runner.job import Request
from levada.runner.running.actions import Silent
from levada.runner.running.run import reported
from levada.runner.workflows import model
from levada.runner.workflows.context import Attempt, Context, Shared, document_path, params_of
from levada.runner.workflows.journal import Journal
from levada.runner.workflows.loading import load_workflow
from levada.runner.workflows.results import WorkflowResult
from levada.runner.workflows.run import execute, hide_secrets
from levada.runner.workflows.scope import Scope, Secrets
from levada.runner.workflows.stopping import Stop


class Call(Struct):
    name: str
    """As in the result, such as `days[3]/load`."""
    type: str
    given: dict[str, Any]
    """What the task would work with, placeholders filled. It may hold secrets."""


class Reply(Struct):
    outcome: Literal["ok", "warning", "failed"] = "ok"
    facts: dict[str, object] = {}
    """The task's variables, by their ending: `output` sets `NAME_output`. Those left out get a plain value."""
    variables: dict[str, object] = {}
    """Further ones, by their whole name, such as those that a workflow returns."""


class Rehearsal:
    """A workflow, read once to be run many times. Params and secrets without a value get one, as in a check."""

    def __init__(self, request: Request) -> None:
        self._request, self._bindings = request, Bindings(request.params, stand_ins=True)
        self._secrets = Secrets(request.params)

    @cached_property
    def _workflow(self) -> model.Workflow:
        workflow, problems = load_workflow(self._request.document, self._bindings)
        if problems:
            raise LevadaError.of(problems)
        self._secrets.learn(workflow)
        return workflow

    def run(self, stand_in: Callable[[Call], Reply]) -> WorkflowResult:
        """`stand_in` is called for one task at a time."""
        request, bindings, secrets = self._request, self._bindings, self._secrets
        result, turn = WorkflowResult(""), threading.Lock()

        def perform(task: model.Task, context: Context, attempt: Attempt) -> None:
            with turn:
                reply = stand_in(Call(attempt.result.name, task.tag, _given(task, context.scope)))
            _take(reply, task, attempt)

        try:
            with reported(bindings):
                result.name, scope = str(self._workflow.name), Scope(bindings, result.variables)
                # Neither is opened, so neither writes.
                recording, journal = Recording(request, "workflow"), Journal({}, result.name, {}, secrets)
                shared = Shared(request, result, Silent(), recording, journal, secrets)
                shared.stand_in = perform
                execute(Context(shared=shared, workflow=self._workflow, scope=scope, stop=Stop()))
        except LevadaError as error:
            result.problems = error.problems
        hide_secrets(result, lambda text: secrets.redact(bindings.redact(text)))
        return result


def _given(task: model.Task, scope: Scope) -> dict[str, Any]:
    if isinstance(task, model.DocumentTask):
        return {"path": document_path(task, scope), "params": params_of(task, scope)}
    if isinstance(task, model.CommandTask):
        return {"command": scope.value(task.command), "env": {str(k): scope.text(v) for k, v in task.env.items()}}
    if isinstance(task, model.WaitTask):
        return {"path": scope.text(task.path), "until": task.until, "timeout": scope.value(task.timeout)}
    assert isinstance(task, model.NotifyTask)
    recipients = [scope.text(each) for each in task.email.to] if task.email else []
    return {"message": scope.text(task.message), "subject": scope.value(task.subject), "to": recipients}


def _take(reply: Reply, task: model.Task, attempt: Attempt) -> None:
    usual = {"output": "", "exit_code": int(reply.outcome != "ok"), "file": "", "files": []}
    facts = {fact: usual.get(fact, 0) for fact in task.facts} | reply.facts
    attempt.variables |= {task.variable(fact): value for fact, value in facts.items()} | reply.variables
    for fact in model.DocumentTask.facts:
        setattr(attempt.result, fact, facts.get(fact, 0))
    if reply.outcome == "failed":
        raise LevadaError(f"{task.name} failed")
    attempt.result.status = "warning" if isinstance(task, model.NotifyTask) and task.warning else reply.outcome
