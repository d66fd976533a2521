"""Chooses where DuckDB cuts large text files into buffers, one for each thread at a time.

Its reader can drop or garble rows without a word if a cut is next to a blank line, inside a DOS line ending that a
quote follows, or just before a quoted value that starts with a line break.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from levada.connectors.files.failures import UntidyFileError
from levada.connectors.text import records
from levada.portable.formats.compression import compression_of

_SIZED = ", buffer_size = "
"""With no `max_line_size` beside it, which would cut each buffer further."""
_FOR_SAMPLES, _USUAL, _LARGEST = 2**21, 8_000_000, 2**25
_ROWS = 200_000
"""More than a row group, even after a mild filter. DuckDB copies smaller batches once more, to merge them."""
_SHARE_OF_MEMORY = 16
_MOST_TRIES, _STEP = 1000, 7
_BLANK_DOS_LINE = re.compile(rb"\n\r|\r\r\n")


def buffer_settings(paths: Sequence[str], quote: str = "", *, is_sample: bool, in_sequence: bool = False) -> str:
    """What to add to `read_csv`'s arguments."""
    with records.reported(paths[0]):
        sizes = {each: os.path.getsize(each) for each in paths if not compression_of(each)}
    if is_sample:
        # By default 32 MB are loaded before the first row comes.
        starts = {path: min(size, _LARGEST) for path, size in sizes.items()}
        return f", parallel = false{_SIZED}{_harmless(starts, _FOR_SAMPLES, '')}"
    large = {path: size for path, size in sizes.items() if size > _USUAL}
    if any(map(_ends_in_long_line, large)):
        raise UntidyFileError("a line is too long for the quick reader")
    if in_sequence:
        return f", parallel = false{_SIZED}{_harmless(large, _LARGEST, '')}"
    if not large:
        return ""
    frugal, roomy = _harmless(large, _USUAL, quote), _harmless(large, _quickest(large), quote)
    memory = "parse_formatted_bytes(current_setting('memory_limit')) // current_setting('threads')"
    return f"{_SIZED}CASE WHEN {memory} < {roomy * _SHARE_OF_MEMORY} THEN {frugal} ELSE {roomy} END"


def _ends_in_long_line(path: str) -> bool:
    """DuckDB drops a last line that is longer than a buffer."""
    tails = (records.last_bytes(path, count).rstrip(b"\r\n") for count in (2**12, _FOR_SAMPLES))
    return not any(b"\n" in each or b"\r" in each for each in tails)


def _quickest(sizes: Mapping[str, int]) -> int:
    """The threads get equally many buffers, so that they end together."""
    path, threads = max(sizes, key=sizes.__getitem__), os.cpu_count() or 1
    start = records.first_bytes(path, 2**16)
    wanted = max(_ROWS * len(start) // (start.count(b"\n") + 1), _USUAL)
    if wanted > _LARGEST or not (rounds := sizes[path] // (threads * wanted)):
        return _USUAL
    return sizes[path] // (threads * rounds) + 1


def _harmless(sizes: Mapping[str, int], least: int, quote: str) -> int:
    """The first buffer size from `least` that cuts no file badly. Quotes matter only to a parallel reading."""
    cut = {path: size for path, size in sizes.items() if size > least}
    for buffer in range(least, least + _MOST_TRIES * _STEP, _STEP):
        if not any(_is_cut_badly(path, size, buffer, quote.encode()) for path, size in cut.items()):
            return buffer
    raise UntidyFileError("the CSV reader cannot divide this text")


def _is_cut_badly(path: str, size: int, buffer: int, quote: bytes) -> bool:
    opens_with_break = re.compile(rb"[,;|\t\n]" + re.escape(quote) + rb"[\r\n]")
    with records.reported(path), open(path, "rb", buffering=0) as file:
        for cut in range(buffer, size, buffer):
            around = os.pread(file.fileno(), 256, cut - 3)
            if _BLANK_DOS_LINE.search(around, 0, 7):
                return True
            is_at_edge = around.startswith(b"\r\n" + quote, 2) or b"\n\n" in around[:7]
            if quote and (is_at_edge or opens_with_break.search(around)):
                return True
    return False
