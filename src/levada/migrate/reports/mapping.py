"""`mapping.json`: sources, targets, and each target column's origins."""

from __future__ import annotations

from typing import Any

from levada.migrate.conversion import Converted
from levada.migrate.expressions import spark_type
from levada.migrate.model import Column
from levada.migrate.reports.catalog import table_inputs
from levada.migrate.reports.lineage_page import type_name
from levada.migrate.reports.places import Places
from levada.migrate.reports.tracing import Tracing
from levada.migrate.translation.ends import End


def mapping_of(converted: Converted, tracing: Tracing, places: Places) -> dict[str, Any]:
    def described(end: End) -> dict[str, Any]:
        facts: dict[str, Any] = {"name": end.name, "stage": end.stage, "link": end.link, "medium": end.medium}
        facts |= {"system": end.system, "location": end.location, "tables": end.tables, "sql": end.sql}
        facts |= {"format": end.spec.get("format", ""), "path": end.spec.get("path", "")}
        facts |= {"write_mode": end.write_mode, "keys": end.keys} if end.role == "target" else {}
        return facts | {"columns": [_column(each) | traced(end, each) for each in end.columns]}

    def traced(end: End, column: Column) -> dict[str, Any]:
        if end.role == "source":
            return {}
        trace = tracing.of(end, column.name)
        sources = [{"stage": each.stage, "column": each.column, "origins": each.behind} for each in trace.origins]
        return {"sources": sources, "derivations": trace.derivations}

    return {
        "job": converted.job.name,
        "sources": [described(each) for each in converted.ends if each.role == "source"],
        "targets": [described(each) for each in converted.ends if each.role == "target"],
        "runs": converted.runs,
        "glue_tables": list(table_inputs(converted, places)),
    }


def _column(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "type": spark_type(column.type),
        "datastage_type": type_name(column.type),
        "nullable": column.nullable,
        "key": column.is_key,
    }
