"""Pipelines with rules, a quarantine and several outputs."""

import duckdb

from benchmarks.workloads import Trial, workload

_EMAIL = r"^[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}$"
_COUNTRIES = ["BR", "PT", "ES", "FR", "DE", "US", "CN", "JP"]
_STATUSES = ["new", "paid", "sent", "returned"]


def _orders(folder, rows, name, faults_in=1000):
    """Each of five kinds of fault is in one row of `faults_in`."""
    duckdb.execute(f"""COPY (SELECT if(n % 1000 = 999, n - 500, n) + 100000 AS id,
        if(hash(n, 1) % {faults_in} = 0, NULL, (hash(n, 2) % 200000)::INT) AS customer,
        'user' || hash(n, 2) % 200000 || if(hash(n, 3) % {faults_in} = 0, '', '@example.com') AS email,
        {_COUNTRIES}[1 + (hash(n, 4) % 8)::INT] AS country,
        if(hash(n, 5) % {faults_in} = 0, 'lost', {_STATUSES}[1 + (hash(n, 6) % 4)::INT]) AS status,
        if(hash(n, 7) % {faults_in} = 0, -1, hash(n, 8) % 100000 / 100) AS amount,
        (1 + hash(n, 9) % 20)::INT AS quantity,
        DATE '2026-01-01' + (n * 365 // {rows})::INT AS ordered,
        ordered + if(hash(n, 10) % {faults_in} = 0, -3, (hash(n, 11) % 9)::INT) AS shipped,
        'Street ' || hash(n, 12) % 90000 || ', door ' || hash(n, 13) % 40 AS address
        FROM range({rows}) t(n)) TO '{folder}/{name}'""")


def _not_null(name):
    return {"type": "not_null", "column": name}, f"{name} IS NULL"


def _range(name, low, high):
    return {"type": "range", "column": name, "min": low, "max": high}, f"{name} NOT BETWEEN {low} AND {high}"


def _allowed(name, values):
    return {"type": "allowed_values", "column": name, "values": values}, f"{name} NOT IN {tuple(values)}"


def _regex(name, pattern):
    rule = {"type": "regex", "column": name, "pattern": pattern, "nulls": "pass"}
    return rule, f"NOT regexp_matches({name}, '{pattern}')"


def _logic(condition):
    return {"type": "logic", "condition": condition}, f"({condition}) IS NOT TRUE"


_ORDER_RULES = [
    ({"type": "unique", "column": "id"}, "id IN (SELECT id FROM orders GROUP BY id HAVING count(*) > 1)"),
    _not_null("id"),
    _not_null("customer"),
    _not_null("email"),
    _regex("email", _EMAIL),
    _allowed("country", _COUNTRIES),
    _allowed("status", _STATUSES),
    _range("amount", 0, 1000),
    _range("quantity", 1, 100),
    _logic("shipped >= ordered"),
]


def _source(name):
    return {"format": name.rpartition(".")[2], "path": name, "ingestion_ts": False}


def _output(name, *steps, **more):
    return {"format": "parquet", "path": f"out/{name}", "transformations": list(steps), **more}


def _script(statements, outputs):
    """Each output is a query. What the statements select is fetched, as the rules' results would be."""
    lines = ["import os", "import duckdb", "db = duckdb.connect()"]
    lines += [f"print(db.execute({each!r}).fetchall())" for each in statements]
    for name, query in outputs.items():
        lines += [f"os.makedirs('out/{name}')", f"db.execute({f'''COPY ({query}) TO 'out/{name}/data.parquet' '''!r})"]
    return "\n".join(lines)


def _trial(document, outputs, **statements):
    plain = {name: _script(each, outputs) for name, each in statements.items()}
    return Trial(plain, {"name": "rules", **document}, tuple(f"out/{each}" for each in outputs))


