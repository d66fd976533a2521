"""`uv run --extra spark python -m benchmarks [NAME...]`"""

import argparse
import importlib
import os
import platform

from benchmarks import tutorial
from benchmarks.harness import compile_sources

NAMES = ("tutorial", "spark", "steps", "planning", "memory")
parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument(
    "names", nargs="*", default=NAMES[:-1], help=f"any of {', '.join(NAMES)}; by default, all but memory"
)
parser.add_argument("--rows", type=int, default=10_000_000)
parser.add_argument("--no-sparquet", action="store_true", help="leave out Sparquet, which needs Java and minutes")
options = parser.parse_args()

compile_sources()
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in options.names:
    if name in ("tutorial", "spark"):
        (tutorial.embedded if name == "tutorial" else tutorial.on_spark)(not options.no_sparquet, options.rows)
    else:
        importlib.import_module(f"benchmarks.{name}").main(options.rows)
