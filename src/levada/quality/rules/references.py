"""Rules that look values up in a list or in another table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from msgspec import field, structs

from levada.errors import LevadaError, suggestion
from levada.plan import build
from levada.plan.lowering import Context
from levada.plan.nodes import Node, Values
from levada.quality import groups, measures
from levada.quality.additions import Addition, comparable, extended, lookup
from levada.quality.base import Check, rule
from levada.quality.conditions import selection
from levada.quality.row_rule import NULLS, Judgement, Nulls, RowRule, treating_nulls
from levada.quality.subject import Subject
from levada.spec import Sql, Text
from levada.sql.binding.coercion import unify
from levada.sql.expressions import TRUE, Column, Expr
from levada.sql.registry import call

_LONGEST_IN_LIST = 16
"""DuckDB compares a value with each item in turn. Beyond this many, a hash join is quicker."""


class ReferenceRule(RowRule, kw_only=True):
    aliases: ClassVar = {"reference_column": "reference_columns"}

    reference: Annotated[Text | None, "The other table or named data set."] = None
    reference_columns: Annotated[list[Text], "Its columns. By default, those with the same names."] = []
    reference_where: Annotated[Sql | None, "Only its rows for which this is true count."] = None
    relation: Annotated[Text | None, "A relation, instead of `reference` and the columns."] = None

    def validate(self) -> None:
        super().validate()
        if self.relation and (self.reference or self.names or self.reference_columns):
            raise self.refuse('"relation" already gives the other table and the columns')
        if not self.relation:
            self.require_columns(1)
            if not self.reference:
                raise self.refuse(f'{self.tag} needs "reference" or "relation"')
            if len(self.reference_columns or self.names) != len(self.names):
                raise self.refuse('give as many "reference_columns" as "columns"')

    def sides(self, rows: Node, context: Context, subject: Subject) -> tuple[Sequence[str], list[Expr], Node]:
        """The names and values of the table's own columns, and the other table's distinct values."""
        names: Sequence[str] = self.names
        if self.relation:
            known = {name.lower(): each for name, each in subject.relations.items()}
            if not (found := known.get(self.relation.lower())):
                hint = suggestion(self.relation, known, "Relations")
                raise LevadaError(f'there is no relation "{self.relation}"', self.relation.location, hint)
            names, other, references = found.columns, found.rows, found.references
        else:
            other, references = context.source(self.reference or Text()), tuple(self.reference_columns or names)
        if self.reference_where:
            other = selection(self.reference_where, other, context, {}).rows
        own, theirs = comparable(
            [context.sql.reference(each, rows) for each in names],
            [context.sql.reference(each, other) for each in references],
        )
        return names, own, groups.grouped(other, theirs, [])


def _is_absent(values: Sequence[Expr], distinct: Node) -> tuple[list[Addition], Expr]:
    added, (found,) = lookup(values, distinct, distinct.columns, TRUE)
    return [added], call("isnull", found)


@rule("referential_integrity")
class ReferentialIntegrity(ReferenceRule, kw_only=True):
    """Every key exists in another table; if that is empty, none does. Nulls pass, and so does an empty table."""

    nulls: Annotated[Nulls, NULLS] = "pass"

    def examine(self, rows: Node, context: Context, subject: Subject) -> Check:
        names, own, parents = self.sides(rows, context, subject)
        additions, is_absent = _is_absent(own, parents)
        other = self.reference or self.relation
        judged = treating_nulls(self.nulls, measures.any_null(own), is_absent, additions)
        return self.rejecting(judged, f"<count> value(s) of {', '.join(names)} are not in {other}", names, [other])


@rule("allowed_values")
class AllowedValues(ReferentialIntegrity, kw_only=True):
    """Every value is in a list, or in a column of another table. Nulls pass, and so does an empty table."""

    allowed: Annotated[list[Any] | None, "The values allowed, instead of `reference`."] = field(
        default=None, name="values"
    )

    def validate(self) -> None:
        elsewhere = self.reference or self.relation or self.reference_columns or self.reference_where
        if (self.allowed is None) != bool(elsewhere):
            raise self.refuse('allowed_values takes either "values" or "reference"')
        if self.allowed is None:
            super().validate()
            return
        RowRule.validate(self)
        self.require_columns(1, 1)
        if any(isinstance(each, list | dict) for each in self.allowed):
            raise self.refuse('"values" takes plain values')

    def examine(self, rows: Node, context: Context, subject: Subject) -> Check:
        if self.allowed is None:
            return super().examine(rows, context, subject)
        (value,) = self.values(rows, context)
        sought, constants = measures.as_listed(value, self.allowed)
        if all(each.type.is_integral for each in (sought, *constants)):
            sought, *constants = unify([sought, *constants])
        additions: list[Addition] = []
        if len(constants) > _LONGEST_IN_LIST and all(each.type == sought.type for each in constants):
            listed = Values(
                columns=(Column(sought.type, "allowed"),), rows=tuple((c,) for c in dict.fromkeys(constants))
            )
            additions, is_absent = _is_absent([sought], listed)
        else:
            is_absent = call("not", measures.is_among(value, self.allowed))
        judged = treating_nulls(self.nulls, call("isnull", value), is_absent, additions)
        return self.rejecting(judged, f"<count> value(s) of {self.names[0]} are not allowed", self.names)


@rule("missing_records")
class MissingRecords(ReferenceRule, kw_only=True):
    """Every key of another table has a row here, so an empty table misses them all. If none is expected, it warns."""

    nulls: Annotated[Nulls, "Whether an expected key with a null passes, fails or is skipped."] = "fail"

    def examine(self, rows: Node, context: Context, subject: Subject) -> Check:
        names, own, expected = self.sides(rows, context, subject)
        additions, is_absent = _is_absent(expected.columns, groups.grouped(rows, own, []))
        judged = treating_nulls(self.nulls, measures.any_null(expected.columns), is_absent)
        looked_up = build.filter_rows(extended(expected, additions, [is_absent]), judged.applies)
        things = groups.things_of(looked_up, list(zip(names, expected.columns, strict=True)), {}, judged.fails, subject)
        other = self.reference or self.relation
        message = f"<count> record(s) that {other} expects are missing, by {', '.join(names)}"
        stated = self.rejecting(Judgement(fails=things.violation), message, names, [other])
        return structs.replace(groups.check_of(things, stated.expectation), value=stated.value)
