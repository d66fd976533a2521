"""A query over tables that were redirected, as Spark SQL."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from msgspec import structs
from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from levada.migrate.assumptions import databases as assumed
from levada.migrate.databases.redirecting import check_no_sql, configuration_gap, place_of, rule_for
from levada.migrate.databases.syntax import ParsedSql
from levada.migrate.databases.vendors import vendor_named
from levada.migrate.expressions import quoted_name, spark_type
from levada.migrate.model import Link
from levada.migrate.stages.base import Need
from levada.migrate.translation.ends import End
from levada.migrate.translation.rows import Field, OrderKey, Part, Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def _spark_sql(parsed: ParsedSql, names: dict[str, str]) -> str:
    assert parsed.query is not None
    for table in parsed.table_nodes():
        table.replace(exp.table_(names[parsed.name_of(table)], alias=table.alias or table.name))
    for column in parsed.query.find_all(exp.Column):
        column.set("db", None)
    try:
        return parsed.restored(parsed.query.sql("spark", unsupported_level=ErrorLevel.RAISE, comments=False))
    except SqlglotError as error:
        raise configuration_gap(f"the query reads redirected tables, and Spark SQL cannot say it: {error}") from None


def _copied_types(end: End, parsed: ParsedSql, table: str, by_position: bool) -> dict[str, str]:
    """Of the table's columns that the query passes on as they are."""
    assert parsed.query is not None
    items = parsed.query.selects
    found: dict[str, str] = {}
    for at, column in enumerate(end.columns):
        own = (
            items[at : at + 1] if by_position else [e for e in items if e.alias_or_name.lower() == column.name.lower()]
        )
        origins = end.origins.get(column.name, [])
        if all(isinstance(each.unalias(), exp.Column) for each in own) and len(origins) == 1:
            owner, _, name = origins[0].rpartition(".")
            found |= {name.lower(): spark_type(column.type)} if owner == table else {}
    return found


def redirected_query(
    end: End, link: Link, spec: dict[str, Any], fields: list[Field], pipeline: Pipeline
) -> Rows | None:
    """None if the query stays in its database."""
    rules = {table: rule_for(end, pipeline, table) for table in end.tables}
    if not any(each.format for each in rules.values()):
        return None
    if stay := [table for table, each in rules.items() if not each.format]:
        raise configuration_gap(f"the query reads redirected tables, and {stay[0]}, which is not")
    parsed, by_position = ParsedSql(end.sql, vendor_named(end.system)), "byPosition" in spec["options"]
    if parsed.query is None or parsed.is_altered or any(e.args.get("join_mark") for e in parsed.query.walk()):
        raise configuration_gap("the query reads redirected tables, and uses what Spark SQL does not have")
    inputs, names = {}, {}
    for table, rule in rules.items():
        check_no_sql(end, spec, rule)
        schema = _copied_types(end, parsed, table, by_position) | {a.lower(): b for a, b in rule.schema}
        if not schema:
            raise configuration_gap(f'the columns of {table} are not known; give its "schema"')
        names[table] = pipeline.new_name(f"{end.stage}_{table.rpartition('.')[2].strip('#')}")
        inputs[names[table]] = place_of(rule, pipeline) | {"schema": schema}
        if rule.cursor and link.kind != "reference" and len(rules) == 1:
            inputs[names[table]]["incremental"] = {"cursor": rule.cursor, "keys": list(rule.keys or schema)}
    listed = f"({', '.join(quoted_name(each.column) for each in fields)})" * by_position
    casts = [f"CAST({quoted_name(e.column)} AS {spark_type(e.type)}) AS {quoted_name(e.column)}" for e in fields]
    query = pipeline.text(f"SELECT {', '.join(casts)} FROM ({_spark_sql(parsed, names)}) AS queried{listed}")
    from levada.runner.inspection import check
    from levada.runner.job import Request

    # Empty tables, so that the verdict does not depend on what lies under the root just now.
    empty: dict[str, Any] = {
        name: {"format": "rows", "schema": each["schema"], "options": {"values": []}} for name, each in inputs.items()
    }
    document = {"name": "query", "params": pipeline.parameters.declared, "inputs": empty, "outputs": []}
    result = check(Request(document=document | {"transformations": [{"type": "sql", "query": query}]}))
    if not result.success:
        why = re.sub(r"\s+", " ", result.problems[0].message)
        raise configuration_gap(f'the query does not check as Spark SQL: {why}. A table\'s "schema" declares columns')
    pipeline.assume(assumed.QUERY_AS_SPARK_SQL)
    for table, name in names.items():
        pipeline.ends.append(structs.replace(end, name=name, spec=inputs[name], location=table))
        pipeline.inputs.append(Part(keys=inputs[name], name=name, stage=pipeline.stage))
    rows = Rows(part=pipeline.inputs[-1], parts=pipeline.steps, fields=tuple(fields)).step("sql", query=query)
    if pipeline.needs[link] < Need.ALWAYS:
        return rows
    if parsed.query.args.get("order"):
        raise configuration_gap("the query reads redirected tables, and later stages depend on its ORDER BY")
    return rows.but(order=tuple(OrderKey(each.column, is_stated=False) for each in fields))
