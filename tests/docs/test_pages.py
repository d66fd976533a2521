"""The manual's links, and the names that it uses."""

import re
import tomllib

import pytest

from tests.docs import reference
from tests.docs.pages import PAGES, README, ROOT, anchors, code_spans, links


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run: ./dev python -m tests.docs.reference"


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = (page.parent / path).resolve() if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda each: each.name)
def test_links_lead_somewhere(page):
    assert [each for each in links(page) if not each.startswith("https:") and not leads_somewhere(page, each)] == []


def test_the_readme_lists_every_page():
    assert [each.name for each in PAGES if each != README and f"docs/{each.name}" not in links(README)] == []


def test_the_extras_that_the_manual_names_exist():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    text = "".join(each.read_text(encoding="utf-8") for each in PAGES)
    named = {name for each in re.findall(r'(?:levada|"\.)\[([\w,]+)\]', text) for name in each.split(",")}
    assert named and named <= extras.keys()


def test_the_flags_that_the_manual_names_exist():
    source = "".join(each.read_text(encoding="utf-8") for each in (ROOT / "src/levada/cli").rglob("*.py"))
    spans = [each for page in PAGES for each in code_spans(page) if each.startswith(("--", "levada "))]
    named = {flag for each in spans for flag in re.findall(r"--[a-z][a-z-]+", each)}
    of_other_programs = {"--help", "--extra", "--group"}
    assert {each for each in named if f'"{each}"' not in source} <= of_other_programs
