"""A quick look at a data file or a folder of parts."""

from __future__ import annotations

from functools import lru_cache
from typing import Annotated

from msgspec import Meta

from levada.document.values import FromParam
from levada.runner.api import Levada
from levada.runner.inspection import Preview
from levada.runner.written_sources import source_of
from levada.studio.files import Named
from levada.studio.listing import FORMATS, ending_of
from levada.studio.looking import looking
from levada.studio.project import Project
from levada.studio.routing import Area

area = Area("data")
MOST_ROWS = 10_000


class Page(Named):
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=0)] = 200
    is_trusted: bool = False


@area.get("look")
def look(project: Project, asked: Page) -> object:
    about = project.resolve(asked.path).stat()
    kind, first = _first_rows(project, project.relative(asked.path), asked.is_trusted, about.st_size, about.st_ctime_ns)
    return {
        "format": kind,
        "columns": first.columns,
        "rows": first.rows[asked.offset : min(asked.offset + asked.limit, MOST_ROWS)],
        "count": min(len(first.rows), MOST_ROWS),
        "is_whole": len(first.rows) <= MOST_ROWS,
    }


@lru_cache(2)
def _first_rows(project: Project, path: str, is_trusted: bool, *version: int) -> tuple[str, Preview]:
    with looking(project, is_trusted=is_trusted):
        kind = FORMATS.get(ending_of(path)) or source_of(path)["format"]
        source = {"format": kind, "path": FromParam(path), "ingestion_ts": False}
        document = {"name": "look", "input": source, "outputs": []}
        return kind, Levada(engine="embedded").preview(document, rows=MOST_ROWS + 1)
