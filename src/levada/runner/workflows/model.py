"""The workflow document."""

from __future__ import annotations

import re
from typing import Annotated, Any, ClassVar, Literal

from msgspec import field

from levada.document.params import Param
from levada.errors import LevadaError
from levada.spec import Family, Path, Spec, Sql, Tagged, Text, place_of

TASKS = Family("task", "type", __name__, retired={"shell": 'Use "command", with a list of arguments.'})
Outcome = Literal["ok", "warning", "failed", "skipped", "always"]
MAX_PARALLEL = 64
_UNITS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds_in(text: str) -> float:
    if not (found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?)\s*(ms|[smhd]?)", text.strip())):
        raise LevadaError(f'"{text}" is not a length of time', place_of(text), "Examples: 30s, 5m, 2h.")
    return float(found[1]) * _UNITS[found[2]]


def _check_times(*texts: Text | None) -> None:
    for text in texts:
        if text is not None and not text.with_variables:
            seconds_in(text)


def _check_range(spec: Spec, key: str, low: int, high: int) -> None:
    if not low <= getattr(spec, key) <= high:
        raise spec.refuse(f'"{key}" is from {low} to {high:,}')


def _check_names(*names: Text) -> None:
    for name in names:
        if not name.isidentifier():
            raise LevadaError(f'"{name}" cannot name a variable', name.location, "Use letters, digits and _.")


class Task(Tagged, kw_only=True):
    family: ClassVar[Family] = TASKS
    aliases: ClassVar[dict[str, str]] = {"depends_on": "after"}
    facts: ClassVar[tuple[str, ...]] = ()
    """The endings of the variables that it sets, besides `status` and `error`."""

    name: Annotated[Text, "What other tasks call it."]
    after: Annotated[
        list[Text] | dict[Text, Outcome | list[Outcome]],
        "The tasks to wait for, which must end `ok` or `warning`; or a mapping of each to the outcomes wanted.",
    ] = []
    join: Annotated[Literal["all", "any"], "Whether all of `after` must hold, or the first that does is enough."] = (
        "all"
    )
    when: Annotated[Sql | None, "A condition on params and variables. Unless it is true, the task is skipped."] = None
    retries: Annotated[int, "How many more times to try after a failure."] = 0
    retry_delay: Annotated[Text, "The pause before another try."] = Text("0s")
    timeout: Annotated[Text | None, "How long each try may take, such as `30s`, `5m` or `2h`."] = None
    allow_failure: Annotated[bool, "Its failure makes the workflow end with a warning, not fail."] = False
    quiet: Annotated[bool, "Its warning or allowed failure does not make the workflow end with a warning."] = False
    checkpoint: Annotated[bool, "If false, `--resume` runs it again although it had finished."] = True

    def validate(self) -> None:
        if not re.fullmatch(r"[^\W\d][\w .-]*", self.name):
            raise LevadaError("a name starts with a letter and has letters, digits, spaces, _ . -", self.name.location)
        _check_range(self, "retries", 0, 1000)
        _check_times(self.retry_delay, self.timeout)
        if not all(self.awaited.values()):
            raise self.refuse("a list of outcomes is empty")

    @property
    def awaited(self) -> dict[Text, list[Outcome]]:
        if isinstance(self.after, list):
            return {name: ["ok", "warning"] for name in self.after}
        return {name: wanted if isinstance(wanted, list) else [wanted] for name, wanted in self.after.items()}

    def variable(self, fact: str) -> str:
        return re.sub(r"\W", "_", f"{self.name}_{fact}")

    def variables_set(self) -> set[str]:
        return {self.variable(each) for each in ("status", "error", *self.facts)}


class DocumentTask(Task, kw_only=True):
    facts: ClassVar[tuple[str, ...]] = ("rows_read", "rows_written")

    path: Annotated[Path, "The document, relative to this one."]
    params: Annotated[dict[Text, Any], "Its params. It receives no others."] = {}
    forward: Annotated[list[Text], "Params given to this workflow that it also receives. `*` matches any text."] = []


@TASKS.member("pipeline")
class PipelineTask(DocumentTask, kw_only=True):
    """Run a pipeline. It ends with a warning if a rule failed or warned without stopping it."""


