"""The columns that say where a row came from, on Spark."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from pyspark.sql import functions as F

FILE_ADDRESS, FILE_PATH, ROW_ORDINAL = "_levada_file", "_levada_path", "_levada_ordinal"
_SCHEME = r"^([\w+.-]+):/+"


def file_address() -> Any:
    return F.col("_metadata.file_path").alias(FILE_ADDRESS)


def placed(frame: Any, among: Sequence[str] = ()) -> Any:
    """`frame`, straight from its files, with each row's path and ordinal, `among` more files if it has only some.

    Spark deals out pieces of files largest first, and otherwise in order. So the files are mixed, but the rows of each
    are met in order, since only its last piece is smaller.
    """
    addresses = sorted(set(among or frame.inputFiles()), key=unquote)
    stride = (2**63 - 1) // max(len(addresses), 1)
    # Versions of Spark differ in the slashes after a scheme, and in whether they escape the path.
    listed = {
        re.sub(_SCHEME, r"\1:/", spelling(address)): (re.sub("^file:/+", "/", unquote(address)), rank * stride)
        for spelling in (unquote, str)
        for rank, address in enumerate(addresses)
    }
    rows = frame if FILE_ADDRESS in frame.columns else frame.select("*", file_address())
    rows = rows.withColumn(ROW_ORDINAL, F.monotonically_increasing_id())
    if len(addresses) == 1:
        return rows.withColumn(FILE_PATH, F.lit(next(iter(listed.values()))[0]))
    files = frame.sparkSession.createDataFrame(
        [(key, *details) for key, details in listed.items()],
        f"_levada_key string, {FILE_PATH} string, _levada_first bigint",
    )
    rows = rows.join(
        F.broadcast(files), F.regexp_replace(FILE_ADDRESS, _SCHEME, "$1:/") == files["_levada_key"], "left"
    )
    beyond = "there are too many files and tasks to number the rows"
    ordinal = f"IF({ROW_ORDINAL} < {stride}, _levada_first + {ROW_ORDINAL}, raise_error('{beyond}'))"
    return rows.withColumn(ROW_ORDINAL, F.expr(ordinal))


def without_first_lines(frame: Any) -> Any:
    """`placed`, less each file's first row. Nothing is shuffled, so the rows keep their order."""
    rows = placed(frame)
    if len(frame.inputFiles()) == 1:
        return rows.filter(f"{ROW_ORDINAL} > 0")
    firsts = rows.groupBy(FILE_ADDRESS).agg(F.min(ROW_ORDINAL).alias("_levada_header")).select("_levada_header")
    return rows.join(F.broadcast(firsts), F.col(ROW_ORDINAL) == F.col("_levada_header"), "left_anti")
