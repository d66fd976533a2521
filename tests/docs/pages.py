"""The manual's pages, as their code blocks, links and anchors."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


@dataclass
class Block:
    """A fenced block. The words after its language, which a reader does not see, say how it is tested.

    | Word | The block |
    |---|---|
    | a file name | is saved under that name, for the commands below it |
    | `in=FILE` | is a part of that document. By default, a part is put into `pipeline.yaml` |
    | `at=KEY.KEY` | goes under those keys |
    | `check` | needs a server, a model or a person, so it is parsed and not run |
    | `spark` | runs only in the Spark suite |
    | `exempt` | is not tested |
    """

    line: int
    language: str
    words: list[str]
    text: str

    @property
    def file(self):
        return next((each for each in self.words if "." in each and "=" not in each), None)

    def setting(self, name, default=""):
        return next((each.partition("=")[2] for each in self.words if each.startswith(f"{name}=")), default)


@functools.cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page):
    fences = [(each, each.info.split() or ["text", "exempt"]) for each in _tokens(page) if each.type == "fence"]
    return [Block(each.map[0] + 1, language, words, each.content) for each, (language, *words) in fences]


def links(page):
    return [target for each in _inline(page) if (target := each.attrGet("href") or each.attrGet("src"))]


def code_spans(page):
    return [each.content for each in _inline(page) if each.type == "code_inline"]


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = _tokens(page)
    titles = [tokens[index + 1].content for index, each in enumerate(tokens) if each.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles}
