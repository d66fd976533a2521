"""Each step beside plain DuckDB SQL that does the same job, checks on the data included."""

import json
import sys
from typing import NamedTuple

import duckdb

from benchmarks.harness import LEVADA, WORK, Contender, compare

PLAIN = "import duckdb, os, sys; os.makedirs('out/a'); os.makedirs('out/b'); duckdb.connect().execute(sys.argv[1])"
COLUMNS = ("id", "customer", "city", "q1", "q2", "q3")
DIMENSION = {"format": "parquet", "path": "dimension.parquet"}
BEFORE = {"format": "parquet", "path": "before.parquet"}


class Case(NamedTuple):
    step: dict | None
    queries: tuple[str, ...]
    """One for each output."""
    before: str = ""
    source: dict = {"format": "parquet", "path": "facts.parquet"}


def listed(template, names=COLUMNS, separator=", "):
    return separator.join(template.format(each) for each in names)


def unique(table):
    return f"SELECT error('repeated') FROM {table} GROUP BY id HAVING count(*) > 1;"


CHANGED = f"({listed('f.{0} IS DISTINCT FROM b.{0}', COLUMNS[1:], ' OR ')})"
# No id is null, which lets the plain queries do without a marker column for each side.
PAIRED = "'facts.parquet' f FULL JOIN {} b ON f.id IS NOT DISTINCT FROM b.id"
BOTH_UNIQUE = unique("'facts.parquet'") + unique("'before.parquet'")
CURRENT = "(FROM 'dimension.parquet' WHERE valid_to IS NULL)"
CASES = {
    "keep_last": Case(
        {"type": "keep_last", "keys": ["customer"], "order_by": "id"},
        ("FROM 'facts.parquet' QUALIFY row_number() OVER (PARTITION BY customer ORDER BY id DESC) = 1",),
    ),
    "lookup": Case(
        {"type": "lookup", "input": {"format": "parquet", "path": "customers.parquet"}, "on": "customer"},
        (
            """SELECT f.*, c.name FROM 'facts.parquet' f LEFT JOIN 'customers.parquet' c ON f.customer = c.customer
               WHERE CASE WHEN c.customer IS NULL THEN error('missed') ELSE true END""",
        ),
        unique("(SELECT customer AS id FROM 'customers.parquet')"),
    ),
    "route": Case(
        {"type": "route", "routes": {"a": "q1 < 300"}, "otherwise": "b"},
        ("FROM 'facts.parquet' WHERE q1 < 300", "FROM 'facts.parquet' WHERE (q1 < 300) IS NOT TRUE"),
    ),
    "unpivot": Case(
        {"type": "unpivot", "columns": ["q1", "q2", "q3"]},
        ("FROM 'facts.parquet' UNPIVOT INCLUDE NULLS (value FOR name IN (q1, q2, q3))",),
    ),
    "limit": Case(
        {"type": "limit", "count": 1000, "order_by": ["q1 desc", "id"]},
        ("FROM 'facts.parquet' ORDER BY q1 DESC, id LIMIT 1000",),
    ),
    "sample": Case(
        {"type": "sample", "fraction": 0.125, "keys": ["id"]},
        ("FROM 'facts.parquet' WHERE md5('0|' || id) < '2'",),
    ),
    "range": Case(None, ("SELECT range AS id FROM range({rows})",), source={"format": "range"}),
    "surrogate_key": Case(
        {"type": "surrogate_key", "column": "sk", "order_by": ["customer", "id"], "after": DIMENSION},
        (
            """SELECT (SELECT max(sk) FROM 'dimension.parquet') + row_number() OVER (ORDER BY customer, id) AS sk, *
               FROM 'facts.parquet'""",
        ),
    ),
    "change_capture": Case(
        {"type": "change_capture", "input": BEFORE, "keys": ["id"]},
        (
            f"""SELECT {listed("if(f.id IS NULL, b.{0}, f.{0}) AS {0}")},
                       CASE WHEN b.id IS NULL THEN 'insert' WHEN f.id IS NULL THEN 'delete' ELSE 'update' END AS change
                FROM {PAIRED.format("'before.parquet'")} WHERE f.id IS NULL OR b.id IS NULL OR {CHANGED}""",
        ),
        BOTH_UNIQUE,
    ),
    "scd1": Case(
        {"type": "scd1", "input": BEFORE, "keys": ["id"]},
        (f"""SELECT {listed("if(f.id IS NULL, b.{0}, f.{0}) AS {0}")} FROM {PAIRED.format("'before.parquet'")}""",),
        BOTH_UNIQUE,
    ),
    "scd2": Case(
        {"type": "scd2", "input": DIMENSION, "keys": ["id"], "surrogate_key": "sk", "effective": "DATE '2026-02-01'"},
        (
            """SELECT d.* REPLACE (coalesce(d.valid_to, if(n.id IS NULL, NULL, DATE '2026-02-01')) AS valid_to)
                FROM 'dimension.parquet' d LEFT JOIN new n ON d.id = n.id
                UNION ALL
                SELECT (SELECT max(sk) FROM 'dimension.parquet') + row_number() OVER (ORDER BY id), *,
                       DATE '2026-02-01', NULL FROM new""",
        ),
        unique("'facts.parquet'")
        + unique(CURRENT)
        + f"""CREATE TEMP TABLE new AS SELECT f.* FROM {PAIRED.format(CURRENT).replace("FULL", "LEFT")}
              WHERE b.id IS NULL OR {CHANGED};""",
    ),
}


