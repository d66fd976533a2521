"""Whatever the text, parsing and binding either succeed or raise a LevadaError, and do so quickly."""

import random
import re
import sys
from contextlib import suppress

import pytest

from levada.errors import LevadaError
from levada.runner.job import _RECURSION_LIMIT
from levada.sql.binding.bind import Binder, condition
from levada.sql.binding.scope import Scope
from levada.sql.database import scratch
from levada.sql.expressions import Column
from levada.sql.printing.duckdb_text import Printer, column_name
from levada.sql.syntax.parse import parse_expression, parse_query, parse_type
from tests.fidelity.case_files import read_family
from tests.fidelity.random_expressions import random_cases

STRAY = ["(", ")", ",", "*", ".", "NULL", "x ->", "AS", "''", "-1", "1e400", "[", "DISTINCT", "OVER", "\0", "\ud800"]


@pytest.fixture(autouse=True)
def _with_the_room_that_a_job_gives():
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))


def bound(text, *columns):
    return Binder(Scope(columns)).bind(parse_expression(text))


def damaged(text, generator):
    pieces = re.findall(r"'[^']*'|[\w.]+|\S", text)
    at = generator.randrange(len(pieces))
    pieces[at : at + generator.randint(0, 2)] = generator.choices(pieces + STRAY, k=generator.randint(0, 2))
    return " ".join(pieces)


@pytest.mark.parametrize("seed", range(3))
def test_damaged_text_raises_only_levada_errors(seed):
    generator = random.Random(seed)
    for case in random_cases(seed, 200) + read_family("syntax") + read_family("queries"):
        text = damaged(case.text, generator)
        with suppress(LevadaError):
            if case.is_query:
                parse_query(text)
            else:
                bound(text, *(Column(parse_type(pool.type), pool.name) for pool in case.pools))


LONG = {
    "sum": (" + ".join(["one"] * 300), 300),
    "concatenation": (" || ".join(["'a'"] * 3000), "a" * 3000),
    "disjunction": (" OR ".join(f"2999 = {each}" for each in range(3000)), True),
    "list": (f"9999 IN ({', '.join(map(str, range(10_000)))})", True),
}


@pytest.mark.parametrize(("text", "expected"), LONG.values(), ids=LONG.keys())
def test_long_chains_work(text, expected):
    one = Column(parse_type("int"), "one")
    query = f"SELECT {Printer().text(bound(text, one))} FROM (SELECT 1 AS {column_name(one)})"
    assert scratch().execute(query).fetchall() == [(expected,)]


DEEP = {
    "parentheses": "(" * 50_000 + "1" + ")" * 50_000,
    "negations": "NOT " * 50_000 + "true",
    "cases": "CASE WHEN true THEN " * 5000 + "1" + " END" * 5000,
    "subscripts": "a" + "[0]" * 5000,
    "types": "CAST(NULL AS " + "array<" * 1000 + "int" + ">" * 1000 + ")",
}


@pytest.mark.parametrize("text", DEEP.values(), ids=DEEP.keys())
def test_absurd_nesting_is_refused(text):
    with pytest.raises(LevadaError, match="nest"):
        parse_expression(text)


def test_comparisons_with_constants_leave_the_column_bare_for_push_down():
    columns = Column(parse_type("decimal(10,2)"), "total"), Column(parse_type("date"), "day")
    text = Printer().text(condition(bound("total > 100 AND day >= '2025-01-01'", *columns)))
    assert re.fullmatch(r"""\(\("total#\d+" > .*\) AND \("day#\d+" >= .*\)\)""", text)
