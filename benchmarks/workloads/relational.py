"""Joins, aggregates, windows, duplicates, reshaping and long pipelines."""

import duckdb

from benchmarks.workloads import Trial, workload

OUT = {"format": "parquet", "path": "out"}


def number(seed, below, of="n"):
    return f"CAST(hash({of}, {seed}) % {below} AS INT)"


def skewed(seed, below):
    """Half of the rows have one key, and the others thin out."""
    return f"CAST(if({number(seed, 2)} = 0, 0, floor(pow({number(seed + 1, 10**6)} / 1e6, 4) * {below})) AS INT)"


def sales(size, key="n", customer=None):
    return f"""
        SELECT CAST({key} AS BIGINT) AS id, {customer or number(1, size // 10)} AS customer,
               {number(2, 20_000)} AS product, 'city ' || {number(3, 200)} AS city,
               DATE '2025-01-01' + {number(4, 730)} AS day, 1 + {number(5, 20)} AS quantity,
               CAST({number(6, 50_000)} / 100 AS DECIMAL(9, 2)) AS price
        FROM range({size}) t(n)"""


def customers(count):
    return f"""SELECT CAST(n AS INT) AS customer, 'customer ' || n AS name, 'segment ' || {number(7, 8)} AS segment
               FROM range({count}) t(n)"""


PRODUCTS = f"SELECT CAST(n AS INT) AS product, 'kind ' || {number(8, 50)} AS kind FROM range(20000) t(n)"


def trial(folder, is_new, files, steps, query, before=""):
    """`files` has each input's file name with the query that fills it."""
    for name, rows in files.items() if is_new else ():
        duckdb.execute(f"COPY ({rows}) TO '{folder / name}'")
    inputs = {name.partition(".")[0]: {"format": name.partition(".")[2], "path": name} for name in files}
    statements = f"{before} COPY ({query}) TO 'out/data.parquet'"
    script = f"import duckdb, os\nos.makedirs('out')\nduckdb.connect().execute({statements!r})\n"
    return Trial({"DuckDB": script}, {"name": "trial", "inputs": inputs, "transformations": steps, "output": OUT})


