"""Child processes that never outlive their workflow."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from levada.errors import LevadaError
from levada.runner.workflows.stopping import POLL_SECONDS, Stop

Process = subprocess.Popen[bytes]
GRACE_SECONDS = 3
MAX_OUTPUT = 2**20

# Its input ends when the workflow's process does, even by SIGKILL. It then kills the groups that are still listed.
_REAPER = """
import os, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    try:
        os.killpg(group, 9)
    except OSError:
        pass
"""


class Children:
    def __init__(self) -> None:
        self._reaper: Process | None = None
        self._lock = threading.Lock()

    def start(self, arguments: Sequence[str], **options: Any) -> Process:
        with self._lock:
            self._reaper = self._reaper or subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _REAPER], stdin=subprocess.PIPE, bufsize=0, start_new_session=True
            )
        try:
            process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, start_new_session=True, **options)
        except OSError as error:
            raise LevadaError(f"cannot run {arguments[0]}: {error.strerror}: {error.filename}") from None
        except ValueError as error:
            raise LevadaError(f"cannot run {arguments[0]}: {error}") from None
        self._toggle(process)
        return process

    def _toggle(self, process: Process) -> None:
        with self._lock, contextlib.suppress(OSError, ValueError):
            assert self._reaper and self._reaper.stdin
            self._reaper.stdin.write(b"%d\n" % process.pid)

    def end(self, process: Process) -> None:
        """If it is still running, stop it and all that it started: first by asking."""
        if process.poll() is None:
            _signal(process, signal.SIGTERM)
            deadline = time.monotonic() + GRACE_SECONDS
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
            while time.monotonic() < deadline and _signal(process, 0):
                time.sleep(POLL_SECONDS)
            _signal(process, signal.SIGKILL)
            process.wait()
        self._toggle(process)

    def close(self) -> None:
        if self._reaper:
            with self._lock:
                self._reaper.communicate()

    def run(
        self, arguments: Sequence[str], stop: Stop, log: Callable[[str], None], **options: Any
    ) -> tuple[int, str | None]:
        """Its exit code, and its standard output unless that is too long to keep. Both streams go to `log`."""
        process = self.start(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        assert process.stdout and process.stderr
        output, errors = _Lines(log), _Lines(log)
        with process, selectors.DefaultSelector() as streams:
            try:
                streams.register(process.stdout, selectors.EVENT_READ, output)
                streams.register(process.stderr, selectors.EVENT_READ, errors)
                _follow(process, streams, stop)
            finally:
                self.end(process)
                for lines in (output, errors):
                    lines.flush()
        is_whole = len(output.kept) <= MAX_OUTPUT
        return process.returncode, output.kept.decode(errors="replace").rstrip("\r\n") if is_whole else None


def _signal(process: Process, number: int) -> bool:
    try:
        os.killpg(process.pid, number)
    except OSError:
        return False
    return True


def _follow(process: Process, streams: selectors.BaseSelector, stop: Stop) -> None:
    while True:
        # A program that it left in the background may hold the pipes for ever, so its own end is what counts.
        has_ended = process.poll() is not None
        for key, _ in streams.select(0 if has_ended else POLL_SECONDS if streams.get_map() else 0.002):
            if data := os.read(key.fd, MAX_OUTPUT):
                key.data.add(data)
            else:
                streams.unregister(key.fileobj)
        if has_ended:
            return
        stop.check()


class _Lines:
    def __init__(self, log: Callable[[str], None]) -> None:
        self.kept = bytearray()
        self._log, self._rest = log, b""

    def add(self, data: bytes) -> None:
        if len(self.kept) <= MAX_OUTPUT:
            self.kept += data
        whole, line_break, self._rest = (self._rest + data).rpartition(b"\n")
        if line_break:
            self._log(whole.decode(errors="replace"))
        if len(self._rest) > MAX_OUTPUT:
            self.flush()

    def flush(self) -> None:
        if self._rest:
            self._log(self._rest.decode(errors="replace"))
        self._rest = b""
