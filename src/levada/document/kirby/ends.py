"""Kirby's `input` and `output`."""

from __future__ import annotations

from levada.document.kirby.blocks import Block, Native, as_tree
from levada.document.kirby.flow import Flow
from levada.document.kirby.schema_file import SchemaField, schema_of
from levada.document.kirby.steps import is_permissive, predicate
from levada.document.kirby.tables import table_folder
from levada.document.tree import Tree
from levada.errors import LevadaError, near_match
from levada.spec import Text, Unreadable

_FORMATS = ("csv", "avro", "parquet", "fixed", "json", "table")
_INPUT_KEYS = ("type", "paths", "tables", "schema", "options", "applyConversions")
_READ_OPTIONS = ("castMode", "where", "overrideSchema", "includeMetadataAndDeleted", "disableAutomaticConversions")
_OUTPUT_KEYS = (
    *("type", "path", "table", "schema", "partition", "mode", "force", "options", "reprocess", "reprocessPartition"),
    *("dropLeftoverFields", "castTypes", "coalesce", "compact", "compactConfig"),
)
_MODES = ("overwrite", "append", "ignore", "error", "errorifexists", "reprocess")


def _options(block: Block, own: tuple[str, ...], file_format: str) -> tuple[Block, Native]:
    """Kirby's own options, and the rest, which are the format's."""
    options = block.block("options")
    for key in options.keys_written():
        if key.lower() not in map(str.lower, own) and (near := near_match(key, own, cutoff=0.8)):
            raise LevadaError(f'unknown key "{key}"', key.location, f'Did you mean "{near}"?')
    # Where nothing is said, Spark's defaults hold, not ours.
    defaults = {"header": False} if file_format == "csv" and not options.get("header") else {}
    return options, defaults | options.passed_on([*own, *defaults])


def _located_by(block: Block, kind: str, for_files: str, for_tables: str) -> str:
    key, other = (for_tables, for_files) if kind == "table" else (for_files, for_tables)
    if block.get(other):
        raise block.refuse(other, f'type {kind} takes "{key}", not "{other}"')
    return key


def _widths(fields: list[SchemaField], block: Block) -> list[int | None]:
    if not fields:
        raise LevadaError('type fixed needs "schema.path", for the widths', block.location)
    if unknown := [each.name for each in fields if each.width is None]:
        hint = "Give it a logicalFormat with a size, such as ALPHANUMERIC(8), or list all of options.widths."
        raise block.refuse("schema", f'the schema does not say how wide "{unknown[0]}" is', hint)
    return [each.width for each in fields]


def add_input(block: Block, name: str, flow: Flow, more_keys: tuple[str, ...] = ()) -> None:
    flow.inputs[name] = Tree(Unreadable(""), block.location)
    block.allow(*_INPUT_KEYS, *more_keys)
    with block.checking():
        kind = block.choice("type", _FORMATS)
        places = block.texts(_located_by(block, kind, "paths", "tables"))
        if kind == "table":
            first, *others = [table_folder(block, each) or ("view", each) for each in places]
            kind, paths = first[0], [first[1]]
        else:
            paths, others = places, []
        options, native = _options(block, _READ_OPTIONS, kind)
        if kind in ("parquet", "avro", "view") and options.get("mode"):
            options.choice("mode", ["FAILFAST", "PERMISSIVE"])
            native = {key: each for key, each in native.items() if key.lower() != "mode"}
        if kind == "csv" and not options.get("inferSchema"):
            native["inferSchema"] = False
        declared, steps = _typing(block, options, kind, native)
        shared = {"schema": declared or None, "options": native or None}
        unions = [{"type": "union", "input": {"format": each[0], "path": each[1], **shared}} for each in others]
        filters = [{"type": "filter", "condition": predicate(options, "where")}] if options.get("where") else []
        flow.inputs[name] = as_tree(
            {"format": kind, "path": paths[0] if len(paths) == 1 else paths, **shared}, block.location
        )
        flow.add(block, [*unions, *steps, *filters], name)


