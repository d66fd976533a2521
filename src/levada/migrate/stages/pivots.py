"""Pivot Enterprise, and the older Pivot, which is only horizontal."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from levada.migrate.assumptions import links
from levada.migrate.assumptions import processing as assumed
from levada.migrate.expressions import Value, assign, default_of, parse_schema_type, quoted_name
from levada.migrate.expressions.values import BIGINT, DOUBLE, NUMERIC
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Link, Stage, Type
from levada.migrate.readers.formats import parse_operator
from levada.migrate.settings import Settings
from levada.migrate.stages.base import Need, rule
from levada.migrate.stages.ordering import is_grouped
from levada.migrate.translation.keys import Key, order_keys, with_runs
from levada.migrate.translation.rows import Field, OrderKey, Rows, free_name
from levada.migrate.translation.scope import RowScope

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_CALL = re.compile(r"(?i)(?:vertical)?pivot\(\s*([\w$#.]+)\s*\)")
_AGGREGATES = {"average": "avg", "avg": "avg", "mean": "avg", "count": "count", "max": "max", "min": "min"}
_AGGREGATES |= {"sum": "sum", "median": "percentile", "first": "min_by", "last": "max_by"}
_VERTICAL_OPTIONS = {
    "index",
    "group",
    "array",
    "pivot",
    "derive",
    "from",
    "type",
    "function",
    "aggregate",
    *_AGGREGATES,
}
_MOST_ELEMENTS = 10_000


def _is_vertical(stage: Stage) -> bool:
    if written := stage.settings.get("pivot_type", "pivottype"):
        return "vertical" in written.lower()
    return any(each.derivation.lower().startswith("vertical") for link in stage.outputs for each in link.columns)


def _options(stage: Stage, *names: str) -> Settings:
    """The engine's own options, which say all that the editor's grid does."""
    return parse_operator(" ".join(stage.settings.get(each) for each in names))[1]


def _asked(column: Column) -> str:
    call = _CALL.fullmatch(column.derivation.strip())
    return (call[1] if call else column.derivation.strip() or column.name).rpartition(".")[2]


def _grid(stage: Stage, flag: str) -> list[str]:
    return [each.children.get("name") for each in stage.settings.all("pivotproperties") if each.children.flag(flag)]


@rule("PxPivot", "PivotPX", order=lambda link, further: Need.ALWAYS if _is_vertical(link.target) else further)
def pivot(stage: Stage, pipeline: Pipeline) -> None:
    (_vertical if _is_vertical(stage) else _horizontal)(stage, stage.outputs[0], pipeline)
    stage.settings.ignore("pivotcustomosh", "pivotcustominputosh", "verticalpivotcustomosh", "pivotproperties")
    stage.settings.ignore("pivotindex", "array_size", "arraysize")


def _derived_lists(stage: Stage, link: Link) -> tuple[dict[str, list[str]], dict[str, Type], str]:
    """Each pivoted column's sources, the types that are stated, and the index's name."""
    lists: dict[str, list[str]] = {}
    types: dict[str, Type] = {}
    name = index = ""
    for each in _options(stage, "pivotcustomosh", "pivotcustominputosh").entries:
        if each.name == "derive":
            lists[name := each.value] = []
        elif each.name == "from" and name:
            lists[name].append(each.value)
        elif each.name == "type" and name:
            types[name] = parse_schema_type(each.value)
        elif each.name == "index":
            index = each.value
        else:
            raise GapError("setting", f"PxPivot {each.name}", f'the pivot option "{each.name}" is not understood')
    written = [
        (each.children.get("name"), each.children.get("derivation")) for each in stage.settings.all("pivotproperties")
    ]
    written += [(each.name, each.derivation) for each in link.columns if "," in each.derivation]
    for name, sources in written:
        if sources:
            lists.setdefault(name, [each.strip().rpartition(".")[2] for each in re.split(r"[,|]", sources)])
    return lists, types, index or next(iter(_grid(stage, "ispivotindex")), "")


def _horizontal(stage: Stage, link: Link, pipeline: Pipeline) -> None:
    lists, types, index_name = _derived_lists(stage, link)
    # A column that is merely passed on is listed too, as derived from itself.
    lists = {name: sources for name, sources in lists.items() if sources != [name]}
    if not (count := max(map(len, lists.values()), default=0)):
        raise GapError("setting", "PxPivot columns", "the stage does not say which columns it pivots")
    given = pipeline.rows(stage.inputs[0])
    rows, index = given.repeated("index", 0, count - 1)
    scope = pipeline.scope(rows)
    declared = {_asked(each).lower(): each.type for each in link.columns} | {
        c.name.lower(): c.type for c in link.columns
    }
    made = []
    for name, sources in lists.items():
        kind = types.get(name) or declared.get(name.lower()) or given.field(sources[0]).type
        values = [assign(given.field(each, kind).value, kind, scope) for each in sources]
        arms = " ".join(f"WHEN {at} THEN {each}" for at, each in enumerate(values))
        scope.rows, own = scope.rows.adding(name, values[0].sql if len(values) == 1 else f"CASE {index} {arms} END")
        made.append(Field("", name, own, kind, any(each.nullable for each in values) or 1 < len(values) < count))
    if index_name:
        pipeline.assume(assumed.PIVOT_INDEX)
        scope.rows, own = scope.rows.adding(index_name, f"bigint({index})")
        made.append(Field("", index_name, own, BIGINT, False))
    values_of = {each.name.lower(): each.value for each in made}
    sent = {}
    for each in link.columns:
        is_own = _CALL.fullmatch(each.derivation.strip()) or "." not in each.derivation or "," in each.derivation
        if is_own and (value := values_of.get(_asked(each).lower()) or values_of.get(each.name.lower())):
            sent[each.name] = assign(value, each.type, scope)
        elif _CALL.fullmatch(each.derivation.strip()):
            sent[each.name] = assign(given.field(_asked(each)).value, each.type, scope)
    sent |= {each.name: pipeline.derived(link, each, scope) for each in link.columns if each.name not in sent}
    # The stage passes on only the columns that it lists.
    scope.rows = scope.rows.with_fields([] if link.columns else made).closed()
    pipeline.send(link, scope, sent)


def _chunks(stage: Stage, keys: list[Key], size: int, pipeline: Pipeline) -> tuple[Rows, list[str], list[OrderKey]]:
    """The rows with a last working column for their place in their group, and what tells the output rows apart."""
    rows = pipeline.rows(stage.inputs[0])
    by = [rows.field(each.name).column for each in keys]
    stated = [each for each in rows.order[: len(by)] if each.column in by]
    order = stated if len(stated) == len(by) else order_keys(keys, by, False)
    if not is_grouped(stage.inputs[0], keys, pipeline):
        rows, run = with_runs(rows, by)
        by, order = [*by, run], [OrderKey(run)]
    rows, place = rows.adding("place", f"row_number() {rows.window(by)} - 1")
    rows, chunk = rows.adding("index", f"{place} DIV {size}")
    return rows.adding("element", f"{place} % {size}")[0], [*by, chunk], [*order, OrderKey(chunk, is_stated=False)]


def _vertical(stage: Stage, link: Link, pipeline: Pipeline) -> None:
    options = _options(stage, "verticalpivotcustomosh")
    if strange := next((each.name for each in options.entries if each.name not in _VERTICAL_OPTIONS), None):
        raise GapError("setting", f"PxPivot {strange}", f'the pivot option "{strange}" is not understood')
    keys = [Key(each) for each in [each.value for each in options.all("group")] or _grid(stage, "isgroupingkey")]
    size = (options.get("array") or stage.settings.get("array_size", "arraysize", default="1")).strip()
    if not (keys and re.fullmatch(r"[0-9]{1,9}", size) and 0 < int(size) <= _MOST_ELEMENTS):
        raise GapError("setting", "PxPivot columns", "the stage does not say what it groups by, or its array's size")
    for each in (links.ONE_PARTITION, assumed.PIVOT_INDEX, assumed.PIVOT_OVERFLOW):
        pipeline.assume(each)
    rows, by, order = _chunks(stage, keys, int(size), pipeline)
    element, scope = rows.working[-1], pipeline.scope(rows)
    index = options.get("index") or next(iter(_grid(stage, "ispivotindex")), "Pivot_index")
    grouped = {each.name.lower(): rows.field(each.name) for each in keys}
    grouped[index.lower()] = Field("", index, by[-1], BIGINT, False)
    fields: list[Field] = []
    aggregates: dict[str, str] = {}
    for column in link.columns:
        found = grouped.get(_asked(column).lower())
        if found is None:
            value = _gathered(column, element, int(size), scope)
            aggregates[own := free_name(column.name, [*scope.rows.columns, *aggregates])] = value.sql
            found = Field("", column.name, own, value.type, value.nullable)
        fields.append(found)
    listed = [f"{sql} AS {quoted_name(name)}" for name, sql in aggregates.items()]
    aggregates = aggregates or {free_name("_count", by): ""}
    rows = scope.rows.step("group_by", by=by, agg=listed or [f"count(*) AS {next(iter(aggregates))}"])
    scope = pipeline.scope(rows.but(fields=(), working=(*by, *aggregates), order=tuple(order), open_schemas=()))
    pairs = zip(link.columns, fields, strict=True)
    pipeline.send(link, scope, {column.name: assign(field.value, column.type, scope) for column, field in pairs})


def _gathered(column: Column, element: str, size: int, scope: RowScope) -> Value:
    """By the name that the stage gives it: `x` is the first element, `x_1` the second, and `x_sum` their sum."""
    name = _asked(column)
    splits = [(name[:at].removesuffix("_"), name[at:].lower()) for at in range(len(name), 0, -1)]
    for stem, suffix in [(name, ""), *splits]:
        if not (found := scope.rows.find(stem)):
            continue
        value = found.value
        if suffix in _AGGREGATES:
            return _aggregated(_AGGREGATES[suffix], value, element, scope)
        if re.fullmatch(r"[0-9]{0,9}", suffix) and int(suffix or 0) < size:
            sql = f"max(IF({element} = {int(suffix or 0)}, {value}, NULL))"
            if column.nullable or not int(suffix or 0):
                return Value(sql, value.type, value.nullable or bool(suffix))
            scope.assume(links.UNMATCHED_DEFAULTS)
            return Value(f"coalesce({sql}, {default_of(value.type, scope)})", value.type, False)
    raise GapError("expression", "VerticalPivot", f"no column of the pivot gives {column.derivation or name}")


def _aggregated(function: str, value: Value, element: str, scope: RowScope) -> Value:
    if function == "count":
        return Value(f"count({value})", BIGINT, False)
    if function in ("min", "max", "min_by", "max_by"):
        # Engines differ on a null that min_by meets, but not on one inside an array.
        sql = f"{function}(array({value}), {element})[0]" if "_" in function else f"{function}({value})"
        return Value(sql, value.type, value.nullable)
    if function == "sum" and value.kind == "decimal":
        return Value(f"sum({value})", Type("decimal", min(value.type.size + 10, 38), value.type.scale), value.nullable)
    number = f"double({value})" if value.kind in NUMERIC else assign(value, DOUBLE, scope).sql
    return Value(f"{function}({number}{', 0.5' * (function == 'percentile')})", DOUBLE, value.nullable)
