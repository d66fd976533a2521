"""Makes one of a run's changes to the file system go wrong."""

import errno
import itertools
import os
import shutil
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from levada.portable.publishing import files

_numbers = itertools.count()


@contextmanager
def before_each_change(act, can_exchange=True):
    """`act` is told the kind of each change below the current folder, just before it is made."""
    project, is_acting = os.getcwd(), threading.Lock()

    def watched(kind, real):
        def change(*arguments, **more):
            path = str(arguments[kind == "exchange"])
            is_change = kind != "open" or "w" in arguments[1:]
            is_ours = path.startswith(project) or not path.startswith("/")
            if is_change and is_ours and is_acting.acquire(blocking=False):
                try:
                    act(kind)
                finally:
                    is_acting.release()
            return real(*arguments, **more)

        return change

    def as_on_nfs(*_):
        raise OSError(errno.EINVAL, "folders cannot be swapped")

    with pytest.MonkeyPatch.context() as patch:
        for kind in ("rename", "link", "mkdir", "unlink", "rmdir", "chmod"):
            patch.setattr(os, kind, watched(kind, getattr(os, kind)))
        patch.setattr(files, "open", watched("open", open), raising=False)
        exchange = watched("exchange", files.LocalFiles.exchange) if can_exchange else as_on_nfs
        patch.setattr(files.LocalFiles, "exchange", exchange)
        yield


def left_by_kills(work, can_exchange=True):
    """Copies of the current folder, as a kill before each of the changes that `work` makes would leave it."""
    project, copies, seen = Path.cwd(), [], []

    def copy(_):
        listing = sorted((str(each), each.lstat().st_ino) for each in project.rglob("*"))
        if [listing] != seen[-1:]:
            seen.append(listing)
            copies.append(shutil.copytree(project, f"{project}-killed{next(_numbers)}"))

    with before_each_change(copy, can_exchange):
        work()
    return copies


def outcome_with_fault(work, position, fault, can_exchange=True):
    """Whether `work` succeeds with a full disk or an interrupt at this change. None if it makes fewer changes."""
    counter, struck = itertools.count(), []

    def strike(kind):
        if next(counter) < position:
            return
        if fault == "interrupt" and not struck:
            struck.append(kind)
            signal.raise_signal(signal.SIGINT)
        # A full disk stays full, but still lets files be renamed and removed.
        if fault == "full disk" and kind in ("open", "link", *("rename", "mkdir", "exchange") * (not struck)):
            struck.append(kind)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with before_each_change(strike, can_exchange):
            succeeded = work()
    except KeyboardInterrupt:
        succeeded = False
    finally:
        signal.signal(signal.SIGINT, handler)
    return succeeded if struck else None
