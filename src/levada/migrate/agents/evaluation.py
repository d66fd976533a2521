"""Scores a model on expressions that the rules can translate: it is asked for each, and both versions are run."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from random import Random
from typing import Any, Literal, get_args

from msgspec import Struct

from levada.errors import LevadaError
from levada.migrate.agents.bench import RECIPES, Bench, sample_rows
from levada.migrate.agents.context import context_of, why_not_sent
from levada.migrate.agents.formulas import RESULT, formula_of, stored
from levada.migrate.agents.prompts import generating_prompt
from levada.migrate.agents.questions import ROWS, Question, RefusedError, expression_question, names_read
from levada.migrate.agents.replies import DeclinedError, answer_in
from levada.migrate.agents.scrubbing import scrubbed_text
from levada.migrate.conversion import Converted, convert_job
from levada.migrate.estate import exports_named, work_in
from levada.migrate.expressions import Scope, Value, column, condition, quoted_name, translate
from levada.migrate.expressions.values import BOOLEAN
from levada.migrate.files.layout import Slot
from levada.migrate.gaps import GapError
from levada.migrate.model import Job, Routine
from levada.migrate.readers import read_library
from levada.migrate.translation.answers import Answers, Site
from levada.models import Model, ModelError, Prompt, Usage

LIMIT = 50
Outcome = Literal["equal", "different", "stopped", "refused", "declined"]
_VOLATILE = re.compile(r"(?i)\b(?:current_\w+|now|rand|random|uuid)\b")


class Score(Struct, kw_only=True):
    job: str
    place: str
    original: str
    answer: str = ""
    outcome: Outcome
    detail: str = ""


class Evaluation(Struct, kw_only=True):
    model: str
    totals: dict[str, int]
    scores: list[Score]
    usage: Usage
    error: str | None = None
    """Why it ended early."""


class _Alone(Scope):
    """Each name is a column of the sample rows."""

    def __init__(self, site: Site, slots: list[Slot]) -> None:
        vars(self).update(site.scope.pipeline.language, dialect=site.scope.dialect)
        self._slots, self._library = {each.name.lower(): each for each in slots}, site.scope.pipeline.library

    def resolve(self, name: str) -> Value | None:
        slot = self._slots.get(name.lower())
        return column(slot.name, slot.type, slot.nullable) if slot else None

    def routine(self, name: str) -> Routine | None:
        return self._library.routines.get(name.lower())


class Hidden(Struct, kw_only=True):
    question: Question
    scope: _Alone
    expected: str
    context: dict[str, Any] = {}
    job: str = ""

    @property
    def prompt(self) -> Prompt:
        return generating_prompt(self.context)


class _Collecting(Answers):
    def __init__(self, seen: set[str]) -> None:
        self._seen, self.found = seen, list[Hidden]()

    def translated(self, site: Site) -> None:
        text, stage = site.original.strip(), site.scope.pipeline.stage
        # A Filter's clauses are in another language, and a copied column or a constant tests nothing.
        is_plain = names_read(text) in ([], [text]) or (stage and stage.type == "PxFilter")
        if is_plain or site.opening.logic in self._seen or scrubbed_text(text) != text:
            return
        self._seen.add(site.opening.logic)
        question = expression_question(site)
        scope = _Alone(site, question.inputs[ROWS])
        with suppress(GapError):
            value = condition(text, scope) if site.type == BOOLEAN else translate(text, scope, site.type)
            if question.mentioned and not _VOLATILE.search(value.sql) and not why_not_sent(question, ()):
                self.found.append(Hidden(question=question, scope=scope, expected=value.sql))


def hidden_expressions(paths: Iterable[str | os.PathLike[str]], limit: int = LIMIT, seed: int = 0) -> list[Hidden]:
    """A seeded sample of the distinct expressions. Each runs on some generated rows as the rules translate it."""
    named = [os.fspath(each) for each in paths]
    library, seen = read_library(exports := exports_named(named)), set[str]()
    found: list[tuple[Hidden, Converted]] = []
    for job, _ in work_in(exports, library, [], named):
        if isinstance(job, Job) and job.kind != "sequence":
            converted = convert_job(job, library, answers=(collecting := _Collecting(seen)))
            found += [(each, converted) for each in collecting.found]
    Random(seed).shuffle(found)
    chosen: list[Hidden] = []
    for each, converted in found:
        if len(chosen) < limit and next(_runs(each, each.expected, ()), None):
            each.context, each.job = context_of(each.question, (), converted), converted.job.name
            chosen.append(each)
    if not chosen:
        raise LevadaError(
            f"there is no expression in {', '.join(named)} that the rules translate and that reads a name"
        )
    return chosen


def _runs(hidden: Hidden, sql: str, more: Iterable[Slot]) -> Iterator[tuple[list[str], list[tuple[Any, ...]]]]:
    """For each kind of rows that the rules' version runs on: the inputs' names, and the inputs with both results."""
    question = hidden.question
    mentioned = [each for each in question.inputs[ROWS] if each.name in question.mentioned]
    slots = list({each.name: each for each in (*mentioned, *more)}.values())

    def run(given: Any, *results: str) -> list[tuple[Any, ...]]:
        columns = [*(quoted_name(each.name) for each in slots), *(f"{e} AS _{at}" for at, e in enumerate(results))]
        bench = Bench({ROWS: slots}, [{"type": "select", "columns": columns, "into": RESULT}], question.params)
        return bench.run(given, [RESULT])[RESULT]

    for recipe in RECIPES:
        given = sample_rows({ROWS: slots}, recipe, question.original)
        try:
            rows = run(given, hidden.expected, sql)
        except LevadaError as error:
            try:
                run(given, hidden.expected)
            except LevadaError:
                continue
            raise error from None
        yield [each.name for each in slots], rows


def _compared(hidden: Hidden, sql: str, slots: list[Slot]) -> tuple[Outcome, str]:
    try:
        for names, rows in _runs(hidden, sql, slots):
            for *given, expected, actual in rows:
                # A row is not taken on a null condition, as on a false one.
                if expected != actual and not (hidden.question.type == BOOLEAN and "true" not in (expected, actual)):
                    inputs = ", ".join(f"{name} = {each!r}" for name, each in zip(names, given, strict=False))
                    return "different", f"for {inputs} it gives {actual!r}, and the rules {expected!r}"
    except LevadaError as error:
        return "stopped", error.problems[0].message.partition("\n")[0]
    return "equal", ""


def _scored(hidden: Hidden, model: Model) -> Score:
    question, scope = hidden.question, hidden.scope
    score = Score(job=hidden.job, place=question.opening.name, original=question.original, outcome="refused")
    try:
        answer = answer_in(model.ask(hidden.prompt), model.name)
        score.answer, formula = answer.sql, formula_of(question, answer)
        given = [column(each.name, each.type, each.nullable) for each in formula.arguments]
        value = stored(formula.value(given, scope), question.type, scope)
    except (RefusedError, GapError) as error:
        score.outcome, score.detail = "declined" if isinstance(error, DeclinedError) else "refused", error.args[0]
    else:
        score.outcome, score.detail = _compared(hidden, value.sql, formula.arguments)
    return score


def evaluate(
    hidden: Iterable[Hidden], model: Model, progress: Callable[[Score], None] = lambda score: None
) -> Evaluation:
    """Each is asked for once, with no gap report and no review."""
    scores, failure = list[Score](), None
    try:
        for each in hidden:
            scores.append(_scored(each, model))
            progress(scores[-1])
    except ModelError as error:
        failure = str(error)
    counts = Counter(each.outcome for each in scores)
    totals = {"asked": len(scores), **{each: counts[each] for each in get_args(Outcome)}}
    return Evaluation(model=model.name, totals=totals, scores=scores, usage=model.usage, error=failure)
