"""Sources and destinations as a document states them, and the module of each format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from msgspec import field

from levada.connectors.tables import REJECT_FIELDS, NoFilesError, Reading, Table
from levada.errors import LevadaError, UnsupportedError, located
from levada.plan.lowering import Step
from levada.plan.nodes import Node, Values
from levada.portable.undeclared import UNDECLARED
from levada.pycode import Code, Invoke, invoke
from levada.spec import Family, Path, Spec, Tagged, Text, options_of, place_of
from levada.sql import types
from levada.sql.expressions import Column
from levada.sql.syntax.parse import parse_schema, parse_type
from levada.sql.types import Field

if TYPE_CHECKING:
    from levada.connectors.preparing import Planning, Prepared

_BOTH_WAYS = {
    **{name: f"formats.{name}.connector" for name in ("csv", "json", "avro", "excel", "xml", "orc")},
    **{name: f"formats.{name}" for name in ("parquet", "txt", "fixed")},
    "view": "memory.view",
    **{name: f"lakehouse.{name}" for name in ("delta", "iceberg")},
    **dict.fromkeys(("postgresql", "mysql", "mariadb", "sqlite", "oracle", "sqlserver", "db2"), "databases"),
    **dict.fromkeys(("snowflake", "bigquery", "redshift", "database"), "databases"),
    "kafka": "kafka",
    **dict.fromkeys(("hudi", "mongodb", "documentdb", "dynamodb", "cassandra"), "spark.stores"),
    **dict.fromkeys(("elasticsearch", "opensearch"), "spark.stores"),
}


def _modules(**one_way: str) -> dict[str, str]:
    return {name: f"levada.connectors.{module}" for name, module in (_BOTH_WAYS | one_way).items()}


_RETIRED = {"text": 'Did you mean "txt"?'}
SOURCES = Family(
    "source", "format", _modules(range="memory.generated", rows="memory.generated", binary="formats.binary"), _RETIRED
)
DESTINATIONS = Family("destination", "format", _modules(table="spark.catalog"), _RETIRED)


class Options(Spec, kw_only=True, rename="camel"):
    spark_keys: ClassVar[frozenset[str] | None] = frozenset()
    lists_files: ClassVar[bool] = False

    def as_written(self) -> dict[str, Any]:
        """The options given, under Spark's own spelling of their names."""
        spellings = {each.key.lower(): each.key for each in options_of(type(self))} | self.aliases
        return {spellings.get(key.lower(), key): value for key, value in self.given.items()}

    def for_spark_only(self) -> dict[str, Any]:
        known = {each.key.lower() for each in options_of(type(self))} | set(map(str.lower, self.aliases))
        return {key: value for key, value in self.given.items() if key.lower() not in known}

    def require_embedded(self) -> None:
        for key in self.for_spark_only():
            raise UnsupportedError(f'the embedded engine does not have the option "{key}"', self.location)


Mode = Literal["overwrite", "overwrite_partitions", "append", "merge", "ignore", "error", "errorifexists", "default"]


class Destination(Tagged, kw_only=True):
    family: ClassVar[Family] = DESTINATIONS
    aliases: ClassVar[dict[str, str]] = {}
    retired: ClassVar[dict[str, str]] = {"partitionBy": 'Did you mean "partition_by"?'}
    can_merge: ClassVar[bool] = False

    path: Annotated[Path, "The folder to write, or the view's name."]
    mode: Annotated[
        Mode | None,
        "By default `overwrite`, except that partitions which the run did not produce are never removed unasked.",
    ] = None
    from_: Annotated[Text | None, "The data set to write. By default, the result of the last step."] = None
    transformations: Annotated[list[Step], "Steps for this destination only."] = []
    columns: Annotated[list[Text], "The columns to write, in order. By default, all."] = []
    partition_by: Annotated[list[Text], "Columns that become `name=value` folders."] = []
    annotate: Annotated[
        Text | None, "For `invalid` only: a column for the codes of the rules that rejected the row."
    ] = None
    rules: Annotated[list[Text] | None, "For `invalid` only: the codes of the rules that split the rows."] = None

    def validate(self) -> None:
        if not self.path.strip():
            raise LevadaError("the path is empty", self.path.location)
        if self.mode == "merge" and not self.can_merge:
            raise self.refuse(f"the format {self.tag} has no mode merge")

    def prepared(self, rows: Node, planning: Planning) -> Prepared | None:
        """Another way to carry this output out, such as a merge's lowering."""
        return None

    def check(self, columns: Sequence[Column]) -> None:
        """Refuse columns that this format cannot hold."""


class Incremental(Spec, kw_only=True):
    """Take only what earlier runs have not loaded: new files or, with `cursor`, rows past the last value."""

    cursor: Annotated[Text | None, "A column that never decreases as rows arrive, such as an id or a time."] = None
    keys: Annotated[list[Text], "What tells apart the rows that share a cursor value. By default, all columns."] = []
    name: Annotated[Text | None, "Identifies the state. By default, the pipeline's name and the source's path."] = None


