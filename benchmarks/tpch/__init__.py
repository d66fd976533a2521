"""The 22 TPC-H queries with the specification's validation parameters, each as a pipeline and as SQL.

These are not official TPC-H results, and cannot be compared with them.
"""

import re
import subprocess
import sys
from pathlib import Path

QUERIES = Path(__file__).parent / "queries"
NAMES = [f"q{number:02}" for number in range(1, 23)]
TABLES = ("lineitem", "orders", "customer", "supplier", "partsupp", "part", "nation", "region")


def generate(folder, scale):
    """Writes the tables that `folder` does not have yet."""
    generator = Path(sys.executable).parent / "tpchgen-cli"
    subprocess.run([generator, "parquet", "--quiet", f"--scale-factor={scale}", f"--output-dir={folder}"], check=True)
    return folder


def pipeline(name):
    """It reads the tables in the working folder, and writes `out` there."""
    return QUERIES / f"{name}.yaml"


def sql(name):
    return (QUERIES / f"{name}.sql").read_text()


def plain_script(name):
    tables = [each for each in TABLES if re.search(rf"\b{each}\b", sql(name))]
    views = "".join(f"CREATE VIEW {each} AS FROM '{each}.parquet';" for each in tables)
    statements = f"{views} COPY ({sql(name)}) TO 'out/data.parquet'"
    return f"import duckdb, os\nos.makedirs('out')\nduckdb.connect().execute({statements!r})\n"


def answer_of(table):
    """An Arrow table's names and types, and then its rows in order, as text."""
    heading = [f"{each.name} {each.type}" for each in table.schema]
    return [heading, *([str(value) for value in row.values()] for row in table.to_pylist())]


def spark_answers(folder):
    from pyspark.sql import SparkSession

    settings = {"spark.driver.memory": "4g", "spark.sql.shuffle.partitions": "2", "spark.log.level": "FATAL"}
    spark = SparkSession.builder.config(map=settings | {"spark.ui.showConsoleProgress": "false"}).getOrCreate()
    for each in TABLES:
        spark.read.parquet(f"{folder}/{each}.parquet").createOrReplaceTempView(each)
    return {name: answer_of(spark.sql(sql(name)).toArrow()) for name in NAMES}
