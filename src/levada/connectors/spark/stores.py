"""Hudi, MongoDB, DocumentDB, DynamoDB, Cassandra, Elasticsearch and OpenSearch, through their Spark connectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from msgspec import field, structs

from levada.connectors.base import DESTINATIONS, SOURCES, Options, Source
from levada.connectors.spark.by_connector import ConnectorDestination, connector_options
from levada.connectors.spark.tables import SparkTable, fields_of
from levada.connectors.tables import Reading, Table
from levada.errors import LevadaError, UnsupportedError
from levada.pycode import Code, Invoke, invoke
from levada.spec import DatabaseUrl, Path, Secret, Setting
from levada.sql.types import Field

_HELP = "The connector's own options, passed on as written."
_MODES = {None: "overwrite", "errorifexists": "error", "default": "error"}
_Password = Annotated[Secret | None, "Best given as `${env:NAME}`."]


def _keys(text: str) -> frozenset[str]:
    return frozenset(text.lower().split())


class ConnectorOptions(Options, kw_only=True):
    """Any key with a dot is passed on, as are `spark_keys`."""

    connector: ClassVar[str]
    path_option: ClassVar[str] = ""
    """The option whose default is the path. Without one, the path is given to `load` and `save`."""
    modes: ClassVar[tuple[str, ...]] = ("append", "overwrite", "error", "ignore")

    def arguments(self, path: Path) -> dict[str, Any]:
        options = connector_options(self)
        if not self.path_option:
            return {"connector": self.connector, "options": options, "path": path}
        is_named = self.path_option.lower() in map(str.lower, options)
        return {"connector": self.connector, "options": options | ({} if is_named else {self.path_option: path})}


class HudiOptions(ConnectorOptions, kw_only=True):
    connector: ClassVar[str] = "hudi"
    modes: ClassVar[tuple[str, ...]] = (*ConnectorOptions.modes, "overwrite_partitions")


class MongoOptions(ConnectorOptions, kw_only=True):
    connector: ClassVar[str] = "mongodb"
    path_option: ClassVar[str] = "collection"
    modes: ClassVar[tuple[str, ...]] = ("append", "overwrite")
    aliases: ClassVar[dict[str, str]] = {"uri": "connection.uri"}
    spark_keys: ClassVar[frozenset[str] | None] = _keys(
        """comment mongoClientFactory convertJson idFieldList ignoreNullValues ignoreDuplicatesOnInsert maxBatchSize
        operationType ordered upsertDocument truncateMode partitioner sampleSize mode columnNameOfCorruptRecord
        outputExtendedJson schemaHints"""
    )

    uri: Annotated[DatabaseUrl | None, "The connection string."] = field(default=None, name="connection.uri")
    database: Annotated[Setting | None, "Unless the connection string names it."] = None
    collection: Annotated[Setting | None, "By default, the path."] = None


class DynamoOptions(ConnectorOptions, kw_only=True):
    connector: ClassVar[str] = "dynamodb"
    path_option: ClassVar[str] = "tableName"
    modes: ClassVar[tuple[str, ...]] = ("append",)
    spark_keys: ClassVar[frozenset[str] | None] = _keys(
        """roleArn providerClassName endpoint indexName readPartitions defaultParallelism targetCapacity bytesPerRCU
        stronglyConsistentReads filterPushdown throughput writeBatchSize update delete inferSchema"""
    )

    table_name: Annotated[Setting | None, "By default, the path."] = None
    region: Annotated[Setting | None, "By default, the environment's."] = None


class CassandraOptions(ConnectorOptions, kw_only=True):
    connector: ClassVar[str] = "org.apache.spark.sql.cassandra"
    modes: ClassVar[tuple[str, ...]] = ("append", "overwrite")
    spark_keys: ClassVar[frozenset[str] | None] = _keys("cluster pushdown ttl writetime directJoinSetting")

    keyspace: Annotated[Setting | None, "By default, the part of the path before the dot."] = None
    table: Annotated[Setting | None, "By default, the rest of the path."] = None
    password: _Password = field(default=None, name="spark.cassandra.auth.password")

    def arguments(self, path: Path) -> dict[str, Any]:
        options = connector_options(self)
        names = [Path(each) for each in path.split(".", 1)]
        templates = path.template.split(".", 1) if path.template else [None] * len(names)
        if len(templates) != len(names):
            raise LevadaError("one param cannot hold both the keyspace and the table", path.location)
        for name, template in zip(names, templates, strict=True):
            name.template = template
        options = dict(zip(("keyspace", "table")[-len(names) :], names, strict=True)) | options
        if "keyspace" not in options:
            raise LevadaError("a Cassandra table is written as keyspace.table", path.location)
        return {"connector": self.connector, "options": options}


class ElasticsearchOptions(ConnectorOptions, kw_only=True):
    connector: ClassVar[str] = "org.elasticsearch.spark.sql"
    spark_keys: ClassVar[frozenset[str] | None] = _keys("pushdown strict query")

    password: _Password = field(default=None, name="es.net.http.auth.pass")


class OpenSearchOptions(ConnectorOptions, kw_only=True):
    connector: ClassVar[str] = "opensearch"
    spark_keys: ClassVar[frozenset[str] | None] = ElasticsearchOptions.spark_keys

    password: _Password = field(default=None, name="opensearch.net.http.auth.pass")


class _ConnectorTable(SparkTable):
    def __init__(self, source: _Source, fields: Sequence[Field]) -> None:
        self.label, self.fields, self._source = source.path[0], fields, source

    def spark_call(self) -> Invoke:
        return self._source.spark_call(self.fields, {})


class _Source(Source, kw_only=True):
    options: ConnectorOptions

    def validate(self) -> None:
        super().validate()
        if len(self.path) > 1 or self.rejects or self.optional:
            raise self.refuse(f'a {self.tag} source has one path, and neither "rejects" nor "optional"')
        self.options.arguments(self.path[0])

    def spark_call(self, fields: Sequence[Field], options: dict[str, Any], **checks: Any) -> Invoke:
        schema = {"schema": {each.name: each.type.ddl for each in fields}} if self.schema else {}
        return invoke("read_by_connector", Code("spark"), **self.options.arguments(self.path[0]), **schema)

    def open(self, reading: Reading) -> Table:
        if not reading.exporting:
            raise UnsupportedError(f"only Spark can read the format {self.tag}")
        if not self.schema:
            raise self.refuse(f'to be exported, a {self.tag} source needs a "schema"')
        return _ConnectorTable(self, self.declared())

    def open_natively(self, spark: Any) -> Table:
        from levada.portable.spark.connectors import read_by_connector

        if self.schema:
            return _ConnectorTable(self, self.declared())
        return _ConnectorTable(self, fields_of(read_by_connector(spark, **self.options.arguments(self.path[0]))))


class _Destination(ConnectorDestination, kw_only=True):
    needs_spark: ClassVar[bool] = True

    options: ConnectorOptions

    @property
    def _mode(self) -> str:
        modes = self.options.modes
        return modes[0] if self.mode is None and len(modes) == 1 else _MODES.get(self.mode, str(self.mode))

    def validate(self) -> None:
        super().validate()
        if self._mode not in self.options.modes:
            raise self.refuse(f"{self.tag} has no mode {self.mode}", f"Modes: {', '.join(self.options.modes)}.")
        self.spark_staging()

    def spark_staging(self) -> dict[str, Any]:
        return {**self.options.arguments(self.path), "mode": self._mode}

    def staging_afresh(self) -> dict[str, Any]:
        if self.mode != "append" or "overwrite" not in self.options.modes:
            return self.spark_staging()
        return structs.replace(self, mode="overwrite").spark_staging()


@SOURCES.member("hudi")
class HudiSource(_Source, kw_only=True):
    """The Hudi table in the folder `path`. Spark only."""

    options: Annotated[HudiOptions, _HELP] = field(default_factory=HudiOptions)


@DESTINATIONS.member("hudi")
class HudiDestination(_Destination, kw_only=True):
    """The Hudi table in the folder `path`, laid out by its `hoodie.*` options. Spark only."""

    options: Annotated[HudiOptions, _HELP] = field(default_factory=HudiOptions)

    def spark_staging(self) -> dict[str, Any]:
        staging = super().spark_staging()
        if self.mode == "overwrite_partitions":
            staging["mode"] = "append"
            staging["options"]["hoodie.datasource.write.operation"] = "insert_overwrite"
        return staging


@SOURCES.member("mongodb", "documentdb")
class MongoSource(_Source, kw_only=True):
    """The MongoDB or Amazon DocumentDB collection named by `path`. Spark only."""

    options: Annotated[MongoOptions, _HELP] = field(default_factory=MongoOptions)


@DESTINATIONS.member("mongodb", "documentdb")
class MongoDestination(_Destination, kw_only=True):
    """The MongoDB or Amazon DocumentDB collection named by `path`. Spark only."""

    options: Annotated[MongoOptions, _HELP] = field(default_factory=MongoOptions)


@SOURCES.member("dynamodb")
class DynamoSource(_Source, kw_only=True):
    """The DynamoDB table named by `path`. Spark only."""

    options: Annotated[DynamoOptions, _HELP] = field(default_factory=DynamoOptions)


@DESTINATIONS.member("dynamodb")
class DynamoDestination(_Destination, kw_only=True):
    """The DynamoDB table named by `path`, in which an item replaces the one with its key. Spark only."""

    options: Annotated[DynamoOptions, _HELP] = field(default_factory=DynamoOptions)


@SOURCES.member("cassandra")
class CassandraSource(_Source, kw_only=True):
    """The Cassandra table named by `path`, as `keyspace.table`. Spark only."""

    options: Annotated[CassandraOptions, _HELP] = field(default_factory=CassandraOptions)


@DESTINATIONS.member("cassandra")
class CassandraDestination(_Destination, kw_only=True):
    """The Cassandra table named by `path`, as `keyspace.table`. Spark only."""

    options: Annotated[CassandraOptions, _HELP] = field(default_factory=CassandraOptions)

    def spark_staging(self) -> dict[str, Any]:
        staging = super().spark_staging()
        if self._mode == "overwrite" and str(staging["options"].get("confirm.truncate")).lower() != "true":
            hint = 'Set mode to append, or the option "confirm.truncate" to true.'
            raise self.refuse("overwriting would truncate this Cassandra table", hint)
        return staging


@SOURCES.member("elasticsearch")
class ElasticsearchSource(_Source, kw_only=True):
    """The Elasticsearch index named by `path`. Spark only."""

    options: Annotated[ElasticsearchOptions, _HELP] = field(default_factory=ElasticsearchOptions)


@DESTINATIONS.member("elasticsearch")
class ElasticsearchDestination(_Destination, kw_only=True):
    """The Elasticsearch index named by `path`. Spark only."""

    options: Annotated[ElasticsearchOptions, _HELP] = field(default_factory=ElasticsearchOptions)


@SOURCES.member("opensearch")
class OpenSearchSource(_Source, kw_only=True):
    """The OpenSearch index named by `path`. Spark only."""

    options: Annotated[OpenSearchOptions, _HELP] = field(default_factory=OpenSearchOptions)


@DESTINATIONS.member("opensearch")
class OpenSearchDestination(_Destination, kw_only=True):
    """The OpenSearch index named by `path`. Spark only."""

    options: Annotated[OpenSearchOptions, _HELP] = field(default_factory=OpenSearchOptions)
