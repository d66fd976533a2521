"""Sets of characters as Java's regular expressions name them, and their RE2 spelling."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from levada.sql.database import scratch

Ranges = tuple[tuple[int, int], ...]
LAST = 0x10FFFF


class CharSet(NamedTuple):
    ranges: Ranges = ()
    properties: tuple[str, ...] = ()
    """Categories and scripts by their RE2 names. They are expanded only where sets must be combined."""
    negated: bool = False

    def __invert__(self) -> CharSet:
        return self._replace(negated=not self.negated)

    def __or__(self, other: CharSet) -> CharSet:
        if self == NOTHING:
            return other
        left, right = (CharSet(each.expanded()) if each.negated else each for each in (self, other))
        return CharSet(_merged(left.ranges + right.ranges), left.properties + right.properties)

    def __and__(self, other: CharSet) -> CharSet:
        return ~(~self | ~other)

    def expanded(self) -> Ranges:
        ranges = _merged(self.ranges + tuple(each for name in self.properties for each in _property_ranges(name)))
        if not self.negated:
            return ranges
        edges = [-1, *(edge for each in ranges for edge in each), LAST + 1]
        return tuple((low + 1, high - 1) for low, high in zip(edges[::2], edges[1::2], strict=True) if high - low > 1)

    def overlaps(self, other: CharSet) -> bool:
        return bool((self & other).expanded())

    def holds_break(self, line_break: str) -> bool:
        """Answered without expanding the properties, which is slow."""
        by_property = any(
            name == "Common" or unicodedata.category(line_break).startswith(name) for name in self.properties
        )
        return (by_property or any(low <= ord(line_break) <= high for low, high in self.ranges)) != self.negated

    @property
    def only_character(self) -> str | None:
        if len(self.ranges) == 1 and not (self.properties or self.negated) and self.ranges[0][0] == self.ranges[0][1]:
            return chr(self.ranges[0][0])
        return None

    def spelling(self) -> str:
        if self.only_character:
            return _escaped(self.ranges[0][0])
        items = [_escaped(low) + (f"-{_escaped(high)}" if high > low else "") for low, high in self.ranges]
        items += [f"\\p{{{name}}}" for name in self.properties]
        if not items:
            return "(?s:.)" if self.negated else r"[^\x00-\x{10FFFF}]"
        return f"[{'^' * self.negated}{''.join(items)}]"


def _escaped(code: int) -> str:
    return chr(code) if code < 128 and chr(code).isalnum() else f"\\x{{{code:X}}}"


def _merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


@cache
def _property_ranges(name: str) -> Ranges:
    # Planes 4 to 13 hold nothing, and the last two only private characters, which have ranges of their own here.
    every = "list_concat(range(55296), range(57344, 262144), range(917504, 918016))"
    query = f"SELECT regexp_extract_all(concat_ws('', list_transform({every}, lambda n: chr(CAST(n AS INTEGER)))), ?)"
    with scratch() as connection:
        runs = connection.execute(query, [f"\\p{{{name}}}+"]).fetchall()[0][0]
    return tuple((ord(run[0]), ord(run[-1])) for run in runs)


def spans(bounds: str) -> CharSet:
    """The set given by pairs of first and last characters."""
    return CharSet(_merged(zip(map(ord, bounds[::2]), map(ord, bounds[1::2]), strict=True)))


def one_of(members: Iterable[str]) -> CharSet:
    return CharSet(_merged((ord(each), ord(each)) for each in members))


def _properties(names: str) -> CharSet:
    return CharSet(properties=tuple(names.split()))


NOTHING = CharSet()
LINE_BREAKS = one_of("\n\r\x85\u2028\u2029")
JAVA_WHITESPACE = spans("\t\r\x1c \u1680\u1680\u2000\u2006\u2008\u200a\u2028\u2029\u205f\u205f\u3000\u3000")
BEYOND_ASCII = ~spans("\0\x7f")
ASTRAL = CharSet(((0x10000, LAST),))

_PRIVATE = spans("\ue000\uf8ff\U000f0000\U000ffffd\U00100000\U0010fffd")
_SPACE = spans("\t\r  ")
_UNICODE_SPACE = _SPACE | one_of("\x85") | _properties("Z")
_CASED = _properties("Lu Ll Lt")
_ENCLOSED_LETTERS = spans("\u24b6\u24e9\U0001f130\U0001f149\U0001f150\U0001f169\U0001f170\U0001f189")
UNICODE_WORD = _properties("L M Nd Nl Pc") | spans("\u200c\u200d") | _ENCLOSED_LETTERS

SHORTHANDS = {
    "d": spans("09"),
    "s": _SPACE,
    "w": spans("09AZ__az"),
    "h": one_of(" \t\xa0\u1680\u180e\u202f\u205f\u3000") | spans("\u2000\u200a"),
    "v": LINE_BREAKS | spans("\n\r"),
}
UNICODE_SHORTHANDS = SHORTHANDS | {"d": _properties("Nd"), "s": _UNICODE_SPACE, "w": UNICODE_WORD}

_POSIX = {
    "Lower": "az",
    "Upper": "AZ",
    "Alpha": "AZaz",
    "Digit": "09",
    "Alnum": "09AZaz",
    "Punct": "!/:@[`{~",
    "Graph": "!~",
    "Print": " ~",
    "Blank": "\t\t  ",
    "Cntrl": "\0\x1f\x7f\x7f",
    "XDigit": "09AFaf",
    "Space": "\t\r  ",
}
_CATEGORY_NAMES = "L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S Sm Sc Sk So Z Zs Zl Zp Cc Cf"
_CATEGORIES = {name: _properties(name) for name in _CATEGORY_NAMES.split()} | {
    "C": ~_properties("L M N P S Z"),
    "Cn": ~(_properties("L M N P S Z Cc Cf") | _PRIVATE),
    "Co": _PRIVATE,
    "Cs": NOTHING,
    "LC": _CASED,
    "LD": _properties("L Nd"),
    "L1": spans("\0\xff"),
    "ASCII": spans("\0\x7f"),
    "all": ~NOTHING,
    "javaLetter": _properties("L"),
    "javaDigit": _properties("Nd"),
    "javaLetterOrDigit": _properties("L Nd"),
    "javaSpaceChar": _properties("Z"),
    "javaISOControl": _properties("Cc"),
    "javaWhitespace": JAVA_WHITESPACE,
}
_BINARY_PROPERTIES = {
    "LETTER": _properties("L"),
    "DIGIT": _properties("Nd"),
    "CONTROL": _properties("Cc"),
    "WORD": UNICODE_WORD,
    **dict.fromkeys(("PUNCTUATION", "PUNCT"), _properties("P")),
    **dict.fromkeys(("WHITE_SPACE", "WHITESPACE", "SPACE"), _UNICODE_SPACE),
}
_SCRIPTS = (
    "Arabic Armenian Bengali Common Cyrillic Devanagari Ethiopic Georgian Greek Gujarati Han Hangul Hebrew Hiragana "
    "Inherited Kannada Katakana Khmer Lao Latin Malayalam Myanmar Sinhala Tamil Telugu Thai Tibetan"
)
_BLOCKS = {
    "BASICLATIN": "\0\x7f",
    "LATIN-1SUPPLEMENT": "\x80\xff",
    "LATIN_1_SUPPLEMENT": "\x80\xff",
    "BASIC_LATIN": "\0\x7f",
    "COMBININGDIACRITICALMARKS": "\u0300\u036f",
    "COMBINING_DIACRITICAL_MARKS": "\u0300\u036f",
    "GREEK": "\u0370\u03ff",
    "CYRILLIC": "\u0400\u04ff",
    "HEBREW": "\u0590\u05ff",
    "ARABIC": "\u0600\u06ff",
    "HIRAGANA": "\u3040\u309f",
    "KATAKANA": "\u30a0\u30ff",
    "CJKUNIFIEDIDEOGRAPHS": "\u4e00\u9fff",
    "CJK_UNIFIED_IDEOGRAPHS": "\u4e00\u9fff",
}


def named_set(name: str, ignore_case: bool, unicode_classes: bool) -> CharSet | None:
    """The set of `\\p{name}`, if it is one that we know exactly."""
    key, _, value = name.rpartition("=")
    if not key and name[:2] in ("Is", "In"):
        key, value = name[:2], name[2:]
    key = key.lower()
    if key in ("in", "blk", "block"):
        return spans(_BLOCKS[value.upper()]) if value.upper() in _BLOCKS else None
    if key in ("is", "sc", "script") and value.title() in _SCRIPTS.split():
        return _properties(value.title())
    if key in ("", "is", "gc", "general_category") and value in _CATEGORIES:
        return _CASED if ignore_case and value in _CASED.properties else _CATEGORIES[value]
    if key == "is" or (not key and unicode_classes and value in _POSIX):
        return _BINARY_PROPERTIES.get(value.upper())
    if not key and value in _POSIX:
        return spans(_POSIX["Alpha" if ignore_case and value in ("Lower", "Upper") else value])
    return None


@cache
def _case_forms(unicode: bool) -> dict[int, tuple[int, int]]:
    """Each cased character's capital, and that capital's small form, one character each."""
    forms = {}
    for letter in map(chr, range(0x1E944 if unicode else 128)):
        if letter.upper() != letter or letter.lower() != letter:
            capital = next(each for each in (letter.upper(), letter.title(), letter) if len(each) == 1)
            forms[ord(letter)] = (ord(capital), ord(capital.lower()[0]))
    return forms


def any_case(low: int, high: int, unicode: bool) -> CharSet:
    """A range of characters as it matches when case is ignored."""
    forms = _case_forms(unicode)
    first, last = (forms[low][1],) * 2 if low == high and low in forms else (low, high)
    others = [
        (code, code) for code, (capital, small) in forms.items() if first <= capital <= last or first <= small <= last
    ]
    return CharSet(_merged([(low, high), *others]))
