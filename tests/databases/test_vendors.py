"""The SQL for the databases that cannot be run here: it parses in their dialect, and has their documented forms."""

import pytest
import sqlglot

from levada.portable.databases.address import DatabaseAddress
from levada.portable.databases.loading import KEYED_MODES, DatabaseTransaction, LoadedRows, TableLoad
from levada.portable.databases.session import DatabaseError, DatabaseSession

PARSERS = {
    "oracle": "oracle",
    "sqlserver": "tsql",
    "snowflake": "snowflake",
    "bigquery": "bigquery",
    "redshift": "redshift",
}


class Recorder(DatabaseSession):
    def __init__(self, vendor, log, failing=""):
        super().__init__(DatabaseAddress(vendor))
        self.log, self.failing = log, failing

    def execute(self, sql, values=None):
        if self.failing and self.failing in sql:
            raise DatabaseError("refused")
        self.log.append(sql)

    def columns_of(self, table):
        return {"ID": "", "V": ""}

    def commit(self):
        pass

    def close(self):
        pass


class Rows(LoadedRows):
    columns, reasons = [("id", "int"), ("v", "string")], {}

    def insert(self, *_):
        return 0

    stage = insert


def sent(vendor, mode, failing="", **fields):
    log = []
    transaction = DatabaseTransaction(lambda: Recorder(vendor, log, failing))
    try:
        transaction.load(TableLoad("s.t", mode, ["id"], **fields), Rows())
        transaction.commit()
    except DatabaseError:
        assert failing
    transaction.close()
    return log


@pytest.mark.parametrize("vendor", PARSERS)
def test_every_statement_parses(vendor):
    for mode in (*KEYED_MODES, "overwrite"):
        for statement in sent(vendor, mode):
            assert not isinstance(sqlglot.parse_one(statement, PARSERS[vendor]), sqlglot.exp.Command), statement


FORMS = [
    (
        "oracle",
        "update",
        'MERGE INTO "S"."T" t USING (',
        ') s ON (t."ID" = s."ID") WHEN MATCHED THEN UPDATE SET "V" = s."V"',
    ),
    ("oracle", "overwrite", 'CREATE TABLE "S"."levada_new_', '("ID" NUMBER(10), "V" VARCHAR2(4000))'),
    ("oracle", "overwrite", 'ALTER TABLE "S"."levada_new_', 'RENAME TO "T"'),
    ("snowflake", "overwrite", 'ALTER TABLE "S"."levada_new_', 'RENAME TO "S"."T"'),
    ("sqlserver", "update", "MERGE INTO [s].[t] t USING", "UPDATE SET [V] = s.[V];"),
    ("sqlserver", "delete", "DELETE FROM [s].[t] WHERE EXISTS", "WHERE [s].[t].[ID] = s.[ID])"),
    ("db2", "delete", 'DELETE FROM "S"."T" t WHERE EXISTS', 'WHERE t."ID" = s."ID")'),
    ("redshift", "update", 'UPDATE "s"."t" AS t SET "V" = s."V" FROM', 'WHERE t."ID" = s."ID"'),
    ("bigquery", "append", "INSERT INTO `s`.`t` (`ID`, `V`) SELECT", ") s"),
]


@pytest.mark.parametrize(("vendor", "mode", "start", "end"), FORMS)
def test_forms(vendor, mode, start, end):
    assert any(each.startswith(start) and each.endswith(end) for each in sent(vendor, mode)), sent(vendor, mode)


def test_the_old_table_comes_back_when_the_end_fails():
    *_, back, restored, dropped = sent("oracle", "overwrite", failing="CALL", after=["CALL p()"])
    assert back.startswith('ALTER TABLE "S"."T" RENAME TO "levada_new_')
    assert restored.startswith('ALTER TABLE "S"."levada_old_') and restored.endswith('RENAME TO "T"')
    assert dropped.startswith('DROP TABLE "S"."levada_new_')
