"""The conversions that DataStage applies without being asked: on assignment, and on writing files."""

from __future__ import annotations

import datetime
import re

from msgspec.structs import replace

from levada.migrate.assumptions import expressions as assumed
from levada.migrate.expressions import numbers
from levada.migrate.expressions.scope import Scope, once
from levada.migrate.expressions.temporal import default_format, read_temporal, temporal_literal, time_of, write_temporal
from levada.migrate.expressions.values import (
    BOOLEAN,
    DOUBLE,
    INT,
    NUMERIC,
    TEMPORAL,
    TEXT,
    Value,
    cast,
    derived,
    literal,
    range_of,
    spark_type,
    text_literal,
)
from levada.migrate.gaps import GapError
from levada.migrate.model import Type

BASIC_EPOCH = "DATE '1967-12-31'"
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}.*")


def plain(value: Value) -> Value:
    """A truth as 1 or 0, and anything else as it is."""
    if value.type != BOOLEAN:
        return value
    if value.constant is not None:
        return literal(int(value.constant))
    return derived(f"int({value})", INT, value, span=(0, 1))


def as_condition(value: Value, scope: Scope) -> Value:
    if value.type == BOOLEAN:
        return value
    if value.is_null:
        return Value("CAST(NULL AS boolean)", BOOLEAN)
    if value.kind in NUMERIC:
        return derived(f"{value:+} <> 0", BOOLEAN, value) if value.constant is None else literal(value.constant != 0)
    return derived(f"{as_text(value, scope):+} NOT RLIKE '^([+-]?(0+[.]?0*|[.]0+))?$'", BOOLEAN, value)


def as_text(value: Value, scope: Scope) -> Value:
    value = plain(value)
    if value.kind in NUMERIC:
        return numbers.number_text(value, scope)
    if value.kind in TEMPORAL:
        return write_temporal(value, None, scope)
    if value.kind == "text":
        return value
    return derived(cast(value.sql, TEXT), TEXT, value)


def as_number(value: Value, scope: Scope) -> Value:
    value = plain(value)
    if value.kind in NUMERIC:
        return value
    if value.kind == "text" and isinstance(value.constant, str):
        number = numbers.number_in(value.constant)
        if number is not None:
            return literal(int(number) if number == int(number) else number)
    if value.kind == "text" and scope.dialect != "basic":
        scope.assume(assumed.TEXT_AS_NUMBER)
    return assign(value, INT if value.is_null or value.kind == "date" else DOUBLE, scope)


def assign(value: Value, type: Type, scope: Scope) -> Value:
    """The value as a column or variable of this type holds it."""
    value = plain(value)
    if type.kind == "unknown":
        return value
    if value.is_null:
        return Value(cast("NULL", type), type)
    if value.type == type and type.kind != "text":
        return value
    if value.kind == "unknown":
        value = as_text(value, scope)
    if type.kind == "text":
        return _fitted(as_text(value, scope), type, scope)
    if type.kind == "binary":
        return derived(value.sql if value.kind == "binary" else f"binary({as_text(value, scope)})", type, value)
    if type.kind in NUMERIC and value.kind in (*NUMERIC, "text"):
        return numbers.to_number(value, type, scope)
    if scope.dialect == "basic" and value.kind == "date" and type.kind in NUMERIC:
        return assign(derived(f"datediff({value}, {BASIC_EPOCH})", INT, value), type, scope)
    if type.kind in TEMPORAL:
        return _temporal(value, type, scope)
    raise _no_conversion(value, type)


def _no_conversion(value: Value, type: Type) -> GapError:
    return GapError("expression", f"{value.kind} to {type.kind}", f"a {value.kind} does not convert to {type.kind}")


def _fitted(text: Value, type: Type, scope: Scope) -> Value:
    # A server job's lengths only describe its columns.
    if scope.dialect == "basic":
        return replace(text, type=replace(type, size=0, fixed=False))
    size, padded = type.size, type.fixed and type.size > 0
    if isinstance(text.constant, str) and (not padded or size - len(text.constant) < 3):
        if 0 < size < len(text.constant):
            scope.assume(assumed.TEXT_CUT)
        kept = text.constant[: size or None]
        return replace(literal(kept.ljust(size, scope.pad_character) if padded else kept), type=type)
    sql, pad = text.sql, text_literal(scope.pad_character)
    too_long = size > 0 and text.constant != "" and not 0 < text.type.size <= size
    if too_long:
        scope.assume(assumed.TEXT_CUT)
    if padded:
        unchanged = text.type.fixed and text.type.size == size
        return derived(sql if unchanged else f"rpad({sql}, {size}, {pad})", type, text)
    if text.type.fixed and text.type.size:
        # A Char that holds nothing but padding becomes empty.
        sql = f"replace({sql}, {pad if text.type.size == 1 else f'repeat({pad}, {text.type.size})'}, '')"
    return derived(f"left({sql}, {size})" if too_long else sql, type, text)


