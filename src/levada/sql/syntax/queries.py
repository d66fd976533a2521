"""Where Spark's grammar for whole queries differs from SQLGlot's."""

from __future__ import annotations

from typing import Any

from sqlglot import exp
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokenizer_core import TokenType

from levada.errors import UnsupportedError


class QuerySyntax(SparkParser):
    def _parse_statement(self) -> exp.Expr | None:
        if self._match(TokenType.TABLE):
            query = exp.Select(expressions=[exp.Star()], from_=exp.From(this=self._parse_table_parts()))
            return self._parse_set_operations(self._parse_query_modifiers(query))
        return super()._parse_statement()

    # A row of VALUES is any expression, and a name after it is the table's alias.
    def _parse_value(self, values: bool = True) -> exp.Tuple | None:
        row = self._parse_disjunction()
        if row is None or isinstance(row, exp.Tuple):
            return row
        if isinstance(row, exp.Anonymous) and row.name.lower() == "struct":
            return exp.Tuple(expressions=row.expressions)
        return exp.Tuple(expressions=[row.this if isinstance(row, exp.Paren) else row])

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
