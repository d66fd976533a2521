"""Sources and targets behind a URL. Hadoop's viewfs gives a local folder one."""

import itertools
import os

import pytest

from levada import Levada
from tests.pipelines import document, error_of, rows_in, succeed, types_in, unordered, write
from tests.spark_session import local_spark

pytestmark = pytest.mark.spark
_numbers = itertools.count()


@pytest.fixture
def url(tmp_path):
    name = f"lake{next(_numbers)}"
    local_spark().sparkContext._jsc.hadoopConfiguration().set(
        f"fs.viewfs.mounttable.{name}.link./data", f"file://{tmp_path}"
    )
    return f"viewfs://{name}/data"


def test_reading_and_every_mode(url):
    def load(content, **fields):
        write("in/day.csv", content)
        output = {"format": "parquet", "path": f"{url}/out", "partition_by": ["day"], **fields}
        return Levada().run(document({"format": "csv", "path": f"{url}/in", "ingestion_ts": False}, output=output))

    assert load("day,zip,n\n1,01310,1.5\n").rows_read == 1
    assert types_in() == {"zip": "string", "n": "double", "day": "string"}
    assert "would remove partitions" in load("day,zip,n\n2,02,2\n").error
    assert load("day,n,zip\n2,2,02\n", mode="append").success
    assert "unreadable" in load("day,zip,n\n2,03,x\n", mode="append").error
    assert "does not have 3 field(s)" in load("day,zip,n\n2,03,4,5\n", mode="append").error
    assert load("day,zip,n\n1,04,4\n", mode="overwrite_partitions").success
    assert (unordered(rows_in()), sorted(os.listdir())) == ([("02", 2.0, "2"), ("04", 4.0, "1")], ["in", "out"])


def failing_exchange(_, first, second):
    if second.endswith("/b"):
        raise OSError("the process dies here")


def test_a_commit_that_dies_half_way_is_undone_by_the_next_run(url, monkeypatch):
    from levada.portable.publishing import commit
    from levada.portable.spark import files

    outputs = [{"format": "parquet", "path": f"{url}/a"}, {"format": "parquet", "path": "b"}]
    succeed(Levada(), document("n\n1\n", outputs=outputs))
    with monkeypatch.context() as dying:
        dying.setattr(commit.Commit, "_undo_journals", lambda _: None)
        dying.setattr(commit.Commit, "_clear", lambda _: None)
        dying.setattr(files.LocalFiles, "exchange", failing_exchange)
        error_of(Levada(), document("n\n2\n", outputs=outputs))
    assert (rows_in("a"), rows_in("b")) == ([(2,)], [(1,)])
    os.utime(write(".a.levada.lock", ""), (0, 0))
    succeed(Levada(), document("n\n3\n", output=outputs[0] | {"mode": "ignore"}))
    assert (rows_in("a"), rows_in("b"), sorted(os.listdir())) == ([(1,)], [(1,)], ["a", "b", "in.csv"])
