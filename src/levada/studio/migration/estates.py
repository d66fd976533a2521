"""A conversion's folder in the project."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from levada.errors import LevadaError, suggestion
from levada.migrate.agents import OVERRIDES_FILE, Assistant, read_overrides
from levada.migrate.databases.configuration import read_tables
from levada.migrate.estate import Conversion, reported_estate, with_folders, write_conversion
from levada.migrate.folders import folder_of
from levada.migrate.model import Job, Library, Unreadable
from levada.migrate.readers import read_export, read_library
from levada.migrate.reports.entries import Entry, JobReport
from levada.migrate.reports.estate import Report
from levada.migrate.reports.output import BESIDE, RECORD
from levada.migrate.sequences import FLOW_FILE
from levada.migrate.translation.containers import flattened
from levada.migrate.translation.ends import ENDS_FILE
from levada.migrate.workers import allow_long_jobs
from levada.studio import listing
from levada.studio.migration import designs, drawing
from levada.studio.project import Project

TABLES = "tables.yaml"
writing = threading.RLock()


def conversions_in(project: Project) -> list[dict[str, Any]]:
    """The one that changed last comes first."""
    found = []
    for folder in listing.folders_of(project):
        if RECORD in folder.entries and "report.json" in folder.entries:
            with suppress(LevadaError, OSError):
                totals = Estate(project, folder.path).report().totals
                modified = folder.entries["report.json"].stat().st_mtime
                found.append({"folder": project.relative(folder.path), "totals": totals, "modified": modified})
    return sorted(found, key=lambda each: -each["modified"])


def folder_for(project: Project, export: str) -> str:
    """An export of the same name goes to the same folder, but never to one that holds something else."""
    base = f"converted/{folder_of(Path(export).stem or 'export')}"
    names = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
    return next(each for each in names if not (found := Estate(project, each)).root.exists() or found.designs.exists)


class Estate:
    def __init__(self, project: Project, folder: str) -> None:
        self._project, self.root = project, project.resolve(folder)
        self.name = project.relative(self.root)
        self.designs = designs.Designs(self.place(designs.FOLDER))
        allow_long_jobs()

    def place(self, *within: str) -> Path:
        return self._project.resolve(self.root.joinpath(*within))

    def report(self) -> Report:
        try:
            return msgspec.json.decode(self.place("report.json").read_bytes(), type=Report)
        except (FileNotFoundError, msgspec.DecodeError):
            raise LevadaError(f"there is no conversion in {self.name}") from None

    def entry(self, folder: str) -> Entry:
        entries = {each.folder: each for each in self.report().jobs}
        if folder not in entries:
            raise LevadaError(f'there is no job "{folder}" in {self.name}', hint=suggestion(folder, entries))
        return entries[folder]

    def library(self) -> Library:
        tables = self.place(TABLES)
        return structs.replace(self.designs.library(), tables=read_tables(str(tables)) if tables.is_file() else None)

    def assistant(self) -> Assistant:
        """It has the overrides, and no model."""
        file = self.place(OVERRIDES_FILE)
        return Assistant(overrides=read_overrides(self._project.relative(file)) if file.is_file() else ())

    def add(self, export: Path, name: str) -> list[str]:
        """Keeps what the export holds, and gives the names of the jobs that replaced earlier ones."""
        if self.root.exists() and not self.designs.exists and any(self.root.iterdir()):
            raise LevadaError(f"{self.name} holds files that the Studio did not convert")
        library = read_library([export])
        items = read_export(export)
        jobs = (e for e in items if isinstance(e, Unreadable) or (isinstance(e, Job) and e.kind != "container"))
        first = list(itertools.islice(jobs, 2))
        is_shared = any((library.parameter_sets, library.routines, library.containers, library.connections))
        if not is_shared and not first[1:] and not any(isinstance(each, Job) for each in first):
            reason = first[0].reason if first and isinstance(first[0], Unreadable) else "it has no job"
            hint = "Levada reads DSX, DSExport XML, ISX and Cloud Pak JSON files, and zips of them."
            raise LevadaError(f"cannot convert {name}: {reason}", hint=hint)

        def renamed(each: Any) -> Any:
            each.source = each.source.replace(str(export), name, 1)
            each.name = Path(name).name if each.name == export.name else each.name
            return each

        with writing:
            library.containers = {key: renamed(each) for key, each in library.containers.items()}
            self.designs.add_library(library)
            known, replaced = {each.lower(): each for each in self.designs.folders()}, []
            for job, folder in with_folders(map(renamed, itertools.chain(first, jobs))):
                self.designs.put_job(known.get(folder.lower(), folder), job)
                replaced += [job.name] * (folder.lower() in known)
        return replaced

    def convert(self, workers: int = 1) -> Conversion:
        with writing:
            if not (folders := self.designs.folders()):
                hint = "Parameter sets, routines and containers are converted with the jobs that use them."
                raise LevadaError(f"there is no job in {self.name}", hint=hint)
            work = ((self.designs.job(each), each) for each in folders)
            assistant = self.assistant()
            result = self.write(reported_estate(work, self.library(), workers, assistant))
            assistant.warn_of_unmatched((each.name for each in result.jobs), is_whole_estate=True)
            return structs.replace(result, warnings=assistant.warnings)

    def write(self, reports: Iterable[JobReport], keep_earlier: bool = False) -> Conversion:
        def confined() -> Iterator[JobReport]:
            for each in reports:
                self.place(each.entry.folder)
                yield each

        return write_conversion(confined(), self.root, keep_earlier=keep_earlier)

    def shown(self, folder: str) -> dict[str, Any]:
        entry = self.entry(folder)
        job = self.designs.job(folder) if folder in self.designs.folders() else None
        original = drawing.drawn(flattened(job, self.designs.library())) if isinstance(job, Job) else None
        stages: dict[tuple[str, str], str] = {}
        with suppress(FileNotFoundError, msgspec.DecodeError):
            ends = msgspec.json.decode(self.place(folder, ENDS_FILE).read_bytes(), type=list[drawing.EndStage])
            stages = {(each.role, each.name): each.stage for each in ends}
        parts, problems = [], []
        for name in (each for each in (FLOW_FILE, "pipeline.yaml") if self.place(folder, each).is_file()):
            try:
                path = self.place(folder, name)
                parts += list(drawing.parts_in(path, self._project.relative(path), stages))
            except LevadaError as error:
                problems += error.problems
        edited = [each for each in entry.files if self.place(folder, each + BESIDE).exists()]
        return {"entry": entry, "original": original, "parts": parts, "problems": problems, "edited": edited}
