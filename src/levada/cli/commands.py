"""What each command does. Exit codes: 0 for success, 1 if the run or a check failed, 2 for bad usage."""

from __future__ import annotations

import gc
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from levada.cli.arguments import parse

if TYPE_CHECKING:
    from levada.runner.job import Request

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Importing makes many objects and no garbage, so collecting less often starts a run a tenth sooner.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    try:
        return _dispatch(options)
    except KeyboardInterrupt:
        _fail(options, "Interrupted. Nothing was published.")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _dispatch(options: Namespace) -> int:
    from levada.errors import LevadaError

    try:
        return _HANDLERS[options.command](options)
    except LevadaError as error:
        _fail(options, str(error), problems=error.problems)
        return 1


def _print_json(value: Any) -> None:
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(value, enc_hook=str), indent=2))


def _fail(options: Namespace, message: str, **more: Any) -> None:
    if getattr(options, "json", False):
        _print_json({"success": False, "error": message, **more})
    else:
        from levada.cli import display

        display.error(message)


def _request(options: Namespace) -> Request:
    from levada.document.load import read_params
    from levada.document.params import Typed
    from levada.runner.job import Request

    params = read_params(options.params) if options.params else {}
    params |= {name: Typed(value) for name, value in options.param}
    return Request(
        document=options.file,
        params=params,
        engine=options.engine,
        memory_limit=options.memory_limit,
        threads=options.threads,
    )


def _run(options: Namespace) -> int:
    from levada.cli import display
    from levada.cli.progress import ProgressMonitor
    from levada.runner.run import run

    with ProgressMonitor(keep_stdout_clean=options.json) as monitor:
        result = run(_request(options), monitor, keep_frame=False)
    if options.json:
        _print_json(result.to_dict())
    else:
        display.run_result(result)
    return 0 if result.success else 1


def _check(options: Namespace) -> int:
    from levada.cli import display
    from levada.runner.inspection import check

    result = check(_request(options))
    if options.json:
        _print_json(result)
    else:
        display.check_result(options.file, result)
    return 0 if result.success else 1


def _explain(options: Namespace) -> int:
    from levada.cli import display
    from levada.runner.inspection import explain

    explanation = explain(_request(options))
    if options.json:
        _print_json(explanation)
    else:
        display.explanation(explanation)
    return 0


def _preview(options: Namespace) -> int:
    from levada.cli import display
    from levada.runner.inspection import preview

    step = int(options.step) if options.step and options.step.isdecimal() else options.step
    shown = preview(_request(options), step, options.rows)
    if options.json:
        _print_json(shown)
    else:
        display.preview(shown)
    return 0


def _init(options: Namespace) -> int:
    import shlex

    from levada.cli.sample import write_sample

    files = write_sample(options.folder)
    if options.json:
        _print_json({"success": True, "files": files})
    else:
        go_there = f"cd {shlex.quote(options.folder)} && " if options.folder != "." else ""
        print(*(f"Wrote {each}" for each in files), f"Now try: {go_there}levada run pipeline.yaml", sep="\n")
    return 0


def _schema(options: Namespace) -> int:
    from levada.document.schema import json_schema

    _print_json(json_schema())
    return 0


_HANDLERS = {"run": _run, "check": _check, "explain": _explain, "preview": _preview, "init": _init, "schema": _schema}
