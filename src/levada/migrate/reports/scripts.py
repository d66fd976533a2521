"""The parts of `job.py` that are the converter's: its heading, and what stands in for a script."""

from __future__ import annotations

import textwrap

from levada import pycode
from levada.migrate.conversion import Converted
from levada.migrate.gaps import Gap
from levada.migrate.reports.checking import Document, required_params
from levada.migrate.translation.writing import notes_by_stage

_ON_AWS = """It needs only PySpark 3.3 or later{drivers}. Upload it to S3, and then:

AWS Glue 4.0 or later:
    aws glue create-job --name NAME --role ROLE --glue-version 5.0 \\
        --command Name=glueetl,ScriptLocation=s3://BUCKET/{path}
    aws glue start-job-run --job-name NAME{glue}

EMR Serverless:
    aws emr-serverless start-job-run --application-id ID --execution-role-arn ROLE --job-driver \\
        '{{"sparkSubmit": {{"entryPoint": "s3://BUCKET/{path}"{emr}}}}}'

Elsewhere:
    spark-submit {script}{plain}"""
_SETTING_VARIABLES = """On EMR Serverless, set each with --conf spark.emr-serverless.driverEnv.NAME=VALUE. On Glue, put
them in os.environ at the start of main(), for example from Secrets Manager."""
_OF_WORKFLOWS = """This job starts commands or other jobs, so it is a workflow and no Spark program.
The script runs pipeline.yaml, beside it, and needs Levada and the folders of the jobs that it calls:
    python job.py --param NAME=VALUE"""
_OF_FLOWS = "flow.py is the job's data flow alone, for Glue and EMR Serverless."
_RUN_WORKFLOW = """import sys
from pathlib import Path

from levada.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", str(Path(__file__).with_name("pipeline.yaml")), *sys.argv[1:]]))
"""


def _wrapped(text: str, indent: str = "", later: str = "") -> list[str]:
    lines = ("".join(each if each.isprintable() else " " for each in line) for line in text.splitlines())
    width = pycode.WIDTH - 4
    return [e for line in lines for e in textwrap.wrap(line, width, initial_indent=indent, subsequent_indent=later)]


def _docstring(converted: Converted, *paragraphs: str) -> str:
    job = converted.job
    told = [f"The DataStage job {job.name}, converted by Levada.", job.description, *notes_by_stage(job).get(None, ())]
    told.insert(1, "\n".join(map(str, converted.findings.filled.values())))
    text = "\n\n".join(filter(None, [*("\n".join(_wrapped(each)) for each in told), *paragraphs]))
    return '"""' + text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"') + '\n"""'


def _needs(converted: Converted, document: Document) -> list[str]:
    lines = []
    for name, param in document.get("params", {}).items():
        default = f"default {param['default']}" if param.get("default", "") != "" else "empty by default"
        facts = [default if "default" in param else "required", param.get("env") and f"or from ${param['env']}"]
        line = f"{name} ({', '.join(filter(None, facts))}) {param.get('description', '')}"
        lines += _wrapped(" ".join(line.splitlines()), " " * 4, " " * 8)
    secrets = "\n".join(f"    {each}" for each in converted.secrets)
    return [
        "Params:\n" + "\n".join(lines) if lines else "It has no params.",
        f"Environment variables, for its passwords:\n{secrets}" if secrets else "It needs no environment variables.",
    ]


def heading(converted: Converted, document: Document, path: str) -> str:
    shown = (required_params(document) or list(document.get("params", ())))[:1]
    how = _ON_AWS.format(
        path=path,
        script=path.rpartition("/")[2],
        drivers=", and its databases' JDBC drivers" * any(each.medium == "database" for each in converted.ends),
        glue="".join(f""" --arguments '{{"--{each}": "VALUE"}}'""" for each in shown),
        emr="".join(f', "entryPointArguments": ["--{each}", "VALUE"]' for each in shown),
        plain="".join(f" --{each} VALUE" for each in shown),
    )
    return _docstring(converted, how, *_needs(converted, document), _SETTING_VARIABLES * bool(converted.secrets))


def workflow_script(converted: Converted) -> str:
    flow, needs = (
        _OF_FLOWS * ("flow.yaml" in converted.documents),
        _needs(converted, converted.documents["pipeline.yaml"]),
    )
    return f"{_docstring(converted, _OF_WORKFLOWS, flow, *needs)}\n\n{_RUN_WORKFLOW}"


def stopping_script(converted: Converted, gaps: list[Gap]) -> str:
    why = "The conversion has gaps, so this script only names them. gaps.md says how to fill them."
    return (
        f"{_docstring(converted, why)}\n\nGAPS = {pycode.source(list(map(str, gaps)), 0, len('GAPS = '))}\n\n"
        'raise SystemExit("\\n".join(["[FAIL] nothing was run, since the conversion has gaps:", *GAPS]))\n'
    )
