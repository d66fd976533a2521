"""Opens DuckDB with the settings that the function table assumes."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any

import duckdb

from levada.errors import LevadaError, UnsupportedError
from levada.sql.expressions import Call, Column, Expr, Lambda, Literal, Slot, Subquery, Variable, substitute, walk
from levada.sql.printing.duckdb_text import FAILURE_MARK, Printer

Connection = duckdb.DuckDBPyConnection
_lent: ContextVar[list[Connection]] = ContextVar("lent")


def connect(**options: str) -> Connection:
    # Extensions are never downloaded, and a query never reads the caller's Python variables.
    fixed = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    connection = duckdb.connect(config={**dict.fromkeys(fixed, "false"), **options})
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
    # Writers leave NaN out of a column's bounds, and DuckDB would skip its rows.
    connection.execute("SET GLOBAL parquet_can_have_nan = true")
    connection.execute("SET enable_progress_bar_print = false; SET GLOBAL max_expression_depth = 100000")
    return connection


@cache
def _shared() -> Connection:
    return connect(temp_directory="")


def scratch() -> Connection:
    """A connection for small questions asked while planning."""
    return (_lent.get([]) or [_shared()])[0].cursor()


def lend_for_scratch(connection: Connection | None) -> list[Connection]:
    """Saves opening a second database, until the list that this gives is cleared."""
    _lent.set(lent := [connection] if connection else [])
    return lent


def ample_memory() -> int:
    """The bytes that the present run may use. Zero if it is short of them, since it then lends no connection."""
    if not _lent.get([]):
        return 0
    with scratch() as connection:
        return int(connection.execute("SELECT parse_formatted_bytes(current_setting('memory_limit'))").fetchall()[0][0])


def register_arrow_functions(connection: Connection, printer: Printer) -> None:
    """Make the Arrow functions that `printer` has used callable."""
    if not printer.arrow_functions:
        return
    known = {row[0] for row in connection.execute("SELECT function_name FROM duckdb_functions()").fetchall()}
    for name, (function, parameters, result) in printer.arrow_functions.items():
        if name not in known:
            connection.create_function(  # type: ignore[call-overload]
                name,
                _with_arity(function.code, len(parameters)),
                [duckdb.sqltype(each.storage) for each in parameters],
                duckdb.sqltype(result.storage),
                type="arrow",
                null_handling="special",
            )


def _with_arity(code: Callable[..., Any], count: int) -> Callable[..., Any]:
    def wrapper(*arrays: Any) -> Any:
        return code(*(array.combine_chunks() for array in arrays))

    # DuckDB reads the number of parameters from the signature.
    parameters = [inspect.Parameter(f"a{at}", inspect.Parameter.POSITIONAL_ONLY) for at in range(count)]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return wrapper


def written(expr: Expr) -> Expr:
    """The argument as the author wrote it, given the slot that stands for it."""
    while isinstance(expr, Slot):
        expr = expr.argument
    return expr


def is_constant(expr: Expr) -> bool:
    bound: set[Expr] = set()
    for each in walk(expr):
        if isinstance(each, Lambda):
            bound.update(each.parameters)
        is_free = isinstance(each, Column | Subquery) or (isinstance(each, Variable) and each not in bound)
        if is_free or (isinstance(each, Call) and (each.volatile or each.kind != "scalar")):
            return False
    return True


def constant(expr: Expr, what: str = "this argument") -> Any:
    """The Python value of an expression that reads no column. Timestamps cannot be fetched."""
    if isinstance(plain := written(expr), Literal):
        return plain.value
    if not is_constant(expr):
        raise UnsupportedError(f"the embedded engine needs a constant for {what}")
    printer = Printer()
    query = f"SELECT {printer.text(without_slots(expr))}"
    with connect() if printer.arrow_functions else scratch() as connection:
        register_arrow_functions(connection, printer)
        try:
            return connection.execute(query).fetchall()[0][0]
        except duckdb.Error as error:
            mark = FAILURE_MARK.search(str(error))
            raise LevadaError(mark[2] if mark else str(error).splitlines()[0]) from None


def without_slots(expr: Expr) -> Expr:
    return substitute(expr, lambda each: without_slots(each.argument) if isinstance(each, Slot) else None)
