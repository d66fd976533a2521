"""Reads a workflow, and finds the mistakes in how its tasks refer to each other."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Iterator

from levada.document.load import Written, load_as, tree_of
from levada.document.params import Bindings
from levada.errors import LevadaError, Problem, located, suggestion
from levada.runner.workflows.model import LoopTask, SetTask, Task, Workflow, readable
from levada.spec import Spec, Sql, Text, options_of
from levada.sql.syntax.parse import parse_expression

MAX_TASKS = 2000
HANDLER_VARIABLES = ("failed_task", "error")
_VARIABLE = re.compile(r"\{\{([^\W\d]\w*)\}\}")


def load_workflow(written: Written, bindings: Bindings) -> tuple[Workflow, list[Problem]]:
    workflow, unread = load_as(Workflow, tree := tree_of(written), bindings)
    if sum(1 for _ in all_tasks(workflow)) > MAX_TASKS:
        raise LevadaError(f"a workflow may have {MAX_TASKS:,} tasks at most", tree.location, "Use a loop.")
    known = set(map(str, workflow.variables)) if isinstance(workflow.variables, dict) else set()
    at_the_end = known.union(HANDLER_VARIABLES, *(each.variables_set() for each in readable(workflow.tasks)))
    problems = [*unread, *_unset(workflow.variables, set())]
    for tasks, variables in ((workflow.tasks, known), (workflow.on_error, at_the_end)):
        problems += _group_problems(tasks, variables, is_whole=not unread)
    return workflow, problems


def all_tasks(part: Workflow | LoopTask) -> Iterator[Task]:
    for task in readable(part.tasks) + readable(getattr(part, "on_error", None)):
        yield task
        yield from all_tasks(task) if isinstance(task, LoopTask) else ()


def texts_in(value: object, skip: str = "") -> Iterator[Text]:
    if isinstance(value, Spec):
        value = [getattr(value, each.name) for each in options_of(type(value)) if each.name != skip]
    if isinstance(value, Text):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)


def variables_in(text: Text) -> list[str]:
    return _VARIABLE.findall(text.template or "")


def _group_problems(group: object, outer: set[str], is_whole: bool) -> Iterator[Problem]:
    """Unless `is_whole`, an unknown name may belong to a task that could not be read."""
    tasks: dict[str, Task] = {}
    prefixes: dict[str, Task] = {}
    for task in readable(group):
        if (first := prefixes.setdefault(task.variable(""), task)) is not task:
            yield Problem(f'there is already a task named "{first.name}"', task.name.location)
        tasks.setdefault(task.name, task)
    written = " ".join(getattr(each, "written", "") for each in group) if isinstance(group, list) else ""
    for task in tasks.values():
        for name in task.awaited:
            if name not in tasks and f"'name': {str(name)!r}" not in written:
                hint = suggestion(name, tasks, "Tasks here")
                yield Problem(f'there is no task "{name}" in this list', name.location, hint)
    graph = {name: [str(each) for each in task.awaited if each in tasks] for name, task in tasks.items()}
    try:
        order = list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1]
        yield Problem(f"these tasks wait for each other: {' -> '.join(cycle)}", tasks[cycle[0]].location)
        return
    if is_whole:
        yield from _variable_problems([tasks[each] for each in order], graph, outer)


def _variable_problems(ordered: list[Task], graph: dict[str, list[str]], outer: set[str]) -> Iterator[Problem]:
    # Sets of tasks are bits, which keeps a long chain cheap.
    reach: dict[str, int] = {}
    setters: dict[str, int] = {}
    for position, task in enumerate(ordered):
        before = 0
        for name in graph[task.name]:
            before |= reach[name]
        reach[task.name] = before | 1 << position
        used = {name for text in texts_in(task) for name in variables_in(text)}
        known = {name for name in used if name in outer or setters.get(name, 0) & before}
        yield from _task_problems(task, known, [*outer, *setters] if used - known else [])
        for name in task.variables_set():
            setters[name] = setters.get(name, 0) | 1 << position


def _task_problems(task: Task, known: set[str], others: list[str]) -> Iterator[Problem]:
    if isinstance(task, SetTask):
        yield from _unset(task.when, known, others)
        for name, value in [*task.values.items(), *task.expressions.items()]:
            yield from _unset(value, known, others)
            known = known | {name}
    else:
        until = task.until if isinstance(task, LoopTask) else None
        yield from _unset([each for each in texts_in(task, skip="tasks") if each is not until], known, others)
    if isinstance(task, LoopTask):
        yield from _unset(task.until, known | task.variables_set(), others)
        yield from _group_problems(task.tasks, known | {task.as_}, is_whole=True)
    for text in texts_in(task, skip="tasks"):
        if isinstance(text, Sql):
            try:
                with located(text.location):
                    parse_expression(_VARIABLE.sub("NULL", text))
            except LevadaError as error:
                yield from error.problems


def _unset(value: object, known: set[str], others: list[str] | None = None) -> Iterator[Problem]:
    for text in texts_in(value):
        for name in variables_in(text):
            if name not in known:
                is_elsewhere = name in (others or ())
                hint = 'Name the task that sets it under "after".' if is_elsewhere else suggestion(name, others or ())
                place = text.location and text.location.narrowed(name)
                yield Problem(f"no task that this one waits for sets {{{{{name}}}}}", place, hint)
