"""JUnit XML: a suite for each plan, and a test case for each rule."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from levada.quality.ledger import Ledger
from levada.quality.ledger.results import Finding, RuleFigures, Scorecard
from levada.runner.quality.report.facts import text_of

_LISTED_ROWS = 10
_LISTED_COLUMNS = 8
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error"}


def document(ledger: Ledger, cards: Sequence[Scorecard]) -> str:
    root = Element("testsuites", name=ledger.model)
    root.extend([_suite(ledger, each) for each in cards])
    root.attrib |= _counts(root)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    # XML cannot hold these even as references, so they are spelled out.
    text = _NOT_IN_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _counts(parent: Element) -> dict[str, str]:
    return {name: str(len(parent.findall(f".//{tag}"))) for name, tag in _COUNTED.items()}


def _suite(ledger: Ledger, card: Scorecard) -> Element:
    suite = Element("testsuite", name=f"{card.plan} {card.period}", timestamp=card.ran_at[:19], time="0")
    properties = SubElement(suite, "properties")
    score = "" if card.score is None else f"{card.score:.10g}"
    for name, value in {"plan": card.plan, "period": card.period, "score": score, "engine": card.engine}.items():
        SubElement(properties, "property", name=name, value=value)
    found = ledger.first_findings(card.plan, card.period, "open", _LISTED_ROWS)
    for rule in card.rules:
        name = f"{rule.code}: {label}" if (label := rule.name or rule.description) else rule.code
        case = SubElement(suite, "testcase", classname=f"{card.model}.{card.plan}.{rule.table}", name=name, time="0")
        if rule.status == "error":
            SubElement(case, "error", message=rule.message.partition("\n")[0], type=rule.type).text = rule.message
        elif rule.status == "failed":
            message = f"{rule.errors:,} open finding(s) in {rule.checked:,} checked"
            SubElement(case, "failure", message=message, type=rule.severity).text = _listed(rule, found)
        elif rule.status == "no_rows":
            SubElement(case, "skipped", message="there was nothing to check")
    for code in card.disabled:
        case = SubElement(suite, "testcase", classname=f"{card.model}.{card.plan}", name=code, time="0")
        SubElement(case, "skipped", message="the rule is not enabled")
    suite.attrib |= _counts(suite) | {"skipped": str(len(suite.findall(".//skipped")))}
    return suite


def _listed(rule: RuleFigures, found: Mapping[str, Sequence[Finding]]) -> str:
    rows = [list((each.key | each.values).items())[:_LISTED_COLUMNS] for each in found.get(rule.code, ())]
    lines = [", ".join(f"{name}={'null' if v is None else text_of(v)}" for name, v in row) for row in rows]
    if more := rule.errors - len(rows):
        lines.append(f"and {more:,} more, which `levada quality rows` lists")
    return "\n".join(filter(None, [rule.message, *lines]))
