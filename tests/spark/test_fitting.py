"""Whether an append fits is judged alike by the embedded engine and by portable code."""

import itertools

import pytest

from levada.connectors.schemas.stored_types import widened
from levada.portable.publishing.fitting import holds_type
from levada.sql.syntax.parse import parse_type
from tests.export.scripts import run_script
from tests.pipelines import OUT, document, rows_in, source, succeed, unordered

TYPES = [
    *("tinyint", "smallint", "int", "bigint", "float", "double", "string", "date", "timestamp"),
    *("decimal(5,2)", "decimal(10,0)", "decimal(12,2)", "decimal(19,0)", "decimal(20,0)", "decimal(38,10)"),
    *("array<int>", "array<bigint>", "map<string,float>", "map<string,double>"),
    *("struct<int:int>", "struct<int:bigint>", "struct<bigint:bigint>"),
]


def test_both_allow_the_same_types():
    for wide, narrow in itertools.product(TYPES, repeat=2):
        expected = widened(parse_type(wide), parse_type(narrow)) == parse_type(wide)
        assert holds_type(wide, narrow) == expected, (wide, narrow)


@pytest.mark.spark
def test_a_script_that_may_add_columns_still_checks_the_types_of_the_others(levada):
    def appending(content, schema):
        output = OUT | {"mode": "append", "options": {"mergeSchema": True}}
        return levada.export(document(source(content, schema=schema), output=output))

    succeed(levada, document(source("n\n1\n", schema="n bigint")))
    assert "would become unreadable" in run_script(appending("n,more\nx,y\n", "n string, more string"))
    assert run_script(appending("n,more\n2,y\n", "n int, more string")) is None
    succeed(levada, document(OUT | {"ingestion_ts": False}, {"type": "select", "columns": ["n", "more"]}))
    assert unordered(rows_in()) == [(1, None), (2, "y")]
