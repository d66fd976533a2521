"""Sort, sorts on links, and Remove Duplicates."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from levada.migrate.assumptions import links as assumed
from levada.migrate.expressions import column, quoted_name
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage, Type
from levada.migrate.settings import Settings
from levada.migrate.stages.base import Need, rule, uses_order
from levada.migrate.translation.keys import (
    Key,
    differs_from_neighbour,
    key_columns,
    keys_of,
    order_keys,
    required_keys,
    sort_keys_of,
)
from levada.migrate.translation.rows import Field, OrderKey, Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_FLAG = Type("integer", 8, name="TinyInt")


def _sort_need(settings: Settings, further: Need) -> Need:
    marks_rows = settings.flag("unique") or settings.flag("flagkey") or settings.flag("flagcluster")
    return Need.ALWAYS if further or marks_rows else Need.NONE


def link_sort_need(link: Link, further: Need) -> Need:
    return _sort_need(link.input_pin.under("sort"), further) if link.input_pin.all("sort") else further


def link_sorted(link: Link, pipeline: Pipeline) -> Rows:
    settings = link.input_pin.under("sort")
    return _sorted(pipeline.rows(link), settings, pipeline, link)[0] if settings.entries else pipeline.rows(link)


def _sorted(rows: Rows, settings: Settings, pipeline: Pipeline, link: Link) -> tuple[Rows, list[str]]:
    keys = keys_of(settings)
    is_stable = not settings.flag("nonstable") and settings.get("stable").lower() not in ("nonstable", "false")
    settings.ignore("stable", "memory", "stats", "operator", "workspace")
    if pipeline.needs[link] < Need.ALWAYS:
        for key in keys:
            rows.field(key.name)
        return rows, []
    for key in (each for each in keys if not each.presorted and rows.field(each.name).type.kind == "unknown"):
        # Numbers and dates sort otherwise than their text does.
        reason = f'the rows are sorted on "{key.name}", whose type no link declares. Declare it, and convert again'
        raise GapError("link", "sort key without a type", reason)
    if not is_stable:
        pipeline.assume(assumed.STABLE_SORT)
    pipeline.assume(assumed.ONE_PARTITION)
    rows, columns = key_columns(rows, keys)
    order = order_keys(keys, columns)
    if grouped := [name for key, name in zip(keys, columns, strict=True) if key.presorted == "clustered"]:
        # Groups that were made upstream stay in the order in which they came.
        rows, number = rows.numbered()
        rows, group = rows.adding("group", f"min({number}) OVER (PARTITION BY {', '.join(map(quoted_name, grouped))})")
        order.insert(columns.index(grouped[0]), OrderKey(group))
    rows = rows.sorted_by(order)
    if settings.flag("unique"):
        rows = rows.step("keep_first", keys=columns, order_by=rows.order_by(columns))
    return rows, columns


@rule("PxSort", order=lambda link, further: _sort_need(link.target.settings, further))
def sort(stage: Stage, pipeline: Pipeline) -> None:
    keys, link = required_keys(stage.settings), stage.inputs[0]
    rows, columns = _sorted(pipeline.rows(link), stage.settings, pipeline, link)
    presorted = len(list(itertools.takewhile(lambda each: each.presorted, keys)))
    flags = {}
    for setting, name, within in (
        ("flagkey", "keyChange", columns),
        ("flagcluster", "clusterKeyChange", columns[:presorted]),
    ):
        if stage.settings.flag(setting):
            pipeline.assume(assumed.KEY_CHANGE)
            rows, flag = rows.adding(name, f"CAST(row_number() {rows.window(within)} = 1 AS TINYINT)")
            rows = rows.but(fields=(*rows.fields, Field(link.name, name, flag, _FLAG, False)))
            flags[f"{name.lower()}()"] = column(flag, _FLAG, False)
    scope = pipeline.scope(rows)
    scope.names |= flags
    pipeline.send(stage.outputs[0], scope)


def is_grouped(link: Link, keys: Sequence[Key], pipeline: Pipeline) -> bool:
    """Whether equal keys arrive together. DataStage sees to that, unless the job has sorted in some other way."""
    if not (stated := sort_keys_of(link)):
        pipeline.assume(assumed.INSERTED_SORT)
        is_off = pipeline.parameters.is_on("$APT_NO_SORT_INSERTION")
        return not (is_off or "-nosortinsertion" in pipeline.job.settings.get("advancedruntimeoptions"))
    leading = {(each.name.lower(), each.ignores_case) for each in stated[: len(keys)]}
    return leading == {(each.name.lower(), each.ignores_case) for each in keys}


@rule("PxRemDup", order=uses_order)
def remove_duplicates(stage: Stage, pipeline: Pipeline) -> None:
    keys, link = required_keys(stage.settings), stage.inputs[0]
    keeps_last = stage.settings.get("keep").lower() == "last"
    rows, columns = key_columns(pipeline.rows(link), keys)
    pipeline.assume(assumed.ONE_PARTITION)
    if is_grouped(link, keys, pipeline):
        rows = rows.step("keep_last" if keeps_last else "keep_first", keys=columns, order_by=rows.order_by(columns))
        if {each.column for each in rows.order[: len(keys)]} != set(columns) and not link.input_pin.all("sort"):
            rows = rows if link.source.type == "PxSort" else rows.sorted_by(order_keys(keys, columns, False))
    else:
        rows, is_kept = rows.adding("is_kept", differs_from_neighbour(rows, columns, "lead" if keeps_last else "lag"))
        rows = rows.where(is_kept)
    pipeline.send(stage.outputs[0], rows)
