"""`levada check`."""

from argparse import Namespace

from levada.cli import display, requests
from levada.runner.dispatch import check_document


def execute(options: Namespace) -> int:
    result = check_document(requests.request(options))
    if options.json:
        display.print_json(result)
    else:
        display.check_result(options.file, result)
    return 0 if result.success else 1
