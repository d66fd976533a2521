"""Whole jobs in the shapes that users write, and the snippets of Shifu's public description."""

import shutil
from pathlib import Path

import pytest

from tests.kirby.jobs import in_syntax, shifu
from tests.pipelines import document, error_of, files_under, rows_in, succeed, types_in, unordered, write, write_parquet

pytestmark = pytest.mark.engines
TO_RAW, TO_MASTER, MANY = "1_csv_to_raw.conf", "2_raw_to_master.conf", "3_shifu_many_inputs.conf"


@pytest.fixture(autouse=True)
def _examples(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "examples", "jobs")
    monkeypatch.setenv("DATA", str(tmp_path / "lake"))
    monkeypatch.setenv("SCHEMAS", "jobs")


def land(run, day, lines, **params):
    write(f"lake/landing/bikes/rides_202603{day}/a.csv", "RIDE;BEGAN;FARE\n" + lines)
    run(f"jobs/{TO_RAW}", YEAR="2026", MONTH="03", DAY=day, **params)


def raw_rows(levada):
    """Avro is read back through a plain copy."""
    given = {"format": "avro", "path": "lake/raw/t_bike_rides", "ingestion_ts": False}
    succeed(levada, document(given))
    assert types_in()["loaded_at"] == "string" and all(row[3].startswith("20") for row in rows_in())
    return sorted((*values, day) for *values, _, day in rows_in())


def test_csv_to_raw_replaces_only_the_reprocessed_day(run, levada):
    land(run, "01", "007;1/03/2026;1,50\n")
    land(run, "02", "008;2/03/2026;9\n", FILES="1")
    land(run, "02", "009;2/03/2026;\n")
    assert raw_rows(levada) == [
        ("007", "1/03/2026", "1,50", "2026-03-01"),
        ("009", "2/03/2026", None, "2026-03-02"),
    ]


def test_raw_to_master(run, monkeypatch):
    land(run, "01", " 007 ; 1/03/2026 ;1.234,50\n")
    land(run, "02", "008;12/02/2026; 9,1\n")
    shutil.copytree("lake/raw", "tables/city_raw")
    monkeypatch.setenv("LEVADA_TABLES", "tables")
    for day in ("01", "02", "02"):
        run(f"jobs/{TO_MASTER}", RUN_DAY=f"2026-03-{day}", MERGE_FILES="false")
    assert rows_in("tables/city_master/t_rides") == [
        ("007", "2026-03-01", "1234.50", "2026-03-01"),
        ("008", "2026-02-12", "9.10", "2026-03-02"),
    ]
    assert list(types_in("tables/city_master/t_rides").items())[:3] == [
        ("ride_id", "string"),
        ("start_date", "date"),
        ("fare_amount", "decimal(9,2)"),
    ]


def trees():
    north = {"park": ["a", "a", "a"], "tag": [1, 2, 3], "species": ["oak", None, "elm"], "keeper": [None, "Al", "Bo"]}
    write_parquet("lake/master/t_trees_north/part-0.parquet", **north, survey_day=["d1", "d1", "d0"])
    south = {"park": ["b", "b"], "tag": [1, 2], "species": ["ash", "fir"], "keeper": ["Cy", None]}
    write_parquet("lake/master/t_trees_south/part-0.parquet", **south, survey_day=["d1", "d1"])
    write_parquet("lake/master/t_pruning_visits/part-0.parquet", park_code=["a", "b"], tree_tag=[1, 1])


NEVER_PRUNED = [("a", 2, "unknown", "Al", "d1", 2), ("b", 2, "fir", "unknown", "d1", 2)]


def test_shifu_with_many_inputs(run):
    trees()
    run(f"jobs/{MANY}", RUN_DAY="d1")
    assert unordered(rows_in("lake/master/t_never_pruned")) == NEVER_PRUNED
    assert types_in("lake/master/t_never_pruned")["priority"] == "int"


