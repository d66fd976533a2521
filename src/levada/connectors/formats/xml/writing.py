"""Spells a row as the XML that Spark writes, in DuckDB expressions."""

from __future__ import annotations

import html
from collections.abc import Sequence
from typing import TYPE_CHECKING

from levada.errors import LevadaError
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr, literal
from levada.sql.forms import Operand, fail, lambda_of, native, references, when
from levada.sql.functions.documents._json_text import datetime_text
from levada.sql.types import ArrayType, MapType, StructType

if TYPE_CHECKING:
    from levada.connectors.formats.xml.connector import XmlWriteOptions

_IN_TEXT = {"&": "&amp;", "<": "&lt;", "]]>": "]]&gt;", "\r": "&#xd;"}
_IN_ATTRIBUTES = {**_IN_TEXT, '"': "&quot;", "\n": "&#xa;", "\t": "&#x9;"}
_NOT_XML = r"\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}"
_NAME = r"[\pL_:][\pL\pN\pM_:.-]*"
_INDENT = "    "


def _joined(*pieces: Operand) -> Expr:
    """Null pieces count as empty."""
    return native(f"concat({references(len(pieces))})", types.STRING, *pieces) if pieces else literal("")


def _all(*pieces: Operand) -> Expr:
    """Null if any piece is."""
    return native(f"({references(len(pieces), ' || ')})", types.STRING, *pieces)


def _each(items: Expr, spell: Expr) -> Expr:
    return native("list_aggr(list_transform($0, $1), 'string_agg', '')", types.STRING, items, spell)


class XmlText:
    def __init__(self, options: XmlWriteOptions) -> None:
        self._options = options

    def row(self, fields: Sequence[tuple[str, Expr]]) -> Expr:
        return self._parent(self._options.row_tag or "", fields, 1, start=_INDENT)

    def _text(self, value: Expr, name: str, escapes: dict[str, str]) -> Expr:
        options = self._options
        if value.type.is_datetime:
            text = datetime_text(value, options.date_format, options.timestamp_format, keep_microseconds=True)
        else:
            text = cast(value, types.STRING)
        if value.type == types.STRING or (value.type.is_datetime and (options.date_format or options.timestamp_format)):
            escaped = text
            for pair in escapes.items():
                escaped = native("replace($0, $1, $2)", types.STRING, escaped, *pair)
            refusal = fail(f'"{name}" has a control character, which XML cannot hold')
            safe = when(native("regexp_matches($0, $1)", types.BOOLEAN, text, f"[{_NOT_XML}]"), refusal, escaped)
            text = when(native("regexp_matches($0, $1)", types.BOOLEAN, text, r"[^ !#-%\x27-;=?-\x{fffd}]"), safe, text)
        null = options.null_value
        return text if null is None else native("coalesce($0, $1)", types.STRING, text, html.escape(null))

    def _attribute(self, name: Operand, label: str, value: Expr) -> Expr:
        if value.type.is_nested:
            raise LevadaError(f'"{label}" would be an attribute, which cannot hold {value.type}')
        return _all(" ", name, '="', self._text(value, label, _IN_ATTRIBUTES), '"')

    def _element(self, tag: Operand, label: str, value: Expr, depth: int, is_item: bool = False) -> Expr:
        """With the line break before it. A list repeats its element."""
        start, kind = "\n" + _INDENT * depth, value.type
        if isinstance(kind, ArrayType) and not is_item:
            return _each(value, lambda_of(lambda each: self._element(tag, label, each, depth, True), kind.element))
        if not kind.is_nested:
            return _all(start, "<", tag, ">", self._text(value, label, _IN_TEXT), "</", tag, ">")
        if isinstance(kind, MapType):
            whole = self._map(tag, label, value, kind, depth)
        elif isinstance(kind, StructType):
            members = [
                (each.name, native(f"struct_extract_at($0, {at})", each.type, value))
                for at, each in enumerate(kind.fields, 1)
            ]
            whole = self._parent(tag, members, depth, start)
        else:
            whole = self._parent(tag, [(self._options.array_element_name, value)], depth, start)
        null = self._options.null_value
        absent = None if null is None else _all(start, "<", tag, ">", html.escape(null), "</", tag, ">")
        return when(native("$0 IS NOT NULL", types.BOOLEAN, value), whole, absent)

    def _parent(self, tag: Operand, fields: Sequence[tuple[str, Expr]], depth: int, start: str) -> Expr:
        prefix, attributes, content = self._options.attribute_prefix, [], []
        for name, value in fields:
            if name == self._options.value_tag:
                content.append(self._own_text(name, value))
            elif prefix and name.startswith(prefix):
                attributes.append(self._attribute(name[len(prefix) :], name, value))
            else:
                content.append(self._element(name, name, value, depth + 1))
        has_text = any(name == self._options.value_tag for name, _ in fields)
        return _enclosed(
            start, tag, _joined(*attributes), _joined(*content), "" if has_text else "\n" + _INDENT * depth
        )

    def _own_text(self, name: str, value: Expr) -> Expr:
        if value.type.is_nested:
            raise LevadaError(f'"{name}" would be the text of an element, which cannot hold {value.type}')
        return self._text(value, name, _IN_TEXT)

    def _map(self, tag: Operand, label: str, value: Expr, kind: MapType, depth: int) -> Expr:
        options, entry = self._options, StructType((types.Field("key", kind.key), types.Field("value", kind.value)))
        entries = native("map_entries($0)", ArrayType(entry), value)

        def spell(each: Expr, as_attributes: bool) -> Expr:
            key = cast(native("struct_extract_at($0, 1)", kind.key, each), types.STRING)
            item = native("struct_extract_at($0, 2)", kind.value, each)
            is_attribute: Expr = native("starts_with($0, $1)", types.BOOLEAN, key, options.attribute_prefix)
            is_attribute = is_attribute if options.attribute_prefix and not kind.value.is_nested else literal(False)
            name = native(f"$0[{len(options.attribute_prefix) + 1}:]", types.STRING, key) if as_attributes else key
            is_name = native("regexp_full_match($0, $1)", types.BOOLEAN, name, _NAME)
            name = when(is_name, name, fail(f'"{label}" has the key "', key, '", which is not a valid XML name'))
            if as_attributes:
                return when(is_attribute, self._attribute(name, label, item))
            return when(is_attribute, literal(""), self._element(name, label, item, depth + 1))

        content = _each(entries, lambda_of(lambda each: spell(each, False), entry))
        attributes = [] if kind.value.is_nested else [_each(entries, lambda_of(lambda each: spell(each, True), entry))]
        start = "\n" + _INDENT * depth
        return _enclosed(start, tag, _joined(*attributes), _joined(content), start)


def _enclosed(start: str, tag: Operand, attributes: Expr, content: Expr, last_break: str) -> Expr:
    # The content is named once, and in no macro: DuckDB would otherwise take twice as long with each level.
    ending = _joined(">", content, last_break, "</", tag, ">")
    shortened = native("regexp_replace($0, $1, '/>')", types.STRING, ending, f"^>{last_break}</[^>]*>$")
    return _joined(start, "<", tag, attributes, shortened)
