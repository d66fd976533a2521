"""Typical DataStage jobs, converted and then run."""

import duckdb

from benchmarks.workloads import Trial, workload
from levada.migrate.conversion import convert_job
from levada.migrate.readers import read_export, read_library
from tests.migrate.exports import Design, write

ORDERS = """
SELECT CAST(range AS INT) AS id, CAST(hash(range, 1) % {customers} AS INT) AS customer,
  CASE WHEN hash(range, 2) % 50 > 0 THEN
    [' Ann', 'bob', 'Cleo  ', 'Dev', 'Smith, Jo'][CAST(least(hash(range, 3) % 41 // 10, 4) + 1 AS INT)]
    || ' ' || left(md5(CAST(range AS VARCHAR)), 9) END AS name,
  ['NORTH', 'SOUTH', 'EAST', 'WEST'][CAST(hash(range, 4) % 4 + 1 AS INT)] AS region,
  CAST(hash(range, 5) % 20 AS INT) AS qty,
  CASE WHEN hash(range, 6) % 30 > 0 THEN CAST(hash(range, 7) % 99999 / 100 AS DECIMAL(9, 2)) END AS price,
  DATE '2020-01-01' + CAST(hash(range, 8) % 1500 AS INT) AS sold
FROM range({size})
"""
COLUMNS = ["id int", "customer int", "name varchar(30)?", "region varchar(8)", "qty int", "price decimal(9,2)?"]
COLUMNS += ["sold date"]
CSV = {"SchemaFormat": "final_delim=end, delim=',', quote=double, null_field=''", "firstLineColumnNames": "true"}
READ_CSV = """read_csv('orders.csv', header = true, auto_detect = false, ignore_errors = true, columns = {id: 'INT',
  customer: 'INT', name: 'VARCHAR', region: 'VARCHAR', qty: 'INT', price: 'DECIMAL(9,2)', sold: 'DATE'})"""
CLEAN = [
    "id int = raw.id",
    "name varchar(30) = UpCase(Trim(raw.name))",
    "code varchar(12) = raw.region[1, 2] : '-' : raw.customer",
    "amount decimal(12,2) = NullToZero(raw.price) * raw.qty",
    "due date = DateFromDaysSince(30, raw.sold)",
    "period varchar(6) = DateToString(raw.sold, '%yyyy%mm')",
    "size varchar(5) = If raw.qty > 10 Then 'big' Else 'small'",
]
PLAIN_CLEAN = """SELECT id, upper(trim(regexp_replace(name, '  +', ' ', 'g'))) AS name,
  left(region, 2) || '-' || customer AS code, CAST(coalesce(price, 0) * qty AS DECIMAL(12,2)) AS amount,
  sold + 30 AS due, strftime(sold, '%Y%m') AS period, if(qty > 10, 'big', 'small') AS size"""


def saved(folder, is_new, **queries):
    """Each query as the file that its name gives, with `_` for the dot."""
    for name, query in queries.items() if is_new else ():
        duckdb.execute(f"COPY ({query}) TO '{folder / name.replace('_', '.')}'")


