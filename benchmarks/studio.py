"""The Studio's server, and then its pages in real Chromium: `python -m benchmarks.studio [--rows N] [--findings N]`

A page's times are taken in it, from the user's action to the frame that shows its result.
"""

import argparse
import json
import shutil
import statistics

import duckdb
from playwright.sync_api import sync_playwright

from benchmarks import studio_api, studio_projects, tutorial
from benchmarks.harness import WORK
from benchmarks.studio_api import print_head, print_row, served
from benchmarks.studio_projects import PIPELINE, made

EDITS = 9
AFTER = {
    "a filter": [],
    "a sort": [{"type": "sort", "columns": ["preco_unitario", "cliente"]}],
    "a join": [{"type": "join", "input": {"format": "csv", "path": "data/clientes.csv"}, "on": ["cliente"]}],
    "an aggregate": [{"type": "group_by", "by": ["cliente"], "agg": ["sum(quantidade) AS total"]}],
}
SHOWN = """(mark) => new Promise((done) => {
  let started;
  document.addEventListener("beforeinput", () => { started = performance.now(); }, { once: true, capture: true });
  window.shown = new Promise((stop) => {
    const look = () => document.querySelector(".data-pane .grid")?.textContent.includes(mark)
      ? requestAnimationFrame(() => stop(performance.now() - started)) : requestAnimationFrame(look);
    look();
  });
  done();
})"""
PRESENT = """async ([selector, count]) => {
  do await new Promise(requestAnimationFrame); while (document.querySelectorAll(selector).length < count);
  return performance.now();
}"""
JUMP = """async (share) => {
  const grid = [...document.querySelectorAll(".grid")].at(-1);
  const frame = () => new Promise(requestAnimationFrame);
  const [started, before] = [performance.now(), grid.textContent];
  grid.scrollTop = grid.scrollHeight * share;
  do await frame(); while (grid.textContent === before || grid.querySelector(".grid-pending"));
  return performance.now() - started;
}"""
SCROLL = """async () => {
  const [grid, frames] = [[...document.querySelectorAll(".grid")].at(-1), []];
  for (let last = await new Promise(requestAnimationFrame); frames.length < 200; ) {
    grid.scrollTop += 60;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
}"""


def report(title, milliseconds):
    print(f"{title:<44}{statistics.median(milliseconds):>7.0f} ms   slowest {max(milliseconds):.0f} ms")


def edit_times(page):
    """Of the last step, which is a `select` that starts with a mark."""
    page.locator(".react-flow__node", has_text="AS mark").dispatch_event("click")
    page.locator(".data-pane .grid", has_text="start").wait_for()
    times = []
    for edit in range(EDITS):
        page.get_by_label("Columns", exact=True).click()
        page.keyboard.press("ControlOrMeta+a")
        page.evaluate(SHOWN, f"edit{edit}")
        page.keyboard.insert_text(f"'edit{edit}' AS mark")
        times.append(page.evaluate("window.shown"))
    return times


def until_drawn(page, url, selector):
    page.goto("about:blank")
    page.goto(url)
    return page.evaluate(PRESENT, [selector, 1])


def awkward_pages(page):
    print_head("In Chromium, ms", "From loading until its rows", "From an edit until its rows")
    for title, fill in studio_projects.PIPELINES.items():
        with served(made(fill)) as studio:
            opened = until_drawn(page, studio.url("file", path=PIPELINE), "[role=gridcell]")
            print_row(title, opened, statistics.median(edit_times(page)))
    with served(made(studio_projects.large_project)) as studio:
        print_row("A project of 10,000 files", until_drawn(page, studio.url(""), ".home .table"), "")
        print_row("A history of 5,000 runs", until_drawn(page, studio.url("runs"), ".table"), "")
    with served(folder := made(studio_projects.estate)) as studio:
        print_row(
            "An estate of 2,000 jobs",
            until_drawn(page, studio.url("migration", folder="converted/estate"), ".m-jobs"),
            "",
        )
        address = (folder / "converted" / "estate" / "index.html").as_uri()
        print_row("Its `index.html`", until_drawn(page, address, "#job-table table"), "")


def previews(page, rows):
    folder = tutorial.project(rows)
    customers = "SELECT 'cliente_' || n AS cliente, n % 27 AS regiao FROM range(100000) t(n)"
    duckdb.execute(f"COPY ({customers}) TO '{folder}/data/clientes.csv'")
    print(f"\nFrom an edit to its rows, on a CSV of {rows:,} rows")
    with served(folder) as studio:
        for number, (title, steps) in enumerate(AFTER.items()):
            document = json.loads((folder / "pedidos.json").read_text())
            last = {"type": "select", "columns": ["'start' AS mark", "*"]}
            document["transformations"][1:] = [*steps, last]
            del document["validations"], document["output"]["partition_by"]
            (folder / f"studio-{number}.json").write_text(json.dumps(document, indent=2))
            page.goto(studio.url("file", path=f"studio-{number}.json"))
            report(f"after {title}", edit_times(page))


def long_job(page):
    """Twenty branches of ten nodes, as a converted job has."""
    folder = WORK / "studio-job"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "in.csv").write_text(",".join(f"c{at}" for at in range(30)) + "\n" + ",".join("1" * 30) + "\n")
    inputs, steps, outputs = {}, [], []
    for branch in range(20):
        inputs[f"in{branch}"] = {"format": "csv", "path": "in.csv"}
        own = [
            {"x-stage": f"XFM_{branch}_{at}", "type": "with_column", "column": f"c{at}", "expression": f"c{at + 1} + 1"}
            for at in range(7)
        ]
        own[0]["from"] = f"in{branch}"
        reference = f"made{branch - 1}" if branch % 4 else f"in{branch}"
        steps += [*own, {"type": "join", "input": reference, "on": ["c0"], "how": "semi", "into": f"made{branch}"}]
        outputs.append({"format": "csv", "path": f"out/{branch}", "from": f"made{branch}"})
    document = {"name": "job", "inputs": inputs, "transformations": steps, "outputs": outputs}
    (folder / "job.json").write_text(json.dumps(document, indent=2))
    drawn, filled = [], []
    with served(folder) as studio:
        for _ in range(5):
            page.goto("about:blank")
            page.goto(studio.url("file", path="job.json"))
            drawn.append(page.evaluate(PRESENT, [".react-flow__edge", 200]))
            filled.append(page.evaluate(PRESENT, [".data-pane .grid", 1]))
    print("\nA job of 200 nodes, from loading the page; the slowest is the server's first")
    report("drawn", drawn)
    report("with its rows", filled)


def paging(page, findings):
    from benchmarks import studio_findings

    folder = WORK / f"studio-findings-{findings}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    studio_findings.prepare(folder, findings)
    print(f"\n{findings:,} findings")
    with served(folder) as studio:
        studio_findings.open_findings(page, studio.url)
        report("a jump, until its rows show", [page.evaluate(JUMP, each / 10) for each in (9, 2, 7, 4, 10, 1, 5)])
        report("a frame while scrolling", page.evaluate(SCROLL))


def main(rows=10_000_000, findings=1_000_000):
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    studio_api.main()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 1366, "height": 800})
        page.on("dialog", lambda dialog: dialog.accept())
        awkward_pages(page)
        previews(page, rows)
        long_job(page)
        if findings:
            paging(page, findings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.studio")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--findings", type=int, default=1_000_000, help="0 leaves them out")
    main(**vars(parser.parse_args()))
