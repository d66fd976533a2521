"""The quality model document."""

from __future__ import annotations

from functools import cache
from typing import Annotated, Any, ClassVar

import msgspec

from levada.connectors.base import SOURCES
from levada.document.model import SparkBlock
from levada.document.params import Param
from levada.errors import LevadaError, suggestion
from levada.plan.lowering import Step
from levada.quality.base import Link, Rule
from levada.quality.ledger.periods import Kind
from levada.spec import Family, Spec, Sql, Tagged, Text, options_of

EVERY_RULE = "all"
"""The plan of a model that has none."""


class _Tables(Family):
    """Each source, with the keys of a `Table` besides its own."""

    def find(self, name: str) -> type[Spec] | None:
        source = SOURCES.find(name)
        return source and _as_table(source)

    def members(self) -> dict[str, type[Spec]]:
        return {name: _as_table(source) for name, source in SOURCES.members().items()}


class Table(Tagged, kw_only=True):
    """A source of any format, and what the model knows of its rows."""

    family: ClassVar[Family] = _Tables("table", "format", {}, SOURCES.retired)

    period: Annotated[Text | None, "The column that says which period a row belongs to."] = None
    period_type: Annotated[Kind | None, "What `202202` means in that column. By default, the model's."] = None
    level: Annotated[Text | None, "The column that says which organisation a row belongs to."] = None
    keys: Annotated[list[Text], "The columns that identify a row. Without them, its content does."] = []
    relations: Annotated[dict[Text, Link], "Related tables by name. A rule reads them as `name.column`."] = {}
    transformations: Annotated[list[Step], "Steps that the rows go through before they are checked."] = []


@cache
def _as_table(source: type[Spec]) -> Any:
    own = {each.name for each in options_of(Table)}
    fields: Any = [
        (each.name, each.type, each.default_factory() if each.default is msgspec.NODEFAULT else each.default)
        for each in msgspec.structs.fields(Table)
        if each.name in own
    ]
    namespace = {"__doc__": source.__doc__}
    return msgspec.defstruct(
        source.__name__, fields, bases=(source,), kw_only=True, module=source.__module__, namespace=namespace
    )


class Unit(Spec, kw_only=True):
    """An organisation."""

    code: Annotated[Text, "Its value in a table's level column."]
    name: Annotated[Text, "What results call it."] = Text("")
    parent: Annotated[Text | None, "The code of the one above it."] = None
    children: Annotated[list[Text | Unit], "Those below it, as codes or in full."] = []


class UnitTable(Spec, kw_only=True):
    """Organisations as the rows of one of the model's tables."""

    table: Annotated[Text, "The table."]
    code: Annotated[Text, "The column of codes."] = Text("code")
    parent: Annotated[Text, "The column with the code of the one above."] = Text("parent")
    name: Annotated[Text | None, "A column of names."] = None


class QualityPlan(Spec, kw_only=True):
    """The rules listed, and those that match all of the groups, categories and tables stated. With none, all."""

    rules: Annotated[list[Text], "Rules by code."] = []
    groups: Annotated[list[Text], "The rules of these groups."] = []
    categories: Annotated[list[Text], "The rules of these business categories."] = []
    tables: Annotated[list[Text], "The rules of these tables."] = []
    exclude: Annotated[list[Text], "Codes to leave out."] = []
    period_type: Annotated[Kind | None, "The kind of period that it runs for. By default, the model's."] = None

    def filters(self) -> dict[str, list[Text]]:
        """By the field of a rule."""
        return {"group": self.groups, "category": self.categories, "table": self.tables}

    def chooses(self, rule: Rule) -> bool:
        matches = [getattr(rule, field) in listed for field, listed in self.filters().items() if listed]
        is_chosen = rule.code in self.rules or (all(matches) if matches else "rules" not in self.given)
        return is_chosen and rule.code not in self.exclude


class Model(Spec, kw_only=True):
    """A quality model: tables, a library of rules, and plans that choose among them."""

    aliases: ClassVar = {"organizations": "organisations", "levels": "organisations"}
    retired: ClassVar = {"relations": 'Put "relations" inside the table whose rules use them.'}

    name: Annotated[Text, "Names its ledger, so a new name starts afresh."]
    params: Annotated[dict[Text, Param], "Types and defaults for `{param}` placeholders."] = {}
    spark: Annotated[SparkBlock | None, "Session settings."] = None
    period_type: Annotated[Kind | None, "The kind of the default period, and what `202202` means. Else a month."] = None
    default_period: Annotated[Sql | None, "An expression for the period, or a date in it, of a run given none."] = None
    tables: Annotated[dict[Text, Table], "The tables, by name. Their paths start at the model's folder."]
    organisations: Annotated[list[Unit] | UnitTable, "The tree that figures roll up."] = []
    rules: Annotated[list[Rule], "The rules. Each has a `code`, and a `table` unless the model has just one."] = []
    plans: Annotated[dict[Text, QualityPlan], "Choices of rules, by name. Each has its own results."] = {}

    def plan_named(self, name: str | None) -> tuple[str, QualityPlan]:
        plans = {str(key): each for key, each in self.plans.items()} or {EVERY_RULE: QualityPlan()}
        if name is None and len(plans) > 1:
            raise LevadaError("say which plan to run", hint=f"Plans: {', '.join(plans)}.")
        if (name := next(iter(plans)) if name is None else name) not in plans:
            raise LevadaError(f'there is no plan "{name}"', hint=suggestion(name, plans, "Plans"))
        return name, plans[name]
