"""Reads files on Spark without changing or losing a value.

`schema` maps each column to its type. `guessed` names the columns whose type was inferred from earlier data: a value
that such a type would change, as `007` in a column of numbers, stops the run. `verified` says that these very files
were checked already. With `rejects`, the columns file, line, reason and raw follow, and nothing stops the run.
"""

from __future__ import annotations

import collections
import csv
import functools
import io
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import unquote, urlparse

from pyspark.sql import functions as F

from levada.portable.headers import column_names
from levada.portable.quoting import backticked, spark_literal
from levada.portable.refusal import RefusalError
from levada.portable.spark_files import default_scheme

_RAW, _FLAW = "_levada_raw", "_levada_flaw"
_PLAIN_NUMBER = r"^([+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?|NaN|[+-]?Inf(inity)?)$"
_LISTING_OPTIONS = ("pathglobfilter", "recursivefilelookup", "basepath")


def _file_column() -> Any:
    return F.col("_metadata.file_path").alias("_levada_file")


def _no_glob(path: str) -> str:
    return re.sub(r"[][*?{}\\]", r"\\\g<0>", path)


def _located(spark: Any, paths: Sequence[str]) -> list[str]:
    """Spark takes a relative path from where its JVM started, and every path for a glob."""
    if default_scheme(spark) != "file":
        return list(paths)
    local = [each if re.match(r"\w+:/", each) else os.path.abspath(os.path.expanduser(each)) for each in paths]
    return [_no_glob(each) if os.path.exists(each) else each for each in local]


def _first_record(spark: Any, file: str, options: dict[str, Any]) -> list[str]:
    path, separator = unquote(urlparse(file).path), options.get("sep", ",")
    is_simple = len(separator) == 1 and not {"quote", "comment", "encoding"} & options.keys()
    if is_simple and file.startswith("file:") and path.endswith(".csv") and os.path.exists(path):
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as text:
            return next(
                (
                    row
                    for row in csv.reader(io.StringIO(text.read(2**20), newline=""), delimiter=separator)
                    if "".join(row).strip() or len(row) > 1
                ),
                [],
            )
    row = spark.read.options(**{**options, "header": False}).csv(_no_glob(unquote(file))).first()
    return [each or "" for each in row or ()]


def read_csv(
    spark: Any, paths: Sequence[str], schema: dict[str, str] | None, options: dict[str, Any], **checks: Any
) -> Any:
    """Files are matched by header name. Nothing is null, and a pair of quotes is empty text."""
    given = {key.lower(): value for key, value in options.items()}
    null_text, padded = given.pop("nullvalue", None), str(given.pop("mode", "")).upper() == "PERMISSIVE"
    settings = {"header": True, "escape": '"', "multiline": True, **given, "nullvalue": "\0", "inferschema": False}
    has_header, places = str(settings["header"]).lower() == "true", _located(spark, paths)
    files = (
        spark.read.options(**{key: given[key] for key in _LISTING_OPTIONS if key in given}).text(places).inputFiles()
    )
    with ThreadPoolExecutor(8) as pool:
        firsts = list(pool.map(lambda file: _first_record(spark, file, settings), files))
    groups = collections.defaultdict(list)
    for file, first in zip(files, firsts):
        positional = [name for name in schema or () if not name.startswith("_c")][: len(first)]
        groups[tuple(column_names(first) if has_header else positional or column_names([""] * len(first)))].append(file)
    groups.pop((), None)
    if not groups:
        raise RefusalError(f"{', '.join(paths)} is empty", "A table with no rows still has its header line.")
    frames = []
    for names, members in groups.items():
        base = {"basepath": places[0]} if len(groups) > 1 and len(places) == 1 and "*" not in places[0] else {}
        fields = ", ".join(f"{backticked(name)} string" for name in (*names, _RAW))
        reader = spark.read.schema(fields).options(
            **{**base, **settings, "columnNameOfCorruptRecord": _RAW, "enforceschema": True}
        )
        frame = reader.csv([_no_glob(unquote(each)) for each in members] if len(groups) > 1 else places)
        is_short = F.col(backticked(names[-1])).isNull() if padded else F.lit(False)
        flaw = F.when(F.col(_RAW).isNotNull() & ~is_short, f"the record does not have {len(names)} field(s)")
        garbled = F.when(
            F.concat_ws("", *map(backticked, names)).contains("\ufffd"), "the text is not in the stated encoding"
        )
        frames.append(frame.select("*", _file_column(), F.coalesce(flaw, garbled).alias(_FLAW)))
    frame = functools.reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)
    if null_text:
        frame = frame.replace(
            null_text, None, [backticked(each) for each in frame.columns if not each.startswith("_levada")]
        )
    return typed(frame, schema, given, **checks)


