"""`lineage.md`: the job's diagram, its sources and targets, and where each column comes from."""

from __future__ import annotations

from collections.abc import Iterator

from levada.migrate.conversion import Converted
from levada.migrate.model import Link, Type
from levada.migrate.reports import markdown as md
from levada.migrate.reports.entries import Entry
from levada.migrate.reports.tracing import Origin, Trace, Tracing
from levada.migrate.translation.ends import End

_MOST_SHOWN = 12
_CONDITIONS = ("constraint", "condition", "triggerexpression")


def type_name(kind: Type) -> str:
    size = f"({kind.size},{kind.scale})" if kind.kind == "decimal" else f"({kind.size})"
    return (kind.name or kind.kind) + size * (kind.kind in ("text", "binary", "decimal") and kind.size > 0)


def lineage_page(converted: Converted, entry: Entry, tracing: Tracing) -> str:
    job, ends = converted.job, converted.ends
    sources, targets = ([each for each in ends if each.role == role] for role in ("source", "target"))
    links = [link for each in job.stages for link in each.outputs]
    parts = [
        f"# Lineage of {md.text(job.name)}",
        f"A {job.kind} job from {md.code(job.source)}. Status: **{entry.status}** ([gaps and assumptions](gaps.md)).",
        *map(md.text, job.description.splitlines()),
        *(["## Flow", md.block("\n".join(_diagram(converted, entry)), "mermaid")] if job.stages else []),
        *_section("Jobs that it runs", ("Job",), [(md.text(each),) for each in entry.runs]),
        *_section("Sources", ("Stage", "Kind", "Location", "Columns"), list(map(_end, sources))),
        *_section(
            "Targets",
            ("Stage", "Kind", "Location", "Columns", "Write mode", "Keys"),
            [(*_end(each), each.write_mode, md.text(", ".join(each.keys))) for each in targets],
        ),
        *_section(
            "Conditions on links",
            ("Stage", "Link", "Condition"),
            [(md.text(e.source.name), md.text(e.name), md.code(_condition(e))) for e in links if _condition(e)],
        ),
    ]
    queries = [(f"### SQL of {md.text(each.stage)}", md.block(each.sql, "sql")) for each in ends if each.sql.strip()]
    parts += ["## Embedded SQL"] * bool(queries) + [part for each in queries for part in each]
    parts += ["## Columns"] * bool(targets)
    for end in targets:
        rows = [(md.code(e.name), type_name(e.type), *_trace(tracing.of(end, e.name))) for e in end.columns]
        parts += [f"### {md.text(end.stage)}", md.table(("Column", "Type", "From", "Derivations on the way"), rows)]
    notes = [f"- {md.text(each.text)}" for each in job.notes if each.text.strip()]
    return md.page([*parts, *(["## Annotations", "\n".join(notes)] if notes else [])])


def _section(title: str, names: tuple[str, ...], rows: list[tuple[str, ...]]) -> list[str]:
    return [f"## {title}", md.table(names, rows)] if rows else []


def _condition(link: Link) -> str:
    return link.output_pin.get(*_CONDITIONS)


def _end(end: End) -> tuple[str, ...]:
    places = dict.fromkeys(filter(None, end.tables or end.location.splitlines()))
    kind = f"{end.medium} ({end.system})" if end.system else end.medium
    return md.text(end.stage), md.text(kind), ", ".join(map(md.code, places)), str(len(end.columns))


def _origin(origin: Origin) -> str:
    behind = f" (from {', '.join(map(md.code, origin.behind))})" if origin.behind else ""
    return md.code(f"{origin.stage}.{origin.column}") + behind


def _trace(trace: Trace) -> tuple[str, str]:
    steps = [f"{md.text(e.stage)}: {md.code(f'{e.column} = {e.expression}')}" for e in trace.derivations[-_MOST_SHOWN:]]
    if (more := len(trace.derivations) - _MOST_SHOWN) > 0:
        steps.insert(0, f"{more} earlier ones, which `mapping.json` lists")
    return ", ".join(map(_origin, trace.origins)) or "no column", "<br>".join(steps) or "copied" * bool(trace.origins)


def _diagram(converted: Converted, entry: Entry) -> Iterator[str]:
    ids = {stage: f"s{number}" for number, stage in enumerate(converted.job.stages, 1)}
    stores = {each.stage for each in converted.ends if each.medium not in ("generated", "state")}
    with_gaps = {each.stage for each in entry.gaps}
    yield "flowchart LR"
    for stage, key in ids.items():
        label = md.label(stage.name, stage.type)
        yield f"    {key}[({label})]" if stage.name in stores else f"    {key}[{label}]"
    for stage, key in ids.items():
        for link in stage.outputs:
            name = link.name if link.kind == "stream" else f"{link.name}, {link.kind}"
            yield f"    {key} {'-->' if link.kind == 'stream' else '-.->'}|{md.label(name)}| {ids[link.target]}"
    if marked := [key for stage, key in ids.items() if stage.name in with_gaps]:
        yield "    classDef gap stroke:#d1242f,stroke-width:3px"
        yield f"    class {','.join(marked)} gap"
