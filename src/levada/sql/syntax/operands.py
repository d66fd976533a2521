"""Spark's grammar for what operators apply to: constants, names, calls, CASE and parentheses."""

from __future__ import annotations

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from levada.errors import UnsupportedError
from levada.sql.syntax.lexer import is_name, key
from levada.sql.syntax.type_names import TypeSyntax

_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "FROM", "TABLE")
_AFTER_A_QUERY = ("ORDER BY", "SORT BY", "CLUSTER BY", "DISTRIBUTE BY", "LIMIT", "OFFSET")
_AFTER_AN_OPERAND = (",", ")", "]", ".", "::", "=", "==", "<=>", "!=", "<>", "<", "<=", ">", ">=", "||", "/", "%")
_WORDS_AFTER_AN_OPERAND = ("AS", "IS", "IN", "FROM", "AND", "OR", "BETWEEN", "LIKE", "WHEN", "THEN", "ELSE")
_LITERAL_TYPES = ("DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "X")
_TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
# The words that may take the place of each comma.
_SEPARATORS = {
    "substr": ("FROM", "FOR"),
    "substring": ("FROM", "FOR"),
    "overlay": ("PLACING", "FROM", "FOR"),
    "position": ("IN",),
    "trim": ("FROM",),
}


def operation(name: str, *operands: exp.Expr) -> exp.Expr:
    """Syntax that means a call of the function `name`."""
    return exp.Anonymous(this=name, expressions=list(operands), is_syntax=True)


class OperandSyntax(TypeSyntax):
    def _expression(self) -> exp.Expr:
        raise NotImplementedError

    def _value(self, rank: int = 0) -> exp.Expr:
        raise NotImplementedError

    def _is_plain_name(self) -> bool:
        """Whether the keyword here must be a column, since nothing that it could introduce follows."""
        return not self._next or key(self._next) in (*_AFTER_AN_OPERAND, *_WORDS_AFTER_AN_OPERAND)

    def _at_query(self) -> bool:
        return key(self._curr) in _QUERY_STARTS and not self._is_plain_name()

    def _operand(self) -> exp.Expr:
        return self._suffixed(self._primary())

    def _suffixed(self, node: exp.Expr) -> exp.Expr:
        while symbol := self._take(".", "[", "::"):
            if symbol == "[":
                node = operation("[]", node, self._value())
                self._require("]")
            elif symbol == "::":
                node = exp.Cast(this=node, target=self.data_type())
            else:
                node = _member(node, self._star() if key(self._curr) == "*" else self._name())
                if key(self._curr) == "(":
                    raise UnsupportedError("the embedded engine has no functions with a qualified name")
        self._refuse_collation()
        return node

    def _primary(self) -> exp.Expr:
        word = key(self._curr)
        if self._curr.token_type == TokenType.NUMBER:
            return self._number("")
        if self._curr.token_type == TokenType.STRING:
            return exp.Literal.string(self._text())
        if self._take("("):
            return self._parenthesized()
        if word == "*":
            return self._star()
        if self._take("NULL", "TRUE", "FALSE"):
            return exp.Null() if word == "NULL" else exp.Boolean(this=word == "TRUE")
        if word == "CASE" and (key(self._next) == "WHEN" or not self._is_plain_name()):
            return self._case()
        if word == "INTERVAL" and (interval := self._parse_interval()):
            return interval
        if word in _LITERAL_TYPES and self._next.token_type == TokenType.STRING:
            self._advance(2)
            return exp.Introducer(this=word, expression=exp.Literal.string(self._prev.text))
        return self._parse_function() or exp.Column(this=self._name())

    def _number(self, sign: str) -> exp.Expr:
        text = key(self._curr)
        self._advance()
        digits = text.rstrip("BDFLSY")
        node = exp.Literal(this=sign + digits, is_string=False)
        return node if digits == text else exp.Introducer(this=text[len(digits) :], expression=node)

    def _star(self) -> exp.Expr:
        self._advance()
        if key(self._curr) != "EXCEPT" or key(self._next) != "(":
            return exp.Star()
        self._advance(2)
        return exp.Star(except_=self._listed(self._operand, ")"))

    def _query(self) -> exp.Expr:
        """A query and the parenthesis that closes it."""
        query = self._parse_statement()
        self._require(")")
        return exp.Subquery(this=query)

    def _parenthesized(self) -> exp.Expr:
        if self._at_query():
            return self._query()
        items = self._items()
        if len(items) > 1:
            return exp.Tuple(expressions=items)
        if isinstance(items[0], exp.Alias):
            raise self._stuck()
        return items[0] if isinstance(items[0], exp.Subquery) else exp.Paren(this=items[0])

    def _items(self) -> list[exp.Expr]:
        """Expressions up to a closing parenthesis. The first may turn out to start a set operation."""

        def item() -> exp.Expr:
            node = self._expression()
            if isinstance(node, exp.Subquery):
                node = self._parse_set_operations(node) or node
                if key(self._curr) in _AFTER_A_QUERY and key(self._next) not in (",", ")"):
                    return exp.Subquery(this=self._parse_query_modifiers(node))
            return exp.Subquery(this=node) if isinstance(node, exp.SetOperation) else self._aliased(node)

        return self._listed(item, ")")

    def _aliased(self, node: exp.Expr) -> exp.Expr:
        is_explicit = self._take("AS")
        is_last_word = not self._next or key(self._next) in (",", ")", "FROM")
        if is_explicit and self._take("("):
            return exp.Aliases(this=node, expressions=self._listed(self._name, ")"))
        is_keyword = self._curr.token_type not in (TokenType.VAR, TokenType.IDENTIFIER)
        if is_explicit or (is_name(self._curr) and (is_last_word or not is_keyword)):
            return exp.Alias(this=node, alias=self._name())
        return node

    def _case(self) -> exp.Expr:
        self._advance()
        subject = None if key(self._curr) == "WHEN" else self._expression()
        branches: list[exp.Expr] = []
        while self._take("WHEN") or (not branches and self._require("WHEN")):
            test = self._expression()
            self._require("THEN")
            branches.append(exp.If(this=test, true=self._expression()))
        default = self._expression() if self._take("ELSE") else None
        self._require("END")
        return exp.Case(this=subject, ifs=branches, default=default)

    def _parse_function(self, *_arguments: object, **_options: object) -> exp.Expr | None:
        if not is_name(self._curr) or key(self._next) != "(":
            return None
        name = self._name().name.lower()
        self._advance()
        if special := self._special_call(name):
            return special
        is_distinct = key(self._curr) in ("DISTINCT", "ALL") and not self._is_plain_name()
        is_distinct = is_distinct and self._take("DISTINCT", "ALL") == "DISTINCT"
        arguments = [] if key(self._curr) == ")" else self._arguments(name)
        node: exp.Expr = exp.Anonymous(
            this=name, expressions=[exp.Distinct(expressions=arguments)] if is_distinct else arguments
        )
        if name in ("first", "last", "any_value") and self._match_text_seq("IGNORE", "NULLS"):
            node = exp.IgnoreNulls(this=node)
        self._require(")")
        return self._parse_window(node)

    def _special_call(self, name: str) -> exp.Expr | None:
        if name == "exists" and self._at_query():
            return exp.Exists(this=self._query().this)
        if name in ("cast", "try_cast"):
            value = self._expression()
            self._require("AS")
            node: exp.Expr = exp.Cast(this=value, target=self.data_type(), safe=name == "try_cast")
        elif name == "extract" and key(self._next) == "FROM":
            field = exp.Literal.string(self._name().name)
            self._advance()
            node = operation("extract", field, self._value())
        elif name == "trim" and key(self._curr) in _TRIMS and (key(self._next) == "FROM" or not self._is_plain_name()):
            function = _TRIMS[self._take(*_TRIMS)]
            characters = [] if key(self._curr) == "FROM" else [self._value()]
            self._require("FROM")
            node = operation(function, *characters, self._value())
        else:
            return None
        self._require(")")
        return node

    def _arguments(self, name: str) -> list[exp.Expr]:
        arguments = [self._value() if name == "position" else self._argument(name)]
        words = iter(_SEPARATORS.get(name, ()))
        while self._take(",", next(words, ",")):
            arguments.append(self._argument(name))
        return arguments

    def _argument(self, function: str) -> exp.Expr:
        if key(self._next) == "=>":
            raise UnsupportedError(f"the embedded engine has no named arguments for {function}")
        if parameters := self._lambda_parameters():
            return exp.Lambda(this=self._expression(), expressions=parameters)
        node = self._expression()
        return self._aliased(node) if function == "struct" else node

    def _lambda_parameters(self) -> list[exp.Identifier]:
        start = self._index
        is_listed = self._take("(")
        names = []
        while is_name(self._curr):
            names.append(self._name())
            if not (is_listed and self._take(",")):
                if (not is_listed or self._take(")")) and self._take("->"):
                    return names
                break
        self._retreat(start)
        return []


def _member(parent: exp.Expr, member: exp.Expr) -> exp.Expr:
    if isinstance(parent, exp.Column) and len(parent.parts) < 4 and not parent.is_star:
        return exp.Column(**dict(zip(("this", "table", "db", "catalog"), (member, *parent.parts[::-1]), strict=False)))
    return exp.Dot(this=parent, expression=member)
