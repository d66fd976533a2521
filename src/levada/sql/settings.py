"""The Spark session settings that change what an expression means."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Literal

from msgspec import Struct, field, structs

from levada.errors import LevadaError, UnsupportedError

Mode = Literal["ansi", "legacy", "try"]
_UTC_NAMES = {"UTC", "Etc/UTC", "Etc/GMT", "GMT", "Z", "UCT", "Etc/UCT", "Universal", "Etc/Universal", "+00:00"}

_LEGACY = "spark.sql.legacy."
_BY_DEFAULT = {
    "true": """chunkBase64String.enabled crossJoin.enabled decimalOperations.allowPrecisionLoss groupByAliases
        groupByOrdinal orderByOrdinal icu.caseMappings.enabled json.enableExactStringParsing json.enablePartialResults
        jsonGenerator.ignoreNullFields lateralColumnAlias.enableImplicitResolution retainGroupColumns
        legacy.execution.pandas.groupedMap.assignColumnsByName legacy.followThreeValuedLogicInArrayExists
        legacy.histogramNumericPropagateInputType legacy.literal.pickMinimumPrecision legacy.sizeOfNull
        legacy.replaceDatabricksSparkAvro.enabled legacy.setCommandRejectsSparkCoreConfs legacy.viewSchemaBindingMode
        legacy.viewSchemaCompensation""",
    "false": """ansi.doubleQuotedIdentifiers ansi.enforceReservedKeywords ansi.relationPrecedence caseSensitive
        charAsVarchar function.concatBinaryAsString function.eltOutputAsString parser.escapedStringLiterals
        parser.quotedRegexColumnNames preserveCharVarcharTypeInfo stableDerivedColumnAlias.enabled
        timestampNanosTypes.enabled""",
    "CORRECTED": "legacy.ctePrecedencePolicy legacy.timeParserPolicy",
    "EXCEPTION": "mapKeyDedupPolicy",
    "TIMESTAMP_LTZ": "timestampType",
    "_corrupt_record": "columnNameOfCorruptRecord",
}
ASSUMED = {f"spark.sql.{key}": default for default, keys in _BY_DEFAULT.items() for key in keys.split()}
"""The settings that the function table takes to be at Spark's default. Any other legacy one it takes to be false."""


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
            ansi=str(configs.get("spark.sql.ansi.enabled", True)).strip().lower() != "false",
            time_zone=str(configs.get("spark.sql.session.timeZone") or machine_time_zone()),
        )

    @property
    def mode(self) -> Mode:
        return "try" if self.trying else "ansi" if self.ansi else "legacy"

    @property
    def is_utc(self) -> bool:
        return self.time_zone in _UTC_NAMES


def require_honoured(configs: Mapping[str, object]) -> None:
    """Refuse the settings under which Spark would give other answers than the embedded engine does."""
    ansi = configs.get("spark.sql.ansi.enabled", True)
    if str(ansi).strip().lower() not in ("true", "false"):
        raise LevadaError(f'spark.sql.ansi.enabled must be true or false, not "{ansi}"')
    chosen = Settings.from_configs(configs)
    if not chosen.is_utc:
        # The zone rules are built on these settings, and a run in UTC need not load them.
        from levada.sql.functions.temporal._clock import session_zone

        with using(chosen):
            session_zone()
    for key, value in configs.items():
        assumed = ASSUMED.get(key, "false" if key.startswith(_LEGACY) else None)
        if assumed is not None and str(value).strip().lower() != assumed.lower():
            shown = str(value).lower() if isinstance(value, bool) else value
            raise UnsupportedError(f"the embedded engine does not honour {key}={shown}")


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
