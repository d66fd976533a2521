"""URLs, params in SQL, passwords and documents' mistakes. No server is needed."""

import ast
import datetime
import socket
import sqlite3
import subprocess
import sys
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from levada.connectors.databases.generic import sqlalchemy_url
from levada.portable.databases.address import database_address
from levada.portable.databases.dialects import DIALECTS
from levada.portable.databases.text import fill_database_sql, statements_in, with_markers
from levada.portable.passwords import passwords_in
from levada.portable.refusal import RefusalError
from tests.pipelines import document, error_of, files_under, saved, write

URLS = {
    "jdbc:postgresql://h/db?user=u&password=p%26w": ("postgresql+psycopg://u:p&w@h:5432/db", ["p%26w"]),
    "postgres://u:p@/w@h:1/db?sslmode=require": ("postgresql+psycopg://u:p@/w@h:1/db?sslmode=require", ["p@/w"]),
    "mysql+mysqldb://u:a?b=c@[::1]/db": ("mysql+mysqldb://u:a?b=c@[::1]:3306/db", ["a?b=c"]),
    "jdbc:mysql://h:1/db?user=a@b": ("mysql+pymysql://a@b@h:1/db", []),
    "jdbc:sqlserver://h:1;databaseName=db;user=u;password={a;b}": ("mssql+pymssql://u:a;b@h:1/db", ["{a;b}"]),
    "jdbc:oracle:thin:u/pw@//h:1/svc": ("oracle+oracledb://u:pw@?dsn=h:1/svc", ["pw"]),
    "jdbc:oracle:thin:@h:1521:SID": ("oracle+oracledb://h:1521/SID", []),
    "jdbc:db2://h:1/db:user=u;password=pw;": ("db2+ibm_db://u:pw@h:1/db", ["pw"]),
    "jdbc:snowflake://acme.snowflakecomputing.com/?db=d&schema=s&role=r": ("snowflake://acme/d/s?role=r", []),
    "jdbc:sqlite:data/a b.db": ("sqlite:///data/a b.db", []),
    "trino://u@h:1/hive/sales": ("trino://u@h:1/hive/sales", []),
}


@pytest.mark.parametrize("url", URLS)
def test_urls(url):
    found = sqlalchemy_url(database_address("database", {"url": url}))
    assert (unquote(found.render_as_string(hide_password=False)), passwords_in(url)) == URLS[url]


JDBC_URLS = {
    "postgresql": "jdbc:postgresql://h:5432/db",
    "mariadb": "jdbc:mysql://h:3306/db?permitMysqlScheme=true",
    "oracle": "jdbc:oracle:thin:@//h:1521/db",
    "sqlserver": "jdbc:sqlserver://h:1433;databaseName={db}",
    "db2": "jdbc:db2://h:50000/db",
}


@pytest.mark.parametrize("vendor", JDBC_URLS)
def test_jdbc_urls(vendor):
    assert database_address(vendor, {"host": "h", "database": "db"}).jdbc_url() == JDBC_URLS[vendor]


VALUES = {"{v}": "a'\\\"b", "{s}": "sales", "{n}": -1, "{l}": ["x'", 2], "{e}": [], "{d}": datetime.date(2026, 1, 2)}
FILLED = [
    ("postgresql", r"'\' || '{v}' || E'\'{v}' -- {v}", r"""'\' || 'a''\"b' || E'\'a''\\"b' -- {v}"""),
    ("postgresql", "DO $x$ CALL p('{v}') $x$, '{!a}'::text[]", r"""DO $x$ CALL p('a''\"b') $x$, '{a}'::text[]"""),
    ("postgresql", "/* /* */ ' */ {s}", "/* /* */ ' */ sales"),
    ("mysql", r"""'\'{v}' "{v}" # '""", r"""'\'a''\\"b' "a'\\""b" # '"""),
    ("oracle", '{s}.T "{v}" -{n} {d}', r"""sales.T "a'\""b" - -1 DATE '2026-01-02'"""),
    ("oracle", "q'[it's]' IN ({l}) NOT IN ({e})", "q'[it's]' IN ('x''', 2) NOT IN (SELECT NULL FROM DUAL WHERE 1 = 0)"),
    ("sqlserver", "[it's {s}] N'{v}' {d}", r"""[it's sales] N'a''\"b' CAST('2026-01-02' AS DATETIME2)"""),
    ("bigquery", "'{v}'", r"""'a\'\\"b'"""),
]


@pytest.mark.parametrize(("vendor", "template", "expected"), FILLED)
def test_params_stay_values(vendor, template, expected):
    assert fill_database_sql(template, VALUES.get, vendor) == expected


@pytest.mark.parametrize(("vendor", "template"), [("db2", "{v}"), ("oracle", "q'[{v}]'"), ("database", "'{v}'")])
def test_params_that_could_not_stay_values(vendor, template):
    with pytest.raises(RefusalError):
        fill_database_sql(template, VALUES.get, vendor)


@given(st.text("'\"\\;-/*:{}a\n", max_size=8))
def test_any_text_comes_back_from_sqlite(value):
    (statement,) = statements_in(fill_database_sql("SELECT '{v}';", lambda _: value, "sqlite"), DIALECTS["sqlite"])
    assert sqlite3.connect(":memory:").execute(statement).fetchall() == [(value,)]


SPLITS = [
    ("postgresql", "DO $$ BEGIN a; END $$; b ';' ; -- c;", ["DO $$ BEGIN a; END $$", "b ';'"]),
    ("oracle", "a; BEGIN b; END;\n/\n", ["a", "BEGIN b; END;"]),
    ("sqlite", "CREATE TRIGGER x BEGIN a; END; b", ["CREATE TRIGGER x BEGIN a; END", "b"]),
    ("sqlserver", "a; MERGE t USING s; b", ["a; MERGE t USING s; b"]),
]


