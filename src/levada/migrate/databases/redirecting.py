"""Applies the table configuration to a job's sources and targets."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from msgspec import structs

from levada.migrate.databases.configuration import TableRule
from levada.migrate.expressions import quoted_name
from levada.migrate.files.paths import with_defaults
from levada.migrate.gaps import GapError
from levada.migrate.model import Link
from levada.migrate.translation.ends import End
from levada.migrate.translation.parameters import REFERENCE
from levada.migrate.translation.rows import Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_MODES = {"full": "overwrite", "incremental": "append"}
_OWN_SQL = ("beforeSql", "afterSql")


def configuration_gap(reason: str) -> GapError:
    return GapError("setting", "table configuration", reason)


def rule_for(end: End, pipeline: Pipeline, table: str = "") -> TableRule:
    """Its `path` is filled in. `table` is one of those that the end's query names."""
    tables = pipeline.library.tables
    if tables is None or end.medium in ("generated", "state"):
        return TableRule()
    written = table or end.location
    known, is_table = with_defaults(written, pipeline), end.medium == "database"
    name = re.split(r"[/\\]", written)[-1]
    own = known.rpartition(".")[2] if is_table else re.sub(r"\.[A-Za-z]\w*$", "", name)
    names = [*[end.stage] * (not table), written, known, *[name, own] * (not is_table)]
    key, rule = tables.find(names, known * is_table) or ("", TableRule())
    # Only jobs write data sets, so where the default sends them is where they are found.
    if end.role == "target" or end.medium == "data set":
        rule = structs.replace(tables.default, **{k: v for k, v in structs.asdict(rule).items() if v})
    is_named = is_table and key.rpartition(".")[2] == own.lower()
    place = key.replace(".", "/") if is_named else known.replace(".", "/") if is_table else own
    pieces = re.split(REFERENCE, written.replace(".", "/") if "#" in place and is_table and not is_named else place)
    tidy = "".join(f"#{e}#" if at % 2 else re.sub(r"[^\w/-]+", "_", e.lower()) for at, e in enumerate(pieces))
    return structs.replace(rule, path=rule.path or tidy)


def place_of(rule: TableRule, pipeline: Pipeline) -> dict[str, Any]:
    tables = pipeline.library.tables
    root = pipeline.parameters.own("root", "Holds the tables that were redirected", tables.root if tables else None)
    return {"format": rule.format, "path": f"{root}/{pipeline.text(rule.path)}"}


def check_no_sql(end: End, spec: dict[str, Any], rule: TableRule) -> None:
    options = spec.get("options", {})
    if "statement" in options:
        raise configuration_gap(f"{end.location} is redirected, but the job writes it with statements of its own")
    if any(each in options for each in _OWN_SQL) and not rule.skip_sql:
        raise configuration_gap(f'{end.location} is redirected, but SQL runs around it; "skip_sql" leaves that out')


def _columns(names: tuple[str, ...] | list[str], among: list[str], end: End) -> list[str]:
    known = {each.lower(): each for each in among}
    if missing := [each for each in names if each.lower() not in known]:
        raise configuration_gap(f'the link {end.link} has no column "{missing[0]}"')
    return [known[each.lower()] for each in names]


def configured_source(end: End, link: Link, spec: dict[str, Any], pipeline: Pipeline) -> bool:
    """Changes `spec`, and tells whether it now names another place."""
    rule = rule_for(end, pipeline)
    if rule.format:
        check_no_sql(end, spec, rule)
        if end.sql:
            raise configuration_gap(f"{end.stage} is redirected, but has a query; redirect the tables that it reads")
        if end.medium != "database" and not {each.name for each in end.columns}.issuperset(spec["schema"]):
            raise configuration_gap(f"{end.location} cannot be redirected, as its columns are not read by name")
        kept = {key: spec[key] for key in ("schema", "optional") if key in spec}
        spec.clear()
        spec |= place_of(rule, pipeline) | kept
    # A lookup needs its whole reference.
    if rule.cursor and link.kind != "reference":
        cursor, *keys = _columns([rule.cursor, *rule.keys], list(spec["schema"]), end)
        # Rows that tie are told apart by the link's columns, not by all that the file has.
        keys = keys or list(spec["schema"]) * bool(rule.format)
        spec["incremental"] = {"cursor": cursor, **({"keys": keys} if keys else {})}
    return bool(rule.format)


