import json
import shutil
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from levada.runner.dispatch import run_document
from levada.runner.history import Recording, find_run, list_runs, register_sink, store, unregister_sink
from levada.runner.job import Request
from tests.pipelines import document, files_under, saved, source, write
from tests.servers import web_server

FIXTURES = Path(__file__).parent / "fixtures"
RULES = {"on_failure": "warn", "rules": [{"type": "range", "column": "n", "max": 1, "code": "LOW"}]}


def run(written):
    return run_document(Request(document=written, engine="embedded"))


def test_a_run_is_recorded_beside_its_document():
    path = saved(document("n\n1\n2\n3\n", {"type": "filter", "condition": "n < 3"}, validations=RULES), "jobs/a.json")
    run(path), run(saved(document("n\n1\n"), "jobs/b.json"))
    (record,) = list_runs(path)
    assert [record[each] for each in ("name", "status", "rows_read", "rows_written")] == ["test", "warning", 3, 2]
    assert [(each["code"], each["severity"], each["failed_count"]) for each in record["rules"]] == [("LOW", "fail", 1)]
    assert "step 1 (filter)" in [each["step"] for each in record["steps"]]
    assert (find_run(record["id"][:8], "jobs"), len(list_runs("jobs")), list_runs()) == (record, 2, [])
    assert [each["status"] for each in list_runs("jobs", status="ok")] == ["ok"]


def test_a_workflow_is_the_parent_of_its_pipelines():
    task = {"name": "load", "type": "pipeline", "path": saved(document("n\n1\n"), "sub/p.json")}
    run(saved({"name": "flow", "tasks": [task], "in_process": True}))
    pipeline, workflow = list_runs()
    assert (pipeline["parent"], [each["name"] for each in workflow["tasks"]]) == (workflow["id"], ["load"])


@pytest.mark.parametrize(
    ("setting", "is_file", "folders"),
    [("", False, []), ("off", True, []), ("elsewhere", True, ["elsewhere"]), ("elsewhere", False, ["elsewhere"])],
)
def test_where_it_is_kept(monkeypatch, setting, is_file, folders):
    monkeypatch.setenv("LEVADA_HISTORY", setting)
    written = document("n\n1\n")
    assert run(saved(written) if is_file else written).success
    assert [str(each.parent) for each in Path().rglob("history.db")] == folders


@pytest.mark.parametrize(
    ("content", "steps", "fields"),
    [
        ("n\nprivate\n", [{"type": "with_column", "column": "m", "expression": "cast(n AS int)"}], {}),
        ("n\nprivate\n", [{"type": "with_column", "column": "m", "expression": "to_date(n, 'yyyy')"}], {}),
        ("n\nprivate\n", [{"type": "with_column", "column": "m", "expression": "raise_error(n)"}], {}),
        ("n,m\n1,2\nprivate,1,2\n", [], {}),
        ("n,m\nprivate,\n", [], {"validations": {"rules": [{"type": "not_null", "columns": ["m"]}]}}),
        ("n\n1\n", [{"type": "filter", "condition": "${env:SECRET} > 0"}], {}),
    ],
)
def test_neither_data_nor_secrets_are_stored(monkeypatch, content, steps, fields):
    monkeypatch.setenv("SECRET", "private")
    assert not run(saved(document(content, *steps, **fields))).success
    assert (bool(find_run("last")["error"]), "private" in str(files_under(".levada"))) == (True, False)


@pytest.mark.parametrize("obstacle", [".levada", ".levada/history.db"])
def test_an_unusable_history_only_warns(obstacle):
    write(obstacle, "not a database" * 100)
    result = run(saved(document("n\n1\n")))
    assert (result.success, ["cannot use the history" in each for each in result.warnings]) == (True, [True])


def test_concurrent_runs_are_all_recorded():
    request = Request(document=write("p.json", ""))
    with ThreadPoolExecutor(8) as pool:
        warnings = list(pool.map(lambda _: Recording(request, "pipeline").finish({"status": "ok"}), range(40)))
    assert (warnings, len(list_runs(limit=99))) == ([[]] * 40, 40)


@pytest.mark.parametrize("later", [[], ["CREATE TABLE more (x); CREATE INDEX by_name ON runs (name)"]])
def test_a_version_1_database_opens_whole(monkeypatch, later):
    monkeypatch.setattr(store, "MIGRATIONS", [*store.MIGRATIONS, *later])
    shutil.copy(FIXTURES / "version_1.db", "history.db")
    expected = json.loads((FIXTURES / "version_1.json").read_text())
    assert [{key: each[key] for key in expected[0]} for each in list_runs()] == expected
    with closing(sqlite3.connect("history.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (len(store.MIGRATIONS),)


def test_a_newer_database_is_left_alone():
    Path(".levada").mkdir()
    with closing(sqlite3.connect(".levada/history.db")) as database:
        database.execute("PRAGMA user_version = 99")
    before = files_under(".levada")
    assert "newer Levada" in run(saved(document("n\n1\n"))).warnings[0]
    assert files_under(".levada") == before


def test_sinks_get_each_run_and_their_errors_only_warn():
    records = []
    sinks = [SimpleNamespace(send=lambda record: 1 / 0), SimpleNamespace(send=records.append)]
    list(map(register_sink, sinks))
    try:
        result = run(document("n\n1\n"))
    finally:
        list(map(unregister_sink, sinks))
    assert (result.success, len(result.warnings), [each["rows_written"] for each in records]) == (True, 1, [1])


def test_openlineage_events_in_a_file(monkeypatch):
    monkeypatch.setenv("LEVADA_OPENLINEAGE", "events.jsonl")
    run(document(source("a,b\n1,2\n"), {"type": "select", "columns": ["a + b AS total"]}))
    start, end = map(json.loads, Path("events.jsonl").read_text().splitlines())
    assert (start["eventType"], end["eventType"], start["run"]) == ("START", "COMPLETE", end["run"])
    assert uuid.UUID(end["run"]["runId"]).version == 4
    (output,) = end["outputs"]
    fields = [{"namespace": "file", "name": str(Path("in.csv").absolute()), "field": each} for each in "ab"]
    assert output["facets"]["columnLineage"]["fields"] == {"total": {"inputFields": fields}}
    assert output["outputFacets"]["outputStatistics"]["rowCount"] == 1


def test_events_and_records_over_http(monkeypatch):
    with web_server(monkeypatch) as (url, received):
        monkeypatch.setenv("LEVADA_HISTORY_URL", f"{url}/500")
        monkeypatch.setenv("LEVADA_OPENLINEAGE", f"{url}/200")
        monkeypatch.setenv("LEVADA_OPENLINEAGE_TOKEN", "t")
        result = run(document({"format": "csv", "path": "absent.csv"}))
    sent = [(token, body.get("eventType") or body["status"]) for token, body in received]
    assert (sent, len(result.warnings)) == ([(None, "failed"), ("Bearer t", "START"), ("Bearer t", "FAIL")], 1)
