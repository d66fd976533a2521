"""The commands. Each has its flags in `flags/NAME.py` and its work in `commands/NAME.py`."""

from __future__ import annotations

import argparse
import importlib
import json
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

COMMANDS = {
    "run": "run a pipeline or workflow",
    "check": "find a document's mistakes without running it",
    "explain": "show the plan, the SQL and the column lineage",
    "preview": "show the rows after any step, and write nothing",
    "export": "print a standalone PySpark script, or the document in another syntax",
    "test": "run pipelines on the literal rows of their test files",
    "quality": "run a quality model's plans, and work through their findings",
    "diff": "compare two data sets",
    "convert": "convert DataStage exports to pipelines and PySpark",
    "verify": "run converted jobs on generated or recorded rows, and compare",
    "evaluate": "score a model on expressions that the rules can convert",
    "studio": "design, run and monitor a project in the browser",
    "serve": "run the conversion service on this machine",
    "package": "build the conversion service for AWS Lambda, with its SAM template",
    "history": "show past runs",
    "init": "make a working sample project",
    "schema": "print the JSON Schema of a document",
}


class _Parser(argparse.ArgumentParser):
    wants_json = False

    def error(self, message: str) -> NoReturn:
        if _Parser.wants_json:
            print(json.dumps({"success": False, "error": message}))
        super().error(message)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"levada {version('levada')}")
        parser.exit()


def _build(words: list[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="levada", description="Declarative data pipelines. `levada FILE` is short for `levada run FILE`."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    group = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in words[:1] if words and words[0] in COMMANDS else COMMANDS:
        text = COMMANDS[name]
        command = group.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        if name in words:
            importlib.import_module(f"levada.cli.flags.{name}").add_flags(command)
            command.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    return parser


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    words = list(sys.argv[1:] if arguments is None else arguments)
    _Parser.wants_json = "--json" in words
    names_a_file = any(set(each) & set("./") for each in words if not each.startswith("-"))
    if words and words[0] not in COMMANDS and names_a_file and (words[0].startswith("-") or set(words[0]) & set("./")):
        words.insert(0, "run")
    return _build(words).parse_args(words)
