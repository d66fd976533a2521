"""Hands messages to worker processes, and replaces a process that dies or takes too long."""

from __future__ import annotations

import multiprocessing
import os
import shutil
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from msgspec import Struct

from levada.migrate.service import limits
from levada.migrate.service.assisting import ModelChoice
from levada.migrate.service.leases import Leases, log, reason_of
from levada.migrate.service.local.stores import Delivery, Local
from levada.process import take_over

_IDLE_SECONDS = 0.05
_FIRST_PAUSE = 1.0
_NICENESS = 10


class Settings(Struct, frozen=True):
    folder: Path
    timeout: float = 900
    retention_days: float = limits.RETENTION_DAYS
    model: ModelChoice = ModelChoice()


class _StoppedError(Exception):
    """Its text says how the process stopped."""


class _Process:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs, settings, scratch), daemon=True)
        self._process.start()
        theirs.close()
        self._timeout, self._scratch, self._is_ready = settings.timeout, scratch, False

    def handle(self, delivery: Delivery, stopping: threading.Event) -> float | None:
        try:
            self._is_ready = self._is_ready or bool(self._answer(stopping, max(self._timeout, 60)))
            self._pipe.send((delivery.body, delivery.owner))
            return self._answer(stopping, self._timeout)
        except (EOFError, OSError):
            raise _StoppedError("its worker was killed, or ran out of memory") from None

    def _answer(self, stopping: threading.Event, seconds: float) -> float | None:
        end = time.monotonic() + seconds
        while not self._pipe.poll(_IDLE_SECONDS):
            if stopping.is_set() or time.monotonic() > end:
                raise _StoppedError(f"it took longer than the limit of {seconds:g} s")
        answer: float | None = self._pipe.recv()
        return answer

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _work(pipe: Connection, settings: Settings, scratch: Path) -> None:
    def end_with_the_service() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    take_over()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_service, daemon=True).start()
    getattr(os, "nice", int)(_NICENESS)  # Requests come first.
    from levada.migrate.service.tasks import Tasks

    stores = Local(settings.folder).stores
    leases, tasks = Leases(stores, _FIRST_PAUSE), Tasks(stores, scratch, settings.model)
    with suppress(EOFError, BrokenPipeError):
        pipe.send(True)
        while True:
            body, owner = pipe.recv()
            pipe.send(leases.handle(body, owner, settings.timeout + 60, tasks.perform))


class Supervisor:
    """For a folder that no other service has open."""

    def __init__(self, settings: Settings, workers: int) -> None:
        self.local = Local(settings.folder)
        self._settings, self._stopping = settings, threading.Event()
        self._leases = Leases(self.local.stores, _FIRST_PAUSE)
        self._threads = [threading.Thread(target=self._feed, args=(each,)) for each in range(workers)]
        self._threads.append(threading.Thread(target=self._sweep))

    def __enter__(self) -> Self:
        shutil.rmtree(self._settings.folder / "scratch", ignore_errors=True)
        for each in self.local.queue.unsettled():
            self._leases.abandon(each.body, each.owner, None)
            self.local.queue.settle(each, 0)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for each in self._threads:
            each.join()

    def _feed(self, number: int) -> None:
        scratch = self._settings.folder / "scratch" / str(number)
        process: _Process | None = _Process(self._settings, scratch)
        delivery = None
        while not self._stopping.is_set():
            try:
                if delivery := delivery or self.local.queue.receive():
                    process = process or _Process(self._settings, scratch)
                    try:
                        self.local.queue.settle(delivery, self._delivered(delivery, process))
                    except _StoppedError as stopped:
                        process.kill()
                        process = None
                        self._take_back(delivery, str(stopped))
                    delivery = None
                else:
                    self._stopping.wait(_IDLE_SECONDS)
            except Exception as error:  # Such as a full disk. The delivery is kept, and tried again.
                log.warning("a worker is waiting: %s", reason_of(error))
                self._stopping.wait(5)
        if process:
            process.kill()

    def _delivered(self, delivery: Delivery, process: _Process) -> float | None:
        if delivery.count > limits.DELIVERIES:
            return self._leases.give_up(delivery.body)
        return process.handle(delivery, self._stopping)

    def _take_back(self, delivery: Delivery, reason: str) -> None:
        is_to_blame = not self._stopping.is_set()
        self._leases.abandon(delivery.body, delivery.owner, reason if is_to_blame else None)
        self.local.queue.settle(delivery, 0, counts=is_to_blame)

    def _sweep(self) -> None:
        while True:
            try:
                self.local.sweep()
            except Exception as error:
                log.warning("expired conversions are not deleted yet: %s", reason_of(error))
            if self._stopping.wait(limits.SWEEP_SECONDS):
                return
