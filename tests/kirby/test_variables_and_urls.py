import http.server
import json
import threading
from pathlib import Path

import pytest

from tests.kirby.jobs import OUTPUT, csv_input, field, in_syntax, kirby, schema
from tests.pipelines import error_of, rows_in, succeed, write

NAMES = "a\nO'Brien\nx\n{b}\n007\nfalse\n"
BY_NAME = """{type = sqlFilter, filter = "a='"${?WHO}"'"}"""


@pytest.mark.parametrize("step", [BY_NAME, "{type = filter, filters = [{field = a, op = eq, value = ${WHO}}]}"])
@pytest.mark.parametrize("value", ["O'Brien", "x' OR '1'='1", "x\\", "{b}", "007", "false", "${HOME}", ""])
def test_a_value_stays_a_value(run, monkeypatch, step, value):
    monkeypatch.setenv("WHO", value)
    run(kirby(NAMES, step))
    assert rows_in() == [(each,) for each in NAMES.split() if each == value]


def test_a_param_wins_over_the_environment(run, monkeypatch):
    monkeypatch.setenv("WHO", "x")
    assert not run(kirby(NAMES, BY_NAME), WHO="007").warnings
    assert rows_in() == [("007",)]


def test_a_value_outside_quotes_cannot_add_logic(levada):
    path = kirby(NAMES, '{type = sqlFilter, filter = "length(a) = "${N}}')
    assert "a number or a plain name" in error_of(levada, path, params={"N": "1 OR true"})
    succeed(levada, path, params={"N": "1"})
    assert rows_in() == [("x",)]


def test_a_variable_may_be_the_whole_predicate(run):
    run(kirby(NAMES, "{type = sqlFilter, filter = ${WHERE}}"), WHERE="a = 'x'")
    assert rows_in() == [("x",)]


@pytest.mark.parametrize("syntax", ["conf", "yaml"])
def test_a_hole_in_a_predicate(levada, syntax):
    error = error_of(levada, in_syntax(kirby(NAMES, BY_NAME), syntax))
    assert "the optional variable WHO is not set" in error and "--param WHO=" in error


def test_a_hole_in_a_constant_is_empty_text(run):
    run(kirby("a\n1\n", '{type = literal, field = a, default = "v1"${?SUFFIX}}'))
    assert rows_in() == [("v1",)]


@pytest.mark.parametrize(
    ("name", "value"),
    [("DB_PASSWORD", "hunter2"), ("STORAGE_KEY", "hunter2"), ("PLACE", "me://bob:hunter2@example.invalid")],
)
@pytest.mark.parametrize(
    "step", ["{type = literal, field = a, default = ${%s}, defaultType = int}", "{type = trim, trimType = ${%s}}"]
)
def test_secrets_are_not_printed(levada, monkeypatch, name, value, step):
    monkeypatch.setenv(name, value)
    error = error_of(levada, kirby("a\n1\n", step % name))
    assert "hunter2" not in error and "***" in error


def test_a_rewrite_holds_no_secret(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    text = Path(in_syntax(kirby("a\n1\n", "{type = literal, field = a, default = ${API_TOKEN}}"), "yaml")).read_text()
    assert "hunter2" not in text and "env: API_TOKEN" in text


def test_other_values_are_printed(levada, monkeypatch):
    monkeypatch.setenv("DATA", "nowhere")
    assert "nowhere/a.csv" in error_of(levada, kirby('type = csv, paths = [${DATA}"/a.csv"]'))


@pytest.fixture(scope="module")
def _server():
    pages = {
        "/schemas/t.schema": json.dumps({"fields": [field("a", "int32")]}),
        "/schemas/steps.conf": "more = [{type = literal, field = a, default = 5}]",
    }

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            self.send_response(302 if "moved" in self.path else 200 if self.path in pages else 404)
            self.send_header("Location", "/elsewhere/t.schema")
            self.end_headers()
            self.wfile.write(pages.get(self.path, "").encode())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server(_server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    _server.asked = []
    return _server


def with_schema_at(url):
    return kirby(csv_input("a\n1\n") + f', schema.path = "{url}"')


@pytest.mark.parametrize("allowed", ["", "/other", "/sche"])
def test_a_url_is_not_fetched_unasked(levada, server, allowed):
    params = {"LEVADA_ALLOW_URLS": allowed and server.url + allowed}
    error = error_of(levada, with_schema_at(f"{server.url}/schemas/t.schema"), params=params)
    assert f"LEVADA_ALLOW_URLS={server.url}/schemas" in error and server.asked == []


def test_an_allowed_url(run, server, monkeypatch):
    monkeypatch.setenv("LEVADA_ALLOW_URLS", server.url)
    run(with_schema_at(f"{server.url}/schemas/t.schema"))
    assert (rows_in(), server.asked) == ([(1,)], ["/schemas/t.schema"])


@pytest.mark.parametrize(
    ("name", "message", "asked"),
    [("moved", "not been allowed", 1), ("absent", "404", 1), ("../t.schema", "not been allowed", 0)],
)
def test_an_allowed_url_that_fails(levada, server, name, message, asked):
    params = {"LEVADA_ALLOW_URLS": f"{server.url}/schemas"}
    assert message in error_of(levada, with_schema_at(f"{server.url}/schemas/{name}"), params=params)
    assert len(server.asked) == asked


def test_a_url_mapped_to_a_folder(run, server):
    schema(field("a", "double"), name="copies/raw/t.schema")
    result = run(
        with_schema_at(f"{server.url}/schemas/raw/t.schema"), LEVADA_URL_FOLDERS=f"{server.url}/schemas=copies"
    )
    assert (rows_in(), server.asked, result.warnings) == ([(1.0,)], [], [])


@pytest.mark.parametrize("form", ['"%s"', 'url("%s")', 'required(url("%s"))'])
def test_an_include_from_a_url(levada, server, form):
    given = csv_input("a\n1\n")
    job = f"kirby {{ input {{{given}}}, output {{{OUTPUT}}}, transformations = ${{more}} }}"
    path = write("job.conf", f"include {form % (server.url + '/schemas/steps.conf')}\n{job}")
    assert "not been allowed" in error_of(levada, path) and server.asked == []
    succeed(levada, path, params={"LEVADA_ALLOW_URLS": server.url})
    assert rows_in() == [("5",)]
