"""Quality models: checking a draft, running a plan, and reading and deciding on the ledger's findings."""

from __future__ import annotations

import os
import shutil
import tempfile
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, structs
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, HTMLResponse

from levada.document.params import Bindings
from levada.document.tree import plain_text
from levada.errors import LevadaError
from levada.quality.ledger.results import Scorecard, Selection, Status, shown_value
from levada.studio.looking import HELD, looking
from levada.studio.project import Project
from levada.studio.requests import Draft, WithParams
from levada.studio.routing import Area

if TYPE_CHECKING:
    from levada.runner.quality import Quality

area = Area("quality")
MOST_ROWS = 1000
_Shape = TypeVar("_Shape")


class Suggesting(Draft, kw_only=True):
    table: str


class Scope(WithParams, kw_only=True):
    plan: str | None = None
    period: str | None = None
    level: str | None = None
    table: str | None = None


class Running(Scope, kw_only=True):
    carry_exceptions: bool = False


class Chosen(Scope, kw_only=True):
    rules: list[str] = []
    statuses: tuple[Status, ...] = ("open",)
    ids: list[str] = []
    where: str | None = None
    search: str | None = None
    sort: str | None = None
    descending: bool = False

    @property
    def selection(self) -> Selection:
        shared = {*Selection.__struct_fields__} & {*self.__struct_fields__}
        return Selection(**{name: getattr(self, name) for name in shared})


class Paged(Chosen, kw_only=True):
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=0)] = 200


class Deciding(Chosen, kw_only=True):
    action: Literal["accept", "reopen"]
    reason: str = ""
    expires: str | None = None


class Exporting(Chosen, kw_only=True):
    format: Literal["csv", "xlsx", "parquet", "jsonl"] = "csv"


def _opened(project: Project, asked: WithParams) -> Quality:
    from levada.runner.quality import Quality

    model = Quality(project.relative(project.resolve(asked.path)), asked.params)
    with looking(project):
        project.resolve(model.ledger.folder)
    return model


@area.get("definitions")
def model_definitions(project: Project) -> object:
    from levada.runner.quality.model import Model
    from levada.studio.pipelines.definitions import definitions

    return definitions(Model)


@area.post("check")
def check(project: Project, asked: Draft) -> object:
    from levada.runner.quality.checking import check_model
    from levada.studio.pipelines import draft
    from levada.studio.pipelines.analysis import findings as explained
    from levada.studio.quality.tables import columns_of, without_rules

    request = asked.to_check()
    with looking(project, {asked.path: asked.text}, asked.is_trusted):
        checked = check_model(request)
    with looking(project, {asked.path: without_rules(asked.path, asked.text)}, asked.is_trusted):
        columns = columns_of(request)
    # A fix is offered only for a place of this kind. The page works out its keys from the line and column.
    errors = [
        structs.replace(each, location=each.location and draft.Pointed(*structs.astuple(each.location)))
        for each in checked.problems
        if not each.message.endswith(HELD)
    ]
    whole, bindings = draft.Draft(path=asked.path, text=asked.text), Bindings({})
    problems = explained(errors, "error", whole, bindings)
    problems += explained(checked.warnings, "warning", whole, bindings)
    return {"problems": problems, "is_held": len(errors) < len(checked.problems), "columns": columns}


@area.post("checked")
def checked(project: Project, asked: Chosen) -> object:
    from levada.studio.quality.tables import checked_rows

    model = _opened(project, asked)
    card = model.ledger.scorecard(asked.plan, asked.period, asked.level)
    levels = [each.level for each in card.levels] if asked.level else []
    with looking(project, is_trusted=True):
        return checked_rows(model.request, card.period, asked.table or "", levels, next(iter(asked.rules), None))


