"""Keeps Ctrl-C prompt while a statement runs."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any


def interruptibly(work: Callable[[], Any], interrupt: Callable[[], None]) -> Any:
    """DuckDB can keep the thread that calls it for minutes, and only the main thread receives Ctrl-C."""
    outcome: list[tuple[Any, BaseException | None]] = []
    finished = threading.Event()

    def run() -> None:
        try:
            outcome.append((work(), None))
        except BaseException as error:
            outcome.append((None, error))
        finished.set()

    threading.Thread(target=run, daemon=True).start()
    try:
        finished.wait()
    finally:
        while not finished.is_set():
            interrupt()
            finished.wait(0.05)
    result, error = outcome[0]
    if error:
        raise error
    return result
