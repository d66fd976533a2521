"""Head, Tail, Sample and Peek."""

from __future__ import annotations

from typing import TYPE_CHECKING

from levada.document.tree import plain_text
from levada.migrate.assumptions import links
from levada.migrate.assumptions import processing as assumed
from levada.migrate.expressions import Value, assign, formatted, quoted_name, text_literal
from levada.migrate.expressions.values import TEXT
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage
from levada.migrate.readers.formats import unquoted, with_escapes_resolved
from levada.migrate.settings import Settings
from levada.migrate.stages.base import SOME, Need, rule, uses_order
from levada.migrate.stages.numeric_settings import count_of, count_sql, number_sql
from levada.migrate.translation.rows import Field, Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_MOST_PRINTED = 1000
_DELIMITERS = {"": " ", "space": " ", "nl": "\n", "tab": "\t"}


def _check_partitions(stage: Stage, pipeline: Pipeline) -> None:
    pipeline.assume(links.ONE_PARTITION)
    chosen = [each.value.strip() for each in stage.settings.all("part") if each.value.strip()]
    takes_all = stage.settings.all("selection") and not stage.settings.get("selection")
    if chosen and not takes_all and "0" not in chosen:
        raise GapError("setting", f"{stage.type} part", "it reads only partitions that a run on one node does not have")


def _wanted(settings: Settings, pipeline: Pipeline) -> int | str | None:
    written = settings.get("nrecs", default="10")
    return None if settings.flag("all") else count_of(written, "number of rows", pipeline)


def _every(rows: Rows, period: int | str, skipped: int | str, pipeline: Pipeline) -> Rows:
    if period == 0:
        raise GapError("setting", "period", "a period of 0 does not run")
    if (period, skipped) == (1, 0):
        return rows
    rows, number = rows.numbered()
    tests = [f"{number} > {count_sql(skipped)}"] if skipped else []
    if period != 1:
        pipeline.assume(assumed.PERIOD_FROM_FIRST)
        place = f"{number} - {count_sql(skipped)}" if skipped else number
        tests.append(f"({place} - 1) % {count_sql(period)} = 0")
    return rows.where(" AND ".join(tests))


def _first(rows: Rows, count: int | str | None) -> Rows:
    return rows if count is None else rows.step("limit", count=count, order_by=rows.order_by())


def _headed(stage: Stage, pipeline: Pipeline) -> Rows:
    settings = stage.settings
    _check_partitions(stage, pipeline)
    period = count_of(settings.get("period", default="1"), "period", pipeline)
    skipped = count_of(settings.get("skip", default="0"), "number of rows to skip", pipeline)
    return _first(_every(pipeline.rows(stage.inputs[0]), period, skipped, pipeline), _wanted(settings, pipeline))


@rule("PxHead", order=uses_order)
def head(stage: Stage, pipeline: Pipeline) -> None:
    pipeline.send(stage.outputs[0], _headed(stage, pipeline))


@rule("PxTail", order=uses_order)
def tail(stage: Stage, pipeline: Pipeline) -> None:
    _check_partitions(stage, pipeline)
    rows, count = pipeline.rows(stage.inputs[0]), _wanted(stage.settings, pipeline)
    if count is not None:
        rows = rows.step("keep_last", keys=[], order_by=rows.order_by(), count=count) if count else rows.where("false")
    pipeline.send(stage.outputs[0], rows)


@rule("PxSample", order=uses_order, outputs=SOME)
def sample(stage: Stage, pipeline: Pipeline) -> None:
    settings = stage.settings
    most = settings.get("maxoutputrows")
    count = count_of(most, "number of rows", pipeline) if most else None
    period, mode = settings.get("sample", "period"), settings.get("selection").lower()
    if mode == "percent" or not period:
        shares = _shares(stage, pipeline)
    elif len(stage.outputs) > 1:
        raise GapError(
            "link", "output links of PxSample", "a Sample in period mode with several links does not compile"
        )
    else:
        settings.ignore("percent", "seed")
        shares = [_every(pipeline.rows(stage.inputs[0]), count_of(period, "period", pipeline), 0, pipeline)]
    pipeline.assume(links.ONE_PARTITION)
    for link, rows in zip(stage.outputs, shares, strict=True):
        pipeline.send(link, _first(rows, count))


