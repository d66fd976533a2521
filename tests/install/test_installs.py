"""Levada, installed outside the checkout: from a wheel on the oldest Python, and from a git URL on the newest."""

import json
import re
import shlex
import shutil
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import duckdb
import pytest

from tests.install.environments import ROOT, Environment, newest_python, oldest_python, succeed

pytestmark = pytest.mark.install
ADVICE = re.compile(r"Install it with: (.+)")


@pytest.fixture(scope="module")
def base(uv, wheel, tmp_path_factory):
    return Environment(uv, oldest_python(), tmp_path_factory.mktemp("base"), wheel)


@pytest.fixture(scope="module")
def from_wheel(uv, wheel, tmp_path_factory):
    """The Studio is added by the command that Levada itself advises."""
    environment = Environment(uv, oldest_python(), tmp_path_factory.mktemp("wheel"), f"{wheel}[arrow]")
    refused = subprocess.run([environment.script, "studio"], capture_output=True, text=True, env=environment.variables)
    program, *arguments = shlex.split(ADVICE.search(refused.stderr)[1])
    assert (program, str(environment.python) in arguments) == ("uv", True), "this environment has no pip"
    succeed(uv, *arguments)
    return environment


@pytest.fixture(scope="module")
def from_git(uv, tmp_path_factory):
    requirement = f"levada[arrow,studio] @ git+{ROOT.as_uri()}"
    return Environment(uv, newest_python(), tmp_path_factory.mktemp("git"), requirement)


@pytest.fixture(params=["from_wheel", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)


def copy_example(name):
    shutil.copytree(ROOT / "examples" / name, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".levada"))


def test_the_base_install_has_no_jvm_data_frames_or_web_framework(base):
    listing = "import importlib.metadata as m; print(*(each.name.lower() for each in m.distributions()))"
    names = set(base.run_python("-c", listing).split())
    heavy = {"pyspark", "py4j", "pandas", "polars", "numpy", "pyarrow", "starlette", "uvicorn", "fastapi", "flask"}
    assert {"levada", "duckdb"} <= names and not names & heavy


@pytest.mark.parametrize("environment", ["base", "from_git"])
def test_the_sample_project_runs(environment, request):
    environment = request.getfixturevalue(environment)
    environment.levada("init")
    environment.levada("run", "pipeline.yaml")
    written = duckdb.sql("SELECT id, postcode, country, revenue::text FROM 'out/orders/*/*.parquet' ORDER BY id")
    assert written.fetchall() == [
        (1, "01310", "BR", "76.50"),
        (3, "20040", "BR", "30.00"),
        (4, "08001", "ES", "69.30"),
        (5, "1100", "PT", "39.00"),
    ]


def test_a_datastage_job_converts_and_gives_its_recorded_output(installed):
    copy_example("datastage")
    installed.levada("convert", "exports", "--job", "LoadOrders", "--out", "converted")
    printed = installed.levada("verify", "converted/LoadOrders", "--data", "legacy_run")
    assert "2 of 2 agree with the recorded output" in printed


def test_a_quality_plan_runs_its_script_rule(installed):
    copy_example("quality")
    Path("large.py").write_text("def check_batch(batch):\n    return batch['amount'].to_numpy() < 100\n")
    model = {
        "name": "finance",
        "tables": {"orders": {"format": "csv", "path": "data/orders.csv", "period": "month", "keys": ["id"]}},
        "rules": [
            {"code": "R1", "type": "not_null", "columns": ["customer"]},
            {"code": "R2", "type": "python", "source": "large.py"},
        ],
        "plans": {"monthly": {"rules": ["R1", "R2"]}},
    }
    Path("model.json").write_text(json.dumps(model))
    result = json.loads(installed.levada("quality", "run", "model.json", "--period", "2026-01", "--json"))
    assert [(each["code"], each["checked"], each["errors"]) for each in result["rules"]] == [("R1", 8, 1), ("R2", 8, 2)]


def test_the_studio_serves_its_page_and_bundle(installed):
    command = [installed.script, "studio", "--no-browser"]
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=installed.variables) as studio:
        try:
            address = studio.stdout.readline().strip()
            page = browser.open(address, timeout=60).read().decode()
            served = {
                path: browser.open(urllib.parse.urljoin(address, path), timeout=60).headers.get_content_type()
                for path in re.findall(r'"(/assets/[^"]+)"', page)
            }
        finally:
            studio.terminate()
    assert "<title>Levada Studio</title>" in page
    assert (served["/assets/index.js"], served["/assets/index.css"]) == ("text/javascript", "text/css")


