"""The columns of a table or query, and how what a driver gives becomes their Spark types without loss."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from levada.connectors.schemas.arrow_types import arrow_type
from levada.sql import types
from levada.sql.types import DataType, DecimalType

OPEN_DECIMALS = tuple(DecimalType(38, scale) for scale in (18, 20, 24, 28, 32, 10, 6, 2, 0))
"""For numbers of no stated precision. The first is Spark's choice."""
_LATEST_DAY = 100_000_000


class Relation(Struct, frozen=True):
    table: str = ""
    """Quoted."""
    query: str = ""


class SourceColumn(Struct):
    name: str
    candidates: Sequence[DataType]
    """Its type is the first of these that holds every value. The null type holds only nulls, and reads as text."""
    select: str = "{}"
    """The database's SQL for its values, around its name."""
    is_comparable: bool = False
    """Whether the database compares its values with a literal as Levada does, text's collation aside."""
    is_text: bool = False
    """It is text in the database too."""
    stored: str = ""
    """The driver's own note on it."""

    @property
    def type(self) -> DataType:
        return types.STRING if self.candidates[0] == types.NULL else self.candidates[0]


def decimal_candidates(precision: int | None, scale: int | None) -> tuple[DataType, ...]:
    if precision and scale is not None and 0 <= scale <= min(precision, types.MAX_PRECISION):
        stated = DecimalType(min(precision, types.MAX_PRECISION), scale)
        return (stated,) if precision <= types.MAX_PRECISION else (stated, *OPEN_DECIMALS, types.STRING)
    return (*OPEN_DECIMALS, types.STRING)


def exactly(values: Any, kind: DataType) -> Any:
    """Raises `ValueError` unless the type holds each value as it is."""
    if values.null_count == len(values):
        return pa.nulls(len(values), arrow_type(kind))
    if kind == types.NULL:
        raise ValueError("it has values after all")
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    if kind == types.BOOLEAN and values.type != pa.bool_():
        values = values.cast(pa.int64())
        if not {0, 1}.issuperset(each.as_py() for each in pc.min_max(values).values()):
            raise ValueError("it holds other numbers than 0 and 1")
    if isinstance(kind, DecimalType) and not pa.types.is_decimal(values.type):
        return _parsed_decimals(values.cast(pa.string()), kind)
    converted = values.cast(arrow_type(kind))
    if kind.is_datetime:
        days = pc.min_max(converted.view(pa.int32() if kind == types.DATE else pa.int64())).values()
        if max(abs(each.as_py()) for each in days) > _LATEST_DAY * (1 if kind == types.DATE else 86_400_000_000):
            raise ValueError("it holds infinity, or a time too far off")
    return converted


def _parsed_decimals(texts: Any, kind: DecimalType) -> Any:
    # Arrow's parser wraps around, with no error, where the digits and the scale together pass its width.
    longest = pc.max(pc.binary_length(texts)).as_py()
    if longest + kind.scale <= types.MAX_PRECISION and not (longest > 2 and _has_exponent(texts)):
        return texts.cast(arrow_type(kind))
    if longest > 76 - kind.scale:
        raise ValueError("it has too many digits")
    return texts.cast(pa.decimal256(76, kind.scale)).cast(arrow_type(kind))


def _has_exponent(texts: Any) -> bool:
    characters = texts.buffers()[2].to_pybytes()
    return b"e" in characters or b"E" in characters
