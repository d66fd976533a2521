"""Lookup."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from levada.migrate.expressions import assign, condition, quoted_name
from levada.migrate.expressions.values import BOOLEAN
from levada.migrate.gaps import GapError
from levada.migrate.model import Link, Stage
from levada.migrate.stages.base import SOME, Need, rule
from levada.migrate.translation.references import Match, stream_and_references, with_mentioned
from levada.migrate.translation.rows import Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def _takes_all(link: Link) -> bool:
    return link.input_pin.flag("allow_dups")


def _need(link: Link, further: Need) -> Need:
    return Need.ALWAYS if link.kind == "reference" and not _takes_all(link) else further


def _expressions(links: Sequence[Link]) -> str:
    keys = [each.key_expression for link in links for each in link.columns]
    return " ".join([*keys, *(link.input_pin.get("condition") for link in links)])


class _Lookup:
    def __init__(self, stage: Stage, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._stream, self._references = stream_and_references(stage)
        self._output, self._reject = stage.output_and_rejects()
        if self._output.kind == "reject":
            raise GapError("link", "output links of PxLookup", "the stage has no output link, so it does not compile")
        self._derivations = " ".join(each.derivation or each.name for each in self._output.columns)
        self._text = f"{self._derivations} {_expressions(stage.inputs)}"
        self._own = with_mentioned(self._stream, self._text, pipeline)
        self._rejected: list[Rows] = []

    def run(self) -> None:
        rows = self._own
        for at, link in enumerate(self._references):
            rows = self._through(rows, link, f"{self._derivations} {_expressions(self._references[at + 1 :])}")
        if self._reject:
            self._send_rejects(self._reject)
        self._pipeline.send(self._output, rows)

    def _action(self, link: Link, setting: str) -> str:
        action = link.input_pin.get(setting, default="fail").strip().lower()
        if action not in ("fail", "drop", "reject", "continue"):
            raise GapError("setting", f"PxLookup {setting}", f'the action "{action}" of {link.name} is not known')
        if action == "reject" and not self._reject:
            reason = f"{link.name} rejects rows and the stage has no reject link, so it does not compile"
            raise GapError("link", "reject link of PxLookup", reason)
        return action

    def _keeping(self, rows: Rows, test: str, action: str, message: str) -> Rows:
        """`test` is never null."""
        if action == "reject":
            self._rejected.append(rows.where(f"NOT ({test})"))
        return rows.require(test, message) if action == "fail" else rows if action == "continue" else rows.where(test)

    def _conditioned(self, rows: Rows, link: Link) -> tuple[Rows, str]:
        """The rows that go on and, if some go on without being looked up, a column that is true on the others."""
        if not (text := link.input_pin.get("condition")):
            link.input_pin.ignore("conditionnotmet")
            return rows, ""
        scope, action = self._pipeline.scope(rows), self._action(link, "conditionnotmet")
        test = self._pipeline.attempt(lambda: condition(text, scope), BOOLEAN, link.name, original=text, scope=scope)
        met = f"coalesce({test}, false)"
        if action == "continue":
            return scope.rows.adding(f"needs_{link.name}", met)
        return self._keeping(scope.rows, met, action, f"a row does not meet the condition of {link.name}"), ""

    def _through(self, rows: Rows, link: Link, later: str) -> Rows:
        pipeline, action = self._pipeline, self._action(link, "lookupfail")
        rows, is_asked = self._conditioned(rows, link)
        match = Match(link=link, rows=rows, reference=with_mentioned(link, self._text, pipeline), pipeline=pipeline)
        match.add_stated_keys(self._stream)
        passes_all = self._output.passes_all
        named = set(re.findall(r"[\w$#.]+", later.lower()))
        wanted = [
            each
            for each in match.reference.fields
            if f"{link.name}.{each.name}".lower() in named
            or (not rows.find(each.name) and (passes_all or each.name.lower() in named))
        ]
        if not is_asked:
            if action != "reject":
                return match.looked_up(wanted, action, _takes_all(link), passes_all)
            side = pipeline.side(rows, f"not_in_{link.name}")
            found = match.looked_up(wanted, action, _takes_all(link), passes_all, rejects=side.part.name)
            self._rejected.append(match.rows.but(part=side.part))
            return found
        match.add_key("asked", quoted_name(is_asked), "true")
        found = match.looked_up([*wanted, match.marker()], "continue", _takes_all(link), passes_all)
        test = f"NOT {quoted_name(is_asked)} OR {found.fields[-1].value} IS NOT NULL"
        return self._keeping(found.but(fields=found.fields[:-1]), test, action, f"a row has no match in {link.name}")

    def _send_rejects(self, link: Link) -> None:
        own = self._own
        sets = [each.selecting({name: quoted_name(name) for name in own.columns}) for each in self._rejected]
        first, *others = sets or [own.where("false")]
        rows = own.but(part=first.followed_by(others, allow_missing_columns=True).part)
        # A reject link has no mapping: any derivations on it are copies of the input's.
        scope = self._pipeline.scope(rows)
        values = {each.name: assign(rows.field(each.name, each.type).value, each.type, scope) for each in link.columns}
        self._pipeline.send(link, scope, values)


@rule("PxLookup", order=_need, inputs=SOME, outputs=range(1, 3))
def lookup(stage: Stage, pipeline: Pipeline) -> None:
    stage.settings.ignore("compileopt", "linkopt", "nls_map_name")
    for link in stage.inputs:
        link.input_pin.ignore("diskpool", *["allow_dups", "condition"] * (link.kind != "reference"))
    for link in stage.outputs:
        link.output_pin.ignore("errorpin", *["reject"] * (link.kind == "reject"))
    _Lookup(stage, pipeline).run()
