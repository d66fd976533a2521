"""What conversion could not translate."""

from __future__ import annotations

import hashlib
from typing import Any, Literal

from msgspec import Struct

from levada.migrate.assumptions import Assumption

GapKind = Literal["stage", "setting", "expression", "function", "routine", "link", "parameter", "command", "check"]

OVERRIDES_FILE = "overrides.yaml"


def fingerprint(*logic: str) -> str:
    """It starts with a letter, so that YAML never takes it for a number."""
    lines = (line.strip() for each in logic for line in each.strip().splitlines())
    return "L" + hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:10]


class Opening(Struct, frozen=True):
    """What an override for a gap has to name."""

    kind: Literal["expression", "stage", "routine", "setting"]
    name: str
    logic: str
    """The fingerprint of what the export has there."""
    takes: tuple[str, ...] = ()
    """A routine's arguments, or a stage's input links."""
    gives: tuple[str, ...] = ()
    """A stage's output links."""


class Answer(Struct, kw_only=True, omit_defaults=True):
    """Spark SQL or native steps. A setting's has neither, and a note that says why it does not matter."""

    by: Literal["person", "model"]
    model: str = ""
    sql: str = ""
    steps: list[dict[str, Any]] = []
    arguments: list[str] = []
    """A routine's, each `name` or `name type`, where they are not as the export has them."""
    note: str = ""


class Fault(Struct, frozen=True):
    kind: Literal["compilation", "semantic", "metadata"]
    text: str
    private: str = ""
    """What the user's recorded data showed, which is never sent to a model."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}" + f" ({self.private})" * bool(self.private)


class Attempt(Struct):
    """An answer that was not accepted."""

    answer: Answer
    faults: list[Fault]


class Filled(Struct, kw_only=True):
    """A gap that an answer fills."""

    opening: Opening
    answer: Answer
    original: str = ""
    stages: list[str] = []
    notes: list[str] = []
    """What the checks could not show."""

    def __str__(self) -> str:
        what = f"the {self.opening.kind} {self.opening.name}"
        by_model = f"REVIEW: {what} was written by the model {self.answer.model}"
        return by_model if self.answer.by == "model" else f"{what} comes from an override"


class GapError(Exception):
    """Raised by a rule that cannot translate something faithfully. The converter records it and goes on."""

    def __init__(self, kind: GapKind, subject: str, reason: str) -> None:
        """`subject` is the same in every job that has this gap, such as a function's name, so that gaps rank."""
        super().__init__(reason)
        self.kind, self.subject, self.reason = kind, subject, reason
        self.opening: Opening | None = None


def no_key(what: str = "key") -> GapError:
    return GapError("setting", "no key", f"the stage has no {what}, so it does not compile")


class Gap(Struct, kw_only=True):
    id: str
    """`stage`, `stage/link` or `stage/link/column`: the same whenever the job is converted."""
    kind: GapKind
    subject: str
    reason: str
    stage: str = ""
    original: str = ""
    """The expression or setting, as the export has it."""
    opening: Opening | None = None
    """None where no override can fill it."""
    attempts: list[Attempt] = []
    not_sent: str = ""
    """Why the model was not asked."""

    def __str__(self) -> str:
        return f"{self.id}: {self.reason}" if self.id else self.reason


class Findings:
    """One job's gaps, and the assumptions that its translation rests on, each with the stages concerned."""

    def __init__(self) -> None:
        self.gaps: list[Gap] = []
        self.filled: dict[Opening, Filled] = {}
        self.assumptions: dict[Assumption, list[str]] = {}
        self.stage = ""
        """The stage being translated."""

    def assume(self, assumption: Assumption) -> None:
        stages = self.assumptions.setdefault(assumption, [])
        if self.stage and self.stage not in stages:
            stages.append(self.stage)

    def fill(self, filled: Filled) -> None:
        stages = self.filled.setdefault(filled.opening, filled).stages
        if self.stage and self.stage not in stages:
            stages.append(self.stage)

    def marks(self, stage: str) -> list[str]:
        return [str(each) for each in self.filled.values() if stage in each.stages]

    def place(self, *within: str) -> str:
        return "/".join(filter(None, (self.stage, *within)))

    def gap(self, error: GapError, *within: str, original: str = "") -> Gap:
        gap = Gap(
            id=self.place(*within),
            kind=error.kind,
            subject=error.subject,
            reason=error.reason,
            stage=self.stage,
            original=original,
            opening=error.opening,
        )
        if gap not in self.gaps:
            self.gaps.append(gap)
        return gap
