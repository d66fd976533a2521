"""Awkward projects for the Studio's benchmark. Each function fills a folder, and a pipeline is its `pipeline.yaml`."""

import json
import random

import duckdb
import yaml

from benchmarks import conversion
from benchmarks.harness import WORK
from levada import Levada
from levada.migrate import convert
from levada.runner.history import list_runs, store
from tests.migrate.exports import write

PIPELINE = "pipeline.yaml"
ORDERS = """SELECT n AS id, 'customer ' || hash(n) % 50000 AS customer, DATE '2026-01-01' + (n % 365)::INT AS day,
    (hash(n + 1) % 100000) / 100 AS amount, ['open', 'paid', 'late'][1 + n % 3] AS status FROM range({}) t(n)"""
STEPS = [
    {"type": "filter", "condition": "id >= 10"},
    {"type": "select", "columns": ["'start' AS mark", "*"]},
]


def made(fill):
    folder = WORK / "studio" / fill.__name__
    if not (folder / ".ready").exists():
        folder.mkdir(parents=True, exist_ok=True)
        fill(folder)
        (folder / ".ready").touch()
    return folder


def _pipeline(folder, kind, path, steps=STEPS, **more):
    document = {"name": folder.name, "input": {"format": kind, "path": path}, "transformations": steps}
    outputs = more.pop("outputs", [{"format": "parquet", "path": "out/all", "mode": "overwrite"}])
    (folder / PIPELINE).write_text(yaml.safe_dump(document | more | {"outputs": outputs}, sort_keys=False))


def _orders(folder, rows, **more):
    duckdb.execute(f"COPY ({ORDERS.format(rows)}) TO '{folder}/orders.csv'")
    _pipeline(folder, "csv", "orders.csv", **more)


def five_rows(folder):
    _orders(folder, 15)


def wide(folder):
    kinds = [
        "hash(n + {0}) % 1000",
        "'v' || hash(n + {0}) % 30",
        "(hash(n + {0}) % 99999) / 100",
        "md5(n || '{0}')[:9]",
    ]
    columns = ", ".join(f"{kinds[at % 4].format(at)} AS field_{at}" for at in range(499))
    duckdb.execute(f"COPY (SELECT n AS id, {columns} FROM range(30000) t(n)) TO '{folder}/wide.csv'")
    listed = {"type": "select", "columns": ["id", *(f"field_{at} AS column_{at}" for at in range(499))]}
    _pipeline(folder, "csv", "wide.csv", [listed, *STEPS])


def long_text(folder):
    text = """repeat(md5(n::TEXT) || ', he said "so".' || chr(10), 100 + n % 200)"""
    duckdb.execute(f"COPY (SELECT n AS id, {text} AS body FROM range(20000) t(n)) TO '{folder}/letters.csv'")
    _pipeline(folder, "csv", "letters.csv")


def small_files(folder):
    (folder / "drops").mkdir(exist_ok=True)
    for at in range(10_000):
        rows = "".join(f"{at * 20 + row},shop {at % 97},{row * 1.25}\n" for row in range(20))
        (folder / "drops" / f"sales_{at:05}.csv").write_text(f"id,shop,amount\n{rows}")
    _pipeline(folder, "csv", "drops")


def partitions(folder):
    rows = f"SELECT *, id // 40 AS shop FROM ({ORDERS.format(200_000)})"
    duckdb.execute(f"COPY ({rows}) TO '{folder}/orders' (FORMAT parquet, PARTITION_BY shop, OVERWRITE)")
    _pipeline(folder, "parquet", "orders")


def nested_json(folder):
    lines = "list_transform(range(1 + id % 5), lambda i: {'sku': 'S' || i, 'price': amount + i, 'tags': [status, 'x']})"
    rows = f"SELECT id, {{'name': customer, 'since': {{'day': day}}}} AS buyer, {lines} AS lines"
    duckdb.execute(f"COPY ({rows} FROM ({ORDERS.format(200_000)})) TO '{folder}/orders.jsonl' (FORMAT json)")
    _pipeline(folder, "json", "orders.jsonl")


def many_rules(folder):
    rules = [{"type": "range", "column": "amount", "min": at / 10, "code": f"R{at}"} for at in range(98)]
    rules += [{"type": "not_null", "columns": ["customer"]}, {"type": "unique", "columns": ["id"]}]
    _orders(folder, 200_000, validations={"on_failure": "warn", "rules": rules})


def many_outputs(folder):
    kinds = ["parquet", "csv", "json"]
    outputs = [{"format": kinds[at % 3], "path": f"out/{at}", "mode": "overwrite"} for at in range(10)]
    _orders(folder, 200_000, outputs=outputs)


def converted_job(folder):
    """A transformer, a lookup and a removal of duplicates between two Sequential Files."""
    job = conversion.data_job(1, random.Random(1))
    convert(write(folder / "job.dsx", job), folder / "converted")
    document = yaml.safe_load((folder / "converted" / "Load_1" / PIPELINE).read_text())
    document["params"]["Dir"]["default"] = "data"
    document["transformations"].append(STEPS[-1])
    (folder / PIPELINE).write_text(yaml.safe_dump(document, sort_keys=False))
    write_inputs(folder, 50_000)


def write_inputs(folder, rows):
    """For the converted job, under `data`."""
    values = {"str": "'v' || n", "dec": "n / 4", "dat": "DATE '2026-01-01'", "int": "n % 500000"}
    sources = json.loads((folder / "converted" / "Load_1" / "mapping.json").read_text())["sources"]
    (source,) = (each for each in sources if each["stage"] == "Read")
    columns = ", ".join(f"{values[each['type'][:3]]} AS {each['name']}" for each in source["columns"])
    (folder / "data" / "in").mkdir(parents=True, exist_ok=True)
    (folder / "data" / "counts" / "0.ds").mkdir(parents=True, exist_ok=True)
    duckdb.execute(f"COPY (SELECT {columns} FROM range({rows}) t(n)) TO '{folder}/data/in/1.csv'")
    codes = "SELECT n::INT AS code, 1 AS n FROM range(50) t(n)"
    duckdb.execute(f"COPY ({codes}) TO '{folder}/data/counts/0.ds/part-0.parquet'")


PIPELINES = {
    "15 rows": five_rows,
    "500 columns": wide,
    "Long text": long_text,
    "10,000 small files": small_files,
    "5,000 partitions": partitions,
    "Nested JSON": nested_json,
    "100 rules": many_rules,
    "10 outputs": many_outputs,
    "A converted job": converted_job,
}


def large_project(folder):
    """10,000 files in 500 folders, and a history of 5,000 runs."""
    five_rows(folder)
    document = (folder / PIPELINE).read_text()
    texts = {"yaml": document, "json": json.dumps(yaml.safe_load(document)), "csv": "id\n1\n", "sql": "SELECT 1"}
    for at in range(10_000):
        ending = list(texts)[at % 4]
        (path := folder / f"team_{at // 500}" / f"area_{at // 20}" / f"file_{at}.{ending}").parent.mkdir(
            0o777, True, True
        )
        path.write_text(texts[ending])
    local = document.replace("orders.csv", str(folder / "orders.csv")).replace("out/all", str(folder / "out"))
    (folder / PIPELINE).write_text(local)
    assert Levada().run(folder / PIPELINE).success
    (run,) = list_runs(folder, limit=1)
    for at in range(5000):
        store.save(
            str(folder / store.FOLDER), run | {"id": f"{at:032x}", "started_at": f"2026-01-01T00:00:00.{at:06}Z"}
        )


def estate(folder):
    conversion.estate(folder / "estate.dsx", 2000)
