"""`levada test`."""

from argparse import Namespace
from textwrap import indent

from levada.cli import display, requests
from levada.runner.pipeline_tests import run_tests


def execute(options: Namespace) -> int:
    result = run_tests(options.paths, options.match, **requests.settings(options))
    if options.json:
        display.print_json(result)
    else:
        for test in result.tests:
            display.line(
                f"{'pass' if test.success else 'FAIL'}  {test.file}: {test.name}", "" if test.success else "red"
            )
            for problem in test.problems:
                display.line(indent(f"{problem}\n", "      "))
        display.line(result.summary(), "bold green" if result.success else "bold red")
    return 0 if result.success else 1
