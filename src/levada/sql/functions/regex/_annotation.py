"""Writes into a text where a pattern's assertions hold, for the rows on which RE2's own would differ from Java's.

Each assertion has a reserved character as its *flag*. The flags that hold at a position stand there several times over,
enough for a match that ends there and one that starts there. In the pattern, an assertion consumes its flag, and a
character skips any flags before it. If a match may be empty, each position also has a *gate* amid its flags. A match
then starts by consuming a gate, so RE2 never sees it as empty.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from levada.sql.expressions import Expr
from levada.sql.forms import let_all, native
from levada.sql.functions.nested._containers import mapped
from levada.sql.functions.regex import _sets as sets
from levada.sql.functions.regex._tree import (
    Anchor,
    Assertion,
    Character,
    Look,
    Node,
    Pattern,
    Repeat,
    assertions,
    may_be_empty,
    nodes,
    refusal,
    size,
    spell,
)
from levada.sql.functions.text._text import characters, find_all, has, joined, replace_all
from levada.sql.types import BIGINT, BOOLEAN, STRING, ArrayType

# Among the last 256 code points, which are private or no characters at all.
_FIRST_FLAG, _MAX_ASSERTIONS = 0x10FF00, 128
_GATE, SEPARATOR = "\U0010ff80", "\U0010ff81"
RESERVED = sets.spans(chr(_FIRST_FLAG) + SEPARATOR)
_ANNOTATIONS = sets.spans(chr(_FIRST_FLAG) + _GATE)
_ANY = f"{_ANNOTATIONS.spelling()}*"
_WINDOW = 12
"""How many characters a look-ahead sees before it must be shown the whole rest of the text."""

Marking = tuple[tuple[str, str], ...]
"""Patterns and their replacements, in which `_FLAG` stands for the flag to write."""
_FLAG = "\U0010ffff"
_BEFORE, _AFTER = rf"{_FLAG}\0", rf"\0{_FLAG}"
_AT_START, _AT_END = ("^", _FLAG), (r"\z", _FLAG)
_NOT_AT_END = (rf"{_FLAG}({_ANY})\z", r"\1")
_BREAK = rf"(?:\r{_ANY}\n|{sets.LINE_BREAKS.spelling()})"


class AnchorForm(NamedTuple):
    re2: str
    marking: Marking
    doubt: str = ""
    """SQL over the text: true where RE2's own anchor may differ."""


def _edges(suffix: str, letter: str) -> dict[str, AnchorForm]:
    word, doubt = f"(?:{letter})(?:{_ANY}(?:{letter}))*", "strlen($0) <> length($0)"
    everywhere = (((~_ANNOTATIONS).spelling(), _BEFORE), _AT_END)
    return {
        f"edge{suffix}": AnchorForm(r"\b", ((word, _BEFORE + _FLAG),), doubt),
        f"no_edge{suffix}": AnchorForm(r"\B", (*everywhere, (f"{_FLAG}({_ANY}{word}{_ANY}?){_FLAG}", r"\1")), doubt),
    }


_ANCHORS = {
    "start": AnchorForm("^", (_AT_START,)),
    "end": AnchorForm(r"\z", (_AT_END,)),
    "last_line_end": AnchorForm(
        r"\z",
        ((rf"{_BREAK}{_ANY}\z", _BEFORE), _AT_END),
        "suffix($0, chr(10)) OR suffix($0, chr(13)) OR suffix($0, chr(133)) OR suffix($0, chr(8232))"
        " OR suffix($0, chr(8233))",
    ),
    "last_line_end_unix": AnchorForm(r"\z", ((rf"\n{_ANY}\z", _BEFORE), _AT_END), "suffix($0, chr(10))"),
    "line_end": AnchorForm("(?m:$)", ((_BREAK, _BEFORE), _AT_END), r"regexp_matches($0, '[\r\x85\x{2028}\x{2029}]')"),
    "line_end_unix": AnchorForm("(?m:$)", ((r"\n", _BEFORE), _AT_END)),
    "line_start": AnchorForm(
        "(?m:^)",
        ((_BREAK, _AFTER), _AT_START, _NOT_AT_END),
        r"regexp_matches($0, '[\r\x85\x{2028}\x{2029}]|(?:^|\n)\z')",
    ),
    "line_start_unix": AnchorForm(
        "(?m:^)", ((r"\n", _AFTER), _AT_START, _NOT_AT_END), "$0 = '' OR suffix($0, chr(10))"
    ),
    # As in Java 17, any letter or digit belongs to a word, and so do the accents that follow it.
    **_edges("", rf"[\pL\p{{Nd}}](?:{_ANY}\p{{Mn}})*|_"),
    **_edges("_unicode", sets.UNICODE_WORD.spelling()),
}


def anchor_form(assertion: Assertion) -> AnchorForm:
    assert isinstance(assertion, Anchor)
    return _ANCHORS[assertion.name]


def _flags(root: Node) -> dict[Assertion, str]:
    return {each: chr(_FIRST_FLAG + at) for at, each in enumerate(dict.fromkeys(assertions(root)))}


def _in_the_text(members: sets.CharSet) -> str:
    if members.negated:
        members = ~(~members | _ANNOTATIONS)
    elif any(last >= _FIRST_FLAG for _, last in members.ranges):
        members &= ~_ANNOTATIONS
    return members.spelling()


