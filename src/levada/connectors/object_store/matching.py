"""Finds a source's files in object storage, by the same rules as on a disk."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterator, Sequence

from levada.connectors.object_store.session import current
from levada.connectors.tables import NoFilesError
from levada.errors import suggestion
from levada.portable.publishing.datasets import is_hidden


def fixed_part(url: str) -> str:
    """The folder above the first wildcard, or else all of `url`."""
    return re.sub(r"/[^/]*[*?\[{].*", "", url, flags=re.DOTALL)


def _depths(pattern: Sequence[str], parts: Sequence[str]) -> set[int]:
    """Each number of leading `parts` that the pattern matches."""
    depths = {0}
    for wanted in pattern:
        if wanted == "**":
            start = min(depths, default=len(parts) + 1)
            end = next((at for at in range(start, len(parts)) if is_hidden(parts[at])), len(parts))
            depths = set(range(start, end + 1))
        else:
            depths = {
                at + 1
                for at in depths
                if at < len(parts)
                and (parts[at] == wanted or (fnmatch.fnmatchcase(parts[at], wanted) and not is_hidden(parts[at])))
            }
    return depths


def matches(url: str, patterns: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each object, with the file or folder above it that `url` names. `patterns` spell out the URL's braces."""
    stores = current()
    if exact := stores.under(url):
        yield from ((each, url) for each in exact)
        return
    is_found = False
    for pattern in patterns if fixed_part(url) != url else ():
        top = fixed_part(pattern)
        wanted = pattern[len(top) :].split("/")[1:]
        for each in stores.under(top, False, wanted[0]) if wanted else stores.under(top):
            parts = each[len(top) :].split("/")[1:]
            for depth in sorted(_depths(wanted, parts)):
                is_found = True
                yield each, "/".join([top, *parts[:depth]])
    if not is_found:
        name = url.rpartition("/")[2]
        raise NoFilesError(f"nothing matches {url}", hint=suggestion(name, stores.objects.neighbours(url)))