def _temporal(value: Value, type: Type, scope: Scope) -> Value:
    if scope.dialect == "basic" and type.kind == "date" and value.kind in (*NUMERIC, "text"):
        return once(scope, [value], lambda each: _basic_date(each, type, scope))
    if value.kind == "text":
        # ISO text in an expression is understood whatever the job's default format is.
        format = literal(default_format(type, Scope())) if _ISO.fullmatch(str(value.constant)) else None
        return converted_temporal(value, type, format, scope)
    drops_fraction = value.type.scale and not type.scale
    match value.kind, type.kind:
        case "timestamp", "timestamp":
            sql = f"date_trunc('SECOND', {value})" if drops_fraction else value.sql
        case "time", "time" if bool(value.type.scale) != bool(type.scale):
            sql = f"left({value}, 8)" if drops_fraction else f"concat({value}, '.000000')"
        case ("time", "time") | ("date", "date"):
            return replace(value, type=type)
        case ("date", "timestamp") | ("timestamp", "date"):
            sql = cast(value.sql, type)
        case "timestamp", "time":
            sql = time_of(value.sql, type)
        case _:
            raise _no_conversion(value, type)
    return derived(sql, type, value)


def _basic_date(value: Value, type: Type, scope: Scope) -> Value:
    """A server job's date is a day number, or ISO text."""
    if value.kind != "text":
        return derived(f"date_add({BASIC_EPOCH}, try_cast({value} AS int))", type, value)
    number = f"try_cast(regexp_extract({value}, '^-?[0-9]{{1,7}}$', 0) AS int)"
    days = f"date_add({BASIC_EPOCH}, {number})"
    return derived(f"coalesce({converted_temporal(value, type, None, scope)}, {days})", type, value)


def converted_temporal(text: Value, type: Type, format: Value | None, scope: Scope) -> Value:
    result = read_temporal(text, type, format, scope)
    if result.constant is None:
        scope.assume(assumed.INVALID_DATE)
    return result


def default_of(type: Type, scope: Scope) -> Value:
    """What a column that is not nullable holds when nothing is put in it."""
    if type.kind in TEMPORAL:
        return temporal_literal(datetime.datetime.min, type)
    return assign(literal(0 if type.kind in NUMERIC else ""), type, scope)


def is_valid(text: Value, type: Type, format: Value | None, scope: Scope) -> Value:
    """Whether the text is a value of the type. Null is not."""
    if type.kind in TEMPORAL:
        sql = f"{read_temporal(text, type, format, scope)} IS NOT NULL"
    elif type.kind == "integer" and not type.unsigned:
        sql = f"try_cast({text} AS {spark_type(type)}) IS NOT NULL"
    elif type.kind == "integer":
        sql = f"coalesce({numbers.unsigned_in(text)} <= {range_of(type)[1]}, false)"
    elif type.kind in NUMERIC:
        sql = f"{numbers.try_number(text, type, scope, 'round_inf')} IS NOT NULL"
    else:
        sql = f"coalesce(length({text}) <= {type.size}, false)" if type.size else f"{text:+} IS NOT NULL"
    return Value(sql, BOOLEAN, False)


def formatted(value: Value, scope: Scope, format: str | None = None) -> Value:
    """The text that a file gets. `format` is a date format, or for a number one of C's `printf`."""
    if format and value.kind in TEMPORAL:
        return write_temporal(value, literal(format), scope)
    if not format or value.kind not in NUMERIC:
        return as_text(value, scope)
    found = re.fullmatch(r"([^%]*%[-+ 0]*[0-9]{0,3}(?:\.[0-9]{1,2})?)l{0,2}([diuf])([^%]*)", format)
    if not found or (found[2] != "f" and "." in found[1].partition("%")[2]):
        raise GapError("setting", "number format", f"the number format {format} is not supported")
    number = assign(value, DOUBLE if found[2] == "f" else Type("integer", 64), scope)
    pattern = text_literal(found[1] + ("f" if found[2] == "f" else "d") + found[3])
    return once(scope, [number], lambda n: derived(f"nvl2({n}, format_string({pattern}, {n}), NULL)", TEXT, n))
