"""Local copies of objects. Each has the object's full length from the start, and is filled in as far as it is read."""

from __future__ import annotations

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from levada.connectors.object_store.addresses import COPIES
from levada.connectors.object_store.objects import PART_BYTES, Entry, Objects, in_parallel
from levada.errors import LevadaError
from levada.sql.database import scratch

Span = tuple[int, int]
_FOOTER_BYTES = 2**16
_WORTH_SKIPPING = 2**18
"""Fewer bytes than this cost less than another request does."""


def without(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    """Neither list overlaps itself."""
    left, pending = [], sorted(holes, reverse=True)
    for start, end in sorted(spans):
        while pending and pending[-1][0] < end:
            low, high = pending[-1]
            left.append((start, low))
            start = max(start, high)
            if high > end:
                break
            pending.pop()
        left.append((start, end))
    return [(start, end) for start, end in left if start < end]


class Copies:
    def __init__(self, folder: Callable[[], str]) -> None:
        self._folder = folder
        self._origins: dict[str, tuple[Objects, Entry]] = {}
        self._missing: dict[str, list[Span]] = {}

    def named(self, text: str) -> str:
        """`text` with URLs in place of the copies' paths."""
        if COPIES not in text:
            return text
        return re.sub(rf"(?:file:/*)?{re.escape(self._folder())}/{COPIES}/[0-9a-f]+/(\w+)/", r"\1://", text)

    def place(self, objects: Objects, url: str, entry: Entry) -> str:
        """Where the copy of `entry` lies. It is empty until it is fetched."""
        # A folder for each object keeps apart its versions, and the keys that a disk would take for one name.
        digest = hashlib.sha256(repr((entry.url, entry.size, entry.version.get("e_tag"))).encode()).hexdigest()[:24]
        file = f"{self._folder()}/{COPIES}/{digest}/{url.replace('://', '/', 1)}"
        if file not in self._origins:
            try:
                os.makedirs(os.path.dirname(file), exist_ok=True)
                with open(file, "wb") as stream:
                    stream.truncate(entry.size)
                os.utime(file, (entry.modified, entry.modified))
            except OSError as error:
                raise _no_room(url, error) from None
            self._origins[file], self._missing[file] = (objects, entry), without([(0, entry.size)], ())
        return file

    def fetch(self, files: Iterable[str]) -> None:
        self._fill({file: [] for file in files})

    def fetch_ends(self, files: Iterable[str], length: int = 2**20) -> None:
        """Enough for a header or a footer."""
        self._fill({file: [(length, self._size(file) - length)] for file in files})

    def fetch_footers(self, files: Collection[str]) -> None:
        """Of Parquet files, which end with their footer's length and four letters."""
        self._fill({file: [(0, self._size(file) - _FOOTER_BYTES)] for file in files})
        starts = {}
        for file in filter(self._missing.get, files):
            with open(file, "rb") as stream:
                starts[file] = stream.seek(-8, os.SEEK_END) - int.from_bytes(stream.read(4), "little")
        self._fill({file: [(0, start)] for file, start in starts.items()})

    def fetch_columns(self, files: Iterable[str], wanted: Collection[str], others: Collection[str]) -> None:
        """All of these Parquet files but the chunks of the `others` columns."""
        from levada.connectors.files.listing import file_list

        if not (unfinished := list(filter(self._missing.get, files))):
            return
        # DuckDB numbers the names that repeat in another letter case.
        kept = {spelling.lower() for name in wanted for spelling in (name, re.sub(r"_\d+$", "", name))}
        skipped = {name.lower() for name in others}
        start = "least(data_page_offset, CASE WHEN dictionary_page_offset > 0 THEN dictionary_page_offset END)"
        chunks = f"SELECT file_name, path_in_schema, {start} AS start, total_compressed_size"
        with scratch() as connection:
            found = connection.execute(
                f"{chunks} FROM parquet_metadata({file_list(unfinished)}) ORDER BY start"
            ).fetchall()
        holes: dict[str, list[Span]] = defaultdict(list)
        for file, path, offset, size in found:
            parts = path.lower().split(", ")
            owners = {", ".join(parts[: at + 1]) for at in range(len(parts))}
            if offset and owners & skipped and not owners & kept:
                follows = holes[file] and holes[file][-1][1] == offset
                holes[file].append((holes[file].pop()[0] if follows else offset, offset + size))
        self._fill({file: holes[file] for file in unfinished})

    def _size(self, file: str) -> int:
        return self._origins[file][1].size

    def _fill(self, holes: Mapping[str, Sequence[Span]]) -> None:
        """Fetch what is missing of each file, outside its holes."""
        needed = {
            file: spans
            for file, left in holes.items()
            if (spans := without(self._missing[file], [each for each in left if each[1] - each[0] >= _WORTH_SKIPPING]))
        }
        parts = [
            (file, at, min(at + PART_BYTES, end))
            for file, spans in needed.items()
            for start, end in spans
            for at in range(start, end, PART_BYTES)
        ]
        in_parallel(self._fetch_part, parts, threads=8 if len(parts) > 2 * len(needed) else 16)
        for file, spans in needed.items():
            self._missing[file] = without(self._missing[file], spans)
            # DuckDB caches a file's bytes until its time changes, so each state of a copy has a time of its own.
            modified = self._origins[file][1].modified + sum(end - start for start, end in self._missing[file]) % 10**8
            os.utime(file, (modified, modified))

    def _fetch_part(self, part: tuple[str, int, int]) -> None:
        file, start, end = part
        objects, entry = self._origins[file]
        content = objects.part(entry, start, end)
        try:
            with open(file, "r+b") as stream:
                stream.seek(start)
                stream.write(content)
        except OSError as error:
            raise _no_room(entry.url, error) from None


def _no_room(url: str, error: OSError) -> LevadaError:
    hint = "Objects are read through the temporary folder, which TMPDIR can move."
    return LevadaError(f"cannot keep a copy of {url}: {error.strerror}", hint=hint)
