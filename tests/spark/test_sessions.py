"""Choosing Spark, sharing its session, and what only Spark can do."""

import sys

import pytest

from levada import Levada
from levada.engines.spark import session
from tests.pipelines import OUT, document, error_of, rows_in, rows_of, succeed, types_in, unordered
from tests.spark_session import local_spark

SPARK_ONLY = {"type": "select", "columns": ["n", "approx_count_distinct(n) OVER () AS rough"]}


def test_without_pyspark_the_error_names_the_function_and_the_extra(monkeypatch):
    monkeypatch.setattr(session, "is_installed", lambda: False)
    monkeypatch.delitem(sys.modules, "pyspark.sql", raising=False)
    error = error_of(Levada(), document("n\n1\n", SPARK_ONLY))
    assert "approx_count_distinct" in error and "levada[spark]" in error


@pytest.mark.parametrize("configs", [{"spark.sql.caseSensitive": True}, {"spark.sql.session.timeZone": "Mars/Olympus"}])
def test_a_setting_that_the_embedded_engine_cannot_honour_is_named(levada, configs):
    error = error_of(levada, document("n\n1\n", spark={"configs": configs}))
    assert any(str(part) in error for pair in configs.items() for part in pair)


@pytest.mark.spark
def test_auto_goes_to_spark_for_what_the_embedded_engine_lacks_and_says_why(monkeypatch):
    local_spark()
    choices = iter([None])
    real = session.active_session
    monkeypatch.setattr(session, "active_session", lambda: next(choices, real()))
    steps = [
        SPARK_ONLY,
        {"type": "filter", "condition": r"'aa' RLIKE r'(a)\1'"},
        {"type": "with_column", "column": "v", "expression": "CAST(percentile_approx(n, 0.5) OVER () AS int)"},
        {"type": "group_by", "by": ["rough", "v"], "agg": ["approx_count_distinct(n) AS again"]},
        {"type": "sql", "query": "SELECT *, soundex('a') AS s FROM _df TABLESAMPLE (100 PERCENT)"},
    ]
    result = succeed(
        Levada(),
        document("n\n1\n2\n", *steps, validations={"rules": [{"type": "regex", "column": "s", "pattern": r"(0)\1"}]}),
    )
    assert (result.engine, "approx_count_distinct" in result.engine_reason, rows_in()) == (
        "spark",
        True,
        [(2, 1, 2, "A000")],
    )


@pytest.mark.spark
def test_an_active_session_is_reused_and_left_as_it_was():
    spark, levada = local_spark(), Levada()
    before = spark.sql("SET").collect()
    frame = spark.range(3).toDF("n")
    result = succeed(
        levada,
        document(
            "x\n1\n",
            {"type": "filter", "condition": "n > 0"},
            validations={"rules": [{"type": "unique", "column": "n"}]},
        ),
        input_df=frame,
    )
    levada.stop()
    assert (result.engine, sorted(row.n for row in result.output_df.collect()), unordered(rows_in())) == (
        "spark",
        [1, 2],
        [(1,), (2,)],
    )
    assert spark.sql("SET").collect() == before and spark._jsparkSession.sharedState().cacheManager().isEmpty()


@pytest.mark.spark
def test_views_and_the_catalog_go_both_ways():
    spark, levada = local_spark(), Levada()
    spark.range(2).createOrReplaceTempView("theirs")
    succeed(
        levada,
        document(
            {"format": "view", "path": "theirs", "ingestion_ts": False}, output={"format": "view", "path": "ours"}
        ),
    )
    assert spark.table("ours").count() == 2
    levada.stop()


@pytest.mark.spark
def test_sparks_errors_are_short_and_located():
    local_spark()
    steps = {"type": "distinct"}, {"type": "with_column", "column": "x", "expression": "CAST(v AS int)"}
    result = Levada().run(document("v\nabc\n", *steps))
    assert "'abc'" in result.error and len(result.error) < 600 and "step 2" in result.error


@pytest.mark.spark
def test_the_input_is_read_once_for_all_rules_and_outputs():
    spark = local_spark()
    reads = spark.sparkContext.accumulator(0)
    frame = spark.sparkContext.parallelize(range(5), 1).map(lambda n: (reads.add(1) or n,)).toDF("n int")
    rules = [
        {"type": "unique", "column": "n"},
        {"type": "sql", "failed_rows": "SELECT * FROM _validation_df WHERE n < 0"},
    ]
    block = {"rules": rules, "outputs": {"valid": OUT | {"path": "good"}, "invalid": OUT | {"path": "bad"}}}
    succeed(Levada(), document("x\n1\n", validations=block, outputs=[OUT, OUT | {"path": "two"}]), input_df=frame)
    assert reads.value == 5


@pytest.mark.spark
def test_an_option_that_only_spark_has():
    local_spark()
    given = {"format": "csv", "path": document("zip,n\n01310,nil\n2,1.5\n")["input"]["path"], "ingestion_ts": False}
    assert rows_of(Levada(), given | {"options": {"nullValue": "nil", "unescapedQuoteHandling": "RAISE_ERROR"}}) == [
        ("01310", None),
        ("2", 1.5),
    ]
    assert types_in() == {"zip": "string", "n": "double"}
