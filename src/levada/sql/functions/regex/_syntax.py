"""Reads the syntax of Java's regular expressions."""

from __future__ import annotations

import re
from functools import lru_cache

from levada.errors import LevadaError
from levada.sql.functions.regex import _sets as sets
from levada.sql.functions.regex._sets import CharSet
from levada.sql.functions.regex._tree import (
    CRLF,
    START,
    Anchor,
    Chain,
    Character,
    Choice,
    Group,
    Look,
    Node,
    Pattern,
    Repeat,
    nodes,
    refusal,
)

_MAX_DEPTH = 50
_CONTROLS = {"a": 7, "e": 27, "f": 12, "n": 10, "r": 13, "t": 9}
_QUANTIFIERS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_REFUSED_ESCAPES = {**dict.fromkeys("123456789k", "a back-reference"), "G": r"\G", "X": r"\X", "N": r"\N"}
_LINE_BREAK = Choice((CRLF, Character(sets.SHORTHANDS["v"])))
# A repeated \R never gives back half of a pair.
_WHOLE_LINE_BREAK = Choice((CRLF, Chain((Look(CRLF, negated=True), Character(sets.SHORTHANDS["v"])))))


@lru_cache(maxsize=512)
def parse(source: str) -> Pattern:
    reader = _Reader(source)
    root = reader.alternatives()
    if reader.take(r"\)"):
        raise reader.invalid("a ) closes no group")
    return Pattern(source, root, reader.group_count, tuple(reader.group_numbers.items()))


def _unquoted(escape: re.Match[str]) -> str:
    return escape[0] if escape[1] is None else "".join(f"\\x{{{ord(each):x}}}" for each in escape[1])


