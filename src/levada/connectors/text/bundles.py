"""Joins small UTF-8 files end to end, since DuckDB takes longer to start on a file than to parse 100 kB of it."""

from __future__ import annotations

import codecs
import itertools
import re
import shutil
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from levada.connectors.text import records
from levada.portable.formats.compression import compression_of

FEWEST_FILES = 20
_SMALL_BYTES = 2**16
_LINE_END = re.compile(records.LINE_END.encode())


class _Piece(NamedTuple):
    path: str
    line_end: bytes = b""
    """Empty for a file that is left as it is."""
    header: bytes = b""
    rows: bytes = b""


def bundled(paths: Sequence[str], has_header: bool, folder: str) -> list[str]:
    """For each path, the file that holds its rows. Neighbours share one, under the first one's header line."""
    if len(paths) * _SMALL_BYTES > shutil.disk_usage(folder).free // 2:
        return list(paths)
    holders: list[str] = []
    # DuckDB takes one kind of line ending in a file.
    for line_end, pieces in itertools.groupby((_piece(each, has_header) for each in paths), lambda each: each.line_end):
        if not line_end:
            holders += (each.path for each in pieces)
            continue
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as bundle:
            for at, piece in enumerate(pieces):
                bundle.write(piece.rows if at else piece.header + piece.rows)
                holders.append(bundle.name)
    return holders


def _piece(path: str, has_header: bool) -> _Piece:
    if compression_of(path) or len(text := records.first_bytes(path, _SMALL_BYTES)) == _SMALL_BYTES:
        return _Piece(path)
    text = text.removeprefix(codecs.BOM_UTF8)
    if not (first := _LINE_END.search(text)):
        return _Piece(path)
    text += first[0] * (not text.endswith((b"\r", b"\n")))
    start = first.end() * has_header
    return _Piece(path, first[0], text[:start], text[start:]) if text.endswith(first[0]) else _Piece(path)
