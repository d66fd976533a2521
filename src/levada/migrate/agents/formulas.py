"""An answer for an expression or a routine: one Spark SQL expression over DataStage's names."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from msgspec import Struct, structs

from levada.errors import LevadaError
from levada.migrate.agents import guards
from levada.migrate.agents.bench import Bench
from levada.migrate.agents.questions import ROWS, Question, RefusedError
from levada.migrate.expressions import Scope, Value, assign, quoted_name, spark_type
from levada.migrate.expressions.scope import once
from levada.migrate.expressions.values import BOOLEAN, MICRO_TIMESTAMP, NULL, NUMERIC, TEXT
from levada.migrate.files.layout import Slot
from levada.migrate.gaps import Answer
from levada.migrate.model import Type
from levada.migrate.verify.values import type_of
from levada.sql import types
from levada.sql.registry import all_functions
from levada.sql.syntax import trees
from levada.sql.syntax.lexer import Token, tokenize
from levada.sql.syntax.parse import parse_expression, parse_type

RESULT = "_result"
_TYPES: dict[types.DataType, Type] = {types.BOOLEAN: BOOLEAN, types.TIMESTAMP: MICRO_TIMESTAMP}
_WHOLE = (trees.Name, trees.Constant, trees.Number, trees.Case, trees.Cast, trees.Parenthesized, trees.Function)


class Formula(Struct, kw_only=True):
    pieces: list[str | Slot]
    """Its text, in which each name stands by itself."""
    arguments: list[Slot]
    """All of a routine's, or the names that an expression reads."""
    type: Type = TEXT
    is_volatile: bool = False

    def sql(self, written: Callable[[Slot], str]) -> str:
        return "".join(each if isinstance(each, str) else written(each) for each in self.pieces)

    def value(self, arguments: Sequence[Value], scope: Scope) -> Value:
        def build(*values: Value) -> Value:
            by_name = {slot.name: f"{each:atom}" for slot, each in zip(self.arguments, values, strict=True)}
            return Value(self.sql(lambda slot: by_name[slot.name]), self.type)

        # A variable has one value for a row, however often it is read.
        value = NULL if self.type == NULL.type else once(scope, arguments, build)
        return scope.share(value) if self.is_volatile else value

    def bench(self, question: Question, inputs: Sequence[Slot] | None = None) -> Bench:
        slots = self.arguments if inputs is None else inputs
        columns = [
            *(quoted_name(each.name) for each in slots),
            f"{self.sql(lambda e: quoted_name(e.name))} AS {RESULT}",
        ]
        return Bench({ROWS: slots}, [{"type": "select", "columns": columns, "into": RESULT}], question.params)


def stored(value: Value, kind: Type, scope: Scope) -> Value:
    """As the column, variable or condition holds it."""
    if kind == BOOLEAN:
        return Value("CAST(NULL AS boolean)", BOOLEAN) if value.is_null else value
    return (
        structs.replace(value, type=kind) if kind.kind == "time" and not value.is_null else assign(value, kind, scope)
    )


def declared_type(given: types.DataType, wanted: Type, what: str) -> Type:
    """The type of a result, which has to be of the declared kind. Lengths and scales are then fitted by the rules."""
    if given == types.NULL:
        return NULL.type
    found = _TYPES.get(given) or type_of(given)
    is_plain = given == types.STRING or found.kind != "text"
    if wanted == BOOLEAN:
        fits = found == BOOLEAN
    elif wanted.kind in NUMERIC:
        fits = found.kind in NUMERIC
    else:
        fits = wanted.kind == "unknown" or found.kind == {"time": "text"}.get(wanted.kind, wanted.kind)
    if not (fits and is_plain):
        named = {"unknown": "a text, number or date"}.get(wanted.kind, spark_type(wanted))
        raise RefusedError("metadata", f"{what} is {given}, and has to be {'boolean' if wanted == BOOLEAN else named}")
    return found


