"""Finds the encoding of a text file that does not state one."""

from __future__ import annotations

import codecs
import collections
import itertools

from levada.connectors.text import records

UTF8 = records.codec_name("UTF-8")
_BLOCK_BYTES = 2**20
_EVIDENCE_LINES = 1000
_USUAL = (
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp874", "cp932", "cp949", "gb18030", "big5", "euc-jp"),
    *(f"cp{number}" for number in range(1250, 1258)),
    *("iso8859-2", "koi8-r", "mac-roman", "cp850"),
)
_NO_EVIDENCE = 0.005
"""What chardet scores when all it has is a stray é or £."""


def is_utf8(path: str) -> bool:
    try:
        collections.deque(codecs.iterdecode(records.byte_blocks(path), "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def utf8_start(path: str) -> str | None:
    """The text of a file's first block, if that is UTF-8."""
    start = records.first_bytes(path, _BLOCK_BYTES)
    try:
        text = codecs.utf_8_decode(start)[0]
    except UnicodeDecodeError:
        return None
    return None if b"\0" in start[:4096] else text.removeprefix("\ufeff")


def starts_as_utf8(path: str) -> bool:
    return utf8_start(path) is not None


def encoding_of(path: str) -> str:
    """UTF-8 also for a file that is damaged or is not text, so that reading it locates the fault."""
    head = records.first_bytes(path, 4096)
    if b"\0" in head.partition(b"\n")[0] or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        found = _detected(head)
        return found if found.startswith("utf") else UTF8
    if head.startswith(codecs.BOM_UTF8) or is_utf8(path):
        return UTF8
    every_line = itertools.chain.from_iterable(
        each.splitlines() for each in records.whole_lines(path) if not each.isascii()
    )
    lines = list(itertools.islice(itertools.filterfalse(bytes.isascii, every_line), _EVIDENCE_LINES))
    # No one encoding reads a file that is partly UTF-8. A legacy line passes for it only by rare chance.
    passing = sum(each.decode(errors="ignore").encode() == each for each in lines)
    return UTF8 if passing * 5 >= len(lines) else _detected(b"\n".join(lines))


def _detected(sample: bytes) -> str:
    import chardet

    found = chardet.detect(sample, include_encodings=_USUAL, compat_names=False, no_match_encoding=None)
    if not found["encoding"]:
        return UTF8
    return records.codec_name(found["encoding"] if found["confidence"] > _NO_EVIDENCE else "cp1252")
