"""A server job's Aggregator, Sort, Pivot, Link Partitioner, Link Collector and InterProcess stages."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from levada.migrate.assumptions import files as assumed
from levada.migrate.expressions import Value, assign, column, quoted_name, translate
from levada.migrate.expressions.conversions import as_number
from levada.migrate.expressions.values import BIGINT, DOUBLE
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Link, Stage, Type
from levada.migrate.stages.base import SOME, Need, rule, uses_order
from levada.migrate.translation.keys import Key, key_columns, order_keys
from levada.migrate.translation.rows import OrderKey, Rows, declared_fields, free_name
from levada.migrate.translation.scope import RowScope

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_BUFFERS = ("buffersize", "timeout", "ipctimeout")
_MEASURES = {"sum": "sum", "min": "min", "minimum": "min", "max": "max", "maximum": "max", "count": "count"}
_MEASURES |= {"avg": "avg", "average": "avg", "stddev": "stddev_samp", "first": "min_by", "last": "max_by"}
_CALL = re.compile(r"(?s)\s*(\w+)\s*\((.*)\)\s*")
_SORT_KEY = re.compile(r"(?i)([\w$#.]+)(?: (?:(a|asc|ascending)|(d|dsc|desc|descending)))?(?: (ci|cs))?")


def _by_position(source: Link, output: Link, scope: RowScope) -> dict[str, Value]:
    if len(source.columns) != len(output.columns):
        raise GapError("link", "columns differ", f"{source.name} and {output.name} have different columns")
    pairs = zip(source.columns, output.columns, strict=True)
    return {ours.name: assign(scope.rows.field(theirs.name).value, ours.type, scope) for theirs, ours in pairs}


def _sorted(rows: Rows, written: str) -> Rows:
    """`written` is such as `region asc, total dsc`."""
    found = [_SORT_KEY.fullmatch(" ".join(each.split())) for each in written.split(",")]
    keys = [
        Key(each[1].split(".")[-1], (each[4] or "").lower() == "ci", bool(each[3]), not each[3])
        for each in found
        if each
    ]
    if len(keys) < len(found):
        raise GapError("setting", "sort specification", f'the sort specification "{written}" is not understood')
    rows, columns = key_columns(rows, keys)
    return rows.sorted_by(order_keys(keys, columns))


@rule("sort", "CSortStage", order=lambda link, further: Need.ALWAYS if further else Need.NONE)
def sort(stage: Stage, pipeline: Pipeline) -> None:
    settings = stage.settings
    tuning = r"max.*|te?mp.*|esc.*|trac.*|stable.*|col.*sep.*|nlsmapname"
    settings.ignore(*(each.name for each in settings.entries if re.fullmatch(tuning, each.name)))
    written = settings.get("sortspec", "sortspecification", "sortspecifications", "sort specifications")
    pipeline.send(stage.outputs[0], _sorted(pipeline.rows(stage.inputs[0]), written))


@rule("CInterProcess", "CInterProcessStage", "CIPCStage", "InterProcess")
def inter_process(stage: Stage, pipeline: Pipeline) -> None:
    stage.settings.ignore(*_BUFFERS)
    scope = pipeline.scope(pipeline.rows(stage.inputs[0]))
    pipeline.send(stage.outputs[0], scope, _by_position(stage.inputs[0], stage.outputs[0], scope))


def _algorithm(stage: Stage) -> str:
    stage.settings.ignore(*_BUFFERS)
    written = stage.settings.get("algorithm", "partitionalgorithm", "collectionalgorithm", "collectalgorithm")
    return re.sub(r"\W", "", written.lower()).replace("roundrobin", "").strip("0")


@rule("CPartitioner", "CLinkPartitioner", "CPartitionerStage", "LinkPartitioner", order=uses_order, outputs=SOME)
def link_partitioner(stage: Stage, pipeline: Pipeline) -> None:
    algorithm, key = _algorithm(stage), stage.settings.get("key", "partitionkey", "partitioningkey").strip()
    pipeline.assume(assumed.COLLECTED_IN_TURN)
    rows = pipeline.rows(stage.inputs[0])
    if algorithm in ("", "random"):
        rows, number = rows.numbered()
        turn = f"{number} - 1"
    elif algorithm == "modulus":
        turn = f"try_cast({rows.field(key).value} AS bigint)"
    elif algorithm == "hash":
        turn = f"crc32(concat_ws(',', {', '.join(f'string({rows.field(c.strip()).value})' for c in key.split(','))}))"
    else:
        raise GapError("setting", "partitioning algorithm", f'the algorithm "{algorithm}" is not known')
    rows, chosen = rows.adding("link", f"coalesce(pmod({turn}, {len(stage.outputs)}), 0)")
    for at, link in enumerate(stage.outputs):
        scope = pipeline.scope(rows.where(f"{chosen} = {at}"))
        pipeline.send(link, scope, _by_position(stage.inputs[0], link, scope))


def _collector_need(link: Link, further: Need) -> Need:
    return Need.ALWAYS if further == Need.ALWAYS or (further and _algorithm(link.target)) else Need.NONE


@rule("CCollector", "CLinkCollector", "CCollectorStage", "LinkCollector", order=_collector_need, inputs=SOME)
def link_collector(stage: Stage, pipeline: Pipeline) -> None:
    output, key = stage.outputs[0], stage.settings.get("sortkey", "key")
    is_ordered = bool(_collector_need(stage.inputs[0], pipeline.needs[output]))
    working = tuple(free_name(each, (c.name for c in output.columns)) for each in ("_place", "_input") if is_ordered)
    alike = []
    for at, link in enumerate(stage.inputs):
        side, number = pipeline.rows(link).numbered() if is_ordered else (pipeline.rows(link), "")
        scope = pipeline.scope(side)
        values = {name: each.sql for name, each in _by_position(link, output, scope).items()}
        alike.append(scope.rows.selecting(values | dict(zip(working, (number, str(at)), strict=False))))
    rows = alike[0].followed_by(alike[1:])
    order = tuple(OrderKey(each, is_stated=False) for each in working)
    rows = _with_columns_of(output, rows, working, order)
    if is_ordered:
        pipeline.assume(assumed.COLLECTED_IN_TURN)
    if _algorithm(stage) and is_ordered:
        rows = _sorted(rows, key)
    _send_as_is(output, rows, pipeline)


def _with_columns_of(link: Link, rows: Rows, working: tuple[str, ...], order: tuple[OrderKey, ...]) -> Rows:
    return rows.but(fields=tuple(declared_fields(link)), working=working, order=order)


def _send_as_is(link: Link, rows: Rows, pipeline: Pipeline) -> None:
    """The rows have the link's columns already, whatever their derivations say."""
    pipeline.send(link, rows, {each.name: column(each.name, each.type) for each in link.columns})


