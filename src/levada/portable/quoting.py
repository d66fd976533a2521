"""Names and values as Spark SQL text."""

from __future__ import annotations

import datetime
import decimal
import math
import re


def spark_name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) else backticked(name)


def backticked(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def is_table_name(path: str) -> bool:
    """Sparquet's rule: a dot, and no slash or colon."""
    return "." in path and not set(path) & set("/:")


def table_name_parts(path: str) -> list[str]:
    return [each.strip("`") for each in re.findall(r"`[^`]*`|[^.]+", path)]


def escape_text(text: str) -> str:
    """Text for the inside of a string literal, whichever quotes surround it."""
    # Spark expands ${...} in SQL text before it parses it.
    return re.sub(r"""[\\'"]""", r"\\\g<0>", text).replace("\n", "\\n").replace("\r", "\\r").replace("${", "$\\{")


def spark_literal(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and not math.isfinite(value):
        return f"double('{value}')"
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, (int, float)):
        return str(value)
    if isinstance(value, datetime.datetime):
        return f"TIMESTAMP '{value.isoformat(sep=' ')}'"
    if isinstance(value, datetime.date):
        return f"DATE '{value.isoformat()}'"
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    return f"'{escape_text(str(value))}'"
