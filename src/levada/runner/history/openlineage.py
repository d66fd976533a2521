"""OpenLineage run events (spec 2-0-2), with the schema and column lineage of each output."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from levada.connectors.files.listing import is_remote, local_path
from levada.document.params import Bindings
from levada.errors import LevadaError
from levada.plan.lineage import Lineage
from levada.runner.history.recording import POST_SECONDS, bearer, now
from levada.runner.history.store import Record
from levada.runner.job import Job, Request
from levada.runner.planning.plan import Plan
from levada.runner.posting import is_web_address, post_json
from levada.runner.running.run import reported
from levada.sql.expressions import Column

_PRODUCER = "https://pypi.org/project/levada"
_SPEC = "https://openlineage.io/spec"
_ENDINGS = {"failed": "FAIL", "interrupted": "ABORT"}
Json = dict[str, Any]


def _facet(version: str, kind: str, **fields: object) -> Json:
    return {"_producer": _PRODUCER, "_schemaURL": f"{_SPEC}/facets/{version}/{kind}.json#/$defs/{kind}", **fields}


class Events:
    """Made before the run, while the sources are still as it will find them."""

    def __init__(self, request: Request, kind: str, redact: Callable[[str], str]) -> None:
        bindings = Bindings(request.params)
        self._redact: Callable[[str], str] = lambda text: redact(bindings.redact(text))
        self._inputs: list[Json] = []
        self._outputs: dict[str, Json] = {}
        if kind == "pipeline":
            try:
                with reported(bindings):
                    job = Job(request, bindings)
                    self._describe(job.attempt(job.plan))
            except LevadaError:
                # The run reports it, and its events name no data sets.
                return

    def _identity(self, path: str, file_format: str = "") -> Json:
        if file_format == "view":
            return {"namespace": "view", "name": self._redact(path)}
        if not is_remote(path):
            return {"namespace": "file", "name": self._redact(local_path(path))}
        parts = urlsplit(path)
        namespace = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        return {"namespace": self._redact(namespace), "name": self._redact(parts.path.lstrip("/"))}

    def _schema(self, columns: Sequence[Column]) -> Json:
        fields = [{"name": self._redact(each.name), "type": str(each.type)} for each in columns]
        return _facet("1-2-0", "SchemaDatasetFacet", fields=fields)

    def _describe(self, plan: Plan) -> None:
        lineage = Lineage(*plan.scans, *(each.rows for each in plan.writes))
        origins: dict[str, Json] = {}
        for scan in plan.scans:
            identity = self._identity(scan.source.label)
            self._inputs.append(identity | {"facets": {"schema": self._schema(scan.columns)}})
            for column in scan.columns:
                origins |= dict.fromkeys(lineage.sources[column], identity | {"field": self._redact(column.name)})
        for write in plan.writes:
            fields = {
                self._redact(each.name): {"inputFields": [origins[name] for name in sorted(found & origins.keys())]}
                for each in write.rows.columns
                if (found := lineage.sources.get(each))
            }
            facets = {
                "schema": self._schema(write.rows.columns),
                "columnLineage": _facet("1-2-0", "ColumnLineageDatasetFacet", fields=fields),
            }
            path = write.destination.path
            self._outputs[self._redact(path)] = self._identity(path, write.destination.tag) | {"facets": facets}

    def emit(self, record: Record) -> None:
        written = []
        for output in record["outputs"]:
            if found := self._outputs.get(output["path"]):
                count = _facet("1-0-2", "OutputStatisticsOutputDatasetFacet", rowCount=output["rows_written"])
                written.append(found | {"outputFacets": {"outputStatistics": count}})
        common = {
            "producer": _PRODUCER,
            "schemaURL": f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent",
            "run": {"runId": str(uuid.UUID(record["id"], version=4))},
            "job": {"namespace": os.environ.get("LEVADA_OPENLINEAGE_NAMESPACE") or "levada", "name": record["name"]},
            "inputs": self._inputs,
        }
        events = [
            {"eventType": "START", "eventTime": record["started_at"], **common, "outputs": []},
            {"eventType": _ENDINGS.get(record["status"], "COMPLETE"), "eventTime": now(), **common, "outputs": written},
        ]
        if is_web_address(target := os.environ["LEVADA_OPENLINEAGE"]):
            for event in events:
                post_json(target, event, bearer("LEVADA_OPENLINEAGE_TOKEN"), POST_SECONDS)
        else:
            # One write, so that the lines of concurrent runs do not mix.
            with open(os.path.expanduser(target), "ab", buffering=0) as file:
                file.write("".join(json.dumps(each) + "\n" for each in events).encode())
