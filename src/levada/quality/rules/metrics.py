"""Rules that measure something and compare it with a threshold."""

from __future__ import annotations

import typing
from typing import Annotated, Any, ClassVar, Literal

from levada.errors import LevadaError, located
from levada.plan.lowering import Context
from levada.plan.nodes import Item, Node
from levada.portable.verdicts import threshold_parts
from levada.quality import formats, groups, measures
from levada.quality.base import Check, ColumnsRule, rule
from levada.quality.row_rule import is_not_true
from levada.quality.subject import Subject
from levada.spec import Text
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import FALSE, Expr, literal
from levada.sql.registry import call

MetricName = Literal[
    "missing_count", "missing_percent", "invalid_count", "invalid_percent", "duplicate_count", "duplicate_percent",
    "distinct_count", "min", "max", "sum", "avg", "mean", "stddev", "freshness",
]  # fmt: skip


@rule(*typing.get_args(MetricName))
class Metric(ColumnsRule, kw_only=True):
    """A measurement that must meet a threshold. The rule's type names the measurement."""

    aliases: ClassVar = {"condition": "must_be"}

    must_be: Annotated[Text, "What a good value looks like: `= 0`, `< 5%`, `between 1 and 9`, `< 2h`."]
    warn: Annotated[Text | None, "A stricter threshold. Missing it gives severity `warn`, which still passes."] = None
    metric: Annotated[MetricName | None, "What is measured, if not what the type says."] = None
    missing_values: Annotated[list[Any], "Values that count as missing besides null, compared as text."] = []
    valid_values: Annotated[list[Any] | None, "The only values allowed."] = None
    invalid_values: Annotated[list[Any], "Values that are not allowed."] = []
    valid_min: Annotated[Any, "The least value allowed."] = None
    valid_max: Annotated[Any, "The greatest value allowed."] = None
    valid_length: Annotated[int | None, "The exact length, as text."] = None
    valid_min_length: Annotated[int | None, "The least length."] = None
    valid_max_length: Annotated[int | None, "The greatest length."] = None
    valid_regex: Annotated[Text | None, "A Java regular expression that must match somewhere."] = None
    valid_format: Annotated[Text | None, f"A shape for the whole value: {', '.join(formats.FORMATS)}."] = None
    group_by: Annotated[list[Text], groups.GROUP_BY] = []

    @property
    def _family(self) -> str:
        return (self.metric or self.tag).partition("_")[0]

    def validate(self) -> None:
        measures.check_thresholds(self.must_be, self.warn)
        self.require_columns(*((0, None) if self._family in ("duplicate", "distinct") else (1, 1)))
        measures.check_bounds(self.valid_min, self.valid_max)
        if self.valid_format is not None:
            formats.check_name(self.valid_format)
        validity = [key for key in self.given if key.startswith(("valid_", "invalid_"))]
        if self._family == "invalid" and not validity:
            raise self.refuse(
                f"{self.tag} needs to be told what is valid", "Add valid_values, valid_format or the like."
            )
        unused = validity * (self._family != "invalid")
        unused += ["missing_values"] * bool(self.missing_values and self._family not in ("missing", "invalid"))
        if unused:
            raise self.refuse(f'"{unused[0]}" has no effect on {self.metric or self.tag}')

    def examine(self, rows: Node, context: Context, subject: Subject) -> Check:
        added: list[Item] = []
        values = self.values(rows, context) or list(rows.columns)
        violation = None
        count: Expr = literal(0)
        if self._family in ("missing", "invalid"):
            violation = (
                self._is_missing(values[0])
                if self._family == "missing"
                else self._is_invalid(values[0], rows, context, added)
            )
            value = count = measures.count_where(violation)
        elif self._family == "duplicate":
            value = count = call("-", measures.row_count(), measures.distinct_count(values, rows))
        else:
            value = measures.distinct_count(values, rows) if self._family == "distinct" else self._statistic(values[0])
        if (self.metric or self.tag).endswith("_percent"):
            value = call("/", call("*", count, literal(100.0)), call("greatest", measures.row_count(), literal(1)))
        label = (self.metric or self.tag) + (f" of {', '.join(self.names)}" if self.names else "")
        expectation = self.expect(
            f"{label} is <value>", self.names, must_be=(str(self.must_be),), warn=self.warn, is_metric=True
        )
        check = Check(
            expectation=expectation,
            value=value,
            count=count,
            violation=violation,
            additions=tuple(added),
            judges_table=not self._allows_none(),
        )
        return groups.per_group(check, label, self.group_by, rows, context, subject) if self.group_by else check

    def _allows_none(self) -> bool:
        """Then each row that it counts is a finding."""
        operator, *amounts = threshold_parts(self.must_be)
        is_count = (self.metric or self.tag).endswith("_count")
        return (operator in ("=", "<=") and amounts == [0]) or (is_count and operator == "<" and amounts == [1])

    def _statistic(self, value: Expr) -> Expr:
        if self._family == "freshness":
            if not (value.type.is_datetime or value.type == types.STRING):
                raise LevadaError(f'freshness needs a date or timestamp, and "{self.names[0]}" is {value.type}')
            newest = call("max", cast(value, types.TIMESTAMP))
            age = call("-", call("unix_seconds", call("current_timestamp")), call("unix_seconds", newest))
            return call("coalesce", cast(age, types.DOUBLE), literal(float("inf")))
        if not (value.type.is_numeric or value.type == types.STRING):
            hint = "For dates, use range or freshness."
            raise LevadaError(f'{self._family} needs numbers, and "{self.names[0]}" is {value.type}', hint=hint)
        return call(self._family, value if value.type.is_numeric else cast(value, types.DOUBLE))

    def _is_missing(self, value: Expr) -> Expr:
        listed = [measures.is_among(cast(value, types.STRING), self.missing_values)] if self.missing_values else []
        return measures.any_of([call("isnull", value), *listed])

    def _is_invalid(self, value: Expr, rows: Node, context: Context, added: list[Item]) -> Expr:
        text = cast(value, types.STRING)
        broken = [call("not", measures.is_among(value, self.valid_values))] if self.valid_values is not None else []
        faults: list[Expr] = [*broken, measures.is_among(value, self.invalid_values)]
        faults.append(measures.is_outside(value, self.valid_min, self.valid_max))
        lengths = (("!=", self.valid_length), ("<", self.valid_min_length), (">", self.valid_max_length))
        faults += [call(test, call("length", text), literal(each)) for test, each in lengths if each is not None]
        if self.valid_regex:
            with located(self.valid_regex.location):
                faults.append(call("not", context.sql.call("rlike", [text, literal(str(self.valid_regex))], rows)))
        elif self.valid_format:
            columns, matches = formats.has_format(text, self.valid_format, shape_if_any=True)
            added += columns
            faults.append(is_not_true(matches))
        return call(
            "and", call("not", self._is_missing(value)), measures.any_of([each for each in faults if each is not FALSE])
        )
