"""Spark SQL text to trees. Expressions and types follow Spark's own grammar; SQLGlot reads the clauses of a query."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from levada.errors import LevadaError
from levada.sql.syntax import trees
from levada.sql.syntax.lexer import MAX_NESTING, SqlSyntaxError, tokenize
from levada.sql.syntax.operators import ExpressionSyntax
from levada.sql.syntax.trees import Tree
from levada.sql.syntax.type_names import TYPE_NAMES
from levada.sql.types import DataType

__all__ = ["SqlSyntaxError", "parse_condition", "parse_expression", "parse_query", "parse_schema", "parse_type"]

_T = TypeVar("_T", bound="Tree | DataType | trees.Query")
MAX_DEPTH = 1000
"""Of a whole tree, in which each operator of a chain is a level."""
_NOT_ONLY_NAMES = frozenset({"NULL", "TRUE", "FALSE", "NOT", "CASE", "INTERVAL"})


def _parse(text: str, rule: Callable[[ExpressionSyntax], _T]) -> _T:
    tokens = tokenize(text)
    while tokens and tokens[-1].key == ";":
        tokens.pop()
    if not tokens:
        raise SqlSyntaxError("the SQL text is empty")
    if any(each.key == ";" for each in tokens):
        raise SqlSyntaxError("one SQL statement is allowed here")
    parser = ExpressionSyntax(text, tokens)
    try:
        tree = rule(parser)
    except RecursionError:
        raise _too_deep(MAX_DEPTH) from None
    if parser.current.kind != "end":
        raise parser.stuck()
    if len(tokens) > MAX_NESTING:  # Fewer cannot nest too deep.
        _check_depth(tree)
    return tree


def _check_depth(root: Tree | DataType | trees.Query) -> None:
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > (limit := MAX_NESTING if isinstance(node, DataType) else MAX_DEPTH):
            raise _too_deep(limit)
        pending += [(each, depth + 1) for each in _below(node)]
        if isinstance(node, trees.Cast):
            pending.append((node.target, 0))


def _below(node: Tree | DataType | trees.Query) -> Iterable[Tree | DataType | trees.Query]:
    if isinstance(node, DataType):
        return node.children
    if isinstance(node, Tree):
        return [node.query, *node.operands] if isinstance(node, trees.Subquery) else trees.parts(node)
    return [node.args["tree"]] if "tree" in node.args else node.iter_expressions()


def _too_deep(limit: int) -> LevadaError:
    return LevadaError(f"this SQL nests more than {limit} deep", hint="Split it over several steps.")


def parse_expression(text: str) -> Tree:
    """An expression with an optional alias."""
    # Most of a wide pipeline's expressions are names.
    if text.isidentifier() and text.isascii() and text.upper() not in _NOT_ONLY_NAMES:
        return trees.Name((str(text),))
    return _parse(text, lambda parser: parser.aliased(parser.expression()))


def parse_condition(text: str) -> Tree:
    """An expression that can have no alias."""
    return _parse(text, ExpressionSyntax.expression)


def parse_query(text: str) -> trees.Query:
    return _parse(text, lambda parser: parser.queries.statement())


def parse_type(text: str) -> DataType:
    if known := TYPE_NAMES.get(text.strip().lower()):
        return known
    try:
        return _parse(text, ExpressionSyntax.data_type)
    except SqlSyntaxError as error:
        raise SqlSyntaxError(f'"{text}" is not a Spark type', text, error.problems[0].hint) from None


def parse_schema(text: str) -> DataType:
    """A type, or a list of fields such as `id int, name string`."""
    is_type = re.fullmatch(r"(?is)\s*(\w+\s*(\(.*\))?|(struct|array|map)\s*<.*>)\s*", text)
    return parse_type(text if is_type else f"struct<{text}>")
