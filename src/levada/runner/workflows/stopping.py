"""Tells running tasks to end: on Ctrl-C, an abort or a timeout."""

from __future__ import annotations

import math
import time

POLL_SECONDS = 0.05


class StoppedError(Exception):
    pass


class Stop:
    """It is due once it was asked for, its time is up, or the one around it is due."""

    def __init__(self, outer: Stop | None = None, seconds: float = math.inf) -> None:
        self._outer, self._deadline = outer, time.monotonic() + seconds

    def request(self) -> None:
        self._deadline = -math.inf

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._deadline or bool(self._outer and self._outer.is_due)

    def check(self) -> None:
        if self.is_due:
            raise StoppedError

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.check()
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, POLL_SECONDS))
            self.check()
