"""The Spark session settings that change what an expression means."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Literal

from msgspec import Struct, field, structs

Mode = Literal["ansi", "legacy", "try"]
_UTC_NAMES = {"UTC", "Etc/UTC", "Etc/GMT", "GMT", "Z", "UCT", "Etc/UCT", "Universal", "Etc/Universal", "+00:00"}


def machine_time_zone() -> str:
    """The zone that a JVM started here would take as its default."""
    name = os.environ.get("TZ", "").lstrip(":") or os.path.realpath("/etc/localtime")
    name = name.rpartition("zoneinfo/")[2]
    return "UTC" if name.startswith("/") else name


class Settings(Struct, frozen=True):
    ansi: bool = True
    time_zone: str = "UTC"
    now: int = field(default_factory=lambda: time.time_ns() // 1000)
    """Microseconds since 1970: one value for the whole run."""
    trying: bool = False
    """True while the definition of a `try_` function builds its body."""

    @staticmethod
    def from_configs(configs: Mapping[str, object]) -> Settings:
        return Settings(
            ansi=str(configs.get("spark.sql.ansi.enabled", True)).lower() != "false",
            time_zone=str(configs.get("spark.sql.session.timeZone") or machine_time_zone()),
        )

    @property
    def mode(self) -> Mode:
        return "try" if self.trying else "ansi" if self.ansi else "legacy"

    @property
    def is_utc(self) -> bool:
        return self.time_zone in _UTC_NAMES


_settings: ContextVar[Settings | None] = ContextVar("settings", default=None)


def settings() -> Settings:
    return _settings.get() or Settings()


@contextmanager
def using(chosen: Settings) -> Iterator[None]:
    token = _settings.set(chosen)
    try:
        yield
    finally:
        _settings.reset(token)


def trying() -> AbstractContextManager[None]:
    """Expressions built inside the block give null where ANSI mode would fail."""
    return using(structs.replace(settings(), trying=True))
