"""Tables of many files, and wide or long rows through the formats that a library decodes."""

import duckdb

from benchmarks.workloads import Trial, workload

_KINDS = (
    "CAST(hash(i, {0}) % 100000 AS INT)",
    "'value ' || hash(i, {0}) % 1000",
    "hash(i, {0}) % 100000 / 100",
    "DATE '2026-01-01' + CAST(hash(i, {0}) % 365 AS INT)",
)
_START = "import os, pyarrow as pa, pyarrow.parquet as pq\nos.makedirs('out')\n"
_TO_PARQUET = """with pq.ParquetWriter('out/rows.parquet', rows.schema) as writer:
    for batch in rows:
        writer.write_batch(batch)
"""


def _wide(size):
    columns = ", ".join(f"{_KINDS[at % len(_KINDS)].format(at)} AS c{at}" for at in range(500))
    return duckdb.sql(f"SELECT {columns} FROM range({size}) AS numbers(i)")


def _long(size):
    words = "array_to_string(list_transform(range(250), lambda n: md5((i * 250 + n)::TEXT)), ' ')"
    return duckdb.sql(f"SELECT i AS id, {words} AS body FROM range({size}) AS numbers(i)")


def _by_shop(shops):
    columns = "i AS id, 'customer ' || hash(i) % 9973 AS name, hash(i, 1) % 100000 / 100 AS total, i // 200 AS shop"
    return duckdb.sql(f"SELECT {columns} FROM range({shops * 200}) AS numbers(i)")


def _copying(kind, path):
    source = {"format": kind, "path": path, "ingestion_ts": False}
    return {"name": "copy", "input": source, "output": {"format": "parquet", "path": "out"}}


@workload(60_000)
def wide_avro(folder, size, is_new):
    if is_new:
        _wide(size).pl().write_avro(folder / "in.avro", compression="snappy", name="row")
    script = """import os, polars
os.makedirs('out')
polars.read_avro('in.avro').write_parquet('out/rows.parquet', compression='snappy')"""
    return Trial({"polars": script}, _copying("avro", "in.avro"))


@workload(60_000)
def long_orc(folder, size, is_new):
    if is_new:
        from pyarrow import orc

        orc.write_table(_long(size).to_arrow_table(), folder / "in.orc", compression="zstd")
    stripes = """from pyarrow import orc
file = orc.ORCFile('in.orc')
rows = pa.RecordBatchReader.from_batches(file.schema, map(file.read_stripe, range(file.nstripes)))
"""
    return Trial({"pyarrow": _START + stripes + _TO_PARQUET}, _copying("orc", "in.orc"))


@workload(5000, "partitions")
def partitioned_delta(folder, size, is_new):
    if is_new:
        import deltalake

        deltalake.write_deltalake(folder / "table", _by_shop(size).to_arrow_table(), partition_by=["shop"])
    script = "import deltalake, duckdb, os\nos.makedirs('out')\n"
    script += "duckdb.from_arrow(deltalake.DeltaTable('table').scan().__arrow_c_stream__()).to_parquet('out/a.parquet')"
    return Trial({"deltalake": script}, _copying("delta", "table"))


@workload(2000, "partitions")
def partitioned_iceberg(folder, size, is_new):
    if is_new:
        from levada import Levada

        _by_shop(size).to_parquet(str(folder / "rows.parquet"))
        table = {"format": "iceberg", "path": str(folder.resolve() / "table"), "partition_by": ["shop"]}
        assert Levada().run(_copying("parquet", str(folder / "rows.parquet")) | {"output": table}).success
    script = """import duckdb, os
from pyiceberg.table import StaticTable
os.makedirs('out')
duckdb.from_arrow(StaticTable.from_metadata(os.path.abspath('table')).scan().to_arrow()).to_parquet('out/a.parquet')"""
    return Trial({"pyiceberg": script}, _copying("iceberg", "table"))


@workload(5000, "partitions")
def one_partition_of_many(folder, size, is_new):
    """The plain script neither checks that the rows fit the other files nor stages them."""
    if is_new:
        _by_shop(size).to_parquet(str(folder / "table"), partition_by=["shop"])
        _by_shop(8).filter("shop = 7").to_parquet(str(folder / "rows.parquet"))
    script = """import duckdb, os, shutil
os.makedirs('out')
duckdb.sql("FROM 'rows.parquet'").to_parquet('out/rows.parquet')
shutil.rmtree('table/shop=7')
os.makedirs('table/shop=7')
duckdb.sql("SELECT * EXCLUDE shop FROM 'rows.parquet'").to_parquet('table/shop=7/part-0.parquet')"""
    document = _copying("parquet", "rows.parquet")
    table = {"format": "parquet", "path": "table", "mode": "overwrite_partitions", "partition_by": ["shop"]}
    document["outputs"] = [document.pop("output"), table]
    return Trial({"duckdb": script}, document, outputs=("out", "table/shop=7"))