@area.post("suggest")
def suggest_rules(project: Project, asked: Suggesting) -> object:
    from levada.runner.quality.suggest import suggest

    project.resolve(asked.path)
    with looking(project, {asked.path: asked.text}, is_trusted=True):
        found = suggest(asked.path, params=asked.params)
    return {
        "keys": _as_written(found.keys.get(asked.table, [])),
        "rules": [structs.replace(e, rule=_as_written(e.rule)) for e in found.rules if e.table == asked.table],
        "warnings": [each for each in found.warnings if each.startswith(f"{asked.table} ")],
    }


def _as_written(value: Any) -> Any:
    """Text from data holds no placeholder."""
    if isinstance(value, dict):
        return {key: _as_written(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_as_written, value)]
    return plain_text(value) if isinstance(value, str) else value


@area.post("run")
def run(project: Project, asked: Running) -> Scorecard:
    model = _opened(project, asked)
    with looking(project, is_trusted=True):
        return model.run(asked.plan, asked.period, level=asked.level, carry_exceptions=asked.carry_exceptions)


@area.post("monitor")
def monitor(project: Project, asked: Scope) -> object:
    """The levels ignore the chosen level, and the tables the chosen table, so that another can be chosen."""
    ledger = _opened(project, asked).ledger
    if not (plans := ledger.plans()):
        return None
    plan = asked.plan if asked.plan in plans else plans[0]
    whole = ledger.scorecard(plan, asked.period if asked.period in ledger.periods(plan) else None)
    level = asked.level if any(each.level == asked.level for each in whole.levels) else None
    table = asked.table if any(each.name == asked.table for each in whole.tables) else None
    trend = ledger.trend(plan, level, table)
    card = structs.replace(
        next(each for each in trend if each.period == whole.period),
        levels=(ledger.scorecard(plan, whole.period, None, table) if table else whole).levels,
        tables=(ledger.scorecard(plan, whole.period, level) if level else whole).tables,
    )
    points = [{"period": each.period, "score": each.score, "errors": each.errors} for each in trend]
    return {"plans": plans, "table": table, "card": card, "trend": points}


@area.post("findings")
def findings(project: Project, asked: Paged) -> object:
    ledger = _opened(project, asked).ledger
    page = ledger.findings(asked.selection, asked.sort, asked.descending, asked.offset, min(asked.limit, MOST_ROWS))
    for each in page.findings:
        # A browser would round a long integer.
        each.values = {name: shown_value(value) for name, value in each.values.items()}
        each.key = {name: shown_value(value) for name, value in each.key.items()}
    return page


@area.post("decide")
def decide(project: Project, asked: Deciding) -> object:
    ledger = _opened(project, asked).ledger
    if asked.action == "reopen":
        return ledger.reopen(asked.selection, asked.reason)
    return ledger.accept(asked.selection, asked.reason, expires=asked.expires)


class Encoded(Struct):
    """A download is a plain link, so what it asks for is JSON in the query string."""

    request: str


@area.get("export")
def export(project: Project, asked: Encoded) -> FileResponse:
    from levada.runner.quality.exporting import export as write

    chosen = _decoded(asked, Exporting)
    model, folder = _opened(project, chosen), tempfile.mkdtemp(prefix="levada-")
    path = os.path.join(folder, f"findings.{chosen.format}")
    try:
        request = structs.replace(model.request, params={}, engine="embedded")
        write(model.ledger, chosen.selection, path, request, chosen.sort, chosen.descending)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(path, filename=os.path.basename(path), background=BackgroundTask(shutil.rmtree, folder))


@area.get("report")
def report(project: Project, asked: Encoded) -> HTMLResponse:
    scope = _decoded(asked, Scope)
    page = _opened(project, scope).report(scope.plan, scope.period)
    return HTMLResponse(page, headers={"Content-Disposition": 'attachment; filename="quality-report.html"'})


def _decoded(asked: Encoded, shape: type[_Shape]) -> _Shape:
    try:
        return msgspec.json.decode(asked.request, type=shape)
    except msgspec.DecodeError as error:
        raise LevadaError(f"the request is malformed: {error}") from None
