"""The embedded engine's answer to a case, in the oracle's form, or `{"refused": ...}`."""

import functools
import itertools

import duckdb

from levada.engines.embedded.compiler import Compiler
from levada.errors import LevadaError, UnsupportedError
from levada.plan import build
from levada.plan.query import plan_query
from levada.sql import types
from levada.sql.binding.bind import Binder
from levada.sql.binding.coercion import cast
from levada.sql.binding.scope import Scope
from levada.sql.database import connect, register_arrow_functions
from levada.sql.expressions import Column
from levada.sql.forms import native
from levada.sql.printing.duckdb_text import Printer, column_name
from levada.sql.settings import Settings, using
from levada.sql.syntax.parse import parse_expression, parse_type
from tests.fidelity.compare import FAILS

# Anything else, such as a binder error, is a fault in our SQL and must not pass for Spark's failure.
_DATA_ERRORS = (duckdb.DataError, duckdb.InvalidInputException)
_table_numbers = itertools.count()


@functools.cache
def _connection():
    return connect(threads="1")


def answer(case):
    with using(Settings.from_configs(dict(case.settings))):
        try:
            return _query(case) if case.is_query else _expression(case)
        except UnsupportedError as error:
            return {"refused": str(error)}
        except (LevadaError, *_DATA_ERRORS) as error:
            return {"error": str(error)}


def _shown(value):
    return native("hex($0)", types.STRING, value) if value.type == types.BINARY else cast(value, types.STRING)


def _check_storage(query, expected):
    stored = _connection().sql(query).types
    wanted = [duckdb.sqltype(each.storage) for each in expected]
    pairs = zip(stored, wanted, expected, strict=True)
    wrong = [(str(a), str(b)) for a, b, kind in pairs if a != b and not kind.contains(types.NULL)]
    assert not wrong, f"stored as, but declared as: {wrong}"


def _query(case):
    def find(name):
        if name.lower() not in dict(case.tables):
            raise LevadaError(f"there is no view {name}")
        return plan_query(dict(case.tables)[name.lower()], find)

    plan = plan_query(case.text, find)
    compiler = Compiler(None, {})
    raw = compiler.query(plan)
    shown = compiler.query(build.project(plan, [build.named(_shown(each), "shown") for each in plan.columns]))
    register_arrow_functions(_connection(), compiler.printer)
    _check_storage(raw, [each.type for each in plan.columns])
    rows = [list(row) for row in _connection().execute(shown).fetchall()]
    return {"columns": [[each.name, str(each.type)] for each in plan.columns], "rows": rows}


_tables = {}


def _input(case):
    """A real table, so that nothing is folded as a constant."""
    key = (case.settings, case.pools)
    if key not in _tables:
        printer = Printer()
        columns = [Column(parse_type(pool.type), pool.name) for pool in case.pools]
        texts = [
            [
                printer.text(Binder(Scope()).bind(parse_expression(f"CAST({each} AS {pool.type})")))
                for each in pool.values
            ]
            for pool in case.pools
        ]
        rows = [
            ", ".join([str(number), *(texts[c][at] for c, at in enumerate(row))])
            for number, row in enumerate(case.rows)
        ]
        table = f"given{next(_table_numbers)}"
        definitions = ["position INTEGER", *(f"{column_name(each)} {each.type.storage}" for each in columns)]
        register_arrow_functions(_connection(), printer)
        _connection().execute(f"CREATE TABLE {table} ({', '.join(definitions)})")
        _connection().execute(f"INSERT INTO {table} VALUES ({'), ('.join(rows)})")
        _tables[key] = table, columns
    return _tables[key]


def _expression(case):
    try:
        table, columns = _input(case)
    except (LevadaError, duckdb.Error) as error:
        raise AssertionError(f"cannot build the input columns: {error}") from error
    value = Binder(Scope(columns)).bind(parse_expression(case.text))
    printer = Printer()
    raw, shown = printer.text(value), printer.text(_shown(value))
    register_arrow_functions(_connection(), printer)
    _check_storage(f"SELECT {raw} FROM {table}", [value.type])

    def values(positions):
        query = f"SELECT {shown} FROM (FROM {table} WHERE list_contains({positions}, position))"
        return dict(zip(positions, (row[0] for row in _connection().execute(query).fetchall()), strict=True))

    def found(positions, suspects=list):
        try:
            return values(positions) if positions else {}
        except _DATA_ERRORS:
            if failing := suspects() or (positions if len(positions) == 1 else []):
                return found([each for each in positions if each not in failing]) | dict.fromkeys(failing, FAILS)
            return found(positions[::2]) | found(positions[1::2])

    answers = found(list(range(len(case.rows))), lambda: _failing_rows(_shown(value), table))
    return {"type": str(value.type), "values": [answers[at] for at in sorted(answers)]}


def _failing_rows(value, table):
    """Those that one query can find. A search takes a query for each, and planning it is most of its time."""
    printer = Printer()
    # As in a correlated query, a failure is then one that TRY can catch.
    with printer.correlated(True):
        query = f"SELECT position FROM {table} WHERE TRY([{printer.text(value)}]) IS NULL"
    try:
        return [row[0] for row in _connection().execute(query).fetchall()]
    except (duckdb.BinderException, *_DATA_ERRORS):
        return []
