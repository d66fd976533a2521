"""A model's table, opened for one period."""

from __future__ import annotations

import datetime
from collections import Counter

from msgspec import Struct

from levada.connectors.files.table import FileTable
from levada.connectors.tables import table_of
from levada.errors import LevadaError
from levada.plan import build
from levada.plan.nodes import Node
from levada.quality import measures, subject
from levada.quality.ledger.periods import Kind, Period
from levada.runner.planning.lowering import Lowering
from levada.runner.planning.plan import scans_under
from levada.runner.quality.loading import source_of
from levada.runner.quality.model import Table
from levada.runner.quality.period_column import PeriodColumn, is_plain
from levada.sql import types
from levada.sql.expressions import FALSE, Column, Expr, literal
from levada.sql.registry import call
from levada.steps.combine import INGESTION_TS

_EARLIER_PERIODS = 120


class OpenTable(Struct, eq=False, kw_only=True):
    name: str
    spec: Table
    all_rows: Node
    rows: Node
    """Those of the period under test."""
    keys: list[Column]
    level: Column | None
    period: PeriodColumn | None = None
    under_test: subject.Period | None = None
    strays: Node | None = None
    """One row: how many rows have no period, and how many have one that cannot be read."""
    stray_rows: Node | None = None

    @property
    def ignored(self) -> list[str]:
        """Columns that change with each load, and so say nothing of which row this is."""
        source = source_of(self.spec)
        names = {each.lower() for each in (INGESTION_TS, source.ordinal, source.file_column) if each}
        return sorted(names - {each.name.lower() for each in self.keys})


def opened(
    name: str, spec: Table, context: Lowering, period: Period | None, stated: Kind | None, is_loose: bool
) -> OpenTable:
    before = len(context.errors)
    rows = context.steps(spec.transformations, context.source(spec))
    if len(context.errors) > before:
        raise context.errors[before]
    if repeated := [each for each, count in Counter(each.name.lower() for each in rows.columns).items() if count > 1]:
        raise LevadaError(f'two columns are named "{repeated[0]}"', hint="Rename or drop one of them.")
    table = OpenTable(
        name=name,
        spec=spec,
        all_rows=rows,
        rows=rows,
        keys=list(dict.fromkeys(context.sql.column(each, rows) for each in spec.keys)),
        level=context.sql.column(spec.level, rows) if spec.level else None,
    )
    if spec.period:
        column = context.sql.column(spec.period, rows)
        sources = [table_of(each).stands_for or table_of(each) for each in scans_under(rows)]
        files = [each for each in sources if isinstance(each, FileTable)]
        is_in_files = len(files) == len(sources) and not any(column.name in each.listing.partitions for each in files)
        is_parsed = is_in_files and not any(each.is_cheap_to_reread for each in files)
        if column.type == types.STRING and not is_in_files:
            # A source that filters by the plain spellings would leave out the others unseen.
            folders = [each.listing.partitions.get(column.name) for each in files]
            is_loose |= len(files) < len(sources) or not all(each and all(map(is_plain, each)) for each in folders)
        table.period = PeriodColumn(column, spec.period_type or stated, is_loose or is_parsed)
        if period:
            _limit(table, table.period, period, is_in_files or is_loose, is_parsed)
            table.under_test = _under_test(period, table.period, rows)
    return table


def _limit(table: OpenTable, column: PeriodColumn, period: Period, counts_strays: bool, is_parsed: bool) -> None:
    """Rows of no period are counted where that fetches nothing more from another system."""
    holds, rows = column.holds(period), table.all_rows
    faults = [call("isnull", column.column), column.is_misspelt() or FALSE]
    if is_parsed:
        # What is kept of the one reading of the files serves both.
        rows = build.filter_rows(rows, measures.any_of([holds, *faults]))
    table.rows = build.filter_rows(rows, holds)
    if counts_strays:
        table.stray_rows = build.filter_rows(rows, measures.any_of(faults))
        size: Expr = literal(1)
        if faults[1] is not FALSE:
            # Each spelling is then tested once.
            rows = build.aggregate(rows, [column.column], [build.named(measures.row_count(), "_rows")])
            size = rows.columns[1]
        totals = [call("sum", call("if", each, size, literal(0))) for each in faults]
        table.strays = build.aggregate(rows, [], [build.named(each, f"c{at}") for at, each in enumerate(totals)])


def _under_test(period: Period, column: PeriodColumn, rows: Node) -> subject.Period:
    return subject.Period(
        label=str(period),
        all_rows=rows,
        label_of_row=column.label(period.kind),
        earlier=tuple(str(period.shifted(-count)) for count in range(1, _EARLIER_PERIODS + 1)),
        year_before=str(period.year_before()),
        last_day=period.end - datetime.timedelta(1),
    )
