"""Formats that Spark reads and writes through a connector's jar."""

from __future__ import annotations

from typing import Any

from levada.portable.quoting import backticked
from levada.portable.refusal import RefusalError
from levada.portable.spark.files import is_connect

_CONNECTOR_PACKAGES = {
    "kafka": "org.apache.spark:spark-sql-kafka-0-10_{scala}:{version}",
    "hudi": "org.apache.hudi:hudi-spark{major}.{minor}-bundle_{scala}:VERSION",
    "mongodb": "org.mongodb.spark:mongo-spark-connector_{scala}:VERSION",
    "dynamodb": "com.audienceproject:spark-dynamodb_{scala}:VERSION",
    "org.apache.spark.sql.cassandra": "com.datastax.spark:spark-cassandra-connector_{scala}:VERSION",
    "org.elasticsearch.spark.sql": "org.elasticsearch:elasticsearch-spark-30_{scala}:VERSION",
    "opensearch": "org.opensearch.client:opensearch-spark-{line}_{scala}:VERSION",
}
_TAKE_A_SCHEMA = ("mongodb", "dynamodb")
"""These would otherwise infer one from a sample, which can miss fields."""


def finds_connector(spark: Any, connector: str) -> bool:
    """A Spark Connect client cannot ask, so it finds out by trying."""
    if is_connect(spark):
        return True
    sources = spark._jvm.org.apache.spark.sql.execution.datasources.DataSource
    try:
        sources.lookupDataSource(connector, spark._jsparkSession.sessionState().conf())
    except Exception as error:
        if "failed to find" in str(error).lower():
            return False
        raise
    return True


def require_connector_jar(spark: Any, connector: str) -> None:
    if not finds_connector(spark, connector):
        major, minor = spark.version.split(".")[:2]
        package = _CONNECTOR_PACKAGES[connector].format(
            version=spark.version,
            major=major,
            minor=minor,
            scala="2.12" if major == "3" else "2.13",
            line="40" if major != "3" else "35" if minor == "5" else "30",
        )
        raise RefusalError(
            f"this Spark does not have the connector {connector}",
            f"Add the Maven package {package} to spark.jars.packages.",
        )


def read_by_connector(
    spark: Any, connector: str, options: dict[str, Any], path: str | None = None, schema: dict[str, str] | None = None
) -> Any:
    require_connector_jar(spark, connector)
    reader = spark.read.format(connector).options(**options)
    if schema and connector in _TAKE_A_SCHEMA:
        reader = reader.schema(", ".join(f"{backticked(name)} {kind}" for name, kind in schema.items()))
    frame = reader.load(path)
    casts = [f"CAST({backticked(name)} AS {kind}) AS {backticked(name)}" for name, kind in (schema or {}).items()]
    return frame.selectExpr(*casts) if casts else frame


class ConnectorDelivery:
    """Computes the rows at once, and writes them after everything else is published, since that cannot be undone."""

    joins_commit = False

    def __init__(self) -> None:
        self._writes: list[tuple[Any, str | None]] = []

    def stage(self, frame: Any, connector: str, options: dict[str, Any], mode: str, path: str | None = None) -> int:
        require_connector_jar(frame.sparkSession, connector)
        stored = frame.localCheckpoint()
        self._writes.append((stored.write.format(connector).options(**options).mode(mode), path))
        return int(stored.count())

    def commit(self) -> None:
        for writer, path in self._writes:
            writer.save(path)

    def close(self) -> None:
        self._writes.clear()
