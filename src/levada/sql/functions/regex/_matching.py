"""Runs a Java pattern on RE2.

Most rows need only the pattern respelled. But RE2 has no look-around, its `$`, `^` and `\\b` differ from Java's next to
line breaks and non-ASCII letters, and it skips an empty match that follows another match. Rows on which that could
matter are matched in an *annotated* text, where each position between characters is written out as

    flag ... gate flag ...

A flag is a reserved character whose bits tell which of the pattern's assertions hold there. A match starts by consuming
a gate, so it is never empty; an assertion consumes one flag that has its bit; a character skips whatever is before it.
The flags before the gate serve the match that ends here, and those after it the match that starts here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import duckdb

from levada.sql.database import scratch
from levada.sql.expressions import TRUE, Expr
from levada.sql.forms import fail, let, native, when
from levada.sql.functions.regex import _sets as sets
from levada.sql.functions.regex._shortcuts import matches
from levada.sql.functions.regex._tree import (
    START,
    Anchor,
    Assertion,
    Chain,
    Group,
    Look,
    Node,
    Pattern,
    Repeat,
    assertions,
    character_sets,
    may_be_empty,
    nodes,
    refusal,
    spell,
)
from levada.sql.functions.text._text import beyond_ascii, has, joined, replace_all, transformed
from levada.sql.types import BIGINT, BOOLEAN, STRING, ArrayType

# The last 256 code points, which are private or no characters at all.
_FIRST_FLAG, _MAX_ASSERTIONS = 0x10FF00, 7
_GATE, SEPARATOR = "\U0010ff80", "\U0010ff81"
_ANNOTATIONS = sets.spans(chr(_FIRST_FLAG) + _GATE)
_RESERVED = sets.spans(chr(_FIRST_FLAG) + SEPARATOR)
_BREAK = sets.LINE_BREAKS.spelling()
_SURELY_SMALL = 100


class _AnchorForm(NamedTuple):
    re2: str
    exact: str
    """SQL over `$0`, the text before the position, and `$1`, the text after it."""
    doubt: str = ""
    """SQL over the text: true where RE2's own anchor may differ."""


def _edges(suffix: str, before: str, after: str) -> dict[str, _AnchorForm]:
    return {
        f"{name}{suffix}": _AnchorForm(re2, f"({before}) {operator} ({after})", "strlen($0) <> length($0)")
        for name, re2, operator in (("edge", r"\b", "<>"), ("no_edge", r"\B", "="))
    }


_WHOLE_BREAK = "NOT (suffix($0, chr(13)) AND prefix($1, chr(10)))"
_AFTER_LETTER = r"regexp_matches($0, '[\pL\p{Nd}]\p{Mn}*\z')"
_UNICODE_WORD = sets.UNICODE_WORD.spelling()
_ANCHORS = {
    "start": _AnchorForm("^", "$0 = ''"),
    "end": _AnchorForm(r"\z", "$1 = ''"),
    "last_line_end": _AnchorForm(
        r"\z",
        rf"regexp_full_match($1, '\r\n|{_BREAK}?') AND {_WHOLE_BREAK}",
        "suffix($0, chr(10)) OR suffix($0, chr(13)) OR suffix($0, chr(133)) OR suffix($0, chr(8232))"
        " OR suffix($0, chr(8233))",
    ),
    "last_line_end_unix": _AnchorForm(r"\z", "$1 IN ('', chr(10))", "suffix($0, chr(10))"),
    "line_end": _AnchorForm(
        "(?m:$)",
        rf"regexp_matches($1, '^(?:{_BREAK}|\z)') AND {_WHOLE_BREAK}",
        r"regexp_matches($0, '[\r\x85\x{2028}\x{2029}]')",
    ),
    "line_end_unix": _AnchorForm("(?m:$)", "$1 = '' OR prefix($1, chr(10))"),
    "line_start": _AnchorForm(
        "(?m:^)",
        rf"$1 <> '' AND regexp_matches($0, '(?:^|{_BREAK})\z') AND {_WHOLE_BREAK}",
        r"regexp_matches($0, '[\r\x85\x{2028}\x{2029}]|(?:^|\n)\z')",
    ),
    "line_start_unix": _AnchorForm(
        "(?m:^)", "$1 <> '' AND ($0 = '' OR suffix($0, chr(10)))", "$0 = '' OR suffix($0, chr(10))"
    ),
    # As in Java 17, any letter or digit belongs to a word, and so do the accents that follow it.
    **_edges(
        "",
        f"suffix($0, '_') OR {_AFTER_LETTER}",
        rf"regexp_matches($1, '^[_\pL\p{{Nd}}]') OR (regexp_matches($1, '^\p{{Mn}}') AND {_AFTER_LETTER})",
    ),
    **_edges("_unicode", rf"regexp_matches($0, '{_UNICODE_WORD}\z')", f"regexp_matches($1, '^{_UNICODE_WORD}')"),
}


