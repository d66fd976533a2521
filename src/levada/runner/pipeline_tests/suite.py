"""Finds test files and runs their tests."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct

from levada.errors import LevadaError, Problem
from levada.runner.dispatch import is_workflow
from levada.runner.job import Request
from levada.runner.pipeline_tests.case import run_case
from levada.runner.pipeline_tests.model import Suite, load_suite

_TEST_ENDINGS = (".test.yaml", ".test.yml", ".test.json")
_PIPELINE_ENDINGS = (".yaml", ".yml", ".json", ".conf")
_NOT_SEARCHED = ("node_modules", "site-packages", "__pycache__")
Place = str | os.PathLike[str]


class CaseResult(Struct):
    file: str
    name: str
    success: bool
    problems: list[Problem]
    seconds: float = 0.0


class SuiteResult(Struct):
    success: bool
    tests: list[CaseResult]

    def summary(self) -> str:
        passed = sum(each.success for each in self.tests)
        return f"[{'OK' if self.success else 'FAIL'}] {passed} of {len(self.tests)} test(s) passed"

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self, enc_hook=str))


def run_tests(paths: Place | Sequence[Place] = ".", match: str | None = None, **settings: Any) -> SuiteResult:
    """Run the tests of these test files, pipelines or folders. Raises `LevadaError` if there are none.

    `settings` are `engine`, `spark`, `memory_limit` and `threads`.
    """
    places = [os.fspath(each) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files = dict.fromkeys(os.path.normpath(file) for each in places for file in _test_files(each))
    if not (results := [each for file in files for each in _run_file(file, match or "", settings)]):
        raise LevadaError(f'no test has "{match}" in its name')
    return SuiteResult(all(each.success for each in results), results)


def _test_files(place: str) -> list[str]:
    if not os.path.exists(place):
        raise LevadaError(f"there is no file or folder {place}")
    if place.endswith(_TEST_ENDINGS):
        return [place]
    stem = os.path.splitext(place)[0]
    found = [stem + each for each in _TEST_ENDINGS if os.path.isfile(place) and os.path.isfile(stem + each)]
    for parent, folders, names in os.walk(place):
        folders[:] = sorted(each for each in folders if not each.startswith(".") and each not in _NOT_SEARCHED)
        found += [os.path.join(parent, each) for each in sorted(names) if each.endswith(_TEST_ENDINGS)]
    if not found:
        raise LevadaError(
            f"there are no tests for {'this folder' if place == '.' else place}",
            hint="Those of orders.yaml go in orders.test.yaml.",
        )
    return found


def _pipeline_of(file: str, suite: Suite) -> str:
    stem = file.rpartition(".test.")[0]
    beside = next((stem + each for each in _PIPELINE_ENDINGS if os.path.isfile(stem + each)), None)
    if not (path := os.path.join(os.path.dirname(file), suite.pipeline) if suite.pipeline else beside):
        raise suite.refuse(f"there is no pipeline {stem}.yaml, .json or .conf", 'Name one under "pipeline".')
    if is_workflow(path):
        raise suite.refuse(f"{path} is a workflow, and tests are for its pipelines")
    return path


def _run_file(file: str, match: str, settings: dict[str, Any]) -> Iterator[CaseResult]:
    try:
        pipeline = _pipeline_of(file, suite := load_suite(file))
    except LevadaError as error:
        yield CaseResult(file, "(the file)", False, error.problems)
        return
    for case in suite.tests:
        if match.lower() in case.name.lower():
            started = time.perf_counter()
            params = msgspec.to_builtins({**suite.params, **case.params}, enc_hook=str, builtin_types=[Decimal])
            problems = run_case(case, suite.given_ | case.given_, Request(document=pipeline, params=params, **settings))
            yield CaseResult(file, str(case.name), not problems, problems, round(time.perf_counter() - started, 6))
