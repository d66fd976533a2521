"""A state file or database sequence, as a data set that holds the last key and is written with the job's outputs."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from levada.migrate.assumptions import lookups as assumed
from levada.migrate.expressions import Value, column, quoted_name
from levada.migrate.expressions.values import BIGINT
from levada.migrate.files.paths import path_of
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Stage
from levada.migrate.stages.numeric_settings import count_of, count_sql
from levada.migrate.translation.ends import End
from levada.migrate.translation.parameters import identifier
from levada.migrate.translation.rows import RUNNING, Field, Part, Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

LAST_KEY = "last_key"
_NAMES = ("sk_id", "keyfile", "surkeystatefile")
_STARTS = ("start_value", "start_value +", "initialvalue", "seedvalue")
_HOW_KEYS_ARE_FETCHED = """
    block_size blocksize fileblocktype dbblocktype assequencer retrievekeys dbtype connection sourceconn db2cat
    client_instance client_dbname dbname database server user username password hostname port sourcenamecheck
    skdbtype skdbname skserver skuser skpassword skclientdbname skclientinstance
"""


def ignore_key_source(stage: Stage) -> None:
    stage.settings.ignore("keysourcetype", "skkeysourcetype", *_NAMES, *_STARTS, *_HOW_KEYS_ARE_FETCHED.split())


class KeySource:
    """The one that a stage names. Each use goes on from the job's use before it."""

    def __init__(self, stage: Stage, pipeline: Pipeline) -> None:
        self._stage, self._pipeline, settings = stage, pipeline, stage.settings
        self._name = settings.get(*_NAMES).strip()
        if not self._name:
            raise GapError("setting", "no key source", "the stage names no key source, so it does not run")
        if settings.get("keysourcetype", "skkeysourcetype", default="file").lower() == "file":
            self._path = path_of(self._name, pipeline) + ".keys"
        else:
            folder = pipeline.parameters.own("sequence_folder", "Where sequences keep their last keys", "sequences")
            self._path = f"{folder}/{pipeline.text(self._name if '#' in self._name else self._name.upper())}.keys"
        start = count_of(settings.get(*_STARTS, default="1"), "initial key", pipeline)
        self._floor = str(max(start - 1, 0)) if isinstance(start, int) else f"{count_sql(start)} - 1"
        ignore_key_source(stage)
        pipeline.assume(assumed.KEY_STATE)

    def create(self) -> None:
        self._pipeline.assume(assumed.CREATE_KEEPS_STATE)
        self._save(self._greatest(self._stored(), self._floor))

    def delete(self) -> None:
        self._save(self._stored().where("false"))

    def raise_to(self, rows: Rows, key: str, after: Rows | None = None) -> None:
        """No later key is as low as any `key` of these rows."""
        keys = rows.step("select", columns=[f"CAST({key} AS BIGINT) AS {LAST_KEY}"])
        earlier = after or self._stored()
        self._save(self._greatest(earlier.but(part=keys.step("union", input=earlier).part), "0"))

    def take(self, rows: Rows, test: str = "true") -> tuple[Rows, Value]:
        """With a column that has a new key on each row that meets `test`."""
        self._pipeline.assume(assumed.KEYS_IN_ORDER)
        last, name = self._last(), rows.free_name("_key")
        if test == "true":
            rows = rows.step("surrogate_key", column=name, order_by=rows.order_by(), after=last, after_column=LAST_KEY)
        else:
            count = f"count_if({test}) {rows.window(frame=RUNNING)}"
            rows = rows.step("join", input=last.selecting({name: LAST_KEY}), how="cross", broadcast="right")
            rows = rows.step("with_column", columns={name: f"{quoted_name(name)} + {count}"})
        self.raise_to(rows, quoted_name(name), last)
        return rows.but(working=(*rows.working, name)), column(name, BIGINT, False)

    def _last(self) -> Rows:
        """One row. Nothing says how far DataStage's own state went, so with none here the run has to be told."""
        parameters = self._pipeline.parameters
        stem = identifier(re.split(r"[/\\#]", self._name.rstrip("#"))[-1]).strip("_").lower()
        name = parameters.param_name(f"{stem}_last_key")
        told = f"For the first run: the highest key that {self._name} has given, or 0"
        parameters.own(f"{stem}_last_key", told)
        parameters.declared[name] |= {"type": "integer", "default": -1}
        known = self._greatest(self._stored(), f"CAST({{{name}}} AS BIGINT)").require(
            f"{LAST_KEY} >= 0",
            f"the key source {self._name} has no state yet: set the param {name} to the highest key in use, or to 0",
        )
        return known if self._floor == "0" else self._greatest(known, self._floor)

    @staticmethod
    def _greatest(rows: Rows, least: str) -> Rows:
        return rows.step("group_by", by=[], agg=[f"greatest(max({LAST_KEY}), {least}) AS {LAST_KEY}"])

    def _saved(self) -> End | None:
        states = (each for each in self._pipeline.ends if (each.role, each.medium) == ("target", "state"))
        return next((each for each in states if each.spec["path"] == self._path), None)

    def _end(self, is_source: bool) -> End:
        return End(
            role="source" if is_source else "target",
            stage=self._stage.name,
            link="",
            medium="state",
            location=self._name,
            columns=[Column(name=LAST_KEY, type=BIGINT, nullable=False)],
            write_mode="" if is_source else "full",
        )

    def _stored(self) -> Rows:
        if saved := self._saved():
            rows: Rows = saved.spec["from"]
            return rows
        pipeline, end = self._pipeline, self._end(is_source=True)
        end.name = pipeline.new_name(f"{self._stage.name}_state")
        end.spec = {"format": "parquet", "path": self._path, "optional": True, "schema": {LAST_KEY: "bigint"}}
        pipeline.ends.append(end)
        pipeline.inputs.append(Part(keys=end.spec, name=end.name, stage=self._stage))
        return Rows(part=pipeline.inputs[-1], parts=pipeline.steps, fields=(Field("", LAST_KEY, LAST_KEY, BIGINT),))

    def _save(self, rows: Rows) -> None:
        if saved := self._saved():
            saved.spec["from"] = rows
        else:
            spec = {"format": "parquet", "path": self._path, "mode": "overwrite"}
            self._pipeline.target(self._end(is_source=False), rows, spec)
