"""Dates, times and timestamps to and from text, by DataStage's `%` formats."""

from __future__ import annotations

import datetime
import re
from typing import NamedTuple

from levada.migrate.assumptions import expressions as assumed
from levada.migrate.expressions.scope import Scope, once
from levada.migrate.expressions.values import TEXT, Value, cast, derived, literal, text_literal
from levada.migrate.gaps import GapError
from levada.migrate.model import Type
from levada.steps.record_text import regex_of

MONTHS = "JANUARY,FEBRUARY,MARCH,APRIL,MAY,JUNE,JULY,AUGUST,SEPTEMBER,OCTOBER,NOVEMBER,DECEMBER"
SHORT_MONTHS = ",".join(each[:3] for each in MONTHS.split(","))
_ONE, _TWO = r"\d\d?", r"\d\d"
# Each tag's part of a timestamp, its Java pattern, the text that it reads, and the most characters that it writes.
_TAGS = {
    "yyyy": ("year", "yyyy", r"\d{4}", 4),
    "yy": ("year", "yy", _TWO, 2),
    "mmmm": ("month", "MMMM", "[A-Za-z]{3,9}", 9),
    "mmm": ("month", "MMM", "[A-Za-z]{3}", 3),
    "mm": ("month", "MM", _TWO, 2),
    "m": ("month", "M", _ONE, 2),
    "ddd": ("yearday", "DDD", r"\d{3}", 3),
    "dd": ("day", "dd", _TWO, 2),
    "d": ("day", "d", _ONE, 2),
    "eeee": ("", "EEEE", "[A-Za-z]{6,9}", 9),
    "eee": ("", "EEE", "[A-Za-z]{3}", 3),
    "e": ("", "", "[1-7]", 1),
    "E": ("", "", "[1-7]", 1),
    "WW": ("", "", _TWO, 2),
    "W": ("", "", _ONE, 2),
    "hh": ("hour", "HH", _TWO, 2),
    "h": ("hour", "H", _ONE, 2),
    "HH": ("hour", "hh", _TWO, 2),
    "H": ("hour", "h", _ONE, 2),
    "nn": ("minute", "mm", _TWO, 2),
    "n": ("minute", "m", _ONE, 2),
    "ss": ("second", "ss", _TWO, 2),
    "s": ("second", "s", _ONE, 2),
    "SSSSSS": ("fraction", "SSSSSS", r"\d{6}", 6),
    "SSS": ("fraction", "SSS", r"\d{3}", 3),
    "aa": ("half", "a", "[AaPp][Mm]", 2),
}
_WITHOUT_PATTERN = {
    "e": "string(dayofweek({}))",
    "E": "string(weekday({}) + 1)",
    "W": "string(weekofyear({}))",
    "WW": "lpad(string(weekofyear({})), 2, '0')",
}
_NAME = rf"ss?\.[0-9N]|[0-9]{{4}}yy|{'|'.join(_TAGS)}"
_PIECE = re.compile(rf"%({_NAME})|%\(({_NAME})((?:,[^,)]*)*)\)|%(%)|\\(%)|([^%\\]+|\\)|%")
_PARTS = {"year": "0001", "month": "01", "day": "01", "hour": "00", "minute": "00", "second": "00"}
_FIXED_TAGS = ("yyyy", "mm", "dd", "hh", "nn", "ss")


class _Piece(NamedTuple):
    part: str
    java: str
    regex: str
    width: int
    tag: str = ""
    text: str = ""
    options: tuple[str, ...] = ()


def _pieces(format: str) -> list[_Piece]:
    pieces = []
    for found in _PIECE.finditer(format):
        tag, options = found[1] or found[2], tuple((found[3] or "").replace(" ", "").split(",")[1:])
        if text := found[4] or found[5] or found[6]:
            java = "'" + text.replace("'", "''") + "'" if re.search(r"[A-Za-z'\[\]{}#]", text) else text
            pieces.append(_Piece("", java, regex_of(text), len(text), text=text))
            continue
        if not tag or set(options) - {"s", "u", "w", "t"}:
            raise GapError("function", "date format", f"the format {format} has a tag that is not supported")
        name, _, places = tag.partition(".")
        part, java, regex, width = _TAGS["yy" if tag[0].isdigit() else name]
        if "s" in options and regex.startswith(r"\d"):
            regex = rf" ?\d{{1,{width}}}"
        if digits := min(int(places.replace("N", "6") or 0), 6):
            java, regex, width = f"{java}.{'S' * digits}", rf"{regex}(?:\.\d{{1,{digits}}})?", width + digits + 1
        pieces.append(_Piece(part, java, regex, width, tag, options=options))
    return pieces


def java_pattern(format: str) -> str | None:
    """The pattern with which Spark writes the same text, if there is one."""
    return _java(_pieces(format))


