"""Spark SQL text to SQLGlot trees in which every function call is left as the author wrote it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError, TokenError
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokens import TokenType

from levada.errors import LevadaError, UnsupportedError, suggestion
from levada.sql import types
from levada.sql.intervals import IntervalSyntax
from levada.sql.query_syntax import QuerySyntax
from levada.sql.types import ArrayType, DataType, DecimalType, Field, IntervalType, MapType, StructType

MAX_NESTING = 200
_SPECIAL_SYNTAX = ("CAST", "TRY_CAST", "EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "POSITION", "OVERLAY", "AND", "OR")


class SqlSyntaxError(LevadaError):
    def __init__(self, message: str, fragment: str = "", hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.fragment = fragment


class _Parser(IntervalSyntax, QuerySyntax):
    # SQLGlot's own builders reorder arguments and rewrite patterns to suit other dialects.
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    EXTRACT_FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar = {name: SparkParser.FUNCTION_PARSERS[name] for name in _SPECIAL_SYNTAX}
    NO_PAREN_FUNCTION_PARSERS: ClassVar = {
        name: SparkParser.NO_PAREN_FUNCTION_PARSERS[name] for name in ("ANY", "CASE")
    }

    # Spark ranks | below ^ below & below the shifts, and || beside + and -. SQLGlot ranks them all alike.
    def _parse_bitwise(self) -> exp.Expr | None:
        def conjunction() -> exp.Expr | None:
            return self._chain(self._parse_shift, {TokenType.AMP: "&"})

        return self._chain(lambda: self._chain(conjunction, {TokenType.CARET: "^"}), {TokenType.PIPE: "|"})

    def _parse_shift(self) -> exp.Expr | None:
        left = self._parse_sum()
        while True:
            if self._match_pair(TokenType.LT, TokenType.LT):
                name = "<<"
            elif self._match_pair(TokenType.GT, TokenType.GT):
                name = ">>>" if self._match(TokenType.GT) else ">>"
            else:
                return left
            left = self._operator(name, left, self._parse_sum())

    def _parse_sum(self) -> exp.Expr | None:
        return self._chain(self._parse_factor, {TokenType.PLUS: "+", TokenType.DASH: "-", TokenType.DPIPE: "concat"})

    def _chain(self, operand: Callable[[], exp.Expr | None], names: dict[TokenType, str]) -> exp.Expr | None:
        left = operand()
        while left is not None and self._match_set(names):
            left = self._operator(names[self._prev.token_type], left, operand())
        return left

    def _operator(self, name: str, left: exp.Expr | None, right: exp.Expr | None) -> exp.Expr:
        if left is None or right is None:
            self.raise_error("a value is missing")
        return exp.Anonymous(this=name, expressions=[left, right])


class _Dialect(Spark):
    Parser = _Parser

    class Tokenizer(Spark.Tokenizer):
        STRING_ESCAPES: ClassVar = ["\\", "'", '"']


_DIALECT = _Dialect()


def _parse(text: str, rule: Callable[[Any], exp.Expr | None]) -> exp.Expr:
    try:
        tokens = _DIALECT.tokenize(text)
        depth = 0
        for token in tokens:
            depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
            if depth > MAX_NESTING:
                raise LevadaError(f"parentheses nest more than {MAX_NESTING} deep")
        trees = [tree for tree in _DIALECT.parser()._parse(rule, tokens, text) if tree is not None]
    except TokenError:
        raise SqlSyntaxError("a quote or comment is not closed in this SQL") from None
    except ParseError as error:
        fragment = str(error.errors[0].get("highlight") or "") if error.errors else ""
        raise SqlSyntaxError(f'cannot read this SQL near "{fragment}"', fragment) from None
    if len(trees) != 1:
        raise SqlSyntaxError("one SQL statement is allowed here" if trees else "the SQL text is empty")
    return trees[0]


def parse_expression(text: str) -> exp.Expr:
    """An expression with an optional alias."""
    return _parse(text, _Parser._parse_expression)


def parse_query(text: str) -> exp.Expr:
    return _parse(text, _Parser._parse_statement)


_TYPE_NAMES: dict[str, DataType] = {
    **{str(each): each for each in (*types.INTEGRALS, *types.DATETIMES, types.FLOAT, types.DOUBLE, types.BOOLEAN)},
    **{str(each): each for each in (types.STRING, types.BINARY, types.NULL, types.CALENDAR_INTERVAL)},
    "byte": types.TINYINT,
    "short": types.SMALLINT,
    "integer": types.INT,
    "long": types.BIGINT,
    "real": types.FLOAT,
    "timestamp_ltz": types.TIMESTAMP,
}
_KINDS: dict[str, DataType] = {
    **{name.upper(): data_type for name, data_type in _TYPE_NAMES.items()},
    **dict.fromkeys(("TEXT", "VARCHAR", "CHAR"), types.STRING),
    **dict.fromkeys(("TIMESTAMPTZ", "TIMESTAMPLTZ"), types.TIMESTAMP),
    "TIMESTAMPNTZ": types.TIMESTAMP_NTZ,
    "NULL": types.NULL,
}


def parse_type(text: str) -> DataType:
    if known := _TYPE_NAMES.get(text.strip().lower()):
        return known
    try:
        return data_type(_parse(text, lambda parser: parser._parse_types(allow_identifiers=False)))
    except SqlSyntaxError:
        hint = suggestion(text, [*_TYPE_NAMES, "decimal(10,2)"])
        raise SqlSyntaxError(f'"{text}" is not a Spark type', text, hint) from None


def parse_schema(text: str) -> DataType:
    """A type, or a list of fields such as `id int, name string`."""
    is_type = re.fullmatch(r"(?is)\s*(\w+\s*(\(.*\))?|(struct|array|map)\s*<.*>)\s*", text)
    return parse_type(text if is_type else f"struct<{text}>")


def data_type(node: exp.Expr) -> DataType:
    if isinstance(node.this, exp.Interval):
        unit = node.this.args["unit"]
        start, end = (unit.this, unit.expression) if isinstance(unit, exp.IntervalSpan) else (unit, unit)
        return IntervalType(start.name.lower(), end.name.lower())
    kind, parts = getattr(node.this, "name", ""), node.expressions
    match kind, len(parts):
        case "DECIMAL", 0 | 1 | 2:
            precision, scale = (*[int(part.name) for part in parts], *(10, 0)[len(parts) :])
            if not 0 <= scale <= precision <= types.MAX_PRECISION or not precision:
                raise LevadaError(f"decimal({precision},{scale}) is not valid: 1 to 38 digits, and no larger scale")
            return DecimalType(precision, scale)
        case "ARRAY", 1:
            return ArrayType(data_type(parts[0]))
        case "MAP", 2:
            return MapType(data_type(parts[0]), data_type(parts[1]))
        case "STRUCT", _ if all(part.args.get("kind") for part in parts):
            return StructType(tuple(Field(part.name, data_type(part.args["kind"])) for part in parts))
    if kind in _KINDS:
        return _KINDS[kind]
    if kind in ("TIME", "VARIANT", "GEOMETRY", "GEOGRAPHY"):
        raise UnsupportedError(f"the embedded engine has no type {kind.lower()}")
    raise SqlSyntaxError(f'"{node.sql(Spark).lower()}" is not a Spark type')
