"""Spark's grammar for function calls, and for the clauses after one."""

from __future__ import annotations

from levada.errors import LevadaError, UnsupportedError
from levada.sql.syntax import trees
from levada.sql.syntax.operands import OperandSyntax
from levada.sql.syntax.trees import Tree, operation

_TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
# The words that may take the place of each comma.
_SEPARATORS = {
    "substr": ("FROM", "FOR"),
    "substring": ("FROM", "FOR"),
    "overlay": ("PLACING", "FROM", "FOR"),
    "position": ("IN",),
    "trim": ("FROM",),
}
_FRAME_UNITS = ("ROWS", "RANGE")


class CallSyntax(OperandSyntax):
    def function(self) -> Tree | None:
        if self.following.key != "(" or not self.current.is_name:
            return None
        name = self.advance(2).text.lower()
        if special := self._special_call(name):
            return special
        is_distinct = self.current.key in ("DISTINCT", "ALL") and not self.is_plain_name()
        is_distinct = is_distinct and self.take("DISTINCT", "ALL") == "DISTINCT"
        arguments = () if self.current.key == ")" else self._arguments(name)
        nulls = "IGNORE" if name in ("first", "last", "any_value") and self.take_phrase("IGNORE", "NULLS") else ""
        self.require(")")
        order = self.listed(self._ordered, ")") if self.take_phrase("WITHIN", "GROUP", "(", "ORDER BY") else ()
        test = None
        if self.take_phrase("FILTER", "(", "WHERE"):
            test = self.expression()
            self.require(")")
        if self.current.key in ("IGNORE", "RESPECT") and self.following.key == "NULLS":
            nulls = self.advance(2).key
        has_window = self.following.key == "(" or (self.following.is_name and self.following.key != "FROM")
        window = self.window() if has_window and self.take("OVER") else None
        return trees.Function(name, arguments, is_distinct, order, test, nulls, window)

    def _special_call(self, name: str) -> Tree | None:
        if name == "exists" and self.at_query():
            return trees.Subquery("exists", self.query())
        if name in ("cast", "try_cast"):
            value = self.expression()
            self.require("AS")
            node: Tree = trees.Cast(value, self.data_type(), name)
        elif name == "extract" and self.following.key == "FROM":
            field = trees.Constant(self.name())
            self.advance()
            node = operation("extract", field, self.value())
        elif (
            name == "trim" and self.current.key in _TRIMS and (self.following.key == "FROM" or not self.is_plain_name())
        ):
            function = _TRIMS[self.advance().key]
            characters = [] if self.current.key == "FROM" else [self.value()]
            self.require("FROM")
            node = operation(function, *characters, self.value())
        else:
            return None
        self.require(")")
        return node

    def _arguments(self, name: str) -> tuple[Tree, ...]:
        arguments = [self.value() if name == "position" else self._argument(name)]
        words = iter(_SEPARATORS.get(name, ()))
        while self.take(",", next(words, ",")):
            arguments.append(self._argument(name))
        return tuple(arguments)

    def _argument(self, function: str) -> Tree:
        if self.following.key == "=>":
            raise UnsupportedError(f"the embedded engine has no named arguments for {function}")
        if (self.following.key == "->" or self.current.key == "(") and (parameters := self._lambda_parameters()):
            return trees.Lambda(parameters, self.expression())
        node = self.expression()
        return self.aliased(node) if function == "struct" else node

    def _lambda_parameters(self) -> tuple[str, ...]:
        start = self.position
        is_listed = self.take("(")
        names = []
        while self.current.is_name:
            names.append(self.name())
            if not (is_listed and self.take(",")):
                if (not is_listed or self.take(")")) and self.take("->"):
                    return tuple(names)
                break
        self.move_to(start)
        return ()

    def _ordered(self) -> trees.Ordered:
        value, descending = self.expression(), self.take("ASC", "DESC") == "DESC"
        nulls_first = self.require("FIRST", "LAST") == "FIRST" if self.take("NULLS") else not descending
        return trees.Ordered(value, descending, nulls_first)

    def window(self) -> trees.Window:
        if not self.take("("):
            return trees.Window(self.name())
        if self.current.is_name and self.current.key not in _FRAME_UNITS:
            name = self.name()
            if self.current.key in ("PARTITION BY", "ORDER BY", *_FRAME_UNITS):
                raise LevadaError(f'the named window "{name}" cannot be extended')
            self.require(")")
            return trees.Window(name)
        word = self.take("PARTITION BY", "DISTRIBUTE BY", "CLUSTER BY")
        partition = self.separated(self.expression) if word else ()
        order = self.separated(self._ordered) if word != "CLUSTER BY" and self.take("ORDER BY", "SORT BY") else ()
        unit = self.take(*_FRAME_UNITS)
        bounds = self._bounds() if unit else ()
        self.require(")")
        return trees.Window("", partition, order, unit, bounds)

    def _bounds(self) -> tuple[trees.Bound, ...]:
        if not self.take("BETWEEN"):
            return self._bound(), trees.Bound("CURRENT")
        start = self._bound()
        self.require("AND")
        return start, self._bound()

    def _bound(self) -> trees.Bound:
        if self.take_phrase("CURRENT", "ROW"):
            return trees.Bound("CURRENT")
        distance = None if self.take("UNBOUNDED") else self.value()
        return trees.Bound(self.require("PRECEDING", "FOLLOWING"), distance)
