"""What reading and writing a database have in common."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from levada.migrate.databases.connections import connection_of, layers_of, vendor_of
from levada.migrate.databases.sql_text import read_beside, stated_sql, template, tidied, tolerant
from levada.migrate.databases.vendors import family_of
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage
from levada.migrate.settings import Settings, is_on

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_AROUND = {
    "before": (("beforesql", "beforeafter/before", "sqlbefore", "open"), ("beforesqlnode", "beforeafter/beforenode")),
    "after": (("aftersqlnode", "beforeafter/afternode"), ("aftersql", "beforeafter/after", "sqlafter", "close")),
}


class Access:
    """One link of a database stage."""

    def __init__(self, stage: Stage, link: Link, pin: Settings, pipeline: Pipeline) -> None:
        self.stage, self.link, self.pipeline = stage, link, pipeline
        self.properties = layers_of(stage, pin, pipeline)
        self.family, self.vendor = family_of(stage.type), vendor_of(stage, self.properties)
        self.quotes_names = self.properties.flag("enablequotedids", "casesensitiveids", "enablecasesensitiveids") or (
            pipeline.job.version == "cloud" and stage.type.islower()
        )

    def gap(self, subject: str, reason: str) -> GapError:
        return GapError("setting", f"database {subject}", reason)

    def options(self) -> dict[str, Any]:
        return connection_of(self.stage, self.properties, self.vendor, self.pipeline)

    def sql(self, *names: str, is_file: bool = False) -> str:
        if is_file:
            return tidied(read_beside(self.properties.get(*names), self.pipeline), self.pipeline)
        kind = names[0].removesuffix("statement")
        flags = (f"readfromfile{kind}", f"read{kind}statementfromfile", *["readfromfileplsqlblock"] * (kind == "plsql"))
        return stated_sql(self.properties, names, self.pipeline, *flags)

    def templates(self, texts: list[str]) -> list[str]:
        return [template(each, self.pipeline) for each in texts]

    def table(self) -> str:
        """As the job has it, or empty."""
        get = self.properties.get
        parts = [get("catalogname"), get("schemaname", "datasetname"), get("tablename", "tablenames", "table")]
        if is_on(scope := self.properties.word("tablescope")) and scope != "entiretable":
            raise self.gap("table scope", "the stage is confined to one partition of its table")
        name = ".".join(filter(None, parts)) if parts[-1] else ""
        if not self.quotes_names or re.search(r'["`\[]', name) or self.vendor.name in ("mysql", "hive", "bigquery"):
            return name
        folded = str.lower if self.vendor.folds_to_lower else str.upper
        pieces = re.findall(r"(?:#[^#]*#|[^.])+", name)
        return ".".join(each if "#" in each or each == folded(each) else f'"{each}"' for each in pieces)

    def around(self, when: str) -> list[str]:
        """The SQL that runs `before` or `after` the rows."""
        properties, found = self.properties, []
        switch = properties.get("beforeafter")
        goes_on = properties.flag(f"continue{when}", f"{when}continue", f"continue{when}sql")
        for names in _AROUND[when]:
            if switch and not is_on(switch):
                properties.ignore(*names)
                continue
            stops = is_on(properties.option_of(names, "failonerror") or "1") and not goes_on
            if sql := stated_sql(properties, names, self.pipeline):
                found += [sql] if stops else tolerant(sql, self.vendor, self.pipeline)
        return found
