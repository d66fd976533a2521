"""Parses a job's SQL in its own dialect, for the tables that it names and the columns behind its results."""

from __future__ import annotations

import logging
import re

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, build_scope

from levada.migrate.databases.sql_text import outside_quotes
from levada.migrate.databases.vendors import Vendor
from levada.migrate.translation.parameters import REFERENCE

MAX_PARSED = 50_000
"""Characters. Longer SQL runs like any other, but its lineage is not worked out."""
_BEYOND_SQLGLOT = (
    r"\bwith\s+(ur|cs|rs|rr)\b(?=\s*(;|$|for\b))|\bfor\s+(read|fetch)\s+only\b|\boptimize\s+for\s+\d+\s+rows?\b"
)
_DB2_WORDS = r"\bcurrent\s+(date|timestamp|time)\b|(?<=[\w)])\s+(day|month|year|hour|minute|second)s\b(?!\s*\()"


class ParsedSql:
    """`text` has plain names in place of parameters and of what SQLGlot lacks. `restored` puts those back."""

    def __init__(self, sql: str, vendor: Vendor) -> None:
        self.dialect = Dialect.get_or_raise(vendor.dialect)
        self._originals: list[str] = []
        self.is_altered = False
        """The tree lacks something that the SQL means."""
        text = re.sub(REFERENCE, lambda found: self._stand_in(found[0]), sql)
        text = outside_quotes(_BEYOND_SQLGLOT, lambda found: f"/*{self._stand_in(found[0])}*/", text)
        if vendor.name in ("db2", "database"):
            text = outside_quotes(_DB2_WORDS, self._db2_word, text)
        self.text = text.strip().rstrip(";").rstrip()
        self.trees = self._parse() if len(sql) <= MAX_PARSED else []
        self.query = self.trees[0] if len(self.trees) == 1 and isinstance(self.trees[0], exp.Query) else None

    def _stand_in(self, original: str) -> str:
        if original not in self._originals:
            self._originals.append(original)
        return f"zz{self._originals.index(original)}zz"

    def _db2_word(self, found: re.Match[str]) -> str:
        self.is_altered = True
        return f"{self._stand_in(found[0])}()" if found[1] else f"/*{self._stand_in(found[0])}*/"

    def restored(self, text: str) -> str:
        def original(found: re.Match[str]) -> str:
            at = int(found[1] or found[2])
            return self._originals[at] if at < len(self._originals) else found[0]

        return re.sub(r"(?i)/\*zz(\d+)zz\*/|zz(\d+)zz(?:\(\))?", original, text)

    def _parse(self) -> list[exp.Expr]:
        # SQLGlot logs the text of any statement that it does not know.
        logger = logging.getLogger("sqlglot")
        was_disabled, logger.disabled = logger.disabled, True
        try:
            return [each for each in self.dialect.parse(self.text) if each]
        except (SqlglotError, RecursionError, IndexError):
            return []
        finally:
            logger.disabled = was_disabled

    def name_of(self, table: exp.Table) -> str:
        return self.restored(".".join(each.name for each in table.parts))

    def table_nodes(self) -> list[exp.Table]:
        own = {each.alias.lower() for tree in self.trees for each in tree.find_all(exp.CTE)} | {"dual"}
        found = [each for tree in self.trees for each in tree.find_all(exp.Table, bfs=False)]
        return [e for e in found if e.name and e.name.lower() != "sysdummy1" and (e.db or e.name.lower() not in own)]

    def tables(self) -> list[str]:
        return list(dict.fromkeys(map(self.name_of, self.table_nodes())))

    def output_names(self) -> list[str] | None:
        """None unless all the query's columns are known. One without a name is empty."""
        if self.query is None or self.query.is_star:
            return None
        names = [e.alias_or_name if isinstance(e, exp.Alias | exp.Column) else "" for e in self.query.selects]
        return None if any(self.restored(each) != each for each in names) else names

    def origins(self, wanted: list[str], by_position: bool) -> dict[str, list[str]]:
        """The `table.column` behind each of the query's columns."""
        try:
            scope = build_scope(self.query) if self.query else None
            if scope is None:
                return {}
            known: dict[tuple[int, str | int], list[str]] = {}
            return {name: self._behind(scope, at if by_position else name, known) for at, name in enumerate(wanted)}
        except (SqlglotError, RecursionError):
            return {}

    def _behind(self, scope: Scope, which: str | int, known: dict[tuple[int, str | int], list[str]]) -> list[str]:
        if (key := (id(scope), which)) not in known:
            known[key] = []
            known[key] = list(dict.fromkeys(self._traced(scope, which, known)))
        return known[key]

    def _traced(self, scope: Scope, which: str | int, known: dict[tuple[int, str | int], list[str]]) -> list[str]:
        items = scope.expression.selects if isinstance(scope.expression, exp.Query) else []
        names = [each.lower() for each in scope.outer_columns or [item.alias_or_name for item in items]]
        if isinstance(which, str) and which.lower() in names:
            which = names.index(which.lower())
        if scope.set_operation_scopes:
            return [each for branch in scope.set_operation_scopes for each in self._behind(branch, which, known)]
        if isinstance(which, str):
            return [
                e for item in items if item.is_star for e in self._in_sources(scope, item.text("table"), which, known)
            ]
        found = []
        for item in items[which : which + 1]:
            for node in item.walk(bfs=False, prune=lambda each: isinstance(each, exp.Select)):
                if isinstance(node, exp.Column) and not node.is_star and self.restored(node.name) == node.name:
                    found += self._in_sources(scope, node.table, node.name, known)
                for inner in scope.subquery_scopes if isinstance(node, exp.Select) else ():
                    found += self._behind(inner, 0, known) if inner.expression is node else []
        return found

    def _in_sources(
        self, scope: Scope, alias: str, name: str, known: dict[tuple[int, str | int], list[str]]
    ) -> list[str]:
        """A column without its table's name is put down to each table that may have it."""
        found, shared = [], {key.lower(): each for key, each in scope.cte_sources.items()}
        for own, (_, source) in scope.selected_sources.items():
            if not alias or own.lower() == alias.lower():
                if isinstance(source, exp.Table) and not source.db:
                    source = shared.get(source.name.lower(), source)
                is_table = isinstance(source, exp.Table)
                found += [f"{self.name_of(source)}.{name}"] if is_table else self._behind(source, name, known)  # type: ignore[arg-type]
        return found
