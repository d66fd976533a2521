import datetime
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest

from levada import LevadaError
from levada.quality.ledger import periods
from levada.runner.quality import Quality
from tests.pipelines import saved, write, write_parquet
from tests.quality.models.samples import FEBRUARY, JANUARY, ORDERS, R1, R2, figures, model, orders, statuses
from tests.spark_session import local_spark

MIXED = [
    R1,
    R2,
    {"code": "U", "type": "unique", "columns": ["branch"]},
    {"code": "A", "type": "avg", "column": "amount", "must_be": "> 100"},
    {"code": "G", "type": "sum", "column": "amount", "group_by": ["branch"], "must_be": "> 10"},
    {"code": "Q", "type": "sql", "failed_rows": "select * from orders where amount < 0"},
    {"code": "F", "type": "regex", "column": "kind", "pattern": "^sale$", "where": "cast(kind as int) > 0"},
    {"code": "P", "type": "not_null", "columns": ["custmer"]},
]
MIXED_FIGURES = {
    "R1": (4, 1, 0, 0),
    "R2": (3, 1, 0, 0),
    "U": (4, 4, 0, 0),
    "A": (1, 1, 0, 0),
    "G": (2, 1, 0, 0),
    "Q": (4, 2, 0, 0),
    "F": (0, 0, 0, 0),
    "P": (0, 0, 0, 0),
}


def test_every_shape_of_rule_runs_beside_those_in_error():
    orders(*ORDERS)
    card = (quality := model(*MIXED)).run(period=JANUARY)
    assert figures(card) == MIXED_FIGURES
    errors = {each.code: each.message for each in card.rules if each.status == "error"}
    assert list(errors) == ["F", "P"]
    assert "rule 7 (regex)" in errors["F"] and 'Did you mean "customer"?' in errors["P"]
    assert [each.key for each in quality.rows(rules=["G", "Q", "A"]).findings] == [
        {"branch": "porto"},
        {"id": 2},
        {"id": 3},
        {},
    ]


@pytest.mark.spark
def test_spark_finds_the_same_findings():
    local_spark()
    rules = [*MIXED, {"code": "T", "type": "fluctuation", "measure": "sum(amount)", "max_change": "10%"}]
    stamp = {"type": "with_column", "column": "at", "expression": "array(timestamp'2026-01-05 10:00:00')[0]"}
    table = {"keys": None, "transformations": [stamp]}
    orders(*ORDERS, "9,202512,faro,sale,ana,1")
    model(*rules, table=table).run(period=JANUARY)
    before = model().rows(statuses=()).findings
    card = model(*rules, table=table, engine="spark").run(period=JANUARY)
    assert (card.engine, figures(card)) == ("spark", MIXED_FIGURES | {"T": (2, 2, 0, 0)})
    assert model().rows(statuses=()).findings == before


def test_a_table_that_cannot_be_read_fails_only_its_own_rules():
    orders(*ORDERS)
    write("ragged.csv", "customer,b\n" + "x,1\n" * 30_000 + "x,1,2\n")
    tables = {name: {"format": "csv", "path": f"{name}.csv"} for name in ("absent", "ragged")}
    others = [R1 | {"code": f"{name}{at}", "table": name} for name in tables for at in (1, 2)]
    card = model(R2, *others, tables=tables).run(period=JANUARY)
    assert [each.status for each in card.rules] == ["failed", "error", "error", "error", "error"]
    assert "nothing matches absent.csv" in card.rules[1].message and "ragged.csv:30002" in card.rules[4].message
    assert (card.success, card.score) == (False, pytest.approx(200 / 3))


def test_a_late_value_widens_its_column():
    orders(*(f"{at},2026-01,faro,sale,ana,1" for at in range(30_000)), "-1,2026-01,faro,sale,ana,-0.5")
    (quality := model(R2)).run(period=JANUARY)
    assert statuses(quality, "amount") == [(-0.5, "open")]


def test_an_ambiguous_column_fails_each_rule_that_counts_on_it():
    orders("1,01/02/2026,", "2,03/04/2026,ana", header="id,day,customer")
    dated = [{"code": code, "type": "logic", "condition": "day > date'2026-01-01'"} for code in "AB"]
    card = model(R1, *dated, table={"period": None, "level": None}).run()
    assert [(each.status, "ambiguous" in each.message) for each in card.rules] == [
        ("failed", False),
        ("error", True),
        ("error", True),
    ]


