"""Functions that read and write one line of CSV."""

from __future__ import annotations

from levada.errors import UnsupportedError
from levada.sql import types
from levada.sql.binding.coercion import cast, expect
from levada.sql.expressions import Expr
from levada.sql.forms import let, native, references, when
from levada.sql.functions.documents._json_text import datetime_text, decimal_text
from levada.sql.functions.documents._options import fails_fast, first_argument_label, read_options, read_schema
from levada.sql.functions.documents._text_values import FORMAT_OPTIONS, cast_if, datetime_from, decimal_from
from levada.sql.functions.nested._containers import fields_of, item, mapped, struct_of, unless_null
from levada.sql.registry import ArgumentError, function
from levada.sql.types import BOOLEAN, STRING, ArrayType, DataType, DecimalType, StructType

_OPTIONS = ("sep", "delimiter", *FORMAT_OPTIONS.values())
_SEPARATORS = ",;|:\t"
_JAVA_FLOAT = r"-?Inf|[\x00- ]*[+-]?(NaN|Infinity|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[dDfF]?)[\x00- ]*"
_QUOTED = r'"(?:[^"\\]|\\.)*'


def _separator(owner: str, options: dict[str, str]) -> str:
    separator = options.get("sep", options.get("delimiter", ","))
    if len(separator) != 1 or separator not in _SEPARATORS:
        raise UnsupportedError(f"{owner} on the embedded engine cannot use the separator {separator!r}")
    return separator


def _written(value: Expr, separator: str, options: dict[str, str]) -> Expr:
    if value.type.is_datetime:
        text = datetime_text(value, options.get("dateFormat"), options.get("timestampFormat"))
    elif isinstance(value.type, DecimalType):
        text = decimal_text(value)
    elif value.type.is_numeric or value.type in (STRING, BOOLEAN, types.NULL):
        text = cast(value, STRING)
    else:
        raise UnsupportedError(f"to_csv on the embedded engine cannot write {value.type}")
    if value.type != STRING and not value.type.is_datetime:
        return text
    trimmed = native("regexp_replace($0, $1, '', 'g')", STRING, text, r"^[\x00- ]+|[\x00- ]+$")
    template = r"""CASE WHEN $0 = '' OR regexp_matches($0, $1)
        THEN '"' || replace(replace($0, '\', '\\'), '"', '\"') || '"' ELSE $0 END"""
    return native(template, STRING, trimmed, rf'["\r\n{separator}]')


@function("to_csv", label=first_argument_label)
def to_csv(row: Expr, options: Expr | None = None) -> Expr:
    if not isinstance(row.type, StructType):
        raise ArgumentError("a struct is needed")
    given = read_options("to_csv", options, _OPTIONS)
    separator = _separator("to_csv", given)
    texts = [_written(each, separator, given) for each in fields_of(row)]
    # Unquoted, a line that starts with # would be a comment.
    template = r"""CASE WHEN starts_with($0, '#') THEN '"' || replace($0, '\', '\\') || '"' ELSE $0 END"""
    texts[0] = native(template, STRING, texts[0])
    line = native(f"nullif(concat({references(len(texts), ', $0, ', start=1)}), '')", STRING, separator, *texts)
    return unless_null(line, row)


def _field_text(piece: Expr) -> Expr:
    """A field with a stray quote inside its quotes keeps them all."""

    def unescaped(text: Expr) -> Expr:
        return native(r"regexp_replace($0, $1, '\1', 'g')", STRING, text, r'\\(["\\])')

    def with_stray_quote(start: Expr) -> Expr:
        return native("$0 || $1[length($2) + 1:]", STRING, unescaped(start), piece, start)

    closed = native("regexp_extract($0, $1, 1)", STRING, piece, rf'(?s)^({_QUOTED}"*?)(?:"[\x00- ]*|\\)?$')
    stray = let(native("regexp_extract($0, $1)", STRING, piece, f"(?s)^{_QUOTED}"), with_stray_quote)
    return native(
        """CASE WHEN $0 = '' OR $1 = '"' THEN $2 ELSE $3[2:] END""", STRING, closed, piece, stray, unescaped(closed)
    )


def _read(text: Expr, target: DataType, options: dict[str, str]) -> Expr:
    if target == STRING:
        return text
    if target.is_datetime:
        return datetime_from(text, target, options)
    if isinstance(target, DecimalType):
        return decimal_from(text, target)
    if target.is_integral:
        return cast_if(r"[+-]?\d+", text, target)
    if target.is_floating or target == BOOLEAN:
        return cast_if("(?i)true|false" if target == BOOLEAN else _JAVA_FLOAT, text, target)
    raise UnsupportedError(f"from_csv on the embedded engine cannot read {target}")


@function("from_csv", label=first_argument_label)
def from_csv(line: Expr, schema: Expr, options: Expr | None = None) -> Expr:
    given = read_options("from_csv", options, ("mode", *_OPTIONS))
    target, separator = read_schema("from_csv", schema), _separator("from_csv", given)
    if not isinstance(target, StructType):
        raise ArgumentError("the schema must be a list of fields")
    if fails_fast(given):
        raise UnsupportedError("from_csv on the embedded engine has no mode FAILFAST")
    line = expect(line, STRING)
    field = f"(?s)[{separator}]((?:{_QUOTED})?[^{separator}]*)"
    pieces = native("regexp_extract_all($0 || $1, $2, 1)", ArrayType(STRING), separator, line, field)
    has_quotes = native("contains($0, '\"')", BOOLEAN, line)
    texts = when(has_quotes, mapped(pieces, _field_text), native("string_split($0, $1)", pieces.type, line, separator))

    def row(found: Expr) -> Expr:
        def value(at: int, kind: DataType) -> Expr:
            return let(native("nullif($0, '')", STRING, item(found, at)), lambda text: _read(text, kind, given))

        return struct_of([(each.name, value(at, each.type)) for at, each in enumerate(target.fields, 1)])

    return unless_null(let(texts, row), line)
