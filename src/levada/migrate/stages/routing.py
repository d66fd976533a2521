"""Filter and Switch."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from levada.migrate.assumptions import links
from levada.migrate.assumptions import processing as assumed
from levada.migrate.expressions import Value, assign, filter_condition, operators, quoted_name
from levada.migrate.expressions.values import BOOLEAN, INT, NUMERIC, literal
from levada.migrate.gaps import GapError, no_key
from levada.migrate.model import Link, Stage
from levada.migrate.readers.formats import unquoted
from levada.migrate.stages.base import SOME, Need, rule
from levada.migrate.translation.parameters import REFERENCE
from levada.migrate.translation.rows import Rows, failure
from levada.migrate.translation.scope import RowScope

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_WORDS = re.compile(r"""'[^']*'|"[^"]*"|#[\w$.]+#|(?P<name>(?<![\w$.])[^\W\d][\w$.]*)""")
_KEYWORDS = frozenset({"and", "or", "not", "is", "null", "like", "between", "true", "false"})
_ON_NO_CASE = {"fail": "fail", "ignore": "drop", "drop": "drop", "allow": "reject", "output": "reject"}


def _outputs(stage: Stage, has_rejects: bool) -> tuple[list[Link], Link | None]:
    """The links that are numbered, and the reject link."""
    reject = next((each for each in stage.outputs if each.kind == "reject"), None)
    if has_rejects and reject is None:
        if len(stage.outputs) < 2:
            raise GapError("link", f"reject link of {stage.type}", "it outputs rejects but has no link for them")
        reject = stage.outputs[-1]
    return [each for each in stage.outputs if each is not reject], reject


def _clause(text: str, stage: Stage, scope: RowScope) -> Value:
    """A bare name is a column, even if a parameter has that name too or the column is only propagated."""

    def qualified(word: re.Match[str]) -> str:
        name = word["name"]
        if not name or name.lower() in _KEYWORDS or not (scope.rows.find(name) or scope.rows.open_schemas):
            return word[0]
        if "." in name and not scope.rows.find(name):
            return name
        full = f"input.{name}"
        scope.names[full.lower()] = scope.rows.field(name).value
        return full

    is_greatest = stage.settings.get("nulls").lower().startswith(("last", "greater"))
    return filter_condition(_WORDS.sub(qualified, text), scope, "last" if is_greatest else "first")


def _none_of(tests: list[Value]) -> Value:
    return operators.negated(operators.joined("or", tests))


@rule("PxFilter", outputs=SOME)
def filter_rows(stage: Stage, pipeline: Pipeline) -> None:
    settings, scope = stage.settings, pipeline.scope(pipeline.rows(stage.inputs[0]))
    has_rejects, only_once = settings.flag("reject"), settings.flag("first")
    outputs, reject = _outputs(stage, has_rejects)
    tests: list[Value] = []
    routes: dict[Link, list[Value]] = {each: [] for each in outputs}
    for at, each in enumerate(each for each in settings.all("where") if each.value.strip()):
        target = each.children.get("target", default=str(at if len(outputs) > 1 else 0)).strip()
        if target not in map(str, range(len(outputs))):
            raise GapError("setting", "PxFilter target", f'a Where clause names the output "{target}", which is absent')
        link = outputs[int(target)]
        test = pipeline.attempt(
            partial(_clause, each.value, stage, scope), BOOLEAN, link.name, original=each.value, scope=scope
        )
        routes[link].append(operators.joined("and", [test, _none_of(tests)]) if only_once and tests else test)
        tests.append(test)
    if not tests:
        raise GapError("setting", "PxFilter where", "the stage has no Where clause, so it does not compile")
    for link, own in routes.items():
        rows = scope.rows.where(operators.joined("or", own).sql if own else "false")
        pipeline.send(link, rows if only_once or len(own) < 2 else _once_per_clause(rows, own, pipeline))
    if reject:
        pipeline.send(reject, scope.rows.where(_none_of(tests).sql if has_rejects else "false"))


def _once_per_clause(rows: Rows, tests: list[Value], pipeline: Pipeline) -> Rows:
    pipeline.assume(assumed.ROW_PER_CLAUSE)
    return rows.repeated("copy", 1, " + ".join(f"int({each})" for each in tests))[0]


