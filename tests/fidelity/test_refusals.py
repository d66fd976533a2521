"""What the embedded engine says where it cannot give Spark's answer."""

import duckdb
import pytest

from levada.errors import LevadaError, UnsupportedError
from levada.sql.database import constant, scratch
from levada.sql.expressions import literal
from levada.sql.forms import fail, native
from levada.sql.printing.duckdb_text import Printer
from levada.sql.registry import call, lookup
from levada.sql.settings import require_honoured
from levada.sql.types import INT


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("spark.sql.mapKeyDedupPolicy", "LAST_WIN"),
        ("spark.sql.caseSensitive", True),
        ("spark.sql.timestampType", "TIMESTAMP_NTZ"),
        ("spark.sql.legacy.timeParserPolicy", "LEGACY"),
        ("spark.sql.legacy.sizeOfNull", "false"),
        ("spark.sql.legacy.allowNegativeScaleOfDecimal", "true"),
    ],
)
def test_a_setting_that_changes_meanings_is_refused_by_name(key, value):
    with pytest.raises(UnsupportedError, match=key):
        require_honoured({key: value})


def test_defaults_and_tuning_are_accepted():
    require_honoured(
        {
            "spark.sql.mapKeyDedupPolicy": "exception",
            "spark.sql.caseSensitive": False,
            "spark.sql.legacy.allowNegativeScaleOfDecimal": "false",
            "spark.sql.ansi.enabled": False,
            "spark.sql.session.timeZone": "America/Sao_Paulo",
            "spark.sql.shuffle.partitions": 8,
        }
    )


@pytest.mark.parametrize("key", ["spark.sql.session.timeZone", "spark.sql.ansi.enabled"])
def test_a_value_that_spark_refuses_too_is_a_plain_error(key):
    with pytest.raises(LevadaError, match="Mars/Olympus") as raised:
        require_honoured({key: "Mars/Olympus"})
    assert not isinstance(raised.value, UnsupportedError)


@pytest.mark.parametrize(
    ("typo", "meant"), [("uper", "upper"), ("tirm", "trim"), ("coalesse", "coalesce"), ("date_addd", "date_add")]
)
def test_a_misspelt_function_is_a_plain_error(typo, meant):
    with pytest.raises(LevadaError, match=f'Did you mean "{meant}"') as raised:
        lookup(typo)
    assert not isinstance(raised.value, UnsupportedError)


@pytest.mark.parametrize("name", ["to_time", "user", "hll_sketch_agg", "my_upper", "f"])
def test_a_function_that_spark_may_have_is_left_to_spark(name):
    with pytest.raises(UnsupportedError, match=name):
        lookup(name)


def test_bytes_that_are_not_utf8_stop_the_run_rather_than_change():
    with pytest.raises(LevadaError, match=r"only Spark can hold .*: 00FF"):
        constant(call("string", literal(b"\x00\xff")))


def test_a_failure_named_twice_fires_only_where_it_is_reached():
    def run(number):
        template = "CASE WHEN $0 < 0 THEN $1 WHEN $0 > 9 THEN $1 ELSE $0 END"
        digit = native(template, INT, native("n", INT), fail("not a digit"))
        return scratch().execute(f"SELECT {Printer().text(digit)} FROM (VALUES (1), ({number})) t(n)").fetchall()

    assert run(2) == [(1,), (2,)]
    with pytest.raises(duckdb.Error, match="not a digit"):
        run(10)
