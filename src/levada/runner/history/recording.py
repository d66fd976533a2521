"""Hands each finished run to the database, the registered sinks and OpenLineage. None of them can fail a run."""

from __future__ import annotations

import copy
import datetime
import os
import re
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, Self

from levada.runner.history import store
from levada.runner.history.store import Record
from levada.runner.job import Request

POST_SECONDS = 5
_MAX_ERROR_LENGTH = 2000


class HistorySink(Protocol):
    def send(self, document: dict[str, Any]) -> object: ...


_sinks: list[HistorySink] = []


def register_sink(sink: HistorySink) -> None:
    """From now on, `sink.send` receives the record of each run that finishes in this process."""
    if not callable(getattr(sink, "send", None)):
        raise TypeError("a history sink has a method send(document)")
    if sink not in _sinks:
        _sinks.append(sink)


def unregister_sink(sink: HistorySink) -> None:
    _sinks[:] = [each for each in _sinks if each is not sink]


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")


def bearer(variable: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {os.environ[variable]}"} if os.environ.get(variable) else {}


class Recording:
    """Surrounds a run. One that leaves the block without `finish` is recorded as interrupted."""

    def __init__(
        self, request: Request, kind: str, parent: Recording | None = None, redact: Callable[[str], str] = str
    ) -> None:
        written = request.document
        self.id = os.urandom(16).hex()
        self._folder: str | None = parent._folder if parent else store.state_folder(written)
        self._started, self._is_finished = time.perf_counter(), False
        self._record: Record = {
            "id": self.id,
            "parent": parent and parent.id,
            "kind": kind,
            "document": None if isinstance(written, Mapping) else redact(os.path.abspath(written)),
            "started_at": now(),
        }
        self._emit: Callable[[Record], None] | None = None
        if os.environ.get("LEVADA_OPENLINEAGE"):
            from levada.runner.history.openlineage import Events

            self._emit = Events(request, kind, redact).emit

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if not self._is_finished:
            self.finish({"name": os.path.basename(self._record["document"] or ""), "status": "interrupted"})

    def finish(self, result: Mapping[str, Any]) -> list[str]:
        """Record a result's `to_dict()`, and give warnings about what could not be done."""
        self._is_finished = True
        record = self._record | {"seconds": round(time.perf_counter() - self._started, 6)} | _summary(result)
        receivers: list[Callable[[Record], object]] = [each.send for each in _sinks]
        if self._folder and not store.is_off():
            receivers.insert(0, partial(store.save, self._folder))
        if os.environ.get("LEVADA_HISTORY_URL"):
            receivers.append(_post)
        warnings = []
        for receive in filter(None, [*receivers, self._emit]):
            try:
                receive(copy.deepcopy(record))
            except Exception as error:
                warnings.append(f"the run was not recorded everywhere: {error}")
        return warnings


def _post(record: Record) -> None:
    from levada.runner.posting import post_json

    post_json(os.environ["LEVADA_HISTORY_URL"], record, bearer("LEVADA_HISTORY_TOKEN"), POST_SECONDS)


def status_of(result: Mapping[str, Any]) -> str:
    """A pipeline whose rules failed or warned, and that was allowed to go on, ends with a warning."""
    if not result["success"]:
        return "failed"
    if any(each["severity"] != "pass" for each in result["validation_results"]):
        return "warning"
    return "skipped" if result["skipped"] else "ok"


def _summary(result: Mapping[str, Any]) -> Record:
    details = {
        "steps": result.get("step_times", ()),
        "rules": result.get("validation_results", ()),
        "outputs": [*result.get("output_metrics", ()), *result.get("side_outputs", ())],
        "tasks": result.get("tasks", ()),
    }
    return {
        "name": result.get("pipeline_name") or result.get("name"),
        "status": result.get("status") or status_of(result),
        **{key: result.get(key) for key in ("engine", "rows_read", "rows_written")},
        "error": _without_data(result) or None,
        **{key: [{each: row[each] for each in store.DETAILS[key]} for row in rows] for key, rows in details.items()},
    }


def _without_data(result: Mapping[str, Any]) -> str:
    """Each problem's place and message. Excerpts, hints and the quoted values in a message may be data."""
    lines, has_read_data = [], result.get("step_times") or result.get("tasks")
    for problem in result.get("problems", ()):
        place = problem["location"] or {}
        where = ":".join(str(place[each]) for each in ("file", "line") if place.get(each))
        message = re.sub(r"""(?s)(?<!\w)["'].*["']""", _kept_if_a_name, problem["message"]).partition("\n")[0]
        if has_read_data and re.search(r"\bstep \d", place.get("part", "")):
            # With `raise_error`, for one, all of the message comes from a row.
            message = "this step failed"
        lines.append(": ".join(filter(None, [where, place.get("part"), message])))
    return "\n".join(lines)[:_MAX_ERROR_LENGTH].encode(errors="replace").decode()


def _kept_if_a_name(quoted: re.Match[str]) -> str:
    is_a_name = re.search(r"\b(column|key|param|task|view|type) $", quoted.string[: quoted.start()])
    return quoted[0] if is_a_name and re.fullmatch(r'"[\w .-]*"', quoted[0]) else '"..."'
