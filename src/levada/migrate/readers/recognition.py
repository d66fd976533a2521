"""Recognises an export by its first bytes."""

from __future__ import annotations

import re
from typing import IO, Literal

from levada.migrate.readers.encoding import wide_encoding
from levada.migrate.readers.isx import ASSET
from levada.migrate.readers.markup import after_prolog

Kind = Literal["zip", "dsx", "dsexport", "isx", "json"]

NOT_AN_EXPORT = "this is not a DataStage export (DSX, XML, ISX, Cloud Pak JSON, or a zip of those)"
_HEAD_BYTES = 32 * 1024
_DSX = re.compile(r"\s*+(?:COMMENT.*+\s++)*+BEGIN (?:HEADER|DS[A-Z]++)[ \t]*+(?:[\r\n]|\Z)")
_DAMAGED_DSX = re.compile(r'\n *+BEGIN DSRECORD\s++Identifier "')
_DSEXPORT = re.compile(r"<(?:!DOCTYPE\s+)?DSExport\b")
_CLOUD = re.compile(r'"(?:primary_pipeline|pipelines|pipeline_data|datastage|parameter_set|datasource_type)"\s*:')
_NAMED_AS_EXPORT = re.compile(r"\.(?:dsx|isx)(?:\.(?:gz|bz2|xz|7z|rar|zip))?$|\.(?:pjb|qjb|sjb|psc|ssc|pst|srt)$")


def head_of(stream: IO[bytes]) -> str:
    head = stream.read(_HEAD_BYTES)
    stream.seek(0)
    return head.decode(wide_encoding(head) or "utf-8-sig", "replace")


def kind_of(head: str) -> Kind | None:
    if head.startswith("PK\x03\x04"):
        return "zip"
    if _DSX.match(head):
        return "dsx"
    start = after_prolog(head)
    if _DSEXPORT.match(start):
        return "dsexport"
    if start.startswith("<"):
        return "isx" if ASSET.search(start) else None
    if start.startswith("{"):
        return "json" if _CLOUD.search(start) else None
    return "dsx" if _DAMAGED_DSX.search(head, 0, 1000) else None


def is_named_as_export(name: str, *, in_archive: bool) -> bool:
    """Such a file is reported if its content is not recognised. Outside an archive, `.pst` and `.srt` mean more."""
    found = _NAMED_AS_EXPORT.search(name.lower())
    return bool(found) and (in_archive or not name.lower().endswith((".pst", ".srt")))
