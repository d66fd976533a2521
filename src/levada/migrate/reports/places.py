"""Names the files and tables of a job so that two jobs' names for one of them are equal."""

from __future__ import annotations

import re

from levada.migrate.model import Job, Library
from levada.migrate.translation.ends import End
from levada.migrate.translation.parameters import FROM_PROJECT, REFERENCE, Parameters


class Places:
    def __init__(self, job: Job, library: Library) -> None:
        self._job, self._parameters = job, Parameters(job, library)

    def resolved(self, written: str) -> str:
        """With each `#parameter#` at its default, if it has one."""
        return re.sub(REFERENCE, self._default, written)

    def _default(self, reference: re.Match[str]) -> str:
        if reference[1].lower() == "dsjobname":
            return self._job.name
        found = self._parameters.find(reference[1])
        is_known = found and found[1].default not in FROM_PROJECT and found[1].default
        return is_known or f"#{reference[1].rpartition('.')[2]}#"

    def of(self, end: End) -> list[str]:
        if end.medium in ("generated", "state"):
            return []
        if end.medium == "database":
            names = end.tables or [end.location] * bool(end.location)
            return ["table " + re.sub(r'["`\[\]]', "", self.resolved(each)).strip().upper() for each in names]
        paths = (self.resolved(each).strip().replace("\\", "/") for each in end.location.splitlines())
        return ["file " + _one_spelling(each) for each in paths if each]


def _one_spelling(path: str) -> str:
    path = re.sub(r"(?<!:)//+|(?<=^\w:)//+", "/", path)
    return path.lower() if re.match("[A-Za-z]:", path) else path
