"""The parts of a URL as `java.net.URI` reads them, and the encoding of HTML forms."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from levada.sql.database import is_constant
from levada.sql.expressions import NULL, Expr, literal
from levada.sql.forms import fail, fail_if_ansi, is_present, let, native, when
from levada.sql.functions.nested._containers import mapped
from levada.sql.functions.text._charsets import repaired_utf8
from levada.sql.functions.text._text import (
    by_choice,
    checked,
    find_all,
    has,
    hex_of,
    is_wholly,
    joined,
    only_text,
    replace_all,
    text,
)
from levada.sql.registry import call, function
from levada.sql.types import BOOLEAN, STRING


def _allowed(punctuation: str) -> str:
    """One character of a part that may also hold these ASCII signs."""
    return rf"(?:[\w!.~'()*;&=+$,{punctuation}-]|%[[:xdigit:]]{{2}}|[^\x00-\x9F\pZ])"


def _ipv6() -> str:
    group = "[[:xdigit:]]{1,4}"
    last_two = f"(?:{group}:{group}|{_IPV4})"
    # `::` stands for at least one group.
    endings = ["", group, *(f"(?:{group}:){{{count}}}{last_two}" for count in range(6))]
    shortened = [
        f"(?:{group}(?::{group}){{0,{6 - after}}})?::{ending}" if after < 7 else f"::{ending}"
        for after, ending in enumerate(endings)
    ]
    return rf"\[(?:(?:{group}:){{6}}{last_two}|{'|'.join(shortened)})(?:%[\w.]+)?\]"


_BYTE = r"0*(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_IPV4 = rf"{_BYTE}(?:\.{_BYTE}){{3}}"
_LABEL_END = "(?:[[:alnum:]-]*[[:alnum:]])?"
_HOST_NAME = rf"(?:(?:[[:alnum:]]{_LABEL_END}\.)+[[:alpha:]]|[[:alnum:]]){_LABEL_END}\.?"
_ANYTHING = _allowed(r":@/?\[\]")
_SCHEME = "[[:alpha:]][[:alnum:]+.-]*:"
_PATH = f"(?:/{_allowed(':@/')}*)?"
_AUTHORITY = rf"(?:{_allowed(':@')}*|(?:{_allowed(':')}*@)?\[[^\[\]/?#]*\](?::\d*)?)"
_HIERARCHY = rf"(?:(?:{_SCHEME})?//{_AUTHORITY}|{_SCHEME}/{_allowed(':@')}*|{_allowed('@')}*){_PATH}(?:\?{_ANYTHING}*)?"
_OPAQUE_START = _allowed(r":@?\[\]")
_URI = f"(?:{_HIERARCHY}|{_SCHEME}{_OPAQUE_START}{_ANYTHING}*)(?:#{_ANYTHING}*)?"

# In a valid URL: each part's text, with one character before it so that empty differs from absent.
_BEFORE_AUTHORITY = "^(?:[^:/?#]+:)?/"
_MARKED_PARTS = {
    "AUTHORITY": f"{_BEFORE_AUTHORITY}(/[^/?#]+)",
    "QUERY": r"^(?:[^:/?#]+:/[^?#]*|[^:/?#]*(?:/[^?#]*)?)(\?[^#]*)",
    "REF": "(#.*)",
}


def _captured(value: Expr, pattern: str) -> Expr:
    return native("nullif(regexp_extract($0, $1, 1), '')", STRING, value, pattern)


def _marked(url: Expr, part: str) -> Expr:
    return native("substring($0, 2)", STRING, _captured(url, _MARKED_PARTS[part]))


def _path(url: Expr, stop: str) -> Expr:
    path = native("regexp_extract($0, $1, 1)", STRING, url, f"^(?:[^:/?#]+:)?(?://[^/?#]*)?([^{stop}]*)")
    return when(has(url, "^[^:/?#]+:[^/]"), NULL, path)


def _port_fits(authority: Expr) -> Expr:
    return native(r"TRY_CAST('0' || regexp_extract($0, ':(\d*)$$', 1) AS INTEGER) IS NOT NULL", BOOLEAN, authority)


def _of_server(url: Expr, pattern: str) -> Expr:
    """An authority that is not a well-formed server has neither host nor user."""
    server = rf"(?:[^@]*@)?(?:\[.*\]|{_IPV4}|{_HOST_NAME})(?::\d*)?"

    def part(authority: Expr) -> Expr:
        is_server = native("$0 AND $1", BOOLEAN, is_wholly(authority, server), _port_fits(authority))
        return when(is_server, _captured(authority, pattern))

    return let(_marked(url, "AUTHORITY"), part)


def _is_valid(url: Expr) -> Expr:
    authority = _marked(url, "AUTHORITY")
    template = (
        "$0 AND NOT $1 AND CASE WHEN contains($2, '[') THEN coalesce(NOT contains($3, '[') OR $4"
        " AND $5, true) ELSE true END"
    )
    no_authority = is_wholly(url, "(?:[^:/?#]+:)?//")
    return native(
        template,
        BOOLEAN,
        is_wholly(url, _URI),
        no_authority,
        url,
        authority,
        has(authority, _ipv6()),
        _port_fits(authority),
    )


def _query_value(query: Expr, key: Expr) -> Expr:
    """Spark puts the key into a regular expression as it is."""
    pattern = call("concat", literal("(&|^)"), key, literal("=([^&]*)"))
    if is_constant(key):
        return when(call("rlike", query, pattern), call("regexp_extract", query, pattern, literal(2)))
    found = native("CASE WHEN regexp_matches($0, $1) THEN regexp_extract($0, $1, 2) END", STRING, query, pattern)
    failure = fail("only Spark can take a regular expression from a column as the key of parse_url: ", key)
    return checked(query, native("coalesce(NOT $0, true)", BOOLEAN, has(key, r"[\\^$|?*+()\[{]")), found, failure)


def _parse_url(url: Expr, part: Expr, key: Expr | None, failure: Expr) -> Expr:
    forms: dict[str, Callable[[], Expr]] = {
        **{name: partial(_marked, url, name) for name in _MARKED_PARTS},
        "PROTOCOL": lambda: _captured(url, "^([^:/?#]+):"),
        "HOST": lambda: _of_server(url, r"^(?:.*@)?(\[.*\]|[^:]*)"),
        "USERINFO": lambda: native("rtrim($0, '@')", STRING, _of_server(url, "^(.*@)")),
        "PATH": lambda: _path(url, "?#"),
        "FILE": lambda: _path(url, "#"),
    }
    if key is None:
        found, needed = by_choice(part, forms, NULL, STRING), is_present(part)
    else:
        found = let(_marked(url, "QUERY"), lambda query: _query_value(query, only_text(key)))
        needed = native("$0 = 'QUERY' AND $1 IS NOT NULL", BOOLEAN, part, key)
    return when(needed, checked(url, _is_valid(url), found, failure))


@function("parse_url")
def parse_url(url: Expr, part: Expr, key: Expr | None = None) -> Expr:
    return _parse_url(only_text(url), only_text(part), key, fail_if_ansi("this is not a valid URL: ", text(url)))


@function("try_parse_url")
def try_parse_url(url: Expr, part: Expr, key: Expr | None = None) -> Expr:
    return _parse_url(only_text(url), only_text(part), key, NULL)


@function("url_encode")
def url_encode(value: Expr) -> Expr:
    return native("replace(replace(replace(url_encode($0), '%20', '+'), '%2A', '*'), '~', '%7E')", STRING, text(value))


def _url_decode(value: Expr, failure: Expr) -> Expr:
    def digits(piece: Expr) -> Expr:
        return native("CASE WHEN prefix($0, '%') THEN upper($0[2:]) ELSE $1 END", STRING, piece, hex_of(piece))

    def unescaped(spaced: Expr) -> Expr:
        repaired = repaired_utf8(joined(mapped(find_all(spaced, "%..|[^%]+"), digits)), surrogate_is_one_fault=True)
        return native("coalesce(TRY(url_decode($0)), $1)", STRING, spaced, repaired)

    # Java reads the two characters after % as a number, which may have a sign.
    spaced = native("replace($0, '+', ' ')", STRING, replace_all(value, "%[+-]", "%0"))
    valid = is_wholly(value, "(?:[^%]|%[[:xdigit:]+][[:xdigit:]]|%-0)*")
    return checked(value, valid, let(spaced, unescaped), failure)


@function("url_decode")
def url_decode(value: Expr) -> Expr:
    return _url_decode(text(value), fail("a % is not followed by two hexadecimal digits in ", text(value)))


@function("try_url_decode")
def try_url_decode(value: Expr) -> Expr:
    return _url_decode(text(value), NULL)
