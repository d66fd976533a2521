"""The rules that a profile hints at. Each is then tried on every row, and kept only if nearly all pass."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from msgspec import Struct

from levada.quality.profile import ColumnProfile, Profile
from levada.runner.quality.tables import OpenTable
from levada.sql import types

FEWEST_ROWS = 20
"""With fewer, that no row breaks a rule says little."""
_MANY_ROWS = 100
_NEAR_MISS = 0.02
_STRONG_NEAR_MISS = 0.1
"""For what seldom holds by chance: a format, or a reference."""
_MOST_ALLOWED = 30
_MOST_PAIRS = 6
_LOOKED_AT = 100
_LOOKS = {
    "uuid": r"[0-9a-fA-F-]{36}",
    "email": r"\S+@\S+",
    "url": r"https?://.*",
    "cpf": r"\d{3}\.?\d{3}\.?\d{3}-?\d\d",
    "cnpj": r"\w\w\.?\w{3}\.?\w{3}/?\w{4}-?\d\d",
    "chinese_id": r"\d{17}[\dXx]",
    "iban": r"[A-Z]{2}\d\d[A-Z\d ]{11,}",
    "credit_card": r"\d{13,19}",
    "ipv4": r"\d+(\.\d+){3}",
    "date": r"\d{4}-\d\d-\d\d",
    "timestamp": r"\d{4}-\d\d-\d\d[ T].*",
    "integer": r"[+-]?\d+",
    "decimal": r"[+-]?\d+(\.\d+)?",
}
"""What most of a sample must look like for a format to be worth trying, the likeliest first."""
_MOVES_ON = re.compile(r"(?<!\d)(19|20)\d\d(\d\d){0,2}(?!\d)|^\d\d?[/.-]\d\d?[/.-]\d\d$")
"""Periods and dates, of which there will be new ones."""
_CHECK_DIGITS = ("cpf", "cnpj", "chinese_id", "iban", "credit_card")
_IDENTIFIERS = ("uuid", "email", *_CHECK_DIGITS)
_KEY_WORDS = {"id", "key", "code", "no", "num", "number", "uuid", "guid", "sku", "cod", "codigo", "código", "pk"}
_CHOICE_WORDS = {"status", "state", "type", "kind", "flag", "category", "class", "priority", "tipo"}
_SHARE_WORDS = {"pct", "percent", "percentage"}
_SIGNED_WORDS = {"balance", "delta", "change", "diff", "profit", "lat", "latitude", "lon", "lng", "longitude", "temp"}


class Proposal(Struct, kw_only=True):
    code: str = ""
    table: str
    rule: dict[str, Any]
    """Its type and that type's keys."""
    checked: int = 0
    failing: int = 0
    evidence: str = ""


class Candidate(Struct, eq=False):
    rule: dict[str, Any]
    columns: tuple[str, ...]
    checked: int
    holds: str
    """What the rows that pass have in common."""
    tolerance: float = _NEAR_MISS
    rivals: str = ""
    """Of the candidates that share this, only the best is kept."""
    needs_failures: bool = False
    note: str = ""


class Surveyed:
    def __init__(self, table: OpenTable, profile: Profile) -> None:
        self.table, self.profile, self.name = table, profile, table.name
        self.keys = [each.name for each in table.keys]
        self.period = table.period.column.name if table.period else None
        self.types = {each.name: each.type for each in table.rows.columns}
        # A secret's placeholder cannot be written as plain text.
        self.columns = [
            each
            for each in profile.columns
            if each.name.strip() and each.name.lower() not in table.ignored and "${" not in each.name
        ]

    def filled(self, column: ColumnProfile) -> int:
        return self.profile.rows - column.nulls

    def can_identify(self, column: ColumnProfile) -> bool:
        kind = self.types[column.name]
        is_code = kind == types.STRING and (column.max_length or 0) <= 64
        return (is_code or (kind.is_exact and not getattr(kind, "scale", 0))) and column.name != self.period


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _is_named_as_key(name: str) -> bool:
    words = _words(name)
    return bool(_KEY_WORDS & {*words[-1:]} or {"id", "cod"} & {*words[:1]} or name.endswith(("编号", "代码", "编码")))


def _singulars(table: str) -> set[str]:
    words = _words(table)
    names = {"".join(words), *words[-1:]}
    return names | {re.sub(end, by, each) for each in names for end, by in (("s$", ""), ("es$", ""), ("ies$", "y"))}


