"""A query that runs for each row, as one that runs once and gives the values to match on.

The syntax tree says whether that is sound. The edits are made in the text, so that the rest stays as it was written.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from msgspec import Struct
from sqlglot import exp
from sqlglot.tokenizer_core import Token

from levada.migrate.assumptions import databases as assumed
from levada.migrate.databases.sql_text import with_columns
from levada.migrate.databases.syntax import ParsedSql
from levada.migrate.databases.vendors import Vendor
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Link, Type

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_BOUND = r"yy(\d+)yy"
_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_AFTER_WHERE = ("GROUP_BY", "HAVING", "ORDER_BY", "FOR", "OPTION")
# Wide enough that no value of the table turns into a key that it does not equal.
_KEY_TYPES = {
    "integer": Type("decimal", 38, 10, name="Decimal"),
    "decimal": Type("decimal", 38, 10, name="Decimal"),
    "float": Type("float", 64, name="Double"),
    "date": Type("timestamp", scale=6, name="Timestamp"),
    "timestamp": Type("timestamp", scale=6, name="Timestamp"),
    "text": Type("text", name="VarChar"),
    "unknown": Type("text", name="VarChar"),
}


class _Comparison(Struct):
    """`sql operator column`, where the column is the row's."""

    sql: str
    operator: str
    bound: int


def _refused(why: str) -> GapError:
    return GapError("setting", "sparse lookup", f"the query runs for each row and cannot run once for all: {why}")


def _outermost(tokens: list[Token]) -> list[tuple[int, str]]:
    """The places and kinds of the tokens outside brackets and CASE."""
    found, depth = [], 0
    for at, token in enumerate(tokens):
        kind = token.token_type.name
        depth += kind in ("L_PAREN", "CASE")
        found += [(at, kind)] * (depth == 0)
        depth -= kind in ("R_PAREN", "END")
    return found


def _conjuncts(tokens: list[Token]) -> list[list[Token]]:
    outer, cuts, in_range = _outermost(tokens), [-1], False
    if any(kind == "OR" for _, kind in outer):
        return [tokens]
    if not outer and tokens[0].text == "(":
        return _conjuncts(tokens[1:-1])
    for at, kind in outer:
        cuts += [at] * (kind == "AND" and not in_range)
        in_range = kind == "BETWEEN" or (in_range and kind != "AND")
    parts = [tokens[a + 1 : b] for a, b in zip(cuts, [*cuts[1:], len(tokens)], strict=True)]
    return [each for part in parts for each in _conjuncts(part)] if parts[1:] else parts


def _comparisons(tokens: list[Token], text: str) -> list[_Comparison]:
    def spelled(start: int, end: int) -> str:
        return text[tokens[start].start : tokens[end - 1].end + 1]

    marks = [(at, tokens[at].text.upper()) for at, kind in _outermost(tokens) if kind not in ("STRING", "IDENTIFIER")]
    marks = [each for each in marks if each[1] in (*_MIRRORED, "BETWEEN", "AND", "OR", "NOT", "IS", "IN", "LIKE")]
    signs, sides = [sign for _, sign in marks], []
    if signs == ["BETWEEN", "AND"]:
        (low, _), (high, _) = marks
        sides = [
            (spelled(0, low), ">=", spelled(low + 1, high)),
            (spelled(0, low), "<=", spelled(high + 1, len(tokens))),
        ]
    elif len(signs) == 1 and signs[0] in _MIRRORED:
        sides = [(spelled(0, marks[0][0]), signs[0], spelled(marks[0][0] + 1, len(tokens)))]
    found = []
    for left, sign, right in sides:
        if re.fullmatch(_BOUND, left):
            left, sign, right = right, _MIRRORED[sign], left
        if (bound := re.fullmatch(_BOUND, right)) and not re.search(rf"{_BOUND}|\(\+\)", left):
            found.append(_Comparison(left, sign, int(bound[1])))
    if not found or len(found) < len(sides):
        raise _refused("a row's column is used in another way than in a plain comparison")
    return found


