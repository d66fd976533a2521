"""Virtual environments outside the checkout, made with uv."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
_CHECKOUT_VARIABLES = ("VIRTUAL_ENV", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")


def _starts(program):
    """A version manager leaves programs on the PATH that only say that they are not selected."""
    return bool(shutil.which(program)) and subprocess.run([program, "--version"], capture_output=True).returncode == 0


def _first_that_starts(*programs):
    found = next(filter(_starts, programs), None)
    assert found, f"none of these programs starts: {', '.join(programs)}"
    return shutil.which(found)


def find_uv():
    return _first_that_starts("uv", str(ROOT / ".bootstrap" / "bin" / "uv"))


def oldest_python():
    return os.environ.get("LEVADA_OLDEST_PYTHON") or _first_that_starts("python3.11")


def newest_python():
    names = [f"python3.{minor}" for minor in range(19, 10, -1)]
    return os.environ.get("LEVADA_NEWEST_PYTHON") or _first_that_starts(*names)


def outside_variables():
    return {name: value for name, value in os.environ.items() if name not in _CHECKOUT_VARIABLES}


def succeed(*command, variables=None, **options):
    done = subprocess.run(command, capture_output=True, text=True, env=variables or outside_variables(), **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    def __init__(self, uv, python, folder, requirement):
        succeed(uv, "venv", "--no-project", "--python", python, folder, cwd=folder)
        succeed(uv, "pip", "install", "--python", folder, requirement, cwd=folder)
        self.python, self.script = folder / "bin" / "python", folder / "bin" / "levada"
        # With nothing else on the PATH, neither Java nor the checkout's own programs can help.
        self.variables = outside_variables() | {"PATH": str(folder / "bin")}
        self.variables.pop("JAVA_HOME", None)

    def levada(self, *arguments):
        return succeed(self.script, *arguments, variables=self.variables)

    def run_python(self, *arguments):
        return succeed(self.python, *arguments, variables=self.variables)
