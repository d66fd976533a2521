"""What every rule provides."""

from __future__ import annotations

import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any, ClassVar

from msgspec import Struct, field

from levada.connectors.base import Destination
from levada.errors import Location, current_origin
from levada.plan.lowering import Context
from levada.plan.nodes import Node
from levada.portable.verdicts import Expectation
from levada.spec import Family, Tagged, Text
from levada.sql.expressions import Expr

RULES = Family(
    "rule",
    "type",
    "levada.quality.rules",
    retired={"custom_sql": 'It is called "sql" now.', "check": "Use the metric's name as the type."},
)
rule = RULES.member
_NOT_PARAMS = ("name", "column", "columns", "output")


class Check(Struct, kw_only=True):
    """A rule, lowered. `value` is what its expectation judges and `count` how many things failed; both aggregate."""

    expectation: Expectation
    value: Expr
    count: Expr
    over: Node | None = None
    """The rows that they aggregate, if not the validated data."""
    violation: Expr | None = None
    """True for each validated row that the rule rejects."""
    failing_rows: Node | None = None
    output: Destination | None = None
    location: Location | None = field(default_factory=current_origin)


class Rule(Tagged, kw_only=True):
    """A data quality rule. Subclass it under `@rule("name")`, and it runs on both engines."""

    family: ClassVar[Family] = RULES

    name: Annotated[Text, "A label for the result and the report."] = Text("")
    code: Annotated[Text, "Identifies the rule in a quarantine. By default it is derived, as `not_null(id)`."] = Text(
        ""
    )

    def check(self, rows: Node, context: Context) -> Check:
        raise NotImplementedError

    def expect(
        self, message: str, columns: Sequence[str] = (), details: Sequence[object] = (), **fields: Any
    ) -> Expectation:
        """`columns` and `details` make the derived code."""
        parts = ",".join(map(str, (*columns, *details)))
        listed = ("valid_values", "invalid_values")
        stated = {
            key: value
            for key, value in self.given.items()
            if key in listed or (key not in _NOT_PARAMS and isinstance(value, str | int | float | Decimal))
        }
        return Expectation(
            rule_type=self.tag,
            code=self.code.strip() or (f"{self.tag}({parts})" if parts else self.tag),
            message=message,
            check_name=str(self.name),
            target=", ".join(columns),
            rule_params=json.dumps(stated, sort_keys=True, ensure_ascii=False, default=_plain),
            **fields,
        )


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else str(value)


class ColumnsRule(Rule, kw_only=True):
    column: Annotated[Text | None, "The column to check."] = None
    columns: Annotated[list[Text], "The columns to check, instead of `column`."] = []

    @property
    def names(self) -> list[Text]:
        return self.columns or ([self.column] if self.column else [])

    def require_columns(self, least: int, most: int | None = None) -> None:
        if self.column and self.columns and self.columns != [self.column]:
            raise self.refuse('give either "column" or "columns"')
        if len(self.names) < least:
            raise self.refuse('"column" is missing')
        if most and len(self.names) > most:
            raise self.refuse(f"{self.tag} checks one column", 'List the others under "targets".')

    def values(self, rows: Node, context: Context) -> list[Expr]:
        return [context.sql.reference(name, rows) for name in self.names]
