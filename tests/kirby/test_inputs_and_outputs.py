from pathlib import Path

import pytest

from tests.kirby.jobs import OUTPUT, csv_input, field, kirby, schema
from tests.outputs import data_files
from tests.pipelines import error_of, files_under, rows_in, succeed, types_in, unordered, write, write_parquet

pytestmark = pytest.mark.engines
FIELDS = (
    field("code", "string", "ALPHANUMERIC(3)", legacyName="COD"),
    field("price", ["null", "string"], "DECIMAL(5,2)"),
    field("day", ["string", "null"], "DATE", format="ddMMyyyy"),
    field("run", "string", "ALPHANUMERIC(2)", metadata=True),
)
TYPED, AS_TEXT = [("007", "1.50", "2026-01-02")], [("007", "1.5", "02012026")]
HEADED = "day,COD,price\n02012026,007,1.5\n"
INPUTS = {
    "by header, under a legacy name": ("csv", HEADED, "options.header = true", TYPED),
    "no header by default": ("csv", "007;1.5;02012026\n", 'options.delimiter = ";"', TYPED),
    "no conversions": ("csv", HEADED, "options.header = true, applyConversions = false", AS_TEXT),
    "conversions disabled": ("csv", "007,1.5,02012026\n", "options.disableAutomaticConversions = True", AS_TEXT),
    "permissive": ("csv", "007,x,y\n", "options.castMode = permissive", [("007", None, None)]),
    "metadata too": ("csv", "007,1.5,02012026,r\n", "options.includeMetadataAndDeleted = true", [(*TYPED[0], "r")]),
    "where": ("csv", "007,1.5,02012026\n008,9,02012026\n", 'options.where = "price < 2"', TYPED),
    "a charset": ("csv", b"\xe9,,\n", 'options.charset = "ISO-8859-1"', [("é", None, None)]),
    "fixed width": ("fixed", "007  1.502012026\n", "", TYPED),
}


@pytest.mark.parametrize(("kind", "text", "keys", "expected"), INPUTS.values(), ids=INPUTS.keys())
def test_an_input_with_a_schema(run, kind, text, keys, expected):
    run(kirby(f'type = {kind}, paths = ["{write("in.txt", text)}"], {schema(*FIELDS)}, {keys}'))
    assert rows_in() == expected


@pytest.mark.parametrize(("override", "expected"), [("true", [("1",)]), ("false", [(1, 2)])])
def test_override_schema(run, override, expected):
    path = write_parquet("in.parquet", a=[1], b=[2], run=["r"])
    stated = schema(field("a", "string"), FIELDS[3])
    run(
        kirby(
            f'type = parquet, paths = ["{path}"], {stated}, applyConversions = no, options.overrideSchema = {override}'
        )
    )
    assert rows_in() == expected


def test_a_bad_value_is_reported_with_its_line(levada):
    given = csv_input("n\n1\nx\n") + ", " + schema(field("n", "string", "NUMERIC SHORT"))
    error = error_of(levada, kirby(given))
    assert "in.csv:3" in error and '"x"' in error


def test_an_output_is_cast_ordered_and_cut_to_its_schema(run):
    money = {"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 1}
    stated = schema(field("b", ["null", money]), field("a", "int64"), field("old", "string", deleted=True))
    run(kirby("a,b,c\n1,2,3\n", "", f"{OUTPUT}, {stated}, castTypes = true, dropLeftoverFields = true"))
    assert (types_in(), rows_in()) == ({"b": "decimal(4,1)", "a": "bigint"}, [("2.0", 1)])


MISFITS = {
    "a missing column": ("amount\n1\n", field("amout", "string"), 'has "amout", but the data has no such column'),
    "a leftover": ("a,b\n1,2\n", field("a", "string"), 'the schema does not have "b"'),
    "another type": ("a\n1\n", field("a", "int32"), 'column "a" is string, but the schema says int'),
    "a null": ('a\n1\n""\n', field("a", "int32"), 'column "a" has a null'),
}


@pytest.mark.parametrize(("given", "stated", "message"), MISFITS.values(), ids=MISFITS.keys())
def test_a_result_that_does_not_fit_is_not_written(levada, given, stated, message):
    steps = "{type = formatter, field = a, typeToCast = int, castMode = permissive}" * ("null" in message)
    assert message in error_of(levada, kirby(given, steps, f"{OUTPUT}, {schema(stated)}"))
    assert not Path("out").exists()


PARTITIONED = "type = parquet, path = out, partition = [d]"
OLD, NEW = [("1", "x"), ("2", "y"), ("3", "z")], [("4", "x"), ("5", "y")]
MODES = {
    "overwrite": ("mode = overwrite, force = true", NEW),
    "append": ("mode = append, coalesce.partitions = 1, compact = true, options.keepPermissions = true", OLD + NEW),
    "dynamic": ("mode = overwrite, force = true, options.partitionOverwriteMode = dynamic", [OLD[2], *NEW]),
    "reprocess appends to other partitions": (
        'mode = append, reprocess = true, reprocessPartition = ["d=x"]',
        [*OLD[1:], *NEW],
    ),
    "reprocess empties a partition that gets no rows": (
        'mode = append, reprocess = true, reprocessPartition = ["d=z"]',
        [*OLD[:2], *NEW],
    ),
    "reprocess turned off": ('mode = append, reprocess = false, reprocessPartition = ["d=x"]', OLD + NEW),
}


@pytest.mark.parametrize(("keys", "expected"), MODES.values(), ids=MODES.keys())
def test_modes(run, keys, expected):
    run(kirby("n,d\n1,x\n2,y\n3,z\n", "", PARTITIONED))
    run(kirby("n,d\n4,x\n5,y\n", "", f"{PARTITIONED}, {keys}"))
    assert unordered(rows_in()) == expected


@pytest.mark.parametrize("keys", ["", "mode = overwrite", "mode = overwrite, force = false"])
def test_no_partition_is_lost_without_force(levada, keys):
    succeed(levada, kirby("n,d\n1,x\n", "", PARTITIONED))
    before = files_under("out")
    error_of(levada, kirby("n,d\n2,y\n", "", f"{PARTITIONED}, {keys}"))
    assert files_under("out") == before


@pytest.mark.parametrize(("kind", "expected"), [("csv", "a,b\n"), ("fixed", "a  b \n")])
def test_text_outputs(run, kind, expected):
    stated = schema(field("x", "string", "ALPHANUMERIC(3)"), field("y", "string", "ALPHANUMERIC(2)"))
    run(kirby("x,y\na,b\n", "", f"type = {kind}, path = out, {stated}"))
    assert "".join(each.read_text() for each in data_files("out")) == expected


def test_several_tables_in_a_warehouse_folder(run):
    write_parquet("house/db.db/a/part-0.parquet", n=[1])
    write_parquet("house/db/b/part-0.parquet", n=[2])
    run(kirby('type = table, tables = ["DB.A", "db.b"]', "", 'type = table, table = "db.c"'), LEVADA_TABLES="house")
    assert unordered(rows_in("house/db/c")) == [(1,), (2,)]


def test_without_a_folder_a_table_is_looked_up_by_name(levada):
    view = {"format": "view", "path": "known"}
    succeed(levada, {"name": "v", "inputs": {"a": {"format": "csv", "path": write("a.csv", "n\n1\n")}}, "output": view})
    succeed(levada, kirby("type = table, tables = [known]"))
    assert rows_in() == [(1,)]