def orders(size):
    return ORDERS.format(size=size, customers=max(size // 20, 1))


def copied(link, columns):
    return [f"{each} = {link}.{each.split()[0]}" for each in columns]


class Job(Design):
    def reads(self, link, target, columns, file, kind="stream", input=None, **pin):
        is_typed = file.endswith(".parquet")
        self.stage(f"{link}_file", "PxDataSet" if is_typed else "PxSequentialFile")
        output = {"dataset": file} if is_typed else {"file": [file], **pin}
        return self.link(link, f"{link}_file", target, columns, kind=kind, output=output, input=input)

    def keeps(self, link, source, columns, **more):
        self.stage(f"{link}_set", "PxDataSet")
        return self.link(link, source, f"{link}_set", columns, input={"dataset": f"out/{link}"}, **more)

    def trial(self, folder, *statements, outputs=(), **queries):
        """The plain script runs `statements`, and then writes each of `queries` to the folder of its name."""
        path = str(write(folder / "job.dsx", self))
        converted = convert_job(next(iter(read_export(path))), read_library([path]))
        assert not converted.findings.gaps, converted.findings.gaps
        outputs = outputs or tuple(f"out/{name}" for name in queries)
        copies = [f"COPY ({query}) TO 'out/{name}/data.parquet'" for name, query in queries.items()]
        lines = ["import os", "import duckdb", *(f"os.makedirs({each!r})" for each in ("out", *outputs[: len(copies)]))]
        lines += [f"duckdb.execute({each!r})" for each in (*statements, *copies)]
        return Trial({"DuckDB": "\n".join(lines) + "\n"}, converted.documents["pipeline.yaml"], outputs)


@workload(4_000_000)
def datastage_transform(folder, size, is_new):
    saved(folder, is_new, orders_csv=orders(size))
    job = Job("Clean").stage("Clean", "CTransformerStage").reads("raw", "Clean", COLUMNS, "orders.csv", **CSV)
    job.keeps("clean", "Clean", CLEAN, output={"Constraint": "raw.qty > 0"})
    job.keeps("nameless", "Clean", COLUMNS, kind="reject")
    return job.trial(
        folder,
        f"CREATE TABLE raw AS FROM {READ_CSV} WHERE qty > 0",
        clean=f"{PLAIN_CLEAN} FROM raw WHERE raw.name IS NOT NULL",
        nameless="FROM raw WHERE name IS NULL",
    )


@workload(4_000_000)
def datastage_file_to_file(folder, size, is_new):
    saved(folder, is_new, orders_csv=orders(size))
    job = Job("Clean").stage("Clean", "CTransformerStage").stage("Write", "PxSequentialFile")
    job.reads("raw", "Clean", COLUMNS, "orders.csv", **CSV)
    target = {"file": ["out/orders.txt"], "SchemaFormat": "final_delim=end, delim='|', quote=none"}
    job.link("clean", "Clean", "Write", CLEAN, output={"Constraint": "raw.qty > 0"}, input=target)
    rows = f"{PLAIN_CLEAN} FROM {READ_CSV} AS raw WHERE qty > 0 AND raw.name IS NOT NULL"
    padded = "if(amount < 0, '-', ' ') || lpad(CAST(abs(amount) AS VARCHAR), 13, '0')"
    copy = f"COPY (SELECT * REPLACE ({padded} AS amount) FROM ({rows})) TO 'out/orders.txt' (DELIM '|', HEADER false)"
    return job.trial(folder, copy, outputs=("out/orders.txt",))


@workload(5_000_000)
def datastage_fixed_width(folder, size, is_new):
    line = "printf('%09d%07d%-30s%-8s%03d%010.2f', id, customer, coalesce(name, ''), region, qty, coalesce(price, 0))"
    if is_new:
        lines = f"SELECT {line} || strftime(sold, '%Y%m%d') FROM ({orders(size)})"
        duckdb.execute(f"COPY ({lines}) TO '{folder}/orders.txt' (HEADER false, QUOTE '')")
    columns = "id int {width=9}; customer int {width=7}; name char(30); region char(8); qty int {width=3}; "
    columns += "price decimal(9,2) {width=10}; sold date {date_format='%yyyy%mm%dd'}"
    job = Job("Load").stage("Copy", "PxCopy")
    job.reads("raw", "Copy", columns, "orders.txt", SchemaFormat="final_delim=end, delim=none, quote=none")
    job.keeps("orders", "Copy", [each.partition(" {")[0] for each in columns.split("; ")])
    fields = """TRY_CAST(substr(line, 1, 9) AS INT) AS id, TRY_CAST(substr(line, 10, 7) AS INT) AS customer,
      substr(line, 17, 30) AS name, substr(line, 47, 8) AS region, TRY_CAST(substr(line, 55, 3) AS INT) AS qty,
      TRY_CAST(substr(line, 58, 10) AS DECIMAL(9,2)) AS price,
      CAST(try_strptime(substr(line, 68, 8), '%Y%m%d') AS DATE) AS sold"""
    lines = "read_csv('orders.txt', columns = {line: 'VARCHAR'}, auto_detect = false, delim = '', quote = '')"
    typed = f"WITH typed AS MATERIALIZED (SELECT {fields} FROM {lines})"
    return job.trial(folder, orders=f"{typed} FROM typed WHERE COLUMNS(*) IS NOT NULL")


@workload(150_000)
def datastage_wide(folder, size, is_new):
    kinds = [
        ("int?", "INT", "CAST({} % 100000 AS INT)", "NullToZero(raw.{0})", "coalesce({0}, 0)"),
        ("varchar(20)?", "VARCHAR", "'w' || {} % 100000", "UpCase(raw.{0})", "upper({0})"),
        ("decimal(9,2)?", "DECIMAL(9,2)", "CAST({} % 99999 / 100 AS DECIMAL(9,2))", "raw.{0}", "{0}"),
        ("date?", "DATE", "DATE '2020-01-01' + CAST({} % 1500 AS INT)", "DateOffsetByDays(raw.{0}, 1)", "{0} + 1"),
    ]
    columns = {f"c{at}": kinds[at % 4] for at in range(300)}
    values = ", ".join(f"{each[2].format(f'hash(range, {name!r})')} AS {name}" for name, each in columns.items())
    saved(folder, is_new, wide_csv=f"SELECT {values} FROM range({size})")
    job = Job("Wide").stage("Clean", "CTransformerStage")
    job.reads("raw", "Clean", [f"{name} {each[0]}" for name, each in columns.items()], "wide.csv", **CSV)
    job.keeps("wide", "Clean", [f"{name} {each[0]} = {each[3].format(name)}" for name, each in columns.items()])
    types = {name: each[1] for name, each in columns.items()}
    source = f"read_csv('wide.csv', header = true, auto_detect = false, ignore_errors = true, columns = {types})"
    derived = ", ".join(f"{each[4].format(name)} AS {name}" for name, each in columns.items())
    return job.trial(folder, wide=f"SELECT {derived} FROM {source}")


@workload(9_000_000)
def datastage_lookup_and_join(folder, size, is_new):
    count = max(size // 20, 1)
    saved(
        folder,
        is_new,
        orders_parquet=orders(size),
        customers_parquet=f"""SELECT CAST(range % {count} AS INT) AS customer, 'tier ' || hash(range) % 9 AS tier
          FROM range({count + count // 50}) WHERE range % 25 > 0""",
        days_parquet="SELECT DATE '2020-01-01' + CAST(range AS INT) AS sold, range // 7 AS week FROM range(1400)",
    )
    job = Job("Enrich").stage("Tier", "PxLookup").stage("Week", "PxJoin", key=["sold"], operator="leftouterjoin")
    job.reads("raw", "Tier", COLUMNS, "orders.parquet")
    reference = "customer int key ~ raw.customer; tier varchar(9)"
    job.reads("customers", "Tier", reference, "customers.parquet", "reference", {"LookupFail": "reject"})
    job.link("known", "Tier", "Week", [*copied("raw", COLUMNS), "tier varchar(9) = customers.tier"])
    job.keeps("unknown", "Tier", COLUMNS, kind="reject").reads("days", "Week", "sold date; week bigint", "days.parquet")
    job.keeps("enriched", "Week", [*copied("known", [*COLUMNS, "tier varchar(9)"]), "week bigint = days.week"])
    return job.trial(
        folder,
        """CREATE TABLE tiers AS SELECT customer, arg_min(tier, file_row_number) AS tier
          FROM 'customers.parquet' GROUP BY customer""",
        enriched="""SELECT * REPLACE (coalesce(week, 0) AS week) FROM 'orders.parquet' JOIN tiers USING (customer)
          LEFT JOIN 'days.parquet' USING (sold)""",
        unknown="FROM 'orders.parquet' ANTI JOIN tiers USING (customer)",
    )


@workload(12_000_000)
def datastage_sort_and_aggregate(folder, size, is_new):
    saved(folder, is_new, orders_parquet=orders(size))
    job = Job("Latest").stage("Sort", "PxSort", key=["customer", "qty", "sold"], stable="stable")
    job.stage("Last", "PxRemDup", key=["customer", "qty"], keep="last")
    job.stage("Sum", "PxAggregator", key=["region", "sold"], reduce=[("price", {"sum": "total", "decimal": "18,2"})])
    job.reads("raw", "Sort", COLUMNS, "orders.parquet").link("sorted", "Sort", "Last", copied("raw", COLUMNS))
    job.link("last", "Last", "Sum", copied("sorted", COLUMNS))
    results = [*copied("last", ["region varchar(8)", "sold date"]), "total decimal(18,2) = Sum(last.price)"]
    last = """SELECT region, sold, price FROM 'orders.parquet'
      QUALIFY row_number() OVER (PARTITION BY customer, qty ORDER BY sold DESC, file_row_number DESC) = 1"""
    totals = f"SELECT region, sold, coalesce(sum(price), 0) AS total FROM ({last}) GROUP BY ALL"
    return job.keeps("totals", "Sum", results).trial(folder, totals=totals)


def by_customer(variables, columns):
    job = Job("Running").stage("Run", "CTransformerStage", variables=variables)
    job.reads("raw", "Run", COLUMNS, "orders.parquet", input={"Sort": "tsort -key customer -asc -key id -asc"})
    return job.keeps("running", "Run", [*copied("raw", COLUMNS[:2]), *columns])


@workload(9_000_000)
def datastage_running_totals(folder, size, is_new):
    saved(folder, is_new, orders_parquet=orders(size))
    variables = [
        "isNew int = raw.customer <> previous",
        "total decimal(18,2) = If isNew Then NullToZero(raw.price) Else total + NullToZero(raw.price)",
        "place int = If isNew Then 1 Else place + 1",
        "previous int init -1 = raw.customer",
    ]
    running = """SELECT id, customer, sum(coalesce(price, 0)) OVER own AS total, row_number() OVER own AS place
      FROM 'orders.parquet' WINDOW own AS (PARTITION BY customer ORDER BY id ROWS UNBOUNDED PRECEDING)
      ORDER BY customer, id"""
    return by_customer(variables, ["total decimal(18,2) = total", "place int = place"]).trial(folder, running=running)


@workload(7_000_000)
def datastage_fold(folder, size, is_new):
    """A stock level that cannot fall below nothing. The plain script knows its closed form."""
    saved(folder, is_new, orders_parquet=orders(size))
    variables = [
        "stock int = If raw.customer <> previous Then 0 Else Max(stock + raw.qty - 10, 0)",
        "previous int init -1 = raw.customer",
    ]
    window = "WINDOW own AS (PARTITION BY customer ORDER BY id ROWS UNBOUNDED PRECEDING)"
    sums = f"SELECT id, customer, sum(qty - 10) OVER own AS net FROM 'orders.parquet' {window}"
    running = f"SELECT id, customer, CAST(net - min(net) OVER own AS INT) AS stock FROM ({sums}) {window} ORDER BY 2, 1"
    return by_customer(variables, ["stock int = stock"]).trial(folder, running=running)


@workload(8_000_000)
def datastage_loop(folder, size, is_new):
    tags = "array_to_string(list_transform(range(1 + range % 5), lambda n: 'tag' || hash(range, n) % 999), '/')"
    saved(folder, is_new, tagged_parquet=f"SELECT CAST(range AS INT) AS id, {tags} AS tags FROM range({size})")
    job = Job("Tags").stage(
        "Split",
        "CTransformerStage",
        variables="count int = Dcount(raw.tags, '/')",
        loop_condition="@ITERATION <= count",
        loop_variables="tag varchar(20) = Field(raw.tags, '/', @ITERATION)",
    )
    job.reads("raw", "Split", "id int; tags varchar(100)", "tagged.parquet")
    job.keeps("tags", "Split", "id int = raw.id; place int = @ITERATION; tag varchar(20) = tag")
    split = "SELECT id, string_split(tags, '/') AS parts FROM 'tagged.parquet'"
    return job.trial(
        folder, tags=f"SELECT id, generate_subscripts(parts, 1) AS place, unnest(parts) AS tag FROM ({split})"
    )


@workload(9_000_000)
def datastage_change_capture(folder, size, is_new):
    saved(
        folder,
        is_new,
        before_parquet=f"FROM ({orders(size)}) WHERE id % 50 <> 1",
        after_parquet=f"""SELECT * REPLACE (qty + CAST(id % 20 = 0 AS INT) AS qty)
          FROM ({orders(size)}) WHERE id % 50 <> 2""",
    )
    job = Job("Changes").stage("Compare", "PxChangeCapture", key=["id"], selection="allvalues")
    job.reads("before", "Compare", COLUMNS, "before.parquet").reads("after", "Compare", COLUMNS, "after.parquet")
    job.keeps("changes", "Compare", [*copied("after", COLUMNS), "change_code tinyint = ChangeCode()"])
    names = [each.split()[0] for each in COLUMNS]
    values = ", ".join(f"if(a.id IS NULL, b.{each}, a.{each}) AS {each}" for each in names)
    differs = " OR ".join(f"a.{each} IS DISTINCT FROM b.{each}" for each in names)
    changes = f"""SELECT {values}, CASE WHEN b.id IS NULL THEN 1 WHEN a.id IS NULL THEN 2 ELSE 3 END AS change_code
      FROM 'before.parquet' AS b FULL JOIN 'after.parquet' AS a ON a.id = b.id WHERE {differs}"""
    return job.trial(folder, changes=changes)
