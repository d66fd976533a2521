"""Gives one conversion its answers, and notes the questions that are still open."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import structs

from levada.migrate.agents.formulas import Formula, formula_of, stored
from levada.migrate.agents.questions import (
    Question,
    RefusedError,
    expression_question,
    routine_question,
    stage_question,
)
from levada.migrate.agents.replacements import mentions_order, replace_stage, replacement_of
from levada.migrate.expressions import Scope, Value, assign
from levada.migrate.gaps import Answer, Fault, Filled, Findings, GapError, Opening
from levada.migrate.model import Library, Routine, Stage
from levada.migrate.stages.base import Need
from levada.migrate.translation.answers import Answers, Site
from levada.migrate.translation.pipeline import Pipeline


class Filling(Answers):
    """Each answer is checked again where it enters, so none can enter unchecked."""

    def __init__(self, answers: Mapping[Opening, Answer]) -> None:
        self._answers = answers
        self._stages = {each.name: each for each in answers if each.kind == "stage"}
        self._formulas: dict[Opening, Formula] = {}
        self.open: dict[Opening, Question] = {}
        self.refused: dict[Opening, list[Fault]] = {}

    def _fill(self, opening: Opening, original: str, findings: Findings, *stages: str) -> None:
        findings.fill(Filled(opening=opening, answer=self._answers[opening], original=original, stages=list(stages)))

    def with_routines(self, library: Library, findings: Findings) -> Library:
        routines = dict(library.routines)
        for opening in (each for each in self._answers if each.kind == "routine"):
            routine = routines.get(opening.name.lower()) or Routine(name=opening.name)
            translation = partial(self._called, routine_question(opening.name, library), findings)
            routines[opening.name.lower()] = structs.replace(routine, translation=translation)
        return structs.replace(library, routines=routines)

    def _called(self, question: Question, findings: Findings, arguments: Sequence[Value], scope: Scope) -> Value:
        opening = question.opening
        if opening not in self._formulas:
            self._formulas[opening] = formula_of(question, self._answers[opening])
        formula = self._formulas[opening]
        if len(arguments) != len(formula.arguments):
            reason = (
                f"{opening.name} is given {len(arguments)} argument(s), and its answer has {len(formula.arguments)}"
            )
            raise GapError("routine", opening.name, reason)
        given = [assign(each, slot.type, scope) for each, slot in zip(arguments, formula.arguments, strict=True)]
        self._fill(opening, question.original, findings)
        return formula.value(given, scope)

    def expression(self, site: Site) -> Value | None:
        question, scope = expression_question(site), site.scope
        opening = question.opening
        if opening not in self._answers:
            self.open[opening] = question
            return None
        try:
            formula = formula_of(question, self._answers[opening])
            given = [scope.resolve(each.name) or scope.rows.field(each.name).value for each in formula.arguments]
            value = stored(formula.value(given, scope), site.type, scope)
        except (RefusedError, GapError) as error:
            self._refuse(opening, error)
            return None
        self._fill(opening, site.original, scope.pipeline.findings)
        return value

    def _refuse(self, opening: Opening, error: RefusedError | GapError) -> None:
        self.refused[opening] = error.faults if isinstance(error, RefusedError) else [Fault("metadata", error.reason)]

    def order_need(self, stage: Stage, further: Need) -> Need | None:
        if stage.name not in self._stages:
            return None
        return Need.ALWAYS if mentions_order(self._answers[self._stages[stage.name]]) else further

    def stage(self, stage: Stage, pipeline: Pipeline) -> bool:
        if not (opening := self._stages.get(stage.name)):
            return False
        question = stage_question(stage, pipeline)
        try:
            replace_stage(stage, replacement_of(question, self._answers[opening]), pipeline)
        except (RefusedError, GapError) as error:
            self._refuse(opening, error)
            return False
        self._fill(opening, question.original, pipeline.findings)
        return True

    def stage_has_gaps(self, stage: Stage, pipeline: Pipeline) -> None:
        question = stage_question(stage, pipeline)
        self.open[question.opening] = question

    def settings(self, findings: Findings) -> None:
        for gap in list(findings.gaps):
            if gap.opening and gap.opening.kind == "setting":
                if gap.opening in self._answers:
                    findings.gaps.remove(gap)
                    self._fill(gap.opening, gap.original, findings, *filter(None, [gap.stage]))
                else:
                    self.open[gap.opening] = Question(opening=gap.opening, original=gap.original)
