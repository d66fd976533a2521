"""The tree of organisations, from the model or from one of its tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from levada.errors import LevadaError, Location, suggestion
from levada.plan import build
from levada.plan.lowering import Context
from levada.plan.nodes import Node
from levada.quality.ledger.results import Organisation
from levada.quality.ledger.scores import Levels
from levada.runner.quality.model import Unit, UnitTable
from levada.spec import Text
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr, literal
from levada.sql.registry import call

_Placed = tuple[Organisation, Location | None]


def level_text(value: Expr) -> Expr:
    """Null if it is empty. The number 7.0 is the level 7."""
    text = cast(value, types.STRING)
    if value.type.is_numeric and not value.type.is_integral:
        text = call("regexp_replace", text, literal(r"\.0+$"), literal(""))
    return call("nullif", call("trim", text), literal(""))


def _flattened(units: Sequence[Unit | Text], parent: str | None) -> Iterator[_Placed]:
    for each in units:
        unit = each if isinstance(each, Unit) else Unit(code=each, location=each.location)
        if parent and unit.parent not in (None, parent):
            raise unit.refuse(f'"{unit.code}" is listed under "{parent}", but its parent is "{unit.parent}"')
        above = parent or (unit.parent and str(unit.parent))
        yield Organisation(str(unit.code), str(unit.name), above or None), unit.location
        yield from _flattened(unit.children, str(unit.code))


def listed_organisations(units: Sequence[Unit]) -> list[Organisation]:
    placed = list(_flattened(units, None))
    codes = {each.level for each, _ in placed}
    for each, location in placed:
        if each.parent and each.parent not in codes:
            raise LevadaError(f'there is no organisation "{each.parent}"', location, suggestion(each.parent, codes))
    return _tree(placed)


def organisation_rows(spec: UnitTable, context: Context) -> Node:
    rows = context.source(spec.table)
    names = (spec.code, spec.name or spec.code, spec.parent)
    values = [level_text(context.sql.column(each, rows)) for each in names]
    return build.project(rows, [build.named(each, f"c{at}") for at, each in enumerate(values)])


def stored_organisations(rows: Sequence[tuple[str | None, ...]], spec: UnitTable) -> list[Organisation]:
    """One whose parent is itself, or is not in the table, is at the top."""
    codes = {row[0] for row in rows}
    found = [
        Organisation(code, name or "", parent if parent in codes and parent != code else None)
        for code, name, parent in rows
        if code
    ]
    return _tree(
        [(each, spec.location) for each in sorted(found, key=lambda e: (len(e.level) * e.level.isdigit(), e.level))]
    )


def _tree(placed: Sequence[_Placed]) -> list[Organisation]:
    known: dict[str, Organisation] = {}
    for each, location in placed:
        if known.setdefault(each.level, each).parent != each.parent:
            raise LevadaError(f'the organisation "{each.level}" has two parents', location)
    reached = {each.level for each, _ in Levels(list(known.values())).walk()}
    for each, location in placed:
        if each.level not in reached:
            raise LevadaError(f'the parents of the organisation "{each.level}" form a circle', location)
    return list(known.values())
