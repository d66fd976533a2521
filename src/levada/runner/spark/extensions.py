"""Adapts users' PySpark classes, written as for Sparquet, to sources, steps, rules and destinations."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Annotated, Any, ClassVar

from msgspec import field

from levada.connectors.base import Destination, Options, Source
from levada.connectors.systems import SparkDestination
from levada.connectors.tables import Reading, Table, table_of
from levada.errors import LevadaError, UnsupportedError
from levada.plan.lowering import Context, NeedsDataError, OnSpark, Step
from levada.plan.nodes import Node, Scan
from levada.quality.base import Check, Rule
from levada.quality.subject import Subject
from levada.runner.running.actions import SkippedError
from levada.spec import Spec
from levada.sql import types
from levada.sql.expressions import NULL, Call, literal
from levada.sql.printing.spark_text import FOREIGN_COLUMN
from levada.sql.registry import call

_numbers = itertools.count()


class _AnyKey(frozenset[str]):
    def __contains__(self, key: object) -> bool:
        return True


class AnyOptions(Options, kw_only=True):
    spark_keys: ClassVar[frozenset[str] | None] = _AnyKey()


class OpenSource(Source, kw_only=True):
    options: Annotated[AnyOptions, "Passed to the class."] = field(default_factory=AnyOptions)


class OpenDestination(SparkDestination, kw_only=True):
    options: Annotated[AnyOptions, "Passed to the class."] = field(default_factory=AnyOptions)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else str(value) if isinstance(value, str) else value


@contextmanager
def _users_code(cls: type) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if type(error).__name__ == "PipelineStop":
            raise SkippedError(str(error)) from None
        if type(error).__module__.startswith(("pyspark", "py4j", "levada")):
            raise
        raise LevadaError(f"{cls.__name__} raised {type(error).__name__}: {error}") from error


def _needs_spark(cls: type) -> UnsupportedError:
    return UnsupportedError(f"{cls.__name__} is a PySpark class")


def _on_spark(cls: type, rows: Node, context: Context, work: Callable[[Any], object]) -> Any:
    def guarded(frame: Any) -> object:
        with _users_code(cls):
            return work(frame)

    if not context.on_spark:
        raise _needs_spark(cls)
    if (found := context.act(OnSpark(rows=rows, query=rows, work=guarded))) is None:
        raise NeedsDataError
    return found[0]


def _as_rows(frame: Any, cls: type) -> Scan:
    from levada.connectors.spark.tables import FrameTable

    if not hasattr(frame, "sparkSession"):
        raise LevadaError(f"{cls.__name__} returned {type(frame).__name__}, not a DataFrame")
    return FrameTable(frame, cls.__name__).scan()


def source_for(cls: type) -> type[Spec]:
    class OwnSource(OpenSource, kw_only=True):
        def lower(self, reading: Reading) -> Node:
            raise _needs_spark(cls)

        def open_natively(self, spark: Any) -> Table:
            config = SimpleNamespace(
                format=self.tag,
                path=_plain(self.path[0] if len(self.path) == 1 else self.path),
                options=_plain(self.options.given),
            )
            with _users_code(cls):
                return table_of(_as_rows(cls(spark, config).read(), cls))

    return cls if issubclass(cls, Source) else OwnSource


def destination_for(cls: type) -> type[Spec]:
    class OwnDestination(OpenDestination, kw_only=True):
        def write_with(self, frame: Any) -> None:
            fields = {
                "format": self.tag,
                "path": self.path,
                "mode": self.mode or "overwrite",
                "options": self.options.given,
            }
            config = SimpleNamespace(**_plain(fields | {"columns": self.columns, "partition_by": self.partition_by}))
            with _users_code(cls):
                cls(frame.sparkSession, config).write(frame)

    return cls if issubclass(cls, Destination) else OwnDestination


def step_for(cls: type) -> type[Spec]:
    class OwnStep(Step, kw_only=True):
        spark_keys: ClassVar[frozenset[str] | None] = _AnyKey()

        def lower(self, rows: Node, context: Context) -> Node:
            def work(frame: Any) -> object:
                step = cls(SimpleNamespace(type=self.tag, params=_plain(self.given)))
                step.runtime = context.variables
                return step.apply(frame)

            return _as_rows(_on_spark(cls, rows, context, work), cls)

    return cls if issubclass(cls, Step) else OwnStep


def rule_for(cls: type) -> type[Spec]:
    class OwnRule(Rule, kw_only=True):
        spark_keys: ClassVar[frozenset[str] | None] = _AnyKey()

        # Every key is the class's own to read, so these are not options here.
        where: Any = None
        relations: Any = None
        enabled: bool = True
        table: Any = None
        group: Any = ""
        category: Any = ""
        severity: Any = "major"
        weight: float = 1.0
        description: Any = ""

        def lowered(self, rows: Node, context: Context, subject: Subject) -> Check:
            def work(frame: Any) -> object:
                own = cls(SimpleNamespace(type=self.tag, params=_plain(self.given)))
                code = getattr(own, "derived_code", str)()
                return (
                    (getattr(own, "run", None) or own.validate)(frame),
                    getattr(own, "violation", lambda _: None)(frame),
                    code,
                )

            result, violation, code = _on_spark(cls, rows, context, work)
            # Its verdict is in already; these thresholds only restate it.
            level = {"pass": 0, "warn": 1}.get(getattr(result, "severity", ""), 0) if result.passed else 2
            expectation = self.expect(result.message, must_be=("< 2",), warn="< 1")
            expectation = dataclasses.replace(expectation, code=self.code.strip() or code or expectation.code)
            value = call("coalesce", literal(level), call("count", literal(1)))
            return Check(
                expectation=expectation,
                value=value,
                count=literal(int(result.failed_count)),
                violation=_column(violation),
            )

    return cls if issubclass(cls, Rule) else OwnRule


def _column(given: Any) -> Call | None:
    from levada.engines.spark.engine import OWN_COLUMNS

    if given is None:
        return None
    OWN_COLUMNS[f"_levada_own_{(number := next(_numbers))}"] = given
    return Call(types.BOOLEAN, FOREIGN_COLUMN, (literal(number),), NULL)
