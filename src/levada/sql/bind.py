"""SQLGlot trees to typed expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import singledispatchmethod

from msgspec import structs
from sqlglot import exp

from levada.errors import LevadaError, UnsupportedError
from levada.sql import types
from levada.sql.clauses import CLAUSES, modified_call
from levada.sql.coercion import cast
from levada.sql.expressions import Call, Column, Expr, Lambda, Literal, Modifiers, Variable, literal
from levada.sql.intervals import interval_literal
from levada.sql.literals import number
from levada.sql.naming import field_name
from levada.sql.parse import data_type
from levada.sql.registry import call, lookup
from levada.sql.scope import Scope, UnknownColumnError
from levada.sql.subqueries import subquery

# Syntax that is a plain call: its function, and the SQLGlot arguments in Spark's order.
_BINARY = ("this", "expression")
_CALLS: dict[type[exp.Expr], tuple[str, Sequence[str]]] = {
    exp.Add: ("+", _BINARY),
    exp.Mul: ("*", _BINARY),
    exp.Div: ("/", _BINARY),
    exp.Mod: ("%", _BINARY),
    exp.IntDiv: ("div", _BINARY),
    exp.EQ: ("=", _BINARY),
    exp.NEQ: ("!=", _BINARY),
    exp.LT: ("<", _BINARY),
    exp.LTE: ("<=", _BINARY),
    exp.GT: (">", _BINARY),
    exp.GTE: (">=", _BINARY),
    exp.NullSafeEQ: ("<=>", _BINARY),
    exp.RegexpLike: ("rlike", _BINARY),
    exp.BitwiseNot: ("~", ("this",)),
    exp.Between: ("between", ("this", "low", "high")),
    exp.Substring: ("substring", ("this", "start", "length")),
    exp.StrPosition: ("position", ("substr", "this", "position")),
    exp.Overlay: ("overlay", ("this", "expression", "from_", "for_")),
    exp.CurrentDate: ("current_date", ()),
    exp.CurrentTimestamp: ("current_timestamp", ()),
    exp.CurrentUser: ("current_user", ()),
    exp.SessionUser: ("session_user", ()),
}
_TAKE_A_UNIT = ("timestampadd", "timestampdiff", "dateadd", "datediff", "date_add", "date_diff", "timediff")


class Binder:
    def __init__(self, scope: Scope, variables: dict[str, Variable] | None = None) -> None:
        self.scope = scope
        self.variables = variables or {}

    @singledispatchmethod
    def _bind(self, node: exp.Expr) -> Expr:
        if isinstance(node, CLAUSES):
            return modified_call(node, self.bind, self.function, self.scope)
        if type(node) not in _CALLS:
            raise UnsupportedError(f"the embedded engine does not read this syntax: {node.key}")
        name, keys = _CALLS[type(node)]
        return call(name, *(self.bind(node.args[key]) for key in keys if node.args.get(key) is not None))

    def bind(self, node: exp.Expr) -> Expr:
        return self._bind(node)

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
        if isinstance(node, exp.Any):
            name, nodes = "any", [node.this]
        elif isinstance(node, exp.Anonymous):
            name, nodes = node.name.lower(), list(node.expressions)
        else:
            raise LevadaError("FILTER, OVER and IGNORE NULLS apply to aggregate and window functions only")
        if distinct := bool(nodes) and isinstance(nodes[0], exp.Distinct):
            modifiers = structs.replace(modifiers or Modifiers(), distinct=True)
            nodes[:1] = nodes[0].expressions
        if name == "struct":
            return self._struct(nodes)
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
        return call(name, *arguments, modifiers=modifiers)

    def _lambda(self, node: exp.Lambda, offered: Sequence[types.DataType]) -> Lambda:
        if len(node.expressions) > len(offered):
            raise LevadaError(f"this lambda may take {len(offered)} parameter(s), not {len(node.expressions)}")
        parameters = tuple(Variable(kind, each.name) for each, kind in zip(node.expressions, offered, strict=False))
        body = Binder(self.scope, self.variables | {each.name.lower(): each for each in parameters}).bind(node.this)
        return Lambda(body.type, parameters, body)

    def _struct(self, nodes: Sequence[exp.Expr]) -> Expr:
        pairs: list[Expr] = []
        for node in nodes:
            for value in self.arguments([node.unalias()]):
                name = node.alias or written_name(node, value) or f"col{len(pairs) // 2 + 1}"
                pairs += [literal(name), value]
        return call("named_struct", *pairs)

    def _resolve(self, parts: Sequence[str]) -> Expr:
        variable = self.variables.get(parts[0].lower())
        found = (variable, parts[1:]) if variable else self.scope.find(parts)
        if found is None:
            raise UnknownColumnError(".".join(parts), self.scope.columns)
        value, fields = found
        for name in fields:
            value = call(".", value, literal(name))
        return value

    @_bind.register(exp.Column)
    @_bind.register(exp.Identifier)
    @_bind.register(exp.Dot)
    def _name(self, node: exp.Expr) -> Expr:
        if is_star(node):
            raise LevadaError("* cannot be used here")
        if parts := _dotted_name(node):
            return self._resolve(parts)
        if not isinstance(node.expression, exp.Identifier):
            raise UnsupportedError("the embedded engine has no functions with a qualified name")
        return call(".", self.bind(node.this), literal(node.expression.name))

    @_bind.register(exp.Anonymous)
    @_bind.register(exp.Any)
    def _function(self, node: exp.Expr) -> Expr:
        return self.function(node)

    @_bind.register(exp.Paren)
    def _parentheses(self, node: exp.Paren) -> Expr:
        return self.bind(node.this)

    @_bind.register(exp.Tuple)
    def _tuple(self, node: exp.Tuple) -> Expr:
        return self._struct(node.expressions)

    @_bind.register(exp.Literal)
    @_bind.register(exp.RawString)
    def _literal(self, node: exp.Expr) -> Expr:
        return number(node.name) if node.is_number else literal(node.name)

    @_bind.register(exp.Concat)
    def _adjacent_strings(self, node: exp.Concat) -> Expr:
        return literal("".join(each.name for each in node.expressions))

    @_bind.register(exp.HexString)
    def _bytes(self, node: exp.HexString) -> Expr:
        return literal(bytes.fromhex(node.name.zfill(len(node.name) + len(node.name) % 2)))

    @_bind.register(exp.Boolean)
    @_bind.register(exp.Null)
    def _keyword(self, node: exp.Expr) -> Expr:
        return literal(node.this)

    @_bind.register(exp.Neg)
    def _negative(self, node: exp.Neg) -> Expr:
        if isinstance(node.this, exp.Literal) and node.this.is_number:
            return number(f"-{node.this.name}")
        return call("negative", self.bind(node.this))

    @_bind.register(exp.Cast)
    def _cast(self, node: exp.Cast) -> Expr:
        # SQLGlot reads Spark's CAST as a TryCast, and marks a real TRY_CAST as safe.
        name = "try_cast" if node.args.get("safe") else "cast"
        return call(name, self.bind(node.this), Literal(data_type(node.to), None))

    @_bind.register(exp.Interval)
    def _interval(self, node: exp.Interval) -> Expr:
        return interval_literal(node)

    @_bind.register(exp.And)
    @_bind.register(exp.Or)
    def _connective(self, node: exp.Connector) -> Expr:
        return call(node.key, *(self.bind(each) for each in node.flatten(unnest=False)))

    @_bind.register(exp.Not)
    def _not(self, node: exp.Not) -> Expr:
        if isinstance(node.this, exp.Is) and isinstance(node.this.expression, exp.Null):
            return call("isnotnull", self.bind(node.this.this))
        return call("not", self.bind(node.this))

    @_bind.register(exp.NullSafeNEQ)
    def _is_distinct(self, node: exp.NullSafeNEQ) -> Expr:
        return call("not", call("<=>", self.bind(node.this), self.bind(node.expression)))

    @_bind.register(exp.Is)
    def _is(self, node: exp.Is) -> Expr:
        value = self.bind(node.this)
        is_null = isinstance(node.expression, exp.Null)
        test = call("isnull", value) if is_null else call("<=>", value, self.bind(node.expression))
        return call("not", test) if node.args.get("negate") else test

    @_bind.register(exp.In)
    def _in(self, node: exp.In) -> Expr:
        if query := node.args.get("query"):
            operands = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
            return subquery("in", query, self.scope, self.arguments(operands))
        if not node.expressions:
            raise LevadaError("IN needs a list of values in parentheses")
        return call("in", *self.arguments([node.this, *node.expressions]))

    @_bind.register(exp.Subquery)
    @_bind.register(exp.Exists)
    def _subquery(self, node: exp.Expr) -> Expr:
        return subquery("exists" if isinstance(node, exp.Exists) else "scalar", node.this, self.scope, [])

    @_bind.register(exp.Like)
    @_bind.register(exp.ILike)
    @_bind.register(exp.Escape)
    def _like(self, node: exp.Expr) -> Expr:
        escape = [self.bind(node.expression)] if isinstance(node, exp.Escape) else []
        node = node.this if escape else node
        value, patterns = self.bind(node.this), node.expression
        negate: Callable[[Call], Call] = (lambda test: call("not", test)) if node.args.get("negate") else lambda t: t
        quantifier = patterns.name.lower() if isinstance(patterns, exp.Anonymous) else patterns.key
        if quantifier not in ("any", "some", "all"):
            return negate(call(node.key, value, self.bind(patterns), *escape))
        listed = patterns.expressions or patterns.this.expressions or [patterns.this]
        tests = [negate(call(node.key, value, self.bind(each), *escape)) for each in listed]
        return call("and" if quantifier == "all" else "or", *tests)

    @_bind.register(exp.Case)
    def _case(self, node: exp.Case) -> Expr:
        operand = node.this and self.bind(node.this)
        arguments: list[Expr] = []
        for branch in node.args["ifs"]:
            test = self.bind(branch.this)
            arguments += [call("=", operand, test) if operand else test, self.bind(branch.args["true"])]
        default = node.args.get("default")
        return call("case", *arguments, *([self.bind(default)] if default else []))

    @_bind.register(exp.Bracket)
    def _subscript(self, node: exp.Bracket) -> Expr:
        if len(node.expressions) != 1:
            raise LevadaError("a subscript takes one value")
        return call("[]", self.bind(node.this), self.bind(node.expressions[0]))

    @_bind.register(exp.Extract)
    def _extract(self, node: exp.Extract) -> Expr:
        return call("extract", literal(node.this.name), self.bind(node.expression))

    @_bind.register(exp.Trim)
    def _trim(self, node: exp.Trim) -> Expr:
        name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(str(node.args.get("position")), "trim")
        return call(name, *self.arguments([each for each in (node.expression, node.this) if each is not None]))


def is_star(node: exp.Expr) -> bool:
    return isinstance(node, exp.Star) or (isinstance(node, exp.Column | exp.Dot) and node.is_star)


def written_name(node: exp.Expr, value: Expr) -> str | None:
    """The name of a plain column or field reference, in the author's spelling."""
    while isinstance(node, exp.Paren):
        node = node.this
    parts = None if is_star(node) else _dotted_name(node)
    return parts[-1] if parts else value.name if isinstance(value, Column) else field_name(value)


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
    return cast(value, types.BOOLEAN)
