"""Every stage that reads or writes a SQL database."""

from __future__ import annotations

import itertools
import re
from typing import TYPE_CHECKING

from levada.migrate.databases.access import Access
from levada.migrate.databases.changes import stated_mode
from levada.migrate.databases.procedures import CallForEachRow, CallOnce, calls_procedure
from levada.migrate.databases.properties import Properties
from levada.migrate.databases.reading import Read
from levada.migrate.databases.vendors import FAMILIES, family_of
from levada.migrate.databases.writing import Write
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage
from levada.migrate.stages.base import ANY, Need, rule

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def _need(link: Link, further: Need) -> Need:
    """Where rows share a key, their order decides which one stays."""
    stage = link.target
    properties = Properties(link.input_pin, stage.settings)
    if family_of(stage.type) == "enterprise":
        return Need.ALWAYS if "upsert" in properties.word("operator") else Need.NONE
    is_plain = stated_mode(properties, stage) in ("append", "delete", "delete_insert")
    return Need.NONE if is_plain and family_of(stage.type) != "procedure" else Need.ALWAYS


def _reject_links(stage: Stage) -> dict[Link, Link]:
    """By the input link whose rows each takes."""
    found = {}
    for link in stage.outputs:
        number = Properties(link.output_pin).get("rejectfromlink")
        at = int(number) if re.fullmatch(r"\d{1,4}", number) and stage.inputs[1:] else 0
        gives_rows = link.kind != "reject" and (
            family_of(stage.type) in ("server", "procedure") or not number.isdigit()
        )
        is_reject = not gives_rows or any("rejecterror" in each.name.lower() for each in link.columns)
        if not is_reject or at >= len(stage.inputs) or stage.inputs[at] in found:
            reason = f"{link.name} reads from the database while or after the same stage writes to it"
            raise GapError("link", "database read after a write", reason)
        found[stage.inputs[at]] = link
    return found


@rule(*itertools.chain(*FAMILIES.values()), order=_need, inputs=ANY, outputs=ANY)
def database(stage: Stage, pipeline: Pipeline) -> None:
    if not (stage.inputs or stage.outputs):
        raise GapError("link", "database stage without links", "a database stage without links does not compile")
    for link in stage.outputs if not stage.inputs else ():
        reader = Read(stage, link, link.output_pin, pipeline)
        (CallOnce(stage, link, link.output_pin, pipeline) if calls_procedure(reader) else reader).run()
    rejects = _reject_links(stage) if stage.inputs else {}
    for link in stage.inputs:
        access = Access(stage, link, link.input_pin, pipeline)
        if access.properties.word("recordordering") not in ("", "0", "allrecords") and stage.inputs[1:]:
            raise access.gap("record ordering", "the rows of several links are to be written in turn")
        access.properties.ignore("recordordering")
        writer = (CallForEachRow if calls_procedure(access) else Write)(stage, link, link.input_pin, pipeline)
        writer.run(rejects.get(link), link is stage.inputs[0], link is stage.inputs[-1])
