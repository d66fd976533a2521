"""Converts a job that a test designs, and runs it.

A stage of the type `Given` stands for a source of literal rows, and one of the type `Taken` for a target whose rows
come back. `Job` adds them for links that have only one end.
"""

import json
from pathlib import Path

from levada.migrate.conversion import convert_job
from levada.migrate.model import Job as Graph
from levada.migrate.readers import read_export, read_library
from levada.migrate.stages.base import NONE, keeps_sort, rule
from levada.migrate.translation.ends import End, source_end
from levada.migrate.translation.rows import declared_fields
from tests.migrate.exports import Design, write
from tests.pipelines import rows_in, unordered


@rule("Given", inputs=NONE)
def _given(stage, pipeline):
    link = stage.outputs[0]
    end = source_end(link, "generated")
    spec = {"format": "rows", "options": {"values": json.loads(stage.settings.get("values"))}}
    pipeline.send(link, pipeline.source(end, link, spec, declared_fields(link)))


@rule("Taken", outputs=NONE, order=keeps_sort)
def _taken(stage, pipeline):
    link = stage.inputs[0]
    end = End(role="target", stage=stage.name, link=link.name, medium="data set", location="", columns=link.columns)
    pipeline.target(end, pipeline.rows(link).in_order(), {"format": "parquet", "path": f"taken/{link.name}"})


class Job(Design):
    def __init__(self, name="Test", *arguments, **settings):
        super().__init__(name, *arguments, **settings)
        self.beside = []

    def given(self, link, target, columns, rows, **more):
        self.stage(f"{link}_given", "Given", values=json.dumps(rows, default=str))
        return self.link(link, f"{link}_given", target, columns, **more)

    def taken(self, link, source, columns, **more):
        return self.stage(f"{link}_taken", "Taken").link(link, source, f"{link}_taken", columns, **more)

    def converted(self):
        path = str(write(Path("test.dsx"), self, *self.beside))
        job = next(each for each in read_export(path) if isinstance(each, Graph) and each.kind != "container")
        return convert_job(job, read_library([path]))

    def gaps(self):
        return [str(each) for each in self.converted().findings.gaps]

    def assumptions(self):
        return {each.code for each in self.converted().findings.assumptions}

    def result(self, levada, **params):
        converted = self.converted()
        assert not converted.findings.gaps
        return levada.run(converted.documents["pipeline.yaml"], params=params)

    def run(self, levada, in_order=False, **params):
        """The rows of each `taken` link, by its name."""
        result = self.result(levada, **params)
        assert result.success, result.error
        return {each.name: (list if in_order else unordered)(rows_in(each)) for each in Path().glob("taken/[!.]*")}
