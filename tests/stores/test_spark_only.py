"""The calls that reach each Spark connector. No connector's jar is at hand, so a stand-in takes them."""

import pytest

from levada import Levada
from levada.errors import LevadaError
from tests.export.scripts import run_script
from tests.pipelines import OUT, document, error_of, rows_in, succeed
from tests.spark_session import local_spark

URI = {"connection.uri": "mongodb://db.invalid", "database": "shop"}
BROKER = {"kafka.bootstrap.servers": "broker.invalid:9092"}
CASES = [
    # Format, path, options and mode, then the connector's name, options, path and mode.
    (("hudi", "lake/t", {"hoodie.table.name": "t"}, None), ("hudi", {"hoodie.table.name": "t"}, "lake/t", "overwrite")),
    (("mongodb", "orders", URI, "append"), ("mongodb", URI | {"collection": "orders"}, None, "append")),
    (("documentdb", "x", {"collection": "own"}, None), ("mongodb", {"collection": "own"}, None, "overwrite")),
    (
        ("dynamodb", "Orders", {"throughput": 5}, None),
        ("dynamodb", {"throughput": 5, "tableName": "Orders"}, None, "append"),
    ),
    (
        ("cassandra", "shop.orders", {}, "append"),
        ("org.apache.spark.sql.cassandra", {"keyspace": "shop", "table": "orders"}, None, "append"),
    ),
    (
        ("elasticsearch", "logs", {"es.query": {"query": {"match_all": {}}}}, "errorifexists"),
        ("org.elasticsearch.spark.sql", {"es.query": '{"query": {"match_all": {}}}'}, "logs", "error"),
    ),
    (
        ("opensearch", "logs", {"opensearch.port": 1}, "append"),
        ("opensearch", {"opensearch.port": 1}, "logs", "append"),
    ),
]


class StandIn:
    """Notes each load and save of a format that Spark does not have."""

    def __init__(self, monkeypatch):
        from pyspark.sql import DataFrameReader, DataFrameWriter

        self.loads, self.saves = [], []
        spark = local_spark()
        for kind in (DataFrameReader, DataFrameWriter):
            for method in {"format", "options", "mode"} & set(vars(kind)):
                monkeypatch.setattr(kind, method, self._noting(getattr(kind, method), method))
        real_save = DataFrameWriter.save

        def load(reader, path=None):
            self.loads.append((reader.noted["format"], reader.noted["options"], path))
            return spark.sql("SELECT 7 AS n, 'x' AS payload")

        def save(writer, path=None):
            if writer.noted["format"] == "parquet":
                return real_save(writer, path)
            return self.saves.append((writer.noted["format"], writer.noted["options"], path, writer.noted["mode"]))

        monkeypatch.setattr(DataFrameReader, "load", load)
        monkeypatch.setattr(DataFrameWriter, "save", save)
        monkeypatch.setattr("levada.portable.spark.connectors.finds_connector", lambda *_: True)

    @staticmethod
    def _noting(real, name):
        def method(self, *value, **options):
            vars(self).setdefault("noted", {})[name] = value[0] if value else options
            return real(self, *value, **options)

        return method


def place(case):
    return dict(zip(("format", "path", "options", "mode"), case, strict=True))


def source_of(case, **fields):
    return {"format": case[0], "path": case[1], "options": case[2], "ingestion_ts": False, **fields}


@pytest.mark.spark
def test_each_format_reaches_its_connector(monkeypatch):
    stand_in = StandIn(monkeypatch)
    inputs = {given[0]: source_of(given) for given, _ in CASES}
    outputs = [place(given) | {"from": given[0]} for given, _ in CASES]
    result = succeed(Levada(), {"name": "all", "inputs": inputs, "outputs": outputs})
    assert result.rows_written == len(CASES)
    assert stand_in.saves == [expected for _, expected in CASES]
    assert {repr(each) for each in stand_in.loads} == {repr(expected[:3]) for _, expected in CASES}


@pytest.mark.spark
def test_a_script_makes_the_same_calls_kafka_too(monkeypatch):
    kafka = {"format": "kafka", "path": "{topic}", "options": {"bootstrap_servers": "broker.invalid:9092"}}
    written = document(
        source_of(CASES[1][0], schema="n bigint, payload string"), outputs=[kafka, place(CASES[4][0]), OUT]
    )
    script = Levada(engine="embedded").export(written).replace("if not finds_connector(spark, connector):", "if False:")
    stand_in = StandIn(monkeypatch)
    assert run_script(script, "--topic", "events") is None
    assert stand_in.loads == [CASES[1][1][:3]]
    assert stand_in.saves == [("kafka", {"topic": "events", **BROKER}, None, "append"), CASES[4][1]]
    assert rows_in() == [(7, "x")]


@pytest.mark.spark
def test_a_missing_jar_is_named_before_anything_is_published(tmp_path):
    local_spark()
    assert "org.mongodb.spark:mongo-spark-connector_2.1" in error_of(Levada(), document(source_of(CASES[1][0])))
    error = error_of(Levada(), document("n\n1\n", outputs=[OUT, place(CASES[4][0])]))
    assert "com.datastax.spark:spark-cassandra-connector_2.1" in error and not (tmp_path / "out").exists()


def test_a_script_reads_kafka_through_sparks_connector(levada):
    options = {"bootstrap_servers": "broker.invalid:9092", "kafka.sasl.jaas.config": "${env:LOGIN}"}
    script = "".join(levada.export(document({"format": "kafka", "path": "a-{topic}", "options": options})).split())
    for part in ('"subscribe":params.text("a-{topic}")', '"kafka.sasl.jaas.config":params.text("${env:LOGIN}")'):
        assert part in script
    assert '"kafka.isolation.level":"read_committed"' in script


MISTAKES = [
    (("mongodb", "orders", {}, "ignore"), "mongodb has no mode ignore"),
    (("mongodb", "orders", {"databse": "shop"}, None), 'Did you mean "database"?'),
    (("dynamodb", "Orders", {}, "overwrite"), "Modes: append."),
    (("cassandra", "shop.orders", {}, None), "would truncate"),
    (("cassandra", "orders", {}, "append"), "keyspace.table"),
    (("hudi", "t", {}, None), "only Spark can write the format hudi"),
]


@pytest.mark.parametrize(("given", "expected"), MISTAKES)
def test_mistakes(levada, given, expected):
    assert expected in error_of(levada, document("n\n1\n", output=place(given)))


def test_the_embedded_engine_points_to_spark(levada):
    assert "only Spark can read the format mongodb" in error_of(levada, document(source_of(CASES[1][0])))
    with pytest.raises(LevadaError, match='needs a "schema"'):
        levada.export(document(source_of(CASES[1][0])))
