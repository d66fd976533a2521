"""One run's hold on one target: taking it, keeping it, and finishing or undoing what its journal says."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import structs

from levada.connectors.object_store.clients import StoreError
from levada.connectors.object_store.ledger import Journal, Ledger, Record
from levada.connectors.object_store.objects import Objects
from levada.portable.publishing.datasets import SUCCESS

LEASE_SECONDS = 30.0
LONG_DEAD_SECONDS = 300.0
_ABANDONED_SECONDS = 7 * 86_400


class Lease:
    def __init__(self, objects: Objects, url: str, run: str) -> None:
        self._objects, self._run = objects, run
        self.ledger = Ledger(objects, url)
        self._turn, self._released = threading.RLock(), threading.Event()
        self._journal: Journal | None = None

    def take(self, waiting: Callable[[], None]) -> None:
        ledger, beat, since = self.ledger, None, 0.0

        def claim(record: Record) -> Record | None:
            nonlocal beat, since
            if record.beat != beat:
                beat, since = record.beat, time.monotonic()
            # The first test needs no two clocks to agree. The second spares the wait after a run that died long ago.
            is_stale = time.monotonic() - since > LEASE_SECONDS or time.time() - ledger.modified > LONG_DEAD_SECONDS
            is_free = record.owner is None or (record.owner != self._run and is_stale)
            return structs.replace(record, owner=self._run) if is_free else None

        ledger.load().change(claim)
        while ledger.record.owner != self._run:
            waiting()
            time.sleep(LEASE_SECONDS / 30)
            ledger.load().change(claim)
        threading.Thread(target=self._keep, daemon=True).start()

    def _keep(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            with suppress(StoreError), self._turn:
                if not self._released.is_set():
                    self.confirm()

    def _change(self, edit: Callable[[Record], Record | None]) -> None:
        def as_owner(record: Record) -> Record | None:
            if record.owner != self._run:
                raise self._lost()
            return edit(record)

        with self._turn:
            self.ledger.change(as_owner)

    def _lost(self) -> StoreError:
        return StoreError(
            f"another run took over {self.ledger.folder}, since this one had been silent for too long",
            hint="Run it again.",
        )

    def confirm(self) -> None:
        self._change(lambda record: record)

    def begin(self, journal: Journal) -> None:
        self._journal = journal
        reused = set(journal.uploads)
        abandoned = [(when, [n for n in names if n not in reused]) for when, names in self.ledger.record.abandoned]
        self._change(lambda record: record.changed(journal=journal, abandoned=abandoned))
        if journal.marked_before:
            self._objects.delete(self.ledger.folder, [SUCCESS])

    def commit(self, run: str) -> None:
        def mark(record: Record) -> Record | None:
            if run in record.committed:
                return None
            if not record.journal or record.journal.given_up:
                raise self._lost()
            return record.changed(committed=[*record.committed, run])

        self._change(mark)

    def settle(self, outcome: bool | None = None) -> None:
        """Finish or undo the journal, whoever wrote it. Every step can be made twice, so this can be killed too."""
        objects, folder, journal = self._objects, self.ledger.folder, self.ledger.record.journal
        abandoned = [each for each in self.ledger.record.abandoned if time.time() - each[0] < _ABANDONED_SECONDS]
        if journal is None:
            return
        if outcome is None or journal.run != self._run:
            outcome = journal.run in self.ledger.record.committed or bool(
                journal.home and Ledger(objects, journal.home).decide(journal.run)
            )
        if outcome:
            # Recorded here before anything is deleted, so that this folder no longer depends on another.
            self.commit(journal.run)
            for upload, name in journal.replacing.items():
                if entry := objects.entry(f"{folder}/{upload}"):
                    objects.copy(entry, f"{folder}/{name}")
            objects.delete(folder, [*journal.removed, *journal.replacing])
        else:
            objects.delete(folder, journal.uploads)
            abandoned.append((time.time(), journal.uploads))
        if journal.marked_after if outcome else journal.marked_before:
            objects.put(f"{folder}/{SUCCESS}", b"")
        self._change(lambda record: record.changed(journal=None, abandoned=abandoned))

    def withdraw(self) -> None:
        """Delete this run's uploads, which are known not to count, after another run has taken over."""
        if self._journal and self.ledger.record.owner != self._run:
            self._objects.delete(self.ledger.folder, self._journal.uploads)

    def release(self, is_finished: bool) -> None:
        """`is_finished`: no other target still needs to ask whether this run committed."""

        def free(record: Record) -> Record:
            kept = [each for each in record.committed if each != self._run or not is_finished]
            return structs.replace(record, owner=None, committed=kept)

        self._released.set()
        with suppress(StoreError), self._turn:
            if self.ledger.record.owner != self._run:
                self.ledger.load()  # The claim may have arrived although its reply did not.
            if self.ledger.record.epoch or self._journal:
                self._change(free)
            else:
                # Nothing was ever written here, so nothing is left behind.
                self.confirm()
                self._objects.delete(self.ledger.folder, [self.ledger.url.rpartition("/")[2]])