def _check_shape(query: exp.Expr | None) -> exp.Select:
    if not isinstance(query, exp.Select) or not query.args.get("where"):
        raise _refused("it is not one SELECT with a WHERE clause that can be parsed")
    nodes = list(query.walk(prune=lambda each: each is not query and isinstance(each, exp.Select)))
    if any(query.args.get(each) for each in ("limit", "offset", "connect", "qualify")) or any(
        isinstance(each, exp.Window)
        or (not isinstance(each, exp.Literal) and each.name.lower() in ("rownum", "nextval"))
        for each in nodes
    ):
        raise _refused("it numbers or limits its rows")
    if not query.args.get("group") and any(isinstance(each, exp.AggFunc) for each in nodes):
        raise _refused("its aggregate gives a row even for a key that is not there")
    return query


def once_for_all(sql: str, link: Link, vendor: Vendor, pipeline: Pipeline) -> tuple[str, list[Column]]:
    """The query, and the key columns that it now gives last. A query that binds nothing stays as it is."""
    bound: list[str] = []

    def stand_in(name: str) -> str:
        bound.append(name)
        return f"yy{len(bound) - 1}yy"

    marked = with_columns(sql, link.columns, stand_in, pipeline, is_query=True)
    if not bound:
        return sql, []
    if link.kind != "reference":
        raise _refused("its link is not a reference")
    parsed = ParsedSql(marked, vendor)
    query, text = _check_shape(parsed.query), parsed.text
    tokens = parsed.dialect.tokenize(text)
    places = {kind: at for at, kind in reversed(_outermost(tokens))}
    end = min((places[each] for each in _AFTER_WHERE if each in places), default=len(tokens))
    edits: list[tuple[int, int, str]] = []
    keys: list[tuple[str, Column]] = []
    for part in _conjuncts(tokens[places["WHERE"] + 1 : end]):
        if any(re.fullmatch(_BOUND, each.text) for each in part):
            count = len(keys)
            for each in _comparisons(part, text):
                keys.append(_key(each, bound[each.bound], f"LOOKUP_KEY_{len(keys) + 1}", link, vendor))
            edits.append((part[0].start, part[-1].end + 1, " AND ".join(f"{k} IS NOT NULL" for k, _ in keys[count:])))
    start = tokens[places["FROM"]].start
    edits.append((len(text[:start].rstrip(" ")), start, "".join(f", {k} AS {each.name}" for k, each in keys) + " "))
    if "GROUP_BY" in places:
        after = tokens[places["GROUP_BY"] + 1].start
        edits.append((after, after, "".join(f"{k}, " for k, _ in keys)))
    has_range = any(each.key_expression.startswith(f"{link.name}.") for _, each in keys)
    if has_range and (query.args.get("distinct") or query.args.get("group")):
        raise _refused("it groups rows that a range picks")
    if isinstance(query.selects[0], exp.Star):
        if query.args.get("joins") or not (table := query.args["from_"].this.alias_or_name):
            raise _refused("it selects * from several tables")
        star = tokens[places["STAR"]].start
        edits.append((star, star, f"{table}."))
    for first, last, replacement in sorted(edits, reverse=True):
        text = text[:first] + replacement + text[last:]
    if re.search(_BOUND, text):
        raise _refused("a row's column is used outside the WHERE clause")
    pipeline.assume(assumed.SPARSE_AS_JOIN)
    return parsed.restored(text), [each for _, each in keys]


def _key(comparison: _Comparison, name: str, alias: str, link: Link, vendor: Vendor) -> tuple[str, Column]:
    stream = next((each for each in link.target.inputs if each.kind != "reference"), link)
    own, theirs = (
        next((each for each in side.columns if each.name.lower() == name.lower()), None) for side in (link, stream)
    )
    if own and own.key_expression.strip() and (link.target.type != "PxLookup" or not theirs):
        kind, value = own.type, own.key_expression.strip()
    elif theirs and stream is not link:
        kind, value = theirs.type, f"{stream.name}.{theirs.name}"
    else:
        raise _refused(f"the input link has no column {name}")
    sql = comparison.sql
    if comparison.operator != "=":
        if kind.kind == "text" or link.target.type != "PxLookup":
            raise _refused(f"{name} is compared by the database's own ordering")
        value = f"{link.name}.{alias} {comparison.operator} {value}"
    elif kind.kind == "text" and (kind.fixed or vendor.ignores_trailing_spaces):
        spaced = f'Convert(Char(0), " ", {value})' if kind.fixed else value
        sql, value = f"RTRIM({sql})", f'Trim({spaced}, " ", "T")'
    return sql, Column(name=alias, type=_KEY_TYPES.get(kind.kind, kind), nullable=False, key_expression=value)