@pytest.mark.parametrize("syntax", ["yaml", "json"])
def test_a_rewrite_needs_no_values_and_keeps_reading_the_environment(levada, monkeypatch, syntax):
    trees()
    native = in_syntax(f"jobs/{MANY}", syntax)
    assert "lake" not in Path(native).read_text()
    monkeypatch.setenv("RUN_DAY", "d1")
    succeed(levada, native)
    assert unordered(rows_in("lake/master/t_never_pruned")) == NEVER_PRUNED


@pytest.mark.parametrize("syntax", ["conf", "yaml"])
def test_an_unset_day_stops_the_job(levada, syntax):
    write("lake/landing/bikes/rides_202603/a.csv", "RIDE;BEGAN;FARE\n1;2;3\n")
    before = files_under("lake")
    error = error_of(levada, in_syntax(f"jobs/{TO_RAW}", syntax), params={"YEAR": "2026", "MONTH": "03"})
    assert "DAY is not set, which would leave a hole in this path" in error
    assert files_under("lake") == before


COLUMNS = {"input1": "col1,col2,col3\n,,c\na,b,\n"}
PAIR = {"input1": "n\n1\n", "input2": "n\n2\n"}
DATED = {
    "t_users": "id,gf_odate_date\n1,20210110\n2,20210111\n",
    "t_people": "id,gf_odate_date\n3,20210109\n4,20210110\n",
}
PIPE = """{
    type = "pipe"
    inputs = ["t_users","t_people"]
    pipeline = [
        {
            type = "literal"
            field = "status"
            default = "registered"
            defaultType = "string"
        },
        {
            type = "filter"
            filters = [
                {
                    field = "gf_odate_date"
                    op = "eq"
                    value = "20210110"
                }
            ]
        }
    ]
}"""
JOIN = """{
    type = "join"
    inputs = ["t_users", "t_people"]
    joinType = "leftanti"
    joinColumns = [
        {
            "t_users" = ["id2"]
        },
        {
            "t_people" = ["id"]
        }
    ]
    output = "t_users_people"
}"""
SNIPPETS = {
    "cache": (PAIR, '{\ntype = "cache"\ninputs = ["input1", "input2"]\n}', "input2", [("2",)]),
    "unpersist": (PAIR, '{\ntype = "unpersist"\ninputs = ["input1", "input2"]\n}', "input1", [("1",)]),
    "initialize-nulls, one field": (
        COLUMNS,
        '{\ntype = "initialize-nulls"\nfield = "col1"\ndefault = "value1"\n}',
        "input1",
        [("a", "b", None), ("value1", None, "c")],
    ),
    "initialize-nulls, fields": (
        COLUMNS,
        '{\ntype = "initialize-nulls"\nfields = ["col1","col2","col3"]\ndefault = "value"\n}',
        "input1",
        [("a", "b", "value"), ("value", "value", "c")],
    ),
    "join": ({"t_users": "n,id2\na,1\nb,2\n", "t_people": "id\n1\n"}, JOIN, "t_users_people", [("b", "2")]),
    "pipe, first input": (DATED, PIPE, "t_users", [("1", "20210110", "registered")]),
    "pipe, second input": (DATED, PIPE, "t_people", [("4", "20210110", "registered")]),
    "union": (
        {"t_users_es": "n\n1\n2\n", "t_users_mx": "n\n2\n"},
        '{\ntype = "union"\ninputs = ["t_users_es","t_users_mx"]\noutput = "t_users"\n}',
        "t_users",
        [("1",), ("2",), ("2",)],
    ),
}


@pytest.mark.parametrize(("inputs", "step", "result", "expected"), SNIPPETS.values(), ids=SNIPPETS.keys())
def test_a_snippet_of_the_description(run, inputs, step, result, expected):
    run(shifu(inputs, step, result))
    assert unordered(rows_in()) == expected
