"""Typed values from the text of a JSON string or a CSV field. Text that does not fit gives null."""

from __future__ import annotations

from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr
from levada.sql.forms import let, native, when
from levada.sql.functions.temporal._pattern_parse import parse_timestamp
from levada.sql.settings import trying
from levada.sql.types import BOOLEAN, DATE, STRING, TIMESTAMP, TIMESTAMP_NTZ, DataType

FORMAT_OPTIONS: dict[DataType, str] = {DATE: "dateFormat", TIMESTAMP: "timestampFormat"}


def cast_if(pattern: str, text: Expr, target: DataType) -> Expr:
    with trying():
        return when(native("regexp_full_match($0, $1)", BOOLEAN, text, pattern), cast(text, target))


def decimal_from(text: Expr, target: DataType) -> Expr:
    without_commas = native("replace($0, ',', '')", STRING, text)
    return let(without_commas, lambda each: cast_if(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", each, target))


def datetime_from(text: Expr, target: DataType, options: dict[str, str]) -> Expr:
    with trying():
        if pattern := options.get(FORMAT_OPTIONS.get(target, "")):
            return cast(parse_timestamp(text, pattern, TIMESTAMP), target)
        if target == TIMESTAMP_NTZ:
            return cast_if(r"\s*[+-]?[\d-]+([T ][\d:.]*)?\s*", text, target)
        return cast(text, target)