def project(rows, seed=1):
    """Ten facts a customer. Since the state before, 5% of the facts are new, 5% are gone and 5% have changed."""
    folder = WORK / f"steps-{rows}"
    if not (folder / "dimension.parquet").exists():
        folder.mkdir(parents=True, exist_ok=True)
        customers = max(rows // 10, 1)
        facts = f"""SELECT id, CAST(hash(id, {seed}, 0) % {customers} AS INT) AS customer,
                           'city ' || hash(id, {seed}, 1) % 5000 AS city,
                           {listed(f"CAST(hash(id, {seed}, '{{0}}') % 1000 AS INT) AS {{0}}", COLUMNS[3:])}"""
        tables = {
            "facts": f"{facts} FROM range({rows // 20}, {rows + rows // 20}) t(id)",
            "customers": f"SELECT CAST(n AS INT) AS customer, 'customer ' || n AS name FROM range({customers}) t(n)",
            "before": f"SELECT * REPLACE (if(id % 20 = 0, -1, q1) AS q1) FROM ({facts} FROM range({rows}) t(id))",
            "dimension": f"""SELECT id + 1 AS sk, *, DATE '2026-01-01' AS valid_from,
                                    if(id % 100 = 1, DATE '2026-01-15', NULL) AS valid_to
                             FROM '{folder}/before.parquet'""",
        }
        for name, query in tables.items():
            duckdb.execute(f"COPY ({query}) TO '{folder}/{name}.parquet'")
    return folder


def contenders(name, folder, rows):
    case = CASES[name]
    outputs = [f"out/{each}" for each in "ab"[: len(case.queries)]]
    document = {
        "name": name,
        "inputs": {"facts": case.source | ({} if case.step else {"options": {"count": rows}})},
        "transformations": [case.step] if case.step else [],
        "outputs": [
            {"format": "parquet", "path": each} | ({"from": each[-1]} if outputs[1:] else {}) for each in outputs
        ],
    }
    (folder / f"{name}.json").write_text(json.dumps(document))
    copies = [f"COPY ({query}) TO '{each}/data.parquet';" for query, each in zip(case.queries, outputs, strict=True)]
    script = case.before + "".join(copies).replace("{rows}", str(rows))
    ours = Contender("Levada", [*LEVADA, "run", f"{name}.json"])
    return [ours, Contender("plain DuckDB", [sys.executable, "-c", PLAIN, script])], outputs


def main(rows=10_000_000, names=tuple(CASES)):
    folder = project(rows)
    for name in names:
        pair, outputs = contenders(name, folder, rows)
        compare(f"{name}, {rows:,} rows", folder, pair, outputs=outputs)
