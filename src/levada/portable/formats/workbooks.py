"""Opens a workbook within limits, and finds the sheets and cells that the options name."""

from __future__ import annotations

import contextlib
import copy
import fnmatch
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

from levada.portable.refusal import RefusalError

SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
MOST_SHEET_CELLS = 64_000_000
MOST_UNPACKED_BYTES, MOST_PACKING, SMALL_UNPACKED_BYTES = 4 * 2**30, 250, 32 * 2**20
_CELL_ADDRESS = r"\$?([A-Za-z]{1,3})?\$?([1-9]\d{0,6})?"
_CELL_PAST_Z = rb' r="([A-Z]{2,3})\d+"[^>]*(?<!/)>'
_UNSAVED_FORMULA = (
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'  # No <v>alue.
)


def is_lock_file(path: str) -> bool:
    """Excel keeps one beside each open workbook."""
    return path.rpartition("/")[2].startswith("~$")


def column_number(letters: str) -> int:
    """0 for A."""
    return sum((ord(each) - 64) * 26**at for at, each in enumerate(reversed(letters.upper()))) - 1


def column_letters(number: int) -> str:
    return (column_letters(number // 26 - 1) if number >= 26 else "") + chr(65 + number % 26)


class CellArea(NamedTuple):
    """Rows count from 1, as Excel shows them, and columns from 0. Both ends are included."""

    sheet: str
    left: int
    top: int
    right: int
    bottom: int


def cell_area(address: str) -> CellArea:
    """From `B3:F20`, `B3`, `B:F` or `'My sheet'!B3`."""
    found = re.fullmatch(rf"(?:'(.+)'!|([^'!]+)!)?{_CELL_ADDRESS}(?::{_CELL_ADDRESS})?", address.strip())
    if found:
        quoted, plain, left, top, right, bottom = found.groups()
        name = quoted.replace("''", "'") if quoted else plain or ""
        area = CellArea(
            name, column_number(left or "A"), int(top or 1), column_number(right or "XFD"), int(bottom or SHEET_ROWS)
        )
        if area.left <= area.right and area.top <= area.bottom:
            return area
    raise RefusalError(f'"{address}" is not an address of cells', "Examples: B3:F20, B3, B:F, 'My sheet'!B3:F20.")


class Workbook:
    def __init__(self, file: IO[bytes], label: str) -> None:
        import python_calamine

        self.label = label
        self._extents: dict[str, int] = {}
        self._unsaved: dict[str, list[tuple[int, int]]] = {}
        self._parts: dict[str, str] = {}
        start = file.read(4)
        if not start:
            raise RefusalError(f"{label}: the file is empty")
        if start not in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            hint = "If it is text under a workbook's name, read it as csv or xml. To leave it out, set pathGlobFilter."
            raise RefusalError(f"{label}: this is not a workbook (xlsx, xlsm, xlsb, xls or ods)", hint)
        with self._reported():
            if start.startswith(b"PK"):
                with zipfile.ZipFile(file) as archive:
                    self._inspect(archive)
            file.seek(0)
            self._book = python_calamine.CalamineWorkbook.from_filelike(file)
        sheets = [each for each in self._book.sheets_metadata if each.typ == python_calamine.SheetTypeEnum.WorkSheet]
        self.names = [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == python_calamine.SheetVisibleEnum.Visible]

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        import python_calamine

        damage = (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError)
        try:
            yield
        except BaseException as error:
            # The library's panics are no Exception, and have no class to import.
            is_panic = type(error).__name__ == "PanicException"
            if not (is_panic or isinstance(error, (*damage, EOFError, RuntimeError, ValueError))):
                raise
            message = f"{self.label}: this workbook is damaged, or protected by a password ({error})"
            raise RefusalError(message, "Save it again without a password.") from None

    def _inspect(self, archive: zipfile.ZipFile) -> None:
        """The library unpacks without limit, and allocates the whole rectangle that a sheet's cells span."""
        members = [each for each in archive.infolist() if "/media/" not in each.filename]
        packed = sum(each.compress_size for each in members)
        room = min(max(packed * MOST_PACKING, SMALL_UNPACKED_BYTES), MOST_UNPACKED_BYTES)
        too_large = RefusalError(
            f"{self.label}: this workbook unpacks to more than the limit of "
            + ("4 GiB" if room == MOST_UNPACKED_BYTES else f"{MOST_PACKING} times its size")
        )
        if sum(each.file_size for each in members) > room:
            raise too_large
        for member in members:
            # The size that an archive states may be false.
            unbounded, before, rows, width = copy.copy(member), b"", 0, 26
            unbounded.file_size = 2 * MOST_UNPACKED_BYTES
            unsaved = self._unsaved.setdefault(member.filename.lower(), [])
            with archive.open(unbounded) as stream:
                for chunk in iter(lambda: stream.read(2**20), b""):
                    room -= len(chunk)
                    if room < 0:
                        raise too_large
                    text, before = before + chunk, chunk[-(2**14) :]
                    rows = max(rows, _last_filled_row(text))
                    width = max([width, *(column_number(c.decode()) + 1 for c in set(re.findall(_CELL_PAST_Z, text)))])
                    if b"</f>" in text:
                        unsaved += [(int(r), column_number(c.decode())) for c, r in re.findall(_UNSAVED_FORMULA, text)]
            self._extents[member.filename.lower()] = rows * width
        if {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            targets = {each.get("Id"): re.sub("^/?(xl/)?", "xl/", each.get("Target", "").lower()) for each in links}
            for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet"):
                link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
                self._parts[sheet.get("name", "")] = targets.get(link, "")

    def chosen(self, wanted: str) -> list[str]:
        """By name, by a pattern with `*` or `?`, which no name may hold, or by number from 1."""
        found = [each for each in self.names if each == wanted]
        found = found or [each for each in self.names if each.strip().lower() == wanted.strip().lower()]
        found = found or [each for each in self.visible if fnmatch.fnmatchcase(each.lower(), wanted.lower())]
        if not found and re.fullmatch(r"[1-9]\d{0,5}", wanted):
            found = self.names[int(wanted) - 1 : int(wanted)]
        if not found:
            hint = f"Its sheets, numbered from 1: {', '.join(self.names[:30])}."
            raise RefusalError(f'{self.label} has no sheet "{wanted}"', hint)
        return found

    def sheet(self, name: str) -> Any:
        if self._extents.get(self._parts.get(name, ""), 0) > MOST_SHEET_CELLS:
            raise RefusalError(
                f'{self.label}: the sheet "{name}" spans more than the limit of {MOST_SHEET_CELLS:,} cells',
                "Look for a stray value far from the table.",
            )
        with self._reported():
            return self._book.get_sheet_by_name(name, load_merged_cells=False)

    def has_merged_cells(self, name: str, row: int) -> bool:
        """This parses the sheet again."""
        import python_calamine

        try:
            merged = self._book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges
        except python_calamine.CalamineError:  # It has none to offer for ods.
            return False
        return any(start[0] + 1 == row for start, _ in merged)

    def unsaved_formulas(self, name: str) -> list[tuple[int, int]]:
        """The row and column of each formula that was never calculated, which the library takes for empty."""
        return self._unsaved.get(self._parts.get(name, ""), [])


def _last_filled_row(text: bytes) -> int:
    end = max(text.rfind(b"v></"), text.rfind(b"is></"), 0)
    found = re.match(rb' r="[A-Z]+(\d{1,10})"', text[max(text.rfind(b' r="', 0, end), 0) : end])
    return int(found[1]) if found else 0
