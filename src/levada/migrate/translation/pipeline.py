"""A job under translation: what its rules read from, and add to."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import structs

from levada.migrate.assumptions import Assumption
from levada.migrate.assumptions import links as assumed
from levada.migrate.databases.redirecting import configured_source, configured_target
from levada.migrate.databases.spark_queries import redirected_query
from levada.migrate.expressions import Value, assign, quoted_name, spark_type, translate
from levada.migrate.gaps import Findings, GapError
from levada.migrate.model import Column, Job, Library, Link, Stage, Type
from levada.migrate.stages.base import Need
from levada.migrate.translation.answers import NO_ANSWERS, Answers, Site
from levada.migrate.translation.ends import End
from levada.migrate.translation.job_settings import language_of
from levada.migrate.translation.parameters import Parameters, identifier
from levada.migrate.translation.rows import (
    Field,
    OrderKey,
    Part,
    Rows,
    declared_fields,
    declared_further_on,
    failure,
    free_name,
)
from levada.migrate.translation.scope import RowScope
from levada.plan.names import Names


class Pipeline:
    def __init__(self, job: Job, library: Library, needs: Mapping[Link, Need], answers: Answers = NO_ANSWERS) -> None:
        self.findings, self.answers = Findings(), answers
        self.job, self.library, self.needs = job, answers.with_routines(library, self.findings), needs
        self.parameters = Parameters(job, library)
        self.language = language_of(job, self.parameters)
        self.inputs: list[Part] = []
        self.steps: list[Part] = []
        self.outputs: list[dict[str, Any]] = []
        self.ends: list[End] = []
        self.connections: list[dict[str, Any]] = []
        """The options of each database connection."""
        self.refusals: list[tuple[Part, dict[str, Any], Link]] = []
        """For each database's reject link: where its steps start, and the output that refuses the rows."""
        self.stage: Stage | None = None
        self.stage_uses_order = False
        self._arriving: dict[Link, Rows] = {}
        self._names = Names()

    def assume(self, assumption: Assumption) -> None:
        self.findings.assume(assumption)

    def text(self, setting: str) -> str:
        return self.parameters.text(setting)

    def rows(self, link: Link) -> Rows:
        return self._arriving[link]

    def has_rows(self, link: Link) -> bool:
        return link in self._arriving

    def arrive(self, link: Link, rows: Rows) -> None:
        self._arriving[link] = rows

    def scope(self, rows: Rows) -> RowScope:
        return RowScope(self, rows)

    def new_name(self, wanted: str) -> str:
        """For a data set."""
        return self._names.take(identifier(wanted))

    def source(self, end: End, link: Link, spec: dict[str, Any], fields: list[Field], is_open: bool = False) -> Rows:
        """Add an input, whose `schema` is that of `fields` unless `spec` has one."""
        spec.setdefault("schema", {each.column: spark_type(each.type) for each in fields})
        if end.sql and (queried := redirected_query(end, link, spec, fields, self)):
            return queried
        is_redirected = configured_source(end, link, spec, self)
        end.name, end.spec = self.new_name(link.name if len(link.source.outputs) > 1 else end.stage), spec
        self.ends.append(end)
        self.inputs.append(Part(keys=spec, name=end.name, stage=self.stage))
        rows = Rows(
            part=self.inputs[-1], parts=self.steps, fields=tuple(fields), open_schemas=(spec["schema"],) * is_open
        )
        rows = rows.but(expected=declared_further_on(link)) if is_open else rows
        if self.needs[link] == Need.ALWAYS:
            spec["ordinal"] = place = rows.free_name("_row")
            rows = rows.but(working=(place,), order=(OrderKey(place, is_stated=False),))
        # A file gives all its columns, where a database gives those that it is asked for.
        return rows.step("select", columns=[*map(quoted_name, rows.columns)]) if is_redirected and not is_open else rows

    def target(self, end: End, rows: Rows, spec: dict[str, Any]) -> None:
        """Add an output. It receives the fields, or just the `columns` that `spec` names."""
        rows, spec = configured_target(end, rows, spec, self)
        if rows.working and "columns" not in spec:
            if rows.open_schemas:
                rows = rows.step("drop", columns=list(rows.working))
            else:
                spec["columns"] = [each.column for each in rows.fields]
        end.name = free_name(end.stage, (each.name for each in self.ends if each.role == "target"))
        end.spec = {"x-name": end.name, "from": rows, **spec}
        self.ends.append(end)
        self.outputs.append(end.spec)

    def side(self, rows: Rows, wanted: str) -> Rows:
        """A further data set, like `rows`, that the next step is to make under the name `.part.name`."""
        return rows.but(part=Part(keys={}, name=self.new_name(wanted)))

    def attempt(
        self,
        work: Callable[[], Value],
        kind: Type,
        *within: str,
        original: str = "",
        scope: RowScope | None = None,
        nullable: bool = True,
    ) -> Value:
        """The result of translating one expression or, if that is a gap, a value that fails.

        Given the `scope` of its names, an answer may stand in for it.
        """
        site = None
        if scope and original.strip():
            site = Site(
                place=self.findings.place(*within), original=original, type=kind, nullable=nullable, scope=scope
            )
        try:
            value = work()
        except GapError as error:
            if site and (answered := self.answers.expression(site)):
                return answered
            error.opening = error.opening or (site.opening if site else None)
            return failure(f"gap: {self.findings.gap(error, *within, original=original).id}", kind)
        if site:
            self.answers.translated(site)
        return value

    def derived(self, link: Link, column: Column, scope: RowScope) -> Value:
        """A column of an output link, by its derivation or else by its name."""

        def work() -> Value:
            text = column.derivation.strip()
            owner, _, name = text.rpartition(".")
            is_column = owner.isidentifier() and re.fullmatch(r"[\w$#]+", name)
            if text and not (scope.rows.open_schemas and is_column and not scope.resolve(text)):
                return scope.names.get(text.lower()) or translate(text, scope, column.type)
            name = name or column.name
            return scope.names.get(name.lower()) or scope.rows.field(name, column.type).value

        def assigned() -> Value:
            return assign(work(), column.type, scope)

        place, written = (link.name, column.name), column.derivation
        return self.attempt(assigned, column.type, *place, original=written, scope=scope, nullable=column.nullable)

    def send(
        self, link: Link, rows: Rows | RowScope, values: Mapping[str, Value] | None = None, drops_nulls: bool = False
    ) -> None:
        """Give `link` its columns. `values` are by column name and already of the columns' types.

        A null in a column that is not nullable stops the run or, with `drops_nulls`, loses its row.
        """
        scope = rows if isinstance(rows, RowScope) else self.scope(rows)
        given = values or {}
        values = {each.name: given.get(each.name) or self.derived(link, each, scope) for each in link.columns}
        if len({name.lower() for name in values}) < len(link.columns):
            raise GapError("link", "repeated column name", f"two columns of {link.name} have the same name")
        rows = scope.rows
        required = [each for each in link.columns if values[each.name].nullable and not each.nullable]
        fields = declared_fields(link)
        if self.job.is_server:
            # A server job's links carry nulls whatever their columns say.
            required, fields = [], [structs.replace(each, nullable=values[each.name].nullable) for each in fields]
        selected = {name: value.sql for name, value in values.items()}
        if link.passes_all:
            for each in self._propagated(rows, selected):
                fields.append(Field(link.name, each.name, each.name, each.type, each.nullable))
                selected[each.name] = each.value.sql
        else:
            rows = rows.closed()
        order = self._carried(link, rows, selected)
        declared = {each.column for each in fields}
        working = tuple(name for name in selected if name not in declared)
        rows = rows.selecting(selected).but(fields=tuple(fields), working=working, order=order)
        if required and drops_nulls:
            rows = rows.step("drop_nulls", columns=[each.name for each in required])
        elif required:
            self.assume(assumed.NULL_ABORTS)
            rows = rows.step("require", not_null=[each.name for each in required])
        if rows.part.name or rows.part.stage not in (None, self.stage):
            rows = rows.step("select", columns=["*"])
        rows.part.name = self.new_name(link.name)
        self.arrive(link, rows)

    def _propagated(self, rows: Rows, selected: Mapping[str, str]) -> list[Field]:
        taken, copied = {name.lower() for name in selected}, set(selected.values())
        found = []
        for each in rows.fields:
            if each.name.lower() in taken:
                continue
            taken.add(each.name.lower())
            if each.value.sql in copied:
                self.assume(assumed.RENAMED_IS_NOT_PROPAGATED)
            else:
                found.append(each)
        return found

    def _carried(self, link: Link, rows: Rows, selected: dict[str, str]) -> tuple[OrderKey, ...]:
        """The order in terms of the selected columns, to which the keys that would be lost are added."""
        if self.stage_uses_order and self.needs[link] == Need.IF_SORTED:
            # Its windows mix the rows, and the job that reads the file may rely on their order as this stage did.
            rows = rows.but(order=tuple(structs.replace(each, is_stated=True) for each in rows.order))
        is_sorted = any(each.is_stated for each in rows.order)
        if self.needs[link] < (Need.IF_SORTED if is_sorted else Need.ALWAYS):
            return ()
        keys = []
        for key in rows.order:
            sql = quoted_name(key.column)
            name = next((name for name, each in selected.items() if each == sql), None)
            if name is None:
                name = free_name("_" + key.column.lstrip("_"), selected)
                selected[name] = sql
            keys.append(structs.replace(key, column=name))
        return tuple(keys)
