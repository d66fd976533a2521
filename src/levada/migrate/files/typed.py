"""Files that hold their own column names and types, such as Parquet."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from levada.migrate.files.writing import target_end
from levada.migrate.model import Link
from levada.migrate.translation.ends import Medium, source_end
from levada.migrate.translation.rows import Rows, declared_fields

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def read_typed(link: Link, medium: Medium, location: str, spec: dict[str, Any], pipeline: Pipeline) -> Rows:
    """Columns match by name. The file's other columns come too, until a link that does not propagate them."""
    end = source_end(link, medium, location.strip())
    return pipeline.source(end, link, spec, declared_fields(link), is_open=medium != "generated")


def write_typed(
    link: Link, rows: Rows, medium: Medium, location: str, spec: dict[str, Any], pipeline: Pipeline
) -> None:
    """Sorted rows are stored in order, which is how the next job reads them."""
    end = target_end(link, rows, medium, location, spec["mode"])
    end.keys = spec.get("keys", [])
    pipeline.target(end, rows.in_order(), spec)
