"""What the embedded engine needs from a database's Python library, with the parts that DB-API drivers share."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from levada.errors import LevadaError, install_hint
from levada.portable.databases.address import DatabaseAddress
from levada.portable.databases.session import DatabaseSession
from levada.portable.databases.text import with_markers

CONNECT_SECONDS = 20
_OWN_PATHS = {"postgresql": "postgresql", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite"}


def vendor_module(tag: str) -> Any:
    """It has a `Writer`, which is a `DriverSession`, and a `Reader`."""
    try:
        return importlib.import_module(f"levada.connectors.databases.{_OWN_PATHS.get(tag, 'generic')}")
    except ImportError as error:
        raise missing_library(error, _OWN_PATHS.get(tag, "database")) from None


def missing_library(error: ImportError, extra: str) -> LevadaError:
    return LevadaError(f"this database needs the {extra} extra ({error.name} is missing)", hint=install_hint(extra))


class DriverSession(DatabaseSession):
    errors: ClassVar[tuple[type[Exception], ...]] = ()
    connection: Any
    marker = "%s"

    def __init__(self, address: DatabaseAddress) -> None:
        super().__init__(address)
        with self.translated():
            self.connection = self.connect()
        self.prepare()

    def connect(self) -> Any:
        raise NotImplementedError

    def explained(self, error: Any) -> tuple[object, str]:
        """The message and the SQLSTATE."""
        raise NotImplementedError

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except self.errors as error:
            raise self.failure(*self.explained(error)) from None

    def storable(self, batch: Any, types: Sequence[str]) -> Any:
        """The batch as this driver takes it. The `types` are the target's, where they are known."""
        return batch

    def bound(self, statement: str) -> tuple[str, list[str]]:
        escaped = statement.replace("%", "%%") if self.marker == "%s" else statement
        return with_markers(escaped, self.dialect, self.marker.format)

    def execute(self, sql: str, values: Mapping[str, Any] | None = None) -> int:
        if values is None:
            return self.run(sql, None)
        text, names = self.bound(sql)
        return self.run(text, [tuple(values[each] for each in names)])

    def run(self, sql: str, rows: Sequence[tuple[Any, ...]] | None) -> int:
        """Once for each of the rows or, without any, as plain text."""
        with self.translated(), self.connection.cursor() as cursor:
            cursor.execute(sql) if rows is None else cursor.executemany(sql, rows)
            return int(cursor.rowcount)

    def run_for_each(self, sql: str, batch: Any) -> int:
        columns = [each.to_pylist() for each in batch.columns]
        return self.run(sql, list(zip(*columns, strict=True)) if columns else [()] * batch.num_rows)

    def insert(self, table: str, names: Sequence[str], batches: Iterable[Any]) -> None:
        """The vendor's bulk path."""
        listed = f"INSERT INTO {table} ({', '.join(map(self.dialect.quoted, names))})"
        markers = ", ".join(self.marker.format(at + 1) for at in range(len(names)))
        for batch in batches:
            self.insert_batch(
                f"{listed.replace('%', '%%') if self.marker == '%s' else listed} VALUES ({markers})", batch
            )

    def insert_batch(self, sql: str, batch: Any) -> None:
        self.run_for_each(sql, batch)

    def fetch(self, sql: str) -> list[Sequence[Any]]:
        with self.translated(), self.connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def commit(self) -> None:
        with self.translated():
            self.connection.commit()

    def close(self) -> None:
        with suppress(Exception):
            self.connection.close()
