"""Runs many cases on both engines and counts how they compare."""

import functools
import importlib.metadata
import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.fidelity import embedded
from tests.fidelity.compare import differences
from tests.spark_session import local_spark


@dataclass
class Outcome:
    agreeing: int = 0
    refused: list = field(default_factory=list)
    differing: list = field(default_factory=list)

    @property
    def counts(self):
        return f"{self.agreeing} agree, {len(self.refused)} refused, {len(self.differing)} differ"

    def __str__(self):
        return "\n".join([*self.refused, *self.differing, self.counts])


def survey(cases, ask_spark, names=True):
    outcome = Outcome()
    for case in cases:
        title = f"{case.text}  {[value for _, value in case.settings]}"
        try:
            ours = embedded.answer(case)
        except Exception as error:
            outcome.differing.append(f"{title}\n    crashes: {error!r}")
            continue
        if "refused" in ours:
            outcome.refused.append(f"{title}\n    refused: {ours['refused']}")
        elif found := differences(case, ours, ask_spark(case), names):
            outcome.differing.append(f"{title}\n    {found[0]}")
        else:
            outcome.agreeing += 1
    return outcome


@functools.cache
def _oracle():
    from tests.fidelity.oracle import Oracle

    return Oracle(local_spark())


def live_answer(case):
    return _oracle().answer(case)


@functools.cache
def _memory():
    path = Path(tempfile.gettempdir()) / f"levada-spark-{importlib.metadata.version('pyspark')}-answers.jsonl"
    return path, dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}


def remembered_answer(case, ask_spark=live_answer):
    """Spark's answer, kept in the temporary folder so that a second run starts no JVM."""
    path, known = _memory()
    if case.key not in known:
        known[case.key] = ask_spark(case)
        with path.open("a") as file:
            file.write(json.dumps([case.key, known[case.key]]) + "\n")
    return known[case.key]
