"""What the rules that judge each row have in common: a threshold, and a stated treatment of nulls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Struct

from levada.quality import measures
from levada.quality.additions import Addition
from levada.quality.base import Check, ColumnsRule
from levada.spec import Text
from levada.sql.expressions import FALSE, TRUE, Expr, literal
from levada.sql.registry import call

Nulls = Literal["pass", "fail", "skip"]
NULLS = "Whether a null passes, fails, or is skipped and so does not count as checked."


class Judgement(Struct, frozen=True, kw_only=True):
    fails: Expr
    applies: Expr = TRUE
    additions: tuple[Addition, ...] = ()


def treating_nulls(nulls: str, is_null: Expr, fails: Expr, additions: Sequence[Addition] = ()) -> Judgement:
    """What `fails` gives for a null does not matter."""
    is_present = call("not", is_null)
    return Judgement(
        fails=call("or", is_null, fails) if nulls == "fail" else call("and", is_present, fails),
        applies=is_present if nulls == "skip" else TRUE,
        additions=tuple(additions),
    )


def unless_true(nulls: str, value: Expr, test: Expr) -> Judgement:
    """For a test that is null for a null and for nothing else, which then needs no guard in front of it."""
    return Judgement(
        fails=call("coalesce", call("not", test), literal(nulls == "fail")),
        applies=call("isnotnull", value) if nulls == "skip" else TRUE,
    )


def is_not_true(test: Expr) -> Expr:
    return call("not", call("coalesce", test, FALSE))


class RowRule(ColumnsRule, kw_only=True):
    must_be: Annotated[Text | None, "How many rows may fail: `<= 10`, or `< 5%` of those checked. By default none."] = (
        None
    )
    warn: Annotated[Text | None, "A threshold that only warns. Given alone, the rule never fails."] = None

    def validate(self) -> None:
        measures.check_thresholds(self.must_be, self.warn)
        if self.must_be and self.warn and ("%" in self.must_be) != ("%" in self.warn):
            raise self.refuse('give "must_be" and "warn" both in percent, or both as counts')

    @property
    def is_in_percent(self) -> bool:
        return "%" in (self.must_be or self.warn or "")

    def rejecting(
        self,
        judged: Judgement,
        message: str,
        columns: Sequence[str] = (),
        details: Sequence[object] = (),
        count: Expr | None = None,
        unjudged: str = "",
    ) -> Check:
        """`count` is what a threshold that is no percentage judges, if not the rows that fail."""
        rejected = measures.count_where(judged.fails)
        value = count = count or rejected
        stated = self.must_be or self.warn
        if self.is_in_percent:
            checked = measures.row_count() if judged.applies is TRUE else measures.count_where(judged.applies)
            value = call("/", call("*", rejected, literal(100.0)), call("greatest", checked, literal(1)))
            message += ": the share is <value>%"
        elif stated:
            message += ": the count is <value>"
        must_be = (str(self.must_be),) if self.must_be else () if stated else ("= 0",)
        expectation = self.expect(
            message, columns, details, must_be=must_be, warn=self.warn, is_metric=bool(stated), unjudged=unjudged
        )
        return Check(
            expectation=expectation,
            value=value,
            count=count,
            violation=judged.fails,
            applies=judged.applies,
            additions=judged.additions,
        )
