"""Kirby's schema files: JSON that is close to an Avro record."""

from __future__ import annotations

import os
import re
from typing import Any

from msgspec import Struct

from levada.document.files import read_text
from levada.document.json_syntax import parse_json
from levada.document.kirby.blocks import Block, placed
from levada.document.remote import is_url, local_file, read_url
from levada.document.tree import Origin, Tree, plain_text
from levada.errors import LevadaError, located, suggestion
from levada.spec import Path, Text
from levada.sql.syntax.parse import parse_type
from levada.sql.types import quote_identifier

_TYPE_NAMES = {
    "int32": "int",
    "int64": "bigint",
    "long": "bigint",
    "bytes": "binary",
    "enum": "string",
    **{f"timestamp{sign}{unit}": "timestamp" for sign in "_-" for unit in ("millis", "micros")},
}
_LOGICAL_TYPES = {
    "ALPHANUMERIC": "string",
    "CLOB": "string",
    "TIME": "string",
    "NUMERIC SHORT": "int",
    "NUMERIC LARGE": "bigint",
    "NUMERIC BIG": "bigint",
    "DECIMAL": "decimal",
    "DATE": "date",
    "TIMESTAMP": "timestamp",
    "BOOLEAN": "boolean",
    "FLOAT": "float",
    "DOUBLE": "double",
}
_ISO_WIDTHS = {"DATE": 10}


class SchemaField(Struct):
    name: Text
    """Escaped for a document, as is every text here."""
    stored_type: str
    logical_type: str
    nullable: bool
    in_source: bool
    """Not flagged `metadata` or `deleted`."""
    deleted: bool
    legacy_name: str | None
    pattern: str | None
    width: int | None


def type_name(written: str) -> str:
    """A Kirby type in Spark SQL."""
    return parse_type(_TYPE_NAMES.get(written.strip().lower(), written)).ddl


def schema_of(owner: Block) -> list[SchemaField]:
    """The fields of the file that `schema.path` names; none if there is no `schema`."""
    if not owner.get("schema"):
        return []
    block = owner.block("schema", ["path"])
    name = block.filled(written := block.text("path"), Path)
    with located(written.location):
        if is_url(name):
            path, text = str(name), read_url(name, block.translation.bindings)
        else:
            text = read_text(path := local_file(name, "", os.path.dirname(block.location.file)))
    root = parse_json(text, Origin(path, text))
    listed = root.value.get("fields") if isinstance(root.value, dict) else None
    if not listed or not isinstance(listed.value, list) or not listed.value:
        raise LevadaError('a schema file is an object with a list of "fields"', (listed or root).location)
    fields: dict[str, SchemaField] = {}
    for each in listed.value:
        with located(each.location):
            field = _field(each)
            if fields.setdefault(field.name.lower(), field) is not field:
                raise LevadaError(f'the field "{field.name}" is given twice')
    return list(fields.values())


def _field(tree: Tree) -> SchemaField:
    facts = tree.plain()
    if not isinstance(facts, dict) or not (isinstance(name := facts.get("name"), str) and name):
        raise LevadaError('a field is an object with a "name"')
    written, logical = facts.get("type"), facts.get("logicalFormat")
    if not written and not logical:
        raise LevadaError(f'the field "{name}" has neither "type" nor "logicalFormat"')
    pattern = plain_text(str(facts["format"])) if facts.get("format") else None
    logical_type, width = _logical(str(logical), pattern) if logical else (None, None)
    stored = _stored(written, logical_type) if written else str(logical_type)
    deleted, metadata = (str(facts.get(key)).lower() == "true" for key in ("deleted", "metadata"))
    legacy = str(facts.get("legacyName") or name)
    return SchemaField(
        name=placed(plain_text(name), None),
        stored_type=stored,
        logical_type=logical_type or stored,
        nullable=not written or (isinstance(written, list) and "null" in written),
        in_source=not (deleted or metadata),
        deleted=deleted,
        legacy_name=None if legacy.lower() in (name.lower(), "calculated") else plain_text(legacy),
        pattern=pattern if (logical_type or stored).lower() in ("date", "timestamp") else None,
        width=width,
    )


def _logical(written: str, pattern: str | None) -> tuple[str | None, int | None]:
    """The type of a logical format, and its width in a fixed-width file if it has one."""
    text = " ".join(written.upper().split())
    if text.startswith(("ARRAY", "STRUCT", "MAP")):
        return None, None
    found = re.fullmatch(r"([A-Z ]+?) ?(?:\( ?(\d{1,9}) ?(?:, ?(\d{1,9}) ?)?\))?", text)
    if not found or found[1] not in _LOGICAL_TYPES:
        raise LevadaError(f'there is no logicalFormat "{written}"', hint=suggestion(text, _LOGICAL_TYPES, "Choices"))
    kind, size, scale = found.groups()
    name = f"decimal({size},{scale or 0})" if kind == "DECIMAL" and size else _LOGICAL_TYPES[kind]
    width = int(size) if size else len(pattern.replace("'", "")) if pattern else _ISO_WIDTHS.get(kind)
    return type_name(name), width


def _stored(written: Any, logical_type: str | None = None) -> str:
    match written:
        case list() if len(kinds := [each for each in written if each != "null"]) == 1:
            return _stored(kinds[0], logical_type)
        case "decimal" if logical_type:
            return logical_type
        case str():
            return type_name(written)
        case {"logicalType": "decimal", "precision": precision}:
            return type_name(f"decimal({precision},{written.get('scale', 0)})")
        case {"logicalType": "date" | "timestamp-millis" | "timestamp-micros" as kind}:
            return type_name(kind)
        case {"type": "array", "items": items}:
            return f"array<{_stored(items)}>"
        case {"type": "map", "values": values}:
            return f"map<string,{_stored(values)}>"
        case {"type": "record", "fields": list(fields)} if all(isinstance(each, dict) for each in fields):
            inner = [f"{quote_identifier(str(each.get('name')))}:{_stored(each.get('type'))}" for each in fields]
            return f"struct<{','.join(inner)}>"
        case {"type": kind}:
            return _stored(kind, logical_type)
    raise LevadaError('a field\'s "type" is one type, alone or in a list with "null"')