def _spelled(root: Node, captured: Sequence[int] = (), step: str = "{}") -> str:
    flags = _flags(root)
    return spell(
        root,
        captured,
        lambda each: step.format(f"{_ANY}?{flags[each]}"),
        lambda each: step.format(_ANY + _in_the_text(each)),
    )


def annotated_regex(root: Node, captured: Sequence[int]) -> str:
    return _GATE * may_be_empty(root) + _spelled(root, captured)


def without_annotations(text: Expr, root: Node) -> Expr:
    for mark in (*_flags(root).values(), *[_GATE] * may_be_empty(root)):
        text = native("replace($0, $1, '')", STRING, text, mark)
    return text


def annotated(value: Expr, pattern: Pattern, may_need_gates: bool = True) -> Expr:
    root, flags = pattern.root, _flags(pattern.root)
    if len(flags) > _MAX_ASSERTIONS:
        raise refusal(pattern.source, f"more than {_MAX_ASSERTIONS} different anchors and look-arounds")
    if any(
        isinstance(each, Repeat) and each.least > 1 and may_be_empty(each.body) and assertions(each)
        for each in nodes(root)
    ):
        raise refusal(pattern.source, "a count of anchors or look-arounds")
    looks = {each: flag for each, flag in flags.items() if isinstance(each, Look) and not _marking(each)}
    text = _tested_everywhere(value, looks, pattern.source) if looks else value
    for assertion, flag in flags.items():
        for old, new in _marking(assertion):
            text = replace_all(text, old.replace(_FLAG, flag), new.replace(_FLAG, flag))
    rounds = len(assertions(root))
    if may_need_gates and may_be_empty(root):
        return replace_all(text, _ANY, r"\0" * rounds + _GATE + r"\0" * rounds)
    if len(flags) == 1:
        return native("replace($0, $1, $2)", STRING, text, chr(_FIRST_FLAG), chr(_FIRST_FLAG) * 2 * rounds)
    return replace_all(text, f"{_ANNOTATIONS.spelling()}+", r"\0" * 2 * rounds)


def _marking(assertion: Assertion) -> Marking:
    """Empty for a look-around of several characters, whose matches might overlap."""
    match assertion:
        case Look(Character(members), behind, negated):
            edge = [_AT_START if behind else _AT_END] * negated
            return (_in_the_text(~members if negated else members), _AFTER if behind else _BEFORE), *edge
        case Look():
            return ()
    return anchor_form(assertion).marking


def _tested_everywhere(value: Expr, looks: dict[Look, str], source: str) -> Expr:
    """DuckDB takes time to find a place in a text, so each test reads a list of its characters."""

    def cells_for(body: Node) -> Expr:
        """Each character after the flags of the look-around's own assertions."""
        text = annotated(value, Pattern(source, body), may_need_gates=False)
        return find_all(text, f"{_ANY}{(~_ANNOTATIONS).spelling()}|{_ANNOTATIONS.spelling()}+")

    def flagged(letters: Expr, *others: Expr) -> Expr:
        cells = dict(zip(nesting, others, strict=True))

        def position(at: Expr) -> Expr:
            tests = [_holds(each, cells.get(each, letters), at) for each in looks]
            marks = ", ".join(
                f"CASE WHEN ${2 + number} THEN '{flag}' END" for number, flag in enumerate(looks.values())
            )
            return native(f"concat({marks}, $0[$1 + 1])", STRING, letters, at, *tests)

        return joined(mapped(native("generate_series(0, length($0))", ArrayType(BIGINT), value), position))

    nesting = [each for each in looks if assertions(each.body)]
    text = let_all([characters(value), *(cells_for(each.body) for each in nesting)], flagged)
    return native("CASE WHEN $0 IS NOT NULL THEN $1 END", STRING, value, text)


def _window(cells: Expr, at: Expr, offsets: range) -> Expr:
    """DuckDB copies a whole list to take a slice of it."""
    indexes = (f"$1 + {each}" if each >= 0 else f"greatest($1 - {-each}, 0)" for each in offsets)
    return native(f"concat({', '.join(f'$0[{each}]' for each in indexes)})", STRING, cells, at)


def _holds(look: Look, cells: Expr, at: Expr) -> Expr:
    regex = _spelled(look.body)
    if look.behind:
        before = _window(cells, at, range(1 - size(look.body), 1))
        if assertions(look.body):
            before = native("concat($0, regexp_extract($1[$2 + 1], $3))", STRING, before, cells, at, f"^{_ANY}")
        found = has(before, rf"{regex}{_ANY}\z")
    else:
        near, rest = _window(cells, at, range(1, _WINDOW + 1)), joined(native("$0[$1 + 1:]", cells.type, cells, at))
        template = (
            f"CASE WHEN regexp_matches($0, $1) THEN true WHEN len($2) <= $3 + {_WINDOW} THEN false"
            " WHEN regexp_matches($0, $4) THEN $5 ELSE false END"
        )
        may_go_on = "^" + _spelled(look.body, step=r"(?:{}|\z)")
        found = native(template, BOOLEAN, near, f"^{regex}", cells, at, may_go_on, has(rest, f"^{regex}"))
    return native("NOT $0", BOOLEAN, found) if look.negated else found