def _star(folder, size, is_new, customer=None):
    files = {"sales.parquet": sales(size, customer=customer), "customers.parquet": customers(size // 10)}
    steps = [
        {"type": "join", "input": "customers", "on": "customer"},
        {"type": "join", "input": "products", "on": "product", "how": "left"},
        {"type": "filter", "condition": "segment <> 'segment 0' AND quantity > 2"},
    ]
    query = """FROM 'sales.parquet' JOIN 'customers.parquet' USING (customer)
               LEFT JOIN 'products.parquet' USING (product) WHERE segment <> 'segment 0' AND quantity > 2"""
    return trial(folder, is_new, files | {"products.parquet": PRODUCTS}, steps, query)


@workload(10_000_000)
def joins(folder, size, is_new):
    return _star(folder, size, is_new)


@workload(10_000_000)
def joins_skewed(folder, size, is_new):
    return _star(folder, size, is_new, skewed(1, size // 10))


@workload(15_000_000)
def aggregates(folder, size, is_new):
    totals = ["sum(quantity * price) AS revenue", "count(*) AS sales", "max(day) AS last_day"]
    totals += ["count(DISTINCT city) AS cities", "avg(quantity) AS usual"]
    steps = [{"type": "group_by", "by": ["customer"], "agg": totals}]
    query = f"SELECT customer, {', '.join(totals)} FROM 'sales.parquet' GROUP BY customer"
    return trial(folder, is_new, {"sales.parquet": sales(size)}, steps, query)


def _windows(folder, size, is_new, customer=None):
    order = "PARTITION BY customer ORDER BY day, id"
    columns = {
        "place": f"row_number() OVER ({order})",
        "day_before": f"lag(day) OVER ({order})",
        "so_far": f"sum(price) OVER ({order} ROWS UNBOUNDED PRECEDING)",
    }
    query = f"SELECT *, {', '.join(f'{value} AS {name}' for name, value in columns.items())} FROM 'sales.parquet'"
    files = {"sales.parquet": sales(size, customer=customer)}
    return trial(folder, is_new, files, [{"type": "with_column", "columns": columns}], query)


@workload(4_000_000)
def windows(folder, size, is_new):
    return _windows(folder, size, is_new)


@workload(4_000_000)
def windows_skewed(folder, size, is_new):
    return _windows(folder, size, is_new, skewed(1, size // 10))


@workload(10_000_000)
def lookups_skewed(folder, size, is_new):
    files = {"sales.parquet": sales(size, customer=skewed(1, size // 10)), "customers.parquet": customers(size // 10)}
    steps = [{"type": "lookup", "input": name, "on": name[:-1]} for name in ("customers", "products")]
    unique = "SELECT error('repeated') FROM '{0}s.parquet' GROUP BY {0} HAVING count(*) > 1;"
    query = """SELECT s.*, name, segment, kind FROM 'sales.parquet' s
               LEFT JOIN 'customers.parquet' c ON s.customer = c.customer
               LEFT JOIN 'products.parquet' p ON s.product = p.product
               WHERE CASE WHEN c.customer IS NULL OR p.product IS NULL THEN error('missed') ELSE true END"""
    before = unique.format("customer") + unique.format("product")
    return trial(folder, is_new, files | {"products.parquet": PRODUCTS}, steps, query, before)


@workload(10_000_000)
def keep_last_skewed(folder, size, is_new):
    files = {"sales.parquet": sales(size, customer=skewed(1, size // 10))}
    steps = [{"type": "keep_last", "keys": ["customer"], "order_by": ["day", "id"]}]
    query = "FROM 'sales.parquet' QUALIFY row_number() OVER (PARTITION BY customer ORDER BY day DESC, id DESC) = 1"
    return trial(folder, is_new, files, steps, query)


def _duplicates(folder, size, is_new, key, file="sales.parquet", more="", keys=("id",)):
    """The rows of one key are equal, so that it does not matter which is kept."""
    rows = sales(size).replace(f"FROM range({size})", f"{more} FROM (SELECT {key} FROM range({size}) t(n))")
    steps = [{"type": "drop_duplicates", "columns": list(keys)}]
    query = f"SELECT DISTINCT {f'ON ({listed})' if (listed := ', '.join(keys)) else ''} * FROM '{file}'"
    return trial(folder, is_new, {file: rows}, steps, query)


FEW = f"if(n % 100 = 99, CAST({number(9, 'n')} AS BIGINT), n)"


@workload(6_000_000)
def duplicates_few(folder, size, is_new):
    return _duplicates(folder, size, is_new, FEW)


@workload(8_000_000)
def duplicates_half(folder, size, is_new):
    return _duplicates(folder, size, is_new, number(9, size * 5 // 8))


@workload(30_000_000)
def duplicates_most(folder, size, is_new):
    return _duplicates(folder, size, is_new, number(9, size // 1000))


@workload(10_000_000)
def duplicates_most_csv(folder, size, is_new):
    return _duplicates(folder, size, is_new, number(9, size // 1000), "sales.csv")


@workload(12_000_000)
def duplicates_skewed(folder, size, is_new):
    return _duplicates(folder, size, is_new, skewed(9, size))


@workload(1_000_000)
def duplicates_wide(folder, size, is_new):
    more = "".join(f", 'text ' || {number(at, 1000)} AS t{at}, {number(at, 10**6)} AS n{at}" for at in range(10, 35))
    return _duplicates(folder, size, is_new, FEW, more=f"{more}, md5(n::VARCHAR) AS code", keys=["code"])


@workload(8_000_000)
def duplicates_whole_rows(folder, size, is_new):
    return _duplicates(folder, size, is_new, FEW, keys=[])


@workload(8_000_000)
def sort(folder, size, is_new):
    steps = [{"type": "sort", "columns": ["city", "day", "id"]}]
    return trial(folder, is_new, {"sales.parquet": sales(size)}, steps, "FROM 'sales.parquet' ORDER BY city, day, id")


@workload(30_000_000)
def pivot(folder, size, is_new):
    steps = [{"type": "group_by", "by": ["day"], "pivot": "city", "agg": ["sum(price)"]}]
    query = "PIVOT 'sales.parquet' ON city USING sum(price) GROUP BY day"
    return trial(folder, is_new, {"sales.parquet": sales(size)}, steps, query)


def _numbers(size, columns):
    values = ", ".join(f"{number(at, 1000)} AS c{at}" for at in range(columns))
    return f"SELECT n AS id, {values} FROM range({size}) t(n)"


@workload(600_000)
def unpivot(folder, size, is_new):
    query = "FROM 'wide.parquet' UNPIVOT INCLUDE NULLS (value FOR name IN (COLUMNS(* EXCLUDE (id))))"
    return trial(folder, is_new, {"wide.parquet": _numbers(size, 50)}, [{"type": "unpivot", "keys": ["id"]}], query)


@workload(300_000)
def steps_over_500_columns(folder, size, is_new):
    steps, changed, tests = [], [], []
    for at in range(0, 500, 5):
        steps += [
            {"type": "with_column", "column": f"c{at}", "expression": f"c{at} + c{at + 1}"},
            {"type": "fill_na", "value": {f"c{at + 2}": 0}},
            {"type": "rename", "mappings": {f"c{at + 3}": f"renamed{at}"}},
            {"type": "filter", "condition": f"c{at} <> {at}"} if at % 25 == 0 else {"type": "drop", "columns": []},
        ]
        changed += [f"c{at} + c{at + 1} AS c{at}", f"c{at + 1}", f"coalesce(c{at + 2}, 0) AS c{at + 2}"]
        changed += [f"c{at + 3} AS renamed{at}", f"c{at + 4}"]
        tests += [f"c{at} <> {at}"] * (at % 25 == 0)
    query = f"FROM (SELECT id, {', '.join(changed)} FROM 'wide.parquet') WHERE {' AND '.join(tests)}"
    return trial(folder, is_new, {"wide.parquet": _numbers(size, 500)}, steps, query)


@workload(400_000)
def stacked_sql(folder, size, is_new):
    """Each of 200 queries adds a column, from one of the 300 that were read and the one added before."""
    added = [f"(c{at} + {f'n{at - 1}' if at % 10 else 1}) % 1000 AS n{at}" for at in range(200)]
    steps = [{"type": "sql", "query": f"SELECT *, {each} FROM _df"} for each in added]
    query = f"SELECT *, {', '.join(added)} FROM 'wide.parquet'"
    return trial(folder, is_new, {"wide.parquet": _numbers(size, 300)}, steps, query)


@workload(10_000_000)
def collect(folder, size, is_new):
    """All the sales of the products that once sold very well."""
    best = "quantity = 20 AND price > 498"
    steps = [
        {"type": "filter", "condition": best},
        {"type": "collect", "column": "product", "as": "best"},
        {"type": "filter", "from": "sales", "condition": "product IN ({{best}})"},
    ]
    query = f"FROM sales WHERE product IN (SELECT product FROM sales WHERE {best})"
    return trial(folder, is_new, {"sales.csv": sales(size)}, steps, query, "CREATE TABLE sales AS FROM 'sales.csv';")