class Subject(NamedTuple):
    """A text that is ready to be searched for `pattern`."""

    text: Expr
    pattern: Pattern
    annotated: bool = False

    def regex(self, *captured: int) -> str:
        """The RE2 pattern. The groups asked for are numbered from 1 in their order."""
        return _spelled(self.pattern, self.annotated, captured)

    def plain(self, part: Expr) -> Expr:
        """A piece of the text as it was given."""
        return replace_all(part, f"{_ANNOTATIONS.spelling()}+", "") if self.annotated else part


@lru_cache(maxsize=512)
def _spelled(pattern: Pattern, annotated: bool, captured: tuple[int, ...]) -> str:
    root = pattern.root
    if not set(captured) <= {each.number for each in nodes(root) if isinstance(each, Group)}:
        raise refusal(pattern.source, "a group that captures inside a look-around")
    if annotated:
        regex = _GATE + spell(root, captured, lambda each: _flags_with(each, root), _skipping_annotations)
    elif _looks_around(root):
        regex = _loosened(root, captured)
    else:
        regex = spell(root, captured, lambda each: _anchor(each).re2)
    _check_size(regex, pattern)
    return regex


def search(value: Expr, pattern: Pattern, build: Callable[[Subject], Expr], always_annotate: bool = False) -> Expr:
    """`build` for the text as it is, or for its annotated form on the rows that need that."""
    doubt = TRUE if always_annotate else _doubt(value, pattern.root)
    if doubt is None:
        return build(Subject(value, pattern))
    exact = let(_annotated(value, pattern), lambda it: build(Subject(it, pattern, annotated=True)))
    exact = without_reserved(value, exact)
    return exact if always_annotate else when(doubt, exact, build(Subject(value, pattern)))


def is_found(value: Expr, pattern: Pattern) -> Expr:
    items = pattern.root.parts if isinstance(pattern.root, Chain) else ()
    if items[1:] and items[0] == START and isinstance(look := items[1], Look) and not look.behind:
        # A look-ahead at the very start is a test of its own.
        ahead, rest = (
            is_found(value, Pattern(pattern.source, Chain((START, *each)))) for each in ([look.body], items[2:])
        )
        return native(f"{'NOT ' * look.negated}$0 AND $1", BOOLEAN, ahead, rest)

    def test(subject: Subject) -> Expr:
        regex = subject.regex()
        is_plain = not (subject.annotated or _looks_around(pattern.root))
        return matches(subject.text, pattern.root, regex) if is_plain else has(subject.text, regex)

    found = search(value, pattern, test)
    if not _looks_around(pattern.root):
        doubtful = {form.re2 for form in map(_anchor, assertions(pattern.root)) if form.doubt}
        if doubtful == {r"\z"}:
            # `$` always holds at the very end, so only text with no match there needs a look at its line breaks.
            return when(test(Subject(value, pattern)), TRUE, found)
    return found


def without_reserved(value: Expr, result: Expr) -> Expr:
    """`result`, which relies on the text holding none of the reserved characters."""
    clash = native("$0 AND $1", BOOLEAN, beyond_ascii(value), has(value, _RESERVED.spelling()))
    return when(clash, fail("this pattern cannot be matched in text with the code points U+10FF00 to U+10FF81"), result)


def _anchor(assertion: Assertion) -> _AnchorForm:
    assert isinstance(assertion, Anchor)
    return _ANCHORS[assertion.name]


def _looks_around(root: Node) -> bool:
    return any(isinstance(each, Look) for each in assertions(root))


@lru_cache(maxsize=512)
def _loosened(root: Node, captured: tuple[int, ...] = ()) -> str:
    """Matches wherever the pattern does, and perhaps elsewhere."""
    return spell(root, captured, lambda each: "^" if each == START else "")


