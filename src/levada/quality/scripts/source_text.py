"""Reads a script as people save it: in any usual encoding, and perhaps with the quotes that a manual put round it."""

from __future__ import annotations

import codecs
import io
import os
import re
import tokenize

from levada.access import OPENING
from levada.errors import LevadaError
from levada.spec import Text

_LARGEST_BYTES = 4 * 2**20
_WRAPPED = re.compile(r"\A(\s*)[“”](.*)[“”](\s*)\Z", re.DOTALL)


def resolved(source: Text) -> str:
    """A script's path is relative to the file that names it."""
    document = source.location.file if source.location else ""
    beside = os.path.dirname(document) if os.path.isfile(document) else ""
    return os.path.normpath(os.path.join(beside, os.path.expanduser(source)))


def read(source: Text) -> str:
    OPENING.get()(path := resolved(source))
    try:
        with open(path, "rb") as file:
            data = file.read(_LARGEST_BYTES + 1)
    except OSError as error:
        hint = "The path is relative to the file that holds the rule."
        raise LevadaError(f'cannot read the script "{path}": {error.strerror}', source.location, hint) from None
    if len(data) > _LARGEST_BYTES:
        raise LevadaError(f'the script "{path}" is larger than 4 MB', source.location)
    text = _decoded(data, path)
    if text is None or "\0" in text:
        hint = "A script is source code. Save it as UTF-8."
        raise LevadaError(f'the script "{path}" is not text in a known encoding', source.location, hint)
    return text


def tidied(text: str) -> str:
    """Lines keep their numbers."""
    return _WRAPPED.sub(r"\1\2\3", re.sub(r"\r\n?", "\n", text.lstrip("\ufeff")))


def _decoded(data: bytes, path: str) -> str | None:
    try:
        return data.decode(_encoding(data, path))
    except (UnicodeError, LookupError):
        return None


def _encoding(data: bytes, path: str) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        declared = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        data.decode(declared)
    except (SyntaxError, UnicodeError):
        pass
    else:
        return declared
    if _is_chinese(data):
        return "gb18030"
    from levada.connectors.text.encodings import encoding_of

    return encoding_of(path)


def _is_chinese(data: bytes) -> bool:
    """A few characters are too little for a detector. An accented letter before a plain one is outside GB 2312."""
    try:
        foreign = [each for each in data.decode("gb18030") if not each.isascii()]
    except UnicodeError:
        return False
    return sum(bool(each.encode("gb2312", "ignore")) for each in foreign) >= 0.8 * len(foreign)