def test_forty_rules_share_one_scan(statements):
    orders(*ORDERS)
    rules = [R2 | {"code": f"R{at}", "min": at} for at in range(20)]
    rules += [MIXED[3] | {"code": f"A{at}", "where": f"id > {at}"} for at in range(18)] + [R1 | {"code": "N"}, MIXED[2]]
    assert not any(each.status == "error" for each in model(*rules).run(period=JANUARY).rules)
    assert "".join(statements).count("orders.csv") == 1


def test_the_queries_of_a_parquet_table_do_not_grow_with_its_rules(statements):
    table = {"format": "parquet", "path": write_parquet("o.parquet", id=[1], kind=["sale"], amount=[1])}
    counts = []
    for size in (1, 40):
        statements.clear()
        model(
            *(R2 | {"code": f"R{at}", "min": at} for at in range(size)), table=table | {"period": None, "level": None}
        ).run()
        counts.append("".join(statements).count("o.parquet"))
    assert counts == [2, 2]


def test_of_a_wide_clean_table_only_the_rules_columns_are_read(statements):
    table = {"format": "parquet", "path": "o.parquet", "period": None, "level": None}
    for customer, expected in ((None, (2, 1, 0, 0)), ("rui", (2, 0, 0, 1))):
        write_parquet("o.parquet", id=[1, 2], customer=["ana", customer], note=["a", "b"], more=[0, 0])
        statements.clear()
        assert figures(model(R1, table=table).run()) == {"R1": expected}
        assert any('"note"' in each and "LIMIT 0" not in each for each in statements) == (customer is None)


def _database(*months, kind="TEXT"):
    with closing(sqlite3.connect("shop.db")) as database, database:
        database.execute(f"CREATE TABLE orders (id INTEGER, month {kind}, branch TEXT, customer TEXT)")
        database.executemany("INSERT INTO orders VALUES (?, ?, 'faro', NULL)", enumerate(months))
    return {"format": "sqlite", "path": "orders", "options": {"database": "shop.db"}}


def test_the_period_is_pushed_down_to_a_database(monkeypatch):
    from levada.connectors.databases.table import DatabaseTable

    asked, restricted = [], DatabaseTable.restricted
    monkeypatch.setattr(DatabaseTable, "restricted", lambda self, found: asked.extend(found) or restricted(self, found))
    assert model(R1, table=_database(202512, 202601, kind="INTEGER")).run(period=2026).checked == 1
    assert [(each.field, each.operator, 202601 in each.values, 202512 in each.values) for each in asked] == [
        (1, "in", True, False)
    ]


def test_a_database_may_mix_spellings_of_a_period():
    table = _database("2026-01", " 2026-01", "2026-01-31T23:59:59", "2026-02-01 00:00")
    assert model(R1, table=table).run(period=JANUARY).checked == 3


def test_partition_folders_may_mix_spellings_of_a_period():
    for number, month in enumerate(("2026-01", "2026-1-5", "2026-02")):
        write_parquet(f"orders/month={month}/part.parquet", id=[number], branch=["faro"], customer=["ana"])
    assert model(R1, table={"format": "parquet", "path": "orders"}).run(period=JANUARY).checked == 2


def test_other_periods_partitions_are_not_read(statements):
    for month in (JANUARY, FEBRUARY):
        write_parquet(f"orders/month={month}/part.parquet", id=[1], branch=["faro"], customer=["ana"])
    assert model(R1, table={"format": "parquet", "path": "orders"}).run(period=JANUARY).checked == 1
    assert f"month={JANUARY}" in "".join(statements) and f"month={FEBRUARY}" not in "".join(statements)


DAYS = [datetime.date(2025, 12, 31), datetime.date(2026, 1, 1), datetime.date(2026, 3, 31), datetime.date(2026, 7, 1)]
PERIOD_COLUMNS = {
    "dates": (DAYS, None, {"2026": 3, "2026-H1": 2, "2026Q1": 2, "202603": 1, "2026-03-31": 1}),
    "timestamps": ([datetime.datetime(2026, 1, 31, 23, 59, 59), datetime.datetime(2026, 2, 1)], None, {JANUARY: 1}),
    "text": (
        ["2026-01", "202601", "2026/1", "2026-01-31", "2026年1月", "2026-10", "2026-Q1"],
        None,
        {JANUARY: 5, "2026-Q1": 6},
    ),
    "untidy text": (["2026-01", " 2026-01 ", "2026-01-31 10:00:00", "2026/1/5"], None, {JANUARY: 4}),
    "integers": ([202601, 202602, 20260215, 202604], None, {FEBRUARY: 2, "2026-Q1": 3}),
    "doubles": ([202601.0, 202602.0], None, {"202602": 1}),
    "years": ([2025, 2026], None, {"2026": 1, JANUARY: 0}),
    "numbered quarters": ([202601, 202602, 20262, 202603], "quarter", {"202602": 2, "2026-H1": 3}),
}


