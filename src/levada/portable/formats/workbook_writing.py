"""Writes Arrow batches as an xlsx workbook. Each column's cells are spelled at once, so no row meets a Python loop."""

from __future__ import annotations

import html
import os
import re
import shutil
import zipfile
from collections.abc import Iterable, Sequence
from typing import Any

from levada.portable.formats.arrow_values import arrow_range, arrow_scalar, arrow_texts
from levada.portable.formats.workbooks import SHEET_ROWS, column_letters
from levada.portable.refusal import RefusalError

MOST_CELL_CHARACTERS = 32_767
_OOXML = "http://schemas.openxmlformats.org"
_OOXML_MAIN = f'xmlns="{_OOXML}/spreadsheetml/2006/main"'
_OOXML_LINKS = f"{_OOXML}/officeDocument/2006/relationships"
_OOXML_START = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_CELL_STYLES = {"header": (0, 1), "text": (49, 0), "date": (164, 0), "timestamp": (165, 0), "whole": (1, 0)}
"""Each with its number format and font. Cells refer to them by position, from 1."""
_XML_UNSAFE = "[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
# Serial numbers count days from 1899-12-30, but only from March 1900: Excel takes 1900 for a leap year.
_SERIAL_OF_1970, _FIRST_SERIAL, _LAST_SERIAL = 25_569, 61, 2_958_465


def _cell_style(name: str) -> str:
    return f' s="{list(_CELL_STYLES).index(name) + 1}"'


def _joined_texts(*parts: Any, **options: str) -> Any:
    import pyarrow.compute as pc

    values = [arrow_scalar(each) if isinstance(each, str) else each for each in (*parts, "")]
    return pc.binary_join_element_wise(*values, **options)


def _text_cells(texts: Any, name: str, style: str = "text") -> Any:
    """What follows the address in each cell. A string cell is never a formula or a link, whatever it holds."""
    import pyarrow.compute as pc

    for text in texts.filter(pc.greater(pc.binary_length(texts), arrow_scalar(MOST_CELL_CHARACTERS))).to_pylist():
        if len(text.encode("utf-16-le")) > 2 * MOST_CELL_CHARACTERS:
            message = f'column "{name}" has text of over {MOST_CELL_CHARACTERS:,} characters, which a cell cannot hold'
            raise RefusalError(message, "Shorten it, or write another format.")
    unsafe = pc.match_substring_regex(texts, r"[\x00-\x08\x0b-\x1f\x{fffe}\x{ffff}]|_x[0-9A-Fa-f]{4}_")
    if unsafe.true_count:
        escaped = [
            re.sub(_XML_UNSAFE, lambda c: f"_x{ord(c[0]):04X}_", each) for each in texts.filter(unsafe).to_pylist()
        ]
        texts = pc.replace_with_mask(texts, unsafe, arrow_texts(escaped))
    for character in "&<>":
        texts = pc.replace_substring(texts, character, html.escape(character))
    start = f'{_cell_style(style)} t="inlineStr"><is><t xml:space="preserve">'
    return _joined_texts(start, texts, "</t></is></c>")


