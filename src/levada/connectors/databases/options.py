"""What a document can say about a database, whether it is read or written."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from levada.connectors.base import Options
from levada.errors import LevadaError, UnsupportedError, located
from levada.portable.databases.address import DatabaseAddress, database_address, vendor_of
from levada.portable.databases.text import fill_database_sql
from levada.portable.passwords import passwords_in
from levada.pycode import Code, invoke
from levada.spec import DatabaseSql, DatabaseUrl, Secret, Setting, Text, options_of

FORMATS = (
    *("postgresql", "mysql", "mariadb", "sqlite", "oracle", "sqlserver", "db2"),
    *("snowflake", "bigquery", "redshift", "database"),
)
_CONNECTORS = {
    "snowflake": "net.snowflake.spark.snowflake",
    "bigquery": "bigquery",
    "redshift": "io.github.spark_redshift_community.spark.redshift",
}
_SPARK_TUNING = (
    "partitioncolumn lowerbound upperbound numpartitions batchsize fetchsize isolationlevel pushdownpredicate "
    "pushdownaggregate pushdownlimit pushdownoffset pushdowntablesample"
)
_SPARK_ONLY = (
    "querytimeout preparequery keytab principal refreshkrb5config connectionprovider prefertimestampntz hint "
    "ssl sslmode sslrootcert sslcert sslkey usessl encrypt trustservercertificate currentschema stringtype "
    "servertimezone rewritebatchedstatements rewritebatchedinserts "
    "sfurl sfuser sfaccount sfdatabase sfschema sfwarehouse sfrole sfauthenticator sftimezone autopushdown "
    "preactions postactions truncate_table usestagingtable column_mapping keep_column_case "
    "project parentproject dataset table credentialsfile temporarygcsbucket persistentgcsbucket writemethod "
    "viewsenabled materializationdataset materializationproject partitionfield partitiontype clusteredfields "
    "intermediateformat createdisposition allowfieldaddition allowfieldrelaxation filter "
    "tempdir tempformat aws_iam_role forward_spark_s3_credentials diststyle distkey sortkeyspec extracopyoptions"
)
_FOR_DRIVERS = ("url", "host", "port", "database", "user", "password", "driver", "session_init_statement")
_FOR_CONNECTORS = ("sf_password", "sf_token", "pem_private_key", "credentials", "gcp_access_token")


class DatabaseOptions(Options, kw_only=True):
    spark_keys: ClassVar[frozenset[str] | None] = frozenset(f"{_SPARK_TUNING} {_SPARK_ONLY}".split())
    aliases: ClassVar[dict[str, str]] = {"username": "user", "pem_private_key": "pemPrivateKey"}

    url: Annotated[DatabaseUrl | None, "A JDBC or SQLAlchemy URL, in place of `host`, `port` and `database`."] = None
    host: Annotated[Setting | None, "The server."] = None
    port: Annotated[Setting | None, "By default, the vendor's usual one."] = None
    database: Annotated[Setting | None, "The database; for Oracle the service, and for SQLite the file."] = None
    user: Annotated[Setting | None, "The account."] = None
    password: Annotated[Secret | None, "Best given as `${env:NAME}`. It is never shown."] = None
    driver: Annotated[Setting | None, "On Spark: the JDBC driver's class, where it is not the usual one."] = None
    dbtable: Annotated[DatabaseSql | None, "The table, in place of `path`; or, to read, a query in brackets."] = None
    before_sql: Annotated[list[DatabaseSql], "Statements in the database's own SQL, run once beforehand."] = []
    after_sql: Annotated[list[DatabaseSql], "Statements that run once afterwards."] = []
    session_init_statement: Annotated[DatabaseSql | None, "Runs on each connection that reads."] = None
    sf_password: Annotated[Secret | None, "For Snowflake's Spark connector."] = None
    sf_token: Annotated[Secret | None, "For Snowflake's Spark connector."] = None
    pem_private_key: Annotated[Secret | None, "For Snowflake's Spark connector."] = None
    credentials: Annotated[Secret | None, "For BigQuery's Spark connector."] = None
    gcp_access_token: Annotated[Secret | None, "For BigQuery's Spark connector."] = None

    def check_for(self, tag: str) -> None:
        if not (self.url or self.host or self.connector(tag) or (tag == "sqlite" and self.database)):
            other = {"sqlite": ' or "database"', "database": ""}.get(tag, ' or "host"')
            raise LevadaError(f'the options do not say where the database is: give "url"{other}', self.location)
        if tag == "database" and not self.url:
            raise self.refuse('the format database needs a "url", which says what kind it is')
        places = (self.url, self.host, self.port, self.database)
        if not (self.connector(tag) or any(each and each.template for each in places)):
            self.address(tag)
        for each in options_of(type(self)):
            value = getattr(self, each.name)
            for text in value if isinstance(value, list) else [value]:
                if isinstance(text, Text) and text.with_variables:
                    raise LevadaError("a database's options cannot hold a {{variable}}", text.location)
                if isinstance(text, DatabaseSql):
                    self.sql(tag, text)

    def connector(self, tag: str) -> str | None:
        """The vendor's own Spark connector, if the options are meant for it."""
        is_meant = "tempdir" in map(str.lower, self.given) if tag == "redshift" else not (self.url or self.host)
        return _CONNECTORS.get(tag) if is_meant else None

    def uses_jdbc(self, tag: str, spark: Any) -> bool:
        """Spark comes without a jar for SQLite, whose file is on this machine anyway."""
        url = (self.url or "").lower()
        vendor = vendor_of(tag, url)
        is_for_sqlalchemy = vendor in ("database", "bigquery") and bool(url) and not url.startswith("jdbc:")
        return bool(spark) and not is_for_sqlalchemy and (vendor != "sqlite" or bool(self.driver))

    def address(self, tag: str) -> DatabaseAddress:
        with located(self.url.location if self.url else self.location):
            return database_address(tag, {name: getattr(self, name) for name in _FOR_DRIVERS})

    def require_embedded(self) -> None:
        for key in self.for_spark_only():
            if key.lower() not in _SPARK_TUNING.split():
                raise UnsupportedError(f'the embedded engine does not have the option "{key}"', self.location)

    def sql(self, tag: str, text: DatabaseSql, for_script: bool = False) -> Any:
        """With its params filled in or, for a script, as the call that fills them."""
        if not text.template:
            return str(text)
        if for_script:
            vendor = invoke("vendor_of", tag, self._without_literal_secrets("url", tag)) if tag == "database" else tag
            return invoke("fill_database_sql", text.template, Code("params.lookup"), vendor)
        with located(text.location):
            return fill_database_sql(text.template, text.values.__getitem__, vendor_of(tag, self.url or ""))

    def each_sql(self, tag: str, texts: Sequence[DatabaseSql], for_script: bool = False) -> list[Any]:
        return [self.sql(tag, each, for_script) for each in texts]

    def for_spark(self, tag: str, for_script: bool = False) -> dict[str, Any]:
        """Those that Spark's reader or writer takes."""
        keys = {each.name: each.key for each in options_of(type(self))} | {"pem_private_key": "pem_private_key"}
        found = self.for_spark_only()
        for name in (*_FOR_DRIVERS, *_FOR_CONNECTORS):
            if isinstance(value := getattr(self, name), DatabaseSql):
                found[keys[name]] = self.sql(tag, value, for_script)
            elif value:
                found[keys[name]] = self._without_literal_secrets(name, tag) if for_script else str(value)
        return found

    def _without_literal_secrets(self, name: str, tag: str) -> Text:
        """A script takes a password that the document spells out from the environment instead."""
        value: Text = getattr(self, name)
        written = value.template or str(value)
        if isinstance(value, Secret):
            literal = [] if value.template and re.fullmatch(r"\$?\{[\w:]+\}", written) else [written]
        else:
            found = passwords_in(written) if isinstance(value, DatabaseUrl) else []
            literal = [each for each in found if not (value.template and re.fullmatch(r"\$?\{[\w:]+\}", each))]
        if not literal:
            return value
        is_plain = not any(each and each.template for each in (self.url, self.host, self.port, self.database))
        address = (
            self.address(tag) if is_plain and not self.connector(tag) else DatabaseAddress(tag, user=self.user or "")
        )
        user = "" if self.user and "${env:" in (self.user.template or "") else address.user
        words = (address.host or tag, user, "password" if name == "url" else name)
        variable = re.sub(r"\W+", "_", "_".join(["db", *filter(None, words)]), flags=re.ASCII).upper()
        for each in literal:
            written = re.sub(rf"(?:^|(?<=[:/=])){re.escape(each)}(?=[@&;]|$)", f"${{env:{variable}}}", written)
        hidden = Setting(written)
        hidden.template = written
        return hidden
