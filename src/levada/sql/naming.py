"""The names that Spark gives to expressions that have no alias."""

from __future__ import annotations

from levada.sql.expressions import Call, Column, Expr, Lambda, Literal, Variable
from levada.sql.registry import lookup

INFIX = ("+", "-", "*", "/", "%", "div", "&", "|", "^", "=", "<", "<=", ">", ">=", "<=>", "and", "or")


def field_name(value: Expr) -> str | None:
    """The field's name, if `value` picks one from a struct."""
    match value:
        case Call(name=".", arguments=(_, Literal(value=str(name)))):
            return name
    return None


def generated_name(value: Expr) -> str:
    match value:
        case Call(name="cast" | "try_cast", arguments=(Column() as column, _)):
            return column.name
    return _label(value)


def _label(value: Expr) -> str:
    match value:
        case Column():
            return value.name
        case Literal(value=None):
            return "NULL"
        case Literal(value=bool(flag)):
            return str(flag).lower()
        case Literal():
            return str(value.value)
        case Variable():
            return "namedlambdavariable()"
        case Lambda():
            return f"lambdafunction({', '.join(map(_label, (value.body, *value.parameters)))})"
        case Call():
            return _call_label(value, [_label(each) for each in value.arguments])
    return "scalarsubquery()"


def _call_label(value: Call, names: list[str]) -> str:
    if label := lookup(value.name).label:
        return label(value, names)
    if value.name in INFIX:
        return f"({f' {value.name.upper() if value.name in INFIX[-2:] else value.name} '.join(names)})"
    distinct = "DISTINCT " if value.modifiers and value.modifiers.distinct else ""
    return f"{value.name}({distinct}{', '.join(names)})"
