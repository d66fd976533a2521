"""Views: named data that lasts as long as the process."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import field

from levada.connectors.base import DESTINATIONS, SOURCES, Destination, Options, Source
from levada.errors import Absence, UnsupportedError, suggestion
from levada.plan.nodes import Node

VIEWS: dict[str, Node] = {}
"""By lower-case name. A global view's starts with `global_temp.`."""


class UnknownViewError(UnsupportedError):
    """Spark's catalog may have it, unless it looks like a slip."""

    problem_kind = Absence

    def __init__(self, name: str, known: list[str]) -> None:
        super().__init__(f'there is no view "{name}"', hint=suggestion(name, known, "Views here"))
        self.fragment = name


def qualified(name: str, scope: str) -> str:
    return f"global_temp.{name}" if scope == "global" and "." not in name else name


class ViewOptions(Options, kw_only=True):
    scope: Annotated[Literal["session", "global"], "A global view's name starts with `global_temp.`."] = "session"
    cache: Annotated[bool, "On Spark, whether a written view is cached. The embedded engine always stores it."] = True


@SOURCES.member("view")
class ViewSource(Source, kw_only=True):
    """A view that an earlier run in this process wrote or, on Spark, any table in the catalog."""

    options: Annotated[ViewOptions, "The view's scope."] = field(default_factory=ViewOptions)

    def validate(self) -> None:
        super().validate()
        if len(self.path) > 1 or self.schema or self.rejects:
            raise self.refuse("a view has one name, and takes neither schema nor rejects")

    @property
    def name(self) -> str:
        return qualified(self.path[0], self.options.scope)


@DESTINATIONS.member("view")
class ViewDestination(Destination, kw_only=True):
    """A view for later runs in this process. It is always replaced."""

    options: Annotated[ViewOptions, "The view's scope."] = field(default_factory=ViewOptions)

    def validate(self) -> None:
        super().validate()
        if self.mode not in (None, "overwrite"):
            raise self.refuse(f"a view is always replaced, so its mode cannot be {self.mode}")

    @property
    def name(self) -> str:
        return qualified(self.path, self.options.scope)
