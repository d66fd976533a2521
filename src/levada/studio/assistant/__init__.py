"""Drafts, explains and fixes a pipeline with the model that the Studio was started with. It writes no file."""

from __future__ import annotations

from levada.errors import LevadaError
from levada.models import open_model
from levada.studio.assistant.conversation import Conversation, Outcome, Question, problems_in
from levada.studio.project import Project
from levada.studio.requests import Draft
from levada.studio.routing import Area

area = Area("assistant")
MOST_CHARACTERS = 100_000


@area.post("ask")
def ask(project: Project, asked: Question) -> Outcome:
    project.resolve(asked.path)
    if not project.model:
        raise LevadaError("no model is configured", hint="Start the Studio with --model bedrock:ID or openai:ID.")
    if len(asked.text) + len(asked.request) > MOST_CHARACTERS:
        raise LevadaError(f"the assistant takes a document and request of up to {MOST_CHARACTERS:,} characters")
    model = open_model(project.model)
    outcome = Conversation(project, model, asked).outcome()
    outcome.usage = str(model.usage)
    return outcome


@area.post("check")
def check_held(project: Project, asked: Draft) -> object:
    """For a held proposal, once the user has seen what its check reaches."""
    return {"problems": problems_in(project, asked)}
