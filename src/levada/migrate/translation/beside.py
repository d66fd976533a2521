"""Files that a job names and an export does not hold. One that lies beside the export stands for the job's."""

from __future__ import annotations

import os
import re

from levada.migrate.model import Job, Library

SQL_SUFFIXES = (".sql", ".txt", ".ddl")


def path_beside(source: str, name: str) -> str:
    return re.sub(r"[^/\\]*\Z", "", source.partition("!")[0]) + name


def file_beside(job: Job, library: Library, name: str, most_bytes: int) -> bytes | None:
    path = path_beside(job.source, name)
    if library.beside is not None:
        return library.beside[path][:most_bytes] if path in library.beside else None
    return plain_file_start(path, most_bytes)


def plain_file_start(path: str, most_bytes: int) -> bytes | None:
    """A link is not followed, since it may have come in the same archive as the export."""
    if not os.path.isfile(path) or os.path.islink(path):
        return None
    try:
        with open(path, "rb") as file:
            return file.read(most_bytes)
    except OSError:
        return None
