"""What the logic of loading needs from a connection, whichever library is behind it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, Callable

from levada.portable.databases.address import DatabaseAddress
from levada.portable.refusal import RefusalError

# Bad values, constraints, a view's check option, and a trigger's own refusal.
_STATES_ABOUT_ROWS = r"22|23|27|44|45|P0001|01000"
MISSING_TABLE = (
    r"(?i)(table|relation|object)\b.*(does not|doesn't) exist|not found: table|no such table"
    r"|table\b.*(not found|cannot be found)|invalid object name|is an undefined name|SQLCODE=-204\b"
)


class DatabaseError(RefusalError):
    def __init__(self, message: str, state: str = "", hint: str = "") -> None:
        super().__init__(message, hint)
        self.is_about_rows = bool(re.match(_STATES_ABOUT_ROWS, state))
        """Judged by the SQLSTATE: other rows may succeed where these failed."""


class DatabaseSession:
    """One connection, always inside a transaction. Its driver's errors leave it as `DatabaseError`."""

    def __init__(self, address: DatabaseAddress) -> None:
        self.address, self.dialect = address, address.dialect

    def execute(self, sql: str, values: Mapping[str, Any] | None = None) -> int:
        """The number of rows affected. With `values`, each `:name` is bound."""
        raise NotImplementedError

    def fetch(self, sql: str) -> list[Sequence[Any]]:
        raise NotImplementedError

    def result_names(self, sql: str) -> list[str]:
        raise NotImplementedError

    def commit(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Undoes what was not committed, and never raises."""
        raise NotImplementedError

    def prepare(self) -> None:
        for statement in self.dialect.opening:
            self.execute(statement)
        self.commit()

    def failure(self, message: object, state: str = "") -> DatabaseError:
        text = re.sub(r"\s*\n\s*", " ", self.address.hide(str(message)).strip())
        return DatabaseError(text[:1000], state)

    def ask_about(self, template: str, table: tuple[str, ...]) -> list[Sequence[Any]]:
        literal, schema = self.dialect.literal, table[-2] if len(table) > 1 else None
        whole = literal(self.dialect.qualified(table))
        return self.fetch(template.format(schema=literal(schema), table=literal(table[-1]), qualified=whole))

    def columns_of(self, table: tuple[str, ...]) -> dict[str, str] | None:
        """Each column's type, where the catalog is known. None if there is no such table."""
        if self.dialect.columns_query:
            return {str(name): str(kind) for name, kind in self.ask_about(self.dialect.columns_query, table)} or None
        try:
            return dict.fromkeys(self.result_names(f"SELECT * FROM {self.dialect.qualified(table)} WHERE 1 = 0"), "")
        except DatabaseError as error:
            if re.search(MISSING_TABLE, error.message):
                return None
            raise

    def declared_types(self, table: tuple[str, ...]) -> dict[str, str]:
        """With their lengths and scales. Empty where the catalog is not known."""
        query = self.dialect.declared_query
        return {str(name): str(kind) for name, kind in self.ask_about(query, table)} if query else {}

    def halve(
        self, attempt: Callable[[int, int], object], start: int, end: int, refuse: Callable[[int, str], object]
    ) -> None:
        """`attempt` the rows from `start` to just before `end` together and, where that fails, each half in turn."""
        save, undo, release = (each.format("levada_rows") for each in self.dialect.savepoint)
        pending = [(start, end)]
        while pending:
            low, high = pending.pop()
            self.execute(save)
            try:
                attempt(low, high)
            except DatabaseError as error:
                if not error.is_about_rows:
                    raise
                try:
                    self.execute(undo)
                except DatabaseError:
                    # The database gave up the whole transaction.
                    raise error from None
                if high - low == 1:
                    refuse(low, error.message)
                else:
                    pending += [((low + high) // 2, high), (low, (low + high) // 2)]
            if release:
                self.execute(release)


def column_named(name: str, known: Sequence[str]) -> str | None:
    """The exact spelling if it is there, or else the only one that differs just in letter case."""
    alike = [each for each in known if each.lower() == name.lower()]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def declared_positions(found: Sequence[str], declared: Sequence[str], by_position: bool) -> list[int]:
    """Where each declared column is among those that a table or query gives."""
    listed = f"The database gives: {', '.join(found)}."
    if by_position:
        if len(found) != len(declared):
            raise RefusalError(f"the schema has {len(declared)} columns, but the database gives {len(found)}", listed)
        return list(range(len(found)))
    positions = []
    for name in declared:
        spelled = column_named(name, found)
        if spelled is None or list(found).count(spelled) > 1:
            raise RefusalError(f'the schema has a column "{name}", which is missing or not the only one', listed)
        positions.append(list(found).index(spelled))
    return positions
