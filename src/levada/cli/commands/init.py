"""`levada init`."""

from argparse import Namespace
from shlex import quote

from levada.cli import display
from levada.cli.sample import write_sample


def execute(options: Namespace) -> int:
    files = write_sample(options.folder)
    if options.json:
        display.print_json({"success": True, "files": files})
    else:
        go_there = f"cd {quote(options.folder)} && " if options.folder != "." else ""
        print(*(f"Wrote {each}" for each in files), f"Now try: {go_there}levada run pipeline.yaml", sep="\n")
    return 0
