"""Reads dates and timestamps by a Java date pattern, as strictly as Spark does."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr, literal
from levada.sql.forms import let, native, references, when
from levada.sql.functions.casting._temporal_text import ISO_OFFSET
from levada.sql.functions.temporal._calendar import MONTHS, date_of, fraction_micros, or_else, or_invalid, wall_time_of
from levada.sql.functions.temporal._clock import instant, offset_seconds
from levada.sql.functions.temporal._pattern_format import STRFTIME
from levada.sql.functions.temporal._pattern_syntax import Token, offset_style, tokens_of
from levada.sql.registry import ArgumentError
from levada.sql.types import BOOLEAN, DATE, INT, STRING, TIMESTAMP, TIMESTAMP_NTZ, DataType, internal

_FIELD_OF = {"L": "M", "k": "H", "K": "h", "x": "X", "Z": "X"}
_STRPTIME = STRFTIME | {"XXX": "%z"}
_NAMED_MONTHS = {3: [name[:3] for name in MONTHS.lower().split()], 4: MONTHS.lower().split()}
_CONVERSIONS = {
    "k": "CASE WHEN $0 BETWEEN 1 AND 24 THEN $0 % 24 WHEN $0 IS NOT NULL THEN -1 END",
    "h": "CASE WHEN $0 BETWEEN 1 AND 12 THEN $0 % 12 WHEN $0 IS NOT NULL THEN -99 END",
    "K": "CASE WHEN $0 > 11 THEN -99 ELSE $0 END",
}


def parse_timestamp(text: Expr, pattern: str, result: DataType) -> Expr:
    """A date, timestamp or timestamp_ntz. Text that does not fit fails in ANSI mode, and is otherwise null."""
    tokens = tokens_of(pattern)
    has_offset = any(_FIELD_OF.get(each.kind, each.kind) == "X" for each in tokens)
    kind = TIMESTAMP if has_offset and result != TIMESTAMP_NTZ else TIMESTAMP_NTZ

    def read(each: Expr) -> Expr:
        value = _by_fields(each, tokens, kind)
        if (quick := _usual_reading(each, tokens)) and quick.type == kind:
            value = or_else(quick, [each], value)
        return or_invalid(value, [each], "'", each, "' does not fit the pattern ", pattern)

    return cast(let(text, read), result)


def _usual_reading(text: Expr, tokens: list[Token]) -> Expr | None:
    """The answer for the usual spelling of a plain pattern, and null for any other text."""
    letters = Counter(each.kind for each in tokens if each.kind)
    plain = all(each.text in _STRPTIME or not each.kind for each in tokens) and set(letters.values()) == {1}
    if not plain or "y" not in letters or "D" in letters or letters.keys() & "Hha" not in ({"H"}, {"h", "a"}, set()):
        return None
    if any(_is_number(a) and a.width == 1 and (_is_number(b) or b.text[0].isdigit()) for a, b in pairwise(tokens)):
        return None
    shape = "".join(_usual_shape(each) for each in tokens)
    layout = "".join(_STRPTIME[each.text] if each.kind else each.text.replace("%", "%%") for each in tokens)
    if "X" not in letters:
        template = "CASE WHEN regexp_full_match($0, $1) THEN try_strptime($0, $2) END"
        return native(template, TIMESTAMP_NTZ, text, shape, layout)
    if re.fullmatch(r"%Y-%m-%d[ T]%H:%M:%S(\.%[gf])?%z", layout):
        return native(
            "CASE WHEN regexp_full_match($0, $1) THEN TRY_CAST($0 AS TIMESTAMPTZ) END", TIMESTAMP, text, shape
        )
    return None


def _usual_shape(token: Token) -> str:
    if token.kind == "X":
        return ISO_OFFSET
    if token.text == "HH":
        return r"(?:[01]\d|2[0-3])"
    if token.kind == "h":
        return "(?:1[0-2]|0[1-9])" if token.width == 2 else "(?:1[0-2]|0?[1-9])"
    if _is_number(token):
        return r"\d\d?" if token.width == 1 else rf"\d{{{token.width}}}"
    return f"(?:{_shape(token)})"


def _is_number(token: Token) -> bool:
    return token.kind in set("yDdHhKkmsS") or (token.kind in ("M", "L") and token.width < 3)


def _shape(token: Token) -> str:
    width = token.width
    match token.kind:
        case "":
            return re.escape(token.text)
        case "y" if width > 3:
            return rf"\+\d{{{width + 1},19}}|-\d{{{width},19}}|\d{{{width}}}"
        case "y" if width != 2:
            return rf"-?\d{{{width},19}}"
        case "S":
            return rf"\d{{1,{width}}}"
        case "D" if width == 2:
            return r"\d{2,3}"
        case _ if _is_number(token):
            return r"\d{1,19}" if width == 1 else rf"\d{{{width}}}"
        case "M" | "L":
            return f"(?i:{'|'.join(_NAMED_MONTHS[width])})"
        case "a":
            return "[AaPp][Mm]"
        case "X" | "x" | "Z" if token.text != "ZZZZ":
            style = offset_style(token)
            part = rf"(?:{style.separator}[0-5]\d)"
            later = part + "?" * (not style.needs_minutes) + f"{part}?" * style.allows_seconds
            return rf"[+-]\d\d{later}" + "|[Zz]" * style.zero_is_z
        case "E" | "Q" | "q":
            raise ArgumentError(f'"{token.text}" can be used to write a date, but not to read one')
    raise token.refusal("read")


def _check_widths(tokens: list[Token]) -> None:
    """Java never gives digits back, as a regular expression does, except to fixed-width numbers that follow."""
    open_ended: Token | None = None
    after_bracket = False
    for token in tokens:
        if not (_is_number(token) or token.kind in ("[", "]") or token.text[0].isdigit()):
            open_ended = None
        elif token.kind not in ("[", "]"):
            is_fixed = bool(token.kind) and _shape(token) == rf"\d{{{token.width}}}"
            if open_ended and (not is_fixed or open_ended.kind == "S" or after_bracket):
                raise token.refusal(f'tell the digits of "{open_ended.text}" from those of')
            if token.kind and not is_fixed:
                open_ended = token
        after_bracket = token.kind in ("[", "]")


def _by_fields(text: Expr, tokens: list[Token], result: DataType) -> Expr:
    brackets = {"[": "(?:", "]": ")?"}
    letters = [each for each in tokens if each.kind.isalpha()]
    shapes = (brackets.get(each.kind) or (f"({_shape(each)})" if each.kind else _shape(each)) for each in tokens)
    # Capturing what is left over keeps an optional section, once matched, from being given up.
    expression = f"(?is)^{''.join(shapes)}(.+)$"
    _check_widths(tokens)
    names = [f"g{at}" for at in range(len(letters))]
    groups = native(f"regexp_extract($0 || '.', $1, {[*names, 'rest']})", internal("STRUCT"), text, expression)

    def resolve(found: Expr) -> Expr:
        values: dict[str, list[Expr]] = {}
        checks: list[Expr] = [native("$0.rest = '.'", BOOLEAN, found)]
        for name, token in zip(names, letters, strict=True):
            spelt = native(f"nullif($0.{name}, '')", STRING, found)
            values.setdefault(_FIELD_OF.get(token.kind, token.kind), []).append(_value(token, spelt))
        fields = {name: native(f"coalesce({references(len(all_))})", INT, *all_) for name, all_ in values.items()}
        checks += [_agree(each, fields[name]) for name, all_ in values.items() for each in all_[1:]]
        wall = _wall_time(fields, checks)
        if "X" in fields:
            checks.append(native("coalesce($0, 0) <= 64800", BOOLEAN, fields["X"]))
        value = let(wall, lambda each: _placed(each, fields["X"])) if result == TIMESTAMP else wall
        return when(native(references(len(checks), " AND "), BOOLEAN, *checks), value)

    return let(groups, resolve)


def _value(token: Token, spelt: Expr) -> Expr:
    """Null if its section is absent. A number too large for its field stays too large."""
    if token.kind == "a":
        return native("CAST(upper($0) = 'PM' AS INTEGER)", INT, spelt)
    if token.kind == "S":
        return fraction_micros(spelt)
    if token.kind in "XxZ":
        template = "CASE WHEN $0 IN ('Z', 'z') THEN 0 WHEN $0 IS NOT NULL THEN coalesce($1, 99999) END"
        return native(template, INT, spelt, offset_seconds(spelt))
    if not _is_number(token):
        return native(f"list_position({_NAMED_MONTHS[token.width]}, lower($0))", INT, spelt)
    if token.text == "yy":
        return native("2000 + CAST($0 AS INTEGER)", INT, spelt)
    template = "CASE WHEN $0 IS NOT NULL THEN coalesce(TRY_CAST($0 AS INTEGER), 9999999) END"
    number = native("CAST($0 AS INTEGER)" if token.width == 2 else template, INT, spelt)
    return native(_CONVERSIONS.get(token.kind, "$0"), INT, number)


def _agree(left: Expr, right: Expr) -> Expr:
    return native("($0 = $1) IS NOT false", BOOLEAN, left, right)


def _wall_time(fields: Mapping[str, Expr], checks: list[Expr]) -> Expr:
    """Adds to `checks` that the fields which overlap agree."""

    def field(name: str, default: int | Expr) -> Expr:
        fallback = default if isinstance(default, Expr) else literal(default)
        return native("coalesce($0, $1)", INT, fields[name], fallback) if name in fields else fallback

    year = field("y", 1970)
    date = date_of(year, field("M", 1), field("d", 1))
    if "D" in fields:
        template = "CASE WHEN $1 IS NULL THEN $2 WHEN year($0 + ($1 - 1)) = year($0) THEN $0 + ($1 - 1) END"
        date = native(template, DATE, date_of(year, 1, 1), fields["D"], date)
        parts = {"M": "month($0)", "d": "day($0)"}
        checks += [_agree(native(part, INT, date), fields[name]) for name, part in parts.items() if name in fields]
    by_half_day = native("$0 + 12 * $1", INT, field("h", 0), field("a", 0))
    hour = field("H", by_half_day if fields.keys() & "ha" else 0)
    if "H" in fields:
        parts = {"h": "$0 % 12", "a": "$0 // 12"}
        checks += [
            _agree(native(part, INT, fields["H"]), fields[name]) for name, part in parts.items() if name in fields
        ]
    return wall_time_of(date, hour, field("m", 0), field("s", 0), field("S", 0))


def _placed(wall: Expr, offset: Expr) -> Expr:
    return native("coalesce($0, $1)", TIMESTAMP, instant(wall, offset), instant(wall))
