"""Findings and results as data for other tools: written by a pipeline, so to any destination."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import msgspec

from levada.document.files import read_tree
from levada.document.tree import Origin
from levada.document.values import FromParam
from levada.document.yaml_syntax import parse_yaml
from levada.errors import LevadaError
from levada.quality.ledger import Ledger, Selection
from levada.runner.job import Request
from levada.runner.scratch import Scratch
from levada.sql.database import scratch
from levada.sql.printing.duckdb_text import quote_text

Target = str | os.PathLike[str] | Mapping[str, Any]
_BY_SUFFIX: dict[str, tuple[str, dict[str, str]]] = {
    ".csv": ("csv", {}),
    ".tsv": ("csv", {"sep": "\t"}),
    ".xlsx": ("excel", {}),
    ".parquet": ("parquet", {}),
    ".json": ("json", {}),
    ".jsonl": ("json", {}),
}
_RESULT_TEXTS = ("plan", "period", "code", "table", "type", "group", "category", "severity", "status")
_RESULT_TYPES = dict.fromkeys(_RESULT_TEXTS, "VARCHAR") | {"weight": "DOUBLE", "score": "DOUBLE"}
_RESULT_TYPES |= dict.fromkeys(("checked", "errors", "exceptions", "repaired"), "BIGINT")


def _destination(target: Target) -> Mapping[str, Any]:
    if isinstance(target, Mapping):
        return target
    text = os.fspath(target)
    suffix = os.path.splitext(text)[1].lower()
    if text.lstrip().startswith("{") or suffix in (".yaml", ".yml"):
        tree = parse_yaml(text, Origin("the destination", text)) if "{" in text.lstrip()[:1] else read_tree(text)
        if not isinstance(tree.value, dict):
            raise LevadaError("a destination is a mapping with format and path", tree.location)
        return dict(tree.plain())
    if suffix not in _BY_SUFFIX:
        hint = f"End it in {', '.join(_BY_SUFFIX)}, or write a destination: '{{format: delta, path: out/findings}}'"
        raise LevadaError(f"the name {text} does not say which format to write", hint=hint)
    name, options = _BY_SUFFIX[suffix]
    return {"format": name, "path": FromParam(text), "options": options | {"singleFile": "true"}}


def export(
    ledger: Ledger, selection: Selection, target: Target, request: Request, sort: str | None, descending: bool
) -> int:
    from levada.runner.running.run import run

    destination, folder = _destination(target), Scratch()
    path = os.path.join(folder(), "findings.parquet")
    is_csv = str(destination.get("format")).strip().lower() == "csv"
    count = ledger.export(selection, path, sort, descending, for_spreadsheet=is_csv)
    source = {"format": "parquet", "path": FromParam(path), "ingestion_ts": False}
    document = {"name": "findings", "input": source, "output": destination}
    result = run(msgspec.structs.replace(request, document=document), keep_frame=False)
    if not result.success:
        raise LevadaError.of(result.problems)
    return count


def _write_results(ledger: Ledger, path: str) -> None:
    rows = [
        msgspec.structs.asdict(rule) | {"plan": plan, "period": card.period}
        for plan in ledger.plans()
        for card in ledger.trend(plan)
        for rule in card.rules
    ]
    text, shape = (quote_text(msgspec.json.encode(each).decode()) for each in (rows, [_RESULT_TYPES]))
    listed = f"from_json({text}, {shape})"
    with scratch() as connection:
        connection.execute(f"COPY (SELECT unnest({listed}, recursive := true)) TO {quote_text(path)} (FORMAT parquet)")


def result_tables(ledger: Ledger) -> dict[str, Callable[[str], object]]:
    """What a script may load of the ledger. Each writes a Parquet file at the path that it is given."""
    return {"findings": partial(ledger.export, None), "results": partial(_write_results, ledger)}
