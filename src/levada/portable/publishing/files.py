"""The few file-system operations that a commit needs, and their local implementation."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Callable, Protocol

_FEW_FILES, _SYNCING_THREADS = 16, 64


class Files(Protocol):
    def resolve(self, path: str) -> str:
        """One absolute spelling for each place."""

    def exists(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def names(self, folder: str) -> list[str]:
        """The files at any depth, relative to `folder`; none if it is absent."""

    def read(self, path: str) -> str | None: ...

    def write(self, path: str, text: str) -> None: ...

    def move(self, source: str, target: str) -> None:
        """Rename, making the target's folder if need be."""

    def remove(self, path: str) -> None: ...

    def empty(self, folder: str) -> None:
        """Remove all that is inside `folder`."""

    def prune(self, folder: str) -> None:
        """Remove the empty folders inside `folder`."""

    def lock(self, folder: str, waiting: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
        """Make `folder` and hold it against other runs. It is removed afterwards if it is empty."""

    def mirror(self, folder: str, names: list[str], into: str) -> bool:
        """Link these files of `folder` under `into`. False if that, or `exchange`, cannot be done here."""

    def exchange(self, first: str, second: str) -> None:
        """Swap two folders in one step."""

    def flush(self, folder: str) -> None:
        """Make what is under `folder` survive a power cut."""


class LocalFiles:
    def resolve(self, path: str) -> str:
        return os.path.realpath(path)

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def names(self, folder: str) -> list[str]:
        found: list[str] = []
        pending = [""] * os.path.isdir(folder)
        while pending:
            prefix = pending.pop()
            with os.scandir(f"{folder}/{prefix}") as entries:
                for each in entries:
                    if each.is_dir(follow_symlinks=False):
                        pending.append(f"{prefix}{each.name}/")
                    else:
                        found.append(prefix + each.name)
        return sorted(found)

    def read(self, path: str) -> str | None:
        try:
            with open(path, encoding="utf-8") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, path: str, text: str) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path + ".part", "w", encoding="utf-8") as file:
            if file.write(text):
                file.flush()
                os.fsync(file.fileno())
        os.rename(path + ".part", path)

    def move(self, source: str, target: str) -> None:
        if not os.path.isdir(folder := os.path.dirname(target)):
            os.makedirs(folder, exist_ok=True)
        os.rename(source, target)

    def remove(self, path: str) -> None:
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        elif os.path.lexists(path):
            os.unlink(path)

    def empty(self, folder: str) -> None:
        for name in os.listdir(folder):
            self.remove(f"{folder}/{name}")

    def prune(self, folder: str) -> None:
        for parent, _, _ in os.walk(folder, topdown=False):
            if parent != folder and not os.listdir(parent):
                os.rmdir(parent)

    @contextlib.contextmanager
    def lock(self, folder: str, waiting: Callable[[], None]) -> Iterator[None]:
        made = [folder]
        while not os.path.exists(os.path.dirname(made[-1])):
            made.append(os.path.dirname(made[-1]))
        descriptor = None
        while descriptor is None:
            descriptor = _try_lock(folder, waiting)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                for each in made:
                    os.rmdir(each)
            os.close(descriptor)

    def mirror(self, folder: str, names: list[str], into: str) -> bool:
        try:
            probes = [f"{os.path.dirname(into)}/.{each}" for each in "ab"]
            for probe in probes:
                os.makedirs(probe, exist_ok=True)
            self.exchange(*probes)
            folders = sorted({"", *folders_above(names)})
            for name in folders:
                os.makedirs(f"{into}/{name}", exist_ok=True)
            for name in names:
                os.link(f"{folder}/{name}", f"{into}/{name}", follow_symlinks=False)
            for name in folders:
                shutil.copymode(f"{folder}/{name}", f"{into}/{name}")
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM, errno.EXDEV):
                raise
            self.remove(into)
            return False
        return True

    def exchange(self, first: str, second: str) -> None:
        import ctypes

        library, paths = ctypes.CDLL(None, use_errno=True), (os.fsencode(first), os.fsencode(second))
        swap = 2  # RENAME_SWAP on macOS and RENAME_EXCHANGE on Linux.
        if hasattr(library, "renamex_np"):
            failed = library.renamex_np(*paths, swap)
        elif hasattr(library, "renameat2") and sys.platform == "linux":
            working_directory = -100
            failed = library.renameat2(working_directory, paths[0], working_directory, paths[1], swap)
        else:
            raise OSError(errno.ENOSYS, "folders cannot be swapped here", second)
        if failed:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), second)

    def flush(self, folder: str) -> None:
        sync_all_to_disk([f"{folder}/{name}" for name in self.names(folder)])


def folders_above(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        while name := name.rpartition("/")[0]:
            yield name


def sync_all_to_disk(paths: Sequence[str]) -> None:
    """A file system serves the syncs that wait together with one write of its journal."""
    if len(paths) < _FEW_FILES:
        _sync_each(paths)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_SYNCING_THREADS) as pool:
        list(pool.map(_sync_each, (paths[at::_SYNCING_THREADS] for at in range(_SYNCING_THREADS))))


def _sync_each(paths: Sequence[str]) -> None:
    for path in paths:
        sync_to_disk(path)


def sync_to_disk(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _try_lock(folder: str, waiting: Callable[[], None]) -> int | None:
    """The kernel frees this lock when its process dies, so none is ever stale."""
    try:
        os.makedirs(folder, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        # A run that is leaving may have removed a parent folder just now. A second failure is a real one.
        os.makedirs(folder, exist_ok=True)
        return None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            waiting()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        # The run before this one removes the folder as it leaves.
        if os.path.isdir(folder) and os.path.samestat(os.fstat(descriptor), os.stat(folder)):
            return os.dup(descriptor)
    except FileNotFoundError:
        pass
    finally:
        os.close(descriptor)
    return None
