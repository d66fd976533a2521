"""What the page is given. It holds counts by rule and level, and works out the scores of any choice of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from levada.errors import LevadaError
from levada.quality.ledger import Ledger, catalogue, scores
from levada.quality.ledger.results import Finding, Scorecard, Status, shown_value

MOST_PERIODS = 60
_ROW_CHARACTERS = 8_000_000
"""Earlier periods get rows until the page holds about this much of them."""
_LONGEST_VALUE = 300
_STATUSES: dict[str, Status] = {"errors": "open", "exceptions": "accepted", "repaired": "repaired"}
_Facts = dict[str, Any]


def scorecards(ledger: Ledger, plan: str | None, period: str | None) -> list[Scorecard]:
    """One for each plan that has the period. Without a period, each plan's that ran last."""
    plans: list[str | None] = [plan] if plan else [*ledger.plans()] or [None]
    cards, errors = [], []
    for each in plans:
        try:
            cards.append(ledger.scorecard(each, period))
        except LevadaError as error:
            errors.append(error)
    if not cards:
        raise errors[0]
    return cards


def gathered(ledger: Ledger, cards: Sequence[Scorecard], rows: int) -> _Facts:
    plans: list[_Facts] = [
        {"name": each.plan, "shown": each.period, "periods": _periods(ledger, each)} for each in cards
    ]
    room = _ROW_CHARACTERS
    places = [
        (period["label"] != plan["shown"], age, plan, period)
        for plan in plans
        for age, period in enumerate(reversed(plan["periods"]))
    ]
    for is_other, _, plan, period in sorted(places, key=lambda each: each[:2]):
        if rows and (room > 0 or not is_other):
            found = {
                name: ledger.first_findings(plan["name"], period["label"], status, rows)
                for name, status in _STATUSES.items()
            }
            for rule in period["rules"]:
                rule["rows"] = {name: _table(of[rule["code"]]) for name, of in found.items() if of.get(rule["code"])}
                room -= len(str(rule["rows"]))
    first = max(range(len(cards)), key=lambda at: cards[at].ran_at)
    return {"plans": plans, "first": first, "made": catalogue.now()}


def _periods(ledger: Ledger, card: Scorecard) -> list[_Facts]:
    labels = ledger.periods(card.plan)
    start = max(min(labels.index(card.period), len(labels) - MOST_PERIODS), 0)
    with catalogue.reading(ledger.folder) as stored:
        expired = stored.expired()
        return [_period(stored, card.plan, each, expired) for each in labels[start : start + MOST_PERIODS]]


def _period(stored: catalogue.Catalogue, plan: str, label: str, expired: set[int]) -> _Facts:
    run, entries = stored.run(plan, label), stored.entries(plan, label)
    listed = [entries[code] for code in run.codes if code in entries]
    return {
        "label": label,
        "at": run.at,
        "engine": run.engine,
        "warnings": run.warnings,
        "disabled": run.disabled,
        "levels": [[each.level, each.name, each.parent, depth] for each, depth in scores.levels_of(run, listed).walk()],
        "rules": [
            structs.asdict(each.about)
            | {
                "weight": float(each.about.weight),
                "broken": each.has_failed,
                "message": each.message,
                "counts": [
                    [level, *structs.astuple(counts)] for level, counts in scores.counts_by_level(each, expired).items()
                ],
            }
            for each in listed
        ],
    }


def _table(findings: Sequence[Finding]) -> _Facts:
    keys = list(findings[0].key)
    columns = [*keys, *(each for each in findings[0].values if each not in keys)]
    rows = [
        [each.level, [text_of(each.values[name]) for name in columns], [*map(structs.astuple, each.history)]]
        for each in findings
    ]
    return {"columns": columns, "keys": len(keys), "rows": rows}


def text_of(value: object) -> str | None:
    """Text, also for numbers, since JavaScript would round a long one."""
    text = shown_value(value)
    return text if text is None or len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"
