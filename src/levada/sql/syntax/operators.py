"""Spark's grammar for operators and predicates, which completes that of expressions."""

from __future__ import annotations

from collections.abc import Callable

from levada.sql.syntax import trees
from levada.sql.syntax.calls import CallSyntax
from levada.sql.syntax.lexer import SqlSyntaxError
from levada.sql.syntax.trees import Tree, operation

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
_COMPOUND_QUERIES = ("union", "intersect", "except", "subquery")


class ExpressionSyntax(CallSyntax):
    def expression(self) -> Tree:
        # Most arguments are one token, which need not pass every level of the grammar.
        if self.following.key in (",", ")") and self.current.kind in ("word", "number", "string"):
            return self.primary()
        return self._connected("OR", lambda: self._connected("AND", self._negation))

    def _connected(self, word: str, operand: Callable[[], Tree]) -> Tree:
        operands = [operand()]
        while self.take(word):
            operands.append(operand())
        return operation(word.lower(), *operands) if len(operands) > 1 else operands[0]

    def _negation(self) -> Tree:
        if self.current.key in ("NOT", "!") and not self.is_plain_name():
            self.advance()
            return operation("not", self._negation())
        value = self.value()
        if self.take("IS"):
            return self._is(value)
        negated = self.following.key in _PREDICATES and bool(self.take("NOT"))
        word = self.take(*_PREDICATES)
        if word in ("LIKE", "ILIKE"):
            return self._like(word.lower(), value, negated)
        return _negated(self._predicate(word, value), negated) if word else value

    def _is(self, value: Tree) -> Tree:
        negated = bool(self.take("NOT"))
        word = self.require("NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT")
        if word == "DISTINCT":
            self.require("FROM")
            return _negated(operation("<=>", value, self.value()), not negated)
        if word in ("TRUE", "FALSE"):
            return _negated(operation("<=>", value, trees.Constant(word == "TRUE")), negated)
        return operation("isnotnull" if negated else "isnull", value)

    def _predicate(self, word: str, value: Tree) -> Tree:
        if word == "BETWEEN":
            low = self.value()
            self.require("AND")
            return operation("between", value, low, self.value())
        if word != "IN":
            return operation("rlike", value, self.value())
        self.require("(")
        if self.at_query() and (self.current.key, self.following.key) != ("VALUES", "("):
            return trees.Subquery("in", self.query(), trees.members(value))
        match options := self.items():
            case [trees.Subquery("scalar", query)] if query.key in _COMPOUND_QUERIES:
                return trees.Subquery("in", query, trees.members(value))
        return operation("in", value, *options)

    def _like(self, name: str, value: Tree, negated: bool) -> Tree:
        if self.following.key == "(" and (quantifier := self.take("ANY", "SOME", "ALL")):
            self.advance()
            tests = (_negated(operation(name, value, each), negated) for each in self.listed(self.expression, ")"))
            return operation("and" if quantifier == "ALL" else "or", *tests)
        pattern = self.value()
        escape = [trees.Constant(self.text())] if self.take("ESCAPE") else []
        return _negated(operation(name, value, pattern, *escape), negated)

    def value(self, rank: int = 0) -> Tree:
        """Operands joined by operators of this rank or tighter."""
        node, length = self._signed(), 0
        while _RANKS.get(symbol := self._operator(), -1) >= rank:
            if symbol == "|" and self.following.key == "AGGREGATE":
                raise SqlSyntaxError("Spark reads `| aggregate` as a pipe operator; put the call in parentheses", "|")
            self.advance(len(symbol) if symbol in ("<<", ">>", ">>>") else 1)
            right = self.value(_RANKS[symbol] + 1)
            length = length + 1 if symbol == "||" else 0
            if length > _LONGEST_NESTED_CONCAT and isinstance(node, trees.Operation):
                node = operation("concat", *node.operands, right)
            else:
                node = operation(_FUNCTIONS.get(symbol, symbol), node, right)
        return node

    def _operator(self) -> str:
        # A shift arrives as single signs, because `>>` also closes two types.
        symbol = self.current.key
        if symbol not in ("<", ">"):
            return symbol
        return next((each for each in (">>>", ">>", "<<") if self.sql.startswith(each, self.current.start)), symbol)

    def _signed(self) -> Tree:
        if self.current.key not in _PREFIXES:
            return self.operand()
        sign = self.advance().key
        if sign == "-" and self.current.kind == "number":
            return self.suffixed(self.number("-"))
        return operation(_PREFIXES[sign], self._signed())


def _negated(test: Tree, negated: bool) -> Tree:
    return operation("not", test) if negated else test
