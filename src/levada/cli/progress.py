"""A progress bar on standard error, for runs that last long enough to need one."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import Self

from levada.runner.running.actions import Monitor
from levada.runner.showing import printable

_DELAY_SECONDS = 0.7


class ProgressMonitor(Monitor):
    def __init__(self, keep_stdout_clean: bool) -> None:
        self._keep_stdout_clean = keep_stdout_clean
        self._label = "planning"
        self._fraction: Callable[[], float | None] = lambda: None
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._draw, daemon=True)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._finished.set()
        if self._thread.is_alive():
            self._thread.join()

    def stage(self, label: str, progress: Callable[[], float | None]) -> None:
        self._label, self._fraction = label, progress
        if label.startswith("waiting") and not sys.stderr.isatty():
            print(label, file=sys.stderr, flush=True)

    def debug(self, text: str) -> None:
        print(printable(text), file=sys.stderr if self._keep_stdout_clean else sys.stdout, flush=True)

    def _draw(self) -> None:
        if self._finished.wait(_DELAY_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        with Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=sys.stdout.isatty(),
        ) as bar:
            bar.add_task("", total=None)
            while not self._finished.wait(0.1):
                task, fraction = bar.tasks[0], self._fraction()
                task.description = printable(self._label)
                task.total, task.completed = (None, 0) if fraction is None else (1, min(fraction, 0.99))
                bar.refresh()