def _switch_mode(stage: Stage) -> str:
    written = stage.settings.get("selection", "selectormode").lower()
    if "hash" in written or stage.settings.flag("hashselector"):
        return "hash"
    return "auto" if "auto" in written or not stage.settings.get("case") else "cases"


@rule(
    "PxSwitch",
    order=lambda link, further: Need.ALWAYS if _switch_mode(link.target) == "auto" else further,
    outputs=SOME,
)
def switch(stage: Stage, pipeline: Pipeline) -> None:
    settings, scope = stage.settings, pipeline.scope(pipeline.rows(stage.inputs[0]))
    name, mode = settings.get("key", "selector").strip(), _switch_mode(stage)
    if not name:
        raise no_key("selector")
    if mode == "hash":
        raise GapError("setting", "PxSwitch hash", "IBM does not publish the hash that chooses each row's link")
    written = settings.get("ifnotfound", default="fail").lower()
    if written not in _ON_NO_CASE:
        raise GapError("setting", "PxSwitch ifnotfound", f'the action "{written}" is not known')
    outputs, reject = _outputs(stage, _ON_NO_CASE[written] == "reject")
    ignores_case = "ci" in (settings.get("ci-cs").lower(), settings.under("key").get("ci-cs").lower())
    selector, discard = scope.rows.field(name).value, settings.get("discard").strip()
    if mode == "auto":
        settings.ignore("case")
        label = _by_arrival(selector, ignores_case, discard, len(outputs), scope)
    else:
        label = _by_cases(stage, selector, ignores_case, discard, len(outputs), scope)
    if _ON_NO_CASE[written] == "fail":
        label = f"coalesce({label}, {failure(f'{stage.name} has no case for a value of {name}', INT)})"
    rows, own = scope.rows.adding("output", label)
    for at, link in enumerate(outputs):
        pipeline.send(link, rows.where(f"{own} = {at}"))
    if reject:
        pipeline.send(reject, rows.where(f"{own} IS NULL" if _ON_NO_CASE[written] == "reject" else "false"))


def _equals(selector: Value, written: str, ignores_case: bool, scope: RowScope) -> str:
    text = unquoted(written.strip())
    found = re.fullmatch(REFERENCE, text)
    value = (found and scope.pipeline.parameters.value(found[1])) or literal(text)
    if selector.type.fixed and len(text) <= selector.type.size:
        value = assign(value, selector.type, scope)
    if ignores_case and selector.kind not in NUMERIC:
        return f"upper({selector}) = upper({value})"
    return operators.compared("=", selector, value, scope).sql


def _by_cases(stage: Stage, selector: Value, ignores_case: bool, discard: str, count: int, scope: RowScope) -> str:
    """The number of each row's link: -1 to discard it, and null if it has no case."""
    arms, label = [], "0"
    for each in stage.settings.all("case"):
        if each.value.strip():
            # A case with no label goes where the one before it does.
            found = re.fullmatch(r"(?s)(.*)=\s*([0-9]{1,9})\s*", unquoted(each.value) if "=" in each.value else "")
            value, label = (found[1], found[2]) if found else (each.value, label)
            if label != discard and int(label) >= count:
                raise GapError("setting", "PxSwitch case", f'the case "{each.value}" names an output that is absent')
            arms.append(
                f"WHEN {_equals(selector, value, ignores_case, scope)} THEN {-1 if label == discard else label}"
            )
    if discard and selector.kind in NUMERIC:
        arms.append(f"WHEN {_equals(selector, discard, False, scope)} THEN -1")
    return f"CASE {' '.join(arms)} END"


def _by_arrival(selector: Value, ignores_case: bool, discard: str, count: int, scope: RowScope) -> str:
    scope.assume(assumed.AUTO_SWITCH)
    scope.assume(links.ONE_PARTITION)
    if discard:
        scope.rows = scope.rows.where(f"NOT coalesce({_equals(selector, discard, ignores_case, scope)}, false)")
    rows, number = scope.rows.numbered()
    key = f"upper({selector})" if ignores_case and selector.kind == "text" else selector.sql
    rows, first = rows.adding("first", f"min({quoted_name(number)}) OVER (PARTITION BY {key})")
    scope.rows, rank = rows.adding("rank", f"dense_rank() OVER (ORDER BY {first})")
    return f"IF({rank} <= {count}, {rank} - 1, NULL)"
