"""Finds the legacy run's inputs and outputs among the user's files."""

from __future__ import annotations

import fnmatch
import itertools
import operator
import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec import structs

from levada.document.params import Bindings
from levada.document.tree import plain_text
from levada.errors import LevadaError, Problem, suggestion
from levada.migrate.verify.inputs import as_parquet_path, emptied
from levada.migrate.verify.sandbox import Place, Sandbox
from levada.plan import build
from levada.portable.formats.compression import compression_of
from levada.portable.placeholders import fill_text
from levada.runner.job import Job, Request
from levada.spec import Path
from levada.sql.binding.scope import Scope

_TABLE_SUFFIXES = (".csv", ".parquet", ".csv.gz", ".ds.csv", ".ds.parquet")


class Recorded:
    def __init__(self, folder: str | os.PathLike[str] | None, bound: Mapping[str, str | os.PathLike[str]]) -> None:
        if folder is not None and not os.path.isdir(folder):
            raise LevadaError(f"there is no folder {folder}")
        self._folder = folder
        self._bound = {name: self._existing(os.fspath(file)) for name, file in bound.items()}
        self._files = [
            os.path.join(parent, name)
            for parent, folders, names in (os.walk(folder) if folder is not None else ())
            for name in sorted([*names, *folders])
        ]

    def _existing(self, file: str) -> str:
        places = [file, os.path.join(self._folder or "", file)]
        if found := next(filter(os.path.exists, places), None):
            return found
        raise LevadaError(f"there is no file {file}")

    def files_for(self, sandbox: Sandbox, invented: Collection[str]) -> dict[Place, list[str]]:
        """`invented` are the params whose values are not known, so that any text may stand in their place."""
        sources, targets = list(sandbox.sources.values()), list(sandbox.targets.values())
        found: dict[Place, list[str]] = {}
        for name, file in self._bound.items():
            found[_named(name, [*sources, *targets])] = [file]
        for place in (each for each in (*sources, *targets) if each not in found):
            # A file that the job reads and then replaces is taken to be the one from before the run.
            taken = {file for each in sources for file in found.get(each, ())} if place in targets else set()
            if files := self._matching(place, sandbox.job.bindings, invented, taken):
                found[place] = files
        if missing := [each for each in sources if each not in found and not each.original.optional]:
            raise LevadaError.of(
                Problem(
                    f"there is no recorded input for {each.name} ({each.location})",
                    hint=f"Put it in the folder, or pass --bind {each.name}=FILE.",
                )
                for each in missing
            )
        return found

    def _matching(self, place: Place, bindings: Bindings, invented: Collection[str], taken: set[str]) -> list[str]:
        def filled(placeholder: str) -> object:
            return "*" if placeholder.strip("{}") in invented else bindings.lookup()(placeholder)

        paths = [fill_text(each.template, filled) if each.template else str(each) for each in place.paths]
        names = [re.split(r"[/\\]", each.rstrip("/\\"))[-1].lower() for each in paths]
        files = [each for each in self._files if each not in taken]
        found = [_by_file_name(place, *each, files) for each in zip(paths, names, strict=True)]
        if any(found) and (place.is_file or _lists_files(place)) and (all(found) or place.original.optional):
            return [file for each in found for file in each]
        if place.original.tag == "txt":
            return []
        tables = [*names, *(each.rpartition(".")[2].strip('"`[]') for each in names if not place.is_file)]
        tables += [os.path.splitext(each)[0] for each in names if place.is_file]
        for name in (place.name.lower(), *sorted(place.aliases), *tables):
            spellings = [name + suffix for suffix in _TABLE_SUFFIXES]
            if matches := [each for each in files if os.path.basename(each).lower() in spellings]:
                return [_only(place, matches)]
        return []


def _lists_files(place: Place) -> bool:
    return bool(getattr(getattr(place.original, "options", None), "lists_files", False))


