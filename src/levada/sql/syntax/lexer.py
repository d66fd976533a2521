"""Splits Spark SQL text into tokens, by Spark's rules for numbers, strings and names."""

from __future__ import annotations

import re

from msgspec import Struct

from levada.errors import LevadaError

MAX_NESTING = 200

# Only these shape a query. Any other word is a name to SQLGlot, whatever it means in another dialect.
_QUERY_WORDS = """ALL AND ANTI AS ASC BETWEEN CLUSTER_BY CROSS CUBE DESC DISTINCT DISTRIBUTE_BY EXCEPT FILTER FOR FROM
    FULL GROUP_BY GROUPING_SETS HAVING IN INNER INTERSECT INTERVAL JOIN LATERAL LEFT LIMIT MINUS NATURAL OFFSET ON
    ORDER_BY OUTER OVER PARTITION_BY PERCENT PIVOT QUALIFY RANGE RECURSIVE RIGHT ROLLUP ROWS SELECT SEMI SORT_BY TABLE
    TABLESAMPLE UNION UNPIVOT USING VALUES VIEW WHERE WINDOW WITH"""
_KEYWORDS = frozenset(each.replace("_", " ") for each in _QUERY_WORDS.split())

_TOKEN = re.compile(
    r"""(?P<blank>\s+|--(?:\\\n|[^\r\n])*)
    |(?P<comment>/\*)
    |(?P<raw>r'[^']*'|r"[^"]*")
    |(?P<string>'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.|"")*+")
    |(?P<quoted>`(?:[^`]|``)*+`)
    |(?P<number>(?a:(?>\d+\.\d*|\.\d+|\d+)(?:e[+-]?\d+)?(?:bd|[dflsy])?)(?!\w))
    |(?P<word>\w+)
    |(?P<symbol><=>|[<>!=]=|<>|![<>]|\|[|>]|::|->|=>|[-+*/%&|^~!=<>()\[\],.:;])""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_ESCAPE = r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|[01][0-7]{2}|.)"
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}


class SqlSyntaxError(LevadaError):
    def __init__(self, message: str, fragment: str = "", hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.fragment = fragment


def unexpected(fragment: str) -> SqlSyntaxError:
    if not fragment:
        return SqlSyntaxError("this SQL ends too early")
    return SqlSyntaxError(f'cannot read this SQL near "{fragment[:60]}"', fragment)


class Token(Struct, frozen=True):
    kind: str
    """One of word, keyword, quoted, string, number, symbol and end."""
    text: str
    key: str
    """A word in upper case, a number or a symbol; empty for anything in quotes."""
    start: int
    end: int

    @property
    def is_name(self) -> bool:
        """No word is reserved in Spark."""
        return self.kind in ("word", "keyword", "quoted") and " " not in self.key


def tokenize(text: str) -> list[Token]:
    tokens: list[Token] = []
    position = depth = 0
    while position < len(text):
        if not (found := _TOKEN.match(text, position)):
            is_quote = text[position] in "'\"`"
            raise SqlSyntaxError("a quote is not closed in this SQL") if is_quote else unexpected(text[position])
        start, position = found.span()
        if found.lastgroup == "comment":
            position = _end_of_comment(text, start)
        elif found.lastgroup != "blank":
            token = Token(*_read(str(found.lastgroup), found[0]), start, position)
            if token.key in ("BY", "SETS") and tokens and (pair := f"{tokens[-1].key} {token.key}") in _KEYWORDS:
                token = Token("keyword", pair, pair, tokens.pop().start, position)
            tokens.append(token)
            depth += (token.key == "(") - (token.key == ")")
            if depth > MAX_NESTING:
                raise LevadaError(f"parentheses nest more than {MAX_NESTING} deep")
    return tokens


def _read(group: str, source: str) -> tuple[str, str, str]:
    """A token's kind, text and key."""
    match group:
        case "raw":
            return "string", _well_formed(source[2:-1]), ""
        case "string":
            content, doubled = source[1:-1], source[0] * 2
            if "\\" in content or doubled in content:
                content = re.sub(f"(?s){_ESCAPE}|{doubled}", _unescape, content)
            return group, _well_formed(content), ""
        case "quoted":
            return group, _well_formed(source[1:-1].replace("``", "`")), ""
    if not source.isascii():
        raise SqlSyntaxError(f'the name "{source}" needs backquotes', source, f"Write `{source}`.")
    key = source.upper()
    return "keyword" if key in _KEYWORDS else group, source, key


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    if code is None:
        return found[0][0]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    return chr(int(code, 8) if len(code) == 3 else int(code[1:], 16))


def _well_formed(text: str) -> str:
    """Joins surrogate pairs. As in Java, half of a pair becomes a question mark."""
    if text.isascii():
        return text
    joined = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return joined.encode("utf-8", "replace").decode()


def _end_of_comment(text: str, start: int) -> int:
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise SqlSyntaxError("a comment is not closed in this SQL")
