"""The commands and their flags."""

from __future__ import annotations

import argparse
import json
import re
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
    "diff": "compare two data sets",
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


def _param(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.isidentifier()):
        raise argparse.ArgumentTypeError(f'"{text}" is not NAME=VALUE')
    return name, value


def _positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f'"{text}" is not a positive whole number')
    return int(text)


def _names(text: str) -> list[str]:
    return [each.strip() for each in text.split(",")]


def _amount(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not a number of 0 or more')
    return float(text)


def _add_diff(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("left", metavar="A", help="a file, folder or glob, or a source written as JSON or YAML")
    add("right", metavar="B", help="another")
    add("--key", "-k", action="extend", default=[], type=_names, metavar="COL", help="match rows by these columns")
    add("--ignore", action="extend", default=[], type=_names, metavar="COL", help="leave these columns out")
    add("--ignore-types", action="store_true", help="compare values only")
    add("--tolerance", type=_amount, default=0, metavar="X", help="numbers this close are equal")
    add("--relative-tolerance", type=_amount, default=0, metavar="X", help="the same, as a share of the larger number")
    add("--rows", "--limit", "-n", type=_positive, default=10, metavar="N", help="examples of each kind of difference")


def _add_history(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("place", nargs="?", default=".", metavar="PATH", help="a document, or a folder of them")
    add("--run", metavar="ID", help="one run in full, by the start of its id, or `last`")
    add("--name", help="only the pipeline or workflow of this name")
    add("--status", choices=("ok", "warning", "skipped", "failed", "interrupted"))
    add("--limit", "-n", type=_positive, default=20, metavar="N")


def _build() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="levada", description="Declarative data pipelines. `levada FILE` is short for `levada run FILE`."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    group = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands = {
        name: group.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        for name, text in COMMANDS.items()
    }
    for name in ("run", "check", "explain", "preview", "export"):
        add = commands[name].add_argument
        add("file", help="a JSON, YAML or HOCON document")
        add("--param", "-p", action="append", default=[], type=_param, metavar="NAME=VALUE", help="may be repeated")
        add("--params", metavar="FILE", help="a JSON or YAML file of params")
    for name in ("run", "check", "explain", "preview", "test", "diff"):
        add = commands[name].add_argument
        add("--engine", choices=("auto", "embedded", "spark"), default="auto")
        add("--memory-limit", metavar="SIZE", help="where the embedded engine starts to spill to disk, such as 2GB")
        add("--threads", type=_positive, metavar="N", help="by default, one per core")
    for command in commands.values():
        command.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    _add_diff(commands["diff"])
    _add_history(commands["history"])
    commands["export"].add_argument("--to", choices=("pyspark", "yaml", "json"), required=True)
    commands["test"].add_argument("paths", nargs="*", default=["."], help="test files, pipelines or folders")
    commands["test"].add_argument("--match", "-k", metavar="TEXT", help="run only the tests whose names hold this")
    commands["schema"].add_argument("--workflow", action="store_true", help="that of a workflow, not of a pipeline")
    commands["run"].add_argument("--full-refresh", action="store_true", help="start incremental sources afresh")
    commands["run"].add_argument("--resume", action="store_true", help="continue a workflow from where it failed")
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
