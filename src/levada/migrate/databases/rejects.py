"""Reject links. Refused rows exist only once an output is written, so their steps become those of its `rejects`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from levada.document.tree import plain_text
from levada.migrate.assumptions import databases as assumed
from levada.migrate.databases.properties import Properties
from levada.migrate.expressions import Value, assign
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Type
from levada.migrate.translation.parameters import identifier
from levada.migrate.translation.rows import Field, Part, Rows, parts_in

if TYPE_CHECKING:
    from levada.migrate.databases.access import Access
    from levada.migrate.databases.changes import Change
    from levada.migrate.translation.pipeline import Pipeline

_CODE = "coalesce(try_cast(regexp_extract(reason, '(?:ORA-|SQLCODE[=:] ?)(-?[0-9]+)', 1) AS int), -1)"
_NOT_A_CHAIN = "refused rows can pass only through a chain of stages to one target"


def kept_aside(link: Link, pipeline: Pipeline) -> dict[str, Any]:
    pipeline.assume(assumed.REJECTS_KEPT)
    folder = pipeline.parameters.own("rejects_folder", "For rows that a database refuses", "rejects")
    name = "/".join(identifier(each) for each in (pipeline.job.name, f"{link.target.name}_{link.name}"))
    return {"format": "parquet", "path": f"{folder}/{name}", "mode": "append"}


def _check_conditions(access: Access, own: Properties, change: Change) -> None:
    names = own.named_like("reject(error)?conditions?.*")
    stated = [
        name if "conditions" not in name and name != "rejecterrorcondition" else own.get(name)
        for name in names
        if own.flag(name)
    ]
    own.ignore(*names)
    if change.mode in ("update", "delete") and any("error" not in each.lower() or "<" in each for each in stated):
        reason = f"the reject link may also take the rows that {change.mode} nothing, which are not reported"
        raise access.gap("reject condition", reason)


def _within_limit(access: Access, own: Properties, rows: Rows) -> Rows:
    is_share = own.flag("rejectusespercentage") or own.word("rejectuses") == "percent"
    if is_share and own.flag("rejectthreshold"):
        raise access.gap("reject limit", "the job stops at a percentage of rejected rows")
    if is_share or not own.flag("rejectnumber"):
        return rows
    rows, count = rows.adding("rejected", "count(*) OVER ()")
    limit = access.pipeline.text(own.get("rejectnumber"))
    return rows.require(f"{count} <= {limit}", "more rows were rejected than the stage allows")


def send_refused(access: Access, link: Link, change: Change, spec: dict[str, Any], sent: Rows) -> None:
    pipeline, own = access.pipeline, Properties(link.output_pin, access.link.input_pin, access.stage.settings)
    _check_conditions(access, own, change)
    if access.family == "enterprise":
        link.output_pin.ignore_all()
    pipeline.assume(assumed.REJECTS_ALL_ERRORS)
    if spec["format"] == "database":
        pipeline.steps.append(Part(keys={"type": "gap", "reason": _NOT_A_CHAIN}))
        rows = sent.but(part=pipeline.steps[-1], working=("reason",), order=())
        pipeline.refusals.append((rows.part, spec, link))
    else:
        rows = sent.where("false").step("with_column", columns={"reason": "''"}).but(working=(*sent.working, "reason"))
    rows = _within_limit(access, own, rows)
    facts = {"code": Value(_CODE, Type("integer", 32), False), "text": Value("reason", Type("text"), False)}
    elements = own.named_like("reject(data|error)elements?.*")
    wanted = " ".join(f"{name} {own.get(name)}".lower() for name in elements if own.flag(name))
    own.ignore(*elements)
    added = {f"RejectERROR{kind.upper()}": kind for kind in facts if f"error{kind}" in wanted}
    added |= {"sqlcode": "code"} if access.family == "enterprise" else {}
    for column in link.columns:
        if not rows.find(column.name) and column.name.lower().endswith(("errorcode", "errortext", "sqlcode")):
            added = {a: b for a, b in added.items() if a.lower() != column.name.lower()}
            added[column.name] = column.name.lower()[-4:]
    if added:
        fields = [Field(link.name, name, name, facts[kind].type, False) for name, kind in added.items()]
        rows = rows.step("with_column", columns={name: facts[kind].sql for name, kind in added.items()})
        rows = rows.but(fields=(*rows.fields, *fields))
    scope = pipeline.scope(rows)
    pipeline.send(link, scope, {c.name: assign(rows.field(c.name, c.type).value, c.type, scope) for c in link.columns})


def attach_rejects(pipeline: Pipeline) -> None:
    """Once every stage is translated."""
    for root, spec, link in reversed(pipeline.refusals):
        pipeline.findings.stage = link.source.name
        try:
            _attach(root, spec, link, pipeline)
        except GapError as error:
            pipeline.findings.gap(error, link.name)
    pipeline.findings.stage = ""


def _attach(root: Part, spec: dict[str, Any], link: Link, pipeline: Pipeline) -> None:
    after = {root}
    for each in pipeline.steps:
        after |= {each} if each.reads in after else set()
    targets = [each for each in pipeline.outputs if each["from"].part in after]
    others = [*(each.keys for each in pipeline.steps), *(each.get("rejects") for each in pipeline.outputs)]
    chain, last = [], targets[0]["from"].part if targets else root
    while last is not root:
        chain.append(last)
        last = last.reads
    unused = after - {root, *chain}
    is_told = any(each.keys["type"] in ("require", "gap") for each in unused if each.stage is link.source)
    if targets[1:] or after.intersection(parts_in(others)) or any("rejects" in each.keys for each in after):
        raise GapError("link", "stages after a reject link", _NOT_A_CHAIN)
    if is_told:
        chain = [each for each in reversed(pipeline.steps) if each in after - {root} and each.stage is link.source]
    steps = [each for each in reversed(chain) if each.keys["type"] != "debug"]
    destination = targets[0] if targets else kept_aside(link, pipeline)
    destination.pop("from", None)
    if steps:
        destination["transformations"] = [
            ({"x-stage": plain_text(each.stage.name)} if each.stage and each.name else {}) | each.keys for each in steps
        ]
    spec["rejects"] = destination
    pipeline.outputs[:] = [each for each in pipeline.outputs if each is not destination]
    pipeline.steps[:] = [each for each in pipeline.steps if each not in after]
