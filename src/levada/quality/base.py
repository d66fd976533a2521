"""What every rule provides."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Struct, field, structs

from levada.connectors.base import Destination
from levada.errors import Location, current_origin
from levada.plan.lowering import Context
from levada.plan.nodes import Node
from levada.portable.verdicts import Expectation
from levada.quality.additions import Addition, extended
from levada.quality.conditions import selection
from levada.quality.subject import Relation, Subject
from levada.spec import Family, Spec, Sql, Tagged, Text
from levada.sql.expressions import FALSE, TRUE, Column, Expr, has_window
from levada.sql.registry import call

_TYPES_BY_MODULE = {
    "rules.rows": "not_null unique range regex logic",
    "rules.formatted": "format",
    "rules.references": "referential_integrity allowed_values missing_records",
    "rules.tables": "row_count sql schema",
    "rules.metrics": """missing_count missing_percent invalid_count invalid_percent duplicate_count duplicate_percent
        distinct_count min max sum avg mean stddev freshness""",
    "rules.comparisons": "balance fluctuation",
    "rules.outliers": "outlier",
    "rules.timeliness": "timeliness",
    "scripts.rules": "python java",
}
"""A module is loaded when a document names one of its rules."""
RULES = Family(
    "rule",
    "type",
    {name: f"levada.quality.{module}" for module, names in _TYPES_BY_MODULE.items() for name in names.split()},
    retired={"custom_sql": 'It is called "sql" now.', "check": "Use the metric's name as the type."},
)
rule = RULES.member
Severity = Literal["critical", "major", "minor"]
_NOT_PARAMS = ("name", "column", "columns", "output")


class Things(Struct, frozen=True, kw_only=True):
    """What a rule checks when that is not the table's rows: groups, expected records, or a query's rows."""

    rows: Node
    violation: Expr
    """Over `rows`, and never null."""
    identity: tuple[Column, ...]
    """Tells one from another. With none, there is one thing at most."""
    shown: tuple[Column, ...]
    """The identity, and the figures that explain a finding."""
    level: Column | None = None
    are_all_failures: bool = False
    """The rule gives only what fails, so what it checked is the table's rows."""


class Check(Struct, kw_only=True):
    """A rule, lowered. `value` is what its expectation judges and `count` how many things failed; both aggregate."""

    expectation: Expectation
    value: Expr
    count: Expr
    over: Node | None = None
    """The rows that they aggregate, if not the validated data."""
    violation: Expr | None = None
    """True for each validated row that the rule rejects. Null is false."""
    applies: Expr = TRUE
    """True for each validated row that counts as checked, and never null."""
    additions: tuple[Addition, ...] = ()
    """Further columns of the validated rows, which the expressions above may read. See `widened`."""
    things: Things | None = None
    judges_table: bool = False
    """It rejects rows for a quarantine, but only its threshold makes a finding."""
    failing_rows: Node | None = None
    output: Destination | None = None
    location: Location | None = field(default_factory=current_origin)

    @property
    def shape(self) -> Literal["rows", "things", "table"]:
        """What its findings are: rows with a `violation`, its `things`, or the table if its expectation fails."""
        return "things" if self.things else "table" if self.violation is None or self.judges_table else "rows"


def widened(rows: Node, checks: Iterable[Check], used_by: Iterable[Expr]) -> Node:
    """The validated rows, each once, with the further columns that these expressions of the checks read."""
    return extended(rows, (addition for check in checks for addition in check.additions), used_by)


class Link(Spec, kw_only=True):
    """How the rows of another table belong to a row."""

    table: Annotated[Text, "The other table or named data set."]
    columns: Annotated[list[Text], "The columns of the checked table."]
    references: Annotated[list[Text], "The other table's columns that equal them. By default, the same names."] = []

    def validate(self) -> None:
        if not self.columns or len(self.references or self.columns) != len(self.columns):
            raise self.refuse('a relation needs "columns", and as many "references"')

    def relation(self, context: Context) -> Relation:
        references = tuple(self.references or self.columns)
        return Relation(rows=context.source(self.table), columns=tuple(self.columns), references=references)


class Rule(Tagged, kw_only=True):
    """A data quality rule. Subclass it under `@rule("name")`, and it runs on both engines."""

    family: ClassVar[Family] = RULES

    name: Annotated[Text, "A label for the result and the report."] = Text("")
    code: Annotated[Text, "Identifies the rule in a quarantine. By default it is derived, as `not_null(id)`."] = Text(
        ""
    )
    where: Annotated[Sql | None, "Only rows for which this is true are checked. It may read `relation.column`."] = None
    relations: Annotated[dict[Text, Link], "Related tables by name, besides those that a model declares."] = {}
    enabled: Annotated[bool, "A rule that is not enabled is left out."] = True
    table: Annotated[Text | None, "In a model, the table to check."] = None
    group: Annotated[Text, "In a model, the rule's group in the library."] = Text("")
    category: Annotated[Text, "In a model, the business category that it is scored under."] = Text("")
    severity: Annotated[Severity, "In a model, open `critical` findings fail the run."] = "major"
    weight: Annotated[float, "In a model, its weight in the score."] = 1.0
    description: Annotated[Text, "What the rule is for."] = Text("")

    def check(self, rows: Node, context: Context) -> Check:
        """Define this or `examine`. `rows` are those that `where` chose."""
        raise NotImplementedError

    def examine(self, rows: Node, context: Context, subject: Subject) -> Check:
        return self.check(rows, context)

    def lowered(self, rows: Node, context: Context, subject: Subject) -> Check:
        """The check with `where` applied. Its expressions are over all of `rows`, so that rules share a scan."""
        subject = self.with_relations(subject, context)
        if self.where is None:
            return self.examine(rows, context, subject)
        chosen = selection(self.where, rows, context, subject.relations)
        check = self.examine(chosen.rows, context, subject)
        if check.violation is not None and has_window(check.violation):
            raise self.refuse(f'{self.tag} compares rows in a window, so it cannot have a "where"')
        return structs.replace(
            check,
            value=check.value if check.over else chosen.aggregated(check.value),
            count=check.count if check.over else chosen.aggregated(check.count),
            violation=check.violation and call("if", chosen.flag, check.violation, FALSE),
            applies=chosen.flag if check.applies is TRUE else call("if", chosen.flag, check.applies, FALSE),
            additions=(*chosen.additions, *map(chosen.only_there, check.additions)),
        )

    def chosen_rows(self, rows: Node, context: Context, subject: Subject) -> Node:
        """The rows that `where` chooses."""
        relations = self.with_relations(subject, context).relations
        return rows if self.where is None else selection(self.where, rows, context, relations).rows

    def with_relations(self, subject: Subject, context: Context) -> Subject:
        own = {str(name): each.relation(context) for name, each in self.relations.items()}
        return structs.replace(subject, relations={**subject.relations, **own})

    def expect(
        self, message: str, columns: Sequence[str] = (), details: Sequence[object] = (), **fields: Any
    ) -> Expectation:
        """`columns` and `details` make the derived code."""
        parts = ",".join(map(str, (*columns, *details)))
        listed = ("valid_values", "invalid_values", "values", "group_by")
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