def _named(name: str, places: Sequence[Place]) -> Place:
    exact = [each for each in places if each.name.lower() == name.lower()]
    found = exact or [each for each in places if name.lower() in each.aliases]
    if len(found) != 1:
        names = [each.end.link if each.end and each.end.link and exact[1:] else each.name for each in found or places]
        what = "several sources or targets" if found else "no source or target"
        raise LevadaError(f'"{name}" names {what}', hint=suggestion(name, names, "Names here"))
    return found[0]


def _by_file_name(place: Place, path: str, name: str, files: Sequence[str]) -> list[str]:
    """Among files of one name, the one whose folders are most like the job's, and then the one nearest the top."""

    def is_usable(file: str) -> bool:
        return place.original.tag != "parquet" or is_parquet(file)

    found = [each for each in files if os.path.basename(each).lower() == name and is_usable(each)]
    if not found and name.strip("*"):
        found = [
            each for each in files if fnmatch.fnmatchcase(os.path.basename(each).lower(), name) and is_usable(each)
        ]
        if re.search(r"[*?\[]", place.location):
            return found
    if place.original.tag == "txt":
        found = list(filter(os.path.isfile, found))

    def likeness(file: str) -> tuple[int, int]:
        ends = [re.split(r"[/\\]+", each.lower())[::-1] for each in (file, path)]
        return len(list(itertools.takewhile(bool, map(operator.eq, *ends)))), -len(ends[0])

    best = max(map(likeness, found), default=None)
    return [_only(place, [each for each in found if likeness(each) == best])] if found else []


def _only(place: Place, files: Sequence[str]) -> str:
    if files[1:]:
        hint = f"Choose one with --bind {place.name}=FILE."
        raise LevadaError(f"several files could be those of {place.name}: {', '.join(files[:5])}", hint=hint)
    return files[0]


def is_parquet(path: str) -> bool:
    if os.path.isdir(path):
        return any(name.endswith(".parquet") for _, _, names in os.walk(path) for name in names)
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1"


def table_source(files: Sequence[str], schema: Mapping[str, str]) -> dict[str, Any]:
    """Recorded rows, as Parquet or as CSV with a header."""
    paths = [plain_text(os.path.abspath(each)) for each in files]
    typed = {"schema": {plain_text(name): kind for name, kind in schema.items()}} if schema else {}
    return {"format": "parquet" if is_parquet(files[0]) else "csv", "path": paths, **typed}


def put_input(place: Place, files: Sequence[str], sandbox: Sandbox) -> None:
    path, source = emptied(place, sandbox), place.original
    if source.tag == "txt":
        if files[1:] or compression_of(files[0]) != compression_of(path):
            os.makedirs(path)
        for at, file in enumerate(files):
            shutil.copyfile(file, f"{path}/{at:06}-{os.path.basename(file)}" if os.path.isdir(path) else path)
        return
    declared = {each.name: each.type.ddl for each in source.declared()}
    document = {"name": "recorded", "inputs": {"rows": table_source(files, declared)}, "outputs": []}
    job = Job(Request(document=document, engine="embedded"), Bindings({}))
    job.settings = sandbox.job.settings
    is_own_format = _lists_files(place) and not files[0].lower().endswith(_TABLE_SUFFIXES)
    if source.tag == "csv" or (is_own_format and source.tag != "parquet"):
        plain = dict.fromkeys(("rejects", "incremental", "ordinal", "file_column"))
        own = structs.replace(source, path=[Path(os.path.abspath(each)) for each in files], **plain)
        job.document.inputs = dict.fromkeys(job.document.inputs, own)
    stored = as_parquet_path(place, path, sandbox)

    def store() -> None:
        rows = job.plan().named["rows"]
        if declared and not _lists_files(place):
            rows = build.project(rows, [each for name in declared for each in Scope(rows.columns).named(name)])
        with job.embedded() as engine:
            engine.expect([rows])
            engine.parquet(rows, stored)

    job.attempt(store)
