"""The SQLite database of runs."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from levada.document.load import Written
from levada.errors import LevadaError

Record = dict[str, Any]
FOLDER = ".levada"
_FILE = "history.db"
_BUSY_SECONDS = 2

# Entry N takes a database from version N to N + 1. A released entry never changes.
MIGRATIONS: list[str] = [
    """
    CREATE TABLE runs (
        id TEXT PRIMARY KEY, parent TEXT, name TEXT, kind TEXT, document TEXT, status TEXT, started_at TEXT,
        seconds REAL, engine TEXT, rows_read INTEGER, rows_written INTEGER, error TEXT);
    CREATE INDEX runs_by_time ON runs (started_at);
    CREATE TABLE steps (run TEXT, position INTEGER, step TEXT, seconds REAL,
        PRIMARY KEY (run, position)) WITHOUT ROWID;
    CREATE TABLE rules (run TEXT, position INTEGER, code TEXT, rule_type TEXT, severity TEXT, failed_count INTEGER,
        metric_value REAL, PRIMARY KEY (run, position)) WITHOUT ROWID;
    CREATE TABLE outputs (run TEXT, position INTEGER, role TEXT, format TEXT, path TEXT, mode TEXT,
        rows_written INTEGER, PRIMARY KEY (run, position)) WITHOUT ROWID;
    CREATE TABLE tasks (run TEXT, position INTEGER, name TEXT, type TEXT, status TEXT, attempts INTEGER, seconds REAL,
        PRIMARY KEY (run, position)) WITHOUT ROWID
    """
]
DETAILS = {
    "steps": ("step", "seconds"),
    "rules": ("code", "rule_type", "severity", "failed_count", "metric_value"),
    "outputs": ("role", "format", "path", "mode", "rows_written"),
    "tasks": ("name", "type", "status", "attempts", "seconds"),
}


def is_off() -> bool:
    return os.environ.get("LEVADA_HISTORY", "").lower() in ("off", "0", "false", "no")


def state_folder(written: Written) -> str | None:
    """The configured folder, or else the one beside the document. A dict has none of its own."""
    setting = os.environ.get("LEVADA_HISTORY", "")
    if setting.lower() not in ("", "on", "1", "true", "yes") and not is_off():
        return os.path.abspath(os.path.expanduser(setting))
    if isinstance(written, Mapping) or not os.path.exists(written):
        return None
    path = os.path.abspath(written)
    return os.path.join(path if os.path.isdir(path) else os.path.dirname(path), FOLDER)


@contextmanager
def _opened(folder: str, to_write: bool) -> Iterator[sqlite3.Connection]:
    """One transaction on a database of the current version."""
    path = os.path.join(folder, _FILE)
    try:
        os.makedirs(folder, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)) as database:
            database.row_factory = sqlite3.Row
            # The journal still protects against a kill. Waiting for the disk would cost more than a small run.
            database.execute("PRAGMA synchronous = OFF")
            is_current = _version(database) == len(MIGRATIONS)
            database.execute("BEGIN" if is_current and not to_write else "BEGIN IMMEDIATE")
            _migrate(database, path)
            yield database
            database.execute("COMMIT")
    except (OSError, sqlite3.Error) as error:
        raise LevadaError(f"cannot use the history in {path}: {getattr(error, 'strerror', error)}") from None


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _migrate(database: sqlite3.Connection, path: str) -> None:
    if (version := _version(database)) > len(MIGRATIONS):
        raise LevadaError(f"the history in {path} is from a newer Levada (version {version} of the format)")
    for reached, script in enumerate(MIGRATIONS[version:], start=version + 1):
        for statement in script.split(";"):
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {reached}")


def save(folder: str, record: Record) -> None:
    own = {key: value for key, value in record.items() if key not in DETAILS}
    with _opened(folder, to_write=True) as database:
        database.execute(f"INSERT INTO runs ({', '.join(own)}) VALUES (?{', ?' * (len(own) - 1)})", [*own.values()])
        for table, columns in DETAILS.items():
            database.executemany(
                f"INSERT INTO {table} (run, position, {', '.join(columns)}) VALUES (?, ?{', ?' * len(columns)})",
                [(record["id"], at, *(row[each] for each in columns)) for at, row in enumerate(record[table])],
            )


def _select(place: str | os.PathLike[str], condition: str, values: Record, limit: int) -> list[Record]:
    if not os.path.exists(place):
        raise LevadaError(f"there is no file or folder {place}")
    folder = os.fspath(place) if os.path.isfile(os.path.join(place, _FILE)) else state_folder(place)
    if not folder or not os.path.exists(os.path.join(folder, _FILE)):
        return []
    with _opened(folder, to_write=False) as database:
        query = f"SELECT * FROM runs WHERE {condition} ORDER BY started_at DESC, rowid DESC LIMIT :most"
        runs = [dict(each) for each in database.execute(query, values | {"most": min(limit, 2**62)})]
        for run in runs:
            for table, columns in DETAILS.items():
                query = f"SELECT {', '.join(columns)} FROM {table} WHERE run = ? ORDER BY position"
                run[table] = [dict(each) for each in database.execute(query, [run["id"]])]
    return runs


def list_runs(
    place: str | os.PathLike[str] = ".", name: str | None = None, status: str | None = None, limit: int = 20
) -> list[Record]:
    """The newest runs first: those of a document, or of all the documents in a folder."""
    # By its name alone, so that the history survives a move of the project.
    suffix = os.sep + os.path.basename(place) if os.path.isfile(place) else None
    condition = (
        "(:name IS NULL OR name = :name) AND (:status IS NULL OR status = :status) "
        "AND (:suffix IS NULL OR substr(document, -length(:suffix)) = :suffix)"
    )
    return _select(place, condition, {"name": name, "status": status, "suffix": suffix}, limit)


def find_run(run_id: str, place: str | os.PathLike[str] = ".") -> Record:
    """The run whose id starts with `run_id`, or for `last` the newest."""
    found = (
        list_runs(place, limit=1)
        if run_id == "last"
        else _select(place, "substr(id, 1, length(:id)) = :id", {"id": run_id}, 2)
    )
    if len(found) != 1:
        raise LevadaError(f'{"several runs match" if found else "there is no run"} "{run_id}"')
    return found[0]
