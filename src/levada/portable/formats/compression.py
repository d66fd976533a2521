"""Text files, compressed or not."""

from __future__ import annotations

import codecs
import importlib
import os
import shutil
import sys
from typing import IO, Any

from levada.portable.refusal import RefusalError

COMPRESSED_SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2", "zstd": ".zst"}
_CODECS_BY_SUFFIX = {".gz": "gzip", ".bz2": "bzip2", ".zst": "zstd", ".zstd": "zstd"}
COPY_BYTES = 2**20


def compression_of(path: str) -> str | None:
    return _CODECS_BY_SUFFIX.get(path[path.rfind(".") :].lower())


def codec_module(compression: str) -> Any:
    zstd = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    return importlib.import_module({"gzip": "gzip", "bzip2": "bz2", "zstd": zstd}[compression])


def open_compressed(path: str, mode: str, compression: str | None, **text: Any) -> IO[Any]:
    opener = codec_module(compression).open if compression in COMPRESSED_SUFFIXES else open
    return opener(path, mode, **text)


def rewrite_text(path: str, found: str | None, wanted: str | None, encoding: str, heading: str = "") -> None:
    """Give a UTF-8 file another compression, another encoding, or a first line."""
    original = f"{path}.utf8"
    os.rename(path, original)
    # With no text to change, the bytes are copied as they are.
    as_text = bool(heading) or codecs.lookup(encoding).name != "utf-8"
    reading, writing = ({"encoding": name, "newline": ""} if as_text else {} for name in ("utf-8", encoding))
    try:
        with open_compressed(original, "rt" if as_text else "rb", found, **reading) as source:  # noqa: SIM117
            with open_compressed(path, "wt" if as_text else "wb", wanted, **writing) as target:
                target.write(heading if as_text else b"")
                shutil.copyfileobj(source, target, COPY_BYTES)
    except UnicodeEncodeError as error:
        raise RefusalError(f'{encoding} cannot hold the character "{error.object[error.start]}"') from None
    os.unlink(original)
