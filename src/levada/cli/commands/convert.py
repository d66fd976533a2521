"""`levada convert`."""

import os
import time
from argparse import Namespace
from itertools import count
from typing import TYPE_CHECKING

from msgspec import structs

from levada.cli import assistance, display
from levada.cli.progress import ProgressMonitor
from levada.errors import LevadaError
from levada.migrate.estate import Conversion, convert
from levada.migrate.reports.estate import report_estate
from levada.migrate.reports.output import BESIDE
from levada.process import usual_workers

if TYPE_CHECKING:
    from levada.migrate.agents import Assistant

_MOST_JOBS, _MOST_LINES = 20, 8


def execute(options: Namespace) -> int:
    started = time.perf_counter()
    is_here = options.remote is None
    if not is_here and (options.model or options.model_url or options.show_prompts or options.data):
        hint = "The service's operator chooses its model."
        raise LevadaError("--model, --model-url, --show-prompts and --data do not go with --remote", hint=hint)
    if options.show_prompts:
        return assistance.show_conversion_prompts(options)
    assistant = assistance.assistant_for(options) if is_here and assistance.is_wanted(options) else None
    with ProgressMonitor(keep_stdout_clean=True) as monitor:
        monitor.stage("reading the exports", lambda: None)
        try:
            result = _here(options, monitor, assistant) if is_here else _remotely(options, monitor)
        except KeyboardInterrupt:
            raise KeyboardInterrupt("Interrupted. Run the same command again to finish the conversion.") from None
    usage, failure = (assistant.model.usage, assistant.failure) if assistant and assistant.model else (None, None)
    failure = failure or getattr(result, "failure", None) or None
    success = result.success and not failure
    if options.json:
        facts = {"success": success, "out": options.out, "kept": result.kept, "left_over": result.left_over}
        facts |= {"warnings": result.warnings, "usage": usage, "error": failure and str(failure)}
        display.print_json(facts | structs.asdict(report_estate(result.jobs)))
    else:
        _show(result, options.out, time.perf_counter() - started)
        if usage:
            display.line(f"Model: {usage}")
        if failure:
            display.error(f"Some gaps were left without asking the model: {failure}")
    return 0 if success else 1


def _here(options: Namespace, monitor: ProgressMonitor, assistant: "Assistant | None") -> Conversion:
    done = count(1)
    return convert(
        options.paths,
        options.out,
        tables=options.tables,
        jobs=options.job,
        workers=options.workers or usual_workers(),
        assistant=assistant,
        progress=lambda entry: monitor.stage(f"{next(done):,} jobs, now {entry.name}", lambda: None),
    )


def _remotely(options: Namespace, monitor: ProgressMonitor) -> Conversion:
    from levada.migrate.service.client import convert_remotely
    from levada.migrate.service.status import ConversionStatus

    def show(status: ConversionStatus) -> None:
        done, jobs = status.metrics.finished, status.metrics.jobs
        monitor.stage(f"{status.state}: {done:,} of {jobs:,} jobs", lambda: done / jobs if jobs else None)

    return convert_remotely(
        options.paths,
        options.out,
        options.remote,
        tables=options.tables,
        jobs=options.job,
        overrides=options.overrides,
        template=options.template,
        aws_region=options.aws_region,
        progress=show,
    )


def _show(result: Conversion, out: str, seconds: float) -> None:
    report = report_estate(result.jobs)
    if len(report.jobs) <= _MOST_JOBS:
        rows = [(each.folder, each.kind, each.status, str(len(each.gaps) or "")) for each in report.jobs]
        display.table(("job", "kind", "status", "gaps"), rows)
        print()
    if report.gaps:
        ranked = [(f"{len(each.jobs):,}", each.kind, each.subject) for each in report.gaps[:_MOST_LINES]]
        display.table(("jobs blocked", "by", "gap"), ranked)
        print(f"and {len(report.gaps) - _MOST_LINES:,} more\n" * (len(report.gaps) > _MOST_LINES))
    for each in _first([f"{e.name} ({e.source}): {e.reason}" for e in report.jobs if e.status == "failed"]):
        display.error(f"failed: {each}")
    display.warn(_first([f"{each} was edited, so it stays; the new one is {each}{BESIDE}" for each in result.kept]))
    display.warn(result.warnings)
    if result.left_over:
        display.warn([f"left from an earlier conversion, and not in the report: {', '.join(_first(result.left_over))}"])
    totals = report.totals
    summary = f"{totals['converted']:,} of {totals['jobs']:,} job{'s' * (totals['jobs'] != 1)} converted"
    summary += f" ({totals['converted'] * 100 // totals['jobs']}%)"
    summary += "".join(f", {totals[each]:,} {each}" for each in ("assisted", "partial", "failed") if totals[each])
    colour = "red" if totals["failed"] else "yellow" if totals["partial"] else "green"
    display.line(f"{summary}, in {seconds:.1f} s", f"bold {colour}")
    display.line(f"Report: {os.path.join(out, 'index.html')}")


def _first(lines: list[str]) -> list[str]:
    return lines[:_MOST_LINES] + [f"and {len(lines) - _MOST_LINES:,} more"] * (len(lines) > _MOST_LINES)
