"""Tries candidates as the rules that they would become, so that the evidence is what a run would find."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, cast

from levada.engines.base import Engine
from levada.plan import build
from levada.plan.lowering import Context
from levada.quality import measures
from levada.quality.base import RULES, Check, Rule, widened
from levada.quality.subject import Subject
from levada.runner.quality.suggest import candidates
from levada.runner.quality.suggest.candidates import Candidate, Proposal, Surveyed
from levada.spec import Text, options_of
from levada.sql.expressions import FALSE

_Tried = dict[Candidate, int]
"""How many rows each rejects."""
_TRIED_AT_ONCE = 100
"""The time that a query takes to plan grows faster than its width."""
_CLOSED_LISTS = ("allowed_values", "range")


def proposals(tables: Sequence[Surveyed], stated: Sequence[Rule], context: Context, engine: Engine) -> list[Proposal]:
    """Keys come first, since references lead to them."""
    kept: dict[str, _Tried] = {}
    for table in tables:
        kept[table.name] = _kept(table, candidates.key_candidates(table), tables, context, engine)
        table.keys = table.keys or [name for each in kept[table.name] for name in each.columns]
    for table in tables:
        hinted = [each for column in table.columns for each in candidates.column_candidates(table, column)]
        kept[table.name] |= _kept(table, [*hinted, *candidates.references(table, tables)], tables, context, engine)
    taken = {each.code for each in stated}
    codes = (code for number in itertools.count(1) if (code := f"S{number}") not in taken)
    found = []
    for table in tables:
        new = [_proposal(table, *each) for each in _without_overlaps(kept[table.name])]
        new = new or [_not_empty(table)]
        found += [each for each in new if not any(_is_same(each, rule) for rule in stated)]
    for each in found:
        each.code = next(codes)
    return found


def _kept(
    table: Surveyed, hinted: Sequence[Candidate], tables: Sequence[Surveyed], context: Context, engine: Engine
) -> _Tried:
    if not (hinted and table.profile.rows):
        return {}
    periods = {each.name: each.period for each in tables}
    checks = [_lowered(table, _by_period(each.rule, table.period, periods), context) for each in hinted]
    found: list[int] = []
    for start in range(0, len(checks), _TRIED_AT_ONCE):
        counts = [measures.count_where(each.violation or FALSE) for each in checks[start : start + _TRIED_AT_ONCE]]
        items = [build.named(each, f"c{at}") for at, each in enumerate(counts)]
        query = build.aggregate(widened(table.table.rows, checks, counts), [], items)
        engine.expect([query], kept=[each.table.rows for each in tables])
        found += engine.rows(query)[0]
    best: dict[object, tuple[Candidate, int]] = {}
    for each, failing in zip(hinted, found, strict=True):
        if failing <= each.checked * each.tolerance and (failing or not each.needs_failures):
            earlier = best.setdefault(each.rivals or each, (each, failing))
            # A key is chosen for its name, and a format for being the narrowest.
            if each.rivals.startswith("reference") and failing < earlier[1]:
                best[each.rivals] = each, failing
            if each.rule.get("format") == "decimal" and earlier[0].rule["format"] == "integer" and failing < earlier[1]:
                best[each.rivals] = each, failing
    return dict(best.values())


def _by_period(rule: dict[str, Any], period: str | None, periods: dict[str, str | None]) -> dict[str, Any]:
    """A run sees one period at a time, and a trial sees them all."""
    if period and rule["type"] == "unique":
        return rule | {"columns": [*rule["columns"], period]}
    if period and (theirs := periods.get(rule.get("reference", ""))):
        return rule | {"columns": [*rule["columns"], period], "reference_columns": [*rule["reference_columns"], theirs]}
    return rule


def _lowered(table: Surveyed, rule: dict[str, Any], context: Context) -> Check:
    def as_read(value: object) -> object:
        return [*map(as_read, value)] if isinstance(value, list) else Text(value) if isinstance(value, str) else value

    kind = cast(type[Rule], RULES.find(rule["type"]))
    fields: dict[str, Any] = {each.name: as_read(rule[each.key]) for each in options_of(kind) if each.key in rule}
    return kind(tag=rule["type"], **fields).lowered(table.table.rows, context, Subject(name=table.name))


def _without_overlaps(tried: _Tried) -> list[tuple[Candidate, int]]:
    """A column that refers to a table, or holds dates or identifiers, needs no list of its own."""
    described = {
        each.columns
        for each in tried
        if each.rule["type"] == "referential_integrity" or each.rule.get("format") not in (None, "integer", "decimal")
    }
    return [
        each for each in tried.items() if not (each[0].rule["type"] in _CLOSED_LISTS and each[0].columns in described)
    ]


def _proposal(table: Surveyed, found: Candidate, failing: int) -> Proposal:
    noun = "rows" if found.rule["type"] in ("not_null", "unique") else "values"
    evidence = f"all {found.checked:,} {noun} {found.holds}"
    if failing:
        evidence = f"{found.checked - failing:,} of {found.checked:,} {noun} {found.holds}; {failing:,} would fail"
    evidence += f": {found.note}" * bool(found.note)
    rule = found.rule | ({"severity": "critical"} if found.rivals == "key" and not failing else {})
    return Proposal(table=table.name, rule=rule, checked=found.checked, failing=failing, evidence=evidence)


def _not_empty(table: Surveyed) -> Proposal:
    count = table.profile.rows
    evidence = f"it has {count:,} row(s), which suggest nothing more"
    return Proposal(
        table=table.name, rule={"type": "row_count", "min": 1}, checked=1, failing=int(not count), evidence=evidence
    )


def _is_same(proposed: Proposal, stated: Rule) -> bool:
    if (stated.table, stated.tag) != (proposed.table, proposed.rule["type"]):
        return False
    names = {each.lower() for each in proposed.rule.get("columns") or filter(None, [proposed.rule.get("column")])}
    theirs = {each.lower() for each in getattr(stated, "names", ())}
    return names <= theirs if stated.tag == "not_null" else names == theirs
