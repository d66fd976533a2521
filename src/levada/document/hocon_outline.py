"""A first pass over HOCON text, for what the parser does not offer: positions, and includes under our limits.

It yields one text for the parser. Includes are spliced in, and each object gains a key that says where it was written.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator

from msgspec import Struct, structs

from levada.document.files import read_text
from levada.document.includes import IncludeLimits
from levada.document.params import Bindings
from levada.document.remote import is_url, local_file, read_url
from levada.document.tree import MAX_BYTES, Origin, TooLargeError, check_depth, check_size
from levada.errors import LevadaError, Location, located

MARK = "\U000f0002"
KeyPath = tuple[str, ...]
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_TOKEN = re.compile(
    r"(?P<blank>(?:[^\S\n]|\ufeff)+|(?:#|//)[^\n]*)"
    r"|(?P<substitution>\$\{[^{}\n]*+\})"
    rf'|(?P<quoted>"""(?s:.*?)(?:"{{3,}}|\Z)|{_STRING})'
    r"|(?P<sign>[{}\[\],:=\n]|\+=)"
    r'|(?P<word>(?:[^\s\ufeff"{}\[\],:=#$+/]|/(?!/))++|"[^\n]*|.)'
    r"|(?P<end>\Z)"
)
_INCLUDE = re.compile(rf"include\s*(?P<how>(?:\w+\(\s*){{0,2}})(?P<name>{_STRING})(?:[ \t]*\))*")
_ENDS_VALUE = ("\n", ",", "}", "]", "")


class Spot(Struct, eq=False):
    """Where a value and its parts were written."""

    location: Location
    key_location: Location | None = None
    keys: dict[str, Spot] = {}
    items: list[Spot] = []


class Piece(Struct, eq=False):
    """Text for the parser, and the place in a file that it stands for."""

    text: str
    origin: Origin
    offset: int


class Substitution(Struct, eq=False):
    piece: Piece
    path: KeyPath
    optional: bool


class Assignment(Struct):
    path: KeyPath
    size: int
    substitutions: list[Substitution]


def key_path(written: str) -> KeyPath:
    parts = re.findall(rf'(?:{_STRING}|[^."])+', written.strip())
    return tuple(re.sub(_STRING, lambda found: _unquoted(found[0]), each) for each in parts)


def spelled_path(path: KeyPath) -> str:
    return ".".join(map(json.dumps, path))


def _unquoted(text: str) -> str:
    try:
        return str(json.loads(text, strict=False))
    except ValueError:
        return text[1:-1]


class Outline:
    def __init__(self, text: str, origin: Origin, bindings: Bindings) -> None:
        self.pieces: list[Piece] = []
        self.objects: list[Spot] = []
        self.substitutions: list[Substitution] = []
        self.concatenations: list[list[Substitution]] = []
        """The substitutions of each value that has several parts and no brackets."""
        self.assignments: list[Assignment] = []
        self.root = Spot(origin.at(1, 1))
        self.bindings, self.limits = bindings, IncludeLimits()
        self.size = self.values = 0
        _Scanner(self, text, origin, (origin.file,)).file(self.root, (), 0)

    def text(self) -> str:
        return "".join(each.text for each in self.pieces)

    def place(self, line: int, column: int) -> Location:
        """The place in a file of a position in `text`."""
        rest = sum(len(each) + 1 for each in self.text().split("\n")[: max(line - 1, 0)]) + max(column - 1, 0)
        for piece in self.pieces:
            if rest < len(piece.text):
                break
            rest -= len(piece.text)
        return piece.origin.at_offset(piece.offset)


