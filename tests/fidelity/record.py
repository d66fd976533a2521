"""Records Spark's answers to new or changed cases.

Run `uv run --extra spark python -m tests.fidelity.record [FAMILY...]`.
"""

import json
import sys

from tests.fidelity.case_files import FOLDER, families, read_family


def _path(family):
    return FOLDER / "recorded" / f"{family}.jsonl"


def recorded(family):
    lines = _path(family).read_text(encoding="utf-8").split("\n") if _path(family).exists() else []
    return dict(json.loads(line) for line in lines if line)


def record(family, ask):
    known = recorded(family)
    answers = {case.key: known.get(case.key) or ask(case) for case in read_family(family) if not case.refused}
    lines = [json.dumps(pair, ensure_ascii=False, separators=(",", ":")) + "\n" for pair in answers.items()]
    _path(family).write_text("".join(lines), encoding="utf-8", errors="backslashreplace")


if __name__ == "__main__":
    from tests.fidelity.oracle import Oracle
    from tests.spark_session import local_spark

    oracle = Oracle(local_spark())
    for name in sys.argv[1:] or families():
        record(name, oracle.answer)
