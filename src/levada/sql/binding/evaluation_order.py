"""Spark leaves an operand unevaluated once the result is known, which shows when that operand would have failed.

DuckDB evaluates them all, so an operand that can fail is put behind a test.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import structs

from levada.errors import LevadaError
from levada.sql.database import constant, is_constant, written
from levada.sql.expressions import (
    Apply,
    Call,
    Column,
    Expr,
    Lambda,
    Literal,
    Native,
    NativeAggregate,
    Slot,
    Subquery,
    children,
    walk,
)
from levada.sql.forms import is_present, let, native, references, when
from levada.sql.registry import lookup
from levada.sql.types import BOOLEAN, MAX_PRECISION, DecimalType

_OVERFLOW_IN_DUCKDB = "+ - * negative abs ceil ceiling floor date_add date_sub add_months".split()  # noqa: SIM905
DIVISIONS = ("/", "div", "%", "mod", "pmod", "try_divide", "try_mod")
"""They evaluate the divisor first, which their own forms see to."""


def _parts(root: Expr) -> Iterator[Expr]:
    """Everything that is evaluated for a row, the insides of calls included."""
    pending, seen = [root], set()
    while pending:
        expr = pending.pop()
        if id(expr) not in seen:
            seen.add(id(expr))
            yield expr
            pending += (expr.function, *expr.values) if isinstance(expr, Apply) else children(expr)
            pending += [expr.body] if isinstance(expr, Call) else []


def _overflows(expr: Expr) -> bool:
    if not isinstance(expr, Call) or expr.name not in _OVERFLOW_IN_DUCKDB or expr.type.is_floating:
        return False
    has_room = isinstance(expr.type, DecimalType) and expr.type.precision < MAX_PRECISION
    return not has_room and not is_constant(expr)


def _is_failure(expr: Expr) -> bool:
    return isinstance(expr, Native) and expr.template.startswith("error(")


def has_check(expr: Expr) -> bool:
    """Whether it can fail in another way than by an overflow that DuckDB reports."""
    return any(map(_is_failure, _parts(expr)))


def can_fail(expr: Expr) -> bool:
    if isinstance(expr, (Literal, Column)) or not any(_is_failure(e) or _overflows(e) for e in _parts(expr)):
        return False
    # A test in front of an aggregate, window or subquery cannot keep it from running.
    return not any(isinstance(e, Subquery) or (isinstance(e, Call) and e.kind != "scalar") for e in walk(expr))


def risky_arguments(call: Call) -> set[int]:
    """The positions of those that can fail, by themselves or when the call converts them."""
    risky = {at for at, each in enumerate(call.arguments) if can_fail(each)}
    for each in casts_in(call.body):
        if isinstance(slot := each.arguments[0], Slot) and can_fail(each):
            risky.add(slot.position)
    return risky


def filtering_first(aggregate: Call) -> Call:
    """`aggregate`, which cannot fail on a row that its FILTER refuses. With DISTINCT or OVER, Spark's can."""
    given = aggregate.modifiers
    skips_rows = given and given.filter and not (given.distinct or given.window)
    return structs.replace(aggregate, rewrite=_behind_filter) if skips_rows else aggregate


def _behind_filter(aggregate: Call) -> Call | None:
    given = aggregate.modifiers
    assert given and given.filter
    test, risky = given.filter, risky_arguments(aggregate)
    # A random test would answer differently the second time.
    if any(isinstance(each, Call) and each.volatile for each in walk(test)):
        return None

    def guarded(value: Expr, is_risky: bool) -> Expr:
        return when(test, value) if is_risky and not is_constant(value) else value

    arguments = tuple(guarded(each, at in risky) for at, each in enumerate(aggregate.arguments))
    order = tuple(structs.replace(key, value=guarded(key.value, can_fail(key.value))) for key in given.order)
    return structs.replace(aggregate, arguments=arguments, modifiers=structs.replace(given, order=order), rewrite=None)


def stopping_at_null(call: Call) -> Call:
    """`call`, which evaluates an argument that can fail only if none before it, and no constant one, is null."""
    is_strict = lookup(call.name).strict
    is_strict |= call.name in ("locate", "position") and len(call.arguments) == 2
    if not (is_strict or call.name in DIVISIONS):
        return call
    risky = risky_arguments(call)
    deciding = call.arguments[:1] if call.name in ("in", "nanvl") else call.arguments
    if not any(map(_is_plain_null, deciding)) and (not risky or is_constant(call)):
        return call
    # Spark evaluates constants while planning, so one that fails does so whatever the others are.
    with suppress(LevadaError):
        if any(map(_is_null_constant, deciding)):
            return structs.replace(call, body=Literal(call.type, None))
    last = min(max(risky, default=0), len(deciding)) if is_strict else 0

    def evaluate(done: list[Expr]) -> Expr:
        rest = [Slot(each.type, at, each) for at, each in enumerate(call.arguments)][len(done) :]
        if len(done) == last:
            return structs.replace(call, arguments=(*done, *rest))
        return let(rest[0], lambda value: when(is_present(value), evaluate([*done, value])))

    return structs.replace(call, body=evaluate([])) if last else call


def fails_while_planning(expr: Expr) -> bool:
    try:
        if is_constant(expr) and can_fail(expr):
            _is_null_constant(expr)
    except LevadaError:
        return True
    return False


def is_known_null(expr: Expr) -> bool:
    try:
        return _is_null_constant(written(expr))
    except LevadaError:
        return False


def _is_plain_null(expr: Expr) -> bool:
    known = expr.body if isinstance(expr, Call) else expr
    return isinstance(known, Literal) and known.value is None


def _is_null_constant(expr: Expr) -> bool:
    if isinstance(expr, Literal) or _is_plain_null(expr):
        return _is_plain_null(expr)
    # Spark does not fold a call that takes a lambda.
    folds = is_constant(expr) and not any(isinstance(each, Lambda) for each in walk(expr))
    return folds and constant(native("$0 IS NULL", BOOLEAN, expr))


def casts_in(body: Expr, name: str = "") -> Iterator[Call]:
    """Given the name of the body's call, this also sees behind the tests that `stopping_at_null` adds."""
    pending = [body]
    while pending:
        if type(each := pending.pop()) is Call:
            if each.name == name:
                yield from casts_in(each.body)
            if each.name == "cast":
                yield each
        if type(each) is NativeAggregate:
            pending += each.arguments
        elif type(each) is not Slot:
            pending += [*((each.function, *each.values) if type(each) is Apply else children(each))][::-1]


def in_turn(connective: str, tests: Sequence[Expr]) -> Expr:
    """The tests joined by AND or OR, each evaluated only while the result is open."""
    if not any(map(can_fail, tests[1:])):
        return native(references(len(tests), f" {connective} "), BOOLEAN, *tests)
    middle = len(tests) // 2
    settled = "FALSE" if connective == "AND" else "TRUE"
    template = f"CASE WHEN $0 IS {settled} THEN {settled} ELSE $0 {connective} $1 END"
    return native(template, BOOLEAN, in_turn(connective, tests[:middle]), in_turn(connective, tests[middle:]))
