"""Reconciliation with a legacy run's inputs and outputs."""

import gzip
import os
from pathlib import Path

import pytest

from levada.cli import main
from tests.migrate.verify.jobs import CSV, Flow, calculation, files_here, rows_out, verified
from tests.pipelines import write, write_parquet


def reconciled(recorded, given="1,ana\n2,bo\n3,\n", **options):
    write("legacy/RAW.TXT", given)
    write("legacy/deeper/Made.txt", recorded)
    return verified(data="legacy", **options)


@pytest.mark.parametrize("recorded", ["1,ANA\n2,BO\n3,\n", "3,\r\n2,BO\r\n1,ANA", "\ufeff2,BO\n1,ANA\n3,\n"])
def test_names_in_any_case_and_rows_in_any_order_with_any_line_ends(recorded):
    calculation().converted()
    result = reconciled(recorded)
    assert rows_out(result) == {"Made": 3} and result.targets[0].recorded.equal_rows == 3


def test_differing_columns_and_rows_are_shown(capsys):
    calculation().converted()
    found = reconciled("1,ANA\n1,ANA\n2,Bo\n3,\n").targets[0].recorded
    assert (found.success, found.equal_rows, found.only_ours, found.only_theirs) == (False, 2, 1, 2)
    assert found.columns == {"name": 1}
    assert [(each.ours, each.theirs) for each in found.examples] == [
        ({"id": "2", "name": "BO"}, {"id": "2", "name": "Bo"}),
        (None, {"id": "1", "name": "ANA"}),
    ]
    before = files_here()
    assert main(["verify", "out/Job", "--data", "legacy"]) == 1
    assert "Differences by column: name 1" in capsys.readouterr().out and files_here() == before


@pytest.mark.parametrize(
    ("recorded", "agrees"), [("2,B\n2,C\n1,A\n", True), ("2,C\n2,B\n1,A\n", True), ("2,B\n1,A\n2,C\n", False)]
)
def test_order_counts_where_the_job_sorts_but_not_among_equal_keys(recorded, agrees):
    calculation(input={"Sort": "tsort -key id -desc"}).converted()
    result = reconciled(recorded, "1,a\n2,b\n2,c\n")
    assert result.success == agrees and ("order differs" in result.targets[0].recorded.problem) != agrees


def test_only_the_links_of_the_job_are_counted():
    job = Flow().stage("Calc", "CTransformerStage", variables="twice int = raw.id * 2").reads("raw", "Calc", "id int")
    job.writes("low", "Calc", "id int = twice", output={"Constraint": "twice < 3"})
    job.writes("high", "Calc", "id int = twice", output={"Constraint": "twice >= 3"}).converted()
    write("legacy/raw.txt", "1\n2\n3\n")
    assert "into: Calc_rows" in Path("out/Job/pipeline.yaml").read_text()
    links = verified(data="legacy").links
    assert (links["low"], links["high"], "Calc_rows" in links) == (1, 2, False)


def test_a_target_with_no_recorded_output_is_not_compared(capsys):
    calculation().converted()
    write("legacy/raw.txt", "1,a\n")
    assert main(["verify", "out/Job", "--data", "legacy"]) == 0
    assert "not compared" in capsys.readouterr().out


def test_inputs_that_are_missing_or_ambiguous_are_named_and_can_be_bound():
    calculation().converted()
    write("legacy/other.gz", gzip.compress(b"1,a\n"))
    write("legacy/result", "1,A\n")
    assert "there is no recorded input for Raw" in verified(data="legacy").error
    write("legacy/a/raw.txt", "")
    write("legacy/b/raw.txt", "")
    assert "several files could be those of Raw" in verified(data="legacy").error
    result = verified(data="legacy", bind={"raw": "other.gz", "MADE": "legacy/result"})
    assert result.success and result.targets[0].recorded.equal_rows == 1


def test_files_that_the_job_does_not_name_are_not_opened():
    job = Flow().stage("Read", "PxDataSet").stage("Look", "PxPeek")
    job.link("raw", "Read", "Look", "id int", output={"dataset": "raw.ds"}).converted()
    write_parquet("legacy/raw.ds", id=[1, 2])
    os.symlink("gone", "legacy/latest")
    assert rows_out(verified(data="legacy")) == {"Look": 2}


def test_a_pattern_takes_all_its_files_each_with_its_header():
    job = Flow(parameters={"Dir": ""}).stage("Look", "PxPeek")
    job.reads("raw", "Look", "id int", "#Dir#day_*.txt", {**CSV, "firstLineColumnNames": "true"}).converted()
    for name in ("day_1.txt", "DAY_2.txt", "night.txt"):
        write(f"legacy/{name}", "id\n1\n2\n")
    result = verified(data="legacy")
    assert (result.sources, rows_out(result)) == ({"Raw": 4}, {"Look": 4})


@pytest.mark.parametrize(("amount", "differing"), [("3.0", {}), ("3.01", {"doubled": 1})])
def test_tables_are_found_by_table_or_stage_as_csv_or_parquet(amount, differing):
    job = Flow().database("Read", GenerateSQL=0, SQL={"SelectStatement": "SELECT code, amount FROM t"})
    job.stage("Calc", "CTransformerStage").database("Load", GenerateSQL=1, TableName="dwh.Totals", WriteMode=0)
    job.link("raw", "Read", "Calc", "code varchar(5); amount decimal(5,2)")
    job.link("made", "Calc", "Load", "code varchar(5) = raw.code; doubled decimal(6,2) = raw.amount * 2").converted()
    write_parquet("legacy/read.parquet", AMOUNT=[1.5], CODE=["007"], unread=[1])
    write("legacy/TOTALS.csv", f"DOUBLED,CODE\n{amount},007\n")
    found = verified(data="legacy").targets[0].recorded
    assert (found.success, found.columns) == (not differing, differing)
