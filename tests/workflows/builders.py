import sys
from pathlib import Path

from levada.runner.dispatch import run_document
from levada.runner.job import Request
from tests.pipelines import saved


def python(name, code="", *arguments, **fields):
    command = [sys.executable, "-S", "-c", f"import os, sys, time\n{code}", *arguments]
    return {"name": name, "type": "command", "command": command, **fields}


def mark(name, text=None, **fields):
    """Adds a line to the file `marks`."""
    return python(name, "open('marks', 'a').write(sys.argv[1] + chr(10))", text or name, **fields)


def marks():
    return Path("marks").read_text().splitlines() if Path("marks").exists() else []


def fail(name, **fields):
    return python(name, "sys.exit(3)", **fields)


def needs_file(name, path="fixed", **fields):
    return python(name, "sys.exit(not os.path.exists(sys.argv[1]))", path, **fields)


def flow(*tasks, file="flow.json", **fields):
    return saved({"name": "flow", "tasks": list(tasks), **fields}, file)


def run(path, resume=False, **params):
    return run_document(Request(document=path, params=params, engine="embedded"), resume=resume)


def statuses(result):
    return {each.name: each.status for each in result.tasks}
