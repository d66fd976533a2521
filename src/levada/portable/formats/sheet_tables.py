"""The table in a sheet, a block of rows at a time. Options have their names in lower case."""

from __future__ import annotations

import datetime
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Callable, NamedTuple

from levada.portable.formats.headers import column_names
from levada.portable.formats.sheet_layout import (
    SheetRow,
    cell_text,
    header_names,
    is_filled,
    is_footnote,
    is_number_cell,
    is_total_label,
    may_be_units,
    names_typed_columns,
    spans_next_row,
    sums_columns,
)
from levada.portable.formats.workbooks import SHEET_ROWS, Workbook, cell_area, column_letters
from levada.portable.refusal import RefusalError

_SHEET_HEAD_ROWS, _SHEET_TAIL_ROWS, _SHEET_BLOCK_CELLS = 50, 10, 50_000
_HEADER_ROWS_HINT = 'Set "headerRows" to 2 if it belongs to the header, or to 1 if it is data.'
_PLAIN_CELLS = frozenset({int, float, str, bool, datetime.date, datetime.datetime})


class SheetBlock(NamedTuple):
    lines: Sequence[int]
    columns: list[Sequence[Any]]
    """Each cell is None or of one of `_PLAIN_CELLS`. Whole numbers are ints."""
    flaws: dict[int, str]
    """By line."""


