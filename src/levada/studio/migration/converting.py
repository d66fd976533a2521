"""Converts all of an estate's kept jobs: a large one in a process of its own, which can use every core."""

from __future__ import annotations

import subprocess
import sys

import msgspec
from msgspec import Struct

from levada.errors import LevadaError, Problem
from levada.migrate.workers import FEWEST_TO_SHARE
from levada.process import take_over, usual_workers
from levada.studio.migration.estates import Estate, writing
from levada.studio.project import Project


class Outcome(Struct):
    kept: list[str] = []
    warnings: list[str] = []
    problems: list[Problem] = []


def converted(project: Project, estate: Estate) -> Outcome:
    with writing:
        if len(estate.designs.folders()) < FEWEST_TO_SHARE:
            return _here(estate, workers=1)
        # -P keeps the project's own Python files from standing in for modules, in the workers too.
        ended = subprocess.run(
            [sys.executable, "-P", "-m", __name__, estate.name], cwd=project.root, stdout=subprocess.PIPE
        )
    if ended.returncode:
        raise LevadaError(f"the conversion's process ended early, with code {ended.returncode}")
    if (outcome := msgspec.json.decode(ended.stdout, type=Outcome)).problems:
        raise LevadaError.of(outcome.problems)
    return outcome


def _here(estate: Estate, workers: int) -> Outcome:
    result = estate.convert(workers)
    return Outcome(result.kept, result.warnings)


def main() -> None:
    take_over()
    try:
        outcome = _here(Estate(Project("."), sys.argv[1]), usual_workers())
    except LevadaError as error:
        outcome = Outcome(problems=error.problems)
    sys.stdout.buffer.write(msgspec.json.encode(outcome, enc_hook=str))


if __name__ == "__main__":
    main()
