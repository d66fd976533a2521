"""`levada schema`."""

from argparse import Namespace

from levada.cli import display
from levada.document.schema import json_schema


def execute(options: Namespace) -> int:
    display.print_json(json_schema())
    return 0
