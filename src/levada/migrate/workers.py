"""Converts jobs in order, in other processes too once there prove to be many."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import chain, islice

from levada.errors import LevadaError
from levada.migrate.model import Job, Library, Unreadable
from levada.migrate.reports.entries import JobReport
from levada.migrate.reports.job import report_job
from levada.process import take_over

Work = tuple[Job | Unreadable, str]
"""A job and its folder."""
FEWEST_TO_SHARE = 60
"""Starting a process takes about as long as converting half of these."""
_WAITING_PER_WORKER = 8
_MOST_STAGES_SENT = 500
"""Pickling recurses along a job's links."""
_RECURSION_LIMIT = 20_000
_SAFE_PATH = "PYTHONSAFEPATH"
_library = Library()


def reported_jobs(work: Iterable[Work], library: Library, workers: int) -> Iterator[JobReport]:
    allow_long_jobs()
    rest = iter(work)
    first = list(islice(rest, FEWEST_TO_SHARE))
    if workers == 1 or len(first) < FEWEST_TO_SHARE:
        yield from (report_job(job, library, folder) for job, folder in chain(first, rest))
        return
    waiting: deque[Callable[[], JobReport]] = deque()
    # A worker starts as `python -c`, which would import a file such as signal.py from the current folder.
    is_own_setting = _SAFE_PATH not in os.environ
    os.environ.setdefault(_SAFE_PATH, "1")
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, (library,))
    try:
        for job, folder in chain(first, rest):
            is_too_deep = isinstance(job, Job) and len(job.stages) > _MOST_STAGES_SENT
            here = partial(report_job, job, library, folder)
            waiting.append(here if is_too_deep else pool.submit(_report, job, folder).result)
            if len(waiting) > workers * _WAITING_PER_WORKER:
                yield waiting.popleft()()
        yield from (each() for each in waiting)
    except BrokenProcessPool:
        raise LevadaError("a worker process ended, perhaps for lack of memory", hint="Try --workers 1.") from None
    finally:
        pool.shutdown(cancel_futures=True)
        if is_own_setting:
            os.environ.pop(_SAFE_PATH, None)


def allow_long_jobs() -> None:
    """A job's graph is as deep as the job is long, and its result must not depend on what was converted before it."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))


def _start(library: Library) -> None:
    global _library
    _library = library
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    take_over()
    allow_long_jobs()


def _report(job: Job | Unreadable, folder: str) -> JobReport:
    return report_job(job, _library, folder)
