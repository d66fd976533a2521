"""A database stage's input link, as one output or several."""

from __future__ import annotations

import re
from typing import Any

from msgspec import structs

from levada.migrate.assumptions import databases as assumed
from levada.migrate.databases.access import Access
from levada.migrate.databases.changes import Change, changes_of, stated_mode
from levada.migrate.databases.rejects import kept_aside, send_refused
from levada.migrate.databases.sql_text import external_name, tolerant
from levada.migrate.databases.syntax import ParsedSql
from levada.migrate.expressions import quoted_name, text_literal
from levada.migrate.files.writing import columns_of, target_end
from levada.migrate.model import Link
from levada.migrate.settings import is_on
from levada.migrate.translation.rows import Field, Rows

_ACTIONS = ("append", "create", "replace", "truncate")
_WRITE_MODES = {"append": "incremental", "insert_new": "incremental", "delete_insert": "upsert"}

_ONLY_DUPLICATES = {
    "type": "require",
    "condition": "reason RLIKE '(?i)unique|duplicate|primary key|ORA-00001|SQL0803|-803'",
    "message": "the database refused a row, and not for being there already",
}


class Write(Access):
    def run(self, reject: Link | None, is_first: bool, is_last: bool) -> None:
        """A stage's own SQL runs before its first link and after its last."""
        properties, pipeline = self.properties, self.pipeline
        rows = pipeline.rows(self.link)
        skips_bad_rows = not properties.flag(
            "failonrowerrorse" if pipeline.job.is_server else "failonrowerrorpx", default=True
        )
        properties.ignore("failonrowerrorse", "failonrowerrorpx", "reject", "createpk", "primarykeys")
        if (reject or skips_bad_rows) and (not self.vendor.has_savepoints or rows.find("reason")):
            raise self.gap("reject link", 'rows cannot be rejected by this database, or with a column "reason"')
        if properties.flag("dropunmatchedfields", "drop"):
            pipeline.assume(assumed.ALL_COLUMNS_EXIST)
        changes = self.changes(keeps_columns=bool(reject))
        if reject and changes[1:]:
            raise self.gap("reject link", "several statements run for each row, and any of them may reject it")
        if changes[0].skips_duplicates and (reject or not self.vendor.has_savepoints or rows.find("reason")):
            raise self.gap("key", "new rows can be told from the others here only by key columns, and there are none")
        is_shared = not any(each.name == "usage" for each in self.link.input_pin.entries) and self.family == "connector"
        before, after = (self.around(when) for when in ("before", "after"))
        before, after = before * (is_first or not is_shared), after * (is_last or not is_shared)
        action, before = self._action(changes[0], before)
        pipeline.assume(assumed.ONE_TRANSACTION)
        rows = self._as_stored(rows)
        for change in changes:
            around = {"beforeSql": before * (change is changes[0]), "afterSql": after * (change is changes[-1])}
            spec, sent = self._add(change, rows, action if change is changes[0] else "append", around)
            if reject:
                send_refused(self, reject, change, spec, sent)
            elif skips_bad_rows and spec["format"] == "database":
                spec["rejects"] = kept_aside(self.link, pipeline)
            elif change.skips_duplicates and spec["format"] == "database":
                spec["rejects"] = kept_aside(self.link, pipeline) | {"transformations": [dict(_ONLY_DUPLICATES)]}
            elif change.skips_duplicates and spec["mode"] != "merge":
                raise self.gap("key", 'only the table knew which rows are new; give it "keys" and a "write_mode"')

    def changes(self, keeps_columns: bool) -> list[Change]:
        return changes_of(self, columns_of(self.link, self.pipeline.rows(self.link)), keeps_columns)

    def _stated_action(self) -> str:
        properties = self.properties
        word = properties.word("tableaction", "existingtableaction", "mode")
        mode = properties.word("writemode", "updateaction")
        if self.family == "enterprise" and re.search("upsert|delete", properties.word("operator")):
            return "append"
        is_bulk = "bulk" in mode or (
            mode.isdigit() and int(mode) > 5 and stated_mode(properties, self.stage) in ("", "append")
        )
        if re.search("clear|truncate|overwrite", mode) or (is_bulk and properties.word("loadmode") in ("1", "replace")):
            return "truncate"
        if word.isdigit() and int(word) < len(_ACTIONS):
            word = _ACTIONS[int(word)]
        if word not in ("", *_ACTIONS):
            raise self.gap("table action", f'the table action "{word}" has no rule')
        return word or "append"

    def _table_sql(self, verb: str, generated: str) -> list[str]:
        switch, names = (f"generate{verb}statement",), (f"{verb}statement", f"{verb}stmt")
        own = "" if self.properties.flag(*switch) else self.sql(*names)
        stops = is_on(self.properties.option_of(switch, "failonerror") or str(verb != "drop"))
        sql = own or generated
        return [] if not sql else [sql] if stops or verb == "truncate" else tolerant(sql, self.vendor, self.pipeline)

    def _action(self, change: Change, before: list[str]) -> tuple[str, list[str]]:
        """The table action that is left to the output's mode, and the SQL that does the rest."""
        properties, action, table = self.properties, self._stated_action(), self.table() or change.table
        is_first, done = properties.flag("tableactionfirst", default=True), []
        name = re.escape(table.rpartition(".")[2].strip('"'))
        is_touched = is_first and any(re.search(rf"(?i)(?<!\w){name}(?!\w)", each) for each in before)
        needs_sql = is_touched or bool(change.statements) or change.mode in ("update", "delete")
        needs_sql |= table.lower() != change.table.lower()
        if action == "truncate":
            done = self._table_sql("truncate", f"DELETE FROM {table}" * needs_sql)
        elif action != "append":
            if done := self._table_sql("create", ""):
                done = self._table_sql("drop", f"DROP TABLE {table}") * (action == "replace") + done
            elif needs_sql:
                raise self.gap("table action", f"SQL of the job's own uses {table} as soon as the stage has made it")
            elif action == "create" and not is_on(properties.get("generatecreatestatement/failonerror") or "1"):
                action = "append"
        properties.ignore("tableaction", *properties.named_like("(generate)?(create|drop|truncate)statement"))
        return "append" if done else action, [*done, *before] if is_first else [*before, *done]

    def _as_stored(self, rows: Rows) -> Rows:
        trims = not self.properties.flag("preservetrailingblanks", default=True)
        is_nul = self.pipeline.scope(rows).pad_character == "\0"

        def stored(field: Field) -> str:
            sql = quoted_name(field.column)
            if field.type.fixed and is_nul:
                self.pipeline.assume(assumed.PADDED_WITH_SPACES)
                sql = f"replace({sql}, {text_literal(chr(0))}, ' ')"
            sql = f"rtrim({sql})" if trims else sql
            can_be_empty = trims or not field.type.fixed
            return f"nullif({sql}, '')" if self.vendor.name == "oracle" and can_be_empty else sql

        texts = {each.column: stored(each) for each in rows.fields if each.type.kind == "text"}
        if changed := {name: sql for name, sql in texts.items() if sql != quoted_name(name)}:
            rows = rows.step("with_column", columns=changed)
        return _carrying(rows, {external_name(each.column): each for each in rows.fields}, is_all=True)

    def _add(
        self, change: Change, rows: Rows, action: str, around: dict[str, list[str]]
    ) -> tuple[dict[str, Any], Rows]:
        pipeline, mode = self.pipeline, change.mode
        if change.columns:
            rows = _carrying(rows, {a: rows.field(_own_name(rows, b)) for a, b in change.columns.items()})
        named = {each.lower() for each in (*change.keys, *change.updated)}
        once = [each.column for each in rows.fields if each.column.lower() not in named]
        if mode == "upsert" and change.updated and once:
            # What no update sets keeps the value of the row that was inserted.
            firsts = {name: f"first_value({quoted_name(name)}) {rows.window(change.keys)}" for name in once}
            rows = rows.step("with_column", columns=firsts)
        spec: dict[str, Any] = {"format": "database", "path": pipeline.text(change.table or self.stage.name)}
        options = self.options()
        if change.statements:
            options["statement"] = self.templates(change.statements)
        elif action == "append":
            spec["mode"] = mode
            spec |= {"keys": change.keys} if change.keys else {}
            spec |= {"update_columns": change.updated} if change.updated else {}
        else:
            if mode in ("upsert", "insert_new"):
                kind = "keep_last" if mode == "upsert" else "keep_first"
                rows = rows.step(kind, keys=change.keys, order_by=rows.order_by(change.keys)).but(order=())
            spec["mode"] = "error" if action == "create" else "overwrite"
            types = {} if action == "truncate" else self._text_types(rows)
            options |= (
                {"truncate": True} if action == "truncate" else {"createTableColumnTypes": types} if types else {}
            )
        if not change.statements and mode != "delete":
            # The stage binds each value, and leaves it to the database to fit it to its column.
            options["rounding"] = True
        spec["options"] = options | {name: self.templates(each) for name, each in around.items() if each}
        end = target_end(self.link, rows, "database", (change.table or self.stage.name).replace('"', ""), mode)
        texts = [*around["beforeSql"], *change.statements, *around["afterSql"]]
        end.system, end.sql = self.vendor.name, ";\n".join(texts)
        used = [table for each in change.statements for table in ParsedSql(each, self.vendor).tables()]
        end.tables = list(dict.fromkeys([*[end.location] * bool(change.table), *used]))
        end.keys = change.keys or [each.name for each in end.columns if each.is_key]
        end.write_mode = "full" if self._stated_action() != "append" else _WRITE_MODES.get(mode, mode)
        pipeline.target(end, rows.in_order(), spec)
        return end.spec, rows

    def _text_types(self, rows: Rows) -> dict[str, str]:
        if self.vendor.name in ("bigquery", "hive"):
            return {}
        sized = [each for each in rows.fields if each.type.kind == "text" and 0 < each.type.size <= 4000]
        prefix = {True: "N" * (self.vendor.name == "sqlserver"), False: ""}
        return {
            e.column: f"{prefix[e.type.unicode]}{'CHAR' if e.type.fixed else 'VARCHAR'}({e.type.size})" for e in sized
        }


def _own_name(rows: Rows, stored: str) -> str:
    return next((each.name for each in rows.fields if each.column.lower() == stored.lower()), stored)


def _carrying(rows: Rows, fields: dict[str, Field], is_all: bool = False) -> Rows:
    """These fields under the table's names for them and, unless they are all, no others."""
    if is_all and all(name == each.column for name, each in fields.items()):
        return rows
    values = {name: quoted_name(each.column) for name, each in fields.items()}
    order = {each.column: rows.free_name(f"_order_{at}", values) for at, each in enumerate(rows.order)}
    if not is_all:
        rows = rows.closed()
    return rows.selecting(values | {new: quoted_name(old) for old, new in order.items()}).but(
        fields=tuple(structs.replace(e, name=e.name if is_all else name, column=name) for name, e in fields.items()),
        working=tuple(order.values()),
        order=tuple(structs.replace(each, column=order[each.column]) for each in rows.order),
    )
