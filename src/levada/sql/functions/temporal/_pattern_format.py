"""Writes timestamps by a Java date pattern."""

from __future__ import annotations

from itertools import groupby

from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr, Literal, literal
from levada.sql.forms import let, native, references
from levada.sql.functions.casting._temporal_text import by_year_range, year_text
from levada.sql.functions.temporal._clock import SECOND, session_zone, wall_clock
from levada.sql.functions.temporal._pattern_syntax import Token, offset_style, tokens_of
from levada.sql.registry import ArgumentError
from levada.sql.settings import settings
from levada.sql.types import BIGINT, DATE, STRING, TIMESTAMP, TIMESTAMP_NTZ

STRFTIME = {
    "yyyy": "%Y",
    "M": "%-m",
    "MM": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%-d",
    "dd": "%d",
    "H": "%-H",
    "HH": "%H",
    "h": "%-I",
    "hh": "%I",
    "m": "%-M",
    "mm": "%M",
    "s": "%-S",
    "ss": "%S",
    "a": "%p",
    "SSS": "%g",
    "SSSSSS": "%f",
    "E": "%a",
    "EE": "%a",
    "EEE": "%a",
    "EEEE": "%A",
    "D": "%-j",
    "DDD": "%j",
}
_NUMBERS = {
    "D": "dayofyear($0)",
    "K": "hour($0) % 12",
    "k": "(hour($0) + 23) % 24 + 1",
    "Q": "quarter($0)",
}
_WORDS = {
    "QQQ": "'Q' || quarter($0)",
    "QQQQ": "['1st', '2nd', '3rd', '4th'][quarter($0)] || ' quarter'",
    "GGGG": "if(year($0) > 0, 'Anno Domini', 'Before Christ')",
    **dict.fromkeys(("G", "GG", "GGG"), "if(year($0) > 0, 'AD', 'BC')"),
}
_DATE_LETTERS = frozenset(("", *"GyMLdDEQq"))
_ZONE_LETTERS = frozenset("XxZOVz")


def format_timestamp(value: Expr, pattern: str) -> Expr:
    """A date counts as its midnight. A timestamp_ntz has no zone, so the optional sections that show one are empty."""
    moment = value if value.type == TIMESTAMP_NTZ else cast(value, TIMESTAMP)
    tokens = _printed(tokens_of(pattern), has_zone=moment.type == TIMESTAMP)
    if value.type == DATE and all(each.kind in _DATE_LETTERS for each in tokens) and _has_every_day():
        moment = cast(value, TIMESTAMP_NTZ)
    if any(each.kind in _ZONE_LETTERS for each in tokens):
        return let(moment, lambda each: let(wall_clock(each), lambda wall: _formatted(tokens, wall, each)))
    return let(wall_clock(moment), lambda wall: _formatted(tokens, wall, wall))


def _has_every_day() -> bool:
    """Zones that crossed the date line skipped a day, whose midnight falls on the next."""
    return not settings().time_zone.startswith(("Pacific/", "Asia/Manila", "Kwajalein", "MIT"))


def _printed(tokens: list[Token], has_zone: bool) -> list[Token]:
    def lacks_zone(section: list[Token]) -> bool:
        return not has_zone and any(each.kind in _ZONE_LETTERS for each in section)

    sections: list[list[Token]] = [[]]
    for token in tokens:
        if token.kind == "[":
            sections.append([])
        elif token.kind != "]":
            sections[-1].append(token)
        elif not lacks_zone(closed := sections.pop()):
            sections[-1] += closed
    if lacks_zone(sections[0]):
        raise ArgumentError("a timestamp_ntz has no time zone to show")
    return sections[0]


def _formatted(tokens: list[Token], wall: Expr, moment: Expr) -> Expr:
    has_era = any(each.kind == "G" for each in tokens)

    def joined(usual_year: bool) -> Expr:
        pieces = [
            _year(each, wall, has_era)
            if each.kind == "y" and not (usual_year and each.width == 4)
            else _piece(each, wall, moment)
            for each in tokens
        ]
        parts: list[Expr] = []
        for is_layout, run in groupby(pieces, lambda each: isinstance(each, str)):
            if is_layout:
                parts.append(native("strftime($0, $1)", STRING, wall, "".join(map(str, run))))
            else:
                parts += [each for each in run if isinstance(each, Expr)]
        if any(isinstance(each, str) for each in pieces):
            return native(references(len(parts), " || "), STRING, *parts)
        text = references(len(parts) + 1, " || ", start=1)
        return native(f"CASE WHEN $0 IS NOT NULL THEN {text} END", STRING, wall, "", *parts)

    if any(each.text == "yyyy" and each.kind for each in tokens):
        return by_year_range(wall, joined(usual_year=True), joined(usual_year=False))
    return joined(usual_year=False)


def _year(token: Token, wall: Expr, has_era: bool) -> Expr:
    year = native("if(year($0) > 0, year($0), 1 - year($0))" if has_era else "year($0)", BIGINT, wall)
    if token.width == 2:
        return native("printf('%02d', abs($0) % 100)", STRING, year)
    return year_text(year, token.width)


def _piece(token: Token, wall: Expr, moment: Expr) -> Expr | str:
    """A string is part of a layout for strftime."""
    if not token.kind:
        return token.text.replace("%", "%%")
    if layout := STRFTIME.get(token.text.replace("L", "M")):
        return layout
    if word := _WORDS.get(token.text.replace("q", "Q")):
        return native(word, STRING, wall)
    if number := _NUMBERS.get(token.kind.replace("q", "Q")):
        return native(f"printf('%0{token.width}d', {number})", STRING, wall)
    if token.kind == "S":
        return native("rpad(strftime($0, '%f'), $1, '0')", STRING, wall, token.width)
    zone = session_zone()
    if token.kind in "XxZO":
        if zone == literal(0):
            return _zero_offset(token)
        seconds = native(f"(epoch_us($0) - epoch_us($1)) // {SECOND}", BIGINT, wall, moment)
        return _offset(token, zone if isinstance(zone, Literal) and zone.type != STRING else seconds)
    if token.kind == "V" and (settings().time_zone == "UTC" or "/" in settings().time_zone):
        return settings().time_zone
    if token.kind == "z" and settings().time_zone in ("UTC", "Etc/UTC"):
        return "UTC" if token.width < 4 else "Coordinated Universal Time"
    raise token.refusal("write the session's zone as")


def _is_localized(token: Token) -> bool:
    return token.kind == "O" or token.text == "ZZZZ"


def _zero_offset(token: Token) -> str:
    if _is_localized(token):
        return "GMT"
    style = offset_style(token)
    return "Z" if style.zero_is_z else "+00" + f"{style.separator}00" * style.needs_minutes


def _offset(token: Token, seconds: Expr) -> Expr:
    localized, short = _is_localized(token), token.text == "O"
    separator, needs_minutes, allows_seconds, _ = (":", not short, True, False) if localized else offset_style(token)
    shown = "$0" if allows_seconds else "$0 // 60"
    minutes, rest = (f"printf('{separator}%02d', abs($0) {part} % 60)" for part in ("// 60", ""))
    text = f"'{'GMT' * localized}' || if($0 < 0, '-', '+') || printf('%{'' if short else '02'}d', abs($0) // 3600) || "
    text += minutes if needs_minutes else f"if({shown} % {3600 if allows_seconds else 60} = 0, '', {minutes})"
    text += f" || if($0 % 60 = 0, '', {rest})" * allows_seconds
    return native(f"CASE WHEN {shown} = 0 THEN $1 ELSE {text} END", STRING, seconds, _zero_offset(token))
