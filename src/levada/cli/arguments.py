"""The commands and their flags."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

COMMANDS = {
    "run": "run a pipeline",
    "check": "find a document's mistakes without running it",
    "explain": "show the plan, the SQL and the column lineage",
    "preview": "show the rows after any step, and write nothing",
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


def _param(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.isidentifier()):
        raise argparse.ArgumentTypeError(f'"{text}" is not NAME=VALUE')
    return name, value


def _positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f'"{text}" is not a positive whole number')
    return int(text)


def _build() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="levada", description="Declarative data pipelines. `levada FILE` is short for `levada run FILE`."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    group = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands = {
        name: group.add_parser(name, help=text, description=text.capitalize() + ".") for name, text in COMMANDS.items()
    }
    for name in ("run", "check", "explain", "preview"):
        add = commands[name].add_argument
        add("file", help="a JSON or YAML document")
        add(
            "--param",
            "-p",
            action="append",
            default=[],
            type=_param,
            metavar="NAME=VALUE",
            help="a param; may be repeated",
        )
        add("--params", metavar="FILE", help="a JSON or YAML file of params")
        add("--engine", choices=("auto", "embedded", "spark"), default="auto")
        add("--memory-limit", metavar="SIZE", help="where the embedded engine starts to spill to disk, such as 2GB")
        add("--threads", type=_positive, metavar="N", help="by default, one per core")
    for name in ("run", "check", "explain", "preview", "init", "schema"):
        commands[name].add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    commands["run"].add_argument("--stop-spark", action="store_true", help=argparse.SUPPRESS)
    commands["preview"].add_argument(
        "--step", metavar="N", help="a step's number, 0 for the input, or a data set's name"
    )
    commands["preview"].add_argument("--rows", "--limit", "-n", type=_positive, default=20, metavar="N")
    commands["init"].add_argument("folder", nargs="?", default=".", help="by default, the current folder")
    return parser


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    words = list(sys.argv[1:] if arguments is None else arguments)
    _Parser.wants_json = "--json" in words
    names_a_file = any(set(each) & set("./") for each in words if not each.startswith("-"))
    if words and words[0] not in COMMANDS and names_a_file and (words[0].startswith("-") or set(words[0]) & set("./")):
        words.insert(0, "run")
    return _build().parse_args(words)
