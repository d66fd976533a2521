"""The time to check a long document over a wide table, which should grow in step with its length."""

import json
import time

from benchmarks.harness import WORK
from levada import Levada

COLUMNS = 300


def step(number):
    """Everyday steps in turn. The table stays as wide as it began."""
    first, second = f"c{number % COLUMNS}", f"c{(number * 7 + 1) % COLUMNS}"
    return [
        {"type": "with_column", "column": "extra", "expression": f"CASE WHEN {first} > 0 THEN {second} * 2 ELSE 0 END"},
        {"type": "filter", "condition": f"{first} IS NOT NULL AND extra <> {number}"},
        {"type": "rename", "mappings": {"extra": "renamed"}},
        {"type": "with_column", "column": first, "expression": f"coalesce({first}, renamed) + 1"},
        {"type": "cast", "columns": {second: "bigint"}},
        {"type": "drop", "columns": ["renamed"]},
        {"type": "fill_na", "value": {first: 0}},
        {"type": "keep_last", "keys": [first], "order_by": [second]},
        {"type": "lookup", "input": "codes", "on": {first: "code"}, "on_miss": "continue"},
        {"type": "drop", "columns": ["label"]},
    ][number % 10]


def document(steps):
    schemas = {"wide": ", ".join(f"c{at} bigint" for at in range(COLUMNS)), "codes": "code bigint, label string"}
    written = {
        "name": "planning",
        "inputs": {name: {"format": "parquet", "path": name, "schema": each} for name, each in schemas.items()},
        "transformations": list(map(step, range(steps))),
        "output": {"format": "parquet", "path": str(WORK / "planning-out")},
    }
    WORK.mkdir(exist_ok=True)
    (path := WORK / f"planning-{steps}.json").write_text(json.dumps(written, indent=1))
    return path


def seconds(steps, clock=time.perf_counter):
    path, started = document(steps), clock()
    result = Levada().check(path)
    spent = clock() - started
    if not result.success:
        raise SystemExit(f"the document of {steps} steps has mistakes: {result}")
    return spent


def main(_rows=None):
    print(f"\nPlanning over {COLUMNS} columns\n200 steps, imports included {seconds(200):>6.2f} s")
    short, long = (min(seconds(steps) for _ in range(3)) for steps in (200, 2000))
    print(f"{'200 steps':<28}{short:>6.2f} s\n{'2,000 steps':<28}{long:>6.2f} s  {long / short:.1f}x")
