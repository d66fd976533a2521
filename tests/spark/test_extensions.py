import subprocess
import sys
from typing import Annotated

import pytest

from levada import Levada
from levada.connectors.base import DESTINATIONS, SOURCES
from levada.extensions import BaseReader, BaseTransformation, BaseValidator, BaseWriter, PipelineStop, ValidationResult
from levada.plan import build
from levada.plan.lowering import Step
from levada.spec import Text
from levada.sql.registry import call
from tests.pipelines import OUT, document, error_of, rows_in, rows_of, saved, succeed, unordered
from tests.spark_session import local_spark


class Doubled(BaseTransformation):
    def apply(self, df):
        if self.config.params.get("stop"):
            raise PipelineStop("asked to")
        name = self.config.params["column"]
        return df.withColumn("twice", df[name] * 2 + len(self.runtime.get("seen", ())))


class Even(BaseValidator):
    def validate(self, df):
        odd = df.filter(self.violation(df)).count()
        return ValidationResult("even", not odd, f"{odd} odd", odd)

    def violation(self, df):
        from pyspark.sql import functions

        return functions.col(self.params["column"]) % 2 == 1


class Numbers(BaseReader):
    def read(self):
        return self.spark.range(int(self.config.options["upTo"])).toDF(self.config.path)


class Remembering(BaseWriter):
    sent = []

    def write(self, df):
        self.sent.append((self.config.path, self.config.mode, sorted(map(tuple, df.collect()))))


@pytest.fixture
def extended(monkeypatch):
    for family in (SOURCES, DESTINATIONS):
        monkeypatch.setattr(family, "_members", dict(family.members()))
    levada = Levada()
    levada.register_transformation("doubled", Doubled)
    levada.register_validator("even", Even)
    levada.register_reader("numbers", Numbers)
    levada.register_writer("memory", Remembering)
    return levada


@pytest.mark.spark
def test_sparquets_four_kinds_of_class(extended):
    local_spark()
    steps = (
        {"type": "collect", "column": "n", "as": "seen"},
        {"type": "doubled", "column": "n"},
        {"type": "filter", "condition": "twice > 3"},
    )
    block = {
        "on_failure": "warn",
        "rules": [{"type": "even", "column": "n"}],
        "outputs": {"invalid": OUT | {"path": "bad", "annotate": "why"}},
    }
    given = {"format": "numbers", "path": "n", "options": {"upTo": 3}, "ingestion_ts": False}
    result = succeed(
        extended, document(given, *steps, validations=block, outputs=[OUT, {"format": "memory", "path": "there"}])
    )
    assert (unordered(rows_in()), rows_in("bad"), result.rows_read) == ([(1, 5), (2, 7)], [(1, 5, ["even"])], 3)
    assert [(each.passed, each.failed_count, each.message) for each in result.validation_results] == [
        (False, 1, "1 odd")
    ]
    assert Remembering.sent == [("there", "overwrite", [(1, 5), (2, 7)])]


@pytest.mark.spark
def test_a_class_can_skip_the_run_or_fail_it(extended):
    local_spark()
    assert succeed(extended, document("n\n1\n", {"type": "doubled", "stop": True})).skipped
    assert "step 1 (doubled): Doubled raised KeyError" in error_of(extended, document("n\n1\n", {"type": "doubled"}))


def test_a_pyspark_class_needs_spark_and_belongs_to_its_instance(levada):
    levada.register_transformation("doubled", Doubled)
    written = document("n\n1\n", {"type": "doubled", "column": "n"})
    assert "Doubled is a PySpark class" in error_of(levada, written)
    assert 'no step type "doubled"' in error_of(Levada(engine="embedded"), written)


class Shout(Step, kw_only=True):
    """Add a column in capitals."""

    column: Annotated[Text, "The column to copy."]

    def lower(self, rows, context):
        return build.project(
            rows, [*rows.columns, build.named(call("upper", context.sql.column(self.column, rows)), "loud")]
        )


@pytest.mark.engines
def test_a_native_step_runs_on_both_engines(levada):
    levada.register_transformation("shout", Shout)
    assert rows_of(levada, "s\nhi\n", {"type": "shout", "column": "s"}) == [("hi", "HI")]


def test_a_native_step_can_be_published_as_an_entry_point(tmp_path):
    module = "from levada.plan.lowering import Step, step\n"
    module += "@step('as_is')\nclass AsIs(Step):\n    def lower(self, rows, context): return rows\n"
    (tmp_path / "my_steps.py").write_text(module)
    (tmp_path / "my_steps-1.dist-info").mkdir()
    (tmp_path / "my_steps-1.dist-info/METADATA").write_text("Name: my-steps\nVersion: 1\n")
    (tmp_path / "my_steps-1.dist-info/entry_points.txt").write_text("[levada.plugins]\nmine = my_steps\n")
    done = subprocess.run(
        [sys.executable, "-m", "levada", saved(document("n\n1\n", {"type": "as_is"}))], capture_output=True, check=False
    )
    assert (done.returncode, rows_in()) == (0, [(1,)])