@rule("Pivot", "CPivotStage")
def pivot(stage: Stage, pipeline: Pipeline) -> None:
    """A column that is derived from several gives a row for each of them."""
    output, rows = stage.outputs[0], pipeline.rows(stage.inputs[0])
    sources = {each.name: (each.derivation or each.name).split(",") for each in output.columns}
    count = max(map(len, sources.values()), default=1)
    rows, turn = rows.repeated("turn", 1, count)
    scope = pipeline.scope(rows)
    values = {}
    for each in output.columns:
        choices = [assign(translate(name.strip(), scope), each.type, scope) for name in sources[each.name]]
        arms = " ".join(f"WHEN {at} THEN {choice}" for at, choice in enumerate(choices, 1))
        values[each.name] = Value(f"CASE {turn} {arms} END", each.type) if choices[1:] else choices[0]
    pipeline.send(output, scope, values)


def _measure(each: Column) -> tuple[str, str]:
    """The aggregate function, if there is one, and what it is of."""
    found = _CALL.fullmatch(each.derivation)
    if found and found[1].lower() in _MEASURES:
        return _MEASURES[found[1].lower()], found[2]
    return "", each.derivation or each.name


def _aggregator_need(link: Link, further: Need) -> Need:
    measures = [_measure(each)[0] for output in link.target.outputs for each in output.columns]
    return Need.ALWAYS if any(each.endswith("_by") for each in measures) else Need.NONE


def _aggregate(output: Link, rows: Rows, pipeline: Pipeline) -> None:
    rows, number = rows.numbered() if _aggregator_need(output.source.inputs[0], Need.NONE) else (rows, "")
    scope, by, aggregates, results = pipeline.scope(rows), [], [], {}
    for each in output.columns:
        function, text = _measure(each)
        if not function and not each.settings.flag("group"):
            raise GapError("expression", "ungrouped column", f'"{each.name}" is neither grouped nor aggregated')
        given = translate(text, scope)
        given = as_number(given, scope) if function in ("sum", "avg", "stddev_samp") else given
        scope.rows, name = scope.rows.adding(each.name, given.sql)
        results[each.name] = column(name, _result_type(function, given.type))
        if function:
            of = f"{quoted_name(name)}, {number}" if function.endswith("_by") else quoted_name(name)
            of = f"double({of})" if function == "avg" else of
            aggregates.append(f"{function}({of}) AS {quoted_name(name)}")
        else:
            by.append(name)
    count = scope.rows.free_name("_count")
    rows = scope.rows.step("group_by", by=by, agg=[*aggregates, f"count(*) AS {count}"])
    order = tuple(OrderKey(each, is_stated=False) for each in by or [count])
    rows = rows.but(fields=(), working=(*by, count), order=order, open_schemas=())
    scope = pipeline.scope(rows if by else rows.where(f"{count} > 0"))
    pipeline.send(output, scope, {each.name: assign(results[each.name], each.type, scope) for each in output.columns})


def _result_type(function: str, given: Type) -> Type:
    if function == "count" or (function, given.kind) == ("sum", "integer"):
        return BIGINT
    if (function, given.kind) == ("sum", "decimal"):
        return Type("decimal", min((given.size or 38) + 10, 38), given.scale)
    return DOUBLE if function in ("sum", "avg", "stddev_samp") else given


@rule("AGGREGATOR", "CAggregatorStage", order=_aggregator_need, outputs=SOME)
def aggregator(stage: Stage, pipeline: Pipeline) -> None:
    for link in stage.outputs:
        _aggregate(link, pipeline.rows(stage.inputs[0]), pipeline)