class _Scanner:
    """Follows one file's brackets and keys. Other mistakes pass through, for the parser to find."""

    def __init__(self, outline: Outline, text: str, origin: Origin, chain: tuple[str, ...]) -> None:
        self._outline, self._text, self._origin, self._chain = outline, text, origin, chain
        outline.size += len(text)
        if outline.size > MAX_BYTES:
            raise TooLargeError(f"a document may have {MAX_BYTES // 2**20} MB at most, counting includes")
        if MARK in text:
            raise LevadaError("this private-use character is reserved", origin.at_offset(text.index(MARK)))
        self._move_to(0)

    def _move_to(self, offset: int) -> None:
        found = _TOKEN.match(self._text, offset)
        assert found is not None
        self._at, self._token, self._kind = offset, found[0], found.lastgroup

    def _emit(self, text: str) -> Piece:
        self._outline.pieces.append(piece := Piece(text, self._origin, self._at))
        return piece

    def _take(self, shown: str | None = None) -> Piece:
        piece = self._emit(self._token if shown is None else shown)
        self._move_to(self._at + len(self._token))
        return piece

    def _skip(self, *signs: str) -> None:
        while self._kind == "blank" or self._token in signs:
            self._take()

    def _here(self) -> Location:
        return self._origin.at_offset(self._at)

    def _close(self, closer: str, opened: Location, shown: str | None = None) -> None:
        if self._token != closer:
            if not self._token:
                raise LevadaError(f"invalid HOCON: this bracket has no closing {closer}", opened)
            raise LevadaError(f"invalid HOCON: {self._token[:20]} is not expected here", self._here())
        self._take(shown)

    def file(self, spot: Spot, path: KeyPath | None, depth: int) -> None:
        self._skip("\n")
        opened = self._here()
        if self._token == "[" and len(self._chain) == 1:
            self._value(spot, None, depth)
        else:
            if braced := self._token == "{":
                self._take(" ")
            self._fields(spot, path, depth)
            if braced:
                self._close("}", opened, " ")
        self._skip("\n")
        self._close("", opened, "\n")

    def _fields(self, spot: Spot, path: KeyPath | None, depth: int) -> None:
        """`path` is none inside a list, where nothing can be referred to."""
        self._emit(f'"{MARK}{len(self._outline.objects)}"=0\n')
        self._outline.objects.append(spot)
        self._skip("\n")
        if self._token == ",":
            raise LevadaError("invalid HOCON: a key is expected before this comma", self._here())
        while True:
            self._skip("\n", ",")
            if self._token in ("}", "]", ""):
                return
            if self._token == "include":
                self._include(spot, path, depth)
            else:
                self._field(spot, path, depth)

    def _field(self, parent: Spot, path: KeyPath | None, depth: int) -> None:
        start = self._at
        while self._kind not in ("sign", "end"):
            self._take()
        written = self._text[start : self._at].rstrip()
        keys, key_location = key_path(written), self._origin.at_offset(start, len(written))
        check_depth(depth + len(keys), key_location)
        self._skip("\n")
        if self._token in (":", "=", "+="):
            self._take()
            self._skip("\n")
        elif self._token != "{":
            hint = 'Text that holds ":", "=", "," or "//" needs double quotes.'
            raise LevadaError("invalid HOCON: = and a value are expected after this key", key_location, hint)
        spot = parent
        for key in keys:
            spot = spot.keys.setdefault(key, Spot(key_location))
            spot.key_location = key_location
        inner = None if path is None else (*path, *keys)
        first, before = len(self._outline.substitutions), len(self._outline.assignments)
        self._value(spot, inner, depth + max(len(keys), 1))
        if inner is not None:
            counted = {id(s) for each in self._outline.assignments[before:] for s in each.substitutions}
            own = [each for each in self._outline.substitutions[first:] if id(each) not in counted]
            size = 1 if len(self._outline.assignments) > before else self._at - start
            self._outline.assignments.append(Assignment(inner, size, own))

    def _value(self, spot: Spot, path: KeyPath | None, depth: int) -> None:
        start = end = self._at
        self._outline.values += 1
        check_size(self._outline.values, opened := self._here())
        check_depth(depth, opened)
        kinds: set[str | None] = set()
        found: list[Substitution] = []
        while self._token not in _ENDS_VALUE:
            kind, token = self._kind, self._token
            piece = self._take()
            if token == "{":
                self._fields(spot, path, depth)
                self._close("}", opened)
            elif token == "[":
                spot.items = list(self._items(depth + 1))
                self._close("]", opened)
            elif kind == "substitution":
                optional = token.startswith("${?")
                found.append(Substitution(piece, key_path(token[2 + optional : -1]), optional))
            kinds.add(kind)
            end = end if kind == "blank" else self._at
        spot.location = structs.replace(opened, width=1 if "sign" in kinds else max(end - start, 1))
        if found and "sign" not in kinds and (len(found) > 1 or kinds & {"quoted", "word"}):
            self._outline.concatenations.append(found)
        self._outline.substitutions += found

    def _items(self, depth: int) -> Iterator[Spot]:
        while True:
            self._skip("\n", ",")
            if self._token in _ENDS_VALUE:
                return
            self._value(spot := Spot(self._here()), None, depth)
            yield spot

    def _include(self, spot: Spot, path: KeyPath | None, depth: int) -> None:
        outline, found = self._outline, _INCLUDE.match(self._text, self._at)
        with located(self._origin.at_offset(self._at, len(found[0]) if found else len("include"))):
            ways = set(re.findall(r"\w+", found["how"])) if found else set()
            if not found or not ways <= {"required", "file", "url"} or found[0].count("(") != found[0].count(")"):
                raise LevadaError('include takes a quoted name, alone or in file("..."), url("...") or required(...)')
            name = self._included_name(_unquoted(found["name"]))
            outline.limits.check(chain := (*self._chain, name))
            text = read_url(name, outline.bindings) if is_url(name) else read_text(name)
            own, first = Spot(spot.location), len(outline.substitutions)
            _Scanner(outline, text, Origin(name, text), chain).file(own, path, depth)
        spot.keys |= own.keys
        # A file that is included under a key still finds its own keys.
        for each in outline.substitutions[first:] if path else ():
            if path and each.path and each.path[0] in own.keys:
                each.path = (*path, *each.path)
                each.piece.text = f"${{{'?' * each.optional}{spelled_path(each.path)}}}"
        self._move_to(found.end())
        while self._kind == "blank" or self._token == ",":
            self._take(" ")

    def _included_name(self, name: str) -> str:
        if is_url(name):
            return name
        if is_url(self._origin.file):
            from urllib.parse import urljoin

            if not is_url(joined := urljoin(self._origin.file, name)):
                raise LevadaError("a file from a URL cannot include a local file")
            return joined
        paths = [local_file(name + suffix, os.path.dirname(self._origin.file), "") for suffix in ("", ".conf", ".json")]
        return next(filter(os.path.isfile, paths), paths[0])
