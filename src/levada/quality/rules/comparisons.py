"""Rules that compare totals with those of another table, or of earlier periods."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import structs

from levada.connectors.base import Destination
from levada.plan import build
from levada.plan.lowering import Context
from levada.plan.nodes import Node, Values
from levada.quality import groups, measures, totals
from levada.quality.additions import comparable, private
from levada.quality.base import Check, Rule, rule
from levada.quality.conditions import relations_in, selection
from levada.quality.subject import Period, Subject
from levada.spec import Sql, Text
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import FALSE, Column, Expr, SortKey, literal
from levada.sql.registry import call


class TotalsRule(Rule, kw_only=True):
    measure: Annotated[Sql, "An aggregate, such as `sum(amount)` or `count(*)`."]
    group_by: Annotated[list[Text], groups.GROUP_BY] = []
    output: Annotated[Destination | None, "In a pipeline, receives the groups that fail."] = None


@rule("balance")
class Balance(TotalsRule, kw_only=True):
    """Totals agree with another table's. A total that is null or NaN fails, as does a group that one side lacks."""

    reference: Annotated[Text | None, "The other table or named data set. By default, the same rows."] = None
    reference_measure: Annotated[Sql | None, "Its aggregate. By default, the same."] = None
    reference_group_by: Annotated[list[Text], "Its columns for the groups. By default, the same."] = []
    reference_where: Annotated[Sql | None, "Only its rows for which this is true count."] = None
    tolerance: Annotated[Text, "The difference allowed: an amount, or a percentage of the other total."] = Text("0")

    def validate(self) -> None:
        totals.allowance(self.tolerance)
        if not (self.reference or self.reference_measure):
            raise self.refuse('balance needs "reference", "reference_measure" or both')
        if len(self.reference_group_by or self.group_by) != len(self.group_by):
            raise self.refuse('give as many columns in "reference_group_by" as in "group_by"')

    def examine(self, rows: Node, context: Context, subject: Subject) -> Check:
        other = context.source(self.reference) if self.reference else rows
        if self.reference_where:
            other = selection(self.reference_where, other, context, {}).rows
        own, theirs = comparable(
            [context.sql.reference(each, rows) for each in self.group_by],
            [context.sql.reference(each, other) for each in self.reference_group_by or self.group_by],
        )
        paired, keys, (total, expected), _ = totals.side_by_side(
            totals.totals(rows, own, self.measure, context),
            totals.totals(other, theirs, self.reference_measure or self.measure, context),
        )
        differs = call("not", totals.is_within(total, expected, self.tolerance, self.tolerance))
        identity = list(zip(self.group_by, keys, strict=True))
        things = groups.things_of(paired, identity, {"measured": total, "expected": expected}, differs, subject)
        against = self.reference or self.reference_measure
        message = f"{self.measure} differs from {against}" + " in <count> group(s)" * bool(keys)
        check = groups.check_of(things, self.expect(message, details=[self.measure, against]))
        return structs.replace(check, output=self.output)


