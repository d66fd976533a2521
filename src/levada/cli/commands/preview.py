"""`levada preview`."""

from argparse import Namespace

from levada.cli import display, requests
from levada.runner.inspection import preview


def execute(options: Namespace) -> int:
    step = int(options.step) if options.step and options.step.isdecimal() else options.step
    shown = preview(requests.pipeline_request(options), step, options.rows)
    (display.print_json if options.json else display.preview)(shown)
    return 0
