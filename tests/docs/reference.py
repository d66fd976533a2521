"""Writes docs/reference.md from the definitions: `./dev python -m tests.docs.reference`."""

import inspect
import typing
from pathlib import Path

from levada.connectors.base import DESTINATIONS, SOURCES, Destination, Incremental, Source
from levada.connectors.files.folder import FolderDestination
from levada.document.model import Document, SparkBlock
from levada.document.params import Param
from levada.document.reader import alternatives
from levada.plan.lowering import STEPS, Step
from levada.quality.base import RULES, Rule
from levada.quality.validations import Quarantine, Validations
from levada.runner.quality.model import Model, QualityPlan, Table, Unit, UnitTable
from levada.spec import Spec, Sql, Tagged, options_of

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
_WORDS = {bool: "boolean", int: "integer", float: "number", Sql: "SQL", typing.Any: "value"}


def _kind(annotation):
    if annotation in _WORDS:
        return _WORDS[annotation]
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if len(alternatives(annotation)) > 1:
        return " or ".join(_kind(each) for each in arguments if each is not type(None))
    if origin is typing.Literal:
        return ", ".join(f"`{each}`" for each in arguments if each)
    if origin is list:
        return f"list of {_kind(arguments[0])}"
    if isinstance(annotation, type) and issubclass(annotation, Tagged):
        return annotation.family.noun
    return "mapping" if origin is dict or issubclass(annotation, Spec | dict) else "text"


def _table(spec, inherited=(), prefix=""):
    rows = []
    for option in options_of(spec):
        nested = [each for each in alternatives(option.type) if isinstance(each, type) and issubclass(each, Spec)]
        if option.name in inherited:
            continue
        if option.name != "options":
            shown = isinstance(option.default, str | int) and option.default != ""
            default = "required" if option.required else f"`{option.default!r}`".replace("'", "") * shown
            default = default.replace("True", "true").replace("False", "false")
            cells = f"`{prefix}{option.key}`", _kind(option.type), default, option.help
            rows.append("| " + " | ".join(each.replace("|", "\\|") for each in cells) + " |")
        if nested and issubclass(spec, Tagged) and not issubclass(nested[0], Tagged | Incremental):
            rows += _table(nested[0], prefix=f"{option.key}.")
    return rows


def _section(title, spec, base=None, level="###"):
    inherited = {each.name for each in options_of(base)} if base else ()
    rows = _table(spec, inherited)
    table = ["| Key | Takes | Default | Meaning |", "|---|---|---|---|", *rows, ""] if rows else []
    return [f"{level} {title}", "", *([inspect.cleandoc(spec.__doc__), ""] if spec.__doc__ else []), *table]


def _members(family, base):
    names = {}
    for name, spec in family.members().items():
        if spec.__module__.startswith("levada.") and "<locals>" not in spec.__qualname__:
            names.setdefault(spec, []).append(f"`{name}`")
    ordered = sorted(names.items(), key=lambda each: each[1])
    return [line for spec, listed in ordered for line in _section(", ".join(listed), spec, base(spec))]


def page():
    lines = ["# Reference", "", "Every key of a pipeline and of a quality model, generated from its definition.", ""]
    lines += _section("The document", Document, level="##")
    for title, spec in (("A param", Param), ("`spark`", SparkBlock), ("`validations`", Validations)):
        lines += _section(title, spec)
    lines += _section("`validations.outputs`", Quarantine)
    lines += ["## Sources", "", "Each has a `format`, the keys here, and its format's options.", ""]
    lines += (
        _section("Every source", Source) + _section("`incremental`", Incremental) + _members(SOURCES, lambda _: Source)
    )
    lines += ["## Destinations", "", *_section("Every destination", Destination)]
    lines += _section("Every folder", FolderDestination, Destination)
    lines += _members(
        DESTINATIONS, lambda spec: FolderDestination if issubclass(spec, FolderDestination) else Destination
    )
    lines += [
        "## Steps",
        "",
        "Each has a `type`, and may have `skip_if_false`.",
        "",
        "| Key | Takes | Default | Meaning |",
    ]
    lines += ["|---|---|---|---|", *_table(Step), "", *_members(STEPS, lambda _: Step)]
    lines += ["## Rules", "", "Each has a `type`, and may have `targets`.", "", "| Key | Takes | Default | Meaning |"]
    lines += ["|---|---|---|---|", *_table(Rule), "", *_members(RULES, lambda _: Rule)]
    lines += _section("A quality model", Model, level="##")
    for title, spec in (("A table", Table), ("A plan", QualityPlan), ("A unit", Unit), ("A table of units", UnitTable)):
        lines += _section(title, spec)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
