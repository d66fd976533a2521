"""Spark's errors, thousands of characters long, as one located sentence."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from levada.errors import LevadaError, Location, current_origin
from levada.plan.nodes import Node


def is_sparks(error: BaseException) -> bool:
    return type(error).__module__.startswith(("pyspark", "py4j"))


def reason(error: BaseException) -> str:
    text = str(error)
    if raised := re.search(r"(?s)\[USER_RAISED_EXCEPTION\] (.{1,600}?) SQLSTATE", text):
        return raised[1]
    causes = re.findall(r"(?m)^(?:Caused by:|:| +\d+\.) [\w.$]+: (.+)", text)
    classified = re.findall(r"\[[A-Z_.]{6,}\] (.+)", text)
    specific = [
        each
        for each in classified
        if not re.match("Task failed|Multiple failures|Encountered error while reading", each)
    ]
    line = next(iter(specific or causes[::-1] or classified), text.strip().partition("\n")[0])
    return re.sub(r"\s*(SQLSTATE: \w+.*|; line \d+ pos \d+;?)$", "", line)[:600]


def _origin(error: BaseException, among: Iterable[Node]) -> Location | None:
    """Spark quotes the SQL that failed, which is the author's own."""
    quoted = re.search(r"== SQL ?\(.*?\) ==\n(.+)", str(error))
    fragment = quoted[1].strip(". ") if quoted else ""
    for node in among if fragment else ():
        texts = [getattr(node, "text", None), *(each.text for each in getattr(node, "items", ()))]
        if any(text and (fragment in text or text in fragment) for text in texts):
            return node.origin
    return None


@contextmanager
def explained(among: Iterable[Node] = ()) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_sparks(error):
            raise
        raise LevadaError(reason(error), _origin(error, among) or current_origin()) from error
