"""The clauses of a query, which SQLGlot reads. Each expression in them is read by our grammar and kept whole."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokenizer_core import Token, TokenType

from levada.errors import LevadaError, UnsupportedError
from levada.sql.syntax import lexer, trees
from levada.sql.syntax.trees import Tree

if TYPE_CHECKING:
    from levada.sql.syntax.operands import OperandSyntax

_T = TypeVar("_T")
_DIALECT = Spark()
_KINDS = {
    "word": TokenType.VAR,
    "quoted": TokenType.IDENTIFIER,
    "string": TokenType.STRING,
    "number": TokenType.NUMBER,
}
_KEYS = {**Spark.Tokenizer.SINGLE_TOKENS, **Spark.Tokenizer.KEYWORDS, "!>": TokenType.LTE, "!<": TokenType.GTE}
_ONLY_A_QUERY = "only a query, such as SELECT, is allowed here"
_END_A_LIST = ("FROM", "WHERE", "SELECT", "WITH", "FOR", "HAVING", "UNION")
_AFTER_A_QUERY = ("ORDER BY", "SORT BY", "CLUSTER BY", "DISTRIBUTE BY", "LIMIT", "OFFSET")


class Written(exp.Expression):
    """One of our trees as a leaf of SQLGlot's. Its subqueries are its children, so a search of the query finds them."""

    arg_types = {"tree": True, "expressions": False}

    @property
    def name(self) -> str:
        match tree_of(self):
            case trees.Name([*_, name]) | trees.Function(name) | trees.Constant(str(name)) | trees.Number(name):
                return name
        return ""


def _written(tree: Tree) -> Written:
    return Written(tree=tree, expressions=[each.query for each in trees.walk(tree) if isinstance(each, trees.Subquery)])


def tree_of(node: exp.Expr) -> Tree:
    """The expression that stands at this place in a query."""
    match node:
        case Written():
            tree: Tree = node.args["tree"]
            return tree
        case exp.Boolean():
            return trees.Constant(node.this)
        case exp.Star():
            return trees.Star()
        case exp.Tuple():
            return trees.Row(tuple(map(tree_of, node.expressions)))
        case exp.PivotAlias():
            return trees.Aliased(tree_of(node.this), (node.args["alias"].name,))
    raise LevadaError("this syntax cannot be used here")


def trees_in(node: exp.Expr) -> Iterator[Tree]:
    """Every part of every expression in a query or a clause."""
    for each in node.find_all(Written):
        yield from trees.walk(tree_of(each))


