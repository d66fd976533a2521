"""The calls made to Spark's own connectors, as their documentation spells them. No connector runs here."""

from unittest import mock

import pytest

from levada.portable.refusal import RefusalError
from levada.runner.export.pyspark import pyspark_script
from levada.runner.job import Request
from tests.lakehouse.tables import UPSERT

pytestmark = pytest.mark.spark


@pytest.fixture
def spark(monkeypatch):
    from levada.portable.spark import lakehouse

    session = mock.MagicMock()
    files = mock.Mock(
        resolve=lambda path: f"s3a:/{path}", exists=lambda path: session.catalog.tableExists(), names=lambda _: []
    )
    monkeypatch.setattr(lakehouse, "SparkFiles", lambda _: files)
    monkeypatch.setattr(
        lakehouse, "F", mock.Mock(col=str, expr=str, days="days {}".format, bucket="bucket {} {}".format)
    )
    return session


def calls(spark, kind, path, exists, **details):
    from levada.portable.spark import lakehouse

    spark.catalog.tableExists.return_value = exists
    frame, writes = mock.MagicMock(), lakehouse.LakeTableWrites(spark, kind, path)
    writes.stage(frame, **details)
    rows = frame.localCheckpoint.return_value
    rows.reset_mock()
    assert not spark.sql.called
    writes.commit()
    return [(name.rpartition(".")[2], *given, *named.items()) for name, given, named in rows.mock_calls]


def test_delta_writes(spark):
    assert calls(spark, "delta", "/t", True, mode="overwrite_partitions", partition_by=["p"]) == [
        ("format", "delta"),
        ("options", ("partitionOverwriteMode", "dynamic")),
        ("mode", "overwrite"),
        ("partitionBy", "p"),
        ("save", "s3a://t"),
    ]
    assert calls(spark, "delta", "db.t", False, mode="merge")[2:] == [
        ("mode", "errorifexists"),
        ("saveAsTable", "db.t"),
    ]


def test_iceberg_writes(spark):
    created = calls(spark, "iceberg", "a.b.c", False, mode="append", partition_by=["days(at)", "bucket(4, id)", "p"])
    assert created[2:] == [("using", "iceberg"), ("partitionedBy", "days `at`", "bucket 4 `id`", "`p`"), ("create",)]
    for mode, last in [
        ("append", ("append",)),
        ("overwrite", ("overwrite", "true")),
        ("overwrite_partitions", ("overwritePartitions",)),
    ]:
        assert calls(spark, "iceberg", "a.b.c", True, mode=mode) == [("writeTo", "a.b.c"), ("options",), last]


@pytest.mark.parametrize(
    ("kind", "path", "name"), [("delta", "/a`b", "delta.`s3a://a``b`"), ("iceberg", "a.b; c", "a.`b; c`")]
)
def test_merge_into(spark, kind, path, name):
    [(_, view)] = calls(spark, kind, path, True, mode="merge", on="T.id = S.id", actions=UPSERT)
    spark.sql.assert_called_once_with("\n".join([f"MERGE INTO {name} AS T USING {view} AS S ON T.id = S.id", *UPSERT]))
    spark.catalog.dropTempView.assert_called_once_with(view)


@pytest.mark.parametrize(
    ("details", "message"), [({"mode": "error"}, "already exists"), ({"partition_by": ["p"]}, "must say")]
)
def test_refusals(spark, details, message):
    with pytest.raises(RefusalError, match=message):
        calls(spark, "delta", "/t", True, **details)


def test_a_script_uses_the_connectors():
    given = {"format": "delta", "path": "s3://b/t", "schema": "id int", "options": {"versionasof": 3}}
    output = {"format": "iceberg", "path": "prod.db.t", "mode": "merge", "keys": ["id"]}
    script = pyspark_script(Request(document={"name": "job", "input": given, "output": output}))
    compile(script, "job.py", "exec")
    for part in (
        'read_lake_table(spark, "delta", "s3://b/t", {"versionAsOf": 3})',
        "def _merge",
        "T.id <=> S.id",
        UPSERT[1],
    ):
        assert part in script
