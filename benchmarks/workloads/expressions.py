"""Pipelines whose time goes into their expressions."""

import duckdb

from benchmarks.functions import MACROS, ROWS, pages, seeded
from benchmarks.workloads import Trial, workload


def _written(folder, definitions, size, kept):
    """DuckDB computes only the columns that are `kept`, and those that they read."""
    with duckdb.connect() as connection:
        connection.execute(MACROS)
        connection.execute(f"COPY (SELECT {kept} FROM ({seeded(definitions, size)})) TO '{folder / 'in.parquet'}'")


def _trial(*selections):
    """Each selection has, by column, its Spark SQL and its DuckDB SQL."""
    steps, query = [], "FROM 'in.parquet'"
    for columns in selections:
        steps.append({"type": "select", "columns": [f"{pair[0]} AS {name}" for name, pair in columns.items()]})
        query = f"SELECT {', '.join(f'{pair[-1]} AS {name}' for name, pair in columns.items())} FROM ({query})"
    statement = f"COPY ({query}) TO 'out/data.parquet'"
    script = f"import duckdb, os\nos.makedirs('out')\nduckdb.connect().execute({statement!r})\n"
    source = {"format": "parquet", "path": "in.parquet", "ingestion_ts": False}
    document = {
        "name": "trial",
        "input": source,
        "transformations": steps,
        "output": {"format": "parquet", "path": "out"},
    }
    return Trial({"DuckDB": script}, document)


def _replaced(value, pattern, replacement):
    return (
        f"regexp_replace({value}, r'{pattern}', '{replacement}')",
        f"regexp_replace({value}, '{pattern}', '{replacement}', 'g')",
    )


@workload(20_000, "texts of 5 kB")
def text_cleaning(folder, size, is_new):
    if is_new:
        _written(folder, pages(5000), size, "page")
    return _trial(
        {"page": _replaced("page", r"\s+$", "")},
        {"page": _replaced("lower(trim(page))", "[,;.]", "")},
        {
            "page": ("page",),
            "words": ("size(split(page, ' '))", "len(string_split(page, ' '))"),
            "opening": ("substring(page, 1, 80)",),
            "mentions": (r"page RLIKE r'\bdelta echo\b'", r"regexp_matches(page, '\bdelta echo\b')"),
            "digest": ("md5(page)",),
        },
    )


@workload(4_000_000)
def dates_and_money(folder, size, is_new):
    if is_new:
        _written(folder, ROWS, size, "id, quantity, discount, tax, money_text, local_day_text, moment_text")
    typed = {
        **{name: (name,) for name in ("id", "quantity", "discount", "tax")},
        "price": ("CAST(money_text AS DECIMAL(15,2))",),
        "sold": ("to_date(local_day_text, 'dd/MM/yyyy')", "CAST(strptime(local_day_text, '%d/%m/%Y') AS DATE)"),
        "paid": ("CAST(moment_text AS TIMESTAMP_NTZ)", "CAST(moment_text AS TIMESTAMP)"),
    }
    derived = {
        "id": ("id",),
        "total": ("round(price * (1 - discount) * (1 + tax), 2)",),
        # A double would round some ties the other way.
        "each_one": ("round(price / quantity, 2)", "round(decimal_division(price, quantity, 7), 2)"),
        "due": ("last_day(add_months(sold, 1))", "last_day(sold + INTERVAL 1 MONTH)"),
        "late": ("datediff(paid, sold)", "CAST(paid AS DATE) - sold"),
        "period": ("date_format(sold, 'yyyy-MM')", "strftime(sold, '%Y-%m')"),
    }
    return _trial(typed, derived)


@workload(3_000_000)
def json_column(folder, size, is_new):
    if is_new:
        _written(folder, ROWS, size, "json")
    schema = "id bigint, amount decimal(12,2), day date, user struct<name string, age int>, tags array<string>"
    structure = (
        '{"id": "BIGINT", "amount": "DECIMAL(12,2)", "day": "DATE", "user": {"name": "VARCHAR", "age": "INTEGER"},'
        ' "tags": ["VARCHAR"]}'
    )
    parsed = {
        "event": (f"from_json(json, '{schema}')", f"from_json(json, '{structure}')"),
        "kind": ("get_json_object(json, '$.kind')", "json ->> '$.kind'"),
    }
    fields = {name.rpartition(".")[2]: (f"event.{name}",) for name in ("id", "amount", "day", "user.name", "tags")}
    return _trial(parsed, {**fields, "kind": ("kind",)})
