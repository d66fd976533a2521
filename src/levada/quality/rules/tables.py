"""Rules about a table as a whole."""

from __future__ import annotations

from typing import Annotated

from levada.connectors.base import Destination
from levada.errors import LevadaError, located
from levada.plan import build
from levada.plan.lowering import Context
from levada.plan.nodes import Node
from levada.quality import groups, measures
from levada.quality.base import Check, Rule, Things, rule
from levada.quality.subject import Subject
from levada.spec import Sql, Text
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import FALSE, TRUE, Expr, literal
from levada.sql.registry import call
from levada.sql.syntax import trees
from levada.sql.syntax.parse import parse_query, parse_type

_TYPE_ALIASES = {"str": "string", "text": "string", "bool": "boolean"}


@rule("row_count")
class RowCount(Rule, kw_only=True):
    """The number of rows is within bounds."""

    min: Annotated[int | None, "The fewest rows allowed."] = None
    max: Annotated[int | None, "The most rows allowed."] = None
    must_be: Annotated[Text | None, "A threshold that the count must meet, such as `> 1000`."] = None
    warn: Annotated[Text | None, "A threshold that the count should meet."] = None
    group_by: Annotated[list[Text], groups.GROUP_BY] = []

    def validate(self) -> None:
        measures.check_bounds(self.min, self.max)
        measures.check_thresholds(self.must_be, self.warn)

    def examine(self, rows: Node, context: Context, subject: Subject) -> Check:
        bounds = [f"{operator} {each}" for operator, each in ((">=", self.min), ("<=", self.max)) if each is not None]
        must_be = (*bounds, *filter(None, [self.must_be]))
        expectation = self.expect("the row count is <value>", must_be=must_be, warn=self.warn, is_metric=True)
        check = Check(expectation=expectation, value=measures.row_count(), count=literal(1))
        if self.group_by:
            return groups.per_group(check, "the row count", self.group_by, rows, context, subject)
        return check


@rule("sql")
class SqlRule(Rule, kw_only=True):
    """A query decides: `query` must give true, or `failed_rows` must give no rows."""

    query: Annotated[Sql | None, "Its first cell passes if it is true. Null, false and no rows at all fail."] = None
    failed_rows: Annotated[Sql | None, "A query for the rows that are wrong."] = None
    view_name: Annotated[Text, "The name under which the query sees the data."] = Text("_validation_df")
    error_message: Annotated[Text | None, "The message on failure."] = None
    output: Annotated[Destination | None, "Receives the failed rows. A clean run empties it, unless it appends."] = None

    def validate(self) -> None:
        if bool(self.query) == bool(self.failed_rows):
            raise self.refuse('a sql rule takes either "query" or "failed_rows"')
        if self.output and self.query:
            raise self.refuse('"output" needs "failed_rows"')

    def examine(self, rows: Node, context: Context, subject: Subject) -> Check:
        context.define_view(self.view_name, rows)
        found = context.sql.query(self.failed_rows or self.query or "")
        if self.failed_rows:
            count = measures.row_count()
            expectation = self.expect(self.error_message or "<count> row(s) failed", is_metric=True)
            return Check(
                expectation=expectation,
                value=count,
                count=count,
                over=found,
                things=_as_things(found, subject),
                failing_rows=found,
                output=self.output,
            )
        passes = measures.count_where(self._verdict(found.columns[0]))
        expectation = self.expect(self.error_message or "the query did not give true", must_be=("= 1",))
        return Check(expectation=expectation, value=passes, count=literal(1), over=build.limit(found, 1))

    def _verdict(self, cell: Expr) -> Expr:
        if cell.type == types.BOOLEAN or cell.type == types.NULL:
            return call("coalesce", cell, FALSE)
        if not cell.type.is_numeric:
            return call("not", call("in", call("lower", cast(cell, types.STRING)), literal(""), literal("false")))
        if not _is_flag(self.query or ""):
            raise LevadaError(
                "this query gives a number, which could count good rows or bad ones",
                self.query.location if self.query else None,
                'Compare it, as in "count(*) = 0", or use "failed_rows".',
            )
        return call("!=", cell, literal(0))


def _as_things(found: Node, subject: Subject) -> Things:
    """A query's row is known by the table's keys if it has them all, and otherwise by its content."""
    by_name = {each.name.lower(): each for each in found.columns}
    keys = tuple(by_name[name.lower()] for name in subject.keys if name.lower() in by_name)
    return Things(
        rows=found,
        violation=TRUE,
        identity=keys if keys and len(keys) == len(subject.keys) else found.columns,
        shown=found.columns,
        level=subject.level_among(found.columns),
        are_all_failures=True,
    )


def _is_flag(query: str) -> bool:
    """Whether a numeric answer plainly means yes or no: a CASE, a constant, or whether there are rows at all."""
    from sqlglot import exp

    from levada.sql.syntax.queries import tree_of, trees_in

    tree = parse_query(query)
    match tree_of(tree.selects[0]).unalias() if isinstance(tree, exp.Select) and tree.selects else None:
        case trees.Function("count", [trees.Star()], distinct=False, filter=None, window=None):
            chooses = any(isinstance(each, trees.Case | trees.Subquery) for each in trees_in(tree))
            return not chooses and not tree.find(exp.Where, exp.Join, exp.Having, exp.Subquery, exp.With)
        case trees.Case() | trees.Number() | trees.Constant(str()) | trees.Cast() | trees.Function("if"):
            return True
    return False


@rule("schema")
class Schema(Rule, kw_only=True):
    """The columns and their types are as stated. It counts the problems found."""

    required_columns: Annotated[list[Text], "Columns that must exist, in exactly this spelling."] = []
    forbidden_columns: Annotated[list[Text], "Columns that must not exist, in any letter case."] = []
    column_types: Annotated[dict[Text, Text], "Columns with their Spark types. Any decimal matches any decimal."] = {}

    def validate(self) -> None:
        if not (self.required_columns or self.forbidden_columns or self.column_types):
            raise self.refuse('schema needs "required_columns", "forbidden_columns" or "column_types"')

    def check(self, rows: Node, context: Context) -> Check:
        columns = {each.name: each for each in rows.columns}
        folded = set(map(str.lower, columns))
        problems = [
            f"{name} is missing" for name in (*self.required_columns, *self.column_types) if name not in columns
        ]
        problems += [f"{name} is forbidden" for name in self.forbidden_columns if name.lower() in folded]
        value: Expr = literal(0)
        for name, written in self.column_types.items():
            with located(written.location):
                wanted = parse_type(_TYPE_ALIASES.get(written.lower(), written))
            if column := columns.get(name):
                both_decimal = isinstance(wanted, types.DecimalType) and isinstance(column.type, types.DecimalType)
                if not both_decimal and str(column.type).lower() != str(wanted).lower():
                    problems.append(f"{name} is {column.type}, not {wanted}")
                # An inferred type is certain only once the column has been read.
                value = call("least", value, call("count", column))
        count = call("+", value, literal(len(problems)))
        return Check(expectation=self.expect("; ".join(problems)), value=count, count=literal(len(problems)))
