"""Spark's grammar for what operators apply to: constants, names, CASE, parentheses and subqueries."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from levada.errors import UnsupportedError
from levada.sql.syntax import trees
from levada.sql.syntax.intervals import read_interval
from levada.sql.syntax.trees import Tree, operation
from levada.sql.syntax.type_names import TypeSyntax

if TYPE_CHECKING:
    from levada.sql.syntax.queries import QuerySyntax

_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "FROM", "TABLE")
_AFTER_AN_OPERAND = (",", ")", "]", ".", "::", "=", "==", "<=>", "!=", "<>", "<", "<=", ">", ">=", "||", "/", "%")
_WORDS_AFTER_AN_OPERAND = ("AS", "IS", "IN", "FROM", "AND", "OR", "BETWEEN", "LIKE", "WHEN", "THEN", "ELSE")
_LITERAL_TYPES = ("DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "X")
_CONSTANTS = {"NULL": None, "TRUE": True, "FALSE": False}


class OperandSyntax(TypeSyntax):
    def expression(self) -> Tree:
        raise NotImplementedError

    def value(self, rank: int = 0) -> Tree:
        raise NotImplementedError

    def function(self) -> Tree | None:
        raise NotImplementedError

    def window(self) -> trees.Window:
        raise NotImplementedError

    @cached_property
    def queries(self) -> QuerySyntax:
        # Importing SQLGlot takes a fifth of a small run, and most pipelines hold no query.
        from levada.sql.syntax.queries import QuerySyntax

        return QuerySyntax(self)

    def is_plain_name(self) -> bool:
        """Whether the keyword here must be a column, since nothing that it could introduce follows."""
        return self.following.kind == "end" or self.following.key in (*_AFTER_AN_OPERAND, *_WORDS_AFTER_AN_OPERAND)

    def at_query(self) -> bool:
        return self.current.key in _QUERY_STARTS and not self.is_plain_name()

    def operand(self) -> Tree:
        return self.suffixed(self.primary())

    def suffixed(self, node: Tree) -> Tree:
        while symbol := self.take(".", "[", "::"):
            if symbol == "[":
                node = operation("[]", node, self.value())
                self.require("]")
            else:
                node = trees.Cast(node, self.data_type()) if symbol == "::" else self._member(node)
        self.refuse_collation()
        return node

    def _member(self, parent: Tree) -> Tree:
        if isinstance(parent, trees.Name) and self.current.key == "*":
            return self._star(parent.path)
        name = self.name()
        if self.current.key == "(":
            raise UnsupportedError("the embedded engine has no functions with a qualified name")
        return trees.Name((*parent.path, name)) if isinstance(parent, trees.Name) else trees.Member(parent, name)

    def primary(self) -> Tree:
        word = self.current.key
        if self.current.kind == "number":
            return self.number("")
        if self.current.kind == "string":
            return trees.Constant(self.text())
        if self.take("("):
            return self._parenthesized()
        if word == "*":
            return self._star(())
        if word in _CONSTANTS:
            return trees.Constant(_CONSTANTS[self.advance().key])
        if word == "CASE" and (self.following.key == "WHEN" or not self.is_plain_name()):
            return self._case()
        if word == "INTERVAL" and (interval := read_interval(self)):
            return interval
        if word in _LITERAL_TYPES and self.following.kind == "string":
            return trees.TypedText(self.advance().key, self.advance().text)
        return self.function() or trees.Name((self.name(),))

    def number(self, sign: str) -> Tree:
        text = self.advance().key
        digits = text.rstrip("BDFLSY")
        return trees.Number(sign + digits, text[len(digits) :])

    def _star(self, path: tuple[str, ...]) -> Tree:
        self.advance()
        return trees.Star(path, self.listed(self.operand, ")") if self.take_phrase("EXCEPT", "(") else ())

    def query(self) -> trees.Query:
        """A query and the parenthesis that closes it."""
        query = self.queries.statement()
        self.require(")")
        return query

    def _parenthesized(self) -> Tree:
        if self.at_query():
            return trees.Subquery("scalar", self.query())
        items = self.items()
        if len(items) > 1:
            return trees.Row(items)
        if isinstance(items[0], trees.Aliased):
            raise self.stuck()
        return items[0] if isinstance(items[0], trees.Subquery) else trees.Parenthesized(items[0])

    def items(self) -> tuple[Tree, ...]:
        """Expressions up to a closing parenthesis. The first may turn out to start a set operation."""

        def item() -> Tree:
            node = self.expression()
            match node:
                case trees.Subquery("scalar", query) if longer := self.queries.continued(query):
                    return trees.Subquery("scalar", longer)
            return self.aliased(node)

        return self.listed(item, ")")

    def aliased(self, node: Tree) -> Tree:
        is_explicit = self.take("AS")
        is_last_word = self.following.kind == "end" or self.following.key in (",", ")", "FROM")
        if is_explicit and self.take("("):
            return trees.Aliased(node, self.listed(self.name, ")"))
        if is_explicit or (self.current.is_name and (is_last_word or self.current.kind != "keyword")):
            return trees.Aliased(node, (self.name(),))
        return node

    def _case(self) -> Tree:
        self.advance()
        subject = None if self.current.key == "WHEN" else self.expression()
        tests: list[Tree] = []
        results = []
        while self.take("WHEN") or (not tests and self.require("WHEN")):
            tests.append(self.expression())
            self.require("THEN")
            results.append(self.expression())
        default = self.expression() if self.take("ELSE") else None
        self.require("END")
        return trees.Case(subject, tuple(tests), tuple(results), default)
