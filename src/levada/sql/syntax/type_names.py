"""Spark's grammar for types, and the steps over tokens that the other grammars share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from sqlglot import exp
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokenizer_core import TokenType

from levada.errors import LevadaError, UnsupportedError, suggestion
from levada.sql import types
from levada.sql.syntax.lexer import SqlSyntaxError, is_name, key, unexpected
from levada.sql.types import ArrayType, DataType, DecimalType, Field, IntervalType, MapType, StructType

_T = TypeVar("_T")

TYPE_NAMES: dict[str, DataType] = {
    **{str(each): each for each in (*types.INTEGRALS, *types.DATETIMES, types.FLOAT, types.DOUBLE, types.BOOLEAN)},
    **{str(each): each for each in (types.STRING, types.BINARY, types.NULL, types.CALENDAR_INTERVAL)},
    "byte": types.TINYINT,
    "short": types.SMALLINT,
    "integer": types.INT,
    "long": types.BIGINT,
    "real": types.FLOAT,
    "timestamp_ltz": types.TIMESTAMP,
}
_ONLY_ON_SPARK = ("time", "variant", "geometry", "geography")


class TypeSyntax(SparkParser):
    def _take(self, *keys: str) -> str:
        """Steps over the next token if it is one of these words or symbols, and says which."""
        if (found := key(self._curr)) not in keys:
            return ""
        self._advance()
        return found

    def _require(self, *keys: str) -> str:
        if not (found := self._take(*keys)):
            raise self._stuck()
        return found

    def _stuck(self) -> SqlSyntaxError:
        return unexpected(self.sql[self._curr.start : self._curr.end + 1] if self._curr else "")

    def _listed(self, item: Callable[[], _T], closing: str) -> list[_T]:
        items = [item()]
        while self._require(",", closing) == ",":
            items.append(item())
        return items

    def _name(self) -> exp.Identifier:
        if not is_name(self._curr):
            raise self._stuck()
        self._advance()
        return exp.Identifier(this=self._prev.text, quoted=self._prev.token_type == TokenType.IDENTIFIER)

    def _text(self) -> str:
        """One string, or several that stand side by side."""
        pieces = []
        while self._match(TokenType.STRING):
            pieces.append(self._prev.text)
        if not pieces:
            raise self._stuck()
        return "".join(pieces)

    def _refuse_collation(self) -> None:
        if key(self._curr) == "COLLATE" and is_name(self._next):
            raise UnsupportedError("the embedded engine has no COLLATE")

    def data_type(self) -> DataType:
        name = self._name().name.lower()
        if name in ("array", "map", "struct"):
            return self._nested_type(name)
        if name == "interval" and (start := self._interval_field()):
            return self._interval_type(start)
        sizes = self._listed(self._size, ")") if self._take("(") else []
        self._refuse_collation()
        if name in ("decimal", "dec", "numeric") and len(sizes) <= 2:
            return _decimal(*sizes)
        if name in ("char", "character", "varchar") and len(sizes) == 1:
            return types.STRING
        if name in _ONLY_ON_SPARK or (name.startswith("timestamp") and sizes):
            raise UnsupportedError(f"the embedded engine has no type {name}{'(n)' if sizes else ''}")
        if name == "timestamp" and self._match_text_seq("WITHOUT", "TIME", "ZONE"):
            return types.TIMESTAMP_NTZ
        if name == "timestamp":
            self._match_text_seq("WITH", "LOCAL", "TIME", "ZONE")
        if name not in TYPE_NAMES or sizes:
            hint = suggestion(name, [*TYPE_NAMES, "decimal(10,2)", "varchar(100)"])
            raise SqlSyntaxError(f'"{name}{"(...)" if sizes else ""}" is not a Spark type', name, hint)
        return TYPE_NAMES[name]

    def _size(self) -> int:
        if not (digits := key(self._curr)).isdigit() or len(digits) > 10:
            raise self._stuck()
        self._advance()
        return int(digits)

    def _interval_field(self) -> str:
        return self._take(*(each.upper() for each in types.INTERVAL_FIELDS)).lower()

    def _interval_type(self, start: str) -> DataType:
        if not self._take("TO"):
            return IntervalType(start, start)
        later = types.INTERVAL_FIELDS[types.INTERVAL_FIELDS.index(start) + 1 : 2 if start in ("year", "month") else 6]
        return IntervalType(start, self._require(*map(str.upper, later)).lower())

    def _nested_type(self, name: str) -> DataType:
        if name == "struct" and self._take("<>"):
            return StructType(())
        self._require("<")
        if name == "struct":
            return StructType(() if self._take(">") else tuple(self._listed(self._field, ">")))
        parts = self._listed(self.data_type, ">")
        if len(parts) != (1 if name == "array" else 2):
            raise SqlSyntaxError(f"{name}<...> cannot have {len(parts)} type(s)", name)
        return ArrayType(*parts) if name == "array" else MapType(*parts)

    def _field(self) -> Field:
        name = self._name().name
        self._take(":")
        field = Field(name, self.data_type())
        self._match_text_seq("NOT", "NULL")
        if self._take("COMMENT"):
            self._text()
        return field


def _decimal(precision: int = 10, scale: int = 0) -> DecimalType:
    if not scale <= precision <= types.MAX_PRECISION or not precision:
        raise LevadaError(f"decimal({precision},{scale}) is not valid: 1 to 38 digits, and no larger scale")
    return DecimalType(precision, scale)
