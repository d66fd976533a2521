"""Fills a gap with a person's answer, which enters the overrides file only once it has passed the checks."""

from __future__ import annotations

import itertools
import shutil
import tempfile
from pathlib import Path
from typing import Any

from levada.document.tree import Origin
from levada.document.yaml_syntax import parse_yaml
from levada.errors import LevadaError, Problem
from levada.migrate.agents import OVERRIDES_FILE, Answer, Assistant, Opening, read_overrides, save_override
from levada.migrate.estate import linked_sequences
from levada.migrate.model import Job
from levada.migrate.reports.entries import Entry
from levada.migrate.reports.estate import Report
from levada.studio.migration.estates import Estate, writing


def fill_gap(estate: Estate, folder: str, opening: Opening, written: str, note: str) -> None:
    with writing, tempfile.TemporaryDirectory(prefix="levada-") as scratch:
        entry, file, trial = estate.entry(folder), estate.place(OVERRIDES_FILE), Path(scratch, OVERRIDES_FILE)
        if opening not in _openings(entry) or folder not in estate.designs.folders():
            raise LevadaError(f"{entry.name} has no such gap to fill", hint="It may have been converted again since.")
        answer = _answer(opening, written, note)
        if estate.assistant().overrides:
            shutil.copyfile(file, trial)
        save_override(trial, entry.name, opening, answer)
        assistant = Assistant(overrides=read_overrides(trial))
        tried = assistant.report_job(estate.designs.job(folder), estate.library(), folder).entry
        if not any(each.opening == opening for each in tried.review):
            attempts = [each for gap in tried.gaps if gap.opening == opening for each in gap.attempts]
            reasons = [str(fault) for each in attempts for fault in each.faults] or assistant.warnings
            raise LevadaError.of(map(Problem, reasons or ["the answer does not fill this gap"]))
        save_override(file, entry.name, opening, answer)
        _reconvert(estate, folder, opening, assistant)


def _openings(entry: Entry) -> list[Opening | None]:
    return [*(each.opening for each in entry.gaps), *(each.opening for each in entry.review)]


def _answer(opening: Opening, written: str, note: str) -> Answer:
    if not (note if opening.kind == "setting" else written).strip():
        raise LevadaError(
            "say why the setting does not affect the rows" if opening.kind == "setting" else "write an answer"
        )
    if opening.kind != "stage" or not written.lstrip().startswith(("- ", "[", "#")):
        return Answer(by="person", sql=written.strip(), note=note.strip())
    steps: Any = parse_yaml(written, Origin("the answer", written)).plain()
    if not (isinstance(steps, list) and all(isinstance(each, dict) for each in steps)):
        raise LevadaError("steps are a list of mappings, each with its type")
    return Answer(by="person", steps=steps, note=note.strip())


def _with_callers(folders: set[str], report: Report) -> list[str]:
    """These jobs, and the sequences that run any of them at any depth."""
    while more := {caller for caller, called in report.calls.items() if not folders.isdisjoint(called)} - folders:
        folders = folders | more
    return sorted(folders)


def _reconvert(estate: Estate, folder: str, opening: Opening, assistant: Assistant) -> None:
    """A routine's answer serves other jobs too, and a sequence's status rests on the jobs that it runs."""
    library, kept, report = estate.library(), set(estate.designs.folders()), estate.report()
    entries = {each.folder: each for each in report.jobs}
    changed = {name for name, each in entries.items() if opening.kind == "routine" and opening in _openings(each)}
    jobs = {name: estate.designs.job(name) for name in _with_callers(changed | {folder}, report) if name in kept}
    sequences = {name: job for name, job in jobs.items() if isinstance(job, Job) and job.kind == "sequence"}
    reports = [assistant.report_job(job, library, name) for name, job in jobs.items() if name not in sequences]
    entries |= {each.entry.folder: each.entry for each in reports}
    entries |= {name: assistant.report_job(job, library, name).entry for name, job in sequences.items()}
    estate.write(itertools.chain(reports, linked_sequences(sequences, entries, library, assistant)), keep_earlier=True)