def formula_of(question: Question, answer: Answer) -> Formula:
    """Raises `RefusedError` unless it parses, uses only what exists, and has the declared type."""
    if answer.steps or not answer.sql.strip():
        raise RefusedError("compilation", f'the answer for {question.opening.kind}s is one expression, under "sql"')
    guards.check_texts([answer.sql, *answer.arguments], question.params)
    is_routine = question.opening.kind == "routine"
    with guards.compiling():
        names = (
            list(map(_argument, answer.arguments or question.opening.takes)) if is_routine else question.inputs[ROWS]
        )
        guards.check_sql(answer.sql)
        tree = parse_expression(answer.sql)
        _check_is_of_one_row(tree)
        pieces = _pieces(answer.sql, tree, names)
        known = all_functions()
        formula = Formula(
            pieces=pieces if isinstance(tree, _WHOLE) else ["(", *pieces, ")"],
            arguments=names if is_routine else list({e.name: e for e in pieces if isinstance(e, Slot)}.values()),
            is_volatile=any(known[name].volatile for name in _calls(tree) if name in known),
        )
        try:
            given = formula.bench(question, names).schemas()[RESULT][-1][1]
        except LevadaError as error:
            raise LevadaError.of(structs.replace(each, location=None) for each in error.problems) from None
    formula.type = declared_type(given, question.type, "the result")
    return formula


def _argument(written: str) -> Slot:
    name, _, kind = written.strip().partition(" ")
    given = parse_type(kind or "string")
    return Slot(name=name, type=declared_type(given, NULL.type, f"the argument {name}"))


def _calls(tree: trees.Tree) -> list[str]:
    return [each.name for each in trees.walk(tree) if isinstance(each, trees.Function)]


def _check_is_of_one_row(tree: trees.Tree) -> None:
    if isinstance(tree, trees.Aliased) or any(
        isinstance(each, trees.Subquery | trees.Star) for each in trees.walk(tree)
    ):
        raise RefusedError("compilation", "the answer is one expression, with no alias, query or * in it")
    guards.check_functions(trees.walk(tree))
    known = all_functions()
    if name := next((each for each in _calls(tree) if each in known and known[each].kind != "scalar"), None):
        raise RefusedError("semantic", f"{name} works over several rows, and an expression gives one value for one row")


def _pieces(sql: str, tree: trees.Tree, names: Sequence[Slot]) -> list[str | Slot]:
    """Without comments. A lambda's parameters get names of their own, so that they hide no column."""
    known = {each.name.lower(): each for each in names}
    short = [each.name.lower().rpartition(".")[2] for each in names]
    known = {name: each for name, each in zip(short, names, strict=True) if short.count(name) == 1} | known
    local = {each.lower() for node in trees.walk(tree) if isinstance(node, trees.Lambda) for each in node.parameters}
    tokens, pieces, at = tokenize(sql), list[str | Slot](), 0
    while at < len(tokens):
        token, width = tokens[at], 1
        gap = sql[tokens[at - 1].end : token.start] if at else ""
        piece: str | Slot = sql[token.start : token.end]
        if _starts_a_name(tokens, at):
            dotted = [each.text.lower() for each in tokens[at : at + 3]]
            if dotted[0] in local and "".join(dotted) not in known:
                piece = quoted_name(f"_each_{dotted[0]}")
            elif dotted[1:2] == ["."] and "".join(dotted) in known:
                piece, width = known["".join(dotted)], 3
            elif dotted[0] in known:
                piece = known[dotted[0]]
        pieces += [re.sub(r"(?s).+", " ", gap), piece]
        at += width
    return pieces


def _starts_a_name(tokens: list[Token], at: int) -> bool:
    """A variable may be called `date` or `year`, as a type, a function or a unit is."""
    before = [each.key for each in tokens[max(at - 2, 0) : at]]
    after = tokens[at + 1] if at + 1 < len(tokens) else None
    follows_value = at > 0 and tokens[at - 1].kind in ("number", "string")
    return (
        tokens[at].is_name
        and before[-1:] not in (["AS"], ["::"], ["."])
        and before != ["EXTRACT", "("]
        and not follows_value
        and not (after and (after.key == "(" or after.kind == "string"))
    )
