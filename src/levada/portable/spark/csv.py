"""Reads CSV on Spark as the embedded engine does.

Besides Spark's own options there are `skipLines`, `skipAfterHeader` and `skipFooter`; `emptyColumns`, which a
separator at the end of each line makes; and `spellings`, SQL that rewrites a column's text into the standard form.
"""

from __future__ import annotations

import codecs
import collections
import csv
import functools
import io
import itertools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import unquote, urlparse

from pyspark.sql import Window
from pyspark.sql import functions as F

from levada.portable.formats.compression import compression_of
from levada.portable.formats.headers import column_names
from levada.portable.publishing.single_file import is_set
from levada.portable.quoting import backticked
from levada.portable.refusal import RefusalError
from levada.portable.spark.places import FILE_ADDRESS, ROW_ORDINAL, file_address, placed
from levada.portable.spark.reading import RAW_RECORD, ROW_FLAW, listing_options, located_paths, typed, without_glob

_HEADER_LINES = 200
_JAVA_CHARSETS = {
    "utf-8-sig": "UTF-8",
    "utf-16-le": "UTF-16LE",
    "utf-16-be": "UTF-16BE",
    "cp874": "MS874",
    "cp932": "MS932",
    "cp949": "MS949",
    "mac-roman": "MacRoman",
}


def csv_files(spark: Any, paths: Sequence[str], options: dict[str, Any]) -> list[str]:
    return sorted(
        spark.read.options(**listing_options(options)).text(located_paths(spark, paths)).inputFiles(), key=unquote
    )


def first_bytes(spark: Any, file: str, lines: int) -> bytes:
    """A file's first lines, whatever their encoding."""
    path = unquote(urlparse(file).path)
    if file.startswith("file:") and os.path.exists(path) and not compression_of(path):
        with open(path, "rb") as stream:
            start = b"".join(itertools.islice(iter(lambda: stream.readline(2**24), b""), lines))
    else:
        text = spark.read.text(without_glob(unquote(file)), lineSep="\n").select(F.col("value").cast("binary"))
        start = b"".join(bytes(row[0]) + b"\n" for row in text.take(lines))
    # In UTF-16 a line break has a second byte.
    is_wide = b"\0" in start[:4096]
    return start.removesuffix(b"\n") if is_wide and len(start) % 2 else start


def _table_start(spark: Any, file: str, options: dict[str, Any], skipped: int) -> tuple[int, list[str]]:
    """How many records Spark finds in the skipped lines, and the fields of the first one after them."""
    separator, comment = options.get("sep", ","), options.get("comment") or "\n"
    start = first_bytes(spark, file, skipped + _HEADER_LINES)
    if options.get("encodingwasrecognised") and not start.isascii() and start.decode(errors="ignore").encode() == start:
        raise RefusalError(f"{file} is UTF-8, but the source's encoding was recognised as {options['encoding']}")
    text = start.decode(options.get("encoding", "utf-8"), "replace")
    lines = list(io.StringIO(text.removeprefix("\ufeff").replace(separator, "\x1f"), newline=""))
    above = [each for each in lines[:skipped] if each.strip("\r\n") and not each.startswith(comment)]
    below = itertools.dropwhile(lambda each: not each.strip(" \r\n") or each.startswith(comment), lines[skipped:])
    quote = options.get("quote", '"').strip("\0") or "\x1e"
    escape = options.get("escape", quote)
    escape = None if escape in (quote, '"', "") else escape
    first = next(csv.reader(below, delimiter="\x1f", quotechar=quote, escapechar=escape, skipinitialspace=True), [])
    return len(above), [each.replace("\x1f", separator) for each in first]


def _without_ends(frame: Any, first: int, last: int) -> Any:
    """Leaves out so many records at each end of each file."""
    file = Window.partitionBy(FILE_ADDRESS)
    frame = frame.withColumn("_levada_place", F.row_number().over(file.orderBy(ROW_ORDINAL)))
    frame = frame.withColumn("_levada_count", F.count(F.lit(1)).over(file) if last else F.col("_levada_place"))
    return frame.filter(f"_levada_place > {first} AND _levada_place <= _levada_count - {last}")


def read_csv(
    spark: Any, paths: Sequence[str], schema: dict[str, str] | None, options: dict[str, Any], **checks: Any
) -> Any:
    """Files are matched by header name. Nothing is null, and a pair of quotes is empty text."""
    given = {key.lower(): value for key, value in options.items()}
    null_text, padded = given.pop("nullvalue", None), str(given.pop("mode", "")).upper() == "PERMISSIVE"
    skipped, units, footer = (int(given.pop(key, 0)) for key in ("skiplines", "skipafterheader", "skipfooter"))
    spellings, empty = given.pop("spellings", {}), given.pop("emptycolumns", [])
    settings = {"header": True, "escape": '"', "multiline": True, **given, "nullvalue": "\0", "inferschema": False}
    encoding = codecs.lookup(given.get("encoding", "utf-8")).name
    settings["encoding"] = _JAVA_CHARSETS.get(encoding) or given.get("encoding", "UTF-8")
    has_header, places, files = is_set(settings["header"]), located_paths(spark, paths), csv_files(spark, paths, given)
    is_cut = bool(skipped or units or footer)
    with ThreadPoolExecutor(8) as pool:
        starts = list(pool.map(lambda file: _table_start(spark, file, given, skipped), files))
    groups = collections.defaultdict(list)
    for file, (above, first) in zip(files, starts):
        positional = [name for name in schema or () if not name.startswith("_c")][: len(first)]
        names = column_names(first) if has_header else positional or column_names([""] * len(first))
        if names:
            groups[above, tuple(names)].append(file)
    if not groups:
        raise RefusalError(f"{', '.join(paths)} is empty", "A table with no rows still has its header line.")
    frames = []
    for (above, header), members in groups.items():
        base = {"basepath": places[0]} if len(groups) > 1 and len(places) == 1 and "*" not in places[0] else {}
        own = {"header": has_header and not is_cut, "columnNameOfCorruptRecord": RAW_RECORD, "enforceschema": True}
        reader = spark.read.schema(", ".join(f"{backticked(name)} string" for name in (*header, RAW_RECORD)))
        frame = reader.options(**{**base, **settings, **own}).csv(
            [without_glob(unquote(each)) for each in members] if len(groups) > 1 else places
        )
        flaw = _record_flaw(header, padded, [name for name in empty if name in header])
        frame = frame.select("*", file_address(), flaw.alias(ROW_FLAW)).drop(*empty)
        frames.append(_without_ends(placed(frame, files), above + has_header + units, footer) if is_cut else frame)
    frame = functools.reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)
    if null_text:
        frame = frame.replace(
            null_text, None, [backticked(each) for each in frame.columns if not each.startswith("_levada")]
        )
    frame = frame.withColumns({name: F.expr(text) for name, text in spellings.items()}) if spellings else frame
    return typed(frame, schema, given, **checks)


def _record_flaw(names: Sequence[str], may_be_short: bool, empty: Sequence[str]) -> Any:
    is_short = F.col(backticked(names[-1])).isNull() if may_be_short else F.lit(False)
    is_ragged = (F.col(RAW_RECORD).isNotNull() & ~is_short) | (
        F.concat_ws("", F.lit(""), *map(backticked, empty)) != ""
    )
    is_garbled = F.concat_ws("", *map(backticked, names)).contains("\ufffd")
    flaw = F.when(is_ragged, f"the record does not have {len(names) - len(empty)} field(s)")
    return flaw.when(is_garbled, "the text is not in the stated encoding")
