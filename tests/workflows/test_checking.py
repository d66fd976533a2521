import jsonschema
import pytest

from levada.document.schema import json_schema
from levada.runner.dispatch import check_document
from levada.runner.job import Request
from levada.runner.workflows.model import Workflow
from tests.pipelines import document, saved
from tests.workflows.builders import flow, mark, marks, run


def loop(**fields):
    return {"name": "each", "type": "loop", "tasks": [mark("m")], **fields}


def pipeline(path="pipeline.json", **fields):
    return {"name": "p", "type": "pipeline", "path": path, **fields}


MISTAKES = {
    "wait for each other: a -> b -> a": [mark("a", after="b"), mark("b", after="a")],
    'there is no task "frist"': [mark("a", after="frist")],
    "already a task named": [mark("a b"), mark("a_b")],
    'unknown key "retrys"': [mark("a", retrys=1)],
    'there is no task type "shell"': [{"name": "a", "type": "shell"}],
    "waits for sets {{first_output}}": [mark("a", "{{first_output}}")],
    "not a length of time": [mark("a", timeout="soon")],
    '"done" is not allowed': [mark("a", after={"first": "done"})],
    "no shell splits it": [{"name": "a", "type": "command", "command": "echo hi"}],
    "part of a shell script": [{"name": "a", "type": "command", "command": ["bash", "-ec", "echo {{x}}"]}],
    "rounds at most": [loop(range={"from": 1, "to": 10**30})],
    "there is no range": [loop(range={"from": 1, "to": 2, "step": 0})],
    'either "over" or "range"': [loop()],
    "there is no file absent.json": [pipeline("absent.json")],
    "run each other": [pipeline("flow.json", type="workflow")],
    "is not a pipeline": [pipeline("flow.json")],
    'the param "low" has no value': [pipeline()],
    "SQL": [mark("a", when="1 = = 2")],
    "tasks at most": [{"name": f"t{n}", "type": "abort"} for n in range(2001)],
}


@pytest.mark.parametrize(("message", "tasks"), MISTAKES.items(), ids=MISTAKES)
def test_a_mistake_is_located_and_nothing_runs(message, tasks):
    saved(document("n\n1\n", {"type": "filter", "condition": "n > {low}"}))
    result = run(flow(mark("first"), *tasks))
    assert message in result.error
    assert (result.problems[0].location.line > 0, marks()) == (True, [])


def test_mistakes_come_together_with_those_of_the_pipelines():
    saved(document("n\n1\n", {"type": "filter", "condition": "m > 0"}))
    result = check_document(Request(document=flow(mark("a", retrys=1), mark("b", after=["a", "c"]), pipeline())))
    assert [each.message for each in result.problems] == [
        'unknown key "retrys"',
        'there is no task "c" in this list',
        'there is no column "m"',
    ]


@pytest.mark.parametrize(("fields", "success"), [({"after": "first"}, True), ({}, False)])
def test_a_missing_input_may_come_from_an_earlier_task(fields, success):
    saved(document({"format": "csv", "path": "later.csv"}))
    result = check_document(Request(document=flow(mark("first"), pipeline(**fields))))
    assert (result.success, len(result.warnings)) == (success, int(success))


def test_params_that_are_known_only_at_run_time():
    output = {"format": "csv", "path": "out/{day}", "mode": "{mode}"}
    saved(document("n\n1\n", output=output, params={"day": {"type": "date"}}))
    task = pipeline(after="first", params={"day": "{day}", "mode": "{{first_output}}"})
    assert check_document(Request(document=flow(mark("first"), task, params={"day": None}))).error is None


def test_the_schema_knows_the_tasks():
    validator = jsonschema.Draft202012Validator(json_schema(Workflow))
    good = [pipeline(after={"each": ["ok", "failed"]}), loop(range={"from": 1, "to": 3}, **{"as": "n"})]
    assert [validator.is_valid({"name": "w", "tasks": each}) for each in (good, [mark("a", retrys=1)])] == [True, False]
