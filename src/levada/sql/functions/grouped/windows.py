"""Functions that exist only over a window."""

from __future__ import annotations

from levada.sql.binding.coercion import expect
from levada.sql.expressions import Expr, Frame, Modifiers, Window, literal
from levada.sql.forms import aggregate, stored_as
from levada.sql.functions.grouped.aggregates import whole_number
from levada.sql.registry import ArgumentError, function, with_defaults
from levada.sql.types import BIGINT, DOUBLE, INT, NULL, DataType

_RANKS: dict[str, DataType] = {
    **dict.fromkeys(("row_number", "rank", "dense_rank"), INT),
    **dict.fromkeys(("percent_rank", "cume_dist"), DOUBLE),
}


def _check_window(modifiers: Modifiers, *frames: Frame | None) -> None:
    """These functions need an order, and take no frame but their own."""
    window = modifiers.window or Window()
    if not window.order:
        raise ArgumentError("its window needs an ORDER BY")
    if frames and window.frame not in (None, *frames):
        raise ArgumentError("its window cannot have this frame")


def _define_rank(name: str, result: DataType) -> None:
    shown = name.upper() if name.endswith("rank") else name

    @function(name, kind="window", label=lambda *_: f"{shown}()")
    def rank(*ignored: Expr, modifiers: Modifiers) -> Expr:
        if ignored and not name.endswith("rank"):
            raise ArgumentError("it takes no arguments")
        _check_window(modifiers, Frame("range" if name == "cume_dist" else "rows", None, literal(0)))
        return stored_as(aggregate(name, BIGINT if result == INT else result), result)


@function("ntile", kind="window")
def ntile(buckets: Expr | None = None, *, modifiers: Modifiers) -> Expr:
    _check_window(modifiers, Frame("rows", None, literal(0)))
    if buckets is not None and buckets.type != INT:
        raise ArgumentError("the number of buckets must be an int")
    return stored_as(aggregate("ntile", BIGINT, whole_number(buckets or literal(1), "the number of buckets", 1)), INT)


def _define_offset(name: str, opposite: str) -> None:
    @function(name, kind="window", label=with_defaults("1", "NULL", after=1))
    def neighbour(
        value: Expr, offset: Expr | None = None, default: Expr | None = None, *, modifiers: Modifiers
    ) -> Expr:
        _check_window(modifiers, None)
        distance = whole_number(offset or literal(1), "the offset")
        fallback = [] if default is None or default.type == NULL else [expect(default, value.type)]
        form, skips = name if distance >= 0 else opposite, modifiers.ignore_nulls and distance != 0
        return aggregate(form, value.type, value, abs(distance), *fallback, ignore_nulls=skips)


@function("nth_value", kind="window")
def nth_value(value: Expr, position: Expr, *, modifiers: Modifiers) -> Expr:
    _check_window(modifiers)
    number = whole_number(position, "the position", 1)
    return aggregate("nth_value", value.type, value, number, ignore_nulls=modifiers.ignore_nulls)


for _name, _result in _RANKS.items():
    _define_rank(_name, _result)
_define_offset("lag", "lead")
_define_offset("lead", "lag")