def _quarantined(name, rules, more=()):
    """`more` has further outputs of all the rows, each beside its query."""
    flags = [f"f{at}" for at in range(len(rules))]
    tested = ", ".join(f"coalesce({test}, false) AS {flag}" for flag, (_, test) in zip(flags, rules, strict=True))
    counts = f"SELECT {', '.join(f'count_if({each})' for each in flags)} FROM marked"
    if name.endswith(".csv"):
        # The file is parsed once. The rows that repeat an id are then found in the table.
        statements = [f"CREATE TABLE orders AS FROM '{name}'", f"CREATE VIEW marked AS SELECT *, {tested} FROM orders"]
        stored = {"stored rows": [*statements, counts]}
        statements = [statements[0], statements[1].replace("VIEW", "TABLE")]
    else:
        statements = [f"CREATE VIEW orders AS FROM '{name}'", f"CREATE TABLE marked AS SELECT *, {tested} FROM orders"]
        stored = {}
    own, fails = f"* EXCLUDE ({', '.join(flags)})", " OR ".join(flags)
    codes = ", ".join(f"if({flag}, 'R{at}', NULL)" for at, flag in enumerate(flags))
    outputs = {
        "valid": f"SELECT {own} FROM marked WHERE NOT ({fails})",
        "invalid": f"SELECT {own}, list_filter([{codes}], lambda x: x IS NOT NULL) AS why FROM marked WHERE {fails}",
        **{output["path"].removeprefix("out/"): query.format(own=own) for output, query in more},
    }
    validations = {
        "on_failure": "warn",
        "rules": [{"code": f"R{at}", **rule} for at, (rule, _) in enumerate(rules)],
        "outputs": {"valid": _output("valid"), "invalid": _output("invalid", annotate="why")},
    }
    document = {"input": _source(name), "validations": validations, "outputs": [output for output, _ in more]}
    return _trial(document, outputs, DuckDB=[*statements, counts], **stored)


def _totals(name, key):
    step = {"type": "group_by", "by": [key], "agg": ["count(*) AS orders", "sum(quantity) AS items"]}
    return _output(
        name, step
    ), f"SELECT {key}, count(*) AS orders, sum(quantity)::BIGINT AS items FROM marked GROUP BY 1"


def _filtered(name, condition):
    return _output(name, {"type": "filter", "condition": condition}), f"SELECT {{own}} FROM marked WHERE {condition}"


_MORE = [_filtered("large", "amount > 900"), _totals("by_country", "country"), _totals("by_day", "ordered")]


@workload(2_000_000)
def quarantine_csv(folder, size, is_new):
    if is_new:
        _orders(folder, size, "orders.csv")
    return _quarantined("orders.csv", _ORDER_RULES, _MORE)


@workload(3_000_000)
def quarantine_parquet(folder, size, is_new):
    if is_new:
        _orders(folder, size, "orders.parquet")
    return _quarantined("orders.parquet", _ORDER_RULES, _MORE)


@workload(3_000_000)
def half_fail(folder, size, is_new):
    if is_new:
        _orders(folder, size, "orders.parquet", faults_in=8)
    return _quarantined("orders.parquet", _ORDER_RULES)


@workload(600_000)
def hundred_rules(folder, size, is_new):
    """Over 61 columns."""
    rules, values = [_ORDER_RULES[0]], ["n AS id"]
    for at in range(15):
        values += [
            f"if(hash(n, {at}, 1) % 5000 = 0, NULL, hash(n, {at}, 2) % 100000 / 100) AS amount{at}",
            f"(hash(n, {at}, 3) % 5001)::INT AS count{at}",
            f"if(hash(n, {at}, 4) % 5000 = 0, 'lost', {_STATUSES}[1 + (hash(n, {at}, 5) % 4)::INT]) AS status{at}",
            f"if(hash(n, {at}, 6) % 5000 = 0, 'x', 'AB-') || 10000 + hash(n, {at}, 7) % 90000 AS code{at}",
        ]
        rules += [
            *(_not_null(f"amount{at}"), _range(f"amount{at}", 0, 1000), _range(f"count{at}", 1, 9999)),
            *(_allowed(f"status{at}", _STATUSES), _not_null(f"code{at}"), _regex(f"code{at}", "^[A-Z]{2}-[0-9]+$")),
            _logic(f"count{at} > 0 OR status{at} = 'new'"),
        ]
    if is_new:
        duckdb.execute(f"COPY (SELECT {', '.join(values)} FROM range({size}) t(n)) TO '{folder}/orders.parquet'")
    return _quarantined("orders.parquet", rules[:100])


