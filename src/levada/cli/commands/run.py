"""`levada run`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from levada.cli import display, requests
from levada.cli.progress import ProgressMonitor
from levada.runner.dispatch import run_document
from levada.runner.results import PipelineResult

if TYPE_CHECKING:
    from levada.runner.workflows.results import WorkflowResult


def execute(options: Namespace) -> int:
    with ProgressMonitor(keep_stdout_clean=options.json) as monitor:
        result = run_document(requests.request(options), monitor, keep_frame=False, resume=options.resume)
    if options.json:
        display.print_json(result.to_dict())
    elif isinstance(result, PipelineResult):
        display.run_result(result)
    else:
        _show_workflow(result)
    return 0 if result.success else 1


def _show_workflow(result: "WorkflowResult") -> None:
    display.warn(result.warnings)
    if result.tasks:
        print()
        rows = [(each.status, each.name, each.type, f"{each.seconds:.2f} s", each.detail) for each in result.tasks]
        display.table(("result", "task", "type", "time", "detail"), rows, 70)
        print()
    if result.error:
        display.error(result.error)
    display.line(result.summary(), "bold green" if result.success else "bold red")
    if result.can_resume:
        display.line("To continue from what failed, repeat the command with --resume.", "dim")
