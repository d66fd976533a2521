"""Splits a text file into numbered records, a block at a time, for DuckDB to parse further.

This is the careful way to read: any encoding and line ending, and each record knows its line.
"""

from __future__ import annotations

import codecs
import collections
import itertools
import operator
import os
import re
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import msgspec

from levada.connectors.files.listing import shown
from levada.errors import LevadaError, Location
from levada.portable.formats.compression import codec_module, compression_of, open_compressed
from levada.sql.printing.duckdb_text import quote_text

MAX_RECORD_CHARACTERS = 64 * 2**20
LINE_END = r"(?:\r\n|\n|\r)"
LINE = rf"[^\r\n]*+{LINE_END}"
_BLOCK_BYTES = 2**20


class EncodingError(LevadaError):
    """A file is not in the encoding that it was read with."""


@contextmanager
def reported(path: str) -> Iterator[None]:
    damage = codec_module("zstd").ZstdError if compression_of(path) == "zstd" else zlib.error
    try:
        yield
    except (OSError, EOFError, damage) as error:
        raise LevadaError(f"cannot read {shown(path)}: {getattr(error, 'strerror', None) or error}") from None


def open_bytes(path: str) -> IO[bytes]:
    return open_compressed(path, "rb", compression_of(path))


def codec_name(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
        "a".encode(name)  # Fails for codecs that are not text encodings, such as base64.
    except (LookupError, ValueError):
        raise LevadaError(f'there is no encoding "{encoding}"', hint="Examples: UTF-8, windows-1252, UTF-16.") from None
    return "utf-8-sig" if name == "utf-8" else name


def byte_blocks(path: str) -> Iterator[bytes]:
    with reported(path), open_bytes(path) as file:
        while block := file.read(_BLOCK_BYTES):
            yield block


def whole_lines(path: str) -> Iterator[bytes]:
    """As `byte_blocks`, but each ends with a line, unless that is longer than a block."""
    with reported(path), open_bytes(path) as file:
        while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
            yield block


def first_bytes(path: str, count: int) -> bytes:
    with reported(path), open_bytes(path) as file:
        return file.read(count)


def last_bytes(path: str, count: int) -> bytes:
    """The end of a file's text, a block at most. An archive is read through, which finds any damage."""
    if compression_of(path):
        return b"".join(collections.deque(byte_blocks(path), maxlen=2))[-count:]
    with reported(path), open(path, "rb", buffering=0) as file:
        return os.pread(file.fileno(), count, max(file.seek(0, os.SEEK_END) - count, 0))


def numbered(path: str, encoding: str, record: str = LINE) -> Iterator[tuple[int, str]]:
    """Each record with the number of its first line."""
    for line, block in blocks(path, encoding, record, size=4096):
        for each in block:
            yield line, each
            line += max(each.count("\n"), 1)


def blocks(path: str, encoding: str, record: str = LINE, size: int = _BLOCK_BYTES) -> Iterator[tuple[int, list[str]]]:
    """Lists of records with their line endings, each with the number of its first line."""
    decoder, one, many = codecs.getincrementaldecoder(encoding)(), re.compile(record), re.compile(f"(?:{record})*+")
    line, text, ended = 1, "", False
    try:
        with reported(path), open_bytes(path) as file:
            while text or not ended:
                data = file.read(max(size, len(text)))
                ended = not data
                text += decoder.decode(data, final=ended)
                text += "\n" if ended and text and text[-1] not in "\r\n" else ""
                # A final \r may be half of a \r\n.
                found = many.match(text, 0, len(text) - (text.endswith("\r") and not ended))
                end = found.end() if found else 0
                records = one.findall(text, 0, end)
                if not end and text and (ended or len(text) > MAX_RECORD_CHARACTERS):
                    records = [_first_line(text, Location(shown(path), line))]
                    end = len(records[0])
                if records:
                    yield line, records
                    line += _line_count(text[:end])
                    text = text[end:]
    except UnicodeError as error:
        before = error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
        raise EncodingError(
            f"this line is not valid {encoding.removesuffix('-sig').upper()} text",
            Location(shown(path), line + _line_count(text) + before),
            'Name the file\'s encoding in the options, such as "encoding": "windows-1252".',
        ) from None


def _first_line(text: str, place: Location) -> str:
    """What is left to do with a record whose quote never closes."""
    if not (found := re.match(LINE, text)):
        raise LevadaError(f"a record may have {MAX_RECORD_CHARACTERS // 2**20} million characters at most", place)
    return found[0]


def _line_count(text: str) -> int:
    return text.count("\n") or text.count("\r")


class Spool:
    """Files as records, kept in a scratch folder."""

    def __init__(self, folder: str, encoding: str, record: str = LINE) -> None:
        self._folder, self._encoding, self._record = folder, encoding, record
        self._spooled: dict[tuple[str, ...], tuple[str, int]] = {}

    def relation(self, files: Sequence[str]) -> str:
        """A subquery with `file_index`, `file`, `line` and `raw`, which has no line ending."""
        key = tuple(files)
        if key not in self._spooled:
            self._spooled[key] = self._write(files)
        path, longest_line = self._spooled[key]
        columns = "{file_number: 'BIGINT', file: 'VARCHAR', lines: 'BIGINT[]', records: 'VARCHAR[]'}"
        spooled = (
            f"read_json({quote_text(path)}, format = 'newline_delimited', columns = {columns},"
            f" hive_partitioning = false, maximum_object_size = {longest_line + 1})"
        )
        rows = f"SELECT file_number AS file_index, file, unnest(lines) AS line, unnest(records) AS raw FROM {spooled}"
        return f"({rows})"

    def _write(self, files: Sequence[str]) -> tuple[str, int]:
        largest = 4 * _BLOCK_BYTES
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as spool:
            for number, path in enumerate(files):
                for first, records in blocks(path, self._encoding, self._record):
                    heights = map(max, map(operator.methodcaller("count", "\n"), records), itertools.repeat(1))
                    lines = list(itertools.accumulate(heights, initial=first))[:-1]
                    bare = list(map(operator.methodcaller("rstrip", "\r\n"), records))
                    block = {"file_number": number, "file": shown(path), "lines": lines, "records": bare}
                    largest = max(largest, spool.write(msgspec.json.encode(block) + b"\n"))
        return spool.name, largest
