"""Finds a quote that is still open at the end of a UTF-8 file.

DuckDB drops the rest of such a file without a word whenever it reads it on one thread, as it does among many files.
"""

from __future__ import annotations

import re

from levada.connectors.formats.csv.dialect import Dialect
from levada.connectors.text import records
from levada.connectors.text.encodings import UTF8
from levada.portable.formats.compression import COPY_BYTES, compression_of

_TAIL_BYTES = 2**14


def ends_inside_quotes(path: str, dialect: Dialect) -> bool:
    """The last quote that is not one of a pair would have to start a field. Only then is the file parsed."""
    if not dialect.quote:
        return False
    before = _before_last_lone_quote(path, dialect.quote.encode())
    if before is None or before not in f"\r\n {dialect.separator}\ufeff".encode():
        return False
    if not compression_of(path) and _closes_last_value(path, dialect):
        return False
    try:
        return not all(re.fullmatch(dialect.record, each[0]) for _, each in records.blocks(path, UTF8, dialect.record))
    except records.EncodingError:
        return True


def _closes_last_value(path: str, dialect: Dialect) -> bool:
    """Whether the lone quote before the last can only have opened a value, since it starts a field and text follows."""
    quote, edges = dialect.quote.encode(), f"\r\n{dialect.separator}".encode()
    pieces = records.last_bytes(path, COPY_BYTES).lstrip(quote).replace(quote * 2, b"").rsplit(quote, 2)
    return len(pieces) == 3 and pieces[0][-1] in edges and pieces[1][0] not in edges + b" "


def _before_last_lone_quote(path: str, quote: bytes) -> bytes | None:
    def found_in(text: bytes) -> bytes | None:
        start, lone, _ = text.replace(quote * 2, b"").rpartition(quote) if quote in text else (b"", b"", b"")
        return start[-1:] if lone else None

    if not compression_of(path):
        tail = records.last_bytes(path, _TAIL_BYTES)
        if len(tail) < _TAIL_BYTES:
            return found_in(tail)
        if (before := found_in(tail.lstrip(quote))) is not None:
            return before
    before, carried = None, b""
    for block in records.byte_blocks(path):
        # A run of quotes may go on in the next block.
        text = carried + block
        settled = text.rstrip(quote)
        before, carried = found if (found := found_in(settled)) is not None else before, text[len(settled) :]
    return b"" if len(carried) % 2 else before
