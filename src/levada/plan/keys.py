"""What a plan proves about its rows."""

from __future__ import annotations

from levada.plan import nodes
from levada.plan.graph import is_generator
from levada.plan.nodes import Node
from levada.sql.expressions import Call, Column
from levada.sql.printing.spark_text import FOREIGN


def _may_repeat_rows(item: nodes.Item) -> bool:
    """SQL that only Spark understands may hide a generator."""
    return is_generator(item) or (isinstance(item.value, Call) and item.value.name == FOREIGN)


def _numbers_within(item: nodes.Item, columns: set[Column]) -> bool:
    """Whether `columns` hold this row number, and all that it is partitioned by."""
    value = item.value
    window = (
        value.modifiers.window if isinstance(value, Call) and value.name == "row_number" and value.modifiers else None
    )
    return window is not None and columns.issuperset((*item.columns, *window.partition))


def is_key(columns: set[Column], rows: Node) -> bool:
    """Whether no two rows can agree in all of `columns`."""
    while True:
        match rows:
            case nodes.Deduplicate() if columns.issuperset(rows.keys):
                return True
            case nodes.Aggregate():
                return rows.grouping_sets is None and columns.issuperset(rows.keys)
            case nodes.Project() if not any(map(_may_repeat_rows, rows.items)):
                if any(_numbers_within(item, columns) for item in rows.items):
                    return True
                copies = {item.columns[0]: item.value for item in rows.items if isinstance(item.value, Column)}
                columns = {copies.get(each, each) for each in columns}
            case nodes.Project():
                return False
            case nodes.Unary():
                pass
            case _:
                return False
        rows = rows.input