@TASKS.member("workflow")
class WorkflowTask(DocumentTask, kw_only=True):
    """Run another workflow."""

    returns: Annotated[list[Text], "Variables of that workflow that become variables of this one."] = []

    def variables_set(self) -> set[str]:
        return super().variables_set() | set(self.returns)


@TASKS.member("run")
class RunTask(DocumentTask, kw_only=True):
    """Run a pipeline or a workflow, whichever the document is. It need not exist until the task's turn."""


@TASKS.member("pass")
class PassTask(Task, kw_only=True):
    """Do nothing. Other tasks can wait for its `after` and `when` to hold."""


@TASKS.member("command")
class CommandTask(Task, kw_only=True):
    """Run a program. No shell reads its arguments."""

    facts: ClassVar[tuple[str, ...]] = ("output", "exit_code")

    command: Annotated[list[Text], "The program, then one item per argument."]
    folder: Annotated[Path | None, "Its working folder. By default, the current one."] = None
    env: Annotated[dict[Text, Text], "Further environment variables."] = {}
    ok_codes: Annotated[list[int], "The exit codes that mean success."] = field(default_factory=lambda: [0])
    warning_codes: Annotated[list[int], "The exit codes that mean a warning."] = []

    def validate(self) -> None:
        super().validate()
        if not self.command or not self.command[0].strip():
            raise self.refuse("the command is empty")
        program = self.command[0]
        if len(self.command) == 1 and re.match(r"[^/]*\s", program):
            raise LevadaError("a command is a list, as in [echo, hello]; no shell splits it", program.location)
        if re.fullmatch(r"(.*/)?(ba|da|k|z|a|fi|t?c)?sh", program):
            flags = [at for at, each in enumerate(self.command[:-1]) if re.fullmatch(r"-[a-z]*c[a-z]*", each)]
            script = next((each for at in flags for each in self.command[at + 1 :] if not each.startswith("-")), None)
            if script and re.search(r"\$\{env:|(?<!\$)\{[^\W\d]\w*\}", script.template or ""):
                hint = """Pass it as an argument: [sh, -c, 'echo "$1"', sh, "{name}"], or under "env"."""
                raise LevadaError("a placeholder cannot be part of a shell script", script.location, hint)


@TASKS.member("wait_for_file")
class WaitTask(Task, kw_only=True):
    """Wait until a file appears or disappears. It fails at its `timeout`."""

    facts: ClassVar[tuple[str, ...]] = ("file", "files")

    path: Annotated[Path, "A file, folder or glob."]
    until: Annotated[Literal["present", "absent"], "What to wait for."] = "present"
    stable_for: Annotated[Text, "How long the files must have stayed unchanged."] = Text("0s")

    def validate(self) -> None:
        super().validate()
        _check_times(self.stable_for)


@TASKS.member("set")
class SetTask(Task, kw_only=True):
    """Set variables, which later tasks read as `{{name}}`."""

    values: Annotated[dict[Text, Any], "Values as they are written."] = {}
    expressions: Annotated[dict[Text, Sql], "Spark SQL expressions. Each sees the variables before it."] = {}

    def validate(self) -> None:
        super().validate()
        if not (self.values or self.expressions):
            raise self.refuse('a set task needs "values" or "expressions"')
        _check_names(*self.values, *self.expressions)

    def variables_set(self) -> set[str]:
        return super().variables_set() | {*self.values, *self.expressions}


class Email(Spec, kw_only=True):
    """A message through an SMTP server."""

    host: Annotated[Text, "The server."]
    from_: Annotated[Text, "The sender's address."]
    to: Annotated[list[Text], "The recipients."]
    port: Annotated[int | None, "By default 587, 465 or 25, following `security`."] = None
    security: Annotated[Literal["starttls", "tls", "none"], "How the connection is encrypted."] = "starttls"
    user: Annotated[Text | None, "The name to log in with."] = None
    password: Annotated[Text | None, "Write it as `${env:NAME}`."] = None
    attachments: Annotated[list[Text], "Files to attach."] = []

    def validate(self) -> None:
        if not (self.to and self.host.strip()):
            raise self.refuse("an email needs a host and a recipient")
        if self.port is not None:
            _check_range(self, "port", 1, 65535)


