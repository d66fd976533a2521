"""Designs a sequence, converts it, and rehearses or runs it."""

from pathlib import Path

import yaml

from levada.migrate.conversion import convert_job
from levada.migrate.folders import folder_of
from levada.migrate.model import Job
from levada.migrate.readers import read_export, read_library
from levada.runner.job import Request
from levada.runner.workflows.rehearsal import Rehearsal, Reply
from tests.migrate.exports import Design, write

TRIGGERS = {"": 0, "otherwise": 1, "ok": 2, "failed": 3, "warning": 4}


class Sequence(Design):
    def __init__(self, options="", parameters=None, *beside, name="Seq"):
        super().__init__(name, "sequence", parameters, JobSeqCodeGenOpts=options)
        self.beside = beside

    def jobs(self, names, **settings):
        for name in names.split():
            self.stage(name, "CJobActivity", Jobname=f"Job{name}", **settings)
        return self

    def command(self, name, line):
        return self.stage(name, "CExecCommandActivity", Path=line)

    def call(self, name, routine, *arguments):
        values = {f"Arg{at}": each for at, each in enumerate(arguments, 1)}
        return self.stage(name, "CRoutineActivity", RoutineName=routine, ParameterValues=values)

    def loop(self, name, **settings):
        self.stage(name, "CStartLoopActivity", LoopType=int("DelimitedLoopValues" in settings), **settings)
        self.stage(f"{name}End", "CEndLoopActivity", StartActivityID=name)
        return self.link(f"{name}Back", f"{name}End", name, kind="loop")

    def on(self, source, trigger, target):
        kind = TRIGGERS.get(trigger, 7 if trigger[:1] in "=<>" else 6)
        return self.link(
            f"{source}_{target}", source, target, output={"ConditionType": kind, "TriggerExpression": trigger}
        )

    def chain(self, names):
        for source, target in zip(names.split(), names.split()[1:], strict=False):
            self.on(source, "", target)
        return self

    def converted(self):
        return converted(self, *self.beside)

    def gaps(self):
        return [str(each) for each in self.converted().findings.gaps]

    def rehearsed(self, replies=None, **params):
        return rehearsed(self.converted(), replies, **params)

    def saved(self):
        return saved(self.converted())


def converted(*blocks):
    path = str(write(Path("test.dsx"), *blocks))
    return convert_job(next(each for each in read_export(path) if isinstance(each, Job)), read_library([path]))


def saved(job):
    folder = Path("out", folder_of(job.job.name))
    folder.mkdir(parents=True, exist_ok=True)
    for name, document in job.documents.items():
        (folder / name).write_text(yaml.safe_dump(document, sort_keys=False))
    return folder / "pipeline.yaml"


def rehearsed(job, replies=None, **params):
    """The result, and what each task outside the workflow was given. A reply may be just an outcome."""
    assert not job.findings.gaps
    calls = {}

    def stand_in(call):
        calls[call.name] = call.given
        reply = (replies or {}).get(call.name, "ok")
        return Reply(reply) if isinstance(reply, str) else reply

    return Rehearsal(Request(document=job.documents["pipeline.yaml"], params=params)).run(stand_in), calls
