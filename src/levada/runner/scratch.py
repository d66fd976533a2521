"""Temporary folders that go when their owner does, or with a later run if it was killed."""

from __future__ import annotations

import contextlib
import fcntl
import glob
import os
import shutil
import tempfile
import time
import weakref
from functools import cache

_PREFIX = "levada-scratch-"


class Scratch:
    """Call it for the folder's path. The folder is made on first use."""

    def __init__(self) -> None:
        self._path: str | None = None

    def __call__(self) -> str:
        if self._path is None:
            _sweep()
            self._path = tempfile.mkdtemp(prefix=_PREFIX)
            descriptor = os.open(self._path, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            weakref.finalize(self, _remove, self._path, descriptor, os.getpid())
        return self._path


def _remove(path: str, descriptor: int, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)
    os.close(descriptor)


@cache
def _sweep() -> None:
    """Once in a process, since it lists the whole temporary folder."""
    for path in glob.glob(os.path.join(glob.escape(tempfile.gettempdir()), f"{_PREFIX}*")):
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            # A new folder is not locked yet.
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > 10:
                descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(path)
                finally:
                    os.close(descriptor)