def _gate(name):
    """Rules that all pass guard one output."""
    tests = [f"count_if({test})" for _, test in _ORDER_RULES[1:]]
    counts = f"SELECT count(*) - count(DISTINCT id), {', '.join(tests)} FROM orders"
    rules = [{**rule, "must_be": "< 10000"} for rule, _ in _ORDER_RULES]
    document = {"input": _source(name), "validations": {"rules": rules}, "output": _output("orders")}
    kind = "TABLE" if name.endswith(".csv") else "VIEW"
    return _trial(document, {"orders": "FROM orders"}, DuckDB=[f"CREATE {kind} orders AS FROM '{name}'", counts])


@workload(2_000_000)
def gate_csv(folder, size, is_new):
    if is_new:
        _orders(folder, size, "orders.csv")
    return _gate("orders.csv")


@workload(4_000_000)
def gate_parquet(folder, size, is_new):
    if is_new:
        _orders(folder, size, "orders.parquet")
    return _gate("orders.parquet")


@workload(20_000_000)
def clean_columns(folder, size, is_new):
    """Twenty files whose statistics prove all the rules but one, and an output that reads two other columns."""
    if is_new:
        _orders(folder, size, "orders.parquet", faults_in=2**62)
        (folder / "orders").mkdir()
        duckdb.execute(f"""COPY (FROM '{folder}/orders.parquet') TO '{folder}/orders'
            (FORMAT parquet, ROW_GROUPS_PER_FILE {size // 20 // 122_880 + 1})""")
        (folder / "orders.parquet").unlink()
    rules = [
        *map(_not_null, ("id", "customer", "email", "address", "ordered", "shipped")),
        *(_range("amount", 0, 1000), _range("customer", 0, 500_000), _allowed("status", _STATUSES)),
        _logic("shipped >= DATE '2026-01-01'"),
    ]
    counts = f"SELECT {', '.join(f'count_if({test})' for _, test in rules)} FROM marked"
    output, query = _totals("by_country", "country")
    source = _source("orders.parquet") | {"path": "orders"}
    document = {"input": source, "validations": {"rules": [rule for rule, _ in rules]}, "output": output}
    return _trial(document, {"by_country": query}, DuckDB=["CREATE VIEW marked AS FROM 'orders/*.parquet'", counts])


def _from_orders(name):
    """With and without a table, for a source that is cheap to read again."""
    kinds = {"DuckDB": "TABLE"} if name.endswith(".csv") else {"DuckDB": "TABLE", "DuckDB views": "VIEW"}
    return {label: [f"CREATE {kind} marked AS FROM '{name}'"] for label, kind in kinds.items()}


def _ten_outputs(name):
    conditions = ["amount > 900", "country = 'BR'", "status = 'returned'", "quantity = 1", "customer IS NULL"]
    parts = [_filtered(f"part{at}", each) for at, each in enumerate(conditions)]
    parts += [_totals(f"by_{key}", key) for key in ("country", "status", "ordered", "customer", "quantity")]
    outputs = {output["path"].removeprefix("out/"): query.format(own="*") for output, query in parts}
    return _trial({"input": _source(name), "outputs": [each for each, _ in parts]}, outputs, **_from_orders(name))


@workload(2_500_000)
def ten_outputs_csv(folder, size, is_new):
    if is_new:
        _orders(folder, size, "orders.csv")
    return _ten_outputs("orders.csv")


@workload(5_000_000)
def ten_outputs_parquet(folder, size, is_new):
    if is_new:
        _orders(folder, size, "orders.parquet")
    return _ten_outputs("orders.parquet")


@workload(3_000_000)
def ten_routes(folder, size, is_new):
    if is_new:
        _orders(folder, size, "orders.parquet")
    routes = {"large": "amount > 900", **{each.lower(): f"country = '{each}'" for each in _COUNTRIES}}
    outputs = {name: f"FROM marked WHERE amount <= 900 AND {test}" for name, test in routes.items()}
    outputs |= {"large": "FROM marked WHERE amount > 900"}
    step = {"type": "route", "routes": {"broken": "amount < 0", **routes}}
    outputs = {name: f"{query} AND amount >= 0" for name, query in outputs.items()}
    outputs |= {"broken": "FROM marked WHERE amount < 0"}
    written = [_output(name, **{"from": name}) for name in outputs]
    document = {"input": _source("orders.parquet"), "transformations": [step], "outputs": written}
    return _trial(document, outputs, **_from_orders("orders.parquet"))
