"""Slowly Changing Dimension. A row's effect follows from the row before it with the same key, so windows do."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import structs

from levada.migrate.assumptions import lookups as assumed
from levada.migrate.expressions import Node, Value, assign, column, default_of, quoted_name, translate
from levada.migrate.expressions.values import BIGINT, NULL
from levada.migrate.gaps import GapError, no_key
from levada.migrate.model import Column, Link, Stage
from levada.migrate.stages.base import rule, uses_order
from levada.migrate.translation.key_sources import KeySource, ignore_key_source
from levada.migrate.translation.references import Match, stream_and_references, with_mentioned
from levada.migrate.translation.rows import RUNNING, Field, OrderKey, Rows
from levada.migrate.translation.scope import RowScope

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_PURPOSES = ("surrogate", "business", "type1", "type2", "current", "effective", "expir", "chain")
"""In the order of their codes, from 1."""


def _stated_purpose(column: Column) -> str:
    written = re.sub(r"[\W_]", "", column.settings.get("scdpurpose").lower())
    if written in ("", "0", "none"):
        return ""
    # "Current Indicator (Type 2)" is not Type 2.
    for code, name in reversed(list(enumerate(_PURPOSES, 1))):
        if written == str(code) or name in written:
            return name
    raise GapError("setting", "SCD purpose", f'the purpose "{written}" of {column.name} is not known')


def _update_link(stage: Stage, reference: Link) -> Link:
    """The one that is marked so or, failing that, the one that is most like the dimension."""
    names = {each.name.lower() for each in reference.columns}

    def likeness(link: Link) -> tuple[object, ...]:
        mark = link.output_pin.get("outputlink").upper()[:1]
        makes_keys = any("nextsurrogatekey" in each.derivation.lower() for each in link.columns)
        return mark == "D", mark != "O", makes_keys, -len(names ^ {each.name.lower() for each in link.columns})

    if len({likeness(each) for each in stage.outputs}) < len(stage.outputs):
        raise GapError("link", "update link of PxSCD", "nothing tells the dimension update link from the output link")
    return max(stage.outputs, key=likeness)


class _DimensionScope(RowScope):
    def __init__(self, stage: Stage, pipeline: Pipeline, rows: Rows) -> None:
        super().__init__(pipeline, rows)
        self._stage = stage
        self.inserts = ""
        """Once it is known: the column that is true where a row adds one to the dimension."""
        self.chain: dict[str, Value] = {}
        """The keys that `PrevSKChain` and `NextSKChain` give at present."""

    def kept(self, name: str, value: Value) -> Value:
        self.rows, own = self.rows.adding(name, value.sql)
        return column(own, value.type, value.nullable)

    def special(self, name: str, arguments: Sequence[Node]) -> Value | None:
        if name.lower() == "nextsurrogatekey" and self.inserts:
            self.rows, key = KeySource(self._stage, self.pipeline).take(self.rows, self.inserts)
            return key
        if name.lower() in self.chain and len(arguments) == 1:
            key = self.chain[name.lower()]
            end = translate(arguments[0], self, BIGINT if key.is_null else key.type)
            return end if key.is_null else Value(f"coalesce({key}, {end})", key.type, end.nullable)
        return None


class _Dimension:
    def __init__(self, stage: Stage, pipeline: Pipeline) -> None:
        self._stage, self._pipeline = stage, pipeline
        self._stream, (self._reference,) = stream_and_references(stage)
        self._update = _update_link(stage, self._reference)
        stated = [
            (each.name.lower(), _stated_purpose(each)) for each in (*self._update.columns, *self._reference.columns)
        ]
        self._purposes = {name: purpose for name, purpose in stated if purpose}
        if not self._purposes:
            raise GapError("setting", "SCD purposes", "no column has a purpose code")
        self._new: dict[str, Value] = {}
        """By the update link's column: its derivation's value."""
        self._now: dict[str, Value] = {}
        """Its value in the key's current row, once this row has had its effect."""
        self._was: dict[str, Value] = {}
        self._scope, self._keys, self._found = self._looked_up()

    def _with(self, *purposes: str) -> list[Column]:
        return [each for each in self._update.columns if self._purposes.get(each.name.lower()) in purposes]

    def _current(self, rows: Rows) -> Rows:
        if "type2" not in self._purposes.values():
            return rows
        if not (marks := self._with("current") or self._with("expir")):
            reason = "Type 2 columns need a current indicator or an expiration date, so the stage does not compile"
            raise GapError("setting", "SCD current row", reason)
        scope, field = self._pipeline.scope(rows), rows.field(marks[0].name)
        value = translate(marks[0].derivation, scope, field.type)
        return scope.rows.where(f"{field.value} <=> {value:+}")

    def _looked_up(self) -> tuple[_DimensionScope, list[str], Value]:
        pipeline = self._pipeline
        text = " ".join(
            c.derivation + " " + c.key_expression
            for each in (*self._stage.outputs, self._reference)
            for c in each.columns
        )
        rows, reference = with_mentioned(self._stream, text, pipeline), self._current(pipeline.rows(self._reference))
        match = Match(link=self._reference, rows=rows, reference=reference, pipeline=pipeline)
        match.add_stated_keys(self._stream)
        if match.ranges or not match.keys:
            raise no_key("equality key")
        rows = match.looked_up([*reference.fields, match.marker()], "continue")
        return (
            _DimensionScope(self._stage, pipeline, rows.but(fields=rows.fields[:-1])),
            list(match.keys),
            rows.fields[-1].value,
        )

    def _stored(self, each: Column) -> Value:
        """As the run found it. A column that was not looked up has only its derivation."""
        field = self._scope.rows.find(each.name, self._reference.name)
        return assign(field.value, each.type, self._scope) if field else self._new[each.name]

    def _derive(self, each: Column) -> None:
        scope = self._scope
        if each.derivation.strip() or scope.rows.find(each.name):
            value = self._pipeline.derived(self._update, each, scope)
        else:
            value = assign(NULL, each.type, scope) if each.nullable else default_of(each.type, scope)
        self._new[each.name] = scope.kept(f"new_{each.name}", value)

    def _flag(self, name: str, sql: str) -> str:
        self._scope.rows, own = self._scope.rows.adding(name, sql)
        return own

    def _before(self, each: Column, value: Value) -> Value:
        """`value` on the key's row before this one, or the dimension's own on its first."""
        stored = self._stored(each)
        sql = f"if({self._place} = 1, {stored}, lag({value}) {self._scope.rows.window(self._keys)})"
        return self._scope.kept(f"was_{each.name}", Value(sql, each.type, value.nullable or stored.nullable))

    def _changed(self, purpose: str) -> str:
        terms = [f"{self._new[each.name]} <=> {self._was[each.name]}" for each in self._with(purpose)]
        return f"NOT ({' AND '.join(terms)})" if terms else "false"

    def run(self) -> None:
        scope, tracked = self._scope, self._with("type1", "type2")
        self._place = self._flag("place", f"row_number() {scope.rows.window(self._keys)}")
        for each in tracked:
            self._derive(each)
            self._now[each.name] = self._new[each.name]
            self._was[each.name] = self._before(each, self._new[each.name])
        is_new = self._flag("is_new", f"{self._place} = 1 AND {self._found} IS NULL")
        expires = self._flag("expires", f"NOT {is_new} AND {self._changed('type2')}")
        scope.inserts = self._flag("inserts", f"{is_new} OR {expires}")
        changes = self._flag("changes", f"{scope.inserts} OR {self._changed('type1')}")
        version = self._flag("version", f"count_if({scope.inserts}) {scope.rows.window(self._keys, RUNNING)}")
        surrogates = self._with("surrogate")
        for each in (*surrogates, *(each for each in self._update.columns if each not in (*tracked, *surrogates))):
            self._follow(each, version)
            if each in surrogates:
                earlier = Value(f"if({is_new}, NULL, {self._was[each.name]})", each.type)
                scope.chain = {"prevskchain": earlier, "nextskchain": NULL}
        self._forbid_stale_reads(changes)
        self._send_updates(changes, expires)
        for link in (each for each in self._stage.outputs if each is not self._update):
            self._send_output(link)

    def _follow(self, each: Column, version: str) -> None:
        """A column that is set when a row is inserted, and then stays."""
        self._derive(each)
        new, stored = self._new[each.name], self._stored(each)
        sql = f"if({version} = 0, {stored}, first_value({new}) {self._scope.rows.window([*self._keys, version])})"
        self._now[each.name] = self._scope.kept(
            f"now_{each.name}", Value(sql, each.type, new.nullable or stored.nullable)
        )
        if self._with("type2") or each in self._with("surrogate"):
            self._was[each.name] = self._before(each, self._now[each.name])

    def _forbid_stale_reads(self, changes: str) -> None:
        texts = " ".join(f"{each.derivation} {_expiry(each)}" for each in self._update.columns)
        if re.search(rf"(?i)(?<![\w.]){re.escape(self._reference.name)}\.", texts):
            count = self._flag("changed", f"count_if({changes}) {self._scope.rows.window(self._keys, RUNNING)}")
            message = "a key changes twice in one run, which is not translated where a derivation reads the dimension"
            self._scope.rows = self._scope.rows.require(f"{count} <= 1", message)

    def _expired(self, each: Column) -> Value:
        purpose, text, scope = self._purposes.get(each.name.lower()), _expiry(each), self._scope
        if purpose == "chain" and not text and "nextskchain" in each.derivation.lower():
            text = each.derivation
        if purpose not in ("current", "expir") and not (purpose == "chain" and text):
            return self._was[each.name]

        def work() -> Value:
            if not text:
                raise GapError("setting", "SCD expire expression", f"{each.name} has no expire expression")
            return translate(text, scope, each.type)

        return self._pipeline.attempt(work, each.type, self._update.name, each.name, original=text, scope=scope)

    def _send_updates(self, changes: str, expires: str) -> None:
        scope, link, values = self._scope, self._update, dict(self._now)
        rows = scope.rows
        scope.rows = rows.where(changes)
        if self._with("type2"):
            # Such a row gives two: the expired one, then the new one.
            turn = scope.rows.free_name("_turn")
            turns = f"explode(if({expires}, array(0, 1), array(1))) AS {turn}"
            order = (*rows.order, OrderKey(turn, is_stated=False))
            scope.rows = scope.rows.step("select", columns=["*", turns]).but(working=(*rows.working, turn), order=order)
            for each in self._with("surrogate"):
                scope.chain["nextskchain"] = self._now[each.name]
            for each in link.columns:
                old, now = self._expired(each), self._now[each.name]
                values[each.name] = Value(f"if({turn} = 0, {old}, {now})", each.type, old.nullable or now.nullable)
        # Only its declared columns describe the dimension.
        names = [quoted_name(each) for each in scope.rows.columns]
        closed = scope.rows.step("select", columns=names) if scope.rows.open_schemas else scope.rows
        self._pipeline.send(link, closed.but(fields=(), working=tuple(closed.columns), open_schemas=()), values)
        scope.rows = rows

    def _send_output(self, link: Link) -> None:
        rows, now = self._scope.rows, {name.lower(): value for name, value in self._now.items()}

        def current(field: Field) -> Field:
            if field.link != self._reference.name or not (value := now.get(field.name.lower())):
                return field
            name = next(each for each in rows.working if quoted_name(each) == value.sql)
            return structs.replace(field, column=name, type=value.type, nullable=value.nullable)

        self._pipeline.send(link, rows.but(fields=tuple(map(current, rows.fields))))


def _expiry(column: Column) -> str:
    names = [each.name for each in column.settings.entries if "expir" in each.name]
    return column.settings.get(*sorted(names, key=lambda name: ("parsed" in name, "source" in name, len(name))))


@rule("PxSCD", order=uses_order, inputs=range(2, 3), outputs=range(2, 3))
def slowly_changing_dimension(stage: Stage, pipeline: Pipeline) -> None:
    ignore_key_source(stage)
    stage.settings.ignore("compileopt", "linkopt", "nls_map_name")
    for each in (assumed.CHANGES_ARE_SEEN, assumed.WHOLE_DIMENSION_ROWS):
        pipeline.assume(each)
    _Dimension(stage, pipeline).run()
