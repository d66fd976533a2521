"""Past runs, from the stores beside the project's documents."""

from __future__ import annotations

import os
from functools import cache, partial

from levada.runner.history import list_runs
from levada.runner.history.store import FOLDER, Record
from levada.studio import listing
from levada.studio.project import Project


def past_runs(project: Project, path: str, status: str | None, limit: int) -> list[Record]:
    """The newest first: of one document or, without a path, of them all."""
    found: dict[str, tuple[str, Record]] = {}
    for folder in [os.path.dirname(path)] if path else _folders_with_runs(project):
        project.resolve(os.path.join(folder, FOLDER))
        place = project.root / (path or folder)
        if place.exists():
            found |= {each["id"]: (folder, each) for each in list_runs(place, status=status, limit=limit)}
    newest = sorted(found.values(), key=lambda each: each[1]["started_at"], reverse=True)[:limit]
    present = cache(partial(_present_path, project))
    return [record | {"path": present(folder, record["document"] or "")} for folder, record in newest]


def _folders_with_runs(project: Project) -> list[str]:
    """The top stands for a store that is configured elsewhere."""
    return [each.path for each in listing.folders_of(project) if FOLDER in each.entries or not each.path]


def _present_path(project: Project, folder: str, written: str) -> str | None:
    """The project may have moved since."""
    candidates = [written, os.path.join(folder, os.path.basename(written))]
    return next((project.relative(e) for e in candidates if project.holds(e) and (project.root / e).is_file()), None)
