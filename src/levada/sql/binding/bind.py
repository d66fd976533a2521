"""SQLGlot trees to typed expressions."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs
from sqlglot import exp

from levada.errors import LevadaError, UnsupportedError
from levada.sql import types
from levada.sql.binding.clauses import CLAUSES, modified_call
from levada.sql.binding.coercion import cast
from levada.sql.binding.evaluation_order import can_fail, has_check
from levada.sql.binding.naming import field_name
from levada.sql.binding.scope import Scope, UnknownColumnError
from levada.sql.binding.simplification import optimized
from levada.sql.expressions import Call, Column, Expr, Lambda, Literal, Modifiers, Slot, Variable, literal
from levada.sql.forms import native, references
from levada.sql.registry import call, lookup
from levada.sql.subqueries import subquery
from levada.sql.syntax.intervals import interval_literal
from levada.sql.syntax.literals import number, typed_text

_NEED_NO_PARENTHESES = (
    *("current_date", "current_timestamp", "current_time", "localtime"),
    *("current_user", "session_user", "user"),
)
_MISPLACED = {"star": "*", "alias": "an alias", "aliases": "an alias", "lambda": "a lambda"}
_CONCAT_GROUP = 16
_TAKE_A_UNIT = ("timestampadd", "timestampdiff", "dateadd", "datediff", "date_add", "date_diff", "timediff")


class Binder:
    def __init__(self, scope: Scope, variables: dict[str, Variable] | None = None) -> None:
        self.scope = scope
        self.variables = variables or {}

    def bind(self, node: exp.Expr) -> Expr:
        match node:
            case exp.Anonymous() if node.args.get("is_syntax"):
                return _operation(node.name, [self.bind(each) for each in node.expressions])
            case exp.Anonymous():
                return self.function(node)
            case exp.Column() | exp.Identifier() | exp.Dot():
                return self._name(node)
            case exp.Literal():
                return literal(node.name) if node.is_string else number(node.name)
            case exp.Introducer(this=word, expression=content):
                return typed_text(word, content.name) if content.is_string else number(content.name, word)
            case exp.Boolean() | exp.Null():
                return literal(node.this)
            case exp.Interval():
                return interval_literal(node)
            case exp.Paren():
                return self.bind(node.this)
            case exp.Tuple():
                return self._struct("named_struct", node.expressions)
            case exp.Cast():
                name = "try_cast" if node.args.get("safe") else "cast"
                return call(name, self.bind(node.this), Literal(node.args["target"], None))
            case exp.Case():
                return self._case(node)
            case exp.In():
                operands = self.arguments(node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this])
                return subquery("in", node.args["query"], self.scope, operands)
            case exp.Subquery() | exp.Exists():
                return subquery("exists" if isinstance(node, exp.Exists) else "scalar", node.this, self.scope, [])
        if isinstance(node, CLAUSES):
            return modified_call(node, self.bind, self.function, self.scope)
        raise LevadaError(f"{_MISPLACED.get(node.key, 'this syntax')} cannot be used here")

    def arguments(self, nodes: Sequence[exp.Expr]) -> list[Expr]:
        return [value for node in nodes for value in (self.star(node) if is_star(node) else [self.bind(node)])]

    def star(self, node: exp.Expr) -> list[Expr]:
        """The columns or struct fields that `*`, `table.*` or `column.*` stands for."""
        path = (_dotted_name(node) or ["*"])[:-1]
        values: Sequence[Expr] = self.scope.columns
        if path and not (len(path) == 1 and (values := self.scope.of_table(path[0]))):
            parent = self._resolve(path)
            if not isinstance(parent.type, types.StructType):
                raise LevadaError(f"{'.'.join(path)}.* needs a struct, not {parent.type}")
            values = [call(".", parent, literal(each.name)) for each in parent.type.fields]
        star = node if isinstance(node, exp.Star) else node.find(exp.Star)
        excluded = [self.bind(each) for each in (star and star.args.get("except_")) or ()]
        if not all(each in values for each in excluded):
            raise UnsupportedError("the embedded engine cannot leave a nested field out of *")
        return [each for each in values if each not in excluded]

    def function(self, node: exp.Expr, modifiers: Modifiers | None = None) -> Expr:
        if not isinstance(node, exp.Anonymous):
            raise LevadaError("FILTER, OVER and IGNORE NULLS apply to aggregate and window functions only")
        name, nodes = node.name.lower(), list(node.expressions)
        if distinct := bool(nodes) and isinstance(nodes[0], exp.Distinct):
            modifiers = structs.replace(modifiers or Modifiers(), distinct=True)
            nodes[:1] = nodes[0].expressions
        if name == "struct":
            return self._struct("struct", nodes)
        entry = lookup(name)
        if modifiers and entry.kind not in ("aggregate", "window"):
            raise LevadaError(f"{name} is not an aggregate or window function")
        if entry.kind == "window" and not (modifiers and modifiers.window):
            raise LevadaError(f"{name} needs an OVER clause")
        if name == "count" and len(nodes) == 1 and isinstance(nodes[0], exp.Star) and not distinct:
            nodes = [exp.Literal.number(1)]
        if name in _TAKE_A_UNIT and len(nodes) == 3 and isinstance(nodes[0], exp.Column):
            nodes[0] = exp.Literal.string(nodes[0].name.upper())
        arguments: list[Expr] = []
        for each in nodes:
            if isinstance(each, exp.Lambda) and entry.lambda_types:
                arguments.append(self._lambda(each, entry.lambda_types(len(arguments), arguments)))
            else:
                arguments += self.arguments([each])
        return optimized(call(name, *arguments, modifiers=modifiers))

    def _lambda(self, node: exp.Lambda, offered: Sequence[types.DataType]) -> Lambda:
        if len(node.expressions) > len(offered):
            raise LevadaError(f"this lambda may take {len(offered)} parameter(s), not {len(node.expressions)}")
        if len({each.name.lower() for each in node.expressions}) < len(node.expressions):
            raise LevadaError("two parameters of this lambda have the same name")
        parameters = tuple(Variable(kind, each.name) for each, kind in zip(node.expressions, offered, strict=False))
        body = Binder(self.scope, self.variables | {each.name.lower(): each for each in parameters}).bind(node.this)
        return Lambda(body.type, parameters, body)

    def _struct(self, spelling: str, nodes: Sequence[exp.Expr]) -> Expr:
        pairs: list[Expr] = []
        aliases: list[str] = []
        for node in nodes:
            for value in self.arguments([node.unalias()]):
                name = node.alias or written_name(node, value) or _key_name(value) or f"col{len(aliases) + 1}"
                pairs += [literal(name), value]
                aliases.append(node.alias)
        built = call("named_struct", *pairs)
        return structs.replace(built, struct_aliases=tuple(aliases)) if spelling == "struct" else built

    def _resolve(self, parts: Sequence[str]) -> Expr:
        variable = self.variables.get(parts[0].lower())
        found = (variable, parts[1:]) if variable else self.scope.find(parts)
        if found is None and len(parts) == 1 and parts[0].lower() in _NEED_NO_PARENTHESES:
            return call(parts[0].lower())
        if found is None:
            raise UnknownColumnError(".".join(parts), self.scope.columns)
        value, fields = found
        for name in fields:
            value = call(".", value, literal(name))
        return value

    def _name(self, node: exp.Expr) -> Expr:
        if is_star(node):
            raise LevadaError("* cannot be used here")
        if parts := _dotted_name(node):
            return self._resolve(parts)
        return optimized(call(".", self.bind(node.this), literal(node.expression.name)))

    def _case(self, node: exp.Case) -> Expr:
        subject = node.this and self.bind(node.this)
        arguments: list[Expr] = []
        for branch in node.args["ifs"]:
            test = self.bind(branch.this)
            arguments += [call("=", subject, test) if subject else test, self.bind(branch.args["true"])]
        default = node.args.get("default")
        return optimized(call("case", *arguments, *([self.bind(default)] if default else [])))


def _operation(name: str, operands: list[Expr]) -> Expr:
    # DuckDB's planning time grows with the cube of a chain's length.
    while name == "concat" and len(operands) > _CONCAT_GROUP:
        operands = [call(name, *operands[at : at + _CONCAT_GROUP]) for at in range(0, len(operands), _CONCAT_GROUP)]
    return optimized(call(name, *operands))


def is_star(node: exp.Expr) -> bool:
    return isinstance(node, exp.Star) or (isinstance(node, exp.Column | exp.Dot) and node.is_star)


def written_name(node: exp.Expr, value: Expr) -> str | None:
    """The name of a plain column or field reference, in the author's spelling."""
    while isinstance(node, exp.Paren):
        node = node.this
    parts = None if is_star(node) else _dotted_name(node)
    return parts[-1] if parts else value.name if isinstance(value, Column) else field_name(value)