ROWS = {"format": "csv", "path": "a.csv"}
SERVER = {"host": "127.0.0.1", "database": "shop", "user": "etl"}


def pipeline(**keys):
    return json.dumps({"name": "orders", "input": ROWS, "output": {"format": "json", "path": "out"}, **keys})


def reading_and_writing(format, path, **options):
    end = {"format": format, "path": path, "options": options}
    return [("run a.json", pipeline(input=end)), ("run a.json", pipeline(output=end))]


def with_step(expression):
    return "run a.json", pipeline(transformations=[{"type": "with_column", "column": "x", "expression": expression}])


def with_rule(**rule):
    return "quality run a.json", json.dumps({"name": "m", "tables": {"a": ROWS}, "rules": [{"code": "R", **rule}]})


NEEDS = {
    "arrow": [with_step("hash(value)"), with_rule(type="python", source="batch.py")],
    "avro": reading_and_writing("avro", "a.csv"),
    "aws": [
        ("package --out build", ""),
        ("convert a.dsx --out c --remote http://127.0.0.1 --aws-region eu-west-1", ""),
    ],
    "bedrock": [("convert a.dsx --out c --model bedrock:id", "")],
    "database": reading_and_writing("oracle", "orders", **SERVER),
    "delta": reading_and_writing("delta", "lake/orders"),
    "excel": reading_and_writing("excel", "a.csv"),
    "hocon": [("run a.conf", "")],
    "iceberg": reading_and_writing("iceberg", "lake/orders"),
    "kafka": reading_and_writing("kafka", "orders", bootstrap_servers="127.0.0.1"),
    "mysql": reading_and_writing("mariadb", "orders", **SERVER),
    "openai": [("convert a.dsx --out c --model openai:id --model-url http://127.0.0.1", "")],
    "orc": reading_and_writing("orc", "a.csv"),
    "postgresql": reading_and_writing("postgresql", "orders", **SERVER),
    "service": [("serve", "")],
    "spark": [
        ("run a.json --engine spark", pipeline()),
        with_step("percentile_approx(id, 0.5) OVER ()"),
        with_rule(type="java", source="Rule.java"),
        *reading_and_writing("mongodb", "orders"),
    ],
    "sqlite": reading_and_writing("sqlite", "orders", database="a.db"),
    "storage": reading_and_writing("csv", "s3://bucket/orders"),
    "studio": [("studio --no-browser", "")],
}
EACH_COMMAND = """
import contextlib, io, json, pathlib, sys
from levada.cli import main

for words, document in json.loads(sys.argv[1]):
    pathlib.Path("a.json").write_text(document)
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.redirect_stderr(printed):
        code = main(words.split())
    print(json.dumps([code, printed.getvalue()]))
"""


def test_whatever_needs_an_extra_says_how_to_install_it(base):
    Path("a.csv").write_text("id,value\n1,a\n")
    Path("batch.py").write_text("def check_batch(batch):\n    return [True]\n")
    for name in ("a.conf", "a.db", "a.dsx", "Rule.java"):
        Path(name).write_text("name = a" if name != "a.db" else "")
    cases = [(extra, case) for extra, listed in NEEDS.items() for case in listed]
    outcomes = base.run_python("-c", EACH_COMMAND, json.dumps([case for _, case in cases])).splitlines()
    for (extra, case), (code, printed) in zip(cases, map(json.loads, outcomes), strict=True):
        advised = [shlex.split(each) for each in ADVICE.findall(printed)]
        expected = ["uv", "pip", "install", "--python", str(base.python), f"levada[{extra}]"]
        assert (code, advised) == (1, [expected]), (case, printed)


EACH_FRAME = """
import levada

document = {"name": "a", "input": {"format": "range", "options": {"count": 1}}, "outputs": []}
rows = levada.Levada().run(document).output_df
for convert in (rows.to_arrow, rows.to_pandas, rows.to_polars):
    try:
        convert()
    except levada.LevadaError as error:
        print(error)
"""


def test_each_kind_of_data_frame_names_its_extra(base):
    advised = [shlex.split(each)[-1] for each in ADVICE.findall(base.run_python("-c", EACH_FRAME))]
    assert advised == ["levada[arrow]", "levada[pandas]", "levada[polars]"]