def _java(pieces: list[_Piece]) -> str | None:
    letters = [each.java for each in pieces]
    run_together = any(one[-1:] == other[:1] for one, other in zip(letters, letters[1:], strict=False))  # noqa: RUF007
    if run_together or not all(letters) or any({"u", "w"} & set(each.options) for each in pieces):
        return None
    return "".join(letters)


def default_format(type: Type, scope: Scope) -> str:
    format = {"date": scope.date_format, "time": scope.time_format}.get(type.kind, scope.timestamp_format)
    return format + ".6" if type.scale and format.endswith("%ss") else format


def moment_of(time: Value) -> str:
    """A time as a timestamp on the first day of 1970."""
    return f"try_cast(concat('1970-01-01 ', {time}) AS timestamp)"


def time_of(moment: str, type: Type) -> str:
    return f"date_format({moment}, 'HH:mm:ss{'.SSSSSS' if type.scale else ''}')"


def write_temporal(value: Value, format: Value | None, scope: Scope) -> Value:
    format = format or literal(default_format(value.type, scope))
    moment = derived(moment_of(value), value.type, value) if value.kind == "time" else value
    if not isinstance(format.constant, str):
        return once(scope, [moment], lambda each: _written_by_parameter(each, format))
    pieces = _pieces(format.constant)
    type = Type("text", sum(each.width for each in pieces))
    if any(each.tag in ("H", "HH", "aa") for each in pieces):
        scope.assume(assumed.TWELVE_HOURS)
    pattern = _java(pieces)
    if value.kind == "time" and pattern == ("HH:mm:ss.SSSSSS" if value.type.scale else "HH:mm:ss"):
        return derived(value.sql, type, value)
    if value.kind == "date" and pattern == "yyyy-MM-dd":
        return derived(f"string({value})", type, value)
    if pattern:
        return derived(f"date_format({moment}, {text_literal(pattern)})", type, value)

    def by_pieces(each: Value) -> Value:
        return derived(f"concat({', '.join(_written(piece, each) for piece in pieces)})", type, value)

    return once(scope, [moment], by_pieces) if pieces else literal("")


def _written(piece: _Piece, moment: Value) -> str:
    if piece.text:
        return text_literal(piece.text)
    sql = f"date_format({moment}, '{piece.java}')" if piece.java else _WITHOUT_PATTERN[piece.tag].format(moment)
    return f"upper({sql})" if "u" in piece.options else f"lower({sql})" if "w" in piece.options else sql


def _written_by_parameter(moment: Value, format: Value) -> Value:
    sql = format.sql
    for tag in ("yyyy", "yy", "mmmm", "mmm", "mm", "ddd", "dd", "hh", "nn", "ss"):
        sql = f"replace({sql}, '%{tag}', date_format({moment}, '{_TAGS[tag][1]}'))"
    return derived(_only_with_tags(format, "yyyy|yy|mmmm|mmm|mm|ddd|dd|hh|nn|ss", sql), TEXT, moment, format)


def _only_with_tags(format: Value, tags: str, sql: str) -> str:
    problem = text_literal(f"A format from a parameter may only use %{tags.replace('|', ', %')}: ")
    other = f"regexp_replace({format}, '%({tags})', '') RLIKE '%|^[md]|[.][0-9]$'"
    return f"if({other}, raise_error(concat({problem}, {format})), {sql})"


def read_temporal(text: Value, type: Type, format: Value | None, scope: Scope, whole: bool = False) -> Value:
    """Null where the text is not valid. Unless `whole`, more text may follow.

    The text is rearranged for `try_cast`, because before Spark 3.5 no function takes a pattern and survives bad text.
    """
    format = format or literal(default_format(type, scope))
    if not isinstance(format.constant, str):
        return once(scope, [text], lambda each: _from_iso(_iso_by_parameter(each, type, format), type, each))
    pieces = _pieces(format.constant)
    if isinstance(text.constant, str) and (known := _constant(text.constant, type, pieces)):
        return known
    if not whole:
        scope.assume(assumed.DATE_SUFFIX)
    return once(scope, [text], lambda each: _read(each, type, pieces, scope, r"[ \x00]*$" if whole else ""))


def _from_iso(iso: str, type: Type, text: Value) -> Value:
    sql = f"try_cast({iso} AS {'date' if type.kind == 'date' else 'timestamp'})"
    return derived(time_of(sql, type) if type.kind == "time" else sql, type, text)


def _layout(type: Type, parts: dict[str, str]) -> list[str]:
    """The pieces of ISO text."""
    given = _PARTS | parts | ({"year": "1970", "month": "01", "day": "01"} if type.kind == "time" else {})
    day = [given["year"], "-", given["month"], "-", given["day"]]
    clock = [" ", given["hour"], ":", given["minute"], ":", given["second"]]
    fraction = [".", given["fraction"]] if "fraction" in given and type.scale else []
    return day if type.kind == "date" else day + clock + fraction


