"""The activities and triggers of a classic sequence."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from levada.migrate.assumptions import sequences as assumed
from levada.migrate.expressions import Node, Value, condition, text_literal, translate
from levada.migrate.expressions.operators import compared
from levada.migrate.expressions.values import INT, TEXT, literal
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage
from levada.migrate.sequences import actions, facts
from levada.migrate.sequences.calls import Call
from levada.migrate.sequences.draft import Draft, Keys
from levada.migrate.sequences.graph import END_LOOP, START_LOOP, Trigger, Vocabulary
from levada.migrate.sequences.loops import counter_of, loop_task
from levada.migrate.sequences.pieces import Pieces, as_value
from levada.migrate.sequences.routines import action_of, routine_name, run_job, runs_a_shell
from levada.migrate.sequences.settings import like
from levada.migrate.sequences.shell import shell_command
from levada.migrate.sequences.user_variables import UserVariables
from levada.migrate.settings import SECRET
from levada.migrate.translation.parameters import FROM_PROJECT

HANDLER = "CExceptionHandler"
_JOB, _COMMAND, _ROUTINE = "CJobActivity", "CExecCommandActivity", "CRoutineActivity"
_CAN_FAIL = (_JOB, _COMMAND, _ROUTINE, "CWaitForFileActivity", "CNotificationActivity")
_UNCONDITIONAL, _OTHERWISE, _OK, _FAILED, _WARNING, _USER_STATUS, _CUSTOM, _RETURN_VALUE = "01234567"
_OUTCOMES = {_OK: "ok", _FAILED: "failed", _WARNING: "warning"}
_IDLE_MODES = {"2": 11, "3": 21}
"""Validate only and reset only, with the status that each leaves."""
_TIMED_OUT = -14


def _kind(link: Link) -> str:
    return link.output_pin.get("conditiontype", default=_UNCONDITIONAL).strip()


def _arguments(stage: Stage) -> list[tuple[str, str]]:
    given = [*stage.settings.all("parametervalues"), *stage.settings.all("arguments")]
    return [(each.value, each.children.get("expression")) for each in given]


class Classic(Vocabulary):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.options = set(re.findall(r"\w+", draft.job.settings.get("jobseqcodegenopts").lower()))
        self._variables: dict[Stage, UserVariables] = {}
        self._results: dict[Stage, str] = {}
        self._rules: dict[str, Callable[[Stage], Keys]] = {
            _JOB: self._job,
            _COMMAND: lambda stage: shell_command(self._command_line(stage), draft),
            _ROUTINE: self._routine,
            "CUserVarsActivity": lambda stage: self._variables[stage].task(),
            "CWaitForFileActivity": self._wait,
            "CNotificationActivity": self._notification,
            "CTerminatorActivity": self._terminator,
            START_LOOP: partial(loop_task, draft=draft),
        }
        self._rules |= dict.fromkeys(["CCondition", "CSequencer", END_LOOP, HANDLER], lambda stage: {"type": "pass"})
        for stage in draft.job.stages:
            draft.task(stage)
        for stage in draft.job.stages:
            draft.names |= {f"{stage.name}.${name}".lower(): each for name, each in self._facts(stage).items()}
            if stage.type == "CUserVarsActivity":
                self._variables[stage] = UserVariables(stage, draft)

    def _facts(self, stage: Stage) -> dict[str, Callable[[], Value]]:
        draft = self.draft
        if stage.type == _JOB:
            idle = _IDLE_MODES.get(stage.settings.get("executiontype"))
            return {
                "JobStatus": partial(literal, idle) if idle else partial(facts.job_status, stage, draft),
                "JobName": partial(literal, stage.settings.get("jobname")),
                "UserStatus": self._user_status,
            }
        if stage.type == _COMMAND:
            return {
                "ReturnValue": partial(facts.exit_code, stage, draft),
                "CommandOutput": partial(facts.marked_output, stage, draft),
                "CommandName": lambda: as_value(draft.of_setting(stage.settings.get("path")), draft),
            }
        if stage.type == HANDLER:
            return {
                "ErrSource": lambda: Value(f"regexp_replace({draft.read('failed_task')}, '.*/', '')", TEXT, False),
                "ErrNumber": partial(literal, 1),
                "ErrMessage": partial(draft.read, "error"),
            }
        if stage.type == START_LOOP:
            return {"Counter": counter_of(stage, draft)}
        if stage.type == _ROUTINE:
            self._results[stage] = draft.new_name(f"{draft.task(stage)}_ReturnValue")
            name = routine_name(like(stage.settings, r"routine(name)?"))
            return {"ReturnValue": partial(self._returned, stage, name), "RoutineName": partial(literal, name)}
        failure = _TIMED_OUT if stage.type == "CWaitForFileActivity" else -1
        returned = partial(facts.by_outcome, stage, draft, failed=failure, other=0)
        return {"ReturnValue": lambda: Value(returned(), INT, False)} if stage.type in _CAN_FAIL else {}

    def _user_status(self) -> Value:
        self.draft.assume(assumed.USER_STATUS)
        return literal("")

    def _returned(self, stage: Stage, name: str) -> Value:
        if name.lower().startswith("utility") and (action_of(name, self.draft) or name.lower() == "utilityrunjob"):
            raise GapError("routine", name, f"it depends on what {name} returns, which is not translated")
        if runs_a_shell(name):
            return facts.exit_code(stage, self.draft)
        if action_of(name, self.draft):
            return Value(facts.by_outcome(stage, self.draft, failed=-1, other=0), INT, False)
        return self.draft.read(self._results[stage])

    def takes_any(self, stage: Stage) -> bool:
        return stage.type != "CSequencer" or stage.settings.flag("sequencertype")

    def activity(self, stage: Stage) -> Keys:
        if stage.type not in self._rules:
            raise GapError("stage", stage.type, f"there is no rule for activities of the type {stage.type}")
        stage.settings.ignore("conditiontype", "loggingtext", "logtext", "cmdtype", "checkpoint")
        keys = self._rules[stage.type](stage)
        if stage.settings.flag("checkpoint") and keys["type"] not in ("set", "pass"):
            # The box is labelled "Do not checkpoint run".
            keys["checkpoint"] = False
        if stage.type not in _CAN_FAIL or keys["type"] in ("abort", "pass"):
            return keys
        if keys["type"] == "set" and len(keys["expressions"]) == 1:
            return keys
        if "handleaborts" not in self.options:
            self.draft.assume(assumed.CARRIES_ON)
        elif any(_kind(each) in (_CUSTOM, _RETURN_VALUE) for each in stage.outputs):
            self.draft.assume(assumed.HANDLED)
        if "handleaborts" not in self.options or any(_kind(each) in (_FAILED, _OTHERWISE) for each in stage.outputs):
            keys["allow_failure"] = True
        is_logged = "logjoberrors" in self.options or keys.get("warning")
        return keys | ({"quiet": True} if not is_logged and (keys["type"] == "run" or "allow_failure" in keys) else {})

    def trigger(self, link: Link) -> Trigger:
        kind, text, source = _kind(link), link.output_pin.get("triggerexpression").strip(), link.source
        if kind in (_UNCONDITIONAL, _OTHERWISE):
            return Trigger(is_otherwise=kind == _OTHERWISE)
        if kind in _OUTCOMES:
            if source.type == _JOB and kind != _FAILED:
                self.draft.assume(assumed.JOB_WARNINGS)
            elif source.type == _ROUTINE and kind == _FAILED:
                self._returned(source, routine_name(like(source.settings, r"routine(name)?")))
            is_lenient = kind == _OK and source.type != _JOB
            return Trigger(("ok", "warning") if is_lenient else (_OUTCOMES[kind],), is_conditional=True)
        if kind not in (_CUSTOM, _USER_STATUS, _RETURN_VALUE):
            raise GapError("setting", "trigger type", f"the trigger type {kind} is not known")
        if kind != _CUSTOM:
            sign = "" if re.match(r"(?i)[=<>#]|(eq|ne|lt|gt|le|ge|matches)\b", text) else "="
            text = f"{source.name}.${'UserStatus' if kind == _USER_STATUS else 'ReturnValue'} {sign} {text}"
        return Trigger(when=condition(self.draft.tree(text), self.draft), is_conditional=True)

    def _job(self, stage: Stage) -> Keys:
        settings, draft = stage.settings, self.draft
        invocation, arguments = settings.get("jobinvocationid", "invocationid"), _arguments(stage)
        if settings.get("executiontype") in _IDLE_MODES:
            draft.assume(assumed.NO_RESET)
            return {"type": "pass"}
        call = Call(settings.get("jobname"), draft, [name for name, _ in arguments])
        # A member's own value wins over that of its set.
        for name, text in sorted(arguments, key=lambda each: "." not in each[0]):
            try:
                self._pass(call, name, text.strip())
            except GapError as error:
                draft.findings.gap(error, name, original=text)
        call.give_invocation(draft.of_setting(invocation))
        return call.keys()

    def _pass(self, call: Call, name: str, text: str) -> None:
        if not text or call.is_for_the_engine(name) or text.strip('"') == "(As pre-defined)":
            return
        if text.strip("\"'") == SECRET:
            call.give_secret()
        elif (own := call.own_set(name)) and text.strip("#").lower() == name.lower():
            call.hand_on(own)
        elif text not in FROM_PROJECT:
            (call.give_set if own else call.give)(name, self.draft.of_expression(text, name))

    def _command_line(self, stage: Stage) -> Pieces:
        return self.draft.of_setting(f"{stage.settings.get('path')} {stage.settings.get('parameters')}", expands=True)

    def _routine(self, stage: Stage) -> Keys:
        draft, name = self.draft, routine_name(like(stage.settings, r"routine(name)?"))
        texts = [text.strip() or '""' for _, text in _arguments(stage)]
        if name.lower() == "utilityrunjob" and texts[1:]:
            return run_job(
                draft.of_expression(texts[0], expands=True), draft.of_expression(texts[1], expands=True), draft
            )
        if (action := action_of(name, draft)) and texts:
            if name.lower().startswith("utility"):
                draft.assume(assumed.LOGGING_SUCCEEDS)
            return action(draft.of_expression(texts[0], "argument", expands=True), draft)
        if not draft.routine(name):
            raise GapError("routine", name, f"the routine {name} is not built in, and not in the exports")
        result = self._results[stage]
        expressions = {result: draft.text_sql(translate(Node("call", name, tuple(map(draft.tree, texts))), draft))}
        if self.options & {"handleaborts", "logjoberrors"} or any(_kind(each) in _OUTCOMES for each in stage.outputs):
            value = draft.read(result)
            failure = f"raise_error(concat({text_literal(f'{name} returned ')}, {value}))"
            expressions[draft.new_name(f"{result}_is_0")] = (
                f"IF({compared('=', value, literal(0), draft)}, true, {failure})"
            )
        return {"type": "set", "expressions": expressions}

    def _wait(self, stage: Stage) -> Keys:
        settings = stage.settings
        period = self.draft.of_setting(settings.get("waitperiod", default="0"))
        path = self.draft.of_setting(settings.get("path"))
        return actions.wait(
            path, settings.flag("waittoappear"), None if settings.flag("donttimeout") else period, self.draft
        )

    def _notification(self, stage: Stage) -> Keys:
        like(stage.settings, r".*(status|report).*")
        patterns = {
            "server": r".*(server|host)(name|address)?|smtp",
            "from": r".*(sender|from).*",
            "to": r".*(recipient|receiver).*|(e?mail)?to(address)?",
            "subject": r".*subject.*",
            "attach": r".*attach.*",
            "body": r".*(body|message).*",
        }
        fields = {name: self.draft.of_setting(like(stage.settings, each)) for name, each in patterns.items()}
        return actions.mail(fields, self.draft)

    def _terminator(self, stage: Stage) -> Keys:
        self.draft.assume(assumed.TERMINATOR)
        message = self.draft.of_setting(stage.settings.get("finalmessage", default="Sequence abort requested"))
        stops = stage.settings.get("terminationtype", default="0") in ("0", "1")
        keys = {"type": "abort", "message": self.draft.template(message, "message"), "run_on_error": False}
        return keys | ({} if stops else {"stop_others": False})
