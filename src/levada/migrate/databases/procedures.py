"""Stored procedures, where a stage just calls one."""

from __future__ import annotations

import re

from levada.migrate.assumptions import databases as assumed
from levada.migrate.databases.access import Access
from levada.migrate.databases.changes import Change
from levada.migrate.databases.reading import Read
from levada.migrate.databases.sql_text import with_columns
from levada.migrate.databases.writing import Write
from levada.migrate.expressions import assign
from levada.migrate.expressions.values import literal
from levada.migrate.model import Type
from levada.migrate.translation.ends import source_end
from levada.migrate.translation.rows import Field

_CALLS = ("procedurecallsyntax", "callsyntax", "callstatement")
_STATUS = {"proccode": literal(0), "procmess": literal("")}


def calls_procedure(access: Access) -> bool:
    return access.family == "procedure" or access.properties.word("readmode", "writemode") in ("call", "callstatement")


def _call(access: Access, has_arguments: bool) -> str:
    properties = access.properties
    properties.ignore("proceduretype", "generateprocedurecall", "addproccodecolumn", "calleachrow", "forwardrowdata")
    name = ".".join(filter(None, (properties.get("schemaname"), properties.get("procedurename"))))
    if not properties.flag("executeprocedureforeachrow", "calleachrow", default=True) and has_arguments:
        raise access.gap("procedure", "the procedure is called once, with one of the rows")
    if call := access.sql(*_CALLS):
        return re.sub(r"(?s)^\{(.*)\}$", r"\1", call).strip()
    if has_arguments or not name:
        raise access.gap("procedure", "the export does not hold the procedure's call")
    return {"oracle": "BEGIN {}; END;", "sqlserver": "EXEC {}"}.get(access.vendor.name, "CALL {}()").format(name)


class CallOnce(Read):
    def run(self) -> None:
        link, pipeline = self.link, self.pipeline
        call = with_columns(_call(self, has_arguments=False), [], self._refuse, pipeline)
        if not link.columns or any(each.name.lower() not in _STATUS for each in link.columns):
            raise self.gap("procedure", "the link takes values or rows that the procedure gives")
        pipeline.assume(assumed.PROCEDURE_SUCCEEDS)
        options = self.options() | {"query": f"SELECT 1 AS called{self.vendor.one_row}"} | self.statements_around()
        options["beforeSql"] = [*options.get("beforeSql", ()), *self.templates([call])]
        name = self.stage.name
        end = source_end(link, "database", name)
        end.system, end.sql = self.vendor.name, call
        spec = {"format": "database", "path": pipeline.text(name), "options": options}
        scope = pipeline.scope(pipeline.source(end, link, spec, [Field("", "called", "called", Type("integer", 32))]))
        pipeline.send(link, scope, {c.name: assign(_STATUS[c.name.lower()], c.type, scope) for c in link.columns})

    def _refuse(self, name: str) -> str:
        raise self.gap("procedure", f"the call binds {name}, and the stage has no input")


class CallForEachRow(Write):
    def changes(self, keeps_columns: bool) -> list[Change]:
        call = with_columns(_call(self, has_arguments=True), self.link.columns, ":{}".format, self.pipeline)
        return [Change(mode="append", statements=[call])]