def _is_named_after(column: str, table: str) -> bool:
    """`customer`, `buyer_customer_id` and `id_customer` all are, after `customers`."""
    words = [each for each in _words(column) if each not in _KEY_WORDS]
    return bool({"".join(words), *words[-1:]} & _singulars(table))


def _formats(table: Surveyed, column: ColumnProfile) -> list[str]:
    is_text = table.types[column.name] == types.STRING
    spread = column.sample[:: len(column.sample) // _LOOKED_AT + 1]
    sample = spread or [each for each in (column.min, column.max) if each]
    names = _LOOKS if is_text else _CHECK_DIGITS if table.can_identify(column) else ()
    return [
        name for name in names if sample and sum(bool(re.fullmatch(_LOOKS[name], e)) for e in sample) > len(sample) / 2
    ]


def _unique(table: Surveyed, names: Sequence[str], **details: Any) -> Candidate:
    rule = {"type": "unique", "columns": list(names)}
    holds = "are unique" + " within their period" * bool(table.period)
    return Candidate(rule, tuple(names), table.profile.rows, holds, **details)


def key_candidates(table: Surveyed) -> list[Candidate]:
    """The likeliest first. A column can be unique by chance, so its name or its values must also look like a key's."""
    count = table.profile.rows
    if table.keys:
        return [_unique(table, table.keys, tolerance=1, rivals="key")]
    whole = [each for each in table.columns if each.nulls <= count * _NEAR_MISS and count > 1]

    def likeness(column: ColumnProfile) -> int:
        is_named = _is_named_as_key(column.name)
        if is_named and (len(_words(column.name)) == 1 or _is_named_after(column.name, table.name)):
            return 4
        is_first = column is table.columns[0]
        if is_named and (is_first or count >= _MANY_ROWS):
            return 2 + is_first
        is_counter = table.types[column.name].is_integral and int(column.max or 0) - int(column.min or 0) < count
        return int(count >= FEWEST_ROWS and (is_first or is_counter or "uuid" in _formats(table, column)))

    least = 2 if table.period else count * (1 - 2 * _NEAR_MISS)
    singles = [each for each in whole if table.can_identify(each) and (each.distinct or 0) >= least and likeness(each)]
    found = [_unique(table, [each.name], rivals="key") for each in sorted(singles, key=likeness, reverse=True)[:3]]
    if count < FEWEST_ROWS or (found and not table.period):
        return found
    parts = [e for e in whole if (table.can_identify(e) or table.types[e.name].is_datetime) and e.name != table.period]
    # Were the values independent, a good many pairs would repeat.
    pairs = [
        (a.name, b.name)
        for a, b in combinations(parts[:8], 2)
        if (table.period or count <= (a.distinct or 0) * (b.distinct or 0))
        and (a.distinct or 0) * (b.distinct or 0) <= count**2 / 10
    ]
    return found + [_unique(table, each, rivals="key", tolerance=_NEAR_MISS / 2) for each in pairs[:_MOST_PAIRS]]


def column_candidates(table: Surveyed, column: ColumnProfile) -> Iterator[Candidate]:
    name, count, filled = column.name, table.profile.rows, table.filled(column)
    if name == table.period:
        return
    if name in table.keys or (count >= FEWEST_ROWS and column.nulls <= count * _NEAR_MISS):
        yield Candidate({"type": "not_null", "column": name}, (name,), count, "have a value", tolerance=1)
    formats = _formats(table, column)
    for each in formats:
        is_telling = each not in ("integer", "decimal")
        if filled >= (FEWEST_ROWS if not is_telling else 5 if each == "credit_card" else 3):
            rule = {"type": "format", "column": name, "format": each}
            tolerance = _STRONG_NEAR_MISS if is_telling else _NEAR_MISS
            yield Candidate(rule, (name,), filled, f"are a valid {each}", tolerance, rivals=f"format {name}")
    if table.keys == [name]:
        return
    is_identifier = table.types[name] == types.STRING and set(formats) & set(_IDENTIFIERS)
    if is_identifier and filled >= _MANY_ROWS and (table.period or (column.distinct or 0) >= filled * (1 - _NEAR_MISS)):
        unique = _unique(table, [name])
        unique.rule |= {"nulls": "pass"} if column.nulls else {}
        yield unique
    if allowed := _allowed_values(table, column):
        yield allowed
    elif filled >= FEWEST_ROWS and not _is_named_as_key(name) and name not in table.keys:
        yield from _ranges(table, column, is_identifier=bool(formats))


def _allowed_values(table: Surveyed, column: ColumnProfile) -> Candidate | None:
    kind, filled = table.types[column.name], table.filled(column)
    is_choice = kind == types.STRING or (kind.is_integral and _CHOICE_WORDS & set(_words(column.name)))
    is_level = table.table.level and table.table.level.name == column.name
    if not is_choice or is_level or (column.max_length or 0) > 40 or any("${" in v for v, _ in column.values):
        return None
    spellings: dict[str, str] = {}
    for value, count in column.values:
        if value.strip() and count >= max(min(filled / 100, _MANY_ROWS), 3):
            spellings.setdefault(value.strip().casefold(), value)
    usual = sorted(spellings.values(), key=int) if kind.is_integral else sorted(spellings.values())
    if any(map(_MOVES_ON.search, usual)):
        return None
    # A list is taken to be complete only when its values recur many times.
    if not 2 <= len(usual) <= _MOST_ALLOWED or filled < max(50, 10 * len(usual)):
        return None
    others = [f"{value!r} ({count:,})" for value, count in column.values if value not in usual]
    rule = {
        "type": "allowed_values",
        "column": column.name,
        "values": [*map(int, usual)] if kind.is_integral else usual,
    }
    note = ", ".join(others[:5]) + ", ..." * (len(others) > 5)
    return Candidate(rule, (column.name,), filled, f"are among these {len(usual)}", note=note)


def _ranges(table: Surveyed, column: ColumnProfile, is_identifier: bool) -> Iterator[Candidate]:
    """Only natural bounds, and ones that cut off a few wild values. The extremes seen are no law."""
    kind, words, filled = table.types[column.name], set(_words(column.name)), table.filled(column)

    def bounded(holds: str, needs_failures: bool = False, **bounds: object) -> Candidate:
        rule = {"type": "range", "column": column.name, **bounds}
        note = f"from {column.min} to {column.max}"
        return Candidate(rule, (column.name,), filled, holds, needs_failures=needs_failures, note=note)

    if kind.is_datetime and not "1900-01-02" <= (column.min or "") <= (column.max or "") < "2100":
        yield bounded("are plausible dates", True, min="1900-01-02", max="2099-12-31")
    if not kind.is_numeric or is_identifier:
        return
    if words & _SHARE_WORDS:
        yield bounded("are from 0 to 100", min=0, max=100)
        return
    if not words & _SIGNED_WORDS:
        yield bounded("are not negative", min=0)
    sample = sorted(each for each in map(float, column.sample) if math.isfinite(each))
    if len(sample) >= _MANY_ROWS and 0 < (high := sample[int(len(sample) * (1 - _NEAR_MISS))]) < 1e15:
        limit = 10 ** max(math.ceil(math.log10(high * 10)), 1)
        # In sorted rows the sample says nothing of the rest, and the trial then drops this.
        if not float(column.max or 0) <= limit:
            yield bounded(f"are at most {limit:,}", True, max=limit)


def references(table: Surveyed, others: Sequence[Surveyed]) -> Iterator[Candidate]:
    """Small numbers are found in any counter, so a number's name must point to the other table. A text's need not."""
    for other in others:
        key = next((each for each in other.columns if [each.name] == other.keys), None)
        if not key or (other.period and not table.period):
            continue
        for column in table.columns:
            is_key = table.keys == [column.name]
            if not (table.can_identify(column) and table.filled(column)) or (other is table and is_key):
                continue
            is_same = column.name.lower() == key.name.lower() and column.name.lower() not in _KEY_WORDS
            is_named = _is_named_after(column.name, other.name) or (is_same and not is_key)
            is_named |= other is table and _words(column.name)[:1] in (["parent"], ["manager"])
            is_alike = (
                table.types[column.name] == other.types[key.name] == types.STRING
                and not is_key
                and 5 <= (column.distinct or 0) <= (key.distinct or 0) * (1 + _STRONG_NEAR_MISS)
                and any((key.min or "") <= each <= (key.max or "") and not each.isdigit() for each in column.sample)
            )
            if is_named or is_alike:
                rule = {"type": "referential_integrity", "columns": [column.name], "reference": other.name}
                rule["reference_columns"] = [key.name]
                tolerance = _STRONG_NEAR_MISS if is_named else _NEAR_MISS
                holds, filled = f"are in {other.name}.{key.name}", table.filled(column)
                yield Candidate(rule, (column.name,), filled, holds, tolerance, rivals=f"reference {column.name}")
