"""`from_json` by DuckDB's own conversion, for the texts that a pattern shows it to read as Spark does.

Left alone, it takes the first of a repeated key, converts between kinds, and accepts a last comma. A pattern made from
the schema rules these out. It need not rule out text that is no JSON, which the conversion refuses.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from levada.sql import types
from levada.sql.expressions import TRUE, Expr
from levada.sql.forms import let, native, references, when
from levada.sql.functions.documents._json_syntax import STRING_TOKEN
from levada.sql.functions.documents._text_values import FORMAT_OPTIONS
from levada.sql.settings import settings
from levada.sql.types import BOOLEAN, ArrayType, DataType, DecimalType, StructType

_LONGEST_PATTERN = 16_000
"""Beyond it, RE2 runs out of room for its states."""
_BYTES_PER_TEXT, _BYTES_PER_VALUE, _ELEMENTS_PER_ARRAY = 250, 60, 10
_DOUBLE_DIGITS = 15
_DEEPEST_UNREAD = 4
_MOST_KEYS = 300
_PLAIN_NAME = re.compile(r'[^"\\*\x00-\x1f]{1,100}')
_IN_ANY_YEAR = r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
_LEAP_YEAR = r"2000|[1-9]\d(?:0[48]|[2468][048]|[13579][26])"
_DAY = rf"(?:[1-9]\d{{3}}-(?:{_IN_ANY_YEAR})|(?:{_LEAP_YEAR})-02-29)"
_MOMENT = rf"{_DAY}[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{{1,6}})?"
_SCALARS: dict[DataType, str] = {
    types.STRING: STRING_TOKEN,
    BOOLEAN: "true|false",
    types.TINYINT: r"-?\d\d?\b",
    types.SMALLINT: r"-?[12]?\d{1,4}\b",
    types.INT: r"-?1?\d{1,9}\b",
    types.BIGINT: r"-?[1-8]?\d{1,18}\b",
    **dict.fromkeys((types.FLOAT, types.DOUBLE), r"-?\d{1,15}(?:\.\d+)?(?:[eE][+-]?[012]?\d)?\b"),
    types.DATE: f'"{_DAY}"',
    types.TIMESTAMP: rf'"{_MOMENT}(?:Z|[+-](?:0\d|1[0-4]):[0-5]\d)"',
    types.TIMESTAMP_NTZ: f'"{_MOMENT}"',
}


def usual_value(text: Expr, target: DataType, options: dict[str, str]) -> Expr | None:
    """Null for a text that must be read with care. None if all must be."""
    if not _is_plain(target, options) or len(in_any_order := _pattern(target, in_order=False)) > _LONGEST_PATTERN:
        return None
    # TRY admits no call that fails on purpose, so the text is evaluated outside it.
    return let(native("$0", types.STRING, text), lambda each: _converted(each, target, in_any_order))


def _converted(text: Expr, target: DataType, in_any_order: str) -> Expr:
    def matches(pattern: str) -> Expr:
        return native("regexp_full_match($0, $1)", BOOLEAN, text, rf"\s*(?:{pattern})\s*")

    is_usual = matches(in_any_order)
    if paths := list(_object_paths(target)):
        is_usual = when(is_usual, _has_no_repeats(text, paths))
        # Keys that follow the schema's order cannot repeat, which spares a parse.
        if len(in_order := _pattern(target, in_order=True)) <= _LONGEST_PATTERN:
            is_usual = when(matches(in_order), TRUE, is_usual)
    is_short = native("strlen($0) <= $1", BOOLEAN, text, _BYTES_PER_TEXT + _worthwhile_bytes(target))
    template = f"TRY(CAST(json_transform($0, $1) AS {target.storage.replace('$', '$$')}))"
    return when(when(is_short, is_usual), native(template, target, text, json.dumps(_structure(target))))


def _worthwhile_bytes(kind: DataType) -> int:
    """A pattern costs more for each byte than the careful way does, and far less for each value."""
    inside = sum(map(_worthwhile_bytes, kind.children)) or _BYTES_PER_VALUE
    return min(inside * (_ELEMENTS_PER_ARRAY if isinstance(kind, ArrayType) else 1), 2**30)


def _is_plain(kind: DataType, options: dict[str, str]) -> bool:
    if isinstance(kind, StructType):
        names = {each.name.lower() for each in kind.fields if _PLAIN_NAME.fullmatch(each.name)}
        if not 0 < len(names) == len(kind.fields):
            return False
    elif not isinstance(kind, ArrayType | DecimalType):
        return kind in _SCALARS and FORMAT_OPTIONS.get(kind) not in options
    return all(_is_plain(each, options) for each in kind.children)


def _structure(kind: DataType) -> object:
    if isinstance(kind, StructType):
        return {each.name: _structure(each.type) for each in kind.fields}
    if isinstance(kind, ArrayType):
        return [_structure(kind.element)]
    # A number is parsed as a double, whose shortest text has the digits that were written.
    return "VARCHAR" if isinstance(kind, DecimalType) else "DOUBLE" if kind.is_floating else kind.storage


def _pattern(kind: DataType, in_order: bool) -> str:
    if isinstance(kind, StructType):
        other = rf"{_other_key([each.name for each in kind.fields])}\s*:\s*(?:{_any_value(_DEEPEST_UNREAD)})"
        own = [rf'"{re.escape(each.name)}"\s*:\s*(?:{_pattern(each.type, in_order)})' for each in kind.fields]
        if not in_order:
            return rf"null|\{{(?:[\s,]*(?:{'|'.join([*own, other])}))*\s*\}}"
        others = rf"(?:[\s,]*{other})*"
        return rf"null|\{{{others}" + "".join(rf"(?:[\s,]*{each}{others})?" for each in own) + r"\s*\}"
    if isinstance(kind, ArrayType):
        return rf"null|\[(?:[\s,]*(?:{_pattern(kind.element, in_order)}))*\s*\]"
    if isinstance(kind, DecimalType):
        whole = range(1, min(kind.precision - kind.scale, _DOUBLE_DIGITS - 1) + 1)
        number = "|".join(rf"\d{{{each}}}(?:\.\d{{1,{_DOUBLE_DIGITS - each}}})?" for each in whole) or "0"
        return rf'null|"?-?(?:{number})\b"?'
    if kind == types.TIMESTAMP and settings().is_utc:
        return f"null|{_SCALARS[kind]}|{_SCALARS[types.TIMESTAMP_NTZ]}"
    return f"null|{_SCALARS[kind]}"


def _any_value(depth: int) -> str:
    nested = rf"|[\[{{](?:[\s,:]*(?:{_any_value(depth - 1)}))*\s*[\]}}]" if depth else ""
    return rf"{STRING_TOKEN}|[\d.eE+-]+|true|false|null{nested}"


def _other_key(names: Sequence[str]) -> str:
    """RE2 cannot negate, so this spells out the keys that leave every name at some character, or end too soon."""

    def branches(rests: Sequence[str]) -> dict[str, list[str]]:
        by_first = groupby(sorted(filter(None, rests)), lambda each: each[0])
        return {re.escape(first): [each[1:] for each in group] for first, group in by_first}

    def leaving(rests: Sequence[str]) -> str:
        ahead = branches(rests)
        return "|".join([rf'[^"\\{"".join(ahead)}]', *(f"{first}(?:{leaving(each)})" for first, each in ahead.items())])

    shorter = sorted({name[:end] for name in names for end in range(1, len(name))}.difference(names))
    return '"(?:' + "|".join([rf'(?:{leaving(names)})[^"\\]*', *map(re.escape, shorter)]) + ')"'


def _object_paths(kind: DataType, path: str = "$") -> Iterator[str]:
    if isinstance(kind, StructType):
        yield path
        yield from (found for each in kind.fields for found in _object_paths(each.type, f'{path}."{each.name}"'))
    elif isinstance(kind, ArrayType):
        yield from _object_paths(kind.element, f"{path}[*]")


def _has_no_repeats(text: Expr, paths: Sequence[str]) -> Expr:
    single, many = [each for each in paths if "*" not in each], [each for each in paths if "*" in each]
    lists = [f"json_keys($0, [{references(len(single), start=1)}])"] * bool(single)
    lists += [f"json_keys($0, ${at})" for at in range(len(single) + 1, len(paths) + 1)]
    # Hashing the keys takes several times as long as this search, unless they are hundreds.
    repeats = "list_contains(list_transform(names, lambda name, place: list_position(names, name) < place), true)"
    doubtful = f"lambda names: CASE WHEN len(names) > {_MOST_KEYS} THEN true ELSE {repeats} END"
    return native(f"TRY(len(list_filter({' || '.join(lists)}, {doubtful})) = 0)", BOOLEAN, text, *single, *many)