@pytest.mark.parametrize(("values", "kind", "expected"), PERIOD_COLUMNS.values(), ids=PERIOD_COLUMNS.keys())
def test_period_columns(values, kind, expected):
    path = write_parquet("o.parquet", month=values, customer=["ana"] * len(values))
    quality = model(R1, table={"format": "parquet", "path": path, "level": None, "keys": None, "period_type": kind})
    assert {period: quality.run(period=period).checked for period in expected} == expected


@pytest.mark.parametrize(
    ("months", "period"),
    [(["2025-12", "01/2026", "2026-01-15"], JANUARY), ([202512, 202601, 20260301], "2026-Q1"), (DAYS[:3], "2026-H1")],
)
def test_a_rule_sees_the_period_before(months, period):
    path = write_parquet("o.parquet", month=months, amount=[10, 10, 20])
    rule = {"code": "F", "type": "fluctuation", "measure": "sum(amount)", "max_change": "50%"}
    (quality := model(rule, table={"format": "parquet", "path": path, "level": None, "keys": None})).run(period=period)
    assert statuses(quality, "measured", "baseline") == [(30, 10, "open")]


@pytest.mark.parametrize(
    ("kind", "today", "expected"),
    [
        ("month", "2026-01-20", "2025-12"),
        ("month", "2026-01-21", "2026-01"),
        ("year", "2026-08-31", "2025"),
        ("year", "2026-09-01", "2026"),
        ("quarter", "2026-03-20", "2025-Q4"),
        ("half", "2026-06-21", "2026-H1"),
        ("day", "2026-03-01", "2026-02-28"),
    ],
)
def test_the_default_period(kind, today, expected):
    assert str(periods.default(kind, datetime.date.fromisoformat(today))) == expected


def test_the_default_period_may_be_an_expression():
    orders(*ORDERS)
    assert model(default_period="add_months(date'2026-03-09', -1)").run().period == FEBRUARY


@pytest.mark.parametrize("text", ["2026-13", "2026-Q5", "2026-02-30", "20261", "january", "", "0000"])
def test_what_is_no_period(text):
    with pytest.raises(LevadaError, match="is not a period"):
        model().run(period=text)


def test_a_period_without_rows_has_no_score():
    orders(*ORDERS)
    passing = {"code": "M", "type": "missing_count", "column": "id", "must_be": "= 0"}
    card = model(R1, passing).run(period="2031-01")
    assert (card.score, [each.status for each in card.rules]) == (None, ["no_rows", "no_rows"])
    assert card.warnings == ['orders has no rows for 2031-01; its "month" runs from 2026-01 to 2026-02']
    assert model({"code": "C", "type": "row_count", "min": 1}).run(period="2031-01").score == 0


def test_rows_of_no_period_are_pointed_out():
    orders(*ORDERS, "9,,faro,sale,,1", "10,2026-13,faro,sale,,1", "11,Jan,faro,sale,,1")
    assert model().run(period=JANUARY).warnings == [
        '1 row(s) of orders are never checked, since their "month" is empty',
        '2 row(s) of orders are never checked, since their "month" is not a period',
    ]


TREES = {
    "listed": {"organisations": [{"code": "all", "children": ["porto"]}, {"code": "faro", "parent": "all"}]},
    "stored": {
        "organisations": {"table": "units"},
        "tables": {"units": {"format": "csv", "path": "units.csv"}},
    },
}


@pytest.mark.parametrize("tree", TREES.values(), ids=TREES.keys())
def test_figures_roll_up_and_lose_no_level(tree):
    write("units.csv", "code,parent\nall,\nporto,all\nfaro,all\n")
    orders(*ORDERS, "9,2026-01,madrid,sale,,1", "10,2026-01,,sale,ana,1")
    card = (quality := model(R1, **tree)).run(period=JANUARY)
    assert {e.level: (e.parent, e.known, e.checked, e.errors, e.score) for e in card.levels} == {
        "all": (None, True, 4, 1, 75),
        "porto": ("all", True, 2, 0, 100),
        "faro": ("all", True, 2, 1, 50),
        "madrid": (None, False, 1, 1, 0),
        "(none)": (None, False, 1, 0, 100),
    }
    assert quality.scores(level="all").score == 75
    assert statuses(quality, "id", level="all") == [(7, "open")]
    with pytest.raises(LevadaError, match='there is no level "fara"'):
        quality.run(period=JANUARY, level="fara")


