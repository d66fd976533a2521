"""The Studio's server on awkward projects: `python -m benchmarks.studio_api [NAME...]`. Times are in milliseconds."""

import json
import re
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from urllib.parse import urlencode

import yaml

from benchmarks import studio_projects as projects
from benchmarks.harness import LEVADA, compile_sources
from benchmarks.studio_projects import PIPELINE, made

clock = time.perf_counter


class Studio:
    def __init__(self, address):
        self.address = address
        self.origin, _, self._token = address.partition("/?token=")
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def url(self, page, **query):
        return f"{self.address}#/{page}?{urlencode(query)}"

    def get(self, route, **query):
        return self._send(f"{route}?{urlencode(query)}")

    def post(self, route, **body):
        return self._send(route, json.dumps(body).encode())

    def _send(self, route, body=None):
        request = urllib.request.Request(f"{self.origin}/api/{route}", body, {"Authorization": f"Bearer {self._token}"})
        with self._opener.open(request) as answer:
            return json.load(answer)

    def run(self, path):
        run = self.post("runs/start", path=path)
        while run["status"] == "running":
            run = self.get("runs/latest", path=path)
        assert run["status"] in ("ok", "warning"), run


@contextmanager
def served(folder):
    command = [*LEVADA, "studio", str(folder), "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            studio = Studio(next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line))))
            studio.get("files/version", path=PIPELINE)
            yield studio
        finally:
            server.terminate()


def timed(work, *arguments, **options):
    started = clock()
    answer = work(*arguments, **options)
    assert not (isinstance(answer, dict) and any(e["severity"] == "error" for e in answer.get("problems", ()))), answer
    return (clock() - started) * 1000


def print_row(title, *cells):
    print(
        f"| {title} | {' | '.join(each if isinstance(each, str) else f'{each:,.0f}' for each in cells)} |", flush=True
    )


def print_head(*titles):
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}")


def pipeline(folder):
    text = (folder / PIPELINE).read_text()
    last = ["transformations", len(yaml.safe_load(text)["transformations"]) - 1]
    with served(folder) as studio:

        def asked(route, mark="start", **more):
            return timed(studio.post, f"pipelines/{route}", path=PIPELINE, text=text.replace("start", mark), **more)

        studio.get("pipelines/definitions")
        cells = [asked("analysis"), asked("preview", pointer=last)]
        cells += [asked("analysis", "edit"), asked("preview", "edit", pointer=last)]
        cells += [asked("preview", "edit", pointer=last, profile=True), timed(studio.run, PIPELINE)]
    return [*cells, timed(subprocess.run, [*LEVADA, "run", PIPELINE], cwd=folder, capture_output=True, check=True)]


def pipelines(names):
    print_head("Pipeline", "First check", "First rows", "Next check", "Next rows", "Profile", "Run", "`levada run`")
    for title, fill in projects.PIPELINES.items():
        if not names or fill.__name__ in names:
            print_row(title, *pipeline(made(fill)))


def twice(title, *request, **options):
    print_row(title, timed(*request, **options), timed(*request, **options))


def large_project():
    print_head("10,000 files and 5,000 runs", "First", "Again")
    with served(made(projects.large_project)) as studio:
        twice("The list of files", studio.get, "files/list")
        twice("The latest runs", studio.get, "runs/history")
        twice("A pipeline's runs", studio.get, "runs/history", path=PIPELINE)
        twice("The list of conversions", studio.get, "migration/list")


def estate():
    print_head("An estate of 2,000 jobs", "First", "Again")
    folder, named = made(projects.estate), {"folder": "converted/estate"}
    with served(folder) as studio:
        if not (folder / named["folder"] / "report.json").exists():
            print_row("Reading the export", timed(studio.post, "migration/add", path="estate.dsx"), "")
            print_row("Converting it", timed(studio.post, "migration/convert", **named), "")
        twice("The list of files", studio.get, "files/list")
        twice("The list of conversions", studio.get, "migration/list")
        twice("The estate", studio.get, "migration/estate", **named)
        twice("A job", studio.get, "migration/job", job="Load_1001", **named)
        twice("Verifying a job", studio.post, "migration/verify", job="Load_1001", **named)


def main(names=()):
    compile_sources()
    pipelines(names)
    for each in (large_project, estate):
        if not names or each.__name__ in names:
            each()


if __name__ == "__main__":
    main(sys.argv[1:])
