"""A script rule in a plan: the columns that its script is given, and the check that its outcome becomes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from levada.errors import Problem, current_origin, located
from levada.plan import build
from levada.plan.lowering import Context
from levada.plan.nodes import Node
from levada.portable.verdicts import Expectation, ValidationResult
from levada.quality import measures
from levada.quality.additions import Addition, Lookup, comparable, lookup, matching, private
from levada.quality.base import Check, Things
from levada.quality.conditions import selection
from levada.quality.scripts.base import Program
from levada.quality.subject import Relation, Subject
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import FALSE, TRUE, Column, Expr, literal
from levada.sql.registry import call

if TYPE_CHECKING:
    from levada.quality.scripts.rules import ScriptRule


class Linked(Struct, frozen=True):
    fields: dict[str, Column]
    matches: Column


class _Errored(Expectation):
    def judge(self, value: float | None, count: int | None) -> ValidationResult:
        result = super().judge(1, count)
        return dataclasses.replace(result, severity="error", message=self.message)


class Script:
    def __init__(self, rule: ScriptRule, program: Program, rows: Node, context: Context, subject: Subject) -> None:
        self.rule, self.program, self.rows, self.subject = rule, program, rows, subject
        self.location = current_origin() or rule.location
        self._chosen = None if rule.where is None else selection(rule.where, rows, context, subject.relations)
        self.applies: Expr = self._chosen.flag if self._chosen else TRUE
        self.additions: list[Addition] = list(self._chosen.additions if self._chosen else ())
        self.keys = [context.sql.column(each, rows) for each in subject.keys]
        self.period, self.level = (
            cast(context.sql.reference(name, rows), types.STRING) if name else None
            for name in (subject.period_column, subject.level_column)
        )
        self.identity = [_joinable(each) for each in rows.columns if each.type != types.NULL]
        """Finds a failing row again among `rows`, which an engine need not give twice in one order."""
        related = subject.relations if self._follows_links() else {}
        self.links = {name: self._linked(each, context) for name, each in related.items()}

    def _follows_links(self) -> bool:
        text = self.program.text.lower()
        return self.program.over != "table" and any(each.lower() in text for each in ("link", *self.subject.relations))

    def _linked(self, relation: Relation, context: Context) -> Linked:
        own, theirs = comparable(
            [context.sql.reference(each, self.rows) for each in relation.columns],
            [context.sql.reference(each, relation.rows) for each in relation.references],
        )
        related = build.project(relation.rows, [private(each) for each in (*theirs, *relation.rows.columns)])
        keys, values = related.columns[: len(own)], related.columns[len(own) :]
        items = [private(each) for each in (*(call("first", value) for value in values), measures.row_count())]
        grouped = build.aggregate(related, keys, items)
        self.additions.append(Lookup(grouped, matching(own, keys, "=")))
        names = [each.name for each in relation.rows.columns]
        return Linked(dict(zip(names, grouped.columns[len(own) : -1], strict=True)), grouped.columns[-1])

    @property
    def extras(self) -> list[Expr]:
        """What the script needs beside the table's own columns."""
        linked = [column for each in self.links.values() for column in (*each.fields.values(), each.matches)]
        return [each for each in (self.applies, self.period, self.level, *linked, *self.identity) if each]

    def rejecting_none(self) -> Check:
        return self._rejecting(FALSE)

    def rejecting_all(self) -> Check:
        return self._rejecting(self.applies)

    def rejecting(self, failing: Node) -> Check:
        """`failing` has the distinct values of `identity` that fail."""
        added, (found,) = lookup(self.identity, failing, failing.columns, TRUE)
        return self._rejecting(call("and", self.applies, call("coalesce", found, FALSE)), [added])

    def finding(self, findings: Node) -> Check:
        columns = findings.columns
        level = self.subject.level_among(columns)
        check = self._whole(measures.row_count(), "<count> finding(s)")
        check.things = Things(
            rows=findings, violation=TRUE, identity=columns, shown=columns, level=level, are_all_failures=True
        )
        check.over = check.failing_rows = findings
        return check

    def judged(self, passed: bool) -> Check:
        failures = call("coalesce", literal(int(not passed)), measures.row_count())
        return self._whole(failures, f"{self.program.function} gave false")

    def errored(self, problem: Problem) -> Check:
        """For a pipeline. No row that the script should have checked counts as valid."""
        check = self.rejecting_all()
        check.expectation = _Errored(**vars(dataclasses.replace(check.expectation, message=str(problem))))
        return check

    def _whole(self, count: Expr, message: str) -> Check:
        check = self._check(count, FALSE, message)
        check.judges_table = True
        return check

    def _rejecting(self, violation: Expr, further: Sequence[Addition] = ()) -> Check:
        check = self._check(measures.count_where(violation), violation, "<count> row(s) failed")
        check.additions += tuple(further)
        return check

    def _check(self, count: Expr, violation: Expr, message: str) -> Check:
        with located(self.location):
            return Check(
                expectation=self.rule.expect(self.rule.error_message or message, details=[self.rule.label]),
                value=count,
                count=count,
                violation=violation,
                applies=self.applies,
                additions=self._chosen.additions if self._chosen else (),
            )


def _joinable(column: Column) -> Expr:
    """Spark cannot compare maps or calendar intervals."""
    return column if _has_equality(column.type) else cast(column, types.STRING)


def _has_equality(kind: types.DataType) -> bool:
    is_plain = not isinstance(kind, types.MapType) and kind not in (types.CALENDAR_INTERVAL, types.NULL)
    return is_plain and all(map(_has_equality, kind.children))