def _key_name(value: Expr) -> str | None:
    match value:
        case Call(name="[]", arguments=(_, Literal(value=str(key)))):
            return key
    return None


def _dotted_name(node: exp.Expr) -> list[str] | None:
    match node:
        case exp.Column():
            return [part.name for part in node.parts]
        case exp.Identifier():
            return [node.name]
        case exp.Dot() if isinstance(node.expression, exp.Identifier | exp.Star):
            start = _dotted_name(node.this)
            return start and [*start, node.expression.name]
    return None


def condition(value: Expr) -> Expr:
    """`value` as the test of a filter or join."""
    if value.type not in (types.BOOLEAN, types.NULL):
        raise LevadaError(f"a condition must be true or false, but this one is {value.type}")
    return _for_the_planner(cast(value, types.BOOLEAN))


def _for_the_planner(test: Expr) -> Expr:
    """DuckDB finds join keys and skips data only through a plain AND of plain comparisons.

    A filter stops early by itself.
    """
    match test:
        case Call(name="="):
            return call("=", *test.arguments)
        case Call(name="and"):
            return _all_of(*(_for_the_planner(cast(each, types.BOOLEAN)) for each in test.arguments))
        case Call(name="between", arguments=(Column() as value, low, high)) if _only_overflows(test):
            return _all_of(call("isnotnull", value), call(">=", value, low), call("<=", value, high))
        case Call(name="<" | "<=" | ">" | ">=", arguments=(Column() as value, limit)) if _only_overflows(test):
            return _all_of(call("isnotnull", value), call(test.name, value, limit))
    return test


def _only_overflows(test: Expr) -> bool:
    return can_fail(test) and not has_check(test)


def _all_of(*tests: Expr) -> Expr:
    slots = [Slot(each.type, at, each) for at, each in enumerate(tests)]
    return Call(types.BOOLEAN, "and", tests, native(references(len(tests), " AND "), types.BOOLEAN, *slots))
