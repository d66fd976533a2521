"""A pipeline's `validations` block: its rules measured in one pass, and the rows split by them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import structs

from levada.connectors.base import Destination
from levada.errors import LevadaError, suggestion
from levada.plan import build
from levada.plan.lowering import Context
from levada.plan.nodes import Item, Node
from levada.quality import measures
from levada.quality.additions import private
from levada.quality.base import Check, Rule, widened
from levada.quality.scripts.rules import ScriptRule
from levada.quality.subject import Subject
from levada.spec import Spec, Unreadable
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import FALSE, Call, Column, Expr, SortKey, literal, substitute
from levada.sql.registry import call

if TYPE_CHECKING:
    from levada.quality.scripts.planning import Script


class Quarantine(Spec, kw_only=True):
    """Together, `valid` and `invalid` hold every row. The main outputs still receive all rows."""

    valid: Annotated[Destination | None, "Receives the rows that no rule rejects."] = None
    invalid: Annotated[Destination | None, "Receives the rows that some rule rejects."] = None


class Validations(Spec, kw_only=True):
    """Rules report; they do not change the data."""

    rules: Annotated[list[Rule], "The rules. All are evaluated."] = []
    on_failure: Annotated[
        Literal["fail", "warn", "skip"], "`fail` writes nothing if a rule fails. `warn` and `skip` write everything."
    ] = "fail"
    report: Annotated[Destination | None, "Receives one row per rule."] = None
    outputs: Annotated[Quarantine | None, "Split the rows by the rules."] = None
    cache: Annotated[bool, "Accepted for Sparquet's sake. Data that is read twice is always kept."] = False

    def enabled_rules(self) -> list[Rule]:
        rules = self.rules if isinstance(self.rules, list) else []
        return [each for each in rules if isinstance(each, Unreadable) or each.enabled]


def lowered_in_pipeline(rule: Rule, rows: Node, context: Context) -> Check | Script:
    if rule.table is not None:
        hint = "A pipeline's rules check the result of its steps."
        raise LevadaError('"table" belongs in a quality model', rule.table.location, hint)
    return (rule.planned if isinstance(rule, ScriptRule) else rule.lowered)(rows, context, Subject())


def measurements(checks: Sequence[Check], rows: Node) -> list[tuple[Node, list[int]]]:
    """Nodes of one row, each with a value and a count for the checks at these positions."""
    groups: dict[Node, list[int]] = {}
    for position, check in enumerate(checks):
        groups.setdefault(check.over or rows, []).append(position)

    def items(at: int) -> tuple[Item, Item]:
        return build.named(cast(checks[at].value, types.DOUBLE), f"value_{at + 1}"), build.named(
            checks[at].count, f"count_{at + 1}"
        )

    def measured(over: Node, positions: list[int]) -> Node:
        listed = [each for at in positions for each in items(at)]
        source = widened(over, checks, (each.value for each in listed)) if over is rows else over
        return build.aggregate(source, [], listed)

    return [(measured(over, positions), positions) for over, positions in groups.items()]


class Split:
    """The validated rows, each marked by the rules that decide where it goes."""

    def __init__(self, checks: Sequence[Check], rows: Node, invalid: Destination | None) -> None:
        rejecting = [each for each in checks if each.violation is not None]
        if invalid and invalid.rules is not None:
            codes = [each.expectation.code for each in rejecting]
            for code in invalid.rules:
                if code not in codes:
                    hint = suggestion(code, codes, "Codes")
                    raise LevadaError(f'no rule that rejects rows has the code "{code}"', code.location, hint)
            rejecting = [each for each in rejecting if each.expectation.code in invalid.rules]
        flags = [build.named(each.violation or FALSE, f"_fails_{at + 1}") for at, each in enumerate(rejecting)]
        tests = [each.value for each in flags]
        wide, self._places = widened(rows, rejecting, tests), list[Column]()
        if rows.ordering and not wide.ordering:
            # A lookup mixes the rows. They are numbered first, since the keys of their order may have been dropped.
            place = private(build.row_position())
            wide = widened(build.project(rows, [*rows.columns, place]), rejecting, tests)
            self._places = list(place.columns)
        flagged = build.project(wide, [*rows.columns, *self._places, *flags])
        self._flags = [(check, flag.columns[0]) for check, flag in zip(rejecting, flags, strict=True)]
        verdict = build.named(call("coalesce", measures.any_of([each for _, each in self._flags]), FALSE), "_rejected")
        self._columns, self._is_rejected = rows.columns, verdict.columns[0]
        self._marked = build.project(flagged, [*flagged.columns, verdict])

    def measurements(self, checks: Sequence[Check]) -> list[tuple[Node, list[int]]]:
        """Taken of the marked rows, so that no rule tests a row twice."""
        counts: dict[Expr, Expr] = {
            measures.count_where(check.violation or FALSE): measures.count_where(flag) for check, flag in self._flags
        }

        def on_flags(value: Expr) -> Expr:
            return substitute(value, lambda part: counts.get(part, part) if _is_aggregate(part) else None)

        flagged = [
            each if each.over else structs.replace(each, value=on_flags(each.value), count=on_flags(each.count))
            for each in checks
        ]
        return measurements(flagged, self._marked)

    def _where(self, test: Expr) -> Node:
        chosen = build.filter_rows(self._marked, test)
        return build.sort(chosen, list(map(SortKey, self._places))) if self._places else chosen

    def valid(self) -> Node:
        return build.project(self._where(call("not", self._is_rejected)), self._columns)

    def invalid(self, annotate: str | None) -> Node:
        outputs: list[build.Output] = list(self._columns)
        if annotate:
            none = cast(call("array"), types.ArrayType(types.STRING))
            codes: list[Expr] = [
                call("if", flag, call("array", literal(check.expectation.code)), none) for check, flag in self._flags
            ] or [none]
            outputs.append(build.named(call("flatten", call("array", *codes)), str(annotate)))
        return build.project(self._where(self._is_rejected), outputs)


def _is_aggregate(value: Expr) -> bool:
    return isinstance(value, Call) and value.is_aggregate