def _typed_cells(values: Any, name: str) -> Any:
    """A value that Excel would change is written as text."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def is_below(numbers: Any, limit: float) -> Any:
        return pc.less(numbers, arrow_scalar(limit))

    kind, style, numbers, fits = values.type, "", values, None
    if pa.types.is_boolean(kind):
        style, numbers = ' t="b"', values.cast("int8")
    elif pa.types.is_floating(kind):
        is_tiny = pc.and_(values.cast("bool"), is_below(pc.abs(values), 2.3e-308))
        fits = pc.and_not(pc.is_finite(values), is_tiny)
    elif pa.types.is_integer(kind):
        style, fits = _cell_style("whole"), is_below(pc.abs(values.cast("float64", safe=False)), 1e15)
    elif pa.types.is_decimal(kind):
        digits = pc.replace_substring_regex(values.cast("string"), r"E.*|\D", "")
        fits = is_below(pc.binary_length(pc.utf8_trim(digits, "0")), 16)
        fits = pc.and_(fits, is_below(pc.abs(values.cast("float64", safe=False)), 1e15))
    elif pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        micros = values.cast(pa.timestamp("us"), safe=False).cast("int64")
        millis = pc.divide(micros, arrow_scalar(1000))
        numbers = pc.add(pc.divide(millis.cast("float64"), arrow_scalar(86_400_000)), arrow_scalar(_SERIAL_OF_1970))
        fits = pc.and_not(is_below(numbers, _LAST_SERIAL + 1), is_below(numbers, _FIRST_SERIAL))
        fits = pc.and_(fits, pc.equal(pc.multiply(millis, arrow_scalar(1000)), micros))
        style = _cell_style("date" if pa.types.is_date(kind) else "timestamp")
    else:
        return _text_cells(values.cast("string"), name)
    cells = _joined_texts(f"{style}><v>", numbers.cast("string"), "</v></c>")
    if fits is None or not fits.false_count:
        return cells
    texts = values.cast("string")
    if pa.types.is_floating(kind):
        texts = pc.replace_substring(pc.replace_substring(texts, "inf", "Infinity"), "nan", "NaN")
    return pc.if_else(fits, cells, _text_cells(texts, name))


def _sheet_rows(columns: Sequence[Any], first_line: int) -> Any:
    lines = arrow_range(first_line, first_line + len(columns[0])).cast("string")
    cells = [_joined_texts(f'<c r="{column_letters(at)}', lines, '"', each) for at, each in enumerate(columns)]
    rows = _joined_texts('<row r="', lines, '">', *cells, "</row>", null_handling="skip")
    # The texts of a new array lie end to end.
    return rows.buffers()[2][: rows.view("binary").total_values_length]


def _sheet_start(schema: Any, has_header: bool) -> str:
    # A column too narrow for its numbers or dates shows ####.
    widths = [min(max(len(each.name) + 3, 20 if "stamp" in str(each.type) else 17), 60) for each in schema]
    columns = "".join(f'<col min="{at}" max="{at}" width="{w}" customWidth="1"/>' for at, w in enumerate(widths, 1))
    frozen = '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>' * has_header
    views = f'<sheetViews><sheetView workbookViewId="0">{frozen}</sheetView></sheetViews>'
    return f"{_OOXML_START}<worksheet {_OOXML_MAIN}>{views}<cols>{columns}</cols><sheetData>"


def _new_workbook(path: str, sheets: Sequence[str]) -> zipfile.ZipFile:
    """With every part but the sheets."""
    numbers = range(1, len(sheets) + 1)
    parts = [*((f"worksheets/sheet{at}.xml", "worksheet") for at in numbers), ("styles.xml", "styles")]
    listed = "".join(f'<sheet name="{html.escape(s)}" sheetId="{n}" r:id="rId{n}"/>' for n, s in zip(numbers, sheets))
    kinds = "".join(
        f'<Override PartName="/xl/{part}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml'
        f'.{kind}+xml"/>'
        for part, kind in [("workbook.xml", "sheet.main"), *parts]
    )

    def links(targets: Sequence[tuple[str, str]]) -> str:
        entries = "".join(
            f'<Relationship Id="rId{at}" Type="{_OOXML_LINKS}/{kind}" Target="{part}"/>'
            for at, (part, kind) in enumerate(targets, 1)
        )
        return f'<Relationships xmlns="{_OOXML}/package/2006/relationships">{entries}</Relationships>'

    font = '<sz val="11"/><name val="Calibri"/></font>'
    formats = "".join(
        f'<xf numFmtId="{number}" fontId="{weight}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>'
        for number, weight in [(0, 0), *_CELL_STYLES.values()]
    )
    contents = {
        "[Content_Types].xml": f'<Types xmlns="{_OOXML}/package/2006/content-types"><Default Extension="rels"'
        f' ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{kinds}</Types>',
        "_rels/.rels": links([("xl/workbook.xml", "officeDocument")]),
        "xl/workbook.xml": f'<workbook {_OOXML_MAIN} xmlns:r="{_OOXML_LINKS}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": links(parts),
        "xl/styles.xml": f'<styleSheet {_OOXML_MAIN}><numFmts><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd"/>'
        f'<numFmt numFmtId="165" formatCode="yyyy\\-mm\\-dd\\ hh:mm:ss"/></numFmts><fonts><font>{font}<font><b/>{font}'
        '</fonts><fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/>'
        "</fill></fills><borders><border><left/><right/><top/><bottom/><diagonal/></border></borders><cellStyleXfs>"
        f'<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs><cellXfs>{formats}</cellXfs>'
        '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
    }
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3)
    for name, text in contents.items():
        archive.writestr(name, _OOXML_START + text)
    return archive


def write_workbook(path: str, schema: Any, batches: Iterable[Any], sheet: str, header: bool) -> None:
    """Timestamps come as the wall clock shows them, with no zone."""
    line = 1 + header
    with _new_workbook(path, [sheet]) as archive, archive.open("xl/worksheets/sheet1.xml", "w") as part:
        size = part.write(_sheet_start(schema, header).encode())
        if header:
            part.write(_sheet_rows([_text_cells(arrow_texts([each]), each, "header") for each in schema.names], 1))
        for batch in filter(len, batches):
            rows = _sheet_rows([_typed_cells(*each) for each in zip(batch.columns, schema.names)], line)
            line, size = line + len(batch), size + len(rows)
            if line - 1 > SHEET_ROWS or size > 2 * 10**9:
                limit = f"{SHEET_ROWS:,} rows, the header included" if line - 1 > SHEET_ROWS else "2 GB of cells"
                hint = "Write a folder of workbooks with maxRecordsPerFile, or another format."
                raise RefusalError(f"a sheet holds at most {limit}", hint)
            part.write(rows)
        part.write(b"</sheetData></worksheet>")


def join_workbooks(earlier: str, later: str) -> None:
    """Put the sheets of `earlier` before those of `later`. Both come from `write_workbook`."""
    with zipfile.ZipFile(earlier) as first, zipfile.ZipFile(later) as second:
        sheets = [
            (html.unescape(name), archive, f"xl/worksheets/sheet{at}.xml")
            for archive in (first, second)
            for at, name in enumerate(re.findall('<sheet name="(.*?)"', archive.read("xl/workbook.xml").decode()), 1)
        ]
        names = [name for name, _, _ in sheets]
        if len(set(map(str.lower, names))) < len(names):
            raise RefusalError(f'two outputs write the sheet "{names[-1]}"', 'Give each its own option "sheet".')
        with _new_workbook(f"{later}.joined", names) as joined:
            for at, (_, archive, part) in enumerate(sheets, 1):
                with archive.open(part) as source, joined.open(f"xl/worksheets/sheet{at}.xml", "w") as target:
                    shutil.copyfileobj(source, target)
    os.replace(f"{later}.joined", later)
