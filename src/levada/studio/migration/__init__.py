"""Converts DataStage exports into a folder of the project, shows the result, fills gaps and verifies."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from starlette.background import BackgroundTask
from starlette.responses import FileResponse

from levada.migrate.gaps import Opening
from levada.studio.looking import looking
from levada.studio.project import Project
from levada.studio.routing import Area

if TYPE_CHECKING:
    from levada.studio.migration.estates import Estate

area = Area("migration")


class Named(Struct, kw_only=True):
    folder: str
    job: str = ""
    """Its folder within that of the conversion."""


class Adding(Struct, kw_only=True):
    path: str
    """Of an export in the project, or the name of one that is uploaded."""
    folder: str = ""
    """By default, one named after the export."""


class Filling(Named, kw_only=True):
    opening: Opening
    answer: str = ""
    """Spark SQL, or for a stage also its steps as YAML."""
    note: str = ""


class Verifying(Named, kw_only=True):
    engine: Literal["embedded", "spark"] = "embedded"
    rows: int = 40
    data: str = ""


def _estate(project: Project, folder: str) -> Estate:
    from levada.studio.migration.estates import Estate

    return Estate(project, folder)


@area.get("list")
def conversions(project: Project) -> object:
    from levada.studio.migration.estates import conversions_in

    return conversions_in(project)


def _added(project: Project, export: Path, asked: Adding) -> object:
    from levada.studio.migration.estates import folder_for

    estate = _estate(project, asked.folder or folder_for(project, asked.path))
    return {"folder": estate.name, "replaced": estate.add(export, asked.path)}


@area.upload("drop")
def drop(project: Project, asked: Adding, body: bytes) -> object:
    """The export may hold passwords, so it is on disk only while it is read, and never in the project."""
    asked.path = asked.path.replace("\\", "/").rpartition("/")[2]
    with tempfile.TemporaryDirectory(prefix="levada-") as folder:
        export = Path(folder, "export" + "".join(filter(str.isprintable, Path(asked.path).suffix[:10])))
        export.write_bytes(body)
        return _added(project, export, asked)


@area.post("add")
def add(project: Project, asked: Adding) -> object:
    return _added(project, project.resolve(asked.path), asked)


@area.post("convert")
def convert(project: Project, asked: Named) -> object:
    from levada.studio.migration.converting import converted

    return converted(project, _estate(project, asked.folder))


@area.get("estate")
def estate(project: Project, asked: Named) -> object:
    found = _estate(project, asked.folder)
    return {"report": found.report(), "has_designs": found.designs.exists}


@area.get("job")
def job(project: Project, asked: Named) -> object:
    with looking(project):
        return _estate(project, asked.folder).shown(asked.job)


@area.post("fill")
def fill(project: Project, asked: Filling) -> object:
    from levada.studio.migration.filling import fill_gap

    estate = _estate(project, asked.folder)
    fill_gap(estate, asked.job, asked.opening, asked.answer, asked.note)
    return estate.entry(asked.job)


@area.post("verify")
def verify_jobs(project: Project, asked: Verifying) -> object:
    from levada.migrate.verify import verify

    place = _estate(project, asked.folder).place(asked.job)
    data = project.resolve(asked.data) if asked.data else None
    return verify(place, engine=asked.engine, rows=asked.rows, data=data).to_dict()


@area.get("download")
def download(project: Project, asked: Named) -> FileResponse:
    import zipfile

    estate = _estate(project, asked.folder)
    estate.report()
    top = estate.place(asked.job)
    handle, path = tempfile.mkstemp(prefix="levada-", suffix=".zip")
    with (
        open(handle, "wb") as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped,
    ):
        for each in sorted(top.rglob("*")):
            is_hidden = any(part.startswith(".") for part in each.relative_to(top).parts)
            if each.is_file() and not is_hidden and project.holds(each):
                zipped.write(each, each.relative_to(top.parent))
    return FileResponse(path, filename=f"{top.name}.zip", background=BackgroundTask(os.unlink, path))