def _shares(stage: Stage, pipeline: Pipeline) -> list[Rows]:
    """Each row draws a number below 100, and each link has a range of its own."""
    pipeline.assume(assumed.OWN_RANDOM)
    rows, percents = pipeline.rows(stage.inputs[0]), {}
    for at, each in enumerate(each for each in stage.settings.all("percent") if each.value.strip()):
        percents[each.children.get("output", default=str(at)).strip()] = number_sql(each.value, "percent", pipeline)
    if percents.keys() != set(map(str, range(len(stage.outputs)))):
        raise GapError("setting", "PxSample percent", "the stage does not have one percent for each output link")
    seed = count_sql(count_of(stage.settings.get("seed", default="0"), "seed", pipeline))
    place = ", ".join(quoted_name(each.column) for each in rows.order)
    rows, draw = rows.adding("draw", f"pmod(xxhash64({place}, {seed}), 100000000) / 1000000")
    ordered = [percents[str(at)] for at in range(len(percents))]
    ends = [" + ".join(ordered[: at + 1]) for at in range(len(ordered))]
    return [rows.where(f"{draw} >= {ends[at - 1]} AND " * bool(at) + f"{draw} < {end}") for at, end in enumerate(ends)]


def _peek_need(link: Link, further: Need) -> Need:
    return Need.ALWAYS if link.target.settings.flag("dataset") else further


@rule("PxPeek", order=_peek_need, outputs=range(3))
def peek(stage: Stage, pipeline: Pipeline) -> None:
    settings, rows, outputs = stage.settings, pipeline.rows(stage.inputs[0]), list(stage.outputs)
    named = [each.value.strip() for each in settings.all("field") if each.value.strip()]
    if settings.all("columns") and not settings.get("columns"):
        named = []
    if settings.flag("dataset") and outputs:
        _send_as_text(stage, outputs.pop(), named, pipeline)
    else:
        count = _wanted(settings, pipeline)
        shown = [found for each in named if (found := rows.find(each))] or rows.fields
        only = [{"type": "select", "columns": [each.value.sql for each in shown]}]
        rows = rows.step(
            "debug",
            label=plain_text(stage.name),
            # The stages before it may be there only to stop the job on a bad row, which counting them all finds.
            actions=["show"] if outputs else ["show", "count"],
            show_rows=_MOST_PRINTED if count is None else count,
            truncate=False,
            **{"transformations": only} if shown and (named or rows.working) and not rows.open_schemas else {},
        )
    settings.ignore("name", "delim", "skip", "period", "part", "selection", "var")
    for link in outputs:
        pipeline.send(link, rows)


def _send_as_text(stage: Stage, link: Link, named: list[str], pipeline: Pipeline) -> None:
    scope = pipeline.scope(_headed(stage, pipeline))
    if scope.rows.open_schemas and not named:
        raise GapError("link", "PxPeek of propagated columns", "it shows columns that the job does not declare")
    pipeline.assume(assumed.PEEK_TEXT)
    written = stage.settings.get("delim")
    delimiter = _DELIMITERS.get(written.lower()) or unquoted(with_escapes_resolved(written))
    pieces = []
    for each in [scope.rows.field(name) for name in named] or scope.rows.fields:
        label = f"{text_literal(each.name + ':')} || " * stage.settings.flag("name")
        pieces.append(f"{label}coalesce({formatted(each.value, scope)}, 'NULL')")
    text = Value(f"concat_ws({', '.join([text_literal(delimiter), *pieces])})", TEXT, False)
    name = stage.settings.get("var") or next((each.name for each in link.columns), "rec")
    rows, own = scope.rows.adding("peeked", text.sql)
    field = Field(link.name, name, own, TEXT, False)
    scope.rows = rows.with_fields([field]).closed()
    pipeline.send(link, scope, {each.name: assign(field.value, each.type, scope) for each in link.columns[:1]})
