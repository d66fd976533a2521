"""The functions of BASIC that parallel jobs lack: conversion codes, formats, patterns and dynamic arrays."""

from __future__ import annotations

import re

from levada.migrate.assumptions import expressions as assumed
from levada.migrate.expressions.conversions import as_text
from levada.migrate.expressions.functions import basic_dates
from levada.migrate.expressions.functions.table import Call, by_option, called, constant_text, function
from levada.migrate.expressions.numbers import NUMBER
from levada.migrate.expressions.scope import once
from levada.migrate.expressions.values import BOOLEAN, DECIMAL, TEXT, Value, derived, literal, text_literal
from levada.migrate.gaps import GapError
from levada.steps.record_text import regex_of

_TO_HEX = "coalesce(hex(try_cast({0} AS bigint)), {0})"
_FROM_HEX = "coalesce(conv(nullif(regexp_extract({0}, '^[0-9A-Fa-f]{{1,15}}$', 0), ''), 16, 10), {0})"
_SAME_BOTH_WAYS = {
    "MCU": "upper({0})",
    "MCL": "lower({0})",
    "MCT": "initcap({0})",
    "MCA": r"regexp_replace({0}, '[^\\p{{L}}]', '')",
    "MC/A": r"regexp_replace({0}, '\\p{{L}}', '')",
    "MCN": "regexp_replace({0}, '[^0-9]', '')",
    "MC/N": "regexp_replace({0}, '[0-9]', '')",
    "MCP": r"regexp_replace({0}, '[\\x00-\\x1f\\x7f-\\x9f\\xf8-\\xff]', '.')",
    "L": "string(length({0}))",
    "": "{0}",
}
_BASES = {"MB": (2, "[01]{{1,63}}"), "MO": (8, "[0-7]{{1,21}}"), "MX": (16, "[0-9A-Fa-f]{{1,15}}")}
_OUT = _SAME_BOTH_WAYS | {"MCD": _TO_HEX, "MCDX": _TO_HEX, "MCX": _FROM_HEX, "MCXD": _FROM_HEX, "MX0C": "hex({0})"}
_OUT |= {
    code: f"coalesce(conv(string(try_cast({{0}} AS bigint)), 10, {base}), {{0}})" for code, (base, _) in _BASES.items()
}
_IN = _SAME_BOTH_WAYS | {"MCD": _FROM_HEX, "MCDX": _FROM_HEX, "MCX": _TO_HEX, "MCXD": _TO_HEX}
_IN |= {
    code: f"if({{0:+}} RLIKE '^{digits}$', conv({{0}}, {base}, 10), left({{0}}, 0))"
    for code, (base, digits) in _BASES.items()
}
_DECIMAL_CODE = re.compile(r"M([DLR])([0-9])?([0-9])?([,$ZPT-]*)(?:\(?([#%*])([0-9]{1,3})\)?)?")
_FORMAT = re.compile(
    r"""([0-9]{1,4})?(?:'(.)'|"(.)"|([^0-9LRT]))?([LRT])([0-9])?([,$Z]*)(?:\(?([#%*])([0-9]{1,4})\)?)?""", re.IGNORECASE
)
_FILLS = {"#": " ", "%": "0", "*": "*"}
_CLASSES = {"N": "[0-9]", "A": r"\p{L}", "X": "."}


@function("Dtx", "text int?")
def _to_hex(call: Call, number: Value, width: Value | None = None) -> Value:
    digits = _TO_HEX.format(number)
    return derived(f"lpad({digits}, greatest({width}, length({digits})), '0')" if width else digits, TEXT)


@function("Xtd", "text")
def _from_hex(call: Call, digits: Value) -> Value:
    if isinstance(digits.constant, str) and re.fullmatch("[0-9A-Fa-f]{1,15}", digits.constant):
        return literal(int(digits.constant, 16))
    return derived(_FROM_HEX.format(digits), TEXT)


def _unsupported(name: str, code: str) -> GapError:
    return GapError("function", f"{name} {code[:2].upper()}", f"the code {code} of {name} is not supported")


def _number(text: Value, power: int = 0, ignored: str = "") -> str:
    """The number in the text times a power of ten, exactly."""
    cleaned = f"translate({text}, '{ignored}', '')" if ignored else text.sql
    digits = f"regexp_extract({cleaned}, {text_literal(f'^{NUMBER}$')}, 0)"
    scaled = f"concat({digits}, 'E{power}')" if power else digits
    return f"try_cast({scaled} AS decimal(38,12))"


