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


def is_key(columns: set[Column], rows: Node) -> bool:
    """Whether no two rows can agree in all of `columns`."""
    while True:
        match rows:
            case nodes.Deduplicate() if columns.issuperset(rows.keys):
                return True
            case nodes.Aggregate():
                return rows.grouping_sets is None and columns.issuperset(rows.keys)
            case nodes.Project() if not any(map(_may_repeat_rows, rows.items)):
                copies = {item.columns[0]: item.value for item in rows.items if isinstance(item.value, Column)}
                columns = {copies.get(each, each) for each in columns}
            case nodes.Project():
                return False
            case nodes.Unary():
                pass
            case _:
                return False
        rows = rows.input
