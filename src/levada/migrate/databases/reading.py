"""A database stage's output link, as a source."""

from __future__ import annotations

import re
from typing import Any

from msgspec import structs

from levada.migrate.assumptions import databases as assumed
from levada.migrate.databases.access import Access
from levada.migrate.databases.redirecting import rule_for
from levada.migrate.databases.sparse import once_for_all
from levada.migrate.databases.sql_text import external_name, split, template, tidied, verb_of
from levada.migrate.databases.syntax import ParsedSql
from levada.migrate.databases.vendors import FAMILIES
from levada.migrate.expressions import assign, spark_type
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Link, Stage, Type
from levada.migrate.translation.ends import End
from levada.migrate.translation.rows import Field, declared_further_on

_QUERIES = ("selectstatement", "query", "sqlprimary", "usersql", "fullsql", "sql", "fullygensql", "sqlbuildersql")
_UNKNOWN = Type("unknown")
_PASSING = ("PxCopy", "CTransformerStage", "PxSort", "PxFilter", "PxPeek", "PxDataSet")
_DATABASES = {name.lower() for names in FAMILIES.values() for name in names}
_OF_THE_SESSION = r"(?is)\s*(alter\s+session|set|use|database)\s"
_TEMPORARY_TABLE = r"(?i)\bdeclare\s+global\s+temporary\b|\bvolatile\s+table\b|\bcreate\s+temp(orary)?\s+table\b"


def _reached(link: Link) -> set[Stage]:
    """The stages that a column gets to if no link declares it."""
    waiting, seen = [link], set()
    while waiting:
        each = waiting.pop()
        if each not in seen and (each.passes_all):
            seen.add(each)
            waiting += each.target.outputs
    return {each.target for each in seen}


def _is_kept(link: Link) -> bool:
    return any(not each.outputs and each.type != "PxPeek" for each in _reached(link))


def _only_passes(stage: Stage) -> bool:
    """Whether the stage needs nothing of an undeclared column, not even its name."""
    return stage.type in _PASSING or (not stage.outputs and stage.type.lower() in _DATABASES)


def _field(link: Link, column: Column, is_key: bool) -> Field:
    """As the database gives it: not yet padded, nor cut to whole seconds."""
    kind = column.type
    if kind.kind == "text" and kind.fixed:
        kind = structs.replace(kind, fixed=False)
    elif kind.kind == "timestamp":
        kind = structs.replace(kind, scale=6)
    return Field(link.name, column.name, external_name(column.name), kind, nullable=not is_key)


