"""Spark's data types, and the DuckDB type that stores each."""

from __future__ import annotations

from decimal import Decimal

from msgspec import Struct

from levada.portable.quoting import spark_name

MAX_PRECISION = 38


def quote_identifier(name: str) -> str:
    """A name as DuckDB reads it."""
    return '"' + name.replace('"', '""') + '"'


class DataType(Struct, frozen=True):
    """`str()` gives Spark's short name, such as `array<bigint>`."""

    @property
    def storage(self) -> str:
        raise NotImplementedError

    @property
    def ddl(self) -> str:
        """Text that Spark parses back to this type."""
        return str(self)

    @property
    def children(self) -> tuple[DataType, ...]:
        return ()

    def contains(self, *types: DataType) -> bool:
        return self in types or any(child.contains(*types) for child in self.children)

    @property
    def is_integral(self) -> bool:
        return self in INTEGRALS

    @property
    def is_floating(self) -> bool:
        return self in (FLOAT, DOUBLE)

    @property
    def is_exact(self) -> bool:
        return isinstance(self, DecimalType) or self.is_integral

    @property
    def is_numeric(self) -> bool:
        return self.is_exact or self.is_floating

    @property
    def is_temporal(self) -> bool:
        return self.is_datetime or isinstance(self, IntervalType) or self == CALENDAR_INTERVAL

    @property
    def is_datetime(self) -> bool:
        return self in DATETIMES

    @property
    def is_nested(self) -> bool:
        return isinstance(self, ArrayType | MapType | StructType)


class AtomicType(DataType, frozen=True):
    name: str
    stored_as: str

    def __str__(self) -> str:
        return self.name

    @property
    def storage(self) -> str:
        return self.stored_as


class DecimalType(DataType, frozen=True):
    precision: int
    scale: int

    def __str__(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    @property
    def storage(self) -> str:
        return f"DECIMAL({self.precision},{self.scale})"

    @property
    def whole_digits(self) -> int:
        return self.precision - self.scale

    def holds(self, value: int | Decimal) -> bool:
        """Whether the value fits with no rounding."""
        numerator, denominator = value.as_integer_ratio()
        digits, rest = divmod(abs(numerator) * 10**self.scale, denominator)
        return bool(not rest and digits < 10**self.precision)


INTERVAL_FIELDS = ("year", "month", "day", "hour", "minute", "second")


class IntervalType(DataType, frozen=True):
    """An ANSI interval, stored as a count of months or of microseconds."""

    start: str
    end: str

    def __str__(self) -> str:
        return f"interval {self.start}" + (f" to {self.end}" if self.end != self.start else "")

    @property
    def in_months(self) -> bool:
        return self.start in ("year", "month")

    @property
    def storage(self) -> str:
        return "INTEGER" if self.in_months else "BIGINT"


class ArrayType(DataType, frozen=True):
    element: DataType

    def __str__(self) -> str:
        return f"array<{self.element}>"

    @property
    def ddl(self) -> str:
        return f"array<{self.element.ddl}>"

    @property
    def storage(self) -> str:
        return f"{self.element.storage}[]"

    @property
    def children(self) -> tuple[DataType, ...]:
        return (self.element,)


class MapType(DataType, frozen=True):
    key: DataType
    value: DataType

    def __str__(self) -> str:
        return f"map<{self.key},{self.value}>"

    @property
    def ddl(self) -> str:
        return f"map<{self.key.ddl},{self.value.ddl}>"

    @property
    def storage(self) -> str:
        return f"MAP({self.key.storage}, {self.value.storage})"

    @property
    def children(self) -> tuple[DataType, ...]:
        return (self.key, self.value)


class Field(Struct, frozen=True):
    name: str
    type: DataType


class StructType(DataType, frozen=True):
    fields: tuple[Field, ...]

    def __str__(self) -> str:
        return f"struct<{','.join(f'{each.name}:{each.type}' for each in self.fields)}>"

    @property
    def ddl(self) -> str:
        return f"struct<{','.join(f'{spark_name(each.name)}:{each.type.ddl}' for each in self.fields)}>"

    @property
    def stored_names(self) -> list[str]:
        """DuckDB wants field names that are not empty and differ by more than case; Spark does not."""
        seen: set[str] = {""}
        names = []
        for position, each in enumerate(self.fields):
            names.append(f"{each.name}#{position}" if each.name.lower() in seen else each.name)
            seen.add(each.name.lower())
        return names

    @property
    def storage(self) -> str:
        pairs = zip(self.stored_names, self.fields, strict=True)
        return f"STRUCT({', '.join(f'{quote_identifier(name)} {each.type.storage}' for name, each in pairs)})"

    @property
    def children(self) -> tuple[DataType, ...]:
        return tuple(each.type for each in self.fields)


NULL = AtomicType("void", '"NULL"')
BOOLEAN = AtomicType("boolean", "BOOLEAN")
TINYINT = AtomicType("tinyint", "TINYINT")
SMALLINT = AtomicType("smallint", "SMALLINT")
INT = AtomicType("int", "INTEGER")
BIGINT = AtomicType("bigint", "BIGINT")
FLOAT = AtomicType("float", "FLOAT")
DOUBLE = AtomicType("double", "DOUBLE")
STRING = AtomicType("string", "VARCHAR")
BINARY = AtomicType("binary", "BLOB")
DATE = AtomicType("date", "DATE")
TIMESTAMP = AtomicType("timestamp", "TIMESTAMPTZ")
TIMESTAMP_NTZ = AtomicType("timestamp_ntz", "TIMESTAMP")
CALENDAR_INTERVAL = AtomicType("interval", "INTERVAL")

# Each from narrowest to widest.
INTEGRALS = (TINYINT, SMALLINT, INT, BIGINT)
DATETIMES = (DATE, TIMESTAMP_NTZ, TIMESTAMP)


def internal(storage: str) -> AtomicType:
    """A DuckDB type with no Spark twin, such as HUGEINT, for values inside a function's body."""
    return AtomicType(storage.lower(), storage)


def same_shape(left: DataType, right: DataType) -> bool:
    """Equal but for the names of fields."""
    if not left.is_nested or type(left) is not type(right) or len(left.children) != len(right.children):
        return left == right
    return all(map(same_shape, left.children, right.children))


def holds_map(data_type: DataType) -> bool:
    return isinstance(data_type, MapType) or any(map(holds_map, data_type.children))
