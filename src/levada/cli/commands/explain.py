"""`levada explain`."""

from argparse import Namespace

from levada.cli import display, requests
from levada.runner.inspection import explain


def execute(options: Namespace) -> int:
    (display.print_json if options.json else display.explanation)(explain(requests.pipeline_request(options)))
    return 0