def _typing(block: Block, options: Block, kind: str, native: Native) -> tuple[Native, list[Native]]:
    """The types that the source itself declares, and the step that does the rest."""
    everything, overrides = options.flag("includeMetadataAndDeleted"), options.flag("overrideSchema")
    converts = block.flag("applyConversions", True) & (not options.flag("disableAutomaticConversions"))
    permissive, listed = is_permissive(options), schema_of(block)
    fields = [each for each in listed if everything or each.in_source]
    if listed and not fields:
        raise block.refuse("schema", "every field of this schema is flagged metadata or deleted")
    if kind == "fixed" and not options.get("widths"):
        native["widths"] = _widths(fields, block)
    if not fields:
        return {}, []
    types = {each.name: each.logical_type if converts else each.stored_type for each in fields}
    is_text = kind in ("csv", "fixed")
    by_position = kind == "fixed" or (kind == "csv" and not options.flag("header"))
    declared: Native = {}
    for each in fields if is_text else ():
        # A source that converts a column itself can say on which line a bad value is.
        is_direct = not (permissive or each.pattern) and (by_position or not each.legacy_name)
        if by_position or (is_direct and types[each.name].lower() != "string"):
            declared[each.name] = types[each.name] if is_direct else "string"
    step = {
        "type": "conform",
        "schema": types,
        "types": ("try_cast" if permissive else "cast") if converts or overrides or is_text else "keep",
        "others": "drop" if overrides else "keep",
        "without": [each.name for each in listed if not (everything or each.in_source)] or None,
        "old_names": {each.name: each.legacy_name for each in fields if each.legacy_name and not by_position} or None,
        "formats": _formats(fields, types),
    }
    return declared, [step]


def _formats(fields: list[SchemaField], types: dict[Text, str]) -> Native | None:
    return {
        each.name: each.pattern for each in fields if each.pattern and types[each.name] == each.logical_type
    } or None


def output_schema(block: Block) -> list[SchemaField] | None:
    with block.checking():
        return [each for each in schema_of(block) if not each.deleted]
    return None


def outputs_for(block: Block, fields: list[SchemaField], more_keys: tuple[str, ...] = ()) -> list[Native]:
    block.allow(*_OUTPUT_KEYS, *more_keys)
    kind = block.choice("type", _FORMATS)
    path = block.text(_located_by(block, kind, "path", "table"))
    if kind == "table":
        kind, path = table_folder(block, path) or ("table", path)
    options, native = _options(block, ("keepPermissions",), kind)
    options.inert_flags("keepPermissions")
    block.inert_flags("compact")
    block.block("compactConfig", ["report", "partitionsFilter", "forceTargetPathRemove"]).inert_flags("report")
    partitions = block.texts("partition") if block.get("partition") and block.need("partition").value else []
    if kind == "fixed" and not options.get("widths"):
        in_folders = {each.lower() for each in partitions}
        native["widths"] = _widths([each for each in fields if each.name.lower() not in in_folders], block)
    checks, layout = _checks(block, fields), _layout(block)
    mode, replaced = _mode(block), _replaced(block)

    if replaced is None and mode == "reprocess":
        raise block.refuse("mode", 'mode reprocess needs "reprocessPartition"')
    if replaced and (mode not in ("append", "reprocess") or kind == "table"):
        raise LevadaError('"reprocess" goes with mode append, on a folder', replaced[0].location)
    output = {
        "format": kind,
        "path": path,
        "mode": "append" if replaced else mode,
        "partition_by": partitions or None,
        "replace_partitions": replaced,
        "options": native or None,
        "transformations": [*checks, *layout] or None,
    }
    return [output]


def _mode(block: Block) -> str | None:
    mode, forced = block.choice("mode", _MODES, "error"), block.flag("force")
    if mode != "overwrite" or forced:
        return mode
    # The native default overwrites too, but never removes a partition that the run did not produce.
    return "error" if block.get("force") else None


def _checks(block: Block, fields: list[SchemaField]) -> list[Native]:
    drops, casts = block.flag("dropLeftoverFields"), block.flag("castTypes")
    stored = {each.name: each.stored_type for each in fields}
    either = {f.name: [f.stored_type, f.logical_type] for f in fields if f.stored_type != f.logical_type}
    step = {
        "type": "conform",
        "schema": stored if casts else stored | either,
        "types": "cast" if casts else None,
        "others": "drop" if drops else None,
        "not_null": [each.name for each in fields if not each.nullable] or None,
        "formats": _formats(fields, stored) if casts else None,
    }
    return [step] if fields else []


def _layout(block: Block) -> list[Native]:
    coalesce = block.block("coalesce", ["partitions"])
    if not (count := coalesce.get("partitions")):
        return []
    value = count.value if type(count.value) is int else coalesce.text("partitions")
    return [{"type": "repartition", "num_partitions": value, "coalesce": True}]


def _replaced(block: Block) -> list[Text] | None:
    """The partitions that are reprocessed."""
    stated = block.get("reprocess")
    key = "reprocess" if stated and isinstance(stated.value, list) else "reprocessPartition"
    if key != "reprocess" and not block.flag("reprocess", default=block.choice("mode", _MODES, "") == "reprocess"):
        if not stated and block.get(key):
            raise block.refuse(key, '"reprocessPartition" needs "reprocess = true"')
        return None
    return block.texts(key)
