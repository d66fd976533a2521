"""Finds where a CSV file's table starts, and how it is separated, from its first records."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct, structs

from levada.connectors.formats.csv.dialect import Dialect
from levada.connectors.text import records
from levada.connectors.text.encodings import UTF8, utf8_start

USUAL_SEPARATORS = ",;\t|"
_MOST_RECORDS = 50
_VALUE = re.compile(r"[-+(]?[$€£]?\.?\d[\d.,:/ T+-]*[%)Z]?|(?i:true|false)")


class Start(Struct, frozen=True):
    """How a file's table begins."""

    names: tuple[str, ...]
    line: int
    data_line: int
    is_one_line: bool
    encoding: str
    has_title: bool
    is_spaced: bool
    ends_unnamed: bool


class Row:
    """One of the first records, split."""

    def __init__(self, line: int, record: str, dialect: Dialect) -> None:
        self.line, self.record, self._dialect = line, record, dialect
        self.fields = list(map(str.strip, dialect.split(record)))
        self.width, self.filled = len(self.fields), len(self.fields) - self.fields.count("")

    @cached_property
    def is_spaced(self) -> bool:
        """Whether a space follows each separator, except at the end of the line or before a quote."""
        later = self._dialect.written_fields(self.record)[1:]
        later = later if not later or later[-1] else later[:-1]
        openings = {each[:1] for each in later}
        return " " in openings and openings <= {" ", self._dialect.quote or " "}

    @property
    def could_be_header(self) -> bool:
        names = list(filter(None, self.fields))
        values = [each for each in names if is_value(each)]
        years = len(values) > 1 and all(re.fullmatch(r"(19|20)\d\d", each) for each in values)
        gaps = self.fields[: self.fields.index(names[-1])].count("") if names else 0
        return len(set(names)) > max(gaps, 1) and (not values or (years and len(values) < len(names)))


def is_value(field: str) -> bool:
    return bool(_VALUE.fullmatch(field))


class Head:
    """A file's first records under one dialect, past the lines that the author or Excel says to skip."""

    def __init__(self, file: str, encoding: str, dialect: Dialect, skipped_lines: int) -> None:
        self.file, self.encoding, self.dialect, self._skipped = file, encoding, dialect, skipped_lines
        self.stated_separator: str | None = None
        self.first = self._rows(3)

    def _records(self) -> Iterator[tuple[int, str]]:
        for line, record in records.numbered(self.file, self.encoding, self.dialect.record):
            if line == 1 and (stated := re.fullmatch(r'(?i)"?sep=([^\r\n"])"?[,;\t]*[\r\n]+', record)):
                self.stated_separator = stated[1]
            elif line > self._skipped and not self.dialect.is_ignored(record):
                yield line, record

    def _rows(self, count: int) -> list[Row]:
        return [Row(line, record, self.dialect) for line, record in itertools.islice(self._records(), count)]

    @cached_property
    def rows(self) -> list[Row]:
        return self._rows(_MOST_RECORDS)

    def separated_by(self, separator: str) -> Head:
        if separator == self.dialect.separator:
            return self
        return Head(self.file, self.encoding, structs.replace(self.dialect, separator=separator), self._skipped)

    @property
    def width(self) -> int:
        """The number of fields, if the first records agree on it."""
        return self.first[0].width if len(self.first) > 1 and len({each.width for each in self.first}) == 1 else 0

    @cached_property
    def starts_plainly(self) -> bool:
        return self.width > 2 and self.first[0].filled == self.width and not self.first[0].is_spaced

    def is_followed_by(self, file: str) -> bool:
        """Whether another file is plainly like this one: UTF-8, with the same header line and then a row of values."""
        header = self.first[0].record
        if self.encoding != UTF8 or not self.starts_plainly or not (text := utf8_start(file)):
            return False
        second = text.startswith(header) and self._record.match(text, len(header))
        return bool(second and any(map(is_value, self.dialect.split(second[0]))))

    @cached_property
    def _record(self) -> re.Pattern[str]:
        return re.compile(self.dialect.record)

    @cached_property
    def title_rows(self) -> int:
        """How many records stand above the header."""
        if self.starts_plainly:
            return 0
        return count_title_rows(self.rows)


def count_title_rows(rows: Sequence[Row]) -> int:
    return next((at for at in range(1, len(rows) - 1) if _is_header(rows, at)), 0)


def _is_header(rows: Sequence[Row], at: int) -> bool:
    """Whether the rows before `at` are notes, and not a header with unnamed columns or a ragged row beneath it."""
    above, header, below = rows[:at], rows[at], [each for each in rows[at + 1 : at + 11] if each.filled]
    if not below or not header.could_be_header or not header.filled <= below[0].width <= header.width + 1:
        return False
    is_set_apart = not above[-1].filled or header.line > above[-1].line + max(above[-1].record.count("\n"), 1)

    def is_note(row: Row) -> bool:
        if row.filled > 1 and is_value(row.fields[0]):
            return False
        stands_out = is_set_apart or row.width != header.width
        is_sentence = row.is_spaced and not header.is_spaced and stands_out
        return is_sentence or row.filled < min(3, header.filled if stands_out else header.filled // 2 + 1)

    if not all(map(is_note, above)):
        return False
    columns = itertools.zip_longest(*(each.fields for each in below), fillvalue="")
    heads_values = any(any(column) and all(map(is_value, filter(None, column))) for column in columns)
    is_titled = above[0].width == 1 and " " in above[0].fields[0] and not header.is_spaced
    is_even = all(each.width == header.width for each in below)
    return heads_values or (is_even and (is_set_apart or is_titled))


def usual_separator(head: Head, may_have_title: bool) -> Head:
    """`head` under a comma, unless its records agree better on another usual separator."""
    text = "".join(each.record for each in (head.first if head.starts_plainly else head.rows))
    heads = [head.separated_by(each) for each in USUAL_SEPARATORS if each == "," or each in text]
    if len(heads) == 1:
        return head
    only_decimal_commas = not re.search(r"(?<!\d),|,(?!\d)", text)
    titled = [each for each in heads if may_have_title and each.title_rows]

    def fit(each: Head) -> tuple[int, bool]:
        width = each.rows[each.title_rows].width if each in titled else each.width
        return width, (each is head) != only_decimal_commas

    best = max(heads, key=fit)
    if fit(best)[0] > max(head.first[0].width * (not head.width and best not in titled), 1):
        return best
    # The third record may be ragged, which is reported later.
    agreeing = (each for each in heads if len(each.first) > 1 and each.first[0].width == each.first[1].width > 1)
    return head if head.first[0].width > 1 else next(agreeing, head)
