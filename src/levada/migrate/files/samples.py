"""Literal rows as the bytes of a source's file, for running a job on generated rows."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction

from levada.migrate.expressions import Scope
from levada.migrate.expressions.temporal import default_format
from levada.migrate.files.code_pages import BYTES, as_bytes
from levada.migrate.files.exporting import header_of
from levada.migrate.files.layout import Layout, Slot

_TAGS = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "m": "%m", "ddd": "%j", "dd": "%d", "d": "%d"}
_TAGS |= {"eeee": "%A", "eee": "%a", "hh": "%H", "h": "%H", "HH": "%I", "H": "%I", "nn": "%M", "n": "%M", "ss": "%S"}
_TAGS |= {"s": "%S", "aa": "%p", "SSSSSS": "%f", "SSS": "000"}
_TAG = re.compile(rf"%\(?(?:\d{{4}})?({'|'.join(_TAGS)})(?:\.([\dN]))?(?:(?:,\w)*\))?")


def file_bytes(layout: Layout, rows: Iterable[Sequence[object]]) -> bytes:
    """A row has a Python value for each of `layout.slots`. Only a slot that has `nulls` can hold None."""
    ending = _stored("\n", layout) if layout.ending is None else layout.ending
    records = [header_of(layout)] * layout.has_header + [_record(layout, row) for row in rows]
    return "".join(each + ending for each in records).encode(layout.encoding or "utf-8", "replace")


def _stored(text: str, layout: Layout) -> str:
    return as_bytes(text, layout.ebcdic) if layout.ebcdic else text


def _record(layout: Layout, row: Sequence[object]) -> str:
    record = ""
    for slot, value in zip(layout.slots, row, strict=True):
        record = record.ljust(len(record) + slot.skip if slot.position is None else slot.position, layout.fill)
        is_padded = bool(slot.width) and not layout.separator
        if value is None:
            null = next(iter(slot.nulls), "")
            field = _stored(slot.padded_null(null) if is_padded else null, layout)
        elif slot.storage != "text":
            field = _bytes(Decimal(str(value)), slot).decode(BYTES)
        else:
            text = _text(value, slot)
            text = text.ljust(slot.width, slot.pad if layout.is_plain else " ")[: slot.width] if is_padded else text
            text = text.replace(slot.quote, slot.quote * 2 * layout.is_plain) if slot.quote else text
            field = _stored(slot.quote + text + slot.quote, layout)
        record += field + _stored(slot.delimiter, layout)
    return record.ljust(layout.length, layout.fill)


def _text(value: object, slot: Slot) -> str:
    if slot.type.kind in ("date", "time", "timestamp"):
        moment = datetime.datetime.fromisoformat("1970-01-01 " * (slot.type.kind == "time") + str(value))
        tags = _TAGS | {"yyyy": f"{moment.year:04}"}

        def written(found: re.Match[str]) -> str:
            places = int((found[2] or "0").replace("N", "6"))
            return moment.strftime(tags[found[1]]) + f".{moment.microsecond:06}"[: places + bool(places)]

        return _TAG.sub(written, slot.format or default_format(slot.type, Scope()))
    if isinstance(value, bytes):
        return value.decode(BYTES)
    return (format(value, "f") if isinstance(value, Decimal) else str(value)).replace(".", slot.point)


def _bytes(number: Decimal, slot: Slot) -> bytes:
    whole, sign = int(Fraction(number) * 10**slot.type.scale), "d" if number < 0 else "c"
    if slot.storage == "packed":
        return bytes.fromhex(f"{abs(whole):0{2 * slot.width - 1}}{sign}")
    if slot.storage == "zoned":
        digits = f"{abs(whole):0{slot.width}}"
        return bytes.fromhex("".join(f"f{each}" for each in digits[:-1]) + sign + digits[-1])
    return whole.to_bytes(
        slot.width, "big" if slot.storage == "big_endian" else "little", signed=not slot.type.unsigned
    )
