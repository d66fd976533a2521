"""The clauses around an aggregate or window call: OVER, FILTER, WITHIN GROUP and IGNORE NULLS."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import structs
from sqlglot import exp

from levada.errors import UnsupportedError
from levada.sql.expressions import Expr, Modifiers, SortKey, Window
from levada.sql.scope import Scope

CLAUSES = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
Bind = Callable[[exp.Expr], Expr]


def sort_keys(order: exp.Expr | None, bind: Bind) -> tuple[SortKey, ...]:
    keys = order.expressions if order else []
    return tuple(SortKey(bind(key.this), bool(key.args.get("desc")), bool(key.args["nulls_first"])) for key in keys)


def modified_call(node: exp.Expr, bind: Bind, function: Callable[[exp.Expr, Modifiers], Expr], scope: Scope) -> Expr:
    modifiers = Modifiers()
    while isinstance(node, CLAUSES):
        match node:
            case exp.Window():
                modifiers = structs.replace(modifiers, window=_window(node, bind, scope))
            case exp.Filter():
                modifiers = structs.replace(modifiers, filter=bind(node.expression.this))
            case exp.WithinGroup():
                modifiers = structs.replace(modifiers, order=sort_keys(node.expression, bind))
            case exp.IgnoreNulls():
                modifiers = structs.replace(modifiers, ignore_nulls=True)
        node = node.this
    return function(node, modifiers)


def _window(node: exp.Expr, bind: Bind, scope: Scope) -> Window:
    if node.args.get("spec") or node.args.get("alias"):
        raise UnsupportedError("the embedded engine has no window frames or named windows")
    return Window(tuple(map(bind, node.args.get("partition_by") or ())), sort_keys(node.args.get("order"), bind))