class Read(Access):
    def run(self) -> None:
        link, pipeline = self.link, self.pipeline
        table, written = self._relation()
        query, keys = once_for_all(written, link, self.vendor, pipeline) if written else ("", [])
        self._match_on(keys, is_generated=not query)
        parsed = ParsedSql(query, self.vendor) if query else None
        names = parsed.output_names() if parsed else None
        by_position = bool(query) and self._is_by_position(names)
        configured = self._configured(table, parsed)
        further = self._undeclared(names or list(configured), parsed, by_position, configured)
        columns = [*link.columns, *(further or ())]
        if by_position:
            pipeline.assume(assumed.BY_POSITION)
        if any(each.type.kind == "decimal" for each in columns if each not in keys):
            pipeline.assume(assumed.READ_AS_CAST)
        own = [each for each in columns if each not in keys]
        end = End(
            role="source",
            stage=self.stage.name,
            link=link.name,
            medium="database",
            location=table.replace('"', ""),
            columns=columns,
            system=self.vendor.name,
            sql=query,
            keys=[each.name for each in own if each.is_key],
        )
        end.tables = parsed.tables() if parsed else [end.location]
        if parsed:
            end.location = ", ".join(end.tables) or end.stage
            end.origins = parsed.origins([each.name for each in own], by_position)
        else:
            end.origins = {each.name: [f"{end.location}.{external_name(each.name)}"] for each in own}
        options = self.options() | ({"query": template(query, pipeline)} if query else {}) | self.statements_around()
        path = pipeline.text(end.stage if query else table)
        spec: dict[str, Any] = {
            "format": "database",
            "path": path,
            "options": options | ({"byPosition": True} if by_position else {}),
        }
        spec["options"] |= {"allColumns": True} if further is None else {}
        fields = [_field(link, each, each in keys) for each in columns]
        spec["schema"] = {
            e.column: (e.type.kind == "unknown" and configured.get(e.column.lower())) or spark_type(e.type)
            for e in fields
        }
        self._send(end, spec, fields)

    def _configured(self, table: str, parsed: ParsedSql | None) -> dict[str, str]:
        """The types that the table configuration gives, for columns that the link does not declare."""
        tables = parsed.tables() if parsed else [table.replace('"', "")]
        location = tables[0] if len(tables) == 1 else ""
        end = End(role="source", stage=self.stage.name, link="", medium="database", location=location, columns=[])
        return {name.lower(): kind for name, kind in rule_for(end, self.pipeline).schema}

    def _send(self, end: End, spec: dict[str, Any], fields: list[Field]) -> None:
        link, pipeline = self.link, self.pipeline
        rows = pipeline.source(end, link, spec, fields, is_open="allColumns" in spec["options"])
        limit = self.properties.get("limitrows/limit", "limit", "rowlimit")
        if limit and limit != "0" and self.properties.flag("limitrows", default=True):
            rows = rows.step("limit", count=int(limit) if limit.isdecimal() else pipeline.text(limit))
        scope = pipeline.scope(rows)
        pipeline.send(link, scope, {c.name: assign(rows.field(c.name).value, c.type, scope) for c in link.columns})

    def _relation(self) -> tuple[str, str]:
        """The table or else the query."""
        properties, table = self.properties, self.table()
        mode = properties.word("readmode", "selection")
        properties.ignore("operator", "sqlref")
        if mode not in ("", "0", "select", "general", "table", "query", "sql", "auto", "user", "userdefined"):
            raise self.gap("read mode", f'the read mode "{mode}" has no rule')
        generates = properties.flag("generatesql", "gensql") or mode in ("general", "table")
        where, more = properties.get("whereclause", "where", "filter"), properties.get("otherclause", "otherclauses")
        listed = properties.get("selectlist", "list")
        properties.ignore(*_QUERIES)
        # A server stage stores the query that it generates, beside any that was once typed.
        names = [each for each in _QUERIES if not (generates and each == "usersql")]
        if not (generates and table and self.family != "server") and (query := self.sql(*names)):
            return "", self._sole(query)
        if not table:
            raise self.gap("source", "the stage names no table and no query, so it does not compile")
        derived = [each.derivation.strip() for each in self.link.columns if self.family == "server"]
        if not (where or more or listed or "," in table or any(derived)):
            return table, ""
        own = [external_name(each.name) for each in self.link.columns]
        listed = listed or ", ".join(a or b for a, b in zip(derived or own, own, strict=True)) or "*"
        where = re.sub(r"(?i)^where\s+", "", where)
        return "", tidied(f"SELECT {listed} FROM {table}{f' WHERE {where}' * bool(where)} {more}", self.pipeline)

    def _sole(self, query: str) -> str:
        statements = split(query, self.vendor)
        if len(statements) != 1 or verb_of(query) in ("begin", "declare", "call", "exec", "execute"):
            raise self.gap("query", "the rows come from a procedure or from several statements, not from one query")
        return statements[0]

    def _match_on(self, keys: list[Column], is_generated: bool) -> None:
        """A sparse lookup gives every row that its query finds."""
        link = self.link
        is_sparse = bool(keys) or (is_generated and self.properties.word("lookuptype") in ("pxbridge", "sparse"))
        if is_sparse and link.target.type == "PxLookup":
            link.input_pin.add("allow_dups", "allow_dups")
            self.pipeline.assume(assumed.SPARSE_AS_JOIN)
        if keys:
            link.columns = [*(structs.replace(each, key_expression="") for each in link.columns), *keys]

    def _is_by_position(self, names: list[str] | None) -> bool:
        wanted = [external_name(each.name).lower() for each in self.link.columns]
        if names is None:
            return self.family == "server"
        given = [each.lower() for each in names]
        missing = [each for each in wanted if each not in given]
        is_in_place = all(a == b or a not in given for a, b in zip(wanted, given, strict=False))
        if len(given) == len(wanted) and given != wanted and (self.family == "server" or (missing and is_in_place)):
            return True
        if missing and (self.family != "connector" or missing == wanted or "" in given):
            raise GapError("link", "column not in the query", f"the query gives no column {missing[0]}")
        if missing:
            self._drop([each for each in self.link.columns if external_name(each.name).lower() in missing])
        return False

    def _drop(self, columns: list[Column]) -> None:
        link = self.link
        texts = [f"{c.derivation} {c.key_expression}" for each in link.target.outputs for c in each.columns]
        used = set(re.findall(r"[\w$#.]+", " ".join(texts).lower()))
        for each in columns:
            if each.key_expression.strip() or f"{link.name}.{each.name}".lower() in used:
                raise GapError("link", "column not in the query", f"the query gives no column {each.name}")
        self.pipeline.assume(assumed.UNSELECTED_DROPPED)
        link.columns = [each for each in link.columns if each not in columns]

    def _undeclared(
        self, names: list[str], parsed: ParsedSql | None, by_position: bool, typed: dict[str, str]
    ) -> list[Column] | None:
        """The columns that are propagated. None leaves their names and types to the database."""
        link = self.link
        if link.columns and (by_position or not parsed or not _is_kept(link)):
            return []
        if not names:
            return None
        declared = {"", *(external_name(each.name).lower() for each in link.columns)}
        later = declared_further_on(link)
        found = [
            Column(name=each, type=_UNKNOWN if each.lower() in typed else later.get(each.lower(), _UNKNOWN))
            for each in names
            if each.lower() not in declared
        ]
        if any(each.type == _UNKNOWN and each.name.lower() not in typed for each in found):
            if "" not in names and not typed and all(map(_only_passes, _reached(link))):
                return None
            self.pipeline.assume(assumed.UNDECLARED_AS_TEXT)
        return found

    def statements_around(self) -> dict[str, Any]:
        """What changes only its own session has to run on the connection that reads."""
        before, session = self.around("before"), []
        statements = [each for text in before for each in split(text, self.vendor)]
        if any(re.search(_TEMPORARY_TABLE, each) for each in statements):
            before, session = [], statements
        elif session := [each for each in statements if re.match(_OF_THE_SESSION, each)]:
            before = statements if len(session) < len(statements) else []
        found = {
            "sessionInitStatement": template(";\n".join(session), self.pipeline),
            "beforeSql": self.templates(before),
            "afterSql": self.templates(self.around("after")),
        }
        return {name: each for name, each in found.items() if each}
