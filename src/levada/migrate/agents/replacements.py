"""An answer for a stage: native steps from its input links to its output links."""

from __future__ import annotations

import copy
import json
import re
from collections import Counter
from typing import Any

from msgspec import Struct

from levada.migrate.agents import guards
from levada.migrate.agents.bench import Bench
from levada.migrate.agents.formulas import declared_type, stored
from levada.migrate.agents.questions import ORDER, Question, RefusedError
from levada.migrate.expressions import quoted_name
from levada.migrate.expressions.values import BIGINT, NULL
from levada.migrate.files.layout import Slot
from levada.migrate.gaps import Answer
from levada.migrate.model import Link, Stage
from levada.migrate.stages.ordering import link_sorted
from levada.migrate.translation.pipeline import Pipeline
from levada.migrate.translation.rows import Field, OrderKey, Rows
from levada.sql.types import DataType

_NAMING = ("type", "from", "into")


class Replacement(Struct, kw_only=True):
    bench: Bench
    made: dict[str, list[tuple[str, DataType]]]
    """The columns of each output link, as the steps give them."""
    fields: dict[str, list[Field]]


def mentions_order(answer: Answer) -> bool:
    return bool(re.search(rf"(?i)(?<![^\W_]){ORDER}\b", answer.sql + json.dumps(answer.steps, default=str)))


def replacement_of(question: Question, answer: Answer) -> Replacement:
    """Raises `RefusedError` unless the steps are allowed, compile, and give each output link its columns."""
    assert question.stage
    links = question.stage.outputs
    if bool(answer.steps) == bool(answer.sql.strip()):
        raise RefusedError("compilation", 'the answer for a stage has either "steps", or one query under "sql"')
    steps = copy.deepcopy(answer.steps) or [{"type": "sql", "query": answer.sql.strip().rstrip(";")}]
    if not links[1:] and not any(str(each.get("into")).lower() == links[0].name.lower() for each in steps):
        steps[-1].setdefault("into", links[0].name)
    order = [Slot(name=ORDER, type=BIGINT, nullable=False)] * (bool(question.ordered) or mentions_order(answer))
    bench = Bench({name: [*slots, *order] for name, slots in question.inputs.items()}, steps, question.params)
    with guards.compiling():
        guards.check_texts(steps, question.params)
        guards.check_steps(steps, question.inputs)
        named = {each["into"].lower() for each in steps if "into" in each}
        if absent := [each.name for each in links if each.name.lower() not in named]:
            raise RefusedError("metadata", f'no step has "into" for the output link {", ".join(absent)}')
        schemas = bench.schemas()
    made = {each.name: schemas[each.name.lower()] for each in links}
    fields = {each.name: _fields(each, made[each.name], question) for each in links}
    return Replacement(bench=bench, made=made, fields=fields)


def _fields(link: Link, columns: list[tuple[str, DataType]], question: Question) -> list[Field]:
    counts = Counter(name.lower() for name, _ in columns)
    faults = [f"{link.name} has several columns called {name}" for name, count in counts.items() if count > 1]
    faults += [f"{link.name} lacks the column {each.name}" for each in link.columns if each.name.lower() not in counts]
    if link.name in question.ordered and ORDER not in counts:
        faults.append(f"later stages depend on the order of {link.name}, so it needs a column {ORDER} that gives it")
    if faults:
        raise RefusedError("metadata", *faults)
    wanted = {each.name.lower(): each.type for each in link.columns}
    if link.propagates or not link.columns:
        wanted = {name: NULL.type for name in counts if not name.startswith("_")} | wanted
    return [
        Field(link.name, name, name, declared_type(kind, wanted[name.lower()], f"the column {link.name}.{name}"))
        for name, kind in columns
        if name.lower() in wanted
    ]


def replace_stage(stage: Stage, replacement: Replacement, pipeline: Pipeline) -> None:
    known = {link.name.lower(): _offered(link, replacement, pipeline) for link in stage.inputs}
    rows = next(iter(known.values()))
    for step in copy.deepcopy(replacement.bench.steps):
        keys = {key: each for key, each in step.items() if key not in _NAMING}
        rows = known[step["from"].lower()] if "from" in step else rows
        rows = rows.step(step["type"], **_in_the_document(keys, known, pipeline))
        known |= {step["into"].lower(): rows} if "into" in step else {}
    for link in stage.outputs:
        fields = replacement.fields[link.name]
        working = [name for name, _ in replacement.made[link.name] if name not in {each.name for each in fields}]
        order = tuple(OrderKey(each) for each in working if each.lower() == ORDER)
        scope = pipeline.scope(known[link.name.lower()].but(fields=tuple(fields), working=tuple(working), order=order))
        values = {each.name: stored(scope.rows.field(each.name).value, each.type, scope) for each in link.columns}
        pipeline.send(link, scope, values)


def _offered(link: Link, replacement: Replacement, pipeline: Pipeline) -> Rows:
    """Just the columns that the steps were checked with."""
    rows = link_sorted(link, pipeline)
    selected = {each.name: each.value.sql for each in rows.fields}
    if any(each.name == ORDER for each in replacement.bench.inputs[link.name]):
        is_place = len(rows.order) == 1 and not rows.order[0].is_stated
        selected[ORDER] = rows.order[0].sql if is_place else f"bigint(row_number() {rows.window()})"
    closed = rows.but(open_schemas=(), working=(*rows.working, *["*"] * bool(rows.open_schemas)))
    return closed.selecting(selected)


def _in_the_document(keys: dict[str, Any], known: dict[str, Rows], pipeline: Pipeline) -> dict[str, Any]:
    """The document has its own names for the data sets."""
    if given := keys.get("input"):
        keys["input"] = [known[each.lower()] for each in given] if isinstance(given, list) else known[given.lower()]
    if "expression" in keys:
        keys = {"columns": {keys["column"]: keys["expression"]}}
    if "query" in keys:
        tables = {each.lower(): known[each.lower()].part for each in guards.tables_in(keys["query"])}
        for name, part in tables.items():
            part.name = part.name or pipeline.new_name(f"{pipeline.findings.stage}_{name}")
        renamed = [
            f"{quoted_name(name)} AS (SELECT * FROM {quoted_name(part.name)})"
            for name, part in tables.items()
            if name != part.name.lower()
        ]
        if renamed:
            keys["query"] = f"WITH {', '.join(renamed)}\nSELECT * FROM (\n{keys['query'].strip()}\n)"
    return keys
