"""The Python API of quality models."""

from __future__ import annotations

import datetime
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from levada.document.load import Written
from levada.document.params import Bindings
from levada.quality.ledger import Decision, Ledger, Page, Scorecard, Selection
from levada.quality.ledger.book import folder_name
from levada.runner.history.store import FOLDER
from levada.runner.job import Request
from levada.runner.quality.loading import folder_of, model_name
from levada.runner.running.actions import Monitor
from levada.runner.running.run import reported

if TYPE_CHECKING:
    from levada.runner.inspection import CheckResult
    from levada.runner.quality.exporting import Target

_LISTS = {"rule": "rules", "status": "statuses", "key": "keys", "id": "ids"}


def _selection(plan: str | None, period: object, chosen: Mapping[str, Any]) -> Selection:
    fields: dict[str, Any] = {
        _LISTS.get(key, key): [value] if key in _LISTS else value for key, value in chosen.items()
    }
    fields = {k: [v] if k in _LISTS.values() and isinstance(v, str) else v for k, v in fields.items()}
    return Selection(plan=plan, period=_text(period), **fields)


def _text(value: object) -> str | None:
    return None if value is None else str(value)


class Quality:
    """A model, as a path or a dict, and its ledger. Its methods raise `LevadaError`, but not for a rule's error.

    `settings` are `engine`, `spark`, `memory_limit` and `threads`, as for `Levada`. Wherever a method takes `chosen`,
    those are the fields of a `Selection`, or `rule`, `status`, `key` and `id` for one of each.
    """

    def __init__(self, model: Written, params: Mapping[str, object] | None = None, **settings: Any) -> None:
        self.request = Request(document=model, params=params or {}, **settings)

    @cached_property
    def ledger(self) -> Ledger:
        with reported(bindings := Bindings(self.request.params)):
            name = bindings.redact(model_name(self.request.document, bindings))
        folder = os.path.join(folder_of(self.request.document), FOLDER, "quality", folder_name(name))
        return Ledger(os.path.abspath(folder), name)

    @property
    def name(self) -> str:
        return self.ledger.model

    def check(self) -> CheckResult:
        """Find the model's mistakes without running it."""
        from levada.runner.quality.checking import check_model

        return check_model(self.request)

    def run(
        self,
        plan: str | None = None,
        period: str | int | None = None,
        *,
        level: str | None = None,
        rules: Sequence[str] = (),
        carry_exceptions: bool = False,
        monitor: Monitor | None = None,
    ) -> Scorecard:
        """Check a period, or only one level or some rules of it, and record what is found."""
        from levada.runner.quality.planning import ModelJob
        from levada.runner.quality.run import Asked, PlanRun

        codes = [rules] if isinstance(rules, str) else rules
        asked = Asked(
            plan=plan, period=_text(period), level=_text(level), rules=codes, carry_exceptions=carry_exceptions
        )
        with reported(bindings := Bindings(self.request.params)):
            return PlanRun(ModelJob(self.request, bindings), self.ledger, asked, monitor or Monitor()).run()

    def scores(self, plan: str | None = None, period: str | int | None = None, **within: str | None) -> Scorecard:
        """The figures as they stand, within a `level`, `table` or `category`. Nothing is run."""
        return self.ledger.scorecard(plan, _text(period), **within)

    def trend(self, plan: str | None = None, **within: str | None) -> list[Scorecard]:
        """The figures of each period, oldest first."""
        return self.ledger.trend(plan, **within)

    def rows(
        self,
        plan: str | None = None,
        period: str | int | None = None,
        *,
        sort: str | None = None,
        descending: bool = False,
        offset: int = 0,
        limit: int | None = None,
        **chosen: Any,
    ) -> Page:
        """Findings; by default, all the open ones."""
        return self.ledger.findings(_selection(plan, period, chosen), sort, descending, offset, limit)

    def export(
        self,
        to: Target,
        plan: str | None = None,
        period: str | int | None = None,
        *,
        sort: str | None = None,
        descending: bool = False,
        **chosen: Any,
    ) -> int:
        """Write findings to a file, or to a destination as a pipeline states it, and give their number."""
        from levada.runner.quality.exporting import export

        return export(self.ledger, _selection(plan, period, chosen), to, self.request, sort, descending)

    def report(self, plan: str | None = None, period: str | int | None = None, *, rows: int = 100) -> str:
        """One offline HTML page, of every plan by default. It holds the first `rows` of each rule and status."""
        from levada.runner.quality.report import html_report

        model = self.request.document
        return html_report(
            self.ledger, plan, _text(period), rows, "MODEL" if isinstance(model, Mapping) else str(model)
        )

    def junit(self, plan: str | None = None, period: str | int | None = None) -> str:
        """JUnit XML, with a test case for each rule."""
        from levada.runner.quality.report import junit_report

        return junit_report(self.ledger, plan, _text(period))

    def accept(
        self,
        plan: str | None = None,
        period: str | int | None = None,
        *,
        reason: str,
        by: str | None = None,
        expires: datetime.date | str | None = None,
        **chosen: Any,
    ) -> Decision:
        """Make exceptions of open findings."""
        return self.ledger.accept(_selection(plan, period, chosen), reason, by, expires)

    def reopen(
        self,
        plan: str | None = None,
        period: str | int | None = None,
        *,
        reason: str = "",
        by: str | None = None,
        **chosen: Any,
    ) -> Decision:
        """Make exceptions open findings again."""
        return self.ledger.reopen(_selection(plan, period, chosen), reason, by)
