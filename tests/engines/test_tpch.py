"""TPC-H's queries give Spark's answers. `python -m tests.engines.test_tpch` records those again, from Spark."""

import hashlib
import json
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from benchmarks import tpch
from tests.pipelines import OUT, succeed

SCALE = 0.02
ANSWERS = Path(__file__).parent / "tpch_answers.json"
WITH_SUBQUERIES = ["q02", "q04", "q11", "q15", "q16", "q17", "q18", "q20", "q21", "q22"]


def summary(answer):
    """Rows that tie in the ORDER BY may come in any order, so the digest has none."""
    heading, *rows = answer
    digest = hashlib.sha256(json.dumps(sorted(rows)).encode()).hexdigest()[:16]
    return {"columns": heading, "count": len(rows), "first": rows[:1], "digest": digest}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return tpch.generate(tmp_path_factory.mktemp("tpch"), SCALE)


def check(levada, written, name):
    succeed(levada, written)
    assert summary(tpch.answer_of(pq.read_table("out"))) == json.loads(ANSWERS.read_text())[name]


@pytest.mark.parametrize("name", tpch.NAMES)
def test_as_steps(levada, tables, monkeypatch, name):
    monkeypatch.chdir(tables)
    check(levada, tpch.pipeline(name), name)


@pytest.mark.parametrize("name", WITH_SUBQUERIES)
def test_as_one_query(levada, tables, name):
    inputs = {each: {"format": "parquet", "path": f"{tables}/{each}.parquet"} for each in tpch.TABLES}
    steps = [{"type": "sql", "query": tpch.sql(name)}]
    check(levada, {"name": name, "inputs": inputs, "transformations": steps, "output": OUT}, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        answers = tpch.spark_answers(tpch.generate(folder, SCALE))
    lines = [f' "{name}": {json.dumps(summary(each))}' for name, each in answers.items()]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