class QuerySyntax(SparkParser):
    def __init__(self, syntax: OperandSyntax) -> None:
        super().__init__(dialect=_DIALECT)
        self._syntax, self.sql = syntax, syntax.sql
        self._chunks = [
            [
                Token(_KINDS.get(each.kind) or _KEYS[each.key], each.text, start=each.start, end=each.end - 1)
                for each in syntax.tokens
            ]
        ]
        self._advance_chunk()

    def statement(self) -> exp.Expr:
        if (query := self._by_sqlglot(self._parse_statement)) is None:
            raise self._syntax.stuck()
        return query

    def continued(self, query: exp.Expr) -> exp.Expr | None:
        """The longer query that starts with this one in parentheses, if one does."""
        first = exp.Subquery(this=query)
        node = self._by_sqlglot(lambda: self._parse_set_operations(first)) or first
        if self._syntax.current.key in _AFTER_A_QUERY and self._syntax.following.key not in (",", ")"):
            return self._by_sqlglot(lambda: self._parse_query_modifiers(node))
        return None if node is first else node

    def _by_sqlglot(self, rule: Callable[[], _T]) -> _T:
        self._retreat(self._syntax.position)
        try:
            result = rule()
        except ParseError as error:
            raise lexer.unexpected(str(error.errors[0].get("highlight") or "") if error.errors else "") from None
        except IndexError:
            # SQLGlot's cursor has stepped past the last token.
            raise lexer.unexpected("") from None
        self._syntax.move_to(self._index)
        return result

    def _ours(self) -> OperandSyntax:
        """Our grammar, at the token that SQLGlot has reached."""
        self._syntax.move_to(self._index)
        return self._syntax

    def _taken(self, tree: Tree) -> exp.Expr:
        self._retreat(self._syntax.position)
        return _written(tree)

    def _at_expression(self) -> bool:
        token = self._ours().current
        if token.key in _END_A_LIST:
            return self._syntax.is_plain_name()
        return token.kind in ("number", "string") or token.is_name or token.key in ("(", "*", "!", "-", "+", "~")

    # These are where SQLGlot's clauses ask for an expression, and take None to mean that there is none.

    def _parse_disjunction(self) -> exp.Expr | None:
        return self._taken(self._syntax.expression()) if self._at_expression() else None

    def _parse_assignment(self) -> exp.Expr | None:
        return self._parse_disjunction()

    def _parse_term(self, *_arguments: object, **_options: object) -> exp.Expr | None:
        return self._parse_disjunction()

    def _parse_bitwise(self, *_arguments: object, **_options: object) -> exp.Expr | None:
        if self._ours().take_phrase("(", ")"):
            return self._taken(trees.Row(()))
        return self._taken(self._syntax.value(1)) if self._at_expression() else None

    def _parse_column(self) -> exp.Expr | None:
        return self._taken(self._syntax.operand()) if self._at_expression() else None

    def _parse_function(self, *_arguments: object, **_options: object) -> exp.Expr | None:
        function = self._ours().function()
        return self._taken(function) if function else None

    def _parse_alias(self, this: exp.Expr | None, explicit: bool = False) -> exp.Expr | None:
        if this is None or (explicit and self._ours().current.key != "AS"):
            return this
        return self._taken(self._ours().aliased(tree_of(this)))

    def _parse_named_window(self) -> exp.Expr | None:
        name = self._ours().name()
        self._syntax.require("AS")
        return self._taken(trees.Aliased(self._syntax.window(), (name,)))

    # The rest is where Spark's grammar for queries differs from SQLGlot's.

    def _parse_csv(self, parse_method: Callable[[], _T | None], sep: TokenType = TokenType.COMMA) -> list[_T]:
        items = [] if (first := parse_method()) is None else [first]
        while self._match(sep):
            if not items or (item := parse_method()) is None:
                raise self._ours().stuck()
            items.append(item)
        return items

    def _parse_statement(self) -> exp.Expr | None:
        word = self._ours().current.key
        if word in ("SELECT", "VALUES"):
            return self._parse_query_modifiers(self._parse_select())
        if self._match(TokenType.TABLE):
            query = exp.Select(expressions=[exp.Star()], from_=exp.From(this=self._parse_table_parts()))
            return self._parse_set_operations(self._parse_query_modifiers(query))
        if word == "(":
            first = self._syntax.primary()
            if not isinstance(first, trees.Subquery) or first.kind != "scalar":
                raise lexer.SqlSyntaxError(_ONLY_A_QUERY, "(")
            self._retreat(self._syntax.position)
            longer = self._parse_query_modifiers(self._parse_set_operations(exp.Subquery(this=first.query)))
            return self._parse_pipe_syntax_query(exp.Select()) if self._match(TokenType.PIPE_GT) else longer
        if word not in ("WITH", "FROM"):
            raise lexer.SqlSyntaxError(_ONLY_A_QUERY, self._curr.text)
        return super()._parse_statement()

    # A row of VALUES is any expression, and a name after it is the table's alias.
    def _parse_value(self, values: bool = True) -> exp.Tuple | None:
        if (row := self._parse_disjunction()) is None:
            return None
        tree = tree_of(row)
        items = tree.arguments if isinstance(tree, trees.Function) and tree.name == "struct" else trees.members(tree)
        return exp.Tuple(expressions=list(map(_written, items)))

    def _parse_table(self, *arguments: Any, **options: Any) -> exp.Expr | None:
        table = super()._parse_table(*arguments, **options)
        if isinstance(table, exp.Values) and (pivots := self._parse_pivots()):
            table.set("pivots", pivots)
        return table

    # SQLGlot would take a first key that calls `window` for the start of a WINDOW clause.
    def _parse_group(self, *arguments: Any, **options: Any) -> exp.Group | None:
        if self._curr.token_type == TokenType.GROUP_BY and self._next.token_type == TokenType.WINDOW:
            self._next.token_type = TokenType.VAR
        return super()._parse_group(*arguments, **options)

    # The AS before a lateral view's column names is optional.
    def _parse_lateral(self) -> exp.Lateral | None:
        lateral = super()._parse_lateral()
        if lateral and lateral.args.get("view") and not lateral.alias_column_names:
            is_name = self._match_set((TokenType.VAR, TokenType.IDENTIFIER), advance=False)
            lateral.args["alias"].set("columns", self._parse_csv(self._parse_id_var) if is_name else [])
        return lateral

    def _parse_pipe_syntax_query(self, query: exp.Query) -> exp.Query | None:
        raise UnsupportedError("the embedded engine does not run the pipe operator |>")

    # SQLGlot would print our expressions to guess the names of a pivot's columns.
    def _pivot_column_names(self, aggregations: list[exp.Expr]) -> list[str]:
        return []

    def _pivot_column_value_name(self, *_arguments: Any) -> str:
        return ""
