"""The queue and the tasks in SQLite, and blobs as files, all in one private folder."""

from __future__ import annotations

import os
import shutil
import sqlite3
import threading
import time
import uuid
import weakref
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec import Struct

from levada.errors import LevadaError
from levada.migrate.service import limits
from levada.migrate.service.stores import JOB, READ, Message, Stores, Task

_LOCK = "service.lock"
_PAGE = 200
_SCHEMA = """
pragma journal_mode = wal;
create table if not exists tasks (
    conversion text, key text, version integer, expires integer, fields blob, primary key (conversion, key)
) without rowid;
create index if not exists tasks_by_age on tasks (key, expires);
create table if not exists messages (
    id integer primary key, body text, due real, deliveries integer default 0, owner text default ''
);
create index if not exists messages_waiting on messages (due) where owner = '';
"""


@contextmanager
def opened_folder(folder: Path) -> Iterator[None]:
    """Makes the folder private, and holds it against a second service."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()) and not (folder / _LOCK).exists():
            raise LevadaError(f"{folder} holds other files", hint="Name a new or empty folder with --data.")
        folder.chmod(0o700)
        (folder / _LOCK).touch()
        (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise LevadaError(f"cannot use {folder}: {error.strerror}", hint="Name another with --data.") from None
    with closing(sqlite3.connect(folder / _LOCK, timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("begin exclusive")
        except sqlite3.OperationalError:
            raise LevadaError(f"another service is using {folder}", hint="Name another with --data.") from None
        yield


class Database:
    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            self._connection = sqlite3.connect(path, timeout=30, check_same_thread=False)
            weakref.finalize(self, self._connection.close)
            self._connection.executescript(_SCHEMA + "pragma synchronous = normal; pragma secure_delete = on;")
        except sqlite3.DatabaseError as error:
            raise LevadaError(f"cannot open {path}: {error}", hint="Name another folder with --data.") from None

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._connection:
            return self._connection.execute(statement, values).fetchall()

    def run_each(self, statement: str, rows: list[tuple[object, ...]]) -> None:
        with self._lock, self._connection:
            self._connection.executemany(statement, rows)


class Delivery(Struct):
    id: int
    body: str
    count: int
    owner: str


class SqliteQueue:
    """A delivery never times out. Whoever received it settles it, or else the next start of the service does."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def send(self, messages: Iterable[Message]) -> None:
        rows: list[tuple[object, ...]] = [(msgspec.json.encode(each).decode(), time.time()) for each in messages]
        self._database.run_each("insert into messages (body, due) values (?, ?)", rows)

    def receive(self) -> Delivery | None:
        first = "select id from messages where owner = '' and due <= ? order by due, id limit 1"
        claim = f"update messages set owner = ?, deliveries = deliveries + 1 where id = ({first})"
        if not self._database.run(first, time.time()):  # Looking takes no lock.
            return None
        rows = self._database.run(f"{claim} returning id, body, deliveries, owner", uuid.uuid4().hex, time.time())
        return Delivery(*rows[0]) if rows else None

    def settle(self, delivery: Delivery, pause: float | None, *, counts: bool = True) -> None:
        if pause is None:
            self._database.run("delete from messages where id = ?", delivery.id)
        else:
            release = "update messages set owner = '', due = ?, deliveries = deliveries - ? where id = ?"
            self._database.run(release, time.time() + pause, not counts, delivery.id)

    def unsettled(self) -> list[Delivery]:
        rows = self._database.run("select id, body, deliveries, owner from messages where owner != ''")
        return [Delivery(*each) for each in rows]


class SqliteStates:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    def create(self, task: Task) -> None:
        row = task.conversion, task.key, task.version, task.expires, msgspec.json.encode(task)
        self._run("insert or ignore into tasks values (?, ?, ?, ?, ?)", *row)

    def replace(self, task: Task) -> bool:
        statement = "update tasks set version = ?1, fields = ?2 where conversion = ?3 and key = ?4 and version = ?1 - 1"
        values = task.version, msgspec.json.encode(task), task.conversion, task.key
        return bool(self._run(f"{statement} returning 1", *values))

    def get(self, conversion: str, key: str) -> Task | None:
        return next(iter(self._tasks("conversion = ? and key = ?", conversion, key)), None)

    def jobs(self, conversion: str) -> Iterator[Task]:
        condition, before = f"conversion = ? and key > ? and key < ? order by key desc limit {_PAGE}", f"{JOB}~"
        while page := self._tasks(condition, conversion, JOB, before):
            yield from page
            before = page[-1].key

    def delete(self, conversion: str) -> None:
        self._run("delete from tasks where conversion = ?", conversion)

    def latest(self, count: int) -> list[Task]:
        return self._tasks("key = ? and expires > ? order by expires desc limit ?", READ, time.time(), count)

    def drop_expired(self) -> None:
        self._run("delete from tasks where expires <= ?", time.time())

    def _tasks(self, condition: str, *values: object) -> list[Task]:
        rows = self._run(f"select fields from tasks where {condition}", *values)
        return [msgspec.json.decode(each, type=Task) for (each,) in rows]


class FolderBlobs:
    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, key: str, content: IO[bytes]) -> None:
        (path := self.root / key).parent.mkdir(parents=True, exist_ok=True)
        with (unfinished := path.with_name(f".{uuid.uuid4().hex}")).open("xb") as file:
            shutil.copyfileobj(content, file)
        unfinished.replace(path)

    def open(self, key: str) -> IO[bytes]:
        return (self.root / key).open("rb")

    def size(self, key: str) -> int | None:
        with suppress(FileNotFoundError):
            return os.path.getsize(self.root / key)
        return None

    def delete(self, folder: str) -> None:
        shutil.rmtree(self.root / folder, ignore_errors=True)

    def upload_target(self, key: str, size: int) -> None:
        return None

    def download_url(self, key: str, file_name: str) -> None:
        return None


class Local:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / "service.db")
        self.queue, self.states = SqliteQueue(self.database), SqliteStates(self.database)
        self.blobs = FolderBlobs(folder / "blobs")
        self.stores = Stores(self.queue, self.states, self.blobs)

    def sweep(self) -> None:
        """Deletes what has expired, and any files that no conversion or upload accounts for."""
        self.states.drop_expired()
        known = {each for (each,) in self.database.run("select distinct conversion from tasks")}
        for each in self.blobs.root.glob("*/*"):
            with suppress(FileNotFoundError):
                # An export is stored a moment before its task.
                if each.name not in known and each.stat().st_mtime < time.time() - limits.SWEEP_SECONDS:
                    self.blobs.delete(f"{each.parent.name}/{each.name}")
