"""`hash` and `xxhash64`. Each value that is not null is hashed with the hash so far as its seed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from levada.errors import UnsupportedError
from levada.sql import types
from levada.sql.expressions import Expr, literal
from levada.sql.forms import apply, arrow, lambda_of, let, native, stored_as
from levada.sql.functions.hashing import _byte_hashes as bytewise
from levada.sql.functions.hashing._byte_hashes import MURMUR_FINISH, MURMUR_STEP, MURMUR_WORD, P1, P2, P3, P4, P5
from levada.sql.functions.nested._containers import fields_of
from levada.sql.functions.numbers._decimals import unscaled
from levada.sql.registry import ArgumentError, function
from levada.sql.types import BIGINT, BINARY, INT, ArrayType, DataType, DecimalType, IntervalType, StructType, holds_map

# DuckDB's integers fail on overflow, so each product is made in a type twice as wide and then cut.
_WORD = types.internal("UBIGINT")
_LOW_32, _LOW_64 = f"{2**32 - 1}::UBIGINT", f"{2**64 - 1}::UHUGEINT"


def _times_32(value: Expr, factor: int, plus: int = 0) -> Expr:
    return native(f"($0 * {factor}::UBIGINT + {plus}::UBIGINT) & {_LOW_32}", _WORD, value)


def _rotated_32(value: Expr, bits: int) -> Expr:
    """Two copies side by side, shifted."""
    return native(f"(($0 * {2**32 + 1}::UBIGINT) >> {32 - bits}) & {_LOW_32}", _WORD, value)


def _times_64(value: Expr, factor: int, plus: int = 0) -> Expr:
    return native(f"(($0::UHUGEINT * {factor}::UHUGEINT + {plus}::UHUGEINT) & {_LOW_64})::UBIGINT", _WORD, value)


def _rotated_64(value: Expr, bits: int) -> Expr:
    return native(f"(($0 & {2 ** (64 - bits) - 1}::UBIGINT) * {2**bits}::UBIGINT) | ($0 >> {64 - bits})", _WORD, value)


def _xor(left: Expr, right: Expr) -> Expr:
    return native("xor($0, $1)", _WORD, left, right)


def _folded(value: Expr, bits: int) -> Expr:
    return native(f"xor($0, $0 >> {bits})", _WORD, value)


def _half(number: Expr, shift: int = 0) -> Expr:
    return native(f"(($0::BIGINT >> {shift}) & {2**32 - 1})::UBIGINT", _WORD, number)


def _murmur3(number: Expr, state: Expr) -> Expr:
    halves = [_half(number)] if number.type == INT else [_half(number), _half(number, 32)]
    for half in halves:
        mixed = _times_32(_rotated_32(_times_32(half, MURMUR_WORD[0]), 15), MURMUR_WORD[1])
        state = _times_32(_rotated_32(_xor(state, mixed), 13), 5, MURMUR_STEP)
    state = _xor(state, literal(4 * len(halves), _WORD))
    for bits, factor in zip((16, 13), MURMUR_FINISH, strict=True):
        state = _times_32(_folded(state, bits), factor)
    return _folded(state, 16)


def _xxhash64(number: Expr, state: Expr) -> Expr:
    if number.type == INT:
        state = _xor(_times_64(state, 1, P5 + 4), _times_64(_half(number), P1))
        state = _times_64(_rotated_64(state, 23), P2, P3)
    else:
        word = native(f"$0 * {2**32}::UBIGINT + $1", _WORD, _half(number, 32), _half(number))
        state = _xor(_times_64(state, 1, P5 + 8), _times_64(_rotated_64(_times_64(word, P2), 31), P1))
        state = _times_64(_rotated_64(state, 27), P1, P4)
    return _folded(_times_64(_folded(_times_64(_folded(state, 33), P2), 29), P3), 32)


def _stored_form(value: Expr) -> Expr:
    """The int, bigint or bytes that Spark hashes for a value."""
    match value.type:
        case types.STRING | types.BINARY | types.BIGINT:
            return value
        case types.BOOLEAN | types.TINYINT | types.SMALLINT | types.INT:
            return stored_as(value, INT)
        case types.FLOAT | types.DOUBLE:
            result, nan = (INT, 0x7FC << 20) if value.type == types.FLOAT else (BIGINT, 0x7FF8 << 48)
            bits = f"CASE WHEN $0 = 0 THEN 0 WHEN isnan($0) THEN {nan} ELSE $0::BIT::{result.storage} END"
            return native(bits, result, value)
        case types.DATE:
            return native("CAST($0 - DATE '1970-01-01' AS INTEGER)", INT, value)
        case types.TIMESTAMP | types.TIMESTAMP_NTZ:
            return native("epoch_us($0)", BIGINT, value)
        case IntervalType():
            return native("$0", INT if value.type.in_months else BIGINT, value)
        case DecimalType(precision) if precision <= 18:
            return unscaled(value, BIGINT)
        case DecimalType():
            # The shortest two's complement, as Java's BigInteger gives it.
            shortest = r"unhex(regexp_replace(lpad(hex($0), 32, '0'), '^(?:00)+([0-7])|^(?:FF)+([89A-F])', '\1\2'))"
            return native(shortest, BINARY, unscaled(value))
    raise UnsupportedError(f"the embedded engine cannot hash {value.type}")


class _Algorithm(NamedTuple):
    name: str
    of_number: Callable[[Expr, Expr], Expr]
    of_bytes: Callable[[Any, Any], Any]

    def of_all(self, values: Sequence[Expr], state: Expr) -> Expr:
        for each in values:
            state = self.of(each, state)
        return state

    def of(self, value: Expr, state: Expr) -> Expr:
        if holds_map(value.type):
            raise ArgumentError("a map cannot be hashed")
        match value.type:
            case types.NULL:
                return state
            case StructType():
                return let(value, lambda each: self.of_all(fields_of(each), state))
            case ArrayType(element):
                step = lambda_of(lambda so_far, each: self.of(each, so_far), _WORD, element)
                return native("list_reduce(coalesce($0, []), $1, $2)", _WORD, value, step, state)
        stored = _stored_form(value)
        if not stored.type.is_integral:
            return arrow(self.name, self.of_bytes, _WORD, stored, state)

        def hashed(number: Expr, seed: Expr) -> Expr:
            return native("coalesce($0, $1)", _WORD, self.of_number(number, seed), seed)

        return apply(lambda_of(hashed, stored.type, _WORD), stored, state)


def _signed(algorithm: _Algorithm, values: Sequence[Expr], result: DataType, bits: int) -> Expr:
    unsigned = algorithm.of_all(values, literal(42, _WORD))
    sign = f"($0 >> {bits - 1})::BIGINT * ({-(2 ** (bits - 1))})::BIGINT"
    return stored_as(native(f"($0 & {2 ** (bits - 1) - 1}::UBIGINT)::BIGINT + {sign}", BIGINT, unsigned), result)


@function("hash")
def hash_(first: Expr, *others: Expr) -> Expr:
    return _signed(_Algorithm("hash", _murmur3, bytewise.murmur3), (first, *others), INT, 32)


@function("xxhash64")
def xxhash64(first: Expr, *others: Expr) -> Expr:
    return _signed(_Algorithm("xxhash64", _xxhash64, bytewise.xxhash64), (first, *others), BIGINT, 64)
