"""How a plan uses the source columns that have a local spelling, such as `1,5` or `31/01/2026`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from levada.connectors.tables import Table
from levada.errors import LevadaError, Location
from levada.plan import nodes
from levada.plan.graph import inputs_first
from levada.runner.planning.plan import Plan
from levada.sql import types
from levada.sql.expressions import Call, Column, Expr, Literal, NativeAggregate, Slot, children, walk
from levada.sql.printing.spark_text import FOREIGN
from levada.sql.registry import lookup

Origin = tuple[Table, str]
_CASTS = ("cast", "try_cast")
_CARRIERS = frozenset(
    {"trim", "ltrim", "rtrim", "btrim", "coalesce", "nvl", "ifnull", "nullif", "if", "case", "when", "min", "max"}
    | {"first", "last", "first_value", "last_value", "any_value", "lag", "lead"}
)
_DATE_PARSERS = frozenset(
    {"to_date", "try_to_date", "to_timestamp", "try_to_timestamp", "to_timestamp_ntz", "to_timestamp_ltz"}
    | {"unix_timestamp", "to_unix_timestamp", "date", "timestamp"}
)
_TEXT_FAMILIES = ("string", "regular_expressions", "hashes", "digests", "encodings", "letter_case", "csv")
_TEXT_FUNCTIONS = frozenset({"concat", "concat_ws", "like", "ilike", "reverse", "to_number", "try_to_number", FOREIGN})
_FORMATTERS = frozenset({"format_number", "format_string", "printf", "to_char", "to_varchar"})
_ISO_DAY = r"\d{4}-\d\d-\d\d.*"


class SpelledColumns:
    def __init__(self, plan: Plan) -> None:
        self.parsed: set[tuple[str, str]] = set()
        """By source label and name, the converted columns that the document treats as text."""
        self._refusals: dict[Origin, LevadaError] = {}
        self._origins: dict[Expr, set[Origin]] = {
            column: {(table, column.name)}
            for scan, table in zip(plan.scans, plan.tables, strict=True)
            for column in scan.columns
            if column.name in table.respelled or column.name in table.ambiguous
        }
        roots = [each.rows for each in plan.stages] + [each.rows for each in plan.writes]
        roots += [*plan.named.values(), *plan.views.values(), *(each.query for each in plan.actions)]
        for node in inputs_first([*roots, *(node for node, _ in plan.measurements)]):
            self._trace(node)

    @property
    def errors(self) -> list[LevadaError]:
        """One for each ambiguous column that is used as a number or a date."""
        return list(self._refusals.values())

    def _trace(self, node: nodes.Node) -> None:
        if isinstance(node, nodes.SetOperation):
            for at, column in enumerate(node.columns):
                self._origins[column] = self._carried(*(part.columns[at] for part in node.parts))
        elif isinstance(node, nodes.Project | nodes.Aggregate | nodes.Join):
            for item in node.items:
                self._origins[item.columns[0]] = carried = self._carried(item.value)
                if isinstance(item.value, Call) and item.value.name in _CASTS and item.value.type == types.STRING:
                    self._keep(carried)
        for each in walk(*node.expressions):
            if isinstance(each, Call) and (carried := self._carried(*each.arguments)):
                if _reads_text(each) or self._meets_other_text(each):
                    self._keep(carried)
                self._refuse(self._carried(*_converted(each)), node.origin)

    def _carried(self, *values: Expr) -> set[Origin]:
        """The source columns whose values these are, spelling unchanged."""
        found: set[Origin] = set()
        for value in values:
            if isinstance(value, Column):
                found |= self._origins.get(value, set())
            elif isinstance(value, Call) and (
                value.name in _CARRIERS or (value.name in _CASTS and value.type == types.STRING)
            ):
                found |= self._carried(*value.arguments)
        return found

    def _meets_other_text(self, call: Call) -> bool:
        """As in `day = '31/01/2026'`, or a join to a column of text."""
        return _family(call) in ("predicates", "conditionals") and any(
            each.type == types.STRING
            and not self._carried(each)
            and not (isinstance(each, Literal) and re.fullmatch(rf"-?\d+(\.\d+)?|{_ISO_DAY}", str(each.value or "")))
            for each in call.arguments
            if any(other.type != types.STRING and self._carried(other) for other in call.arguments)
        )

    def _keep(self, origins: set[Origin]) -> None:
        self.parsed |= {(table.label, name) for table, name in origins if name in table.respelled}

    def _refuse(self, origins: set[Origin], place: Location | None) -> None:
        for table, name in origins:
            if name in table.ambiguous:
                message = f'column "{name}" of {table.label} is ambiguous: {table.ambiguous[name]}'
                self._refusals.setdefault((table, name), LevadaError(message, place))


def _family(call: Call) -> str:
    return "" if call.name == FOREIGN else lookup(call.name).family


def _reads_text(call: Call) -> bool:
    if call.name in _DATE_PARSERS:
        return len(call.arguments) > 1
    if call.name in _CARRIERS or call.name in _FORMATTERS:
        return False
    return call.name in _TEXT_FUNCTIONS or _family(call).startswith(_TEXT_FAMILIES)


def _converted(call: Call) -> Iterator[Expr]:
    """The arguments that `call` takes for numbers or dates, whether it says so or not."""
    if call.name in _DATE_PARSERS:
        yield from call.arguments if len(call.arguments) == 1 else ()
        return
    if _family(call) == "predicates" and any(
        isinstance(each, Literal) and re.fullmatch(_ISO_DAY, str(each.value)) for each in call.arguments
    ):
        yield from call.arguments
    # Implicit casts are only in the DuckDB form, where a slot stands for the argument.
    pending: list[Expr] = [call]
    seen: set[int] = set()
    while pending:
        if id(each := pending.pop()) in seen or isinstance(each, Slot):
            continue
        seen.add(id(each))
        if isinstance(each, Call) and each.name in _CASTS and (each.type.is_numeric or each.type.is_datetime):
            value = each.arguments[0]
            while isinstance(value, Slot):
                value = value.argument
            yield value
        elif isinstance(each, Call):
            pending += [each.body, *(each.arguments if each is not call else ())]
        else:
            pending += each.arguments if isinstance(each, NativeAggregate) else children(each)