@pytest.mark.parametrize(("vendor", "text", "expected"), SPLITS)
def test_statements(vendor, text, expected):
    assert statements_in(text, DIALECTS[vendor]) == expected


def test_markers():
    marked = with_markers("""f(:a::int, ':b', x[1:n], :"c d") -- :e""", DIALECTS["postgresql"], "${}".format)
    assert marked == ("f($1::int, ':b', x[1:n], $2) -- :e", ["a", "c d"])


NAMES = [
    ("oracle", 'hr.Emp$1."a.b"', '"HR"."EMP$1"."a.b"'),
    ("postgresql", "SALES.Order Lines", '"sales"."Order Lines"'),
    ("postgresql", 'x"; DROP TABLE t; --', '"x""; DROP TABLE t; --"'),
    ("sqlserver", "dbo.[a]]b]", "[dbo].[a]]b]"),
    ("mysql", "Shop.`a``b`", "`Shop`.`a``b`"),
    ("bigquery", "my-project.sales.t", "`my-project`.`sales`.`t`"),
]


@pytest.mark.parametrize(("vendor", "path", "expected"), NAMES)
def test_names(vendor, path, expected):
    assert DIALECTS[vendor].qualified(DIALECTS[vendor].name_parts(path)) == expected


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize("vendor", ["postgresql", "mysql"])
@pytest.mark.parametrize("way", ["option", "param", "url", "jdbc"])
def test_passwords_are_never_shown(levada, closed_port, vendor, way):
    options = {
        "option": {"host": "127.0.0.1", "port": closed_port, "password": "hunter2"},
        "param": {"host": "127.0.0.1", "port": closed_port, "password": "{p}"},
        "url": {"url": f"{vendor}://ann:hunter2@127.0.0.1:{closed_port}/db"},
        "jdbc": {"url": f"jdbc:{vendor}://127.0.0.1:{closed_port}/db?password=hunter2&user=ann"},
    }[way]
    place, params = {"format": vendor, "path": "t", "options": options}, {"p": "hunter2"} if way == "param" else {}
    path = saved(document(place | {"schema": "id int"}, output=place))
    error, script = error_of(levada, path, params=params), levada.export(path, params=params)
    assert "refused" in error
    assert way == "param" or "${env:DB_127_0_0_1_" in script
    stored = [each for name, each in files_under().items() if name != path]
    assert "hunter2" not in f"{error}{script}{levada.explain(path, params=params)}{stored}"


BROKEN = ["{format: postgres, options: {password: hunter2}}", "{url: x://u:hunter2@h, pasword: @hunter2"]


@pytest.mark.parametrize("text", BROKEN)
def test_passwords_are_not_shown_from_a_broken_document(levada, text):
    error = error_of(levada, write("pipeline.yaml", f"name: t\ninput: {text}\n"))
    assert "2 | input" in error and "hunter2" not in error


MISTAKES = [
    ({"mode": "upsert"}, 'needs "keys"'),
    ({"keys": ["id"]}, 'no "mode"'),
    ({"mode": "upsert", "keys": ["idd"]}, 'Did you mean "id"?'),
    ({"mode": "update", "keys": ["id", "v"]}, "nothing to update"),
    ({"options": {"url": "jdbc:mysql://h/db"}}, "the url is for mysql"),
    ({"options": {"host": "h", "afterSql": "CALL p({{v}})"}}, "cannot hold a {{variable}}"),
    ({"options": {}}, "where the database is"),
    ({"options": {"host": "h", "statement": "DELETE FROM t WHERE id = :key"}}, "binds :key"),
    ({"options": {"host": "h", "createTableColumnTypes": "w CHAR(1)"}}, 'no column "w"'),
    ({"transformations": [{"type": "select", "columns": ["array(id) AS a"]}]}, "oracle cannot hold"),
    ({"format": "redshift", "rejects": {"format": "csv", "path": "r"}}, "savepoints"),
]


@pytest.mark.parametrize(("fields", "expected"), MISTAKES)
def test_mistakes_are_found_without_connecting(levada, fields, expected):
    output = {"format": "oracle", "path": "t", "options": {"host": "h"}, **fields}
    assert expected in str(levada.check(document("id,v\n1,a\n", output=output)).problems)


def test_a_script_keeps_params_open_and_databases_apart(levada):
    def place(host):
        return {"format": "oracle", "path": "{s}.T", "options": {"host": host, "afterSql": "CALL p('{s}')"}}

    script = levada.export(document(place("{a}") | {"schema": "n int"}, outputs=[place("{a}"), place("{b}")]))
    assert script.count("= JdbcDelivery(") == 2
    assert """fill_database_sql("CALL p('{s}')", params.lookup, "oracle")""" in script
    ast.parse(script, feature_version=(3, 9))


def test_a_script_for_a_vendors_own_connector(levada):
    place = {"format": "snowflake", "path": "T", "options": {"sfUrl": "h", "sfPassword": "hunter2"}}
    script = levada.export(document(place | {"schema": "n int"}, output=place))
    assert 'WarehouseDelivery("net.snowflake.spark.snowflake")' in script
    assert '"dbtable": "T"' in script and "hunter2" not in script


def test_listing_the_formats_loads_no_driver():
    code = "import sys, levada.connectors.databases; print({'pyarrow', 'pymysql', 'sqlalchemy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
