"""Spark SQL text to SQLGlot trees. SQLGlot reads the clauses of a query; expressions follow Spark's own grammar."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import TokenType

from levada.errors import LevadaError
from levada.sql.syntax.intervals import IntervalSyntax
from levada.sql.syntax.lexer import MAX_NESTING, SqlSyntaxError, is_name, key, tokenize, unexpected
from levada.sql.syntax.operands import OperandSyntax, operation
from levada.sql.syntax.queries import QuerySyntax
from levada.sql.syntax.type_names import TYPE_NAMES
from levada.sql.types import DataType

__all__ = ["SqlSyntaxError", "parse_expression", "parse_query", "parse_schema", "parse_type"]

_T = TypeVar("_T")

MAX_DEPTH = 1000
"""Of a whole tree, in which each operator of a chain is a level."""
_LONGEST_NESTED_CONCAT = 16

# From the loosest binding to the tightest.
_RANKED = (
    ("=", "==", "<=>", "!=", "<>", "<", "<=", "!>", ">", ">=", "!<"),
    ("|",),
    ("^",),
    ("&",),
    ("<<", ">>", ">>>"),
    ("+", "-", "||"),
    ("*", "/", "%", "DIV"),
)
_RANKS = {symbol: rank for rank, symbols in enumerate(_RANKED) for symbol in symbols}
_FUNCTIONS = {"==": "=", "<>": "!=", "!>": "<=", "!<": ">=", "||": "concat", "DIV": "div"}
_PREFIXES = {"-": "negative", "+": "positive", "~": "~"}
_PREDICATES = ("BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP")
_LONE_OPERANDS = (TokenType.VAR, TokenType.NUMBER, TokenType.STRING)
_NOT_ONLY_NAMES = frozenset({"NULL", "TRUE", "FALSE", "NOT", "CASE", "INTERVAL"})
_END_A_LIST = ("FROM", "WHERE", "SELECT", "WITH", "FOR", "HAVING", "UNION")


class _Parser(IntervalSyntax, QuerySyntax, OperandSyntax):
    def _expression(self) -> exp.Expr:
        # Most arguments are one token, which need not pass every level of the grammar.
        if self._curr.token_type in _LONE_OPERANDS and key(self._next) in (",", ")"):
            return self._primary()
        return self._connected("OR", lambda: self._connected("AND", self._negation))

    def _connected(self, word: str, operand: Callable[[], exp.Expr]) -> exp.Expr:
        operands = [operand()]
        while self._take(word):
            operands.append(operand())
        return operation(word.lower(), *operands) if len(operands) > 1 else operands[0]

    def _negation(self) -> exp.Expr:
        if key(self._curr) in ("NOT", "!") and not self._is_plain_name():
            self._advance()
            return operation("not", self._negation())
        value = self._value()
        if self._take("IS"):
            return self._is(value)
        negated = key(self._next) in _PREDICATES and bool(self._take("NOT"))
        word = self._take(*_PREDICATES)
        if word in ("LIKE", "ILIKE"):
            return self._like(word.lower(), value, negated)
        return _negated(self._predicate(word, value), negated) if word else value

    def _is(self, value: exp.Expr) -> exp.Expr:
        negated = bool(self._take("NOT"))
        word = self._require("NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT")
        if word == "DISTINCT":
            self._require("FROM")
            return _negated(operation("<=>", value, self._value()), not negated)
        if word in ("TRUE", "FALSE"):
            return _negated(operation("<=>", value, exp.Boolean(this=word == "TRUE")), negated)
        return operation("isnotnull" if negated else "isnull", value)

    def _predicate(self, word: str, value: exp.Expr) -> exp.Expr:
        if word == "BETWEEN":
            low = self._value()
            self._require("AND")
            return operation("between", value, low, self._value())
        if word != "IN":
            return operation("rlike", value, self._value())
        self._require("(")
        if self._at_query() and (key(self._curr), key(self._next)) != ("VALUES", "("):
            return exp.In(this=value, query=self._query())
        options = self._items()
        is_query = isinstance(options[0], exp.Subquery) and isinstance(options[0].this, exp.SetOperation | exp.Subquery)
        if is_query and len(options) == 1:
            return exp.In(this=value, query=options[0])
        return operation("in", value, *options)

    def _like(self, name: str, value: exp.Expr, negated: bool) -> exp.Expr:
        if key(self._next) == "(" and (quantifier := self._take("ANY", "SOME", "ALL")):
            self._advance()
            patterns = self._listed(self._expression, ")")
            tests = (_negated(operation(name, value.copy(), each), negated) for each in patterns)
            return operation("and" if quantifier == "ALL" else "or", *tests)
        pattern = self._value()
        escape = [exp.Literal.string(self._text())] if self._take("ESCAPE") else []
        return _negated(operation(name, value, pattern, *escape), negated)

    def _value(self, rank: int = 0) -> exp.Expr:
        """Operands joined by operators of this rank or tighter."""
        node, length = self._signed(), 0
        while _RANKS.get(symbol := self._operator(), -1) >= rank:
            if symbol == "|" and key(self._next) == "AGGREGATE":
                raise SqlSyntaxError("Spark reads `| aggregate` as a pipe operator; put the call in parentheses", "|")
            self._advance(len(symbol) if symbol in ("<<", ">>", ">>>") else 1)
            right = self._value(_RANKS[symbol] + 1)
            length = length + 1 if symbol == "||" else 0
            if length > _LONGEST_NESTED_CONCAT:
                node.append("expressions", right)
            else:
                node = operation(_FUNCTIONS.get(symbol, symbol), node, right)
        return node

    def _operator(self) -> str:
        # A shift arrives as single signs, because `>>` also closes two types.
        symbol = key(self._curr)
        if symbol not in ("<", ">"):
            return symbol
        return next((each for each in (">>>", ">>", "<<") if self.sql.startswith(each, self._curr.start)), symbol)

    def _signed(self) -> exp.Expr:
        if key(self._curr) == "-" and self._next.token_type == TokenType.NUMBER:
            self._advance()
            return self._suffixed(self._number("-"))
        sign = self._take(*_PREFIXES)
        return operation(_PREFIXES[sign], self._signed()) if sign else self._operand()

    def _at_expression(self) -> bool:
        if key(self._curr) in _END_A_LIST:
            return self._is_plain_name()
        is_constant = self._curr.token_type in (TokenType.NUMBER, TokenType.STRING)
        return is_constant or is_name(self._curr) or key(self._curr) in ("(", "*", "!", *_PREFIXES)

    def _parse_statement(self) -> exp.Expr | None:
        if key(self._curr) in ("SELECT", "VALUES"):
            return self._parse_query_modifiers(self._parse_select())
        if key(self._curr) not in ("(", "WITH", "FROM", "TABLE"):
            raise SqlSyntaxError("only a query, such as SELECT, is allowed here", self._curr.text)
        return super()._parse_statement()

    # These are where SQLGlot's clauses ask for an expression, and take None to mean that there is none.
    def _parse_disjunction(self) -> exp.Expr | None:
        return self._expression() if self._at_expression() else None

    def _parse_assignment(self) -> exp.Expr | None:
        return self._parse_disjunction()

    def _parse_bitwise(self, *_arguments: object, **_options: object) -> exp.Expr | None:
        if key(self._curr) == "(" and key(self._next) == ")":
            self._advance(2)
            return exp.Tuple()
        return self._value(1) if self._at_expression() else None

    def _parse_term(self, *_arguments: object, **_options: object) -> exp.Expr | None:
        return self._parse_disjunction()

    def _parse_column(self) -> exp.Expr | None:
        return self._operand() if self._at_expression() else None

    def _parse_alias(self, this: exp.Expr | None, explicit: bool = False) -> exp.Expr | None:
        return this if this is None or (explicit and key(self._curr) != "AS") else self._aliased(this)

    def _parse_csv(self, parse_method: Callable[[], _T | None], sep: TokenType = TokenType.COMMA) -> list[_T]:
        items = [] if (first := parse_method()) is None else [first]
        while self._match(sep):
            if not items or (item := parse_method()) is None:
                raise self._stuck()
            items.append(item)
        return items


def _negated(test: exp.Expr, negated: bool) -> exp.Expr:
    return operation("not", test) if negated else test


_DIALECT = Spark()


def _parse(text: str, rule: Callable[[_Parser], Any]) -> Any:
    tokens = tokenize(text)
    while tokens and key(tokens[-1]) == ";":
        tokens.pop()
    if not tokens:
        raise SqlSyntaxError("the SQL text is empty")
    if any(each.token_type == TokenType.SEMICOLON for each in tokens):
        raise SqlSyntaxError("one SQL statement is allowed here")
    try:
        trees = _Parser(dialect=_DIALECT)._parse(rule, tokens, text)  # type: ignore[arg-type]
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise _too_deep(MAX_DEPTH) from None
        raise unexpected(str(error.errors[0].get("highlight") or "") if error.errors else "") from None
    except IndexError:
        # SQLGlot's cursor has stepped past the last token.
        raise unexpected("") from None
    if not trees or trees[0] is None:
        raise unexpected(tokens[0].text)
    if len(tokens) > MAX_NESTING:  # Fewer cannot nest too deep.
        _check_depth(trees[0])
    return trees[0]


def _check_depth(root: exp.Expr | DataType) -> None:
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > (limit := MAX_NESTING if isinstance(node, DataType) else MAX_DEPTH):
            raise _too_deep(limit)
        pending += [
            (each, depth + 1) for each in (node.children if isinstance(node, DataType) else node.iter_expressions())
        ]
        if isinstance(node, exp.Cast):
            pending.append((node.args["target"], 0))


def _too_deep(limit: int) -> LevadaError:
    return LevadaError(f"this SQL nests more than {limit} deep", hint="Split it over several steps.")


def parse_expression(text: str) -> exp.Expr:
    """An expression with an optional alias."""
    # Most of a wide pipeline's expressions are names, and making a parser costs more than the rest of their work.
    if text.isidentifier() and text.isascii() and text.upper() not in _NOT_ONLY_NAMES:
        return exp.Column(this=exp.Identifier(this=str(text), quoted=False))
    tree: exp.Expr = _parse(text, lambda parser: parser._aliased(parser._expression()))
    return tree


def parse_query(text: str) -> exp.Expr:
    tree: exp.Expr = _parse(text, _Parser._parse_statement)
    return tree


def parse_type(text: str) -> DataType:
    if known := TYPE_NAMES.get(text.strip().lower()):
        return known
    try:
        result: DataType = _parse(text, _Parser.data_type)
    except SqlSyntaxError as error:
        raise SqlSyntaxError(f'"{text}" is not a Spark type', text, error.problems[0].hint) from None
    return result


def parse_schema(text: str) -> DataType:
    """A type, or a list of fields such as `id int, name string`."""
    is_type = re.fullmatch(r"(?is)\s*(\w+\s*(\(.*\))?|(struct|array|map)\s*<.*>)\s*", text)
    return parse_type(text if is_type else f"struct<{text}>")
