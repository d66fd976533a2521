"""The flat records of a classic export. DSX, XML and ISX are all read into them."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from msgspec import Struct

from levada.migrate.model import Connection, Job, ParameterSet, Routine, Unreadable
from levada.migrate.readers.limits import Broken

Item = Job | ParameterSet | Routine | Connection | Unreadable
Fields = dict[str, str]

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")
_ESCAPE = re.compile(r'\\(?:([\\"])|\(([0-9A-Fa-f]{1,5})\))')


class Record(Struct):
    fields: Fields = {}
    collections: dict[str, list[Fields]] = {}

    def get(self, name: str) -> str:
        return self.fields.get(name, "")

    def ids(self, name: str) -> list[str]:
        return [each.strip() for each in self.get(name).split("|") if each.strip()]

    def rows(self, collection: str) -> list[Fields]:
        return self.collections.get(collection, [])


def stem(source: str) -> str:
    return PurePosixPath(source.replace("\\", "/").replace("!", "/")).stem


def unreadable(source: str, reason: str, name: str = "") -> Unreadable:
    return Unreadable(name=name or stem(source), source=source, reason=reason)


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return whole_characters(_ESCAPE.sub(lambda found: found[1] or chr(int(found[2], 16)), text))


def whole_characters(text: str) -> str:
    """Joins surrogate pairs, which are escaped half by half, and replaces a lone half."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def number(fields: Fields, name: str) -> int:
    written = fields.get(name, "").strip() or "0"
    if not _WHOLE_NUMBER.fullmatch(written):
        raise Broken(f"the {name} of {fields.get('Name', 'a record')} is not a whole number")
    return int(written)


def position(x: str, y: str) -> tuple[int, int] | None:
    found = [re.match(r"\s*-?[0-9]{1,9}", each) for each in (x, y)]
    return (int(found[0][0]), int(found[1][0])) if found[0] and found[1] else None
