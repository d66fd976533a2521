"""A Spark DataFrame's rows, as Parquet files on this machine."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from typing import Any

from levada.portable.spark.files import runs_here
from levada.sql.types import Field


def parquet_files(path: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(path), "*.parquet"))) if os.path.isdir(path) else [path]


def by_position(frame: Any, fields: Sequence[Field]) -> Any:
    """A Spark DataFrame with its columns in these types, named as a snapshot's are."""
    frame = frame.toDF(*(f"c{at}" for at in range(len(fields))))
    return frame.selectExpr(*(f"CAST(c{at} AS {each.type.ddl}) AS c{at}" for at, each in enumerate(fields)))


def fetched(frame: Any, path: str) -> list[str]:
    if runs_here(frame.sparkSession):
        frame.write.parquet(f"file:{path}")
    else:
        import pyarrow.parquet

        pyarrow.parquet.write_table(frame.toArrow(), path)
    return parquet_files(path)
