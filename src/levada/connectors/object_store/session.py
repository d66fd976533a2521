"""A run's access to object storage: which URLs it handles itself, what is there, and its copies of them."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import structs

from levada.connectors.object_store.addresses import is_in_store
from levada.errors import LevadaError, UnsupportedError, install_hint

if TYPE_CHECKING:
    from levada.connectors.object_store.copies import Copies
    from levada.connectors.object_store.objects import Entry, Objects

_current: ContextVar[Stores | None] = ContextVar("stores", default=None)


def current() -> Stores:
    if stores := _current.get():
        return stores
    raise UnsupportedError("object storage cannot be reached from here")


def reaches(path: str) -> bool:
    """Whether this is a URL that the present run transfers itself."""
    return is_in_store(path) and (stores := _current.get()) is not None and stores.reaches(path)


class Stores:
    def __init__(self, configs: Mapping[str, Any], scratch: Callable[[], str]) -> None:
        self.configs, self.scratch = configs, scratch
        self._spark: Any = None
        self._objects: Objects | None = None
        self._schemes: dict[str, bool] = {}
        self._listings: dict[tuple[str, bool, str], dict[str, Entry]] = {}
        self.known: dict[str, Entry] = {}
        """The objects that this attempt has listed, by URL."""

    @contextmanager
    def opened(self, spark: Any = None) -> Iterator[None]:
        """For one attempt, which sees each place as it was when first listed."""
        self._objects = self._objects if spark is self._spark else None
        self._spark, self._schemes = spark, {}
        self.forget()
        token = _current.set(self)
        try:
            yield
        except LevadaError as error:
            if self.known:
                named = self.copies.named
                error.problems = [
                    structs.replace(p, message=named(p.message), hint=named(p.hint)) for p in error.problems
                ]
            raise
        finally:
            _current.reset(token)

    def forget(self) -> None:
        self._listings, self.known = {}, {}

    def reaches(self, path: str) -> bool:
        scheme = path.partition(":")[0].lower()
        if is_in_store(path) and scheme not in self._schemes:
            is_ours = self._spark is None or _lacks_connector(self._spark, scheme)
            if is_ours and not importlib.util.find_spec("obstore"):
                kind = UnsupportedError if self._spark is None else LevadaError
                raise kind(f"{scheme}:// paths need the library obstore", hint=install_hint("storage"))
            self._schemes[scheme] = is_ours
        return is_in_store(path) and self._schemes[scheme]

    @property
    def objects(self) -> Objects:
        if self._objects is None:
            from levada.connectors.object_store.objects import Objects

            inherited = dict(self._spark.sparkContext.getConf().getAll()) if self._spark else {}
            self._objects = Objects({**inherited, **self.configs})
        return self._objects

    @cached_property
    def copies(self) -> Copies:
        from levada.connectors.object_store.copies import Copies

        return Copies(self.scratch)

    def options(self, url: str) -> dict[str, str]:
        return self.objects.options(url)

    def ask_ledger(self, run: str, url: str) -> bool | None:
        """Whether `run` committed there. None if this run does not reach it."""
        from levada.connectors.object_store.ledger import Ledger

        return Ledger(self.objects, url).decide(run) if self.reaches(url) else None

    def placed(self, urls: Iterable[str]) -> list[str]:
        """The paths of the copies of listed objects, which hold nothing until they are fetched."""
        return [self.copies.place(self.objects, url, self.known[url]) for url in urls]

    def fetched(self, places: Iterable[str]) -> list[str]:
        """A local file for each place, which is a listed object or a local file already."""
        listed = list(places)
        urls = list(filter(self.known.__contains__, listed))
        files = dict(zip(urls, self.placed(urls), strict=True))
        if files:
            self.copies.fetch(files.values())
        return [files.get(each, each) for each in listed]

    def under(self, url: str, may_be_file: bool = True, subfolders: str = "**") -> dict[str, Entry]:
        """The object at `url`, or else those below it. Of a commit that is under way, it shows all or nothing."""
        from levada.connectors.object_store.committed import committed_entries

        if may_be_file and url in self.known:
            return {url: self.known[url]}
        if whole := self._listings.get((url, False, "**")):
            return whole
        if (key := (url, may_be_file, subfolders)) not in self._listings:
            self._listings[key] = committed_entries(self.objects, *key)
            self.known |= self._listings[key]
        return self._listings[key]


def _lacks_connector(spark: Any, scheme: str) -> bool:
    """Whether this is a Spark on this machine whose Hadoop has no file system for the scheme."""
    from py4j.protocol import Py4JJavaError

    from levada.portable.spark.files import runs_here

    if not runs_here(spark):
        return False
    settings = spark._jsparkSession.sessionState().newHadoopConf()
    try:
        spark._jvm.org.apache.hadoop.fs.FileSystem.getFileSystemClass(scheme, settings)
    except Py4JJavaError:
        return True
    return False