def _edited(number: str, places: int, options: str, call: Call) -> str:
    """A number with its decimal places, and the commas, currency sign and minus that the options ask for."""
    picture = ("#,##0" if "," in options else "0") + ("." + "0" * places if places else "")

    def build(exact: Value) -> Value:
        kept = f"{exact:+} - {exact:*} % {10**-places:.{places}f}" if "T" in options else f"round({exact}, {places})"
        sql = f"format_number({f'abs({kept})' if '-' in options else kept}, '{picture}')"
        sql = f"concat('$', {sql})" if "$" in options else sql
        sql = f"concat({sql}, if({exact:+} < 0, '-', ' '))" if "-" in options else sql
        return derived(f"if({exact:+} = 0, '', {sql})" if "Z" in options else sql, TEXT)

    return once(call.scope, [derived(number, DECIMAL)], build).sql


def _masked(sql: str, side: str, fill: str, width: str) -> str:
    pad = text_literal(fill)
    return f"lpad(right({sql}, {width}), {width}, {pad})" if side == "R" else f"rpad({sql}, {width}, {pad})"


def _group(call: Call, text: Value, code: str) -> Value | None:
    found = re.fullmatch(r"[Gg]([0-9]{0,4})([^0-9])([0-9]{1,4})", code)
    if not found:
        return None
    return called("Field", call, text, literal(found[2]), literal(int(found[1] or 0) + 1), literal(int(found[3])))


@function("Oconv", "any text")
def _oconv(call: Call, value: Value, code_value: Value) -> Value:
    """What does not convert is returned as it is."""
    code, text = constant_text(code_value, "Oconv", "code"), as_text(value, call.scope)
    if code.upper() in _OUT:
        return derived(_OUT[code.upper()].format(text), TEXT)
    call.scope.assume(assumed.BASIC_CODES)
    if found := basic_dates.DATE_CODE.fullmatch(code):
        sql = basic_dates.written_date(value, found, call.scope)
    elif found := basic_dates.TIME_CODE.fullmatch(code):
        sql = basic_dates.written_time(value, found, call.scope)
    elif found := _DECIMAL_CODE.fullmatch(code.upper()):
        side, places, power, options, fill, width = found.groups()
        number = _number(text, -int(power or places or 0))
        number = f"if(contains({text}, '.'), {_number(text)}, {number})" if "P" in options else number
        sql = _edited(number, int(places or 0), options, call)
        sql = _masked(sql, "L" if side == "L" else "R", _FILLS[fill], width) if fill else sql
    elif group := _group(call, text, code):
        return group
    else:
        raise _unsupported("Oconv", code)
    return derived(sql if value.kind in ("integer", "date") else f"coalesce({sql}, {text})", TEXT)


@function("Iconv", "text text")
def _iconv(call: Call, text: Value, code_value: Value) -> Value:
    """What does not convert gives empty text."""
    code = constant_text(code_value, "Iconv", "code")
    if code.upper() in _IN:
        return derived(_IN[code.upper()].format(text), TEXT)
    call.scope.assume(assumed.BASIC_CODES)
    if found := basic_dates.DATE_CODE.fullmatch(code):
        sql = basic_dates.read_date(text, found, call.scope)
    elif found := basic_dates.TIME_CODE.fullmatch(code):
        sql = basic_dates.read_time(text, found, call.scope)
    elif found := _DECIMAL_CODE.fullmatch(code.upper()):
        sql = f"CAST({_number(text, int(found[3] or found[2] or 0), '$, ')} AS decimal(38,0))"
    elif group := _group(call, text, code):
        return group
    else:
        raise _unsupported("Iconv", code)
    empty = f"left({text}, 0)" if text.nullable else "''"
    return derived(f"coalesce(string({sql}), {empty})", TEXT)


@function("Conversion", "text text text")
def _conversion(call: Call, text: Value, code: Value, mode: Value) -> Value:
    choices = {"i": lambda: _iconv(call, text, code), "o": lambda: _oconv(call, text, code)}
    return by_option(mode, "Conversion", choices)


def _pictured(text: Value, side: str, picture: str) -> Value:
    """By a mask such as `##-##-##`."""
    runs = re.findall("#+", picture)
    fitted = _masked(text.sql, side, " ", str(picture.count("#")))
    groups = iter(range(1, len(runs) + 1))
    pattern, layout = "".join(f"(.{{{len(run)}}})" for run in runs), re.sub("#+", lambda _: f"${next(groups)}", picture)
    return derived(f"regexp_replace({fitted}, '(?s){pattern}', '{layout}')", TEXT)


