"""On Spark, what the function table cannot type is typed by Spark's own analyzer."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from levada.connectors.memory.view import VIEWS
from levada.connectors.spark.tables import fields_of
from levada.engines.spark import failures
from levada.engines.spark.engine import Frames
from levada.errors import LevadaError, UnsupportedError, located
from levada.plan import build, nodes
from levada.plan.nodes import Node
from levada.portable.quoting import backticked
from levada.portable.spark.frames import query
from levada.runner.planning.binding import Binding
from levada.runner.planning.sources import Sources
from levada.spec import place_of
from levada.sql.binding.conditions import condition
from levada.sql.binding.scope import Scope
from levada.sql.expressions import NULL, TRUE, Call, Column, Expr, Kind, literal
from levada.sql.printing.spark_text import FOREIGN, spark_text
from levada.sql.types import DataType, Field

_T = TypeVar("_T")


def foreign(text: str, result: DataType, rows: Node, kind: Kind = "scalar") -> Call:
    words = set(re.findall(r"\w+", text.lower()))
    used = [each for each in rows.columns if each.name.lower() in words or backticked(each.name) in text]
    return Call(result, FOREIGN, (literal(str(text)), *used), NULL, kind, volatile=True)


class SparkBinding(Binding):
    def __init__(self, sources: Sources, spark: Any) -> None:
        super().__init__(sources)
        self._spark = spark
        self._blank = Frames(spark, without_data=True)

    def _either(self, text: str, ours: Callable[[], _T], sparks: Callable[[], _T]) -> _T:
        try:
            return ours()
        except LevadaError as error:
            try:
                with located(place_of(text)), failures.explained():
                    return sparks()
            except LevadaError:
                if isinstance(error, UnsupportedError) and not error.problems[0].hint.startswith("Did you mean"):
                    raise
                raise error from None

    def _typed(self, text: str, rows: Node) -> Expr:
        return foreign(text, fields_of(self._blank.of(rows).selectExpr(text))[0].type, rows)

    def expression(self, text: str, rows: Node) -> Expr:
        return self._either(text, lambda: Binding.expression(self, text, rows), lambda: self._typed(text, rows))

    def condition(self, text: str, *sides: Node) -> Expr:
        def sparks() -> Expr:
            return condition(
                self._typed(text, build.join(sides[0], sides[1], "inner", TRUE) if len(sides) > 1 else sides[0])
            )

        return self._either(text, lambda: Binding.condition(self, text, *sides), sparks)

    def call(self, function: str, arguments: Sequence[Expr], rows: Node) -> Expr:
        text = f"{function}({', '.join(map(spark_text, arguments))})"
        return self._either(
            text, lambda: Binding.call(self, function, arguments, rows), lambda: self._typed(text, rows)
        )

    def select(
        self, texts: Sequence[str], rows: Node, grouped_by: Sequence[Column] | None = None
    ) -> list[build.Output]:
        def analyzed(count: int) -> list[Field]:
            frame = self._blank.of(rows)
            if grouped_by is None:
                return fields_of(frame.selectExpr(*texts[:count]))
            from pyspark.sql import functions

            grouped = frame.groupBy(*(backticked(each.name) for each in grouped_by))
            return fields_of(grouped.agg(*map(functions.expr, texts[:count])))[len(grouped_by) :]

        def sparks() -> list[build.Output]:
            # An item may use the aliases before it, so each is analyzed together with those.
            outputs: list[build.Output] = []
            known = 0
            for count, text in enumerate(texts, start=1):
                fields = analyzed(count)[known:]
                known += len(fields)
                plain = Scope(rows.columns).named(text)
                value = foreign(text, fields[0].type, rows, "scalar" if grouped_by is None else "aggregate")
                item = nodes.Item(value, tuple(Column(each.type, each.name) for each in fields), text, aliased=True)
                outputs += plain if [each.name for each in plain] == [text] else [item]
            return outputs

        return self._either(texts[0], lambda: Binding.select(self, texts, rows, grouped_by), sparks)

    def query(self, text: str) -> Node:
        def sparks() -> Node:
            words = set(re.findall(r"\w+", text.lower()))
            views = {name: rows for name, rows in (VIEWS | self._sources.views).items() if name in words}
            frame = query(self._spark, text, {name: self._blank.of(rows) for name, rows in views.items()})
            columns = tuple(Column(each.type, each.name) for each in fields_of(frame))
            unknown = nodes.Values(columns=columns, rows=())
            return nodes.Query(input=unknown, columns=columns, text=text, views=tuple(views.items()))

        return self._either(text, lambda: Binding.query(self, text), sparks)
