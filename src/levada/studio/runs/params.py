"""The params that a document takes, whether it declares them or only uses them."""

from __future__ import annotations

from contextlib import suppress

import msgspec

from levada.document.load import load, tree_of
from levada.document.params import Param
from levada.errors import LevadaError
from levada.runner.dispatch import is_workflow
from levada.runner.export.pyspark import OpenBindings
from levada.runner.running.run import reported
from levada.runner.workflows.loading import load_workflow


def params_of(path: str) -> list[dict[str, object]]:
    bindings = OpenBindings({}, stand_ins=True)
    # A document with mistakes still shows the params found so far.
    with suppress(LevadaError), reported(bindings):
        load_workflow(path, bindings) if is_workflow(path) else load(tree_of(path), bindings)
    return [_described(str(name), param) for name, param in bindings.declared.items()]


def _described(name: str, param: Param) -> dict[str, object]:
    default = param.default
    return {
        "name": name,
        "type": param.type,
        "env": param.env and str(param.env),
        "default": str(default) if isinstance(default, str) else None if default is None else _as_json(default),
        "is_required": not ("default" in param.given or param.optional or param.env),
    }


def _as_json(value: object) -> str:
    return msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode(value).decode()
