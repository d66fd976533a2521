"""The values and types of constants as Spark spells them."""

from __future__ import annotations

import re
import struct
from decimal import Decimal

from levada.errors import LevadaError, UnsupportedError
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.database import constant
from levada.sql.expressions import Literal, literal
from levada.sql.forms import native
from levada.sql.settings import trying
from levada.sql.syntax.type_names import TYPE_NAMES
from levada.sql.types import DataType

_INTEGER_SUFFIXES = {"Y": (types.TINYINT, 7), "S": (types.SMALLINT, 15), "L": (types.BIGINT, 63)}
_LARGEST = {types.FLOAT: Decimal("3.4028234663852886e38"), types.DOUBLE: Decimal("1.7976931348623157e308")}


def number(text: str, suffix: str = "") -> Literal:
    if len(text.lower().partition("e")[2]) > 10:
        raise LevadaError(f"the exponent of {text[:50]} is too large")
    value, is_whole = Decimal(text), text.lstrip("-").isdigit()
    if suffix in _INTEGER_SUFFIXES:
        integral, bits = _INTEGER_SUFFIXES[suffix]
        if not (is_whole and -(2**bits) <= value < 2**bits):
            raise LevadaError(f"the number {text[:50]} is not a {integral}")
        return Literal(integral, int(value))
    if suffix in ("F", "D") or (not suffix and "e" in text.lower()):
        floating = types.FLOAT if suffix == "F" else types.DOUBLE
        if value.copy_abs() > _LARGEST[floating]:
            raise LevadaError(f"the number {text[:50]} is too large for a {floating}")
        return Literal(floating, struct.unpack("f", struct.pack("f", float(text)))[0] if suffix == "F" else float(text))
    if is_whole and not suffix and -(2**63) <= value < 2**63:
        return literal(int(value))
    result = literal(value or value.copy_abs())
    if isinstance(result.type, types.DecimalType) and result.type.precision > types.MAX_PRECISION:
        raise LevadaError(f"the number {text[:50]} has more than {types.MAX_PRECISION} digits")
    return result


def typed_text(word: str, text: str) -> Literal:
    """A constant such as `DATE '2025-01-31'` or `X'1F'`."""
    if word == "TIME":
        raise UnsupportedError("the embedded engine has no type time")
    if word == "X":
        if not re.fullmatch("[0-9a-fA-F]*", text):
            raise LevadaError(f"X'{text[:50]}' is not hexadecimal")
        return literal(bytes.fromhex("0" * (len(text) % 2) + text))
    target = TYPE_NAMES[word.lower()]
    if (result := datetime_literal(text, target)) is None:
        raise LevadaError(f"'{text[:50]}' is not a {target}")
    return result


def datetime_literal(text: str, target: DataType) -> Literal | None:
    """The date or timestamp that `text` spells, if it does."""
    with trying():
        moment = cast(literal(text), target)
    if isinstance(moment, Literal):
        return moment
    count = constant(native("$0 - DATE '1970-01-01'" if target == types.DATE else "epoch_us($0)", types.BIGINT, moment))
    return None if count is None else Literal(target, count)