def _doubt(value: Expr, root: Node) -> Expr | None:
    if _looks_around(root):
        return has(value, _loosened(root))
    anchors = dict.fromkeys(map(_anchor, assertions(root)))
    if not (tests := dict.fromkeys(each.doubt for each in anchors if each.doubt)):
        return None
    candidate = _loosened(root)
    only_edges = all(each.re2 in (r"\b", r"\B") for each in anchors if each.doubt)
    if only_edges and not any(each.properties or each.overlaps(sets.BEYOND_ASCII) for each in character_sets(root)):
        # An ASCII match meets other letters only at its two ends.
        candidate = f"{sets.BEYOND_ASCII.spelling()}{candidate}|{candidate}{sets.BEYOND_ASCII.spelling()}"
    return native(f"CASE WHEN {' OR '.join(tests)} THEN $1 ELSE false END", BOOLEAN, value, has(value, candidate))


def _distinct_assertions(root: Node) -> list[Assertion]:
    return list(dict.fromkeys(assertions(root)))


def _flags_with(assertion: Assertion, root: Node) -> str:
    distinct = _distinct_assertions(root)
    bit = 1 << distinct.index(assertion)
    return sets.one_of(chr(_FIRST_FLAG + bits) for bits in range(1 << len(distinct)) if bits & bit).spelling()


def _skipping_annotations(members: sets.CharSet) -> str:
    if members.negated or any(last >= _FIRST_FLAG for _, last in members.ranges):
        members &= ~_ANNOTATIONS
    return f"{_ANNOTATIONS.spelling()}*{members.spelling()}"


def _annotated(value: Expr, pattern: Pattern) -> Expr:
    distinct = _distinct_assertions(pattern.root)
    if not distinct:
        return replace_all(value, "", _GATE)
    if len(distinct) > _MAX_ASSERTIONS:
        raise refusal(pattern.source, f"more than {_MAX_ASSERTIONS} different anchors and look-arounds")
    if any(
        isinstance(each, Repeat) and each.least > 1 and may_be_empty(each.body) and assertions(each)
        for each in nodes(pattern.root)
    ):
        raise refusal(pattern.source, "a count of anchors or look-arounds")

    def position(at: Expr, texts: Sequence[Expr]) -> Expr:
        tests = [_holds(each, pattern.source, text, at) for each, text in zip(distinct, texts, strict=True)]
        bits = " + ".join(f"CAST(${bit} AS INTEGER) * {1 << bit}" for bit in range(len(tests)))
        flags = native(f"repeat(chr({_FIRST_FLAG} + {bits}), {len(assertions(pattern.root))})", STRING, *tests)
        return native("concat($0, $1, $0, substring($2, $3 + 1, 1))", STRING, flags, _GATE, value, at)

    def with_texts(texts: Sequence[Expr]) -> Expr:
        """First annotate the text for each look-around that has assertions of its own."""
        if len(texts) == len(distinct):
            positions = native("generate_series(0, length($0))", ArrayType(BIGINT), value)
            return native("nullif($0, '')", STRING, joined(transformed(positions, lambda at: position(at, texts))))
        if isinstance(look := distinct[len(texts)], Look) and assertions(look.body):
            return let(_annotated(value, Pattern(pattern.source, look.body)), lambda it: with_texts([*texts, it]))
        return with_texts([*texts, value])

    return with_texts([])


def _holds(assertion: Assertion, source: str, text: Expr, at: Expr) -> Expr:
    before, after = native("left($0, $1)", STRING, text, at), native("substring($0, $1 + 1)", STRING, text, at)
    if not isinstance(assertion, Look):
        return native(_anchor(assertion).exact, BOOLEAN, before, after)
    flags = len(assertions(assertion.body))
    regex = Subject(text, Pattern(source, assertion.body), annotated=flags > 0).regex()
    if flags:
        stride = 2 * flags + 2
        before = native(f"left($0, $1 * {stride} + {stride - 1})", STRING, text, at)
        after = native(f"substring($0, $1 * {stride} + {flags + 1})", STRING, text, at)
    found = has(before, rf"{regex}{_ANNOTATIONS.spelling()}*\z") if assertion.behind else has(after, f"^{regex}")
    return native("NOT $0", BOOLEAN, found) if assertion.negated else found


def _size(node: Node) -> int:
    copies = max(node.least, node.most or 0, 1) if isinstance(node, Repeat) else 1
    return copies * max(sum(map(_size, node.parts)), 1)


def _check_size(regex: str, pattern: Pattern) -> None:
    if _size(pattern.root) > _SURELY_SMALL:
        with scratch() as connection:
            try:
                connection.execute("SELECT regexp_matches('', ?)", [regex]).fetchall()
            except duckdb.InvalidInputException:
                raise refusal(pattern.source, "too many repetitions") from None