@function("Fmt", "text text")
def _fmt(call: Call, text: Value, format: Value) -> Value:
    code = constant_text(format, "Fmt", "format")
    if picture := re.fullmatch(r"([LR])\(?(#+(?:[-/:. ]#+)+)\)?", code):
        return _pictured(text, picture[1], picture[2])
    found = _FORMAT.fullmatch(re.sub(r"#{2,}$|%{2,}$", lambda run: f"{run[0][0]}{len(run[0])}", code))
    if not found:
        raise GapError("function", "Fmt", f"the format {code} of Fmt is not supported")
    width, *fills, side, places, options, mask, mask_width = found.groups()
    side, sql = side.upper(), text.sql
    if places or options:
        call.scope.assume(assumed.BASIC_CODES)
        sql = f"coalesce({_edited(_number(text), int(places or 0), options.upper(), call)}, {text})"
    if mask:
        sql = _masked(sql, side, _FILLS[mask], mask_width)
    if not width or not int(width):
        return derived(sql, TEXT)
    fill = text_literal(next(filter(None, fills), "0" if width[0] == "0" else " "))

    def padded(each: Value) -> Value:
        # Text that is too long is not cut: a text mark follows each full width.
        broken = f"trim(TRAILING '\xfb' FROM regexp_replace({each}, '(.{{{int(width)}}})', '$1\xfb'))"
        pad = f"{'lpad' if side == 'R' else 'rpad'}({each}, {int(width)}, {fill})"
        return derived(f"if(length({each}) > {int(width)}, {broken}, {pad})", TEXT)

    return once(call.scope, [derived(sql, TEXT)], padded)


@function("Matches", "text text")
def _matches(call: Call, text: Value, pattern: Value) -> Value:
    def piece(found: re.Match[str]) -> str:
        opposite, least, most, kind, quoted = found.groups()
        if not kind:
            return ".*" if found[0] == "..." else regex_of(quoted[1:-1] if quoted else found[0])
        repeat = f"{{{least},{most}}}" if most else f"{{{least}}}" if int(least) else "*"
        characters = _CLASSES[kind.upper()]
        return (f"[^{characters.strip('[]')}]" if opposite else characters) + repeat

    syntax = r"""(?is)(~)?([0-9]{1,3})(?:-([0-9]{1,3}))?([NAX])|("[^"]*"|'[^']*')|\.\.\.|."""
    choices = [re.sub(syntax, piece, each) for each in constant_text(pattern, "Matches", "pattern").split("\xfd")]
    regex = "(?s)^(?:" + "|".join(choices) + r")\z"
    return derived(f"{text:+} RLIKE {text_literal(regex)}", BOOLEAN)


@function("Extract", "text int int=0 int=0")
def _extract(call: Call, array: Value, *places: Value) -> Value:
    for mark, place in zip("\xfe\xfd\xfc", places, strict=True):
        if place.constant != 0:
            array = called("Field", call, array, literal(mark), place)
    return array


@function("Exchange", "text text text")
def _exchange(call: Call, text: Value, old: Value, new: Value) -> Value:
    """Characters are given in hexadecimal, and FF as the new one deletes."""
    codes = [constant_text(each, "Exchange", "character") for each in (old, new)]
    if not all(re.fullmatch("[0-9A-Fa-f]{2}|.", each) for each in codes):
        raise GapError("function", "Exchange", "Exchange takes characters, or their codes in hexadecimal")
    one, other = (each if len(each) == 1 else chr(int(each, 16)) for each in codes)
    return called("Convert", call, literal(one), literal(other.replace("\xff", "")), text)


@function("Fix", "number int=4 int=0")
def _fix(call: Call, number: Value, places: Value, truncates: Value) -> Value:
    if not isinstance(places.constant, int) or not 0 <= places.constant <= 12 or truncates.constant is None:
        raise GapError("function", "Fix", "the precision and mode of Fix must be written in the expression")
    exact = f"try_cast({number} AS decimal(38,14))"
    edited = _edited(exact, places.constant, "T" if truncates.constant else "", call)
    return derived(f"regexp_replace({edited}, '[.]0*$|([.][0-9]*[1-9])0+$', '$1')", TEXT)
