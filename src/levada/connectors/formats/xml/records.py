"""Streams an XML file's row elements, each with its line.

Rows are cut out of the text and parsed apart from the rest, as in Spark. So one broken row spoils no other, and no
DTD is in force where values are read: an entity is never resolved.
"""

from __future__ import annotations

import codecs
import itertools
import operator
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from levada.connectors.files.listing import shown
from levada.connectors.text import records
from levada.errors import LevadaError, Location

_BLOCK_BYTES = 2**18
_STARTS = {
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    codecs.BOM_UTF8: "utf-8",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
_DECLARED = rb"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)"""
_count_lines = operator.methodcaller("count", "\n")


class Rows(NamedTuple):
    lines: list[int]
    texts: list[str]
    elements: list[Element]
    flaws: dict[int, str]
    """By position. The element of a row that cannot be parsed is empty."""


def _parsed(text: str) -> Element:
    """Without namespace processing, names keep their prefixes. The handlers are C code."""
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(text, True)
    return builder.close()


def _rows(lines: list[int], texts: list[str]) -> Rows:
    try:
        return Rows(lines, texts, list(_parsed(f"<rows>{''.join(texts)}</rows>")), {})
    except expat.ExpatError:
        rows = Rows(lines, texts, [], {})
    for at, text in enumerate(texts):
        try:
            rows.elements.append(_parsed(text))
        except expat.ExpatError as error:
            rows.elements.append(Element(""))
            reason = expat.ErrorString(error.code)
            rows.flaws[at] = f"the record is not valid XML: {reason} on line {lines[at] + error.lineno - 1}"
    return rows


class XmlFile:
    def __init__(self, path: str, row_tag: str, encoding: str | None, any_prefix: bool) -> None:
        self._path, self._encoding, self._row_tag = path, encoding, row_tag
        name = r"(?:[\w.-]++:)?" * any_prefix + re.escape(row_tag)
        attributes = r"""(?:\s(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+|/)?"""
        # Group 1 is a whole row with nothing in it that could hide a tag, 2 a start, 3 an end, and 4 is cut short.
        self._marks = re.compile(
            rf"<(?:({name}{attributes}(?<!/)>(?:[^<]++|<(?![!?]|/?{name}[\s/>]))*+</{name}\s*>)"
            rf"|({name}(?:{attributes}>|\s[^<>]*+>))|(/{name}\s*>)|!--.*?-->|!\[CDATA\[.*?\]\]>|\?.*?\?>|(!--|!\[CDATA\[|\?))",
            re.DOTALL,
        )
        self.encoding = ""
        """Known once the file has been read."""
        self.other_elements = Counter[str]()
        self._open: list[str] = []
        self._line, self._skipped_lines = 1, 0
        # All that is not a row goes through this parser, which notices a file that was cut short.
        self._frame = expat.ParserCreate()
        self._frame.StartElementHandler, self._frame.EndElementHandler = self._start, lambda _: self._open.pop()
        self._frame.EntityDeclHandler = lambda name, *_: self._refuse_entity(name)
        self._frame.SkippedEntityHandler = lambda name, _: self._refuse_entity(name)

    def _place(self, line: int) -> Location:
        return Location(shown(self._path), line)

    def _start(self, name: str, _: object) -> None:
        self._open.append(name)
        if len(self.other_elements) < 1000:
            self.other_elements[name] += 1
        if len(self._open) > 1000:
            raise LevadaError("elements may be nested 1,000 deep at most", self._place(self._frame.CurrentLineNumber))

    def _refuse_entity(self, name: str) -> NoReturn:
        hint = "Write its text in its place, as `xmllint --noent --dropdtd` does for a file that you trust."
        raise LevadaError(f'the entity "{name}" is never resolved', self._place(self._frame.CurrentLineNumber), hint)

    def _texts(self) -> Iterator[str]:
        with records.reported(self._path), records.open_bytes(self._path) as file:
            data, line = file.read(_BLOCK_BYTES), 1
            if not data.strip():
                raise LevadaError("the file is empty", self._place(0))
            marked = next((name for start, name in _STARTS.items() if data.startswith(start)), None)
            declared = re.match(_DECLARED, data)
            stated = declared[1].decode() if declared else "utf-8"
            # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
            encoding = records.codec_name(self._encoding or marked or re.sub("(?i)utf-?16.*", "utf-8", stated))
            self.encoding = encoding
            decoder = codecs.getincrementaldecoder(encoding)()
            try:
                while data:
                    yield (text := decoder.decode(data))
                    data, line = file.read(_BLOCK_BYTES), line + text.count("\n")
                decoder.decode(b"", final=True)
            except UnicodeError as error:
                line += error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
                hint = 'Name the file\'s encoding in the options, such as "encoding": "windows-1252".'
                message = f"this line is not valid {encoding.removesuffix('-sig').upper()} text"
                raise LevadaError(message, self._place(line), hint) from None

    def rows(self) -> Iterator[Rows]:
        texts = self._texts()
        start = next(texts)
        text, waiting = start.lstrip(), 0
        self._skipped_lines = start[: len(start) - len(text)].count("\n")
        self._line += self._skipped_lines
        for more in itertools.chain(texts, [None]):
            # A long row is not searched again until twice as much of it has arrived.
            if len(text) >= waiting or more is None:
                rows, text = self._take(text, is_last=more is None)
                waiting = min(2 * len(text), records.MAX_RECORD_CHARACTERS)
                yield from [rows] * bool(rows.lines)
            text += more or ""
        if self._open:
            raise LevadaError(f"the file ends before </{self._open[-1]}>", self._place(self._line))
        if self.other_elements:
            self._check("", is_last=True)

    def _take(self, text: str, is_last: bool) -> tuple[Rows, str]:
        """The complete rows, and the text that is left."""
        cuts, depth, start, rest = [0], 0, 0, len(text) if is_last else max(text.rfind("<"), 0)
        for mark in self._marks.finditer(text):
            kind = mark.lastindex
            if kind == 4:
                rest = mark.start()
                break
            if not depth and (kind == 1 or (kind == 2 and mark[0].endswith("/>"))):
                cuts += mark.span()
            elif kind == 2 and not mark[0].endswith("/>"):
                depth, start = depth + 1, start if depth else mark.start()
            elif kind == 3 and depth:
                depth -= 1
                cuts += () if depth else (start, mark.end())
            elif kind is None:
                rest = max(rest, mark.end())
        cuts.append(rest := start if depth else max(rest, cuts[-1]))
        pieces = list(map(text.__getitem__, map(slice, cuts, cuts[1:])))
        heights = list(map(_count_lines, pieces))
        *lines, self._line = itertools.accumulate(heights, initial=self._line)
        rows = _rows(lines[1::2], pieces[1::2])
        pieces[1::2] = map("\n".__mul__, heights[1::2])
        self._check("".join(pieces))
        if len(text) - rest > (0 if is_last else records.MAX_RECORD_CHARACTERS):
            what = f"this <{self._row_tag}>" if depth else "this markup"
            limit = "" if is_last else f" within {records.MAX_RECORD_CHARACTERS // 2**20} million characters"
            raise LevadaError(f"{what} is not closed{limit}", self._place(self._line))
        return rows, text[rest:]

    def _check(self, text: str, is_last: bool = False) -> None:
        try:
            self._frame.Parse(text, is_last)
        except expat.ExpatError as error:
            place = self._place(error.lineno + self._skipped_lines)
            raise LevadaError(f"this is not valid XML: {expat.ErrorString(error.code)}", place) from None
