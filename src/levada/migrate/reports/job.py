"""One job's files and report entry. Nothing here reads or writes a file, and the same job gives the same bytes."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import msgspec

from levada.document.tree import plain_text
from levada.errors import LevadaError
from levada.migrate.conversion import Converted, convert_job
from levada.migrate.folders import folder_of
from levada.migrate.gaps import Gap
from levada.migrate.model import Job, Library, Unreadable
from levada.migrate.reports import checking, scripts
from levada.migrate.reports.complexity import complexity_of
from levada.migrate.reports.entries import Assumed, Entry, JobReport
from levada.migrate.reports.gaps_page import gaps_page
from levada.migrate.reports.lineage_page import lineage_page
from levada.migrate.reports.mapping import mapping_of
from levada.migrate.reports.places import Places
from levada.migrate.reports.stage_notes import notes_by_part, stages_by_part
from levada.migrate.reports.tracing import Tracing
from levada.migrate.reports.yaml_text import yaml_text
from levada.migrate.translation.ends import ENDS_FILE, ends_text
from levada.runner.export.pyspark import sealed_script

_FIRST_KEYS = ("name", "description", "x-notes", "x-review", "gaps")


def report_job(
    job: Job | Unreadable, library: Library, folder: str = "", callees: checking.Callees | None = None
) -> JobReport:
    """It never raises for a job. Without `callees`, a sequence takes the jobs that it runs to be converted."""
    return guarded(job, folder, lambda job: report_converted(convert_job(job, library), library, folder, callees))


def guarded(job: Job | Unreadable, folder: str, work: Callable[[Job], JobReport]) -> JobReport:
    if isinstance(job, Unreadable):
        kind, reason = "unknown", job.reason
    else:
        try:
            return work(job)
        except RecursionError:
            kind, reason = job.kind, "the job or one of its expressions nests too deeply"
        except Exception as error:
            kind, reason = job.kind, f"Levada has a fault on this job ({type(error).__name__}: {str(error)[:200]})"
    entry = Entry(
        name=job.name,
        source=job.source,
        kind=kind,
        status="failed",
        folder=folder or folder_of(job.name),
        reason=reason,
        files=["gaps.md"],
    )
    return JobReport(entry, {"gaps.md": encoded(gaps_page(entry))})


def report_converted(
    converted: Converted, library: Library, folder: str = "", callees: checking.Callees | None = None
) -> JobReport:
    job, documents = converted.job, converted.documents
    folder = folder or folder_of(job.name)
    gaps, programs = _checked(converted, folder, callees or {})
    places, tracing = Places(job, library), Tracing(converted)
    entry = Entry(
        name=job.name,
        source=job.source,
        kind=job.kind,
        status="partial" if gaps else "assisted" if converted.findings.filled else "converted",
        review=list(converted.findings.filled.values()),
        folder=folder,
        gaps=gaps,
        assumptions=[Assumed(k.code, k.basis, k.text, v) for k, v in converted.findings.assumptions.items()],
        category=job.category,
        complexity=complexity_of(converted),
        required_params=checking.required_params(documents["pipeline.yaml"]),
        environment=converted.secrets,
        reads=sorted({place for each in converted.ends if each.role == "source" for place in places.of(each)}),
        writes=sorted({place for each in converted.ends if each.role == "target" for place in places.of(each)}),
        runs=list(dict.fromkeys(converted.runs)),
    )
    texts = {name: yaml_text(_with_gaps(each, gaps)) for name, each in documents.items()}
    texts |= {"job.py": scripts.stopping_script(converted, gaps)} if gaps else programs
    texts |= {
        "lineage.md": lineage_page(converted, entry, tracing),
        "mapping.json": json_text(mapping_of(converted, tracing, places)),
        "gaps.md": gaps_page(entry, documents),
    }
    texts |= {} if job.kind == "sequence" else {ENDS_FILE: ends_text(converted.ends)}
    entry.files = list(texts)
    return JobReport(entry, {name: encoded(each) for name, each in texts.items()})


def _checked(converted: Converted, folder: str, callees: checking.Callees) -> tuple[list[Gap], dict[str, str]]:
    """All the gaps and, if there is none, each document's script."""
    gaps, programs = list(converted.findings.gaps), {}
    gaps += [gap for each in converted.documents.values() for gap in checking.secret_gaps(each)][:1]
    for name, document in converted.documents.items() if not gaps else ():
        stages = stages_by_part(document, converted)
        script = checking.script_name(name)
        try:
            if "tasks" in document:
                checking.check_workflow(document)
                programs[script] = scripts.workflow_script(converted)
            else:
                heading = scripts.heading(converted, document, f"{folder}/{script}")
                programs[script] = sealed_script(document, heading, notes_by_part(stages, converted))
        except LevadaError as error:
            gaps += checking.check_gaps(error, stages)
    gaps += [gap for each in converted.documents.values() for gap in checking.link_callees(each, callees)]
    return gaps, programs


def _with_gaps(document: checking.Document, gaps: list[Gap]) -> checking.Document:
    listed = {**document, "gaps": [plain_text(str(each)) for each in gaps]} if gaps else document
    return {key: listed[key] for key in _FIRST_KEYS if key in listed} | listed


def json_text(value: Any) -> str:
    # A file's name may not be UTF-8, which only the standard library's encoder takes.
    return msgspec.json.format(encoded(json.dumps(msgspec.to_builtins(value), ensure_ascii=False))).decode() + "\n"


def encoded(text: str) -> bytes:
    return text.encode(errors="replace")
