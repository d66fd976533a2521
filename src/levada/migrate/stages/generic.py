"""Generic, where its operator is one that another stage stands for."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from msgspec import structs

from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage
from levada.migrate.readers.formats import parse_operator, unquoted
from levada.migrate.settings import Settings
from levada.migrate.stages.base import ANY, RULES, Need, rule
from levada.migrate.translation.harmless import check_settings

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_PARTITIONERS = ("hash", "same", "roundrobin", "random", "modulus", "entire", "range")
_TYPES = {
    **dict.fromkeys(("copy", *_PARTITIONERS), "PxCopy"),
    **dict.fromkeys(("funnel", "sequence", "sortfunnel"), "PxFunnel"),
    **dict.fromkeys(("innerjoin", "leftouterjoin", "rightouterjoin", "fullouterjoin"), "PxJoin"),
    "tsort": "PxSort",
    "remdup": "PxRemDup",
    "modify": "PxModify",
    "filter": "PxFilter",
    "head": "PxHead",
    "tail": "PxTail",
    "peek": "PxPeek",
}


def _command(stage: Stage) -> str:
    options = [
        f"-{each.value} {each.children.get('value')}" for each in stage.settings.all("name") if each.value.strip()
    ]
    return " ".join([stage.settings.get("operator"), *options]).strip()


def _equivalent(stage: Stage) -> Stage:
    command = _command(stage)
    operator, settings = parse_operator(command)
    if "[&" in command or (operator not in ("modify", "filter") and re.search(r"(?:^|-key\s+|\s\s)#", command)):
        raise GapError("parameter", "options in a parameter", f"a parameter supplies part of: {command[:80]}")
    if operator not in _TYPES:
        raise GapError("stage", f"PxGeneric {operator[:40]}", f'there is no rule for the operator "{operator[:40]}"')
    if operator == "modify":
        settings = Settings()
        settings.add("modifyspec", unquoted(re.sub(r"^modify\s*(-spec\s+)?", "", command)))
    elif operator in _PARTITIONERS:
        settings = Settings()
    elif re.search(r"""(?:^\S+|(?:^|\s)(?!-)\S+)\s+(?!-)\S""", re.sub(r"""'[^']*'|"[^"]*\"""", "x", command)):
        raise GapError("setting", "PxGeneric options", f"the options are not understood: {command[:80]}")
    elif _TYPES[operator] in ("PxFunnel", "PxJoin"):
        settings.add("operator", operator)
    elif operator == "remdup":
        settings.ignore("first")
        settings.add("keep", "last" if settings.all("last") else "first")
    elif operator == "filter":
        _attach_targets(settings)
    return structs.replace(stage, type=_TYPES[operator], settings=settings)


def _attach_targets(settings: Settings) -> None:
    for before, each in zip(settings.entries, settings.entries[1:], strict=False):
        if (before.name, each.name) == ("where", "target"):
            before.children.add("target", each.value)
            settings.ignore("target")


def _need(link: Link, further: Need) -> Need:
    return (
        further
        if _command(link.target).partition(" ")[0] in ("copy", "modify", "filter", *_PARTITIONERS)
        else Need.ALWAYS
    )


@rule("PxGeneric", order=_need, inputs=ANY, outputs=ANY)
def generic(stage: Stage, pipeline: Pipeline) -> None:
    known = _equivalent(stage)
    found = RULES[known.type.lower()]
    if len(stage.inputs) not in found.inputs or len(stage.outputs) not in found.outputs:
        raise GapError("link", "links of PxGeneric", "its operator does not run with these links")
    # A rule may look its stage up from a link.
    stage.type, stage.settings, original = known.type, known.settings, (stage.type, stage.settings)
    try:
        found.translate(stage, pipeline)
    finally:
        stage.type, stage.settings = original
    check_settings(known.settings, stage.type, pipeline.findings)