def configured_target(end: End, rows: Rows, spec: dict[str, Any], pipeline: Pipeline) -> tuple[Rows, dict[str, Any]]:
    rule = rule_for(end, pipeline)
    if not (rule.format or rule.write_mode or rule.keys or rule.partition_by):
        return rows, spec
    names, spec = [each.column for each in rows.fields], dict(spec)
    if rule.format:
        check_no_sql(end, spec, rule)
        kept = {key: spec[key] for key in ("mode", "keys", "update_columns") if key in spec}
        spec, end.layout = place_of(rule, pipeline) | kept, None
    is_database, is_lake = spec["format"] == "database", spec["format"] in ("parquet", "delta")
    if rule.write_mode and "statement" in spec.get("options", {}):
        raise configuration_gap(f"{end.location} has a write_mode, but the job writes it with statements of its own")
    if rule.write_mode and spec.get("mode") != "delete":
        end.write_mode, spec["mode"] = rule.write_mode, _MODES.get(rule.write_mode, "upsert")
        spec = {key: each for key, each in spec.items() if key not in ("keys", "update_columns")}
        if is_database:
            spec["options"] = {key: each for key, each in spec["options"].items() if key != "truncate"}
            spec["options"] |= {"truncate": True} if rule.write_mode == "full" else {}
    end.keys = _columns(rule.keys, names, end) or end.keys or [each.name for each in end.columns if each.is_key]
    if spec.get("mode") in ("upsert", "merge", "update", "delete", "insert_new", "delete_insert"):
        if not (end.keys and (is_database or is_lake)):
            raise configuration_gap(f'an upsert of {end.location} needs "keys", and a table or a "format"')
        spec["keys"] = end.keys
        rows = rows if is_database else _as_merge(end, rows, spec)
    if rule.partition_by and is_lake:
        spec["partition_by"] = _columns(rule.partition_by, names, end)
    return rows, spec


def _as_merge(end: End, rows: Rows, spec: dict[str, Any]) -> Rows:
    mode, keys, spec["mode"] = spec["mode"], spec["keys"], "merge"
    if mode == "delete_insert":
        raise configuration_gap(
            f'{end.location} is redirected, and is written by delete and insert; give a "write_mode"'
        )
    others = [each.column for each in rows.fields if each.column.lower() not in map(str.lower, keys)]
    updated = spec.pop("update_columns", None)
    sets = ", ".join(f"{name} = S.{name}" for name in map(quoted_name, updated or others))
    update, insert = f"WHEN MATCHED THEN UPDATE SET {sets}", "WHEN NOT MATCHED THEN INSERT *"
    actions = {"update": [update], "delete": ["WHEN MATCHED THEN DELETE"], "insert_new": [insert]}.get(mode)
    if actions := actions or ([update, insert] if updated else None):
        on = " AND ".join(f"T.{name} = S.{name}" for name in map(quoted_name, spec.pop("keys")))
        spec["options"] = {"on": on, "actions": actions}
    order = rows.order_by(keys) if rows.order else [quoted_name(each) for each in others or keys]
    return rows.step("keep_first" if mode == "insert_new" else "keep_last", keys=keys, order_by=order)


def forget_unused_connections(pipeline: Pipeline) -> None:
    """A run does not ask for the URL or password of a database whose tables were all redirected."""
    if pipeline.library.tables is None or pipeline.findings.gaps:
        return
    parameters = pipeline.parameters
    used = [each.spec.get("options", {}).get(key) for each in pipeline.ends for key in ("url", "password")]
    for options in pipeline.connections:
        name, password = options["url"][1:-1], options.get("password", "")
        if (
            options["url"] not in used
            and parameters.declared.get(name, {}).get("env") == name.upper()
            and not parameters.find(name)
        ):
            del parameters.declared[name]
        if password not in used:
            parameters.secrets[:] = [each for each in parameters.secrets if f"${{env:{each}}}" != password]


def check_increments(pipeline: Pipeline) -> None:
    """A target that is replaced would keep only the last run's rows."""
    incremental = {(each.stage, each.link) for each in pipeline.ends if "incremental" in each.spec}
    waiting = [link for each in pipeline.job.stages for link in each.outputs if (each.name, link.name) in incremental]
    reached: set[Link] = set()
    while waiting:
        if (link := waiting.pop()) not in reached:
            reached.add(link)
            waiting += link.target.outputs
    places = {(each.target.name, each.name) for each in reached}
    for end in pipeline.ends:
        if end.role == "target" and end.write_mode == "full" and (end.stage, end.link) in places:
            reason = f'{end.location} gets only new rows and is replaced each time; give it a "write_mode"'
            pipeline.findings.gap(configuration_gap(reason), end.stage)
