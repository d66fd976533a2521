"""A document as a standalone PySpark script, or in another syntax."""

from __future__ import annotations

from typing import Literal

from levada.document.params import Bindings
from levada.runner.job import Request
from levada.runner.running.run import reported


def export(request: Request, to: Literal["pyspark", "yaml", "json"]) -> str:
    if to == "pyspark":
        from levada.runner.export.pyspark import pyspark_script

        return pyspark_script(request)
    from levada.document.rewrite import rewritten

    bindings = Bindings(request.params, stand_ins=True)
    with reported(bindings):
        return rewritten(request.document, bindings, to)
