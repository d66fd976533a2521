"""Checksums and message digests."""

from __future__ import annotations

import hashlib
import zlib
from functools import partial
from typing import Any

from levada.sql.binding.coercion import expect
from levada.sql.expressions import NULL, Expr, literal
from levada.sql.forms import arrow, fail, lambda_of, let, native, when
from levada.sql.functions.nested._containers import mapped
from levada.sql.functions.text._text import (
    beyond_ascii,
    by_choice,
    byte_codes,
    characters,
    from_hex,
    hex_number,
    integer,
    text,
)
from levada.sql.registry import call, function, with_defaults
from levada.sql.types import BIGINT, BINARY, BOOLEAN, STRING

_ALL_ONES = 0xFFFFFFFF
_HMAC_ALGORITHMS = {"MD5": "md5", **{f"SHA{dash}{n}": f"sha{n}" for n in (1, 224, 256, 384, 512) for dash in ("", "-")}}


def _hex_digests(algorithm: str, values: Any) -> Any:
    import pyarrow as pa

    digest = getattr(hashlib, algorithm)
    return pa.array([None if each is None else digest(each).hexdigest() for each in values.to_pylist()], pa.string())


_BY_HASHLIB = {name: partial(_hex_digests, name) for name in ("sha224", "sha384", "sha512")}
"""The digests that DuckDB lacks."""


def _message(value: Expr) -> Expr:
    """DuckDB digests text as its UTF-8 bytes, with no cast."""
    return value if value.type == STRING else expect(value, BINARY)


def _digest(algorithm: str, value: Expr) -> Expr:
    if algorithm in _BY_HASHLIB:
        return arrow(algorithm, _BY_HASHLIB[algorithm], STRING, expect(value, BINARY))
    return native(f"{algorithm}($0)", STRING, _message(value))


@function("md5")
def md5(value: Expr) -> Expr:
    return _digest("md5", value)


@function("sha1", "sha")
def sha1(value: Expr) -> Expr:
    return _digest("sha1", value)


@function("sha2")
def sha2(value: Expr, bits: Expr) -> Expr:
    value = _message(value)
    forms = {size: partial(_digest, f"sha{size or 256}", value) for size in (0, 224, 256, 384, 512)}
    return by_choice(integer(bits), forms, NULL, STRING)


@function("crc32")
def crc32(value: Expr) -> Expr:
    # Each entry is what one byte does to a register of zeros.
    table = str([zlib.crc32(bytes([byte]), _ALL_ONES) ^ _ALL_ONES for byte in range(256)])
    template = "xor(CAST($2 AS BIGINT[])[(xor($0, $1) & 255) + 1], $0 >> 8)"
    step = lambda_of(lambda crc, byte: native(template, BIGINT, crc, byte, table), BIGINT, BIGINT)
    octets = mapped(byte_codes(_message(value)), hex_number)
    if value.type == STRING:
        is_ascii = native("$0 <> '' AND NOT $1", BOOLEAN, value, beyond_ascii(value))
        codes = mapped(characters(value), lambda each: native("CAST(unicode($0) AS BIGINT)", BIGINT, each))
        octets = when(is_ascii, codes, octets)
    return native("xor(list_reduce($0, $1, $2), $2)", BIGINT, octets, step, _ALL_ONES)


@function("hmac", label=with_defaults("SHA-256", after=2))
def hmac(key: Expr, message: Expr, algorithm: Expr | None = None) -> Expr:
    key, message, algorithm = expect(key, BINARY), expect(message, BINARY), text(algorithm or literal("SHA-256"))
    forms = {name: partial(_signed, digest, key, message) for name, digest in _HMAC_ALGORITHMS.items()}
    signature = by_choice(call("upper", algorithm), forms, fail("hmac has no algorithm ", algorithm), BINARY)
    template = (
        "CASE WHEN $0 IS NULL OR $1 IS NULL OR $2 IS NULL THEN NULL WHEN octet_length($0) = 0 THEN $3 ELSE $4 END"
    )
    return native(template, BINARY, key, message, algorithm, fail("the key for hmac is empty"), signature)


def _signed(algorithm: str, key: Expr, message: Expr) -> Expr:
    block = 128 if algorithm in ("sha384", "sha512") else 64

    def keyed_digest(secret: Expr, pad: bytes, content: Expr) -> Expr:
        template = "CAST(xor(CAST($0 AS BIT), CAST(repeat($1, $2) AS BIT)) AS BLOB) || $3"
        return from_hex(_digest(algorithm, native(template, BINARY, secret, pad, block, content)))

    short = native(
        "CASE WHEN octet_length($0) > $1 THEN $2 ELSE $0 END", BINARY, key, block, from_hex(_digest(algorithm, key))
    )
    return let(
        call("rpad", short, literal(block)), lambda it: keyed_digest(it, b"\x5c", keyed_digest(it, b"\x36", message))
    )
