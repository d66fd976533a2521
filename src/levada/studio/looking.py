"""Limits what a document can reach while it is only being looked at."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from levada.access import ADMITTING, OPENING
from levada.connectors.base import Destination, Source
from levada.connectors.files.folder import FolderDestination
from levada.connectors.files.listing import alternatives, is_remote, local_matches, local_path
from levada.connectors.tables import NoFilesError
from levada.document.remote import is_url
from levada.errors import LevadaError
from levada.portable.quoting import is_table_name
from levada.studio.project import Project

HELD = "waits for a click"
_GENERATED = {"range", "rows"}
_TABLES = {"delta", "iceberg"}
_FILES = {"csv", "json", "parquet", "txt", "avro", "fixed", "excel", "xml", "orc", "binary"}


def is_local(source: Source) -> bool:
    return source.tag in _FILES and not any(map(is_remote, source.path))


@contextmanager
def looking(project: Project, drafts: Mapping[str, str] | None = None, is_trusted: bool = False) -> Iterator[None]:
    """`drafts` holds unsaved text by path. `is_trusted` says that the user asked for other systems to be reached."""
    texts = {project.resolve(path): text for path, text in (drafts or {}).items()}

    def hold(what: str) -> None:
        if not is_trusted:
            raise LevadaError(f"{what} {HELD}")

    def admit(spec: object) -> None:
        if isinstance(spec, Source) and spec.tag not in _GENERATED:
            if not is_local(spec):
                hold(f"this {spec.tag} source can reach beyond the project, so reading it")
            for path in spec.path if is_local(spec) else ():
                files_of(project, path)
        elif isinstance(spec, Destination) and (isinstance(spec, FolderDestination) or spec.tag in _TABLES):
            is_far = is_remote(spec.path) or (spec.tag in _TABLES and is_table_name(spec.path))
            if is_far or not project.holds(local_path(spec.path)):
                hold("this output is outside the project, so looking at what it holds")

    def opened(path: str) -> str | None:
        if not is_url(path):
            return texts.get(project.resolve(path))
        hold(f"fetching {path}")
        return None

    opening, admitting = OPENING.set(opened), ADMITTING.set(admit)
    try:
        yield
    finally:
        OPENING.reset(opening)
        ADMITTING.reset(admitting)


def files_of(project: Project, pattern: str) -> list[str]:
    """All that a source's path may read. Raises if any of it is outside the project."""
    # Before globbing, so that no alternative in braces has folders outside listed.
    for each in alternatives(pattern):
        project.resolve(local_path(each))
    with suppress(NoFilesError):
        return list(project.files_under(local_matches(pattern)))
    return []
