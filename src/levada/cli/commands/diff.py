"""`levada diff`."""

from argparse import Namespace

from levada.cli import display, requests
from levada.runner.diff import DiffResult, diff
from levada.runner.diff.results import visible

_CELL_WIDTH = 60


def execute(options: Namespace) -> int:
    result = diff(
        options.left,
        options.right,
        options.key,
        ignore=options.ignore,
        ignore_types=options.ignore_types,
        tolerance=options.tolerance,
        relative_tolerance=options.relative_tolerance,
        examples=options.rows,
        **requests.settings(options),
    )
    (display.print_json if options.json else _show)(result)
    return 0 if result.success else 1


def _heading(text: str, shown: int = 0, total: int = 0) -> None:
    display.line(f"\n{text}" + f" (first {shown} of {total:,})" * (shown < total), "bold")


def _show(result: DiffResult) -> None:
    sides = {"A": result.left, "B": result.right}
    for label, side in sides.items():
        repeated = f", {side.repeated_keys:,} key(s) more than once" * bool(side.repeated_keys)
        display.line(f"{label}: {side.rows:,} row(s){repeated}")
    columns = [(name, "present", "-", "") for name in result.left.only_columns]
    columns += [(name, "-", "present", "") for name in result.right.only_columns]
    columns += [(each.column, each.left, each.right, "" if each.counts else "not counted") for each in result.types]
    if columns:
        _heading("Columns that differ")
        display.table(("column", "A", "B", ""), columns)
    if result.changed_rows:
        _heading("Changed rows", len(result.changes), result.changed_rows)
        changes = [
            (*map(visible, each.key.values()), name, *map(visible, values))
            for each in result.changes
            for name, values in each.values.items()
        ]
        display.table((*result.keys, "column", "A", "B"), changes)
        display.line("Changes by column: " + ", ".join(f"{name} {n:,}" for name, n in result.changed_columns.items()))
    for label, side in sides.items():
        if side.examples and side.examples[0]:
            _heading(f"Rows only in {label}", len(side.examples), side.only_rows)
            display.table([*side.examples[0]], [[*map(visible, row.values())] for row in side.examples], _CELL_WIDTH)
    display.line(f"\n{result.summary()}", "bold green" if result.success else "bold red")
