"""What Levada reports when a document or its data is wrong: where, what, and what to do."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ClassVar

from msgspec import Struct, structs

from levada.portable.refusal import RefusalError

_EXCERPT_WIDTH = 100


class Location(Struct, frozen=True):
    """A place in a document or data file. Lines and columns start at 1; 0 means unknown."""

    file: str = ""
    line: int = 0
    column: int = 0
    width: int = 1
    source_line: str = ""
    part: str = ""
    """The step, rule or destination, such as `step 3 (filter)`."""

    def __str__(self) -> str:
        position = ":".join(str(piece) for piece in (self.file, self.line, self.column) if piece)
        return ": ".join(piece for piece in (position, self.part) if piece)

    def within(self, part: str) -> Location:
        return structs.replace(self, part=part)

    def narrowed(self, fragment: str) -> Location:
        """The first word within this place that spells `fragment`, or else all of it."""
        word = re.compile(rf"(?<!\w){re.escape(fragment)}(?!\w)")
        found = fragment and word.search(self.source_line, max(self.column - 1, 0), self.column + self.width)
        return structs.replace(self, column=found.start() + 1, width=len(fragment)) if found else self

    def excerpt(self) -> list[str]:
        if not self.source_line.strip():
            return []
        offset = max(self.column - 1, 0)
        start = max(offset - _EXCERPT_WIDTH // 2, 0) if len(self.source_line) > _EXCERPT_WIDTH else 0
        shown = self.source_line[start : start + _EXCERPT_WIDTH].replace("\t", " ").rstrip()
        lines = [f"{self.line:>5} | {shown}"]
        if self.column:
            carets = "^" * max(min(self.width, len(shown) - offset + start), 1)
            lines.append(f"      | {' ' * (offset - start)}{carets}")
        return lines


class Problem(Struct, frozen=True):
    message: str
    location: Location | None = None
    hint: str = ""

    def __str__(self) -> str:
        place = str(self.location or "")
        lines = [f"{place}: {self.message}" if place else self.message]
        lines += self.location.excerpt() if self.location else []
        lines += [f"  {self.hint}"] if self.hint else []
        return "\n".join(lines)


class Absence(Problem, frozen=True):
    """Data that is not there, and that an earlier task of a workflow may make."""


class LevadaError(Exception):
    """One or more problems that the user can mend."""

    problem_kind: ClassVar[type[Problem]] = Problem

    def __init__(self, message: str, location: Location | None = None, hint: str = "") -> None:
        super().__init__(message)
        self.problems = [self.problem_kind(message, location, hint)]

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    @staticmethod
    def of(problems: Iterable[Problem]) -> LevadaError:
        error = LevadaError("")
        error.problems = list(dict.fromkeys(problems))
        return error

    def locate(self, location: Location | None) -> None:
        """Give a place to the problems that have none yet."""
        place = location and location.narrowed(getattr(self, "fragment", ""))
        self.problems = [structs.replace(each, location=each.location or place) for each in self.problems]


class UnsupportedError(LevadaError):
    """Valid on Spark, but the embedded engine cannot promise the same answer."""


class GuessMissedError(LevadaError):
    """A row beyond the sample does not fit the inferred types, so they have to come from every row."""


_origin: ContextVar[Location | None] = ContextVar("origin", default=None)
current_origin = _origin.get


@contextmanager
def located(location: Location | None) -> Iterator[None]:
    """Attribute the errors raised and the plan nodes built inside the block to `location`."""
    token = _origin.set(location or _origin.get())
    try:
        yield
    except LevadaError as error:
        error.locate(location)
        raise
    except RefusalError as refusal:
        raise LevadaError(refusal.message, location, refusal.hint) from None
    finally:
        _origin.reset(token)


def near_match(name: str, candidates: Iterable[str], cutoff: float = 0.6) -> str | None:
    import difflib

    by_folded = {candidate.lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(name.lower()[:200], by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def suggestion(name: str, candidates: Iterable[str], listed_as: str = "") -> str:
    """A hint that names the closest candidate and, given a heading, lists them."""
    known = list(dict.fromkeys(candidates))
    match = near_match(name, known)
    sentences = [f'Did you mean "{match}"?'] if match else []
    if listed_as and known:
        more = f" and {len(known) - 30} more" if len(known) > 30 else ""
        sentences.append(f"{listed_as}: {', '.join(known[:30])}{more}.")
    return " ".join(sentences)


def install_hint(extra: str) -> str:
    return pip_hint(f'"levada[{extra}]"')


def pip_hint(requirements: str) -> str:
    """Names this interpreter: the `pip` on the PATH may be another's, which would look for Levada on PyPI."""
    import shlex
    from importlib.util import find_spec

    python = shlex.quote(sys.executable)
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return f"Install it with: {install} {requirements}"