@TASKS.member("notify")
class NotifyTask(Task, kw_only=True):
    """Write a message to the log, and send it to a webhook or by email if one is named."""

    message: Annotated[Text, "The text."]
    subject: Annotated[Text | None, "By default, the workflow's name."] = None
    webhook: Annotated[Text | None, "An address that receives `text`, `subject` and `workflow` as JSON."] = None
    headers: Annotated[dict[Text, Text], "For the webhook."] = {}
    email: Annotated[Email | None, "The server and recipients."] = None
    warning: Annotated[bool, "The task ends with a warning."] = False


@TASKS.member("abort")
class AbortTask(Task, kw_only=True):
    """Stop every task of this workflow, and fail it."""

    message: Annotated[Text, "The reason."] = Text("aborted")
    stop_others: Annotated[bool, "If false, running tasks finish, and no further one starts."] = True
    run_on_error: Annotated[bool, "If false, the tasks of `on_error` do not run."] = True


class Range(Spec, kw_only=True):
    """Whole numbers or dates, both ends included."""

    from_: Annotated[Text, "The first."]
    to: Annotated[Text, "The last."]
    step: Annotated[Text, "The distance between two; for dates, in days."] = Text("1")


@TASKS.member("loop")
class LoopTask(Task, kw_only=True):
    """Run tasks once for each item. It stops at the first round that fails."""

    tasks: Annotated[list[Task], "The tasks of one round."]
    over: Annotated[list[Any] | Text | None, "A list, a variable that holds one, or text to split."] = None
    separator: Annotated[Text, "What splits a text into items. By default, a line break."] = Text("\n")
    range: Annotated[Range | None, "Numbers or dates, instead of `over`."] = None
    as_: Annotated[Text, "The variable that holds the item."] = Text("item")
    parallel: Annotated[int, "How many rounds run at once. Above 1, their variables stay inside them."] = 1
    until: Annotated[Sql | None, "A condition that ends the loop early. It is tested after each round."] = None

    def validate(self) -> None:
        super().validate()
        if (self.over is None) == (self.range is None):
            raise self.refuse('a loop has either "over" or "range"')
        if not self.separator:
            raise self.refuse("the separator is empty")
        _check_range(self, "parallel", 1, MAX_PARALLEL)
        _check_names(self.as_)
        if self.until is not None and self.parallel > 1:
            raise self.refuse('a loop with "until" runs one round at a time')

    def variables_set(self) -> set[str]:
        inner = [each.variables_set() for each in readable(self.tasks) if self.parallel == 1]
        return super().variables_set().union(*inner, [self.variable("completed")] if self.until else [])


class Workflow(Spec, kw_only=True):
    """Tasks and what each waits for. Those that wait for nothing start at once."""

    name: Annotated[Text, "A label for the result and the history."]
    tasks: Annotated[list[Task], "The tasks."]
    params: Annotated[dict[Text, Param], "Types and defaults for `{param}` placeholders."] = {}
    variables: Annotated[dict[Text, Any], "The first values of `{{variable}}` placeholders."] = {}
    on_error: Annotated[
        list[Task], "Tasks that run if the workflow fails, with `{{failed_task}}` and `{{error}}`."
    ] = []
    max_parallel: Annotated[int, "How many pipelines and commands run at once."] = 4
    in_process: Annotated[bool, "Run pipelines in this process, where they share views and one Spark session."] = False
    fail_fast: Annotated[bool, "After a failure, running tasks finish and no further one starts."] = False
    recover: Annotated[bool, "If `on_error` runs without a failure, the workflow ends with a warning."] = False
    checkpoints: Annotated[
        Literal["all", "successes", "none"],
        "What `--resume` keeps: every finished task, only outside work that succeeded, or nothing.",
    ] = "all"
    gaps: Annotated[list[Text], "What a conversion left out. While any is listed, the document is refused."] = []

    def validate(self) -> None:
        _check_range(self, "max_parallel", 1, MAX_PARALLEL)
        _check_names(*self.variables)


OutsideTask = DocumentTask | CommandTask | WaitTask | NotifyTask
"""The tasks whose work is outside the workflow."""


def readable(tasks: object) -> list[Task]:
    """Leaves out those whose mistakes were reported."""
    return [each for each in tasks if isinstance(each, Task)] if isinstance(tasks, list) else []
