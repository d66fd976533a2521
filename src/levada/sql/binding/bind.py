"""Trees to typed expressions."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from levada.errors import LevadaError, UnsupportedError
from levada.sql import types
from levada.sql.binding.clauses import check_modifiers, modifiers_of
from levada.sql.binding.evaluation_order import filtering_first
from levada.sql.binding.naming import field_name
from levada.sql.binding.scope import Scope, UnknownColumnError
from levada.sql.binding.simplification import optimized
from levada.sql.binding.subqueries import subquery
from levada.sql.expressions import Call, Column, Expr, Lambda, Literal, Variable, literal
from levada.sql.registry import call, lookup
from levada.sql.syntax import trees
from levada.sql.syntax.intervals import interval_literal
from levada.sql.syntax.literals import number, typed_text
from levada.sql.syntax.trees import Tree

_NEED_NO_PARENTHESES = (
    *("current_date", "current_timestamp", "current_time", "localtime"),
    *("current_user", "session_user", "user"),
)
_MISPLACED = {trees.Star: "*", trees.Aliased: "an alias", trees.Lambda: "a lambda"}
_CONCAT_GROUP = 16
_TAKE_A_UNIT = ("timestampadd", "timestampdiff", "dateadd", "datediff", "date_add", "date_diff", "timediff")


class Binder:
    def __init__(self, scope: Scope, variables: dict[str, Variable] | None = None) -> None:
        self.scope = scope
        self.variables = variables or {}

    def bind(self, node: Tree) -> Expr:
        match node:
            case trees.Name(path):
                return self._resolve(path)
            case trees.Operation(name, operands):
                return _operation(name, [self.bind(each) for each in operands])
            case trees.Function():
                return self._function(node)
            case trees.Constant(value):
                return literal(value)
            case trees.Number(digits, suffix):
                return number(digits, suffix)
            case trees.Cast(inner, target, name):
                return optimized(call(name, self.bind(inner), Literal(target, None)))
            case trees.Parenthesized(inner):
                return self.bind(inner)
            case trees.Case():
                return self._case(node)
            case trees.Member(parent, name):
                return optimized(call(".", self.bind(parent), literal(name)))
            case trees.TypedText(word, text):
                return typed_text(word, text)
            case trees.Interval():
                return interval_literal(node)
            case trees.Row(items) if items:
                return self._struct("named_struct", items)
            case trees.Subquery(operands=operands):
                return subquery(node, self.scope, self._arguments(operands))
        raise LevadaError(f"{_MISPLACED.get(type(node), 'this syntax')} cannot be used here")

    def _arguments(self, nodes: Sequence[Tree]) -> list[Expr]:
        return [
            value
            for node in nodes
            for value in (self.star(node) if isinstance(node, trees.Star) else [self.bind(node)])
        ]

    def star(self, node: trees.Star) -> list[Expr]:
        """The columns or struct fields that `*`, `table.*` or `column.*` stands for."""
        path = node.path
        values: Sequence[Expr] = self.scope.columns
        if path and not (len(path) == 1 and (values := self.scope.of_table(path[0]))):
            parent = self._resolve(path)
            if not isinstance(parent.type, types.StructType):
                raise LevadaError(f"{'.'.join(path)}.* needs a struct, not {parent.type}")
            values = [call(".", parent, literal(each.name)) for each in parent.type.fields]
        excluded = {self.bind(each) for each in node.excluded}
        if not excluded.issubset(values):
            raise UnsupportedError("the embedded engine cannot leave a nested field out of *")
        return [each for each in values if each not in excluded]

    def _function(self, node: trees.Function) -> Expr:
        name, nodes = node.name, list(node.arguments)
        modifiers = modifiers_of(node, self.bind, self.scope)
        if name == "struct" and not modifiers:
            return self._struct("struct", nodes)
        entry = lookup("named_struct" if name == "struct" else name)
        if modifiers and entry.kind not in ("aggregate", "window"):
            raise LevadaError(f"{name} is not an aggregate or window function")
        if entry.kind == "window" and not node.window:
            raise LevadaError(f"{name} needs an OVER clause")
        match nodes:
            case [trees.Star((), ())] if name == "count" and not node.distinct:
                nodes = [trees.Number("1")]
            case [trees.Name([unit]), _, _] if name in _TAKE_A_UNIT:
                nodes[0] = trees.Constant(unit.upper())
        arguments: list[Expr] = []
        for each in nodes:
            if isinstance(each, trees.Lambda) and entry.lambda_types:
                arguments.append(self._lambda(each, entry.lambda_types(len(arguments), arguments)))
            else:
                arguments += self._arguments([each])
        result = optimized(call(name, *arguments, modifiers=modifiers))
        check_modifiers(result)
        return filtering_first(result)

    def _lambda(self, node: trees.Lambda, offered: Sequence[types.DataType]) -> Lambda:
        if len(node.parameters) > len(offered):
            raise LevadaError(f"this lambda may take {len(offered)} parameter(s), not {len(node.parameters)}")
        if len({each.lower() for each in node.parameters}) < len(node.parameters):
            raise LevadaError("two parameters of this lambda have the same name")
        parameters = tuple(Variable(kind, each) for each, kind in zip(node.parameters, offered, strict=False))
        body = Binder(self.scope, self.variables | {each.name.lower(): each for each in parameters}).bind(node.body)
        return Lambda(body.type, parameters, body)

    def _struct(self, spelling: str, nodes: Sequence[Tree]) -> Expr:
        pairs: list[Expr] = []
        aliases: list[str] = []
        for node in nodes:
            alias = trees.alias_of(node)
            for value in self._arguments([node.unalias()]):
                name = alias or written_name(node, value) or _key_name(value) or f"col{len(aliases) + 1}"
                pairs += [literal(name), value]
                aliases.append(alias)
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

    def _case(self, node: trees.Case) -> Expr:
        subject = node.subject and self.bind(node.subject)
        arguments: list[Expr] = []
        for written, result in zip(node.tests, node.results, strict=True):
            test = self.bind(written)
            arguments += [call("=", subject, test) if subject else test, self.bind(result)]
        return optimized(call("case", *arguments, *([self.bind(node.default)] if node.default else [])))


def _operation(name: str, operands: list[Expr]) -> Expr:
    # DuckDB's planning time grows with the cube of a chain's length.
    while name == "concat" and len(operands) > _CONCAT_GROUP:
        operands = [call(name, *operands[at : at + _CONCAT_GROUP]) for at in range(0, len(operands), _CONCAT_GROUP)]
    return optimized(call(name, *operands))


def written_name(node: Tree, value: Expr) -> str | None:
    """The name of a plain column or field reference, in the author's spelling."""
    if isinstance(bare := node.bare(), trees.Name):
        return bare.path[-1]
    return value.name if isinstance(value, Column) else field_name(value)


def _key_name(value: Expr) -> str | None:
    match value:
        case Call(name="[]", arguments=(_, Literal(value=str(key)))):
            return key
    return None
