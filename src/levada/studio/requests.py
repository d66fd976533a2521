"""What the page says about a document, in every area."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from levada.portable.params import Typed
from levada.runner.job import Request


class Named(Struct, kw_only=True):
    path: str


class WithParams(Named, kw_only=True):
    params: dict[str, Any] = {}
    """They come from text boxes, and are read as `--param` reads them."""

    def __post_init__(self) -> None:
        self.params = {name: Typed(each) if isinstance(each, str) else each for name, each in self.params.items()}


class Draft(WithParams, kw_only=True):
    """A document as it stands in the editor."""

    text: str
    is_trusted: bool = False
    """The user lets it reach the databases and remote sources that it names."""

    def to_check(self) -> Request:
        return Request(document=self.path, params=self.params, engine="auto" if self.is_trusted else "embedded")