class SheetTable:
    def __init__(
        self, book: Workbook, name: str, options: dict[str, Any], count_titles: Callable[[Sequence[SheetRow]], int]
    ) -> None:
        self.name, self._book, self._options = name, book, options
        self.label = book.label + f" [{name}]" * (len(book.names) > 1)
        self.found: list[str] = []
        self._area = cell_area(options.get("dataaddress") or "A1")
        self._recognises = options.get("recognise", True)
        sheet = book.sheet(name)
        self._left, self._last_line = max(self._area.left, (sheet.start or (0, 0))[1]), (sheet.end or (0, 0))[0] + 1
        self._rows = self._filled_rows(sheet) if sheet.start else iter(())
        self._head = [SheetRow(*each) for each in itertools.islice(self._rows, _SHEET_HEAD_ROWS)]
        self.width = max((each.filled for each in self._head), default=0)
        self.first_cells = [{cell_text(c).strip().lower() for c in row.cells if is_filled(c)} for row in self._head]
        self._count_titles = count_titles

    def _filled_rows(self, sheet: Any) -> Iterator[tuple[int, list[Any]]]:
        area, start = self._area, sheet.start[1]
        first = area.top + (self._options.get("skiplines") or 0)
        rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        if area.left > start or area.right < sheet.end[1]:
            rows = (each[self._left - start : max(area.right + 1 - start, 0)] for each in rows)
        numbered = itertools.islice(enumerate(rows, 1), first - 1, area.bottom)
        return (each for each in numbered if any(each[1]) or any(map(is_filled, each[1])))

    def _refusal(self, line: int, message: str, hint: str) -> RefusalError:
        return RefusalError(f"{self.label}:{line}: {message}", hint)

    def read_header(self, declared: Sequence[str]) -> None:
        """Settle `names`. Without a header, the columns take the `declared` names in order."""
        self._first_line, size = self._head[0].line, len(self._head[0].cells)
        if self._options.get("header", True):
            start, end = self._header_rows()
            self._first_line = self._head[start].line
            self.found += [f"the table starts on row {self._first_line}"] * bool(start)
            self.found += [f"the header has {end - start} rows"] * (end - start > 1)
            texts, margin = header_names(self._head[start:end]), self._margin(self._head[start:])
            self.names = [*(f"_c{size + at}" for at in range(margin)), *column_names(texts[margin:])]
            self.unnamed = [not each for each in texts]
            del self._head[:end]
        else:
            by_position = [each for each in declared if not each.startswith("_c")]
            self.names = [*by_position, *(f"_c{at}" for at in range(len(by_position), size))]
            self.unnamed = [False] * len(self.names)
        if len(set(map(str.lower, self.names))) < len(self.names):
            raise self._refusal(self._first_line, "the header's repeated names cannot be told apart", "")
        self.kinds: list[set[type]] = [set() for _ in self.names]
        self.greatest, self._sums = [0.0] * len(self.names), [0.0] * len(self.names)
        self._refuse_unsaved_formulas()

    @staticmethod
    def _margin(rows: Sequence[SheetRow]) -> int:
        return min(next((at for at, each in enumerate(row.cells) if is_filled(each)), 0) for row in rows)

    def _header_rows(self) -> tuple[int, int]:
        head, stated = self._head, self._options.get("headerrows")
        is_placed = self._options.get("skiplines") is not None or self._area.top > 1 or not self._recognises
        start = 0 if is_placed else self._count_titles(head)
        if not self._recognises or (stated and (is_placed or stated == 1)):
            return start, start + (stated or 1)
        header, below = head[start], head[start + 1 :]
        if start and spans_next_row(head[start - 1], header):
            has_groups = head[start - 1].filled > 1 or not is_filled(head[start - 1].cells[0])
            if has_groups and header_names(head[start - 1 : start + 1]) != header_names([header]):
                return start - 1, start - 1 + (stated or 2)
        if stated or not below:
            return start, start + (stated or 1)
        if self._has_second_row(header, below):
            return start, start + 2
        if header.filled == 1 and below[0].filled > 2 - is_filled(header.cells[0]) and not is_placed:
            hint = 'Set "skipLines" to the number of rows above the header, or "header" to false.'
            raise self._refusal(header.line, "this row names one column only, and no header follows it", hint)
        if may_be_units(below[0], below[1:]):
            raise self._refusal(
                below[0].line, "this row has text above numbers or dates, and may hold units", _HEADER_ROWS_HINT
            )
        self._refuse_second_header(head[start:])
        return start, start + 1

    def _has_second_row(self, header: SheetRow, below: Sequence[SheetRow]) -> bool:
        if header.filled < 2 or not (spans_next_row(header, below[0]) and _all_text(below[0])):
            return False
        if self._book.has_merged_cells(self.name, header.line):
            return True
        if not names_typed_columns(below[0], below[1:]):
            return False
        if 2 * header.filled <= below[0].filled or any(
            is_filled(a) and not is_filled(b) for a, b in zip(header.cells, below[0].cells)
        ):
            return True
        raise self._refusal(below[0].line, "this row may be a second row of the header", _HEADER_ROWS_HINT)

    def _refuse_second_header(self, rows: Sequence[SheetRow]) -> None:
        for at in range(1, len(rows) if self._area.bottom == SHEET_ROWS else 0):
            row, is_set_apart = rows[at], rows[at].line > rows[at - 1].line + 1
            if is_set_apart and row.filled >= rows[0].filled and names_typed_columns(row, rows[at + 1 :]):
                message = f"this row looks like a header, and so does row {rows[0].line}"
                hint = f'Name the table\'s cells with "dataAddress", or set "skipLines" to {row.line - 1}.'
                raise self._refusal(row.line, message, hint)

    def _refuse_unsaved_formulas(self) -> None:
        area, footer = self._area, self._options.get("skipfooter")
        last = min(area.bottom, self._last_line - footer if footer else SHEET_ROWS)
        for line, column in self._book.unsaved_formulas(self.name) if self._options.get("errorcells") != "null" else ():
            if self._first_line <= line <= last and area.left <= column <= area.right:
                hint = 'Open the workbook in a spreadsheet program and save it, or set "errorCells" to "null".'
                raise self._refusal(line, f"the formula in {column_letters(column)}{line} has no saved result", hint)

    def blocks(self) -> Iterator[SheetBlock]:
        held = max(self._options.get("skipfooter") or 0, _SHEET_TAIL_ROWS)
        rows: list[Any] = list(self._head)
        size, count = max(_SHEET_BLOCK_CELLS // len(self.names), 1), 0
        while more := list(itertools.islice(self._rows, size)):
            rows += more
            if len(rows) > held:
                count += len(rows) - held
                yield self._block(rows[:-held])
                rows = rows[-held:]
        rows = self._without_footer([SheetRow(*each) for each in rows], count)
        if rows:
            yield self._block(rows)

    def _without_footer(self, rows: list[SheetRow], earlier: int) -> list[SheetRow]:
        stated = self._options.get("skipfooter")
        if stated is not None or not self._recognises or self._area.bottom < SHEET_ROWS or self.width < 2:
            return rows[: max(len(rows) - (stated or 0), 0)]
        end = len(rows)
        while end and is_footnote(rows[end - 1]):
            end -= 1
        has_totals = end > 1 and self._is_totals(rows[:end], earlier, len(rows) - end + 1)
        apart = next((at for at in range(end or len(rows), len(rows)) if rows[at].line > rows[at - 1].line + 1), 0)
        if has_totals:
            self.found.append(f"row {rows[end - 1].line} holds totals, and is left out")
        elif not apart:
            return rows
        elif any(
            isinstance(a, str) and is_filled(b) for row in rows[:end] for a, b in zip(row.cells, rows[apart].cells)
        ):
            raise self._unsure(rows[apart], "may be a note below the table", len(rows) - apart)
        notes = end if has_totals else apart
        self.found += [f"the notes from row {each.line} on are left out" for each in rows[notes : notes + 1]]
        return rows[: notes - has_totals]

    def _is_totals(self, rows: Sequence[SheetRow], earlier: int, footer: int) -> bool:
        *above, last = rows
        columns = zip(self._sums, zip(*(each.cells for each in above)))
        matches = sums_columns(last, [total + sum(filter(is_number_cell, cells)) for total, cells in columns])
        count, is_sparse = earlier + len(above), last.filled < above[-1].filled
        if is_total_label(last):
            if any(matches) and (count > 1 or is_sparse):
                return True
            is_suspect = is_sparse or any(matches)
        else:
            is_suspect = is_sparse and count > 2 and 0 < sum(matches) == last.filled
        if is_suspect:
            raise self._unsure(last, "may hold totals", footer)
        return False

    def _unsure(self, row: SheetRow, doubt: str, footer: int) -> RefusalError:
        hint = f'Set "skipFooter" to {footer} to leave it out, or to 0 if it is data.'
        return self._refusal(row.line, f"this row {doubt}", hint)

    def _block(self, rows: Sequence[tuple[int, list[Any]]]) -> SheetBlock:
        lines, cells = zip(*rows)
        block = SheetBlock(lines, [], {})
        for at, column in enumerate(zip(*cells)):
            block.columns.append(self._plain(at, column, block))
        block.columns.extend([[None] * len(lines)] * (len(self.names) - len(block.columns)))
        return block

    def _plain(self, at: int, cells: Sequence[Any], block: SheetBlock) -> Sequence[Any]:
        kinds = set(map(type, cells)) - {type(None)}
        if not kinds <= _PLAIN_CELLS:
            cells = [self._odd_cell(at, line, each, block) for line, each in zip(block.lines, cells)]
            kinds = set(map(type, cells)) - {type(None)}
        null_text = self._options.get("nullvalue")
        if null_text and str in kinds and null_text in cells:
            return self._plain(at, [None if each == null_text else each for each in cells], block)
        if kinds & {int, float}:
            numbers = list(filter(None if kinds <= {int, float} else is_number_cell, cells))
            if not all(map(math.isfinite, numbers)):
                return self._plain(at, [cell_text(each) if type(each) is float else each for each in cells], block)
            self._sums[at] += sum(numbers)
            self.greatest[at] = max(self.greatest[at], max(numbers, default=0), -min(numbers, default=0))
            cells = [int(c) if type(c) is float and c.is_integer() and abs(c) <= 2**53 else c for c in cells]
            kinds = set(map(type, cells)) - {type(None)}
        self.kinds[at] |= kinds
        return cells

    def _odd_cell(self, at: int, line: int, cell: Any, block: SheetBlock) -> Any:
        """Times, durations and errors become text."""
        if cell is None or type(cell) in _PLAIN_CELLS:
            return cell
        text, choice = cell_text(cell), self._options.get("errorcells", "fail")
        if not hasattr(cell, "value") or choice == "text":
            return text
        if choice == "fail" and text != self._options.get("nullvalue"):
            place = f'column "{self.names[at]}": cell {column_letters(self._left + at)}{line}'
            block.flaws.setdefault(line, f'{place} holds the error {text}; "errorCells": "null" reads it as null')
        return None


def _all_text(row: SheetRow) -> bool:
    return all(isinstance(each, str) for each in filter(is_filled, row.cells))


def sheet_tables(
    book: Workbook, options: dict[str, Any], declared: Sequence[str], count_titles: Callable[[Sequence[SheetRow]], int]
) -> Iterator[SheetTable]:
    """The sheets that the options name, or else the first that holds a table."""
    wanted = cell_area(options.get("dataaddress") or "A1").sheet or options.get("sheet")
    tables = (SheetTable(book, each, options, count_titles) for each in book.chosen(wanted)) if wanted else None
    is_empty = True
    for table in tables or _first_table(book, options, declared, count_titles):
        if table.width:
            is_empty = False
            table.read_header(declared)
            yield table
    if is_empty:
        where = f'the sheet "{wanted}"' if wanted else "this workbook"
        raise RefusalError(f"{book.label}: {where} has no cells to read", "A table with no rows still has its header.")


def _first_table(
    book: Workbook, options: dict[str, Any], declared: Sequence[str], count_titles: Callable[[Sequence[SheetRow]], int]
) -> list[SheetTable]:
    best: Any = None
    best_fit, best_header, others = (False, 0), set(), []
    for name in book.visible:
        table = SheetTable(book, name, options, count_titles)
        if not table.width:
            continue
        others.append(name)
        header = max(table.first_cells[:_SHEET_TAIL_ROWS], key=len)
        has_declared = bool(declared) and any(set(map(str.lower, declared)) <= each for each in table.first_cells)
        fit = has_declared, min(table.width, 2)
        if fit > best_fit:
            best, best_fit, best_header = table, fit, header
        elif header == best_header and fit == best_fit:
            hint = 'Name one with the option "sheet", or read them all with a pattern, such as "sheet": "*".'
            raise RefusalError(f'{book.label}: the sheets "{best.name}" and "{name}" have the same columns', hint)
    if len(others) > 1:
        others.remove(best.name)
        best.found.append(f'this sheet is read, and not {", ".join(others[:10])}; the option "sheet" chooses')
    return [best] if best else []
