"""Rules that reject rows."""

from __future__ import annotations

from functools import reduce
from typing import Annotated, Any

from levada.errors import located
from levada.plan.lowering import Context
from levada.plan.nodes import Node
from levada.quality import measures
from levada.quality.base import Check, ColumnsRule, rule
from levada.spec import Text
from levada.sql import types
from levada.sql.coercion import cast
from levada.sql.expressions import FALSE, Expr, literal
from levada.sql.registry import call


@rule("not_null")
class NotNull(ColumnsRule, kw_only=True):
    """No value is null; NaN and empty text are not null. It counts null cells. An empty table passes."""

    def validate(self) -> None:
        self.require_columns(1)

    def check(self, rows: Node, context: Context) -> Check:
        tests = [call("isnull", each) for each in self.values(rows, context)]
        count: Expr = reduce(lambda total, each: call("+", total, each), map(measures.count_where, tests))
        expectation = self.expect(f"<count> null value(s) in {', '.join(self.names)}", self.names)
        return Check(expectation=expectation, value=count, count=count, violation=measures.any_of(tests))


@rule("unique")
class Unique(ColumnsRule, kw_only=True):
    """No combination repeats; null is a value. It counts extra rows and rejects every copy. An empty table passes."""

    def validate(self) -> None:
        self.require_columns(1)

    def check(self, rows: Node, context: Context) -> Check:
        values = self.values(rows, context)
        count = call("-", measures.row_count(), measures.distinct_count(values, rows))
        expectation = self.expect(f"<count> duplicate row(s) by {', '.join(self.names)}", self.names)
        return Check(expectation=expectation, value=count, count=count, violation=measures.is_repeated(values, rows))


@rule("range")
class Range(ColumnsRule, kw_only=True):
    """Every value lies within inclusive bounds. Nulls pass, and so does an empty table."""

    min: Annotated[Any, "The least value allowed: a number, or text for a date."] = None
    max: Annotated[Any, "The greatest value allowed."] = None

    def validate(self) -> None:
        self.require_columns(1, 1)
        if self.min is None and self.max is None:
            raise self.refuse('range needs "min", "max" or both')
        measures.check_bounds(self.min, self.max)

    def check(self, rows: Node, context: Context) -> Check:
        outside = measures.is_outside(self.values(rows, context)[0], self.min, self.max)
        bounds = ["*" if each is None else each for each in (self.min, self.max)]
        message = f"<count> value(s) of {self.names[0]} outside {bounds[0]} to {bounds[1]}"
        count = measures.count_where(outside)
        return Check(expectation=self.expect(message, self.names, bounds), value=count, count=count, violation=outside)


@rule("regex")
class Regex(ColumnsRule, kw_only=True):
    """Every value contains a match. Nulls fail. An empty table passes."""

    pattern: Annotated[Text, "A Java regular expression. Use `^` and `$` to match the whole value."]

    def validate(self) -> None:
        self.require_columns(1, 1)

    def check(self, rows: Node, context: Context) -> Check:
        text = cast(self.values(rows, context)[0], types.STRING)
        with located(self.pattern.location):
            matches = context.sql.call("rlike", [text, literal(str(self.pattern))], rows)
        fails = call("not", call("coalesce", matches, FALSE))
        expectation = self.expect(
            f"<count> value(s) of {self.names[0]} do not match {self.pattern}", self.names, [self.pattern]
        )
        count = measures.count_where(fails)
        return Check(expectation=expectation, value=count, count=count, violation=fails)