class Source(Tagged, kw_only=True):
    family: ClassVar[Family] = SOURCES
    spark_reader: ClassVar[str] = ""
    """The portable function that reads this format on Spark."""

    path: Annotated[list[Path], "A file, folder or glob, or a list of them; or a view's name."]
    schema: Annotated[
        Text | dict[Text, Text] | None,
        "Column types, as `id int, day date` or a mapping. Columns that it does not name are inferred.",
    ] = None
    rejects: Annotated[Destination | None, "Receives each malformed record, which would otherwise stop the run."] = None
    options: Options = field(default_factory=Options)
    optional: Annotated[bool, "With a `schema`: a path with nothing at it yet gives no rows."] = False
    incremental: Annotated[
        Literal["files", "true", "false"] | Incremental | None,
        "`files` for new files only, or a mapping with a `cursor`.",
    ] = None
    ingestion_ts: Annotated[bool, "For `input` only: whether to add the run's time as a last column."] = True
    ordinal: Annotated[
        Text | None, "Adds a bigint column of this name that increases, with gaps, in the order of files and rows."
    ] = None
    file_column: Annotated[Text | None, "Adds a column of this name with the path of each row's file."] = None

    def validate(self) -> None:
        if not self.path or not all(each.strip() for each in self.path):
            raise self.refuse("the path is empty")
        self.incremental = None if self.incremental == "false" else self.incremental
        if self.optional and not self.schema:
            raise self.refuse('an optional source needs a "schema", for when there are no files to take it from')
        names = Counter(each.name.lower() for each in self.declared())
        if repeated := [name for name, count in names.items() if count > 1]:
            raise self.refuse(f'the schema declares "{repeated[0]}" twice')

    @property
    def incremental_settings(self) -> Incremental:
        return self.incremental if isinstance(self.incremental, Incremental) else Incremental()

    def declared(self) -> list[Field]:
        if isinstance(self.schema, str):
            with located(place_of(self.schema)):
                parsed = parse_schema(self.schema)
                if not isinstance(parsed, types.StructType):
                    raise LevadaError('a schema names its columns, as in "id int, name string"')
                return list(parsed.fields)
        fields = []
        for name, text in (self.schema or {}).items():
            with located(place_of(text)):
                fields.append(Field(str(name), parse_type(text)))
        return fields

    def place_fields(self) -> list[Field]:
        """The columns that a file's reader adds between the data's own and `REJECT_FIELDS`."""
        named = ((self.file_column, types.STRING), (self.ordinal, types.BIGINT))
        return [Field(str(name), kind) for name, kind in named if name and self.options.lists_files]

    def before_run(self, spark: Any) -> None:
        """Called once in a real run, before any source is opened. `spark` is None on the embedded engine."""

    def after_run(self, spark: Any) -> None:
        """Called once a real run is published."""

    def changes_after_run(self) -> bool:
        """Whether `after_run` may change what is read, so that the run's result has to be stored."""
        return False

    def spark_before(self) -> Invoke | None:
        """`before_run`, for a script."""
        return None

    def spark_after(self) -> Invoke | None:
        return None

    @property
    def carries_undeclared(self) -> bool:
        """Whether an exported script can pass on the columns that the schema leaves out."""
        return self.schema is not None and (self.tag == "parquet" or (bool(self.spark_reader) and not self.schema))

    def lower(self, reading: Reading) -> Node:
        if reading.declared_only and self.schema is not None:
            return _DeclaredTable(self, reading).scan()
        try:
            return self.open(reading).scan()
        except NoFilesError:
            if reading.unchecked and self.schema is not None:
                return _DeclaredTable(self, reading).scan()
            if not self.optional:
                raise
            return self.empty()

    def spark_options(self) -> dict[str, Any]:
        return self.options.as_written()

    def spark_call(self, fields: Sequence[Field], options: dict[str, Any], **checks: Any) -> Invoke:
        schema = {each.name: each.type.ddl for each in fields}
        checks |= {"rejects": bool(self.rejects), "ordinal": self.ordinal, "file_column": self.file_column}
        checks = {key: value for key, value in checks.items() if value}
        reader = ("read_if_present", Code(self.spark_reader)) if self.optional else (self.spark_reader,)
        return invoke(*reader, Code("spark"), list(self.path), schema, options, **checks)

    def empty(self) -> Node:
        fields = [*self.declared(), *self.place_fields(), *(REJECT_FIELDS if self.rejects else ())]
        return Values(columns=tuple(Column(each.type, each.name) for each in fields), rows=())

    def open(self, reading: Reading) -> Table:
        raise NotImplementedError

    def open_natively(self, spark: Any) -> Table | None:
        """A table that this Spark reads by itself, through its `spark_call`.

        Without one the source is opened as usual, and a Spark on this machine is handed a copy of a stream.
        """
        return None


class _DeclaredTable(Table):
    """A source that is known only by its schema."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self.label, self._source = source.path[0], source
        self._is_open = not source.schema or (reading.carries_undeclared and source.carries_undeclared)
        own = [*source.declared(), *[Field(UNDECLARED, types.STRING)] * self._is_open]
        self.fields = [*own, *source.place_fields(), *(REJECT_FIELDS if source.rejects else ())]

    def spark_call(self) -> Invoke:
        source = self._source
        return source.spark_call(source.declared(), source.spark_options(), undeclared=self._is_open)