@rule("fluctuation")
class Fluctuation(TotalsRule, kw_only=True):
    """A total stays near that of earlier periods. One that is null or NaN, has vanished or has no baseline fails."""

    baseline: Annotated[
        Literal["previous", "last_year", "mean"], "The period before, the same period a year before, or a mean."
    ] = "previous"
    periods: Annotated[int | None, "For `mean`, how many periods before the one under test."] = None
    max_change: Annotated[Text | None, "The change allowed either way: an amount, or a percentage."] = None
    max_increase: Annotated[Text | None, "The rise allowed, if not `max_change`."] = None
    max_decrease: Annotated[Text | None, "The fall allowed, if not `max_change`."] = None
    no_baseline: Annotated[Literal["fail", "skip"], "What becomes of a group with no rows in the baseline."] = "fail"
    per_level: Annotated[bool, "In a model, compare each level of the table by itself."] = True
    period: Annotated[Sql | None, "In a pipeline, the column or expression that gives a row's period."] = None
    current: Annotated[Text | None, "In a pipeline, the period under test. By default, the greatest."] = None

    def validate(self) -> None:
        limits = [each for each in (self.max_change, self.max_increase, self.max_decrease) if each is not None]
        if not [totals.allowance(each) for each in limits]:
            raise self.refuse('fluctuation needs "max_change", "max_increase" or "max_decrease"')
        if (self.baseline == "mean") != (self.periods is not None):
            raise self.refuse('"periods" and "baseline: mean" go together')
        if self.periods is not None and self.periods < 1:
            raise self.refuse('"periods" must be 1 or more')

    def lowered(self, rows: Node, context: Context, subject: Subject) -> Check:
        """`where` applies to earlier periods too, and has no say in which period is tested."""
        history, label = self._history(rows, context, subject)
        labelled = build.project(history, [*history.columns, period := private(label, self.period)])
        current, earlier = self._periods(groups.grouped(labelled, period.columns, []), subject.period)
        chosen = self.chosen_rows(labelled, context, subject)
        names: list[str] = list(self.group_by)
        if self.per_level and subject.level_column and subject.level_column.lower() not in map(str.lower, names):
            names.insert(0, subject.level_column)
        own = [*period.columns, *(context.sql.reference(each, chosen) for each in names)]
        by_period = totals.totals(chosen, own, self.measure, context)
        paired, keys, (total, baseline), has_baseline = totals.side_by_side(
            _over(by_period, current, "max"), _over(by_period, earlier, "avg" if self.periods else "max")
        )
        if self.no_baseline == "skip":
            paired = build.filter_rows(paired, call("coalesce", has_baseline, FALSE))
        limits = (self.max_increase or self.max_change, self.max_decrease or self.max_change)
        moved = call("not", totals.is_within(total, baseline, *limits))
        identity = list(zip(names, keys, strict=True))
        things = groups.things_of(paired, identity, {"measured": total, "baseline": baseline}, moved, subject)
        message = f"{self.measure} moved too far, or has nothing to compare with" + ", in <count> group(s)" * bool(keys)
        check = groups.check_of(things, self.expect(message, details=[self.measure, self.baseline]))
        return structs.replace(check, output=self.output)

    def _history(self, rows: Node, context: Context, subject: Subject) -> tuple[Node, Expr]:
        if subject.period is None:
            if self.period is None:
                raise self.refuse("fluctuation needs periods", 'Give the table a "period", or in a pipeline the rule.')
            return rows, context.sql.expression(self.period, rows)
        if self.period or self.current:
            raise self.refuse('the table and the run give the period, so the rule takes no "period" or "current"')
        for name in relations_in(self.where or "", subject.relations):
            if subject.relations[name].has_period:
                raise self.refuse(f'"where" cannot read {name} in earlier periods, since that table has periods itself')
        return subject.period.all_rows, subject.period.label_of_row

    def _periods(self, present: Node, known: Period | None) -> tuple[Node, Node]:
        """Nodes of one column: the period under test, and those of the baseline."""
        (label,) = present.columns
        if stated := known.label if known else self.current:
            current = build.project(build.one_row(), [private(measures.tried_as(literal(str(stated)), label.type))])
        else:
            current = build.aggregate(present, [], [private(call("max", label))])
        if self.baseline == "last_year":
            if known and known.year_before:
                return current, _labels(known.year_before)
            text = cast(current.columns[0], types.STRING)
            year = call("-", measures.tried_as(call("left", text, literal(4)), types.INT), literal(1))
            before = call("concat", cast(year, types.STRING), call("substring", text, literal(5)))
            return current, build.project(current, [private(measures.tried_as(before, label.type))])
        if known and known.earlier:
            return current, _labels(*known.earlier[: self.periods or 1])
        earlier = build.join(present, current, "semi", call("<", label, current.columns[0]))
        newest_first = build.sort(earlier, [SortKey(label, descending=True, nulls_first=False)])
        return current, build.limit(newest_first, self.periods or 1)


def _labels(*texts: str) -> Node:
    return Values(columns=(Column(types.STRING, "_period"),), rows=tuple((literal(each),) for each in texts))


def _over(by_period: Node, periods: Node, function: str) -> Node:
    """Each group's totals in these periods, made one. A group with no rows in any of them is absent."""
    label, *keys, total = by_period.columns
    rows = build.join(by_period, periods, "semi", call("=", label, periods.columns[0]))
    combined = build.aggregate(rows, keys, [private(call(function, total)), private(measures.row_count())])
    present = build.filter_rows(combined, call(">", combined.columns[-1], literal(0)))
    return build.project(present, combined.columns[:-1])
