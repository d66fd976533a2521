"""Schema files, which are not part of an export. One that lies beside it stands for the job's."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from levada.migrate.assumptions import files as assumed
from levada.migrate.expressions import parse_schema_type
from levada.migrate.files.paths import with_defaults
from levada.migrate.gaps import GapError
from levada.migrate.model import Column
from levada.migrate.readers.formats import parse_format
from levada.migrate.readers.limits import Broken
from levada.migrate.settings import Settings
from levada.migrate.translation.beside import file_beside

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_MOST_BYTES = 2**20
_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_OPTIONS = rf"""(?:\{{((?:{_QUOTED}|\{{[^{{}}]*+\}}|[^{{}}'"])*+)\}})?"""
_START = re.compile(rf"\s*+record\s*+{_OPTIONS}\s*+\(", re.IGNORECASE)
_FIELD = re.compile(rf"\s*+([\w$#]++)\s*+:([\w\s]++(?:\[[^\]]*+\])?)\s*+{_OPTIONS}\s*+(?:;|(?=\)))")


def described(
    written: str, record: Settings, columns: list[Column], pipeline: Pipeline
) -> tuple[Settings, list[Column]]:
    """The format and columns of the schema file that is named or, failing that, those given."""
    if not written.strip():
        return record, columns
    name = re.split(r"[/\\#]", with_defaults(written, pipeline).strip())[-1]
    if (content := file_beside(pipeline.job, pipeline.library, name, _MOST_BYTES)) is None:
        if not columns:
            reason = (
                f"the columns are in the schema file {written.strip()}. Put it beside the export, and convert again"
            )
            raise GapError("setting", "schema file", reason)
        pipeline.assume(assumed.SCHEMA_FILE)
        return record, columns
    record.ignore_all()
    try:
        return _parsed(re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace")))
    except Broken as error:
        raise GapError("setting", "schema file", f"the schema file {name} cannot be read: {error}") from None


def _parsed(text: str) -> tuple[Settings, list[Column]]:
    text = re.sub(rf"({_QUOTED})|//[^\n]*", r"\1", text)
    if not (start := _START.match(text)):
        raise Broken('it does not start with "record"')
    columns, at = [], start.end()
    while found := _FIELD.match(text, at):
        nullable = found[2].split()[:1] == ["nullable"]
        kind, format = parse_schema_type(found[2]), parse_format(found[3] or "")
        columns.append(Column(name=found[1], type=kind, nullable=nullable, format=format))
        at = found.end()
    if text[at:].strip().rstrip(";") != ")":
        raise Broken(f"column {len(columns) + 1} is not a plain field")
    return parse_format(start[1] or ""), columns
