"""The file systems that a Spark run commits to: Hadoop's for a URL, and the driver's own otherwise."""

from __future__ import annotations

import contextlib
import re
import threading
import time
from collections.abc import Iterator
from typing import Any, Callable

from levada.portable.publishing.files import LocalFiles
from levada.portable.refusal import RefusalError

LEASE_SECONDS = 60.0


def is_connect(spark: Any) -> bool:
    return ".connect." in type(spark).__module__


def default_scheme(spark: Any) -> str:
    if is_connect(spark):
        return "file"
    return str(spark.sparkContext._jsc.hadoopConfiguration().get("fs.defaultFS")).partition(":")[0]


def runs_here(spark: Any) -> bool:
    return not is_connect(spark) and spark.sparkContext.master.startswith("local") and default_scheme(spark) == "file"


def with_three_slashes(url: str) -> str:
    """Hadoop writes one where a URL has no host."""
    return re.sub(r"^([\w+.-]+):/(?!/)", r"\1:///", url)


class HadoopFiles:
    """Has no way to swap folders, so a commit moves file by file, under the journal."""

    def __init__(self, spark: Any) -> None:
        self._spark = spark

    def _open(self, path: str) -> tuple[Any, Any]:
        if is_connect(self._spark):
            raise RefusalError(
                f"a Spark Connect client cannot commit to {path}", "Write to a folder that it shares with the server."
            )
        place = self._spark._jvm.org.apache.hadoop.fs.Path(path)
        return place.getFileSystem(self._spark._jsparkSession.sessionState().newHadoopConf()), place

    def resolve(self, path: str) -> str:
        system, place = self._open(path)
        return with_three_slashes(system.makeQualified(place).toString())

    def exists(self, path: str) -> bool:
        system, place = self._open(path)
        return bool(system.exists(place))

    def is_folder(self, path: str) -> bool:
        system, place = self._open(path)
        return bool(system.getFileStatus(place).isDirectory())

    def _walk(self, folder: str, prefix: str = "") -> Iterator[tuple[str, bool]]:
        """Each name and whether it is a folder, a folder's contents first."""
        system, place = self._open(folder)
        for status in system.listStatus(place) if system.exists(place) else ():
            name, is_folder = status.getPath().getName(), status.isDirectory()
            yield from self._walk(f"{folder}/{name}", f"{prefix}{name}/") if is_folder else ()
            yield prefix + name, is_folder

    def names(self, folder: str) -> list[str]:
        return sorted(name for name, is_folder in self._walk(folder) if not is_folder)

    def read(self, path: str) -> str | None:
        system, place = self._open(path)
        if not system.exists(place):
            return None
        with contextlib.closing(system.open(place)) as stream:
            return str(self._spark._jvm.org.apache.commons.io.IOUtils.toString(stream, "UTF-8"))

    def write(self, path: str, text: str) -> None:
        system, place = self._open(f"{path}.part")
        with contextlib.closing(system.create(place, True)) as stream:
            stream.write(bytearray(text.encode()))
        self.move(f"{path}.part", path)

    def move(self, source: str, target: str) -> None:
        system, place = self._open(target)
        system.mkdirs(place.getParent())
        if not system.rename(self._open(source)[1], place):
            raise OSError(f"cannot move {source} to {target}")

    def download(self, path: str, local: str) -> None:
        system, place = self._open(path)
        system.copyToLocalFile(False, place, self._open(f"file:{local}")[1], True)

    def upload(self, local: str, path: str) -> None:
        system, place = self._open(path)
        system.copyFromLocalFile(False, True, self._open(f"file:{local}")[1], place)

    def remove(self, path: str) -> None:
        system, place = self._open(path)
        if system.exists(place):
            system.delete(place, True)

    def empty(self, folder: str) -> None:
        system, place = self._open(folder)
        for status in system.listStatus(place) if system.exists(place) else ():
            system.delete(status.getPath(), True)

    def prune(self, folder: str) -> None:
        in_use = set()
        for name, is_folder in list(self._walk(folder)):
            if is_folder and name not in in_use:
                self.remove(f"{folder}/{name}")
            else:
                in_use.add(name.rpartition("/")[0])

    @contextlib.contextmanager
    def lock(self, folder: str, waiting: Callable[[], None]) -> Iterator[None]:
        """A file that its holder keeps fresh. One left by a killed run is taken over once it goes stale."""
        system, place = self._open(f"{folder}.lock")
        while not system.createNewFile(place):
            waiting()
            with contextlib.suppress(Exception):
                if time.time() - system.getFileStatus(place).getModificationTime() / 1000 > LEASE_SECONDS:
                    system.delete(place, False)
            time.sleep(LEASE_SECONDS / 30)
        released = threading.Event()

        def renew() -> None:
            while not released.wait(LEASE_SECONDS / 6):
                system.create(place, True).close()

        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            released.set()
            renewer.join()
            if not self.names(folder):
                self.remove(folder)
            system.delete(place, False)

    def mirror(self, folder: str, names: list[str], into: str) -> bool:
        return False

    def flush(self, folder: str) -> None:
        """A file is durable once it is closed."""


class SparkFiles:
    """Sends each operation to the file system of its first path."""

    def __init__(self, spark: Any) -> None:
        self._local, self._hadoop = LocalFiles(), HadoopFiles(spark)
        self._is_local_by_default = default_scheme(spark) == "file"

    def resolve(self, path: str) -> str:
        if path.startswith("file:") or (self._is_local_by_default and not re.match(r"[\w+.-]+:/", path)):
            return self._local.resolve(re.sub(r"^file:(//)?", "", path))
        return self._hadoop.resolve(path)

    def upload(self, local: str, path: str) -> None:
        self._hadoop.upload(local, path)

    def __getattr__(self, operation: str) -> Any:
        return lambda path, *more: getattr(self._hadoop if "://" in path else self._local, operation)(path, *more)
