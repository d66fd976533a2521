import sys

import pytest

from levada import Levada
from tests.kirby.jobs import kirby
from tests.pipelines import error_of, rows_in, succeed, unordered
from tests.spark_session import local_spark


def test_with_neither_folder_nor_spark_the_error_names_both(levada, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    error = error_of(levada, kirby('type = table, tables = ["db.t"]'))
    assert "LEVADA_TABLES" in error and "levada[spark]" in error


@pytest.mark.spark
def test_a_catalog_table_is_created_and_its_partitions_are_replaced():
    spark, on_spark = local_spark(), Levada(engine="spark")
    target = "type = table, table = kirby_rides, partition = [d], mode = overwrite, force = true"
    try:
        succeed(on_spark, kirby("n,d\n1,x\n2,y\n", "", target))
        succeed(on_spark, kirby("d,n\nx,3\n", "", f"{target}, options.partitionOverwriteMode = dynamic"))
        succeed(on_spark, kirby("type = table, tables = [kirby_rides]"))
    finally:
        spark.sql("DROP TABLE IF EXISTS kirby_rides")
    assert unordered(rows_in()) == [("2", "y"), ("3", "x")]