def read_json(
    spark: Any, paths: Sequence[str], schema: dict[str, str] | None, options: dict[str, Any], **checks: Any
) -> Any:
    places = _located(spark, paths)
    if schema is None or not (checks.get("verified") or checks.get("rejects")):
        inferred = spark.read.options(**{**options, "mode": "FAILFAST"}).json(places)
        if schema is None:
            return inferred
        _refuse_new_columns(inferred.columns, schema)
    fields = ", ".join(f"{backticked(name)} {kind if '<' in kind else 'string'}" for name, kind in schema.items())
    reader = spark.read.schema(f"{fields}, {_RAW} string").options(
        **{**options, "mode": "PERMISSIVE", "columnNameOfCorruptRecord": _RAW}
    )
    flaw = F.when(F.col(_RAW).isNotNull(), "the record is not a JSON object with the expected fields")
    # Spark refuses a query that reads nothing but the corrupt record.
    frame = reader.json(places).select(
        "*",
        _file_column(),
        F.when(F.col(backticked(next(iter(schema)))).isNull() | flaw.isNotNull(), flaw).alias(_FLAW),
    )
    return typed(frame, schema, {key.lower(): value for key, value in options.items()}, **checks)


def read_parquet(
    spark: Any, paths: Sequence[str], schema: dict[str, str] | None, options: dict[str, Any], **checks: Any
) -> Any:
    return typed(
        spark.read.options(**{**options, "mergeSchema": True}).parquet(*_located(spark, paths)), schema, {}, **checks
    )


def read_text(
    spark: Any, paths: Sequence[str], schema: dict[str, str] | None, options: dict[str, Any], **checks: Any
) -> Any:
    return typed(spark.read.options(**options).format("text").load(_located(spark, paths)), schema, {}, **checks)


def read_if_present(
    reader: Any, spark: Any, paths: Sequence[str], schema: dict[str, str], *more: Any, **checks: Any
) -> Any:
    try:
        return reader(spark, paths, schema, *more, **checks)
    except Exception as error:
        if not re.search("Path does not exist|Unable to infer schema", str(error)):
            raise
    about = ", file string, line bigint, reason string, raw string" if checks.get("rejects") else ""
    return spark.createDataFrame([], ", ".join(f"{backticked(name)} {kind}" for name, kind in schema.items()) + about)


def _refuse_new_columns(present: Sequence[str], schema: dict[str, str]) -> None:
    known = set(map(str.lower, schema))
    unknown = [name for name in present if name.lower() not in known and not name.startswith("_levada")]
    if unknown:
        raise RefusalError(
            f"the data has new columns, which would be lost: {', '.join(unknown)}", "Add them to the schema."
        )


def _converted(name: str, stored: str, kind: str, options: dict[str, Any], guessed: bool) -> tuple[str, str]:
    """SQL for a column as its type, and for whether that changes or loses its value."""
    value = f"try_cast({name} AS {kind})"
    for option, target in (("dateformat", "date"), ("timestampformat", "timestamp")):
        if option in options and stored == "string" and kind.startswith((target, "timestamp")):
            value = f"coalesce(CAST(try_to_timestamp({name}, {spark_literal(options[option])}) AS {kind}), {value})"
    lost = f"{value} IS NULL"
    if stored != "string":
        return value, f"{name} IS NOT NULL AND NOT {value} <=> {name}" if kind.endswith(
            "int"
        ) else f"{name} IS NOT NULL AND {lost}"
    if guessed and kind.startswith(("int", "bigint")):
        lost = f"NOT CAST({value} AS string) <=> {name} AND {name} <> '-0'"
    elif guessed and kind.startswith(("double", "decimal")):
        lost += f" OR NOT {name} RLIKE {spark_literal(_PLAIN_NUMBER)}"
        lost += f" OR {value} <> try_cast({name} AS double)" * kind.startswith("decimal")
    elif guessed and kind == "date" and "dateformat" not in options:
        lost += f" OR length({name}) <> 10"
    return value, f"{name} <> '' AND ({lost})"


def typed(
    frame: Any,
    schema: dict[str, str] | None,
    options: dict[str, Any],
    guessed: Sequence[str] = (),
    verified: bool = False,
    rejects: bool = False,
) -> Any:
    stored = {name.lower(): kind for name, kind in frame.dtypes}
    schema = schema or {name: kind for name, kind in frame.dtypes if not name.startswith("_levada")}
    _refuse_new_columns(frame.columns, schema)
    columns, reasons = [], [_FLAW] * (_FLAW in stored)
    for name, kind in schema.items():
        value = quoted = backticked(name)
        if name.lower() not in stored:
            raise RefusalError(f'the data has no column "{name}"')
        if stored[name.lower()] != kind.replace("`", ""):
            value, changed = _converted(quoted, stored[name.lower()], kind, options, name in guessed)
            before, after = spark_literal(f'column "{name}": "'), spark_literal(f'" is not a valid {kind}')
            reasons.append(f"IF({changed}, concat({before}, CAST({quoted} AS string), {after}), NULL)")
        columns.append(f"{value} AS {quoted}")
    reason = f"coalesce({', '.join([*reasons, 'CAST(NULL AS string)'])})"
    if rejects:
        fields = ", ".join(f"CAST({backticked(name)} AS string)" for name in schema)
        raw = f"coalesce({_RAW}, concat_ws({spark_literal(options.get('sep', ','))}, {fields}))"
        columns += ["_levada_file AS file", "CAST(NULL AS bigint) AS line", f"{reason} AS reason", f"{raw} AS raw"]
    elif reasons and not verified:
        place = f"_levada_file, ': ', {reason}, coalesce(concat(': ', {_RAW}), '')" if _RAW in stored else reason
        frame = frame.filter(f"IF({reason} IS NULL, true, raise_error(concat({place})))")
    return frame.selectExpr(*columns)
