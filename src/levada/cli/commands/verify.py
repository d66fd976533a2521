"""`levada verify`."""

from argparse import Namespace
from textwrap import indent

from levada.cli import display, requests
from levada.migrate.verify import Agreement, JobResult, verify
from levada.runner.diff.results import Row, visible

_CELL_WIDTH = 60


def execute(options: Namespace) -> int:
    def tell(job: JobResult) -> None:
        if not options.json:
            display.line(job.summary(), "green" if job.success else "red")

    result = verify(
        options.folder,
        engine=options.engine,
        data=options.data,
        bind=dict(options.bind),
        params=requests.params(options),
        rows=options.rows,
        on_job=tell,
    )
    if options.json:
        display.print_json(result)
        return 0 if result.success else 1
    is_one = len(result.jobs) == 1
    for job in (each for each in result.jobs if is_one or not (each.success or each.gaps)):
        display.line("" if is_one else f"\n{job.name}", "bold")
        _show(job, options)
    display.line(f"\n{result.summary()}", "bold green" if result.success else "bold red")
    return 0 if result.success else 1


def _show(job: JobResult, options: Namespace) -> None:
    sides = {"job.py": "on_spark"} if options.engine == "spark" else {}
    sides |= {"recorded output": "recorded"} if options.data or options.bind else {}
    counts = {"source": job.sources, "link": job.links}
    rows = [(kind, name, f"{n:,}", *[""] * len(sides)) for kind, found in counts.items() for name, n in found.items()]
    for target in job.targets:
        verdicts = [str(getattr(target, each) or "not compared") for each in sides.values()]
        rows.append(("target" if target.location else "peek", target.name, f"{target.rows:,}", *verdicts))
    if rows:
        display.table(("", "name", "rows", *sides), rows)
    if job.paths:
        paths = [(each.failing or "(none)", each.status, ", ".join(each.tasks)) for each in job.paths]
        display.table(("failing task", "ends", "tasks run"), paths)
    for target in job.targets:
        for label, side in sides.items():
            if (found := getattr(target, side)) and found.examples:
                _show_difference(target.name, label, found)
    for note in job.notes:
        display.line(note, "yellow")
    # The summary has the first line.
    if details := (job.error or "").partition("\n")[2]:
        display.line(indent(details, "  "))


def _show_difference(name: str, label: str, found: Agreement) -> None:
    display.line(f"\n{name} differs from {label}", "bold")
    if found.columns:
        display.line("Differences by column: " + ", ".join(f"{name} {n:,}" for name, n in found.columns.items()))
    rows: list[tuple[str, Row]] = [
        (side, row) for each in found.examples for side, row in (("here", each.ours), (label, each.theirs)) if row
    ]
    names = list(dict.fromkeys(name for _, row in rows for name in row))
    cells = [[side, *(visible(row[name]) if name in row else "" for name in names)] for side, row in rows]
    display.table(["", *names], cells, _CELL_WIDTH)
