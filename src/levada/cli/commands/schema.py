"""`levada schema`."""

from argparse import Namespace

from levada.cli import display
from levada.document.schema import json_schema
from levada.runner.quality.model import Model
from levada.runner.workflows.model import Workflow


def execute(options: Namespace) -> int:
    if options.model:
        display.print_json(json_schema(Model, "Levada quality model"))
    else:
        display.print_json(json_schema(Workflow, "Levada workflow") if options.workflow else json_schema())
    return 0
