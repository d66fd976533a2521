"""Values as the JSON text that Spark writes."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from levada.errors import UnsupportedError
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr, literal
from levada.sql.forms import is_present, let, native, references, when
from levada.sql.functions.nested._containers import fields_of, mapped, mapped_entries, unless_null
from levada.sql.functions.temporal._pattern_format import format_timestamp
from levada.sql.functions.text._text import joined
from levada.sql.settings import trying
from levada.sql.types import BOOLEAN, STRING, ArrayType, DecimalType, IntervalType, MapType, StructType


def json_text(
    value: Expr,
    *,
    keep_nulls: bool = False,
    date_format: str | None = None,
    timestamp_format: str | None = None,
    keep_microseconds: bool = False,
) -> Expr:
    """Null for a null. `keep_microseconds` gives six fraction digits to the timestamps that three would cut."""
    return let(value, _Writer(keep_nulls, date_format, timestamp_format, keep_microseconds).text)


def datetime_text(
    value: Expr, date_format: str | None, timestamp_format: str | None, keep_microseconds: bool = False
) -> Expr:
    """A date or timestamp as Spark's JSON and CSV writers spell it."""
    if value.type == types.DATE:
        return format_timestamp(cast(value, types.TIMESTAMP), date_format) if date_format else cast(value, STRING)
    if value.type == types.TIMESTAMP and timestamp_format:
        return format_timestamp(value, timestamp_format)

    def with_fraction(digits: str) -> Expr:
        return format_timestamp(value, f"yyyy-MM-dd'T'HH:mm:ss.{digits}{'XXXXX' * (value.type == types.TIMESTAMP)}")

    if not keep_microseconds:
        return with_fraction("SSS")
    return when(native("epoch_us($0) % 1000 = 0", BOOLEAN, value), with_fraction("SSS"), with_fraction("SSSSSS"))


def decimal_text(value: Expr) -> Expr:
    """As Java's `BigDecimal.toString`, which gives an exponent to values below one millionth."""
    assert isinstance(value.type, DecimalType)
    if value.type.scale <= 6:
        return cast(value, STRING)
    with trying():
        plain = cast(value, STRING)
    digits = native("coalesce(nullif(ltrim($0, '-0.'), ''), '0')", STRING, plain)
    scientific = native(
        "concat(if($0 < 0, '-', ''), $1[1], '.' || nullif($1[2:], ''), 'E', strlen($1) - $2)",
        STRING,
        value,
        digits,
        value.type.scale + 1,
    )
    return when(native("starts_with(ltrim($0, '-'), '0.000000')", BOOLEAN, plain), scientific, plain)


def float_text(value: Expr) -> Expr:
    special = """CASE WHEN isnan($0) THEN '"NaN"' WHEN $0 > 0 THEN '"Infinity"' ELSE '"-Infinity"' END"""
    return when(native("NOT isfinite($0)", BOOLEAN, value), native(special, STRING, value), cast(value, STRING))


def quoted(text: Expr) -> Expr:
    """DuckDB escapes the same characters in the same way as Spark's Jackson."""
    return native("CAST(to_json($0) AS VARCHAR)", STRING, text)


def _enclosed(opening: str, text: Expr, closing: str) -> Expr:
    return native("$0 || $1 || $2", STRING, opening, text, closing)


def _or_null(text: Expr) -> Expr:
    return native("coalesce($0, 'null')", STRING, text)


class _Writer(Struct, frozen=True):
    keep_nulls: bool
    date_format: str | None
    timestamp_format: str | None
    keep_microseconds: bool

    def text(self, value: Expr) -> Expr:
        match value.type:
            case StructType(fields):
                return unless_null(self.object([*zip((e.name for e in fields), fields_of(value), strict=True)]), value)
            case ArrayType():
                items = mapped(value, lambda each: _or_null(self.text(each)))
                return unless_null(native("concat('[', $0, ']')", STRING, joined(items, ",")), value)
            case MapType():
                members = mapped_entries(value, self._entry)
                return unless_null(native("concat('{', $0, '}')", STRING, joined(members, ",")), value)
            case DecimalType():
                return decimal_text(value)
            case types.STRING:
                return quoted(value)
            case types.BINARY:
                return _enclosed('"', native("to_base64($0)", STRING, value), '"')
            case types.FLOAT | types.DOUBLE:
                return float_text(value)
            case types.DATE | types.TIMESTAMP | types.TIMESTAMP_NTZ:
                text = datetime_text(value, self.date_format, self.timestamp_format, self.keep_microseconds)
                return quoted(text) if self.date_format or self.timestamp_format else _enclosed('"', text, '"')
            case IntervalType() | types.CALENDAR_INTERVAL:
                return quoted(cast(value, STRING))
        return cast(value, STRING)

    def object(self, members: Sequence[tuple[str, Expr]]) -> Expr:
        """One concatenation, since each further one would copy the whole text."""
        pieces: list[Expr] = []
        for name, value in members:
            lead, text = native("$0 || $1", STRING, "," if pieces else "", _member_name(name)), self.text(value)
            pieces += [lead, _or_null(text)] if self.keep_nulls else [when(is_present(value), lead), text]
        whole = native(f"concat('{{', {references(len(pieces)) or 'NULL'}, '}}')", STRING, *pieces)
        if self.keep_nulls or len(members) < 2:
            return whole
        return native("CASE WHEN starts_with($0, '{,') THEN '{' || $0[3:] ELSE $0 END", STRING, whole)

    def _entry(self, key: Expr, value: Expr) -> Expr:
        return native("concat($0, ':', $1)", STRING, quoted(_key_text(key)), _or_null(self.text(value)))


def _member_name(name: str) -> Expr:
    if name.isprintable() and '"' not in name and "\\" not in name:
        return literal(f'"{name}":')
    return native("$0 || ':'", STRING, quoted(literal(name)))


def _key_text(key: Expr) -> Expr:
    """Spark writes a key as Java prints its internal value, so a date is a count of days."""
    match key.type:
        case types.DATE:
            return native("CAST($0 - DATE '1970-01-01' AS VARCHAR)", STRING, key)
        case types.TIMESTAMP | types.TIMESTAMP_NTZ:
            return native("CAST(epoch_us($0) AS VARCHAR)", STRING, key)
        case DecimalType():
            return decimal_text(key)
        case StructType(fields) if all(each.type == STRING or each.type.is_integral for each in fields):
            parts = [_or_null(cast(each, STRING)) for each in fields_of(key)]
            return _enclosed("[", native(f"concat_ws(',', {references(len(parts))})", STRING, *parts), "]")
    if key.type.is_numeric or key.type in (STRING, BOOLEAN, types.NULL):
        return cast(key, STRING)
    raise UnsupportedError(f"to_json on the embedded engine cannot write a map whose keys are {key.type}")
