"""Splits Spark SQL text into SQLGlot's tokens, by Spark's rules for numbers, strings and names."""

from __future__ import annotations

import re

from sqlglot.dialects.spark import Spark
from sqlglot.tokenizer_core import Token, TokenType

from levada.errors import LevadaError

MAX_NESTING = 200

# Only these shape a query. Any other word is a name to SQLGlot, whatever it means in another dialect.
_QUERY_WORDS = """ALL AND ANTI AS ASC BETWEEN CLUSTER_BY CROSS CUBE DESC DISTINCT DISTRIBUTE_BY EXCEPT FILTER FOR FROM
    FULL GROUP_BY GROUPING_SETS HAVING IN INNER INTERSECT INTERVAL JOIN LATERAL LEFT LIMIT MINUS NATURAL OFFSET ON
    ORDER_BY OUTER OVER PARTITION_BY PERCENT PIVOT QUALIFY RANGE RECURSIVE RIGHT ROLLUP ROWS SELECT SEMI SORT_BY TABLE
    TABLESAMPLE UNION UNPIVOT USING VALUES VIEW WHERE WINDOW WITH"""
_KEYWORDS = {word: Spark.Tokenizer.KEYWORDS[word] for word in (each.replace("_", " ") for each in _QUERY_WORDS.split())}
_SECOND_WORDS = frozenset(each.partition(" ")[2] for each in _KEYWORDS if " " in each)
_SYMBOLS = {**Spark.Tokenizer.SINGLE_TOKENS, **Spark.Tokenizer.KEYWORDS, "!>": TokenType.LTE, "!<": TokenType.GTE}
_WITHOUT_KEY = frozenset({TokenType.STRING, TokenType.IDENTIFIER, TokenType.SENTINEL})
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
            kind, content = _read(found.lastgroup, found[0])
            may_end_a_pair = found.lastgroup == "word" and content.upper() in _SECOND_WORDS
            if may_end_a_pair and tokens and (pair := f"{key(tokens[-1])} {content.upper()}") in _KEYWORDS:
                kind, content, start = _KEYWORDS[pair], pair, tokens.pop().start
            tokens.append(Token(kind, content, start=start, end=position - 1))
            depth += (found[0] == "(") - (found[0] == ")")
            if depth > MAX_NESTING:
                raise LevadaError(f"parentheses nest more than {MAX_NESTING} deep")
    return tokens


def key(token: Token) -> str:
    """A word in upper case or a symbol; empty for anything in quotes, and at the end of the text."""
    return "" if token.token_type in _WITHOUT_KEY else token.text.upper()


def is_name(token: Token) -> bool:
    """No word is reserved in Spark."""
    is_keyword = key(token) in _KEYWORDS and " " not in token.text
    return is_keyword or token.token_type in (TokenType.VAR, TokenType.IDENTIFIER)


def _read(group: str | None, source: str) -> tuple[TokenType, str]:
    match group:
        case "raw":
            return TokenType.STRING, _well_formed(source[2:-1])
        case "string":
            return TokenType.STRING, _well_formed(re.sub(f"(?s){_ESCAPE}|{source[0] * 2}", _unescape, source[1:-1]))
        case "quoted":
            return TokenType.IDENTIFIER, _well_formed(source[1:-1].replace("``", "`"))
        case "number":
            return TokenType.NUMBER, source
        case "symbol":
            return _SYMBOLS[source], source
    if not source.isascii():
        raise SqlSyntaxError(f'the name "{source}" needs backquotes', source, f"Write `{source}`.")
    return _KEYWORDS.get(source.upper(), TokenType.VAR), source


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