def test_a_level_column_has_a_limit(monkeypatch):
    monkeypatch.setattr("levada.runner.quality.queries.MOST_LEVELS", 1)
    orders(*ORDERS)
    assert ["more than 1 different values" in each.message for each in model().run(period=JANUARY).rules] == [True] * 2


def test_a_level_whose_rows_are_all_filtered_out_is_still_a_level():
    orders(*ORDERS)
    assert model(R2 | {"where": "branch = 'faro'"}).run(period=JANUARY, level="porto").rules[0].status == "no_rows"


def test_plans_choose_rules_and_keep_their_own_results():
    orders(*ORDERS)
    rules = R1 | {"group": "g", "category": "a"}, R2 | {"group": "g", "category": "b"}, MIXED[2]
    plans = {
        "codes": {"rules": ["R2"]},
        "both": {"groups": ["g"], "categories": ["a"], "rules": ["U"]},
        "rest": {"tables": ["orders"], "exclude": ["R1"]},
    }
    quality = model(*rules, plans=plans)
    chosen = {each: list(figures(quality.run(each, JANUARY))) for each in plans}
    assert chosen == {"codes": ["R2"], "both": ["R1", "U"], "rest": ["R2", "U"]}
    quality.accept("codes", key=3, reason="known")
    assert [quality.scores(each).exceptions for each in ("codes", "rest")] == [1, 0]
    assert [(each.name, each.score) for each in quality.scores("both").categories] == [("a", 75), ("", 0)]


def test_paths_start_at_the_model_and_params_fill_them():
    write("a [b]/data/in-1.csv", "id,customer\n1,\n")
    write("data/in-1.csv", "id,customer\n1,ana\n2,rui\n")
    write("only-here.csv", "id,customer\n1,\n2,\n3,\n")
    path = saved({"name": "m", "tables": {"t": {"format": "csv", "path": "{place}"}}, "rules": [R1]}, "a [b]/m.json")
    for place, rows in {"data/in-1.csv": 1, "data/in-*.csv": 1, "only-here.csv": 3}.items():
        assert Quality(path, {"place": place}).run().checked == rows
    assert Quality(path).ledger.folder.endswith("a [b]/.levada/quality/m")
    assert Quality(path).scores().checked == 3


def test_a_script_rule_runs_and_may_fail_alone():
    orders(*ORDERS)
    write("good.py", "def check_row(row):\n    return row['customer'] is not None\n")
    write("bad.py", "def check_row(row):\n    return 1 / 0\n")
    card = model(R2, *({"code": each, "type": "python", "source": f"{each}.py"} for each in ("good", "bad"))).run(
        period=JANUARY
    )
    assert figures(card) == {"R2": (3, 1, 0, 0), "good": (4, 1, 0, 0), "bad": (0, 0, 0, 0)}
    assert card.rules[2].status == "error"


def test_values_of_every_type_are_kept():
    values = {
        "b": [b"\xff"],
        "l": [[1, 2]],
        "n": pa.nulls(1),
        "f": [float("nan")],
        'it\'s "odd"': ["a\0b"],
        "customer": pa.array([None], pa.string()),
    }
    table = {
        "format": "parquet",
        "path": write_parquet("o.parquet", **values),
        "period": None,
        "level": None,
        "keys": None,
    }
    (quality := model(R1, table=table)).run()
    assert list(quality.rows().findings[0].values.values()) == ["FF", "[1, 2]", None, "nan", "a\0b", None]


def test_a_secret_reaches_no_result(monkeypatch):
    monkeypatch.setenv("PLACE", "hunter2")
    card = model(R1, table={"path": "${env:PLACE}.csv"}).run(period=JANUARY)
    assert "nothing matches ***.csv" in card.rules[0].message


def test_a_text_file_is_read_once_and_not_stored(statements):
    orders(*ORDERS, "9,,faro,sale,,1")
    card = model(R1, R2, {"code": "N", "type": "row_count", "min": 5}).run(period=JANUARY)
    assert figures(card) == {"R1": (4, 1, 0, 0), "R2": (3, 1, 0, 0), "N": (1, 1, 0, 0)}
    assert [(each.level, each.checked) for each in card.levels] == [("faro", 4), ("porto", 3)]
    assert card.warnings == ['1 row(s) of orders are never checked, since their "month" is empty']
    assert sum(each.count("orders.csv") for each in statements) == 1
    assert "CREATE" not in "".join(statements)
