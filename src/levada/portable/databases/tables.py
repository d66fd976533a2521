"""Makes and replaces tables so that a failure leaves the old ones, also where DDL would commit the transaction."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Callable

from levada.portable.databases.session import DatabaseError, DatabaseSession
from levada.portable.refusal import RefusalError

_MYSQL_WITHOUT_UNDO = (
    "SELECT t.engine FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine "
    "WHERE table_schema = COALESCE({schema}, DATABASE()) AND table_name = {table} AND e.transactions = 'NO'"
)
_MYSQL_DEPENDANTS = (
    "SELECT CONCAT('a foreign key of ', table_name, ' refers to it') FROM information_schema.referential_constraints "
    "WHERE unique_constraint_schema = COALESCE({schema}, DATABASE()) AND referenced_table_name = {table} "
    "AND table_name <> {table} UNION ALL SELECT 'it is a view' FROM information_schema.views "
    "WHERE table_schema = COALESCE({schema}, DATABASE()) AND table_name = {table}"
)


class TableKeeper:
    def __init__(self, session: DatabaseSession, connect: Callable[[], DatabaseSession]) -> None:
        self._session, self._dialect, self._connect = session, session.dialect, connect
        self._side: DatabaseSession | None = None
        self._scrap: list[tuple[str, ...]] = []
        self._new: list[tuple[str, ...]] = []
        self.stand_ins: dict[tuple[str, ...], tuple[str, ...]] = {}
        """For each table that is to be replaced after the commit, the one that holds its new rows until then."""

    def _aside(self, statement: str) -> None:
        """Commit one statement, on another connection."""
        self._side = self._side or self._connect()
        try:
            self._side.execute(statement)
            self._side.commit()
        except DatabaseError:
            self._side.close()
            self._side = None
            raise

    @staticmethod
    def _beside(table: tuple[str, ...], purpose: str) -> tuple[str, ...]:
        return (*table[:-1], f"levada_{purpose}_{os.urandom(6).hex()}")

    def create(self, table: tuple[str, ...], definition: str) -> None:
        statement = f"CREATE TABLE {self._dialect.qualified(table)} {definition}"
        if self._dialect.ddl_commits:
            self._aside(statement)
            self._new.append(table)
        else:
            self._session.execute(statement)

    def replace(self, table: tuple[str, ...], definition: str) -> None:
        if self._dialect.ddl_commits:
            self._refuse_dependants(table)
            stand_in = self._beside(table, "new")
            self._scrap.append(stand_in)
            self._aside(f"CREATE TABLE {self._dialect.qualified(stand_in)} {definition}")
            self.stand_ins[table] = stand_in
            return
        try:
            self._session.execute(f"DROP TABLE {self._dialect.qualified(table)}")
        except DatabaseError as error:
            raise RefusalError(error.message, 'To keep the table and replace its rows, set "truncate".') from None
        self.create(table, definition)

    def empty(self, table: tuple[str, ...]) -> None:
        self._refuse_dependants(table)
        self._session.execute(self._dialect.emptying.format(self._dialect.qualified(table)))

    def _refuse_dependants(self, table: tuple[str, ...]) -> None:
        if self._dialect.name in ("mysql", "mariadb"):
            for (reason,) in self._session.ask_about(_MYSQL_DEPENDANTS, table):
                raise RefusalError(f"{'.'.join(table)} cannot be overwritten, because {reason}")

    def require_undo(self, table: tuple[str, ...]) -> None:
        if self._dialect.name in ("mysql", "mariadb"):
            for (engine,) in self._session.ask_about(_MYSQL_WITHOUT_UNDO, table):
                message = f"{'.'.join(table)} is a {engine} table, in which a failed load could not be undone"
                raise RefusalError(message, "Convert it with ALTER TABLE ... ENGINE = InnoDB.")

    def staging(self, table: tuple[str, ...], definition: str, is_shared: bool) -> str:
        """A table that lasts until `close`. Other connections can write to it if it `is_shared`."""
        if self._dialect.has_temporary_tables and not is_shared:
            name = self._dialect.qualified(self._beside(table[-1:], "stage"))
            self._session.execute(f"CREATE TEMPORARY TABLE {name} {definition}")
            return name
        self._scrap.append(self._beside(table, "stage"))
        name = self._dialect.qualified(self._scrap[-1])
        self._aside(f"CREATE {'UNLOGGED ' * (self._dialect.name == 'postgresql')}TABLE {name} {definition}")
        return name

    def commit(self, finish: Callable[[], None]) -> None:
        """`finish` runs with every table under its real name. If it fails, the old tables are put back."""
        moves = []
        for table, stand_in in self.stand_ins.items():
            moves += [(table, self._beside(table, "old")), (stand_in, table)]
        done: list[tuple[tuple[str, ...], tuple[str, ...]]] = []
        try:
            if moves:
                self._session.commit()
                self._rename(moves, self._session.execute, done)
            finish()
            self._session.commit()
        except BaseException:
            self._session.close()
            self._rename([(new, old) for old, new in reversed(done)], self._aside, [])
            raise
        self._new = []
        self._scrap += [aside for _, aside in moves[::2]]

    def _rename(
        self,
        moves: Sequence[tuple[tuple[str, ...], tuple[str, ...]]],
        execute: Callable[[str], object],
        done: list[tuple[tuple[str, ...], tuple[str, ...]]],
    ) -> None:
        dialect = self._dialect
        statements = [
            dialect.renaming.format(
                old=dialect.qualified(old), new=dialect.qualified(new), name=dialect.quoted(new[-1])
            )
            for old, new in moves
        ]
        if moves and dialect.renaming.startswith("RENAME TABLE "):
            # MySQL makes all the moves at once.
            execute(", ".join([statements[0], *(each[len("RENAME TABLE ") :] for each in statements[1:])]))
            done += moves
            return
        for move, statement in zip(moves, statements):
            execute(statement)
            done.append(move)

    def close(self) -> None:
        # First, or its locks would hold up the drops.
        self._session.close()
        for table in self._scrap + self._new:
            # A second try has a fresh connection, in case the first was lost with the load's own.
            for _ in range(2):
                with suppress(RefusalError):
                    self._aside(f"DROP TABLE {self._dialect.qualified(table)}")
                    break
        self._scrap, self._new = [], []
        if self._side:
            self._side.close()
