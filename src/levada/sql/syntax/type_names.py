"""Spark's grammar for types."""

from __future__ import annotations

from levada.errors import LevadaError, UnsupportedError, suggestion
from levada.sql import types
from levada.sql.syntax.cursor import Cursor
from levada.sql.syntax.lexer import SqlSyntaxError
from levada.sql.types import ArrayType, DataType, DecimalType, Field, IntervalType, MapType, StructType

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


class TypeSyntax(Cursor):
    def refuse_collation(self) -> None:
        if self.current.key == "COLLATE" and self.following.is_name:
            raise UnsupportedError("the embedded engine has no COLLATE")

    def data_type(self) -> DataType:
        name = self.name().lower()
        if name in ("array", "map", "struct"):
            return self._nested_type(name)
        if name == "interval" and (start := self._interval_field()):
            return self._interval_type(start)
        sizes = self.listed(self._size, ")") if self.take("(") else ()
        self.refuse_collation()
        if name in ("decimal", "dec", "numeric") and len(sizes) <= 2:
            return _decimal(*sizes)
        if name in ("char", "character", "varchar") and len(sizes) == 1:
            return types.STRING
        if name in _ONLY_ON_SPARK or (name.startswith("timestamp") and sizes):
            raise UnsupportedError(f"the embedded engine has no type {name}{'(n)' if sizes else ''}")
        if name == "timestamp" and self.take_phrase("WITHOUT", "TIME", "ZONE"):
            return types.TIMESTAMP_NTZ
        if name == "timestamp":
            self.take_phrase("WITH", "LOCAL", "TIME", "ZONE")
        if name not in TYPE_NAMES or sizes:
            hint = suggestion(name, [*TYPE_NAMES, "decimal(10,2)", "varchar(100)"])
            raise SqlSyntaxError(f'"{name}{"(...)" if sizes else ""}" is not a Spark type', name, hint)
        return TYPE_NAMES[name]

    def _size(self) -> int:
        if not (digits := self.current.key).isdigit() or len(digits) > 10:
            raise self.stuck()
        self.advance()
        return int(digits)

    def _interval_field(self) -> str:
        return self.take(*(each.upper() for each in types.INTERVAL_FIELDS)).lower()

    def _interval_type(self, start: str) -> DataType:
        if not self.take("TO"):
            return IntervalType(start, start)
        later = types.INTERVAL_FIELDS[types.INTERVAL_FIELDS.index(start) + 1 : 2 if start in ("year", "month") else 6]
        return IntervalType(start, self.require(*map(str.upper, later)).lower())

    def _nested_type(self, name: str) -> DataType:
        if name == "struct" and self.take("<>"):
            return StructType(())
        self.require("<")
        if name == "struct":
            return StructType(() if self.take(">") else self.listed(self._field, ">"))
        parts = self.listed(self.data_type, ">")
        if len(parts) != (1 if name == "array" else 2):
            raise SqlSyntaxError(f"{name}<...> cannot have {len(parts)} type(s)", name)
        return ArrayType(*parts) if name == "array" else MapType(*parts)

    def _field(self) -> Field:
        name = self.name()
        self.take(":")
        field = Field(name, self.data_type())
        self.take_phrase("NOT", "NULL")
        if self.take("COMMENT"):
            self.text()
        return field


def _decimal(precision: int = 10, scale: int = 0) -> DecimalType:
    if not scale <= precision <= types.MAX_PRECISION or not precision:
        raise LevadaError(f"decimal({precision},{scale}) is not valid: 1 to 38 digits, and no larger scale")
    return DecimalType(precision, scale)