def _read(text: Value, type: Type, pieces: list[_Piece], scope: Scope, ending: str) -> Value:
    used = [each for each in pieces if each.part]
    pattern = "".join(_captured(each, type) for each in pieces) + ending
    groups = {each.part: f"${index}" for index, each in enumerate(used, 1)}
    if any(each.tag == "yy" for each in used) and scope.century_cutoff == 1900:
        scope.assume(assumed.CENTURY)
    if any(each.tag in ("H", "HH", "aa") for each in used):
        scope.assume(assumed.TWELVE_HOURS)
    if all(each.tag.partition(".")[0] in (*_FIXED_TAGS, *"mdhns") and not each.options for each in used):
        layout = "".join(_layout(type, groups))
        if not ending and layout == "".join(groups.get(each.part, each.text or "?") for each in pieces):
            whole = "".join(each.regex if type.scale else each.regex.partition("(")[0] for each in pieces)
            return _from_iso(f"regexp_extract({text}, {text_literal('^' + whole)}, 0)", type, text)
        # Text of another shape matches the second branch, which leaves the parts empty.
        either = text_literal(f"(?s)^(?:{pattern}.*|.*)")
        return _from_iso(f"regexp_replace({text}, {either}, '{layout}')", type, text)
    found = {
        each.part: f"regexp_extract({text}, {text_literal('^' + pattern)}, {index})"
        for index, each in enumerate(used, 1)
    }
    parts = {each.part: _part(each, found, scope) for each in used}
    layout_sql = [each if "(" in each else f"'{each}'" for each in _layout(type, parts)]
    iso = f"concat({', '.join(layout_sql)})".replace("', '-', '01", "-01")
    if "yearday" in parts and type.kind != "time":
        day = f"try_cast({parts['yearday']} AS int)"
        first = f"try_cast({parts.get('year', repr('0001'))} AS date)"
        date = f"date_add({first}, {day} - 1)"
        iso = f"concat({', '.join([f'if(year({date}) = year({first}), string({date}), NULL)', *layout_sql[5:]])})"
    return _from_iso(iso, type, text)


def _captured(piece: _Piece, type: Type) -> str:
    if not piece.part:
        return piece.regex
    whole, bracket, fraction = piece.regex.partition("(")
    return f"({piece.regex})" if type.scale else f"({whole}){bracket}{fraction}"


def _part(piece: _Piece, found: dict[str, str], scope: Scope) -> str:
    sql = f"trim({found[piece.part]})" if "s" in piece.options else found[piece.part]
    if piece.tag.endswith("yy") and piece.tag != "yyyy":
        first = int(piece.tag[:-2] or scope.century_cutoff)
        return f"string({first} + pmod(try_cast({sql} AS int) - {first % 100}, 100))"
    if piece.tag in ("mmm", "mmmm"):
        return f"string(find_in_set(upper({sql}), '{SHORT_MONTHS if piece.tag == 'mmm' else MONTHS}'))"
    if piece.part == "hour" and "half" in found:
        return f"string(try_cast({sql} AS int) % 12 + if(upper({found['half']}) = 'PM', 12, 0))"
    return sql


def _iso_by_parameter(text: Value, type: Type, format: Value) -> str:
    parts = {}
    for tag in _FIXED_TAGS:
        before = f"length(replace(substring_index({format}, '%{tag}', 1), '%', ''))"
        found = f"substr({text}, {before} + 1, {len(tag)})"
        parts[_TAGS[tag][0]] = f"if(contains({format}, '%{tag}'), {found}, '{_PARTS[_TAGS[tag][0]]}')"
    iso = f"concat({', '.join(each if '(' in each else repr(each) for each in _layout(type, parts))})"
    return _only_with_tags(format, "|".join(_FIXED_TAGS).replace("mm|dd", "mm(?!m)|dd(?!d)"), iso)


def _constant(text: str, type: Type, pieces: list[_Piece]) -> Value | None:
    if any(each.tag.partition(".")[0] not in ("", *_FIXED_TAGS) or each.options for each in pieces):
        return None
    if not text.strip():
        return Value(cast("NULL", type), type, False)
    found = re.fullmatch("".join(_captured(each, type) for each in pieces), text, re.ASCII)
    if not found:
        return None
    parts = dict(zip([each.part for each in pieces if each.part], found.groups(), strict=True))
    try:
        moment = datetime.datetime.fromisoformat("".join(_layout(type, parts)))
    except ValueError:
        return None
    return temporal_literal(moment, type)


def temporal_literal(moment: datetime.datetime, type: Type) -> Value:
    if type.kind == "time":
        iso = moment.time().isoformat("microseconds" if type.scale else "seconds")
        return Value(f"'{iso}'", type, False, iso)
    iso = moment.date().isoformat() if type.kind == "date" else moment.isoformat(" ")
    return Value(f"{type.kind.upper()} '{iso}'", type, False, iso)
