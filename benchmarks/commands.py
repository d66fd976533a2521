"""`python -m benchmarks.commands [NAME...]`: diff, workflows, preview and DataFrames, beside plain DuckDB scripts."""

import argparse
import json
import sys

import duckdb

from benchmarks import tutorial
from benchmarks.harness import LEVADA, WORK, Contender, compare, compile_sources

ORDERS = """SELECT n AS id, 'customer ' || hash(n, 1) % 100000 AS customer, CAST(hash(n, 2) % 20 AS INT) AS quantity,
    CAST(hash(n, 3) % 90000 / 100 AS DECIMAL(9, 2)) AS price, DATE '2026-01-01' + CAST(hash(n, 4) % 365 AS INT) AS day,
    md5(CAST(n AS VARCHAR)) AS reference FROM range({rows}) t(n)"""
COLUMNS = ("customer", "quantity", "price", "day", "reference")
SAVE = "import os; os.mkdir('out'); duckdb.sql(f'SELECT {counts} AS counts').write_parquet('out/counts.parquet')"
DIFF = """
from levada import Levada
found = Levada().diff('a.parquet', 'b.parquet', {keys})
counts = [found.left.only_rows, found.right.only_rows, found.changed_rows]
import duckdb
"""
JOINED = f"""
import duckdb
for side in 'ab':
    assert duckdb.execute(f"SELECT count(*) = count(DISTINCT id) FROM '{{side}}.parquet'").fetchall()[0][0]
duckdb.execute('''CREATE TABLE differing AS SELECT a.id AS a_id, b.id AS b_id, a, b
    FROM 'a.parquet' a FULL JOIN 'b.parquet' b ON a.id = b.id
    WHERE {" OR ".join(f"a.{each} IS DISTINCT FROM b.{each}" for each in ("id", *COLUMNS))}''')
counts = list(duckdb.execute('''SELECT count(*) - count(b_id), count(*) - count(a_id), count(a_id + b_id)
    FROM differing''').fetchall()[0])
print(duckdb.execute('FROM differing ORDER BY a_id LIMIT 30').fetchall())
"""
EXCEPTED = """
import duckdb
counts = [0, 0, 0]
for at, (one, other) in enumerate(('ab', 'ba')):
    duckdb.execute(f"CREATE TABLE only_{one} AS FROM '{one}.parquet' EXCEPT ALL FROM '{other}.parquet'")
    counts[at] = duckdb.execute(f'SELECT count(*) FROM only_{one}').fetchall()[0][0]
"""
GROUPED = "SELECT day, sum(quantity) AS items FROM frame WHERE quantity > 1 GROUP BY day"
GROUPING = [
    {"type": "filter", "condition": "quantity > 1"},
    {"type": "group_by", "by": ["day"], "agg": ["sum(quantity) AS items"]},
]


def script(name, *parts):
    return Contender(name, [sys.executable, "-c", "\n".join(parts)])


def orders(rows):
    """Two versions of a table, of which a thousandth differs."""
    folder = WORK / f"commands-{rows}"
    if not (folder / "b.parquet").exists():
        folder.mkdir(parents=True, exist_ok=True)
        duckdb.execute(f"COPY ({ORDERS.format(rows=rows)}) TO '{folder}/a.parquet'")
        duckdb.execute(f"""COPY (SELECT * REPLACE (if(id % 3000 = 1, -id, id) AS id,
            if(id % 3000 = 2, quantity + 1, quantity) AS quantity)
            FROM '{folder}/a.parquet' WHERE id % 3000 > 0) TO '{folder}/b.parquet'""")
    return folder


def diff(rows):
    for title, keys, plain in (("by key", ["id"], JOINED), ("without a key", [], EXCEPTED)):
        contenders = [script("Levada", DIFF.format(keys=keys), SAVE), script("plain DuckDB", plain, SAVE)]
        compare(f"diff {title}, {rows:,} rows", orders(rows), contenders)


def workflow(rows, count=20):
    folder = orders(rows // count)
    output = {"format": "parquet", "path": "out/{n}"}
    pipeline = {"name": "one", "inputs": {"a": {"format": "parquet", "path": "a.parquet"}}, "output": output}
    (folder / "one.json").write_text(json.dumps(pipeline))
    tasks = [{"name": f"t{n}", "type": "pipeline", "path": "one.json", "params": {"n": n}} for n in range(count)]
    (folder / "all.json").write_text(json.dumps({"name": "all", "tasks": tasks}))
    plain = f"""import duckdb, os
for n in range({count}):
    os.makedirs(f'out/{{n}}')
    duckdb.execute(f"COPY (FROM 'a.parquet') TO 'out/{{n}}/part.parquet'")"""
    contenders = [Contender("Levada", [*LEVADA, "run", "all.json"]), script("plain DuckDB", plain)]
    compare(f"A workflow of {count} pipelines, {rows:,} rows in all", folder, contenders)


def frames(rows):
    document = {"name": "sums", "input": {"format": "view", "path": "none"}, "transformations": GROUPING, "outputs": []}
    save = "import duckdb; counts = [len(sums), int(sums['items'].sum())]"
    for library, method in (("pandas", "df"), ("polars", "pl")):
        read = f"import {library}; frame = {library}.read_parquet('a.parquet')"
        ours = f"from levada import Levada; sums = Levada().run({document}, input_df=frame).output_df.to_{library}()"
        plain = f"import duckdb; sums = duckdb.sql({GROUPED!r}).{method}()"
        contenders = [script("Levada", read, ours, save, SAVE), script("plain DuckDB", read, plain, save, SAVE)]
        compare(f"From {library} and back, {rows // 5:,} rows", orders(rows // 5), contenders)


def inspection(rows):
    plain = script("plain DuckDB", """import duckdb; print(duckdb.sql("FROM 'data/pedidos.csv' LIMIT 20"))""")
    for words in (["check"], ["explain"], ["preview", "--step", "1"]):
        contenders = [Contender("Levada", [*LEVADA, *words, "pedidos.json"]), script(plain.name, plain.command[-1])]
        compare(f"{words[0]}, {rows:,} rows, against showing 20", tutorial.project(rows), contenders, outputs=())


BENCHMARKS = {each.__name__: each for each in (diff, workflow, frames, inspection)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands")
    parser.add_argument("names", nargs="*", default=list(BENCHMARKS), help=f"any of {', '.join(BENCHMARKS)}")
    parser.add_argument("--rows", type=int, default=10_000_000)
    options = parser.parse_args()
    compile_sources()
    for name in options.names:
        BENCHMARKS[name](options.rows)