class _Reader:
    def __init__(self, source: str) -> None:
        self.source = source
        self.text = re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", _unquoted, source)
        self.position = 0
        self.depth = 0
        self.flags: frozenset[str] = frozenset()
        self.group_count = 0
        self.group_numbers: dict[str, int] = {}

    def invalid(self, reason: str) -> LevadaError:
        return LevadaError(f'"{self.source[:100]}" is not a valid regular expression: {reason}')

    def take(self, expected: str, skip_comments: bool = True) -> re.Match[str] | None:
        if skip_comments and "x" in self.flags:
            self.take(r"(?:[ \t-\r]|#[^\n\r\x85\u2028\u2029]*)*", skip_comments=False)
        found = re.compile(expected, re.DOTALL | re.ASCII).match(self.text, self.position)
        self.position = found.end() if found else self.position
        return found

    def need(self, expected: str, reason: str, skip_comments: bool = True) -> re.Match[str]:
        if found := self.take(expected, skip_comments):
            return found
        raise self.invalid(reason)

    def descend(self) -> None:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise refusal(self.source, f"brackets more than {_MAX_DEPTH} deep")

    def alternatives(self) -> Node:
        options = [self.chain()]
        while self.take(r"\|"):
            options.append(self.chain())
        return Choice(tuple(options)) if options[1:] else options[0]

    def chain(self) -> Node:
        items = []
        while not self.take(r"(?=[|)]|\Z)"):
            if change := self.take(r"\(\?([idmsuxU]*)(?:-([idmsuxU]*))?\)"):
                self.change_flags(change)
            else:
                items.append(self.quantified(self.atom()))
        return items[0] if len(items) == 1 else Chain(tuple(items))

    def change_flags(self, change: re.Match[str]) -> None:
        added, removed = (set((each or "").replace("U", "Uu")) for each in change.groups())
        self.flags = (self.flags | added) - removed

    def atom(self) -> Node:
        if self.take(r"(?=\{)"):
            return Chain(())
        lines = "_unix" if "d" in self.flags else ""
        match symbol := self.need(".", "it ends too soon")[0]:
            case "(":
                return self.group()
            case "[":
                return Character(self.bracketed())
            case ".":
                return Character(
                    ~(sets.NOTHING if "s" in self.flags else sets.one_of("\n") if lines else sets.LINE_BREAKS)
                )
            case "^":
                return Anchor(f"line_start{lines}") if "m" in self.flags else START
            case "$":
                return Anchor(f"line_end{lines}" if "m" in self.flags else f"last_line_end{lines}")
            case "?" | "*" | "+":
                raise self.invalid(f"{symbol} has nothing to repeat; the character itself is [{symbol}]")
            case "\\" if self.take(r"b\{g\}", skip_comments=False):
                raise refusal(self.source, r"\b{g}")
            case "\\" if special := self.take("[AzZbBR]", skip_comments=False):
                words = "_unicode" if "U" in self.flags else ""
                names = {
                    "A": "start",
                    "z": "end",
                    "Z": f"last_line_end{lines}",
                    "b": f"edge{words}",
                    "B": f"no_edge{words}",
                }
                return Anchor(names[special[0]]) if special[0] in names else _LINE_BREAK
        member = self.escape() if symbol == "\\" else ord(symbol)
        return Character(member if isinstance(member, CharSet) else self.between(member, member))

    def quantified(self, body: Node) -> Node:
        if symbol := self.take("[?*+]"):
            least, most = _QUANTIFIERS[symbol[0]]
        elif self.take(r"\{"):
            if "x" in self.flags and self.take(r"[\d,]+[\s#]"):
                raise refusal(self.source, "white space inside a count")
            count = self.need(r"(\d{1,10})(?:,(\d{0,10}))?\}", "{ starts no count; the character itself is [{]", False)
            least = int(count[1])
            most = least if count[2] is None else int(count[2]) if count[2] else None
            if most is not None and most < least:
                raise self.invalid("a count runs backwards")
        else:
            return body
        if body is _LINE_BREAK and (least > 1 or self.position < len(self.text)):
            body = _WHOLE_LINE_BREAK
        if self.take(r"\+"):
            return self.possessive(Repeat(body, least, most))
        return Repeat(body, least, most, lazy=bool(self.take(r"\?")))

    def possessive(self, repeat: Repeat) -> Node:
        """A run of characters that is never given back ends where it is full, or where no more of them follow."""
        if not isinstance(repeat.body, Character):
            raise refusal(self.source, "a possessive quantifier on more than one character")
        exhausted = Chain((repeat, Look(repeat.body, negated=True)))
        return exhausted if repeat.most is None else Choice((Repeat(repeat.body, repeat.most, repeat.most), exhausted))

    def group(self) -> Node:
        outer_flags, number, look = self.flags, 0, None
        if self.take(r"\?>"):
            raise refusal(self.source, "an atomic group")
        if change := self.take(r"\?([idmsuxU]*)(?:-([idmsuxU]*))?:"):
            self.change_flags(change)
        elif not (look := self.take(r"\?(<?)([=!])")):
            number = self.group_count = self.group_count + 1
            if self.take(r"\?"):
                name = self.need(r"<([A-Za-z][A-Za-z0-9]*)>", "(? starts no known kind of group")[1]
                if self.group_numbers.setdefault(name, number) != number:
                    raise self.invalid(f"two groups are named {name}")
        self.descend()
        body = self.alternatives()
        self.need(r"\)", "a group is not closed")
        self.flags, self.depth = outer_flags, self.depth - 1
        if not look:
            return Group(body, number) if number else body
        repeats = [each for each in nodes(body) if isinstance(each, Repeat) and (each.least, each.most) != (0, 1)]
        if look[1] and not all(each.most is not None and isinstance(each.body, Character) for each in repeats):
            raise refusal(self.source, "a look-behind of no obvious length")
        return Look(body, behind=bool(look[1]), negated=look[2] == "!")

    def bracketed(self) -> CharSet:
        self.descend()
        negated = self.take(r"\^", skip_comments=False)
        members = self.union()
        while self.take("&&"):
            if self.take(r"[\]&]"):
                raise refusal(self.source, "&& with nothing after it")
            members &= self.union()
        self.need(r"\]", "a [ is not closed")
        self.depth -= 1
        return ~members if negated else members

    def union(self) -> CharSet:
        if self.take("&&"):
            raise refusal(self.source, "&& with nothing before it")
        members = self.class_item()
        while not self.take(r"(?=\]|&&)"):
            members |= self.class_item()
        return members

    def class_item(self) -> CharSet:
        if self.take(r"\["):
            return self.bracketed()
        if isinstance(low := self.class_member(), CharSet):
            return low
        high = self.class_member() if self.take(r"-(?![\[\]])") else low
        if isinstance(high, CharSet) or high < low:
            raise self.invalid("a range of characters is not in order")
        return self.between(low, high)

    def class_member(self) -> int | CharSet:
        symbol = self.need(".", "a [ is not closed")[0]
        return self.escape() if symbol == "\\" else ord(symbol)

    def between(self, low: int, high: int) -> CharSet:
        if low == high and 0xD800 <= low <= 0xDFFF:
            raise refusal(self.source, "half of a surrogate pair")
        return sets.any_case(low, high, "u" in self.flags) if "i" in self.flags else CharSet(((low, high),))

    def escape(self) -> int | CharSet:
        def rest(expected: str) -> str:
            return self.need(expected, f"\\{letter} is not complete", skip_comments=False)[0]

        letter = self.need(".", "it ends with a backslash", skip_comments=False)[0]
        if not (letter.isascii() and letter.isalnum()):
            return ord(letter)
        if letter in _REFUSED_ESCAPES:
            raise refusal(self.source, _REFUSED_ESCAPES[letter])
        match letter:
            case "0":
                return int(rest("[0-3][0-7]{2}|[0-7]{1,2}"), 8)
            case "x":
                return int(rest(r"(?i)[\da-f]{2}|\{0*(?:10[\da-f]{4}|[\da-f]{1,5})\}").strip("{}"), 16)
            case "u":
                units = rest(r"(?i:d[89ab][\da-f]{2})\\u(?i:d[c-f][\da-f]{2})|(?i:[\da-f]{4})").replace("\\u", "")
                return ord(bytes.fromhex(units).decode("utf-16-be", "surrogatepass"))
            case "c":
                return ord(rest(".")) ^ 64
            case "p" | "P":
                name = rest(r"\{[^}]+\}|[A-Z]").strip("{}")
                if (members := sets.named_set(name, "i" in self.flags, "U" in self.flags)) is None:
                    raise refusal(self.source, f"the property {name}")
            case _ if letter in _CONTROLS:
                return _CONTROLS[letter]
            case _:
                members = (sets.UNICODE_SHORTHANDS if "U" in self.flags else sets.SHORTHANDS).get(letter.lower())
                if members is None:
                    raise self.invalid(f"\\{letter} means nothing here")
        return ~members if letter.isupper() else members
